//! The last runs of each part of a source: of the whole, of each label, and of its patches.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "pace")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    /// 0 for the whole, and otherwise a negative hash.
    #[sea_orm(primary_key, auto_increment = false)]
    pub topic: i64,
    /// These two are empty unless it is a label's.
    pub attribute: AnyText,
    pub label: AnyText,
    pub last_run_at: i64,
    /// A JSON list of the seconds between its last runs.
    pub pauses: String,
    /// Its last run ingested nothing.
    pub is_failing: bool,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
