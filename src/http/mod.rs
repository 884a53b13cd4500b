//! The HTTP server: routes, the checks at the door, and pages.

mod body;
mod connections;
mod contexts;
mod demo_api;
mod error;
mod explorer;
mod export;
mod graphiql;
mod guard;
mod gzip;
mod ingest;
mod jupiterone;
mod multipart;
mod oidc;
mod params;
pub mod report;
#[cfg(test)]
mod tests;
mod websocket;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_graphql_axum::GraphQLResponse;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use serde_json::json;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use self::connections::ClientGone;
use crate::graphql::{self, Api};
use crate::model::{Code, Error, Result, quoted};
use crate::service::{Service, Session, compute};

pub use connections::serve;
pub use export::EXPORT_ROUTE;
pub use ingest::{FILES_ROUTE, RAW_JSON_ROUTE};

pub use oidc::Issuer;

pub struct Settings {
    pub admin_token: Option<String>,
    pub oidc: Option<Issuer>,
    /// The server's own names, besides `localhost` and its addresses.
    pub allowed_hosts: Vec<String>,
    /// The origins of other sites whose pages may call it.
    pub cors_origins: Vec<String>,
    /// Counted after decompression.
    pub max_body_bytes: usize,
    pub max_query_time: Duration,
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

#[derive(Clone, Copy)]
enum Endpoint {
    Generic,
    Typed,
}

type AppState = State<Arc<App>>;
/// The session that the guard opened for this request.
type Caller = Extension<Arc<Session>>;

impl Settings {
    pub fn has_authentication(&self) -> bool {
        self.admin_token.is_some() || self.oidc.is_some()
    }
}

pub fn router(service: Service, settings: Settings) -> Router {
    // A layer runs after its router has chosen the route, so paths are rewritten in one further out.
    Router::new().fallback_service(routes(service, settings)).layer(middleware::map_request(params::fold_path_case))
}

fn routes(service: Service, settings: Settings) -> Router {
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::list(settings.cors_origins.iter().filter_map(|origin| origin.parse().ok())))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request());
    let app = Arc::new(App { service, api: Api::new(settings.max_query_time), settings });
    Router::new()
        .route("/graphql", post(|app, caller, request| run_graphql(app, caller, request, Endpoint::Generic)))
        .route("/graphql/kinds", post(|app, caller, request| run_graphql(app, caller, request, Endpoint::Typed)))
        .route("/metrics", get(metrics))
        .merge(contexts::routes())
        .merge(jupiterone::routes())
        .route_layer(middleware::from_fn(params::refuse_guards))
        // These refuse every parameter that they do not know.
        .merge(ingest::routes())
        .merge(export::routes())
        .route_layer(middleware::from_fn_with_state(Arc::clone(&app), guard::admit))
        // The guard covers only the routes above.
        .route("/graphql", get(websocket::open))
        .route("/health", get(health))
        .merge(explorer::routes())
        .merge(graphiql::routes())
        .merge(if app.settings.demo { demo_api::routes() } else { Router::new() })
        .fallback(async |uri: Uri| Error::new(Code::NotFound, format_args!("there is no route {}", quoted(uri.path()))))
        .layer(middleware::map_request(gzip::unpack))
        .layer(CatchPanicLayer::custom(|_| Error::internal("a request panicked").into_response()))
        .layer(cors)
        .with_state(app)
}

async fn metrics(Extension(session): Caller) -> Result<impl IntoResponse> {
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], session.metrics().await?))
}

async fn health(State(app): AppState) -> Result<Json<serde_json::Value>> {
    app.service.health().await?;
    Ok(Json(json!({"status": "ok"})))
}

async fn run_graphql(
    State(app): AppState,
    Extension(session): Caller,
    request: Request,
    endpoint: Endpoint,
) -> Response {
    let ClientGone(gone) = request.extensions().get().cloned().unwrap_or_default();
    let body = match body::skim::<graphql::RequestBody>(&app, &session, request).await {
        Ok(body) => body,
        Err(error) => return error::graphql_refusal(error),
    };
    let request = match compute(move || body.finish()).await {
        Ok(request) => request,
        Err(error) => return reply(graphql::refusal(error)),
    };
    let may_write = request.may_write();
    let is_unwanted = async {
        tokio::select! { () = gone.cancelled() => {}, () = app.service.out_of_patience() => {} }
    };
    let respond = async {
        match endpoint {
            Endpoint::Generic => app.api.execute(session, request, reply).await,
            Endpoint::Typed => app.api.execute_typed(session, request, reply).await,
        }
    };
    tokio::select! {
        response = respond => response,
        () = is_unwanted, if !may_write => error::graphql_refusal(Error::new(Code::Unavailable, "the query was stopped")),
    }
}

fn reply(response: async_graphql::Response) -> Response {
    (StatusCode::OK, GraphQLResponse::from(response)).into_response()
}
