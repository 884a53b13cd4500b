//! The functions that omnikeeper adds to JMESPath.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use fancy_regex::{Regex, RegexBuilder};
use foldhash::HashMap;
use itertools::Itertools;
use jmespath::{Context, ErrorReason, JmespathError, Rcvar, Runtime, Variable};
use serde::Serialize;
use serde_json::json;

use super::output::{self, FINISHED};
use crate::model::{ValueType, quoted};
use crate::sources::expression::standard_runtime;
use crate::sources::raw::Word;

const MAX_PATTERN_BYTES: usize = 4096;
const MAX_COMPILED_PATTERN_BYTES: usize = 10 << 20;
const MAX_BACKTRACKING: usize = 1_000_000;
const MAX_CACHED_PATTERNS: usize = 100;

type Outcome<T = Rcvar> = Result<T, String>;

/// What one evaluation remembers.
#[derive(Default)]
struct Memory {
    variables: HashMap<String, String>,
    counters: HashMap<String, usize>,
    patterns: HashMap<String, Regex>,
}

type Function = (&'static str, RangeInclusive<usize>, fn(&[Rcvar], &mut Memory) -> Outcome);

const FUNCTIONS: [Function; 18] = [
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
    ("regexIsMatch", 2..=2, |it, memory| {
        value(memory.pattern(&it[0])?.is_match(&*scalar(&it[1])?).map_err(|error| error.to_string())?)
    }),
    ("regexMatch", 2..=2, |it, memory| match memory.pattern(&it[0])?.captures(&*scalar(&it[1])?) {
        Ok(Some(groups)) => value(groups.iter().map(|group| group.map_or("", |found| found.as_str())).collect_vec()),
        Ok(None) => value([""]),
        Err(error) => Err(error.to_string()),
    }),
    ("filterHashKeys", 2..=2, |it, _| {
        let Some(object) = it[1].as_object() else { return value(()) };
        let keys = it[0].as_array().ok_or("its first argument is a list of keys")?;
        let kept = keys.iter().filter_map(|key| object.get_key_value(key.as_string()?));
        Ok(Rcvar::new(Variable::Object(kept.map(|(key, item)| (key.clone(), Rcvar::clone(item))).collect())))
    }),
    ("stringReplace", 3..=3, |it, _| match scalar(&it[1])? {
        old if old.is_empty() => Err("the text to replace is empty".to_owned()),
        old => Ok(string(scalar(&it[0])?.replace(&*old, &scalar(&it[2])?))),
    }),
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
            outcome.map_err(|cause| {
                JmespathError::from_ctx(context, ErrorReason::Parse(format!("{}: {cause}", name.trim())))
            })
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

/// Where a string is expected, any scalar will do, and null is the empty one.
fn scalar(value: &Variable) -> Outcome<Cow<'_, str>> {
    match value {
        Variable::String(text) => Ok(text.into()),
        Variable::Null => Ok("".into()),
        Variable::Bool(flag) => Ok(flag.to_string().into()),
        Variable::Number(number) => Ok(number.to_string().into()),
        other => Err(format!("it got an {} where it needs a string", other.get_type())),
    }
}

fn list(value: &Rcvar) -> Rcvar {
    if value.is_array() { Rcvar::clone(value) } else { Rcvar::new(Variable::Array(vec![Rcvar::clone(value)])) }
}

fn string(text: impl Into<String>) -> Rcvar {
    Rcvar::new(Variable::String(text.into()))
}

fn value(value: impl Serialize) -> Outcome {
    Variable::from_serializable(value).map(Rcvar::new).map_err(|error| error.to_string())
}

impl Memory {
    fn pattern(&mut self, pattern: &Variable) -> Outcome<&Regex> {
        let pattern = scalar(pattern)?;
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("the pattern is longer than {MAX_PATTERN_BYTES} bytes"));
        }
        if !self.patterns.contains_key(&*pattern) {
            if self.patterns.len() == MAX_CACHED_PATTERNS {
                self.patterns.clear();
            }
            let mut builder = RegexBuilder::new(&pattern);
            let regex =
                builder.backtrack_limit(MAX_BACKTRACKING).delegate_size_limit(MAX_COMPILED_PATTERN_BYTES).build();
            self.patterns.insert(pattern.to_string(), regex.map_err(|error| format!("{}: {error}", quoted(&pattern)))?);
        }
        Ok(&self.patterns[&*pattern])
    }
}
