//! What a step calls: a path, and for a `post` its body.

use jmespath::Rcvar;
use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::plain;

use super::route::Route;
use crate::api::Call;
use crate::api::settings::Path;
use crate::template::Values;

pub struct Endpoint {
    route: Route,
    body: Option<Value>,
}

impl Endpoint {
    /// From a step's fields `get`, `post` and `body`.
    pub fn new(get: Option<Route>, post: Option<Route>, body: Option<Value>) -> Result<Self> {
        match (get, post, body) {
            (Some(route), None, None) => Ok(Self { route, body: None }),
            (Some(_), None, Some(_)) => Err(Error::invalid("only a post has one").at("body")),
            (None, Some(route), body) => {
                Ok(Self { route, body: Some(body.unwrap_or(Value::Object(Default::default()))) })
            }
            _ => Err(Error::invalid("it needs either get or post")),
        }
    }

    pub fn check_without_parent(&self) -> Result<()> {
        if self.route.needs_parent() {
            Err(Error::invalid("only a step with forEach can fill in {…}"))
        } else {
            Ok(())
        }
    }

    pub fn check_inputs(&self, values: &Values) -> Result<()> {
        self.route.inputs().try_for_each(|name| values.open_input(name).map(drop))
    }

    /// Two steps with the same one make the same calls.
    pub fn identity(&self) -> String {
        format!("{} {:?}", self.route.as_written, self.body)
    }

    /// `parent` is its raw data.
    pub fn call(&self, values: &Values, parent: Option<&Rcvar>) -> Result<Call> {
        let mut body = self.body.clone();
        let mut open: Vec<&mut Value> = body.iter_mut().collect();
        while let Some(node) = open.pop() {
            if let Some(value) = node.as_str().map(|text| value_for(text, values, parent)).transpose()?.flatten() {
                *node = value;
                continue;
            }
            match node {
                Value::Array(items) => open.extend(items),
                Value::Object(fields) => open.extend(fields.values_mut()),
                _ => {}
            }
        }
        Ok(Call { path: self.route.fill(values, parent)?, body })
    }
}

/// What a string of the body such as `{id}` or `${name}` stands for. Only a whole string is replaced, so a value never
/// becomes part of a query.
fn value_for(text: &str, values: &Values, parent: Option<&Rcvar>) -> Result<Option<Value>> {
    let Some((opening, place)) = text.strip_suffix('}').and_then(|text| text.split_once('{')) else { return Ok(None) };
    match (opening, parent) {
        ("$", _) if values.inputs.contains_key(place) => Ok(Some(values.open_input(place)?.into())),
        ("", Some(parent)) if is_plain_place(place) => {
            let value = Path::try_from(place.to_owned())?.of(parent)?;
            if value.is_null() {
                return Err(Error::invalid(format_args!("the parent has no usable {{{place}}}")));
            }
            plain(&value).map(Some)
        }
        _ => Ok(None),
    }
}

/// Whether it is a field, or a path of fields such as `device.id`.
pub fn is_plain_place(place: &str) -> bool {
    let is_field =
        |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    place.split('.').all(is_field)
}
