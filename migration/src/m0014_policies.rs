//! A layer's settings may be unset, which leaves them to the policy of each source. A `remember_days` of 0 becomes that.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, drop_column};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        // SQLite cannot make a column nullable, so a new one takes its place.
        manager.alter_table(Table::alter().table("layer").rename_column("remember_days", "old_days").take()).await?;
        add_column(manager, "layer", &mut integer_null("remember_days")).await?;
        manager.get_connection().execute_unprepared("UPDATE layer SET remember_days = nullif(old_days, 0)").await?;
        drop_column(manager, "layer", "old_days").await?;

        add_column(manager, "layer", &mut integer_null("expire_after_days")).await?;
        add_column(manager, "layer", &mut big_integer_null("expired_before")).await?;
        add_column(manager, "layer", text("coined_names").default("[]")).await
    }
}
