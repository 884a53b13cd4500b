//! What is sent to an API, and what comes back.

use jmespath::Rcvar;
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use serde_json::Value;
use stratigraph_model::{Error, Result, quoted, text_of};

use super::settings::Place;
use super::urls::with_param;

/// What a step asks for. With a body it is a `POST`, and otherwise a `GET`.
pub struct Call {
    /// It starts with `/`, and may have a query.
    pub path: String,
    pub body: Option<Value>,
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub body: Option<Value>,
}

#[derive(Clone)]
pub struct Reply {
    /// After redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null if there is no content.
    pub body: Rcvar,
}

impl Call {
    pub fn get(path: &str) -> Self {
        Self { path: path.to_owned(), body: None }
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", method(self.body.as_ref()), self.path)
    }
}

pub fn method(body: Option<&Value>) -> reqwest::Method {
    if body.is_some() { reqwest::Method::POST } else { reqwest::Method::GET }
}

impl Request {
    /// Sets a parameter. In a body, its name is a path such as `variables.after`.
    pub fn with(mut self, place: Place, name: &str, value: Value) -> Result<Self> {
        if place == Place::Query {
            return Ok(Self { url: with_param(&self.url, name, Some(&text_of(&value))), ..self });
        }
        let mut node = self.body.as_mut().ok_or_else(|| Error::invalid("only a post has a body").at("paging.in"))?;
        for field in name.split('.') {
            if !node.is_object() && !node.is_null() {
                return Err(Error::invalid(format_args!(
                    "paging: the body has no object in which to set {}",
                    quoted(name)
                )));
            }
            node = &mut node[field];
        }
        *node = value;
        Ok(self)
    }
}

impl Reply {
    /// The first message under `errors`, where GraphQL has them. It is not cut short, so that a secret
    /// in it can still be found and hidden.
    pub fn first_error(&self) -> Option<String> {
        let of_graphql = self.body.get_field("errors").get_index(0);
        // JSON-RPC has only one, whose details are under `data`.
        let error = if of_graphql.is_null() { self.body.get_field("error") } else { of_graphql };
        let parts = [error.get_field("message"), error.get_field("data"), error];
        let texts: Vec<&str> = parts.iter().filter_map(|part| part.as_string()).map(String::as_str).collect();
        (!texts.is_empty()).then(|| format!("\"{}\"", texts.join(" ")))
    }
}
