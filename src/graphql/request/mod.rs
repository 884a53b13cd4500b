//! Reads the body of a GraphQL request, in place of the library's own reader.

mod direct;
mod document;
mod nesting;
#[cfg(test)]
mod parity;
mod weight;

use std::fmt;

use async_graphql::Variables;
use async_graphql::parser::types::{DocumentOperations, ExecutableDocument, OperationDefinition, OperationType};
use async_graphql::parser::{self, Positioned};
pub use direct::Direct;
use foldhash::HashSet;
pub use nesting::MAX_NESTING;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use stratigraph_model::{Budget, Cause, Error, REQUEST_GUARDS, Result, refuse_ignored_guard};
use stratigraph_sources::skim::{self, Document};
use stratigraph_text::read_json;

/// A request that is safe to hand to the library.
pub struct Request {
    inner: async_graphql::Request,
    direct: Direct,
    pub(super) kind: OperationType,
}

/// A request as it was sent.
pub struct RequestBody {
    operation: Positioned<OperationDefinition>,
    fragments: document::Fragments,
    variables: direct::Variable,
    direct: Direct,
}

impl Request {
    pub fn read(body: &[u8], budget: &Budget) -> Result<Self> {
        skim::read::<RequestBody>(body)?.prepare(budget)
    }

    pub fn may_write(&self) -> bool {
        self.kind == OperationType::Mutation
    }

    pub(super) fn into_inner(self) -> async_graphql::Request {
        self.inner.data(self.direct)
    }
}

impl Document for RequestBody {
    type Item = direct::ReadCandidate;
    type Finished = Self;

    fn parse(text: &str) -> Result<Self> {
        let envelope = read_json(text, EnvelopeSeed).map_err(|error| {
            let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
            if is_json {
                error
            } else {
                Error::new(error.code, format_args!("the body is not JSON: {error}")).because(Cause::NotJson)
            }
        })?;
        // On these very words, Apollo's client sends the query's text.
        let missing =
            if envelope.is_persisted { "PersistedQueryNotSupported" } else { r#"the request has no "query""# };
        let query = envelope.query.ok_or_else(|| Error::invalid(missing))?;
        let (operation, fragments) = parse(&query, envelope.operation_name.as_deref())?;
        let (variables, direct) = match envelope.variables.unwrap_or(GivenVariables::Raw("null")) {
            GivenVariables::Read(read) => read,
            GivenVariables::Raw(raw) => {
                read_json(raw, direct::VariablesSeed(&operation.node)).map_err(|error| error.at("variables"))?
            }
        }
        .finish()?;
        Ok(Self { operation, fragments, variables, direct })
    }

    fn stand_in(temp_id: &str) -> String {
        direct::stand_in(temp_id).to_string()
    }

    fn put_back(self, temp_id: &str, items: Vec<Self::Item>) -> Option<Self> {
        Some(Self { direct: self.direct.put_back(temp_id, items)?, ..self })
    }

    fn finish(self) -> Result<Self> {
        Ok(self)
    }
}

impl RequestBody {
    /// Does all that makes it larger than it was sent.
    pub fn prepare(self, budget: &Budget) -> Result<Request> {
        let Self { mut operation, fragments, variables, direct } = self;
        let mut variables = Variables::from_value(variables.into_value("variables", budget)?);
        if operation.node.ty == OperationType::Mutation {
            refuse_undeclared_guards(&operation.node, &variables)?;
        }
        document::mend(&mut operation.node, &fragments, &mut variables, budget)?;
        let kind = operation.node.ty;
        let mut inner = async_graphql::Request::new("").variables(variables);
        inner.set_parsed_query(ExecutableDocument {
            operations: DocumentOperations::Single(operation),
            fragments: Default::default(),
        });
        Ok(Request { inner, direct, kind })
    }
}

/// GraphQL ignores a variable that the operation does not declare, which must not happen to a `dryRun`.
fn refuse_undeclared_guards(operation: &OperationDefinition, variables: &Variables) -> Result<()> {
    let declared: HashSet<&str> = operation.variable_definitions.iter().map(|it| it.node.name.node.as_str()).collect();
    let mut undeclared = variables.keys().filter(|name| !declared.contains(name.as_str()));
    let refused = undeclared.try_for_each(|name| refuse_ignored_guard(name, REQUEST_GUARDS));
    refused.map_err(|cause| Error::invalid(format_args!("{cause}. The mutation does not declare it")).at("variables"))
}

fn parse(query: &str, name: Option<&str>) -> Result<(Positioned<OperationDefinition>, document::Fragments)> {
    nesting::check(query)?;
    let broken = |error| Error::invalid(format_args!("the query does not parse: {error:.2000}"));
    let mut document = parser::parse_query(query).map_err(broken)?;
    Ok((document::take_operation(&mut document, name)?, document.fragments))
}

struct Envelope<'a> {
    query: Option<String>,
    operation_name: Option<String>,
    variables: Option<GivenVariables<'a>>,
    /// It names a query by its hash.
    is_persisted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extensions {
    persisted_query: Option<IgnoredAny>,
}

/// Variables are read by their types. If the query came first, as it does from most clients, that
/// happens in the same pass; otherwise they wait as text.
enum GivenVariables<'a> {
    Read(direct::ReadVariables<'a>),
    Raw(&'a str),
}

#[derive(Clone, Copy)]
struct EnvelopeSeed;

impl<'de> DeserializeSeed<'de> for EnvelopeSeed {
    type Value = Envelope<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for EnvelopeSeed {
    type Value = Envelope<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"one GraphQL request: an object with a "query""#)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut envelope = Envelope { query: None, operation_name: None, variables: None, is_persisted: false };
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "query" => envelope.query = map.next_value()?,
                "operationName" => envelope.operation_name = map.next_value()?,
                "extensions" => {
                    let extensions = serde_json::from_str(map.next_value::<&RawValue>()?.get());
                    envelope.is_persisted = matches!(extensions, Ok(Extensions { persisted_query: Some(_) }));
                }
                "variables" if envelope.variables.is_some() => return Err(de::Error::duplicate_field("variables")),
                "variables" => {
                    let name = envelope.operation_name.as_deref();
                    envelope.variables = Some(match envelope.query.as_deref().and_then(|it| parse(it, name).ok()) {
                        Some((operation, _)) => {
                            GivenVariables::Read(map.next_value_seed(direct::VariablesSeed(&operation.node))?)
                        }
                        None => GivenVariables::Raw(map.next_value::<&RawValue>()?.get()),
                    });
                }
                other => {
                    refuse_ignored_guard(other, REQUEST_GUARDS).map_err(de::Error::custom)?;
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(envelope)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::graphql::writing::payload::CandidateInput;

    #[test]
    fn skimming_changes_no_result_and_no_message() {
        let candidates = |body: RequestBody| {
            let request = body.prepare(&Budget::default()).unwrap();
            let given = request.inner.variables["cis"].clone().into_json().unwrap();
            request.direct.cis(serde_json::from_value::<Vec<CandidateInput>>(given).unwrap())
        };
        let skimmed = |text: String| skim::assert_like_whole::<RequestBody, _>(text.as_bytes(), candidates);
        let query = json!("mutation($cis: [CandidateInput!]!, $other: JSON!) { a(b: $cis, c: $other) }");
        let list = json!(Vec::from_iter((0..200).map(|n| direct::stand_in(&n.to_string()))));
        let usual = format!(r#"{{"query": {query}, "variables": {{"cis": {list}, "other": {list}}}}}"#);

        assert!(skimmed(usual.clone()) > 100);
        assert!(skimmed(format!(r#"{}, "variables": {{"cis": []}}}}"#, &usual[..usual.len() - 1])) > 100);
        assert!(skimmed(usual.replace(r#""190""#, "190")) > 100);
        assert_eq!(skimmed(format!(r#"{{"query": {query}, "variables": {{"other": {list}, "cis": {list}}}}}"#)), 0);
        assert_eq!(skimmed(format!(r#"{{"variables": {{"cis": {list}, "other": 1}}, "query": {query}}}"#)), 0);
    }
}
