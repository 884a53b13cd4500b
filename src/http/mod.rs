//! The HTTP server: routes, authentication, and pages.

mod body;
mod connections;
mod contexts;
mod demo_api;
mod error;
mod explorer;
mod export;
mod graphiql;
mod graphql;
mod guard;
mod gzip;
mod ingest;
mod jupiterone;
mod mcp;
mod media_type;
mod metering;
mod multipart;
mod oidc;
mod params;
pub mod report;
#[cfg(test)]
mod tests;
mod websocket;

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Json, Router, middleware};
pub use connections::serve;
pub use export::{EXPORT_ROUTE, UNLINKED_HEADER};
pub use ingest::{FILES_ROUTE, RAW_JSON_ROUTE};
pub use oidc::{Issuer, IssuerSettings, RoleMapping, Roles, SignInSettings};
use serde_json::json;
use stratigraph_model::{Code, Error, quoted};
use stratigraph_service::{Service, Session};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use self::error::{Handled, RouteError};
use crate::graphql::Api;

pub struct Settings {
    pub admin_token: Option<String>,
    pub oidc: Option<Issuer>,
    /// The server's own names, besides `localhost` and its addresses.
    pub allowed_hosts: Vec<String>,
    /// The origins of other sites whose pages may call it.
    pub cors_origins: Vec<String>,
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
    let app = Arc::new(App { service, api: Api::default(), settings });
    Router::new()
        .merge(graphql::routes())
        .route("/metrics", get(metrics))
        .merge(mcp::routes())
        .merge(contexts::routes())
        .merge(jupiterone::routes())
        .route_layer(middleware::from_fn(params::refuse_guards))
        // These refuse every parameter that they do not know.
        .merge(ingest::routes())
        .merge(export::routes())
        .route_layer(middleware::from_fn(metering::meter))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&app), guard::admit))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&app), websocket::divert))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&app), mcp::point_to_issuer))
        // The guard covers only the routes above.
        .route("/health", get(health))
        .merge(oidc::sign_in::routes())
        .merge(mcp::open_routes())
        .merge(explorer::routes())
        .merge(graphiql::routes())
        .merge(if app.settings.demo { demo_api::routes() } else { Router::new() })
        .fallback(async |uri: Uri| {
            RouteError(Error::new(Code::NotFound, format_args!("there is no route {}", quoted(uri.path()))))
        })
        .layer(middleware::map_request(gzip::unpack))
        .layer(CatchPanicLayer::custom(|_| RouteError(Error::internal("a request panicked")).into_response()))
        .layer(cors)
        .with_state(app)
}

async fn metrics(Extension(session): Caller) -> Handled<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        session.monitor()?.metrics().await?,
    ))
}

async fn health(State(app): AppState) -> Handled<Json<serde_json::Value>> {
    app.service.health().await?;
    Ok(Json(json!({"status": "ok"})))
}
