//! The explorer: a page that is built into the program, and uses only the public API.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

/// Even if a value did become markup, it could run nothing and send nothing away.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

struct File {
    path: &'static str,
    text: &'static str,
}

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(File { path: concat!("/explorer/", $name), text: include_str!(concat!("../../web/explorer/", $name)) }),*]
    };
}

const PAGE: File = File { path: "/", text: include_str!("../../web/explorer/index.html") };

const ASSETS: &[File] = files![
    "style.css",
    "core/address.js",
    "core/api.js",
    "core/dom.js",
    "core/list.js",
    "core/load.js",
    "core/place.js",
    "core/server.js",
    "main.js",
    "pages/attention.js",
    "pages/changesets.js",
    "pages/ci.js",
    "pages/correct.js",
    "pages/health.js",
    "pages/impact.js",
    "pages/integrations.js",
    "pages/issues.js",
    "pages/merge.js",
    "pages/reconcile.js",
    "pages/search.js",
    "pages/sources.js",
    "pages/table.js",
    "pages/upload.js",
    "parts/attributes.js",
    "parts/changes.js",
    "parts/dependence.js",
    "parts/forms.js",
    "parts/header.js",
    "parts/hits.js",
    "parts/links.js",
    "parts/mend.js",
    "parts/picture.js",
    "parts/table-controls.js",
    "parts/text.js",
    "parts/values.js",
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    ASSETS.iter().chain([&PAGE]).fold(Router::new(), |router, file| {
        let headers =
            [(CONTENT_TYPE, file.media_type()), (CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-cache")];
        router.route(file.path, get((headers, file.text)))
    })
}

impl File {
    fn media_type(&self) -> &'static str {
        match self.path.rsplit_once('.') {
            Some((_, "js")) => "text/javascript",
            Some((_, "css")) => "text/css",
            _ => "text/html",
        }
    }
}
