//! The explorer: a page that is built into the program, and uses only the public API.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;
use rust_embed::Embed;

/// Even if a value did become markup, it could run nothing and send nothing away.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

/// The page, and all that it loads.
#[derive(Embed)]
#[folder = "web/explorer"]
struct Files;

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut router = Router::new();
    for name in Files::iter() {
        let Some(file) = Files::get(&name) else { continue };
        let (path, media_type) = match name.rsplit_once('.') {
            Some((_, "js")) => (format!("/explorer/{name}"), "text/javascript"),
            Some((_, "css")) => (format!("/explorer/{name}"), "text/css"),
            Some(("index", "html")) => ("/".to_owned(), "text/html"),
            _ => continue,
        };
        let headers = [(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-cache")];
        router = router.route(&path, get((headers, file.data)));
    }
    router
}
