//! The HTTP server: routes, the checks at the door, and pages.

mod body;
mod contexts;
mod demo_api;
mod error;
mod explorer;
mod export;
mod graphiql;
mod guard;
mod ingest;
mod jupiterone;
mod params;
pub mod report;
mod websocket;

use std::path::PathBuf;
use std::sync::Arc;

use async_graphql_axum::GraphQLResponse;
use axum::extract::{Request, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use serde_json::json;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::decompression::RequestDecompressionLayer;

use crate::graphql::{self, Api};
use crate::model::{Code, Error, Result, quoted};
use crate::service::{Service, Session, compute};

pub use export::EXPORT_ROUTE;
pub use ingest::{FILES_ROUTE, RAW_JSON_ROUTE};

pub struct Settings {
    /// Turns authentication on.
    pub admin_token: Option<String>,
    /// Host names, besides `localhost`, under which a server without authentication answers.
    pub allowed_hosts: Vec<String>,
    /// Counted after decompression.
    pub max_body_bytes: usize,
    /// Where GraphiQL's npm packages may be.
    pub web_modules: PathBuf,
    /// Serves the made-up Acme API too.
    pub demo: bool,
}

struct App {
    service: Service,
    api: Api,
    settings: Settings,
}

type AppState = State<Arc<App>>;
/// The session that the guard opened for this request.
type Caller = Extension<Arc<Session>>;

pub fn router(service: Service, settings: Settings) -> Router {
    let app = Arc::new(App { service, api: Api::new(), settings });
    let routes = Router::new()
        .route("/graphql", post(run_graphql))
        .merge(ingest::routes())
        .merge(contexts::routes())
        .merge(export::routes())
        .merge(jupiterone::routes())
        .route_layer(middleware::from_fn_with_state(Arc::clone(&app), guard::admit))
        .route("/graphql", get(websocket::open))
        .merge(explorer::routes())
        .route("/health", get(health))
        .merge(graphiql::routes())
        .merge(if app.settings.demo { demo_api::routes() } else { Router::new() })
        .fallback(async |uri: Uri| Error::new(Code::NotFound, format_args!("there is no route {}", quoted(uri.path()))))
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .layer(CatchPanicLayer::custom(|_| Error::internal("a request panicked").into_response()))
        .with_state(app);
    // A layer runs after its router has chosen the route, so paths are rewritten in one further out.
    Router::new().fallback_service(routes).layer(middleware::map_request(params::fold_path_case))
}

async fn health(State(app): AppState) -> Result<Json<serde_json::Value>> {
    app.service.health().await?;
    Ok(Json(json!({"status": "ok"})))
}

async fn run_graphql(State(app): AppState, Extension(session): Caller, request: Request) -> Response {
    let body = match body::read(request, app.settings.max_body_bytes).await {
        Ok(body) => body,
        Err(error) => return error::graphql_refusal(error),
    };
    let response = match compute(move || graphql::Request::read(&body)).await {
        Ok(request) => app.api.execute(session, request).await,
        Err(error) => graphql::refusal(error),
    };
    (StatusCode::OK, GraphQLResponse::from(response)).into_response()
}
