//! The Model Context Protocol over HTTP, and what its clients need in order to sign in.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{HOST, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures_util::future::BoxFuture;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};
use stratigraph_model::{Code, Error};
use stratigraph_service::{Session, off_workers};
use url::Url;

use super::error::Handled;
use super::{App, AppState, Caller};
use crate::graphql::{self, Api};
use crate::mcp::{Assistant, Backend};

const ROUTE: &str = "/mcp";
/// RFC 9728 has this, followed by the resource's path.
const METADATA: &str = "/.well-known/oauth-protected-resource";
const MAX_BODY_BYTES: usize = 1 << 20;

/// The server's own API, as one caller.
#[derive(Clone)]
struct OwnApi {
    api: Api,
    session: Arc<Session>,
}

/// These are for behind the guard.
pub fn routes() -> Router<Arc<App>> {
    Router::new().route(ROUTE, post(answer))
}

pub fn open_routes() -> Router<Arc<App>> {
    Router::new().route(METADATA, get(metadata)).route(&format!("{METADATA}{ROUTE}"), get(metadata))
}

/// It keeps no sessions, so any of several servers may answer each request.
async fn answer(State(app): AppState, Extension(session): Caller, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        // The guard has checked the host and the origin.
        .disable_allowed_hosts();
    let own = OwnApi { api: app.api.clone(), session };
    let assistant = move || Ok(Assistant::new(own.clone()));
    let service = StreamableHttpService::new(assistant, Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.map(Body::new)
}

/// Tells a client that the guard has refused where it can learn how to get a token.
pub async fn point_to_issuer(State(app): AppState, request: Request, next: Next) -> Response {
    let has_metadata = request.uri().path() == ROUTE && app.settings.oidc.is_some();
    let own_url = has_metadata.then(|| own_url(request.headers())).flatten();
    let mut response = next.run(request).await;
    let challenge = own_url.map(|url| format!("Bearer resource_metadata=\"{url}{METADATA}{ROUTE}\""));
    if let Some(Ok(challenge)) = challenge.map(HeaderValue::try_from)
        && response.status() == StatusCode::UNAUTHORIZED
    {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

async fn metadata(State(app): AppState, headers: HeaderMap) -> Handled<Json<Value>> {
    let no_issuer = || Error::new(Code::NotFound, "this server has no OIDC issuer");
    let issuer = app.settings.oidc.as_ref().ok_or_else(no_issuer)?;
    let own_url = own_url(&headers).ok_or_else(|| Error::invalid("the request names no host"))?;
    // A client asks its issuer for a token for this resource, which must then have our audience.
    let is_own = issuer.audience().trim_end_matches('/').trim_end_matches(ROUTE) == own_url;
    let resource = if is_own { issuer.audience().to_owned() } else { format!("{own_url}{ROUTE}") };
    Ok(Json(json!({
        "resource": resource,
        "resource_name": "Stratigraph",
        "authorization_servers": [issuer.discovery().await?["issuer"]],
        "bearer_methods_supported": ["header"],
    })))
}

/// As the client has called it. Only that client is told, so these headers need not be trusted.
fn own_url(headers: &HeaderMap) -> Option<String> {
    let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host = first("x-forwarded-host").or(first(HOST.as_str()))?;
    let origin = Url::parse(&format!("{}://{host}", first("x-forwarded-proto").unwrap_or("http"))).ok()?.origin();
    origin.is_tuple().then(|| origin.ascii_serialization())
}

impl Backend for OwnApi {
    fn send(&self, request: Value) -> BoxFuture<'_, anyhow::Result<Value>> {
        let (api, session) = (self.api.clone(), self.session.for_next_request());
        let respond = async move {
            let request = graphql::Request::read(request.to_string().as_bytes(), session.budget())?;
            Ok(serde_json::to_value(api.execute(session, request).await)?)
        };
        Box::pin(async move { off_workers(respond).await? })
    }
}
