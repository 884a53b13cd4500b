//! Checks and changes the URLs of an API.

use reqwest::Url;
use stratigraph_model::{Error, Result, quoted};

use crate::template::{Template, Values};

pub fn web_url(template: &Template, values: &Values) -> Result<Url> {
    match Url::parse(&template.fill(values)?.text).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        None => Err(Error::invalid("expected a URL that starts with https:// or http://")),
        Some(url) if !url.username().is_empty() || url.password().is_some() || url.query().is_some() => {
            Err(Error::invalid("it must have no user name, password or query; credentials go under auth"))
        }
        Some(url) => Ok(url),
    }
}

/// `path` starts with `/`, and may have a query.
pub fn under(base: &Url, path: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}{path}", base.as_str().trim_end_matches('/'))).ok();
    let url = url.filter(|_| path.starts_with('/'));
    url.ok_or_else(|| Error::invalid(format_args!("the path {} does not start with /", quoted(path))))
}

/// Sets or removes a query parameter. The others stay as they are written.
pub fn with_param(url: &Url, name: &str, value: Option<&str>) -> Url {
    let is_other = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key != name);
    let others: Vec<&str> = url.query().unwrap_or_default().split('&').filter(is_other).collect();
    let mut result = url.clone();
    result.set_query(Some(others.join("&")).filter(|query| !query.is_empty()).as_deref());
    value.inspect(|value| _ = result.query_pairs_mut().append_pair(name, value));
    result
}
