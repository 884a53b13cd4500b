//! The types of fields: their scalars, their filters, and their values both ways.

use async_graphql::dynamic::{InputObject, InputValue, Scalar, Type, TypeRef};
use async_graphql::{Number, Value as Output};
use serde_json::Value as Json;
use stratigraph_model::{Value, text_of};
use stratigraph_query::FieldType;
use stratigraph_query::kinds::KindField;
use strum::VariantArray;

pub fn types() -> Vec<Type> {
    let described = [
        (FieldType::BigInt, "A whole number of 64 bits. It is given as a string, and taken as a string or a number."),
        (FieldType::Date, "A day, such as `2027-03-01`. A condition also takes `now`, `now-7d` and `now+1y`."),
        (
            FieldType::DateTime,
            "A time with its offset, such as `2027-03-01T08:30:00+01:00`. A condition also takes `now-12h`.",
        ),
        (FieldType::Ip, "An IPv4 or IPv6 address."),
        (FieldType::Version, "A version, whose numbers sort as numbers: `5.9` is less than `5.10`."),
        (FieldType::Json, "Any JSON."),
    ];
    let scalars = described.map(|(kind, description)| Scalar::new(<&str>::from(kind)).description(description).into());
    scalars.into_iter().chain(FieldType::VARIANTS.iter().map(|kind| filter(*kind))).collect()
}

pub fn filter_name(kind: FieldType) -> String {
    format!("{}Filter", <&str>::from(kind))
}

/// Every field may be null, as sources owe us nothing.
pub fn type_of(field: &KindField) -> TypeRef {
    let name = <&str>::from(field.spec.kind);
    if field.spec.list { TypeRef::named_nn_list(name) } else { TypeRef::named(name) }
}

fn filter(kind: FieldType) -> Type {
    let own = || TypeRef::named(<&str>::from(kind));
    let text = || TypeRef::named(TypeRef::STRING);
    let flag = || TypeRef::named(TypeRef::BOOLEAN);
    let has_order = !matches!(kind, FieldType::Boolean | FieldType::Json);
    let is_text = matches!(kind, FieldType::String | FieldType::Version | FieldType::Ip);
    let conditions = [
        ("isNull", flag(), "Whether the field has no value.", true),
        ("eq", own(), "It is this.", kind != FieldType::Json),
        ("in", TypeRef::named_nn_list(<&str>::from(kind)), "It is one of these.", has_order),
        ("lt", own(), "It is less.", has_order),
        ("lte", own(), "It is less or equal.", has_order),
        ("gt", own(), "It is greater.", has_order),
        ("gte", own(), "It is greater or equal.", has_order),
        ("contains", text(), "Its text contains this.", is_text),
        ("startsWith", text(), "Its text starts with this.", is_text),
        ("matches", text(), "This regular expression finds something in its text.", is_text),
        ("inNetwork", text(), "It is in this network, such as `10.0.0.0/8`.", kind == FieldType::Ip),
        ("caseInsensitive", flag(), "Compares text in lower case.", kind == FieldType::String),
    ];
    let object =
        InputObject::new(filter_name(kind)).description("The value, or one item of a list, meets all the conditions.");
    let offered = conditions.into_iter().filter(|(.., is_offered)| *is_offered);
    offered
        .fold(object, |object, (name, kind, description, _)| {
            object.field(InputValue::new(name, kind).description(description))
        })
        .into()
}

/// `items` are canonical texts of the type.
pub fn output<'a>(kind: FieldType, is_list: bool, items: impl Iterator<Item = &'a str>) -> Output {
    let mut items = items.map(|item| match kind {
        FieldType::Int => item.parse::<i32>().map_or(Output::Null, Output::from),
        FieldType::Float => item.parse().ok().and_then(Number::from_f64).map_or(Output::Null, Output::Number),
        FieldType::Boolean => Output::Boolean(item == "true"),
        FieldType::Json => serde_json::from_str(item).unwrap_or_default(),
        _ => item.into(),
    });
    if is_list { Output::List(items.collect()) } else { items.next().unwrap_or_default() }
}

pub fn output_of(kind: FieldType, value: Value) -> Output {
    output(kind, value.is_array, value.items())
}

/// One item, as the text that a source would send.
pub fn input_text(kind: FieldType, given: &Json) -> String {
    if kind == FieldType::Json { given.to_string() } else { text_of(given).into_owned() }
}
