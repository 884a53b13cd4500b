//! The explorer: a read-only page that is built into the program.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

/// Even if a value did become markup, it could run nothing and send nothing away.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

macro_rules! asset {
    ($name:literal, $kind:literal) => {
        (concat!("/explorer/", $name), $kind, include_str!(concat!("../../web/explorer/", $name)))
    };
}

const FILES: [(&str, &str, &str); 10] = [
    ("/", "text/html", include_str!("../../web/explorer/index.html")),
    asset!("style.css", "text/css"),
    asset!("main.js", "text/javascript"),
    asset!("api.js", "text/javascript"),
    asset!("dom.js", "text/javascript"),
    asset!("parts.js", "text/javascript"),
    asset!("lists.js", "text/javascript"),
    asset!("attention.js", "text/javascript"),
    asset!("ci.js", "text/javascript"),
    asset!("picture.js", "text/javascript"),
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        router.route(
            path,
            get(([(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-cache")], text)),
        )
    })
}
