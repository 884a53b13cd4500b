//! The functions that omnikeeper adds to JMESPath.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use jmespath::{Context, Rcvar, Runtime, Variable};
use serde::Serialize;
use stratigraph_model::{ValueType, parse_variant, quoted};

use super::output::{self, FINISHED};
use crate::expression::standard_runtime;
use crate::strings::{Outcome, failure, replace, scalar, string};

/// What one evaluation remembers.
#[derive(Default)]
struct Memory {
    variables: HashMap<String, String>,
    counters: HashMap<String, usize>,
}

struct Function {
    name: &'static str,
    /// How many arguments it takes. That is checked before `body` runs, which may therefore index them.
    arity: RangeInclusive<usize>,
    body: fn(&[Rcvar], &mut Memory) -> Outcome,
}

const FUNCTIONS: [Function; 16] = [
    Function { name: "ciid", arity: 0..=usize::MAX, body: temp_id },
    Function { name: "attribute", arity: 2..=3, body: |arguments, _| value(attribute(arguments)?) },
    Function { name: FINISHED, arity: 2..=3, body: |arguments, _| output::finished(&attribute(arguments)?) },
    Function { name: "relation", arity: 3..=4, body: relation },
    Function { name: "idMethodByData", arity: 1..=1, body: by_data },
    Function { name: "idMethodByAttribute", arity: 1..=2, body: by_attribute },
    Function { name: "idMethodByAttributeExists", arity: 1..=1, body: by_attribute_exists },
    Function { name: "idMethodByTempID", arity: 1..=1, body: by_temp_id },
    Function { name: "idMethodByUnion", arity: 1..=1, body: by_union },
    Function { name: "idMethodByIntersect", arity: 1..=1, body: by_intersect },
    Function { name: "idMethodByRelatedTempID", arity: 2..=2, body: by_related_temp_id },
    Function { name: "store", arity: 2..=2, body: store },
    Function { name: "retrieve", arity: 1..=1, body: retrieve },
    Function { name: "idx", arity: 1..=1, body: next_index },
    Function { name: "filterHashKeys", arity: 2..=2, body: filter_keys },
    Function { name: "stringReplace", arity: 3..=3, body: string_replace },
];

/// Each evaluation needs a new one, which starts with nothing stored.
pub fn runtime() -> Runtime {
    let mut runtime = standard_runtime();
    let memory = Arc::<Mutex<Memory>>::default();
    for function in FUNCTIONS {
        let name = function.name;
        let memory = Arc::clone(&memory);
        let call = move |arguments: &[Rcvar], context: &mut Context| {
            let outcome = function.call(arguments, &mut memory.lock().unwrap_or_else(PoisonError::into_inner));
            // Without its space, `FINISHED` is the name that the user wrote.
            outcome.map_err(|cause| failure(name.trim(), &cause, context))
        };
        runtime.register_function(name, Box::new(call));
    }
    runtime
}

impl Function {
    fn call(&self, arguments: &[Rcvar], memory: &mut Memory) -> Outcome {
        if !self.arity.contains(&arguments.len()) {
            let counts = [self.arity.start(), self.arity.end()].iter().dedup().join(" or ");
            return Err(format!("it takes {counts} arguments"));
        }
        (self.body)(arguments, memory)
    }
}

/// `ciid('host', 7)` is `tempCIID>host>7`.
fn temp_id(parts: &[Rcvar], _: &mut Memory) -> Outcome {
    let parts: Vec<Cow<str>> = parts.iter().map(|part| scalar(part)).try_collect()?;
    Ok(string([Cow::from("tempCIID")].into_iter().chain(parts).join(">")))
}

/// `relation(from, predicate, to, [duplicateRelationHandling])`
fn relation(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    let mut relation = BTreeMap::new();
    for (name, argument) in ["from", "predicate", "to", "duplicateRelationHandling"].into_iter().zip(arguments) {
        relation.insert(name.to_owned(), string(scalar(argument)?));
    }
    Ok(Rcvar::new(Variable::Object(relation)))
}

fn by_data(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    method("ByData", [("attributes", list(&arguments[0]))])
}

/// `idMethodByAttribute(attribute, [modifiers])`
fn by_attribute(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    method("ByAttribute", ["attribute", "modifiers"].into_iter().zip(arguments.iter().cloned()))
}

fn by_attribute_exists(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    method("ByAttributeExists", [("attributes", list(&arguments[0]))])
}

fn by_temp_id(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    method("ByTempID", [("tempID", string(scalar(&arguments[0])?))])
}

fn by_union(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    method("ByUnion", [("inner", list(&arguments[0]))])
}

fn by_intersect(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    method("ByIntersect", [("inner", list(&arguments[0]))])
}

/// `idMethodByRelatedTempID(['>', predicate], tempID)`, with `<` for an incoming relation.
fn by_related_temp_id(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    let is_outgoing = match arguments[0].get_index(0).as_string().map(String::as_str) {
        Some(">") => true,
        Some("<") => false,
        _ => return Err("its first argument is ['>', predicate] or ['<', predicate]".to_owned()),
    };
    let fields = [
        ("tempID", string(scalar(&arguments[1])?)),
        ("predicateID", arguments[0].get_index(1)),
        ("outgoingRelation", value(is_outgoing)?),
    ];
    method("ByRelatedTempID", fields)
}

/// `store(name, text)` gives the text, and keeps it for `retrieve(name)`.
fn store(arguments: &[Rcvar], memory: &mut Memory) -> Outcome {
    let text = scalar(&arguments[1])?.into_owned();
    memory.variables.insert(scalar(&arguments[0])?.into_owned(), text.clone());
    Ok(string(text))
}

fn retrieve(arguments: &[Rcvar], memory: &mut Memory) -> Outcome {
    let name = scalar(&arguments[0])?;
    memory.variables.get(&*name).map(string).ok_or_else(|| format!("nothing is stored as {}", quoted(&name)))
}

/// `idx(name)` gives 0 at its first call with that name, then 1, and so on.
fn next_index(arguments: &[Rcvar], memory: &mut Memory) -> Outcome {
    let name = scalar(&arguments[0])?.into_owned();
    let counter = memory.counters.entry(name).and_modify(|count| *count += 1).or_default();
    Ok(string(counter.to_string()))
}

/// `filterHashKeys(keys, object)` is the object with only those keys, or null if it is no object.
fn filter_keys(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    let Some(object) = arguments[1].as_object() else { return Ok(Rcvar::new(Variable::Null)) };
    let keys = arguments[0].as_array().ok_or("its first argument is a list of keys")?;
    let kept = keys.iter().filter_map(|key| object.get_key_value(key.as_string()?));
    Ok(Rcvar::new(Variable::Object(kept.map(|(key, item)| (key.clone(), Rcvar::clone(item))).collect())))
}

fn string_replace(arguments: &[Rcvar], _: &mut Memory) -> Outcome {
    replace(&scalar(&arguments[0])?, &scalar(&arguments[1])?, &scalar(&arguments[2])?)
}

#[derive(Serialize)]
struct Attribute<'a> {
    name: Cow<'a, str>,
    value: Option<AttributeValue<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AttributeValue<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    is_array: bool,
    values: Vec<Cow<'a, str>>,
}

/// `attribute(name, value, [type])`. A null value is no attribute, and the nulls within a list are left out.
fn attribute(arguments: &[Rcvar]) -> Outcome<Attribute<'_>> {
    let kind = match arguments.get(2) {
        Some(kind) => parse_variant::<ValueType>(&scalar(kind)?)?,
        None => ValueType::default(),
    };
    let given = &arguments[1];
    let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    // An object or an inner list becomes its JSON.
    let text_of = |item| scalar(item).unwrap_or_else(|_| Variable::to_string(item).into());
    let values = items.iter().filter(|item| !item.is_null()).map(|item| text_of(item)).collect();
    let value = (!given.is_null()).then(|| AttributeValue { kind: kind.into(), is_array: given.is_array(), values });
    Ok(Attribute { name: scalar(&arguments[0])?, value })
}

/// An ID method as raw JSON has it.
fn method(name: &str, fields: impl IntoIterator<Item = (&'static str, Rcvar)>) -> Outcome {
    let fields = fields.into_iter().chain([("type", string(name))]).map(|(name, value)| (name.to_owned(), value));
    Ok(Rcvar::new(Variable::Object(fields.collect::<BTreeMap<_, _>>())))
}

/// A single item stands for a list of it.
fn list(value: &Rcvar) -> Rcvar {
    if value.is_array() { Rcvar::clone(value) } else { Rcvar::new(Variable::Array(vec![Rcvar::clone(value)])) }
}

fn value(value: impl Serialize) -> Outcome {
    Variable::from_serializable(value).map(Rcvar::new).map_err(|error| error.to_string())
}
