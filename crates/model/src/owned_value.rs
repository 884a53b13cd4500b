//! A value that outlives its record, for showing.

use serde::{Deserialize, Serialize};

use super::{Value, ValueType};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnedValue {
    #[serde(rename = "type")]
    pub kind: ValueType,
    pub is_array: bool,
    pub values: Vec<String>,
}

impl OwnedValue {
    /// As JSON of its own type. A mask is null.
    pub fn json(&self) -> serde_json::Value {
        use ValueType::{Boolean, Double, Integer, Json};
        let mut items = self.values.iter().map(|text| match self.kind {
            Integer | Double | Boolean | Json => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            _ => serde_json::Value::from(text.as_str()),
        });
        if self.is_array { items.collect() } else { items.next().unwrap_or_default() }
    }
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value) -> Self {
        Self { kind: value.kind, is_array: value.is_array, values: value.items().map(str::to_owned).collect() }
    }
}
