//! The migrations of Stratigraph's database, which the server runs when it starts.
//!
//! This crate is internal to Stratigraph and makes no promise of a stable API. A released migration
//! is never edited: a change of the tables is a new one.

mod m0001_inventory;
mod m0002_integrations;
mod m0003_contexts;
mod m0004_tokens;
mod m0005_partial;
mod m0006_runs;
mod m0007_keys;
mod m0008_kinds;
mod m0009_webhooks;
mod m0010_issue_cis;
mod m0011_masks;
mod m0012_merge_times;
mod m0013_mentions;
mod m0014_policies;
mod m0015_source_states;
mod m0016_leases;
mod m0017_erasures;
mod m0018_moves;
mod m0019_claims;
mod m0020_questions;
mod m0021_relation_attributes;
mod m0022_covering_targets;
mod m0023_teams;
mod m0024_growth;

pub use sea_orm_migration::MigratorTrait;
use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::DbBackend;

/// All migrations, oldest first.
pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m0001_inventory::Migration),
            Box::new(m0002_integrations::Migration),
            Box::new(m0003_contexts::Migration),
            Box::new(m0004_tokens::Migration),
            Box::new(m0005_partial::Migration),
            Box::new(m0006_runs::Migration),
            Box::new(m0007_keys::Migration),
            Box::new(m0008_kinds::Migration),
            Box::new(m0009_webhooks::Migration),
            Box::new(m0010_issue_cis::Migration),
            Box::new(m0011_masks::Migration),
            Box::new(m0012_merge_times::Migration),
            Box::new(m0013_mentions::Migration),
            Box::new(m0014_policies::Migration),
            Box::new(m0015_source_states::Migration),
            Box::new(m0016_leases::Migration),
            Box::new(m0017_erasures::Migration),
            Box::new(m0018_moves::Migration),
            Box::new(m0019_claims::Migration),
            Box::new(m0020_questions::Migration),
            Box::new(m0021_relation_attributes::Migration),
            Box::new(m0022_covering_targets::Migration),
            Box::new(m0023_teams::Migration),
            Box::new(m0024_growth::Migration),
        ]
    }
}

/// The condition under which relations that are masks are indexed: their predicate starts with `!`.
///
/// It calls no function, because that would make SQLite copy each page that an insert touches.
fn is_mask(backend: DbBackend) -> Expr {
    Expr::cust(if backend == DbBackend::Postgres { r#"predicate COLLATE "C" < '#'"# } else { "predicate < '#'" })
}

fn table(name: &'static str, columns: Vec<ColumnDef>) -> TableCreateStatement {
    let mut table = Table::create().table(name).take();
    for column in columns {
        table.col(column);
    }
    table
}

/// A table that SQLite stores in the order of its primary key.
fn keyed_table(
    backend: DbBackend,
    name: &'static str,
    key: &[&'static str],
    columns: Vec<ColumnDef>,
) -> TableCreateStatement {
    let mut primary_key = Index::create();
    for column in key {
        primary_key.col(*column);
    }
    let mut table = table(name, columns);
    table.primary_key(&mut primary_key);
    if backend == DbBackend::Sqlite {
        table.extra("WITHOUT ROWID");
    }
    table
}

async fn add_column(manager: &SchemaManager<'_>, table: &'static str, column: &mut ColumnDef) -> Result<(), DbErr> {
    manager.alter_table(Table::alter().table(table).add_column(column).take()).await
}

async fn drop_column(manager: &SchemaManager<'_>, table: &'static str, column: &'static str) -> Result<(), DbErr> {
    manager.alter_table(Table::alter().table(table).drop_column(column).take()).await
}

fn index(name: &'static str, table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    let mut index = Index::create().name(name).table(table).take();
    for column in columns {
        index.col(*column);
    }
    index
}
