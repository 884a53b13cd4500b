//! Attribute values.

use async_graphql::parser::types::Field;
use async_graphql::resolver_utils::enum_value;
use async_graphql::{Json, Object, Value as Answer};
use stratigraph_model::OwnedValue;

use crate::graphql::enums::ValueType;
use crate::graphql::in_order::InMemory;

pub struct Value(pub OwnedValue);

impl InMemory for Value {
    fn field(&self, field: &Field, _: &mut usize) -> Option<Answer> {
        match field.name.node.as_str() {
            "type" => Some(enum_value(ValueType::from(self.0.kind))),
            "isArray" => Some(self.0.is_array.into()),
            "values" => Some(self.0.values.iter().map(String::as_str).collect()),
            "json" => Answer::from_json(self.0.json()).ok(),
            _ => None,
        }
    }
}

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
