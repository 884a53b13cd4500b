//! Other tools' JSON fields as attributes.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;

use crate::{AttributesBuilder, ValueType};

impl AttributesBuilder {
    pub fn add_text(&mut self, name: &str, text: &str) {
        self.add(name, ValueType::Text, false, &[text]);
    }

    /// As text, unless it is null, empty or no scalar.
    pub fn add_scalar(&mut self, name: &str, value: &Value) {
        if value.is_number() || value.is_boolean() || value.as_str().is_some_and(|text| !text.is_empty()) {
            self.add_text(name, &text_of(value));
        }
    }

    /// As an integer, unless it is none: tools write `N/A` and the like for a missing number.
    pub fn add_integer(&mut self, name: &str, value: &Value) {
        let text = text_of(value);
        if text.trim().trim_end_matches(".0").parse::<i64>().is_ok() {
            self.add(name, ValueType::Integer, false, &[text]);
        }
    }

    /// A scalar keeps its type, a list of like scalars is an array, and anything else is JSON.
    pub fn add_json(&mut self, name: &str, value: &Value) {
        let value = &*with_whole_numbers(value);
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        match common_type(items) {
            _ if value.is_null() || name.is_empty() => {}
            Some(kind) => self.add(name, kind, value.is_array(), &items.iter().map(text_of).collect_vec()),
            None => self.add(name, ValueType::Json, false, &[value.to_string()]),
        }
    }
}

/// Makes `8.0` the same value as `8`, at any depth. An API may write either, and that must not be a change.
pub fn with_whole_numbers(value: &Value) -> Cow<'_, Value> {
    if !has_whole_double(value) {
        return Cow::Borrowed(value);
    }
    let inner = |value| with_whole_numbers(value).into_owned();
    Cow::Owned(match value {
        Value::Array(items) => items.iter().map(inner).collect(),
        Value::Object(fields) => Value::Object(fields.iter().map(|(name, it)| (name.clone(), inner(it))).collect()),
        number => number.as_f64().map(|whole| whole as i64).into(),
    })
}

fn has_whole_double(value: &Value) -> bool {
    // From here on a double no longer has every whole number, so it may stand for its neighbour.
    const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Array(items) => items.iter().any(has_whole_double),
        Value::Object(fields) => fields.values().any(has_whole_double),
        _ => value.is_f64() && value.as_f64().is_some_and(|number| number.fract() == 0.0 && number.abs() < EXACT_LIMIT),
    }
}

/// A string as it is, and anything else as JSON.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

fn common_type(items: &[Value]) -> Option<ValueType> {
    let all = |test: fn(&Value) -> bool| items.iter().all(test);
    let is_double = |item: &Value| item.is_f64() || item.as_i64().is_some_and(|whole| whole.unsigned_abs() < 1 << 53);
    [
        (ValueType::Text, all(Value::is_string)),
        (ValueType::Boolean, all(Value::is_boolean)),
        (ValueType::Integer, all(Value::is_i64)),
        (ValueType::Double, all(is_double)),
    ]
    .into_iter()
    .find_map(|(kind, fits)| fits.then_some(kind))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_value_gets_the_type_that_loses_nothing() {
        for (value, expected) in [
            (json!("1"), "Text 1"),
            (json!(1), "Integer 1"),
            (json!(1.5), "Double 1.5"),
            (json!(8.0), "Integer 8"),
            (json!({"a": [8.0, 0.5]}), r#"Json {"a":[8,0.5]}"#),
            (json!(u64::MAX), "Json 18446744073709551615"),
            (json!([1, 2.5]), "Double[] 1 2.5"),
            (json!([]), "Text[] "),
            (json!([1, "a", null]), r#"Json [1,"a",null]"#),
            (json!({"b": true}), r#"Json {"b":true}"#),
        ] {
            let mut builder = AttributesBuilder::default();
            builder.add_json("a", &value);
            let record = builder.finish().valid;
            let got = record.get("a").unwrap();
            let shape = if got.is_array { "[]" } else { "" };
            assert_eq!(format!("{:?}{shape} {}", got.kind, got.items().join(" ")), expected);
        }
    }
}
