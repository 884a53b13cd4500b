//! The API of Acme, a made-up device management tool, on which to try `examples/acme.yaml`.

use std::collections::HashMap;

use axum::extract::{Path, Query};
use axum::http::header::LINK;
use axum::http::{HeaderMap, HeaderValue};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

const PEOPLE: usize = 12;
const GROUPS: [&str; 3] = ["Engineering", "Sales", "Support"];
const APPLICATIONS: [&str; 4] = ["Browser", "Editor", "Mail", "VPN"];
const PAGE: usize = 5;

type Params = Query<HashMap<String, usize>>;

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let group = |(id, name): (usize, &str)| json!({"id": id, "name": name});
    let members =
        async |Path(id): Path<usize>, at: Params| page(at, (0..PEOPLE).filter(|n| n % GROUPS.len() == id).map(user));
    let applications = async |Path(id): Path<usize>, at: Params| {
        page(at, APPLICATIONS.iter().skip(id % 3).map(|name| json!({"id": name.to_lowercase(), "name": name})))
    };
    let api = Router::new()
        .route("/account", get(Json(json!({"id": 1, "name": "Acme"}))))
        .route("/users", get(async |at: Params| page(at, (0..PEOPLE).map(user))))
        .route("/groups", get(async move |at: Params| page(at, GROUPS.into_iter().enumerate().map(group))))
        .route("/groups/{id}/users", get(members))
        .route("/devices", get(async |at: Params| page(at, (0..PEOPLE).map(device))))
        .route("/devices/{id}/applications", get(applications));
    Router::new().nest("/demo/acme", api)
}

fn user(id: usize) -> Value {
    let device = (id % 4 != 3).then(|| json!({"id": id}));
    json!({"id": id, "name": format!("user-{id}"), "email": format!("user-{id}@example.com"), "device": device})
}

fn device(id: usize) -> Value {
    json!({"id": id, "name": format!("laptop-{id}"), "serial": format!("AC-{}", 7000 + id)})
}

fn page(Query(params): Params, all: impl Iterator<Item = Value>) -> (HeaderMap, Json<Value>) {
    let start = params.get("start").copied().unwrap_or(0);
    let mut rest = all.skip(start);
    let items: Value = rest.by_ref().take(PAGE).collect();
    let next =
        rest.next().and_then(|_| HeaderValue::try_from(format!(r#"<?start={}>; rel="next""#, start + PAGE)).ok());
    (next.map(|link| (LINK, link)).into_iter().collect(), Json(json!({"items": items})))
}
