//! What a step calls: a path, and for a `post` its body.

use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::{plain, searchable};

use super::route::Route;
use crate::api::Call;
use crate::api::settings::Path;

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

    /// For a step without parents.
    pub fn fixed(&self) -> Result<Call> {
        let path = self.route.fixed().ok_or_else(|| Error::invalid("only a step with forEach can fill in {…}"))?;
        Ok(Call { path: path.to_owned(), body: self.body.clone() })
    }

    /// `parent` is its raw data.
    pub fn for_parent(&self, parent: &Value) -> Result<Call> {
        let parent = searchable(parent)?;
        let mut body = self.body.clone();
        let mut open: Vec<&mut Value> = body.iter_mut().collect();
        while let Some(node) = open.pop() {
            if let Some(place) = node.as_str().and_then(place_in) {
                let value = Path::try_from(place.to_owned())?.of(&parent)?;
                if value.is_null() {
                    return Err(Error::invalid(format_args!("the parent has no usable {{{place}}}")));
                }
                *node = plain(&value)?;
                continue;
            }
            match node {
                Value::Array(items) => open.extend(items),
                Value::Object(fields) => open.extend(fields.values_mut()),
                _ => {}
            }
        }
        Ok(Call { path: self.route.fill(&parent)?, body })
    }
}

/// `id` for the text `{id}`. Only a whole string is replaced, so a parent's text never becomes part of a query.
fn place_in(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}').filter(|place| is_plain_place(place))
}

/// Whether it is a field, or a path of fields such as `device.id`.
pub fn is_plain_place(place: &str) -> bool {
    let is_field =
        |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    place.split('.').all(is_field)
}
