//! GraphiQL, from the npm packages in a local folder or else from a CDN.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_TYPE, X_FRAME_OPTIONS};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use itertools::Itertools;
use serde_json::json;
use stratigraph_model::{Code, Error};

use super::error::Handled;
use super::{App, AppState};

struct Bundle {
    package: &'static str,
    /// As in `web/package.json`.
    version: &'static str,
    file: &'static str,
    sha384: &'static str,
}

const BUNDLES: [Bundle; 4] = [
    Bundle {
        package: "graphiql",
        version: "4.1.2",
        file: "graphiql.min.css",
        sha384: "1el1QShFBnnXTx9x/Cprg82hZWKt0ry29OAYIXt05swbi0KcZDFoj0CWguMpopJr",
    },
    Bundle {
        package: "react",
        version: "18.3.1",
        file: "umd/react.production.min.js",
        sha384: "DGyLxAyjq0f9SPpVevD6IgztCFlnMF6oW/XQGmfe+IsZ8TqEiDrcHkMLKI6fiB/Z",
    },
    Bundle {
        package: "react-dom",
        version: "18.3.1",
        file: "umd/react-dom.production.min.js",
        sha384: "gTGxhz21lVGYNMcdJOyq01Edg0jhn/c22nsx0kyqP0TxaV5WVdsSH1fSDUf5YJj1",
    },
    Bundle {
        package: "graphiql",
        version: "4.1.2",
        file: "graphiql.min.js",
        sha384: "9XdHu7ajgGJziD4J1zNBKQ842Q/+zZfDv+ib1eMhZWBH6hPAs806x+Jbcf0yNO6B",
    },
];

const TABS: [&str; 3] = [
    include_str!("../../web/graphiql/1-ingest.graphql"),
    include_str!("../../web/graphiql/2-read.graphql"),
    include_str!("../../web/graphiql/3-issues.graphql"),
];

pub fn routes() -> Router<Arc<App>> {
    let script = ([(CONTENT_TYPE, "text/javascript")], include_str!("../../web/graphiql/start.js"));
    Router::new()
        .route("/graphiql", get(page))
        .route("/graphiql/start.js", get(script))
        .route("/graphiql/bundles/{*path}", get(bundle))
}

async fn page(State(app): AppState) -> impl IntoResponse {
    let is_local = BUNDLES.iter().all(|bundle| app.settings.web_modules.join(bundle.path()).is_file());
    let page = include_str!("../../web/graphiql/index.html")
        .replace("<!-- bundles -->", &BUNDLES.iter().map(|bundle| bundle.tag(is_local)).join("\n"))
        .replace("[\"tabs\"]", &json!(TABS).to_string());
    ([(X_FRAME_OPTIONS, "DENY")], Html(page))
}

async fn bundle(State(app): AppState, Path(path): Path<String>) -> Handled<impl IntoResponse> {
    let missing = || Error::new(Code::NotFound, "there is no such bundle");
    let bundle = BUNDLES.iter().find(|bundle| bundle.path() == path).ok_or_else(missing)?;
    let bytes = tokio::fs::read(app.settings.web_modules.join(bundle.path())).await.map_err(|_| missing())?;
    Ok(([(CONTENT_TYPE, if bundle.is_style() { "text/css" } else { "text/javascript; charset=utf-8" })], bytes))
}

impl Bundle {
    fn path(&self) -> String {
        format!("{}/{}", self.package, self.file)
    }

    fn is_style(&self) -> bool {
        self.file.ends_with(".css")
    }

    fn tag(&self, is_local: bool) -> String {
        let Self { package, version, file, sha384 } = self;
        let url = match is_local {
            true => format!("graphiql/bundles/{package}/{file}"),
            false => format!("https://cdn.jsdelivr.net/npm/{package}@{version}/{file}"),
        };
        let checked = format!(r#"integrity="sha384-{sha384}" crossorigin="anonymous""#);
        match self.is_style() {
            true => format!(r#"<link rel="stylesheet" href="{url}" {checked}>"#),
            false => format!(r#"<script defer src="{url}" {checked}></script>"#),
        }
    }
}
