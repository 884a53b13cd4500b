//! Attribute values.

use async_graphql::{Json, Object};
use stratigraph_model::OwnedValue;

use crate::graphql::enums::ValueType;

pub struct Value(pub OwnedValue);

/// An attribute's value.
#[Object]
impl Value {
    /// Its type.
    #[graphql(name = "type")]
    async fn kind(&self) -> ValueType {
        self.0.kind.into()
    }

    /// Whether it is a list.
    async fn is_array(&self) -> bool {
        self.0.is_array
    }

    /// Its canonical texts: one for a scalar, any number for an array, none for a mask.
    async fn values(&self) -> &[String] {
        &self.0.values
    }

    /// It as JSON of its own type: a number, a boolean, an object, a list. A number that needs more
    /// than 64 bits keeps all its digits only in `values`.
    async fn json(&self) -> Option<Json<serde_json::Value>> {
        Some(Json(self.0.json()))
    }
}
