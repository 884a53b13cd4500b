//! The migrations of Stratigraph's database, which the server runs when it starts.
//!
//! This crate is internal to Stratigraph and makes no promise of a stable API. A released migration
//! is never edited: a change of the tables is a new one.

mod m0001_inventory;

pub use sea_orm_migration::MigratorTrait;
use sea_orm_migration::prelude::*;

/// All migrations, oldest first.
pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m0001_inventory::Migration)]
    }
}
