//! The functions that omnikeeper adds to JMESPath.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use jmespath::{Context, Rcvar, Runtime, Variable};
use serde::Serialize;
use serde_json::json;

use super::output::{self, FINISHED};
use crate::model::{ValueType, quoted};
use crate::sources::expression::standard_runtime;
use crate::sources::raw::Word;
use crate::sources::strings::{Outcome, failure, replace, scalar, string};

/// What one evaluation remembers.
#[derive(Default)]
struct Memory {
    variables: HashMap<String, String>,
    counters: HashMap<String, usize>,
}

type Function = (&'static str, RangeInclusive<usize>, fn(&[Rcvar], &mut Memory) -> Outcome);

const FUNCTIONS: [Function; 16] = [
    ("ciid", 0..=usize::MAX, |parts, _| {
        let parts: Vec<Cow<str>> = parts.iter().map(|part| scalar(part)).try_collect()?;
        Ok(string([Cow::from("tempCIID")].into_iter().chain(parts).join(">")))
    }),
    ("attribute", 2..=3, |it, _| value(attribute(it)?)),
    (FINISHED, 2..=3, |it, _| output::finished(&attribute(it)?)),
    ("relation", 3..=4, |it, _| {
        let handling = it.get(3).map(|handling| scalar(handling)).transpose()?;
        let mut relation = json!({"from": scalar(&it[0])?, "predicate": scalar(&it[1])?, "to": scalar(&it[2])?});
        handling.inspect(|handling| relation["duplicateRelationHandling"] = json!(handling));
        value(relation)
    }),
    ("idMethodByData", 1..=1, |it, _| method("ByData", [("attributes", list(&it[0]))])),
    ("idMethodByAttribute", 1..=2, |it, _| {
        method("ByAttribute", ["attribute", "modifiers"].into_iter().zip(it.iter().cloned()))
    }),
    ("idMethodByAttributeExists", 1..=1, |it, _| method("ByAttributeExists", [("attributes", list(&it[0]))])),
    ("idMethodByTempID", 1..=1, |it, _| method("ByTempID", [("tempID", string(scalar(&it[0])?))])),
    ("idMethodByUnion", 1..=1, |it, _| method("ByUnion", [("inner", list(&it[0]))])),
    ("idMethodByIntersect", 1..=1, |it, _| method("ByIntersect", [("inner", list(&it[0]))])),
    ("idMethodByRelatedTempID", 2..=2, |it, _| {
        let (arrow, predicate) = (it[0].get_index(0), it[0].get_index(1));
        let arrow = arrow.as_string().filter(|arrow| *arrow == ">" || *arrow == "<");
        let is_outgoing = arrow.ok_or("its first argument is ['>', predicate] or ['<', predicate]")? == ">";
        let fields = [
            ("tempID", string(scalar(&it[1])?)),
            ("predicateID", predicate),
            ("outgoingRelation", value(is_outgoing)?),
        ];
        method("ByRelatedTempID", fields)
    }),
    ("store", 2..=2, |it, memory| {
        let text = scalar(&it[1])?.into_owned();
        memory.variables.insert(scalar(&it[0])?.into_owned(), text.clone());
        Ok(string(text))
    }),
    ("retrieve", 1..=1, |it, memory| {
        let name = scalar(&it[0])?;
        memory.variables.get(&*name).map(string).ok_or_else(|| format!("nothing is stored as {}", quoted(&name)))
    }),
    ("idx", 1..=1, |it, memory| {
        let counter = memory.counters.entry(scalar(&it[0])?.into_owned()).and_modify(|count| *count += 1).or_default();
        Ok(string(counter.to_string()))
    }),
    ("filterHashKeys", 2..=2, |it, _| {
        let Some(object) = it[1].as_object() else { return value(()) };
        let keys = it[0].as_array().ok_or("its first argument is a list of keys")?;
        let kept = keys.iter().filter_map(|key| object.get_key_value(key.as_string()?));
        Ok(Rcvar::new(Variable::Object(kept.map(|(key, item)| (key.clone(), Rcvar::clone(item))).collect())))
    }),
    ("stringReplace", 3..=3, |it, _| replace(&scalar(&it[0])?, &scalar(&it[1])?, &scalar(&it[2])?)),
];

/// Each evaluation needs a new one, which starts with nothing stored.
pub fn runtime() -> Runtime {
    let (mut runtime, memory) = (standard_runtime(), Arc::<Mutex<Memory>>::default());
    for (name, arity, function) in FUNCTIONS {
        let memory = Arc::clone(&memory);
        let call = move |arguments: &[Rcvar], context: &mut Context| {
            let outcome = match arity.contains(&arguments.len()) {
                true => function(arguments, &mut memory.lock().unwrap_or_else(PoisonError::into_inner)),
                false => {
                    Err(format!("it takes {} arguments", [arity.start(), arity.end()].iter().dedup().join(" or ")))
                }
            };
            outcome.map_err(|cause| failure(name.trim(), &cause, context))
        };
        runtime.register_function(name, Box::new(call));
    }
    runtime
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

fn attribute(arguments: &[Rcvar]) -> Outcome<Attribute<'_>> {
    let kind = arguments.get(2).map(|kind| Word::<ValueType>::parse(&scalar(kind)?)).transpose()?.unwrap_or_default();
    let given = &arguments[1];
    let items =
        given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice).iter().filter(|item| !item.is_null());
    let values = items.map(|item| scalar(item).unwrap_or_else(|_| item.to_string().into())).collect();
    let value = (!given.is_null()).then(|| AttributeValue { kind: kind.into(), is_array: given.is_array(), values });
    Ok(Attribute { name: scalar(&arguments[0])?, value })
}

fn method(name: &str, fields: impl IntoIterator<Item = (&'static str, Rcvar)>) -> Outcome {
    let fields = fields.into_iter().chain([("type", string(name))]).map(|(name, value)| (name.to_owned(), value));
    Ok(Rcvar::new(Variable::Object(fields.collect::<BTreeMap<_, _>>())))
}

fn list(value: &Rcvar) -> Rcvar {
    if value.is_array() { Rcvar::clone(value) } else { Rcvar::new(Variable::Array(vec![Rcvar::clone(value)])) }
}

fn value(value: impl Serialize) -> Outcome {
    Variable::from_serializable(value).map(Rcvar::new).map_err(|error| error.to_string())
}
