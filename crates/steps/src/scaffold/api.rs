//! Guesses an API's address, authentication and paging, as lines of YAML.

use stratigraph_model::letters;

use super::spec::{Endpoint, Shape, Spec};
use super::{field_path, yaml};

pub fn base_url(spec: Spec, prefix: &str) -> String {
    let swagger =
        spec.0["host"].as_str().map(|host| format!("https://{host}{}", spec.0["basePath"].as_str().unwrap_or("")));
    match spec.0["servers"][0]["url"].as_str().map(str::to_owned).or(swagger).filter(|url| !url.contains(['{', '}'])) {
        Some(url) if url.starts_with("http") => yaml(&format!("${{{prefix}_BASE_URL:-{url}}}")),
        path => {
            yaml(&format!("${{{prefix}_BASE_URL}}{}", path.filter(|path| path.starts_with('/')).unwrap_or_default()))
        }
    }
}

pub fn auth(spec: Spec, prefix: &str) -> Option<String> {
    let schemes = spec.0["components"]["securitySchemes"].as_object().or(spec.0["securityDefinitions"].as_object())?;
    let variable = |name: &str| format!("\"${{{prefix}_{name}}}\"");
    schemes.values().map(|scheme| spec.resolve(scheme)).find_map(|scheme| {
        let word = |name: &str| scheme[name].as_str().unwrap_or_default().to_lowercase();
        let token_url = scheme["flows"]["clientCredentials"]["tokenUrl"].as_str();
        Some(match (word("type").as_str(), word("scheme").as_str(), word("in").as_str(), token_url) {
            ("basic", ..) | (_, "basic", ..) => {
                format!("{{ basic: {{ username: {}, password: {} }} }}", variable("USER"), variable("PASSWORD"))
            }
            ("apikey", _, place @ ("header" | "query"), _) => {
                format!("{{ {place}: {{ name: {}, value: {} }} }}", yaml(scheme["name"].as_str()?), variable("KEY"))
            }
            (.., Some(url)) => {
                let id = variable("CLIENT_ID");
                let secret = variable("CLIENT_SECRET");
                format!("{{ oauth2: {{ tokenUrl: {}, clientId: {id}, clientSecret: {secret} }} }}", yaml(url))
            }
            ("oauth2" | "openidconnect", ..) | (_, "bearer", ..) => format!("{{ bearer: {} }}", variable("TOKEN")),
            _ => return None,
        })
    })
}

/// `None` if the spec does not show how the list is paged.
pub fn paging(endpoint: &Endpoint) -> Option<String> {
    let Shape::List { envelope, .. } = &endpoint.shape else { return None };
    let field = |names: &[&str]| first_of(envelope.keys().copied(), names).map(field_path);
    let parameter = |names: &[&str]| first_of(endpoint.query.iter().copied(), names).map(yaml);
    let setting =
        |name: &str, value: Option<String>| value.map(|value| format!(", {name}: {value}")).unwrap_or_default();

    let cursor = field(&["nextcursor", "nextpagetoken", "nexttoken", "cursor"]);
    let cursor_parameter = parameter(&["cursor", "pagetoken", "nexttoken", "after"]);
    let style = if endpoint.has_link_header {
        "link".to_owned()
    } else if let (Some(next), Some(param)) = (cursor, cursor_parameter) {
        format!("cursor, next: {next}, param: {param}")
    } else if let Some(next) = field(&["next", "nexturl", "nextlink", "odatanextlink"]) {
        format!("nextUrl, next: {next}")
    } else if let Some(param) = parameter(&["startindex"]) {
        format!("offset, param: {param}, firstOffset: 1")
    } else if let Some(param) = parameter(&["offset", "skip", "startat"]) {
        format!("offset, param: {param}")
    } else {
        format!("page, param: {}{}", parameter(&["page", "pagenumber"])?, setting("totalPages", field(&["totalpages"])))
    };
    Some(format!("{{ style: {style}{} }}", setting("total", field(&["total", "totalcount", "count"]))))
}

/// The name that is the earliest of `wanted`, apart from case and punctuation.
pub fn first_of<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &[&str]) -> Option<&'a str> {
    wanted.iter().find_map(|each| names.clone().find(|name| letters(name) == *each))
}
