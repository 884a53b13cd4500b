//! The direct path for large variables.
//!
//! The library would copy a variable several times as a tree of values, which for 100,000 CIs takes
//! a minute and 7 GB. So serde reads lists of candidates and relations straight into the model. The
//! library gets a list of one valid stand-in, which the resolver trades for the real list.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use async_graphql::parser::types::{BaseType, OperationDefinition, Type};
use async_graphql::{Name, Value};
use foldhash::{HashMap, HashSet};
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;
use stratigraph_model::{Budget, Candidate, Code, Error, Relation, Result, quoted};
use stratigraph_sources::skim::Item;
use stratigraph_text::read_json;

use super::nesting::MAX_WORD_BYTES;
use super::weight;
use crate::graphql::writing::input::converted_list;
use crate::graphql::writing::payload::{CandidateInput, RelationInput};

/// The most that may take the library's own path.
const MAX_ORDINARY_BYTES: usize = 32 << 20;
const MAX_VARIABLES: usize = 50_000;

/// The lists that were read directly, by the random key in their stand-in.
#[derive(Default)]
pub struct Direct {
    cis: HashMap<String, Arc<Vec<Candidate>>>,
    relations: HashMap<String, Arc<Vec<Relation>>>,
}

#[derive(Deserialize)]
#[serde(from = "CandidateInput")]
pub struct ReadCandidate(Candidate);

impl From<CandidateInput> for ReadCandidate {
    fn from(input: CandidateInput) -> Self {
        Self(input.into())
    }
}

impl From<Candidate> for ReadCandidate {
    fn from(candidate: Candidate) -> Self {
        Self(candidate)
    }
}

impl Item for ReadCandidate {
    fn as_candidate(&mut self) -> Option<&mut Candidate> {
        Some(&mut self.0)
    }
}

pub fn stand_in(temp_id: &str) -> serde_json::Value {
    json!({"tempID": temp_id, "idMethod": {"byID": ""}})
}

impl Direct {
    /// Puts `items` in place of the candidate with this tempID, if a list starts with it.
    pub fn put_back(mut self, temp_id: &str, items: Vec<ReadCandidate>) -> Option<Self> {
        let list = self.cis.values_mut().find(|list| list.first().is_some_and(|first| first.temp_id == temp_id))?;
        Arc::make_mut(list).splice(..1, items.into_iter().map(|item| item.0));
        Some(self)
    }

    pub fn cis(&self, given: Vec<CandidateInput>) -> Arc<Vec<Candidate>> {
        let direct = given.first().and_then(|first| self.cis.get(first.temp_id.0.as_str())).cloned();
        direct.unwrap_or_else(|| Arc::new(given.into_iter().map(Candidate::from).collect()))
    }

    pub fn relations(&self, given: Vec<RelationInput>) -> Arc<Vec<Relation>> {
        let direct = given.first().and_then(|first| self.relations.get(first.from.0.as_str())).cloned();
        direct.unwrap_or_else(|| Arc::new(given.into_iter().map(Relation::from).collect()))
    }
}

#[derive(Default)]
pub struct ReadVariables<'a>(Vec<(String, Read<'a>)>);

enum Read<'a> {
    Ordinary(&'a str),
    Cis(Vec<Candidate>),
    Relations(Vec<Relation>),
    Object(ReadVariables<'a>),
}

/// A variable, or a field of one, whose text has yet to be measured and read.
pub enum Variable {
    Json(Box<str>),
    Object(Vec<(String, Variable)>),
}

impl ReadVariables<'_> {
    pub fn finish(self) -> Result<(Variable, Direct)> {
        let mut direct = Direct::default();
        let mut allowance = MAX_ORDINARY_BYTES;
        Ok((Read::Object(self).into_variable(&mut direct, &mut allowance)?, direct))
    }
}

impl Read<'_> {
    fn into_variable(self, direct: &mut Direct, allowance: &mut usize) -> Result<Variable> {
        let key = || uuid::Uuid::new_v4().to_string();
        let stand_ins = match self {
            Self::Ordinary(json) => {
                let message = "variables other than candidates and relations are limited to 32 MiB";
                *allowance = allowance.checked_sub(json.len()).ok_or(Error::new(Code::LimitExceeded, message))?;
                return Ok(Variable::Json(json.into()));
            }
            Self::Cis(cis) => {
                let key = direct.cis.entry(key()).insert_entry(Arc::new(cis));
                json!([stand_in(key.key())])
            }
            Self::Relations(relations) => {
                let key = direct.relations.entry(key()).insert_entry(Arc::new(relations));
                json!([{"from": key.key(), "predicate": "", "to": ""}])
            }
            Self::Object(ReadVariables(fields)) => {
                let field = |(name, read): (String, Self)| Ok((name, read.into_variable(direct, allowance)?));
                return Ok(Variable::Object(fields.into_iter().map(field).collect::<Result<_>>()?));
            }
        };
        Ok(Variable::Json(stand_ins.to_string().into()))
    }
}

impl Variable {
    pub fn into_value(self, path: &str, budget: &Budget) -> Result<Value> {
        match self {
            Self::Json(json) => {
                let value = budget.spend(weight::of_json(&json)).and_then(|()| read_json(&json, PhantomData));
                value.map_err(|error| error.at(path))
            }
            Self::Object(fields) => {
                let field = |(name, variable): (String, Self)| {
                    Ok((Name::new(&name), variable.into_value(&format!("{path}.{name}"), budget)?))
                };
                Ok(Value::Object(fields.into_iter().map(field).collect::<Result<_>>()?))
            }
        }
    }
}

/// How a variable, or a field of one, is read.
#[derive(Clone, Copy)]
enum Route {
    Ordinary,
    Cis,
    Relations,
    IngestInput,
}

impl Route {
    fn of(declared: &Type) -> Self {
        match &declared.base {
            BaseType::Named(name) if name == "IngestInput" => Self::IngestInput,
            BaseType::List(item) => match &item.base {
                BaseType::Named(name) if name == "CandidateInput" => Self::Cis,
                BaseType::Named(name) if name == "RelationInput" => Self::Relations,
                _ => Self::Ordinary,
            },
            BaseType::Named(_) => Self::Ordinary,
        }
    }

    fn of_ingest_field(name: &str) -> Self {
        match name {
            "cis" => Self::Cis,
            "relations" => Self::Relations,
            _ => Self::Ordinary,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Route {
    type Value = Read<'de>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Read<'de>, D::Error> {
        match self {
            Self::Ordinary => Ok(Read::Ordinary(<&RawValue>::deserialize(json)?.get())),
            Self::Cis => converted_list::<_, CandidateInput, _, _>(json).map(Read::Cis),
            Self::Relations => converted_list::<_, RelationInput, _, _>(json).map(Read::Relations),
            Self::IngestInput => json.deserialize_map(Fields(Self::of_ingest_field)).map(Read::Object),
        }
    }
}

/// Reads the `variables` of a request for this operation.
#[derive(Clone, Copy)]
pub struct VariablesSeed<'a>(pub &'a OperationDefinition);

impl<'de> DeserializeSeed<'de> for VariablesSeed<'_> {
    type Value = ReadVariables<'de>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        let declared =
            self.0.variable_definitions.iter().map(|it| (it.node.name.node.as_str(), &it.node.var_type.node));
        let routes: HashMap<&str, Route> = declared.map(|(name, declared)| (name, Route::of(declared))).collect();
        json.deserialize_any(Fields(|name: &str| routes.get(name).copied().unwrap_or(Route::Ordinary)))
    }
}

/// Reads an object, each field by the route that the function gives for its name.
struct Fields<F>(F);

impl<'de, F: Fn(&str) -> Route> Visitor<'de> for Fields<F> {
    type Value = ReadVariables<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(ReadVariables::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        let mut names = HashSet::default();
        while let Some(name) = map.next_key::<String>()? {
            if fields.len() == MAX_VARIABLES || name.len() > MAX_WORD_BYTES {
                let limits = format!("at most {MAX_VARIABLES} names, each of at most {MAX_WORD_BYTES} bytes");
                return Err(de::Error::custom(format_args!("expected {limits}")));
            }
            // Otherwise the last would count, and could cancel a `dryRun` or a `keep`.
            if !names.insert(name.clone()) {
                return Err(de::Error::custom(format_args!("the field {} is given twice", quoted(&name))));
            }
            let read = map.next_value_seed(self.0(&name))?;
            fields.push((name, read));
        }
        Ok(ReadVariables(fields))
    }
}
