//! Makes up the fullest and the emptiest reply that the schema allows for each operation, and reads both.

use std::collections::{BTreeSet, HashMap};

use async_graphql::parser::types::{
    BaseType, ExecutableDocument, Selection, SelectionSet, Type, TypeKind, TypeSystemDefinition,
};
use async_graphql::parser::{parse_query, parse_schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::*;

pub struct Checker {
    types: HashMap<String, TypeKind>,
    document: ExecutableDocument,
    checked: BTreeSet<String>,
}

#[test]
fn every_operation_and_its_reply_fit_the_schema() {
    let mut checker = Checker::new(DOCUMENT);
    check_all(&mut checker);
    let written = checker.document.operations.iter().map(|(name, _)| name.unwrap().to_string());
    assert_eq!(checker.checked, written.collect());
}

#[test]
#[should_panic(expected = "invalid type: null")]
fn a_reply_that_ignores_a_null_is_caught() {
    Checker::new(DOCUMENT).check(Operation::<Reference> { name: "FindLayer", reply: PhantomData });
}

#[test]
#[should_panic(expected = "Layer has no field size")]
fn a_field_that_the_schema_lacks_is_caught() {
    Checker::new("query Layers { layers { size } }").check(LAYERS);
}

impl Checker {
    fn new(document: &str) -> Self {
        let schema = parse_schema(include_str!("../../../schema.graphql")).unwrap();
        let types = schema.definitions.into_iter().filter_map(|definition| match definition {
            TypeSystemDefinition::Type(it) => Some((it.node.name.node.to_string(), it.node.kind)),
            _ => None,
        });
        Self { types: types.collect(), document: parse_query(document).unwrap(), checked: BTreeSet::new() }
    }

    pub fn check<Reply: DeserializeOwned>(&mut self, Operation { name, .. }: Operation<Reply>) {
        let (_, operation) = self.document.operations.iter().find(|(each, _)| each.unwrap() == name).unwrap();
        let root = format!("{:?}", operation.node.ty);
        // Each depth in turn gets the nulls, as a null hides all that is within it.
        for null_depth in 0..8 {
            let data = self.object(&root, &operation.node.selection_set.node, null_depth);
            assert_eq!(data.len(), 1, "{name}");
            if let Err(error) = Reply::deserialize(data.values().next().unwrap()) {
                panic!("{name}: {error}");
            }
        }
        self.checked.insert(name.to_owned());
    }

    fn object(&self, type_name: &str, selections: &SelectionSet, null_depth: i32) -> Map<String, Value> {
        let TypeKind::Object(definition) = &self.types[type_name] else { panic!("{type_name} is no object") };
        let mut object = Map::new();
        for selection in &selections.items {
            match &selection.node {
                Selection::Field(field) => {
                    let name = field.node.name.node.as_str();
                    let declared = definition.fields.iter().find(|it| it.node.name.node == name);
                    let declared = &declared.unwrap_or_else(|| panic!("{type_name} has no field {name}")).node;
                    for (argument, _) in &field.node.arguments {
                        let is_declared = declared.arguments.iter().any(|it| it.node.name.node == argument.node);
                        assert!(is_declared, "{name} has no argument {}", argument.node);
                    }
                    object
                        .insert(name.into(), self.value(&declared.ty.node, &field.node.selection_set.node, null_depth));
                }
                Selection::FragmentSpread(spread) => {
                    let fragment = &self.document.fragments[&spread.node.fragment_name.node].node;
                    object.extend(self.object(type_name, &fragment.selection_set.node, null_depth));
                }
                Selection::InlineFragment(inline) => {
                    if inline.node.type_condition.as_ref().unwrap().node.on.node == type_name {
                        object.extend(self.object(type_name, &inline.node.selection_set.node, null_depth));
                    }
                }
            }
        }
        object
    }

    fn value(&self, declared: &Type, selections: &SelectionSet, null_depth: i32) -> Value {
        match &declared.base {
            _ if declared.nullable && null_depth == 0 => Value::Null,
            BaseType::Named(name) => self.samples(name, selections, null_depth).remove(0),
            BaseType::List(item) => match &item.base {
                BaseType::Named(name) => self.samples(name, selections, null_depth).into(),
                BaseType::List(_) => json!([self.value(item, selections, null_depth)]),
            },
        }
    }

    /// One for each of the type's variants.
    fn samples(&self, name: &str, selections: &SelectionSet, null_depth: i32) -> Vec<Value> {
        let object = |name: &str| Value::from(self.object(name, selections, null_depth - 1));
        match (name, self.types.get(name)) {
            ("Int", _) => vec![json!(1)],
            ("Float", _) => vec![json!(1.5)],
            ("Boolean", _) => vec![json!(true)],
            ("DateTime", _) => vec![json!("2027-03-01T08:30:00+00:00")],
            (_, Some(TypeKind::Enum(it))) => it.values.iter().map(|value| json!(value.node.value.node)).collect(),
            (_, Some(TypeKind::Union(it))) => it.members.iter().map(|member| object(&member.node)).collect(),
            (_, Some(TypeKind::Object(_))) => vec![object(name)],
            _ => vec![json!("text")],
        }
    }
}
