//! The conditions of a team's token, a layer's last settings for records, and merges by the CI that stayed.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, index};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        add_column(manager, "token", &mut text_null("conditions")).await?;
        add_column(manager, "layer", &mut text_null("record_settings")).await?;
        manager.create_index(index("merged_ci_by_target", "merged_ci", &["into_ci"])).await
    }
}
