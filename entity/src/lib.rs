//! Stratigraph's tables as sea-orm entities, one module a table.
//!
//! This crate is internal to Stratigraph and makes no promise of a stable API.
//!
//! Each table's `Relation` says to which others it leads. The database has no foreign keys for them, as those would
//! cost a look-up for each row of a bulk write.
//!
//! Times are microseconds since 1970 in UTC. A *revision* counts one layer's changesets from 1, so
//! a writer that holds the layer's lock knows its number before it commits.

/// Says which of an entity's relations leads to that table, so that a query can join the two by their types.
macro_rules! related {
    ($table:ident, $relation:expr) => {
        impl Related<crate::$table::Entity> for Entity {
            fn to() -> RelationDef {
                $relation.def()
            }
        }
    };
}

mod any_text;
mod packed;

pub mod alert;
pub mod alert_answer;
pub mod alert_event;
pub mod attributes;
pub mod changeset;
pub mod ci;
pub mod claim;
pub mod context;
pub mod counter;
pub mod history;
pub mod integration_run;
pub mod issue;
pub mod issue_ci;
pub mod issue_topic;
pub mod key_note;
pub mod kind;
pub mod layer;
pub mod lease;
pub mod lookup;
pub mod merged_ci;
pub mod observation;
pub mod pace;
pub mod past_lookup;
pub mod past_priority;
pub mod past_relation;
pub mod prompt;
pub mod question;
pub mod record_move;
pub mod relation;
pub mod run;
pub mod sighting;
pub mod token;
pub mod unread_ci;
pub mod upload;
pub mod upload_job;
pub mod webhook;

pub use any_text::AnyText;
pub use packed::{EdgeAttributes, PackedAttributes};

/// Lets a type with `to_bytes` and `from_bytes` be a binary column.
macro_rules! binary_column {
    ($name:ident) => {
        impl From<$name> for sea_orm::Value {
            fn from(value: $name) -> Self {
                value.to_bytes().into()
            }
        }

        impl sea_orm::TryGetable for $name {
            fn try_get_by<I: sea_orm::ColIdx>(
                row: &sea_orm::QueryResult,
                column: I,
            ) -> Result<Self, sea_orm::TryGetError> {
                Self::from_bytes(Vec::<u8>::try_get_by(row, column)?).ok_or_else(|| {
                    sea_orm::DbErr::Type(format!("column {column:?} holds no valid {}", stringify!($name))).into()
                })
            }
        }

        impl sea_orm::sea_query::ValueType for $name {
            fn try_from(value: sea_orm::Value) -> Result<Self, sea_orm::sea_query::ValueTypeErr> {
                Self::from_bytes(<Vec<u8> as sea_orm::sea_query::ValueType>::try_from(value)?)
                    .ok_or(sea_orm::sea_query::ValueTypeErr)
            }

            fn type_name() -> String {
                stringify!($name).to_owned()
            }

            fn array_type() -> sea_orm::sea_query::ArrayType {
                sea_orm::sea_query::ArrayType::Bytes
            }

            fn column_type() -> sea_orm::ColumnType {
                sea_orm::ColumnType::Blob
            }
        }

        impl sea_orm::sea_query::Nullable for $name {
            fn null() -> sea_orm::Value {
                sea_orm::Value::Bytes(None)
            }
        }
    };
}

binary_column!(AnyText);
binary_column!(PackedAttributes);
binary_column!(EdgeAttributes);
