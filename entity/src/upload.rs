//! The bodies that an open job has received.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "upload")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub job: String,
    /// A hash of the body, by which a repeated request is known.
    #[sea_orm(primary_key, auto_increment = false)]
    pub digest: String,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::upload_job::Entity", from = "Column::Job", to = "super::upload_job::Column::Id")]
    Job,
}

related!(upload_job, Relation::Job);

impl ActiveModelBehavior for ActiveModel {}
