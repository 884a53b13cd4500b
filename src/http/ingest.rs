//! omnikeeper's ingest routes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::routing::post;
use axum::{Extension, Json, Router};

use super::params::Params;
use super::report::ReportBody;
use super::{App, AppState, body};
use crate::model::Result;
use crate::service::{Session, compute};
use crate::sources::raw;

/// Routes are in lower case, as paths are by the time that they get here.
pub const RAW_JSON_ROUTE: &str = "/api/v1/ingest/genericjson/data";

/// How many issues and changes a report lists, unless the parameter `first` says otherwise.
const LISTED: usize = 100;

pub fn routes() -> Router<Arc<App>> {
    Router::new().route(RAW_JSON_ROUTE, post(raw_json))
}

async fn raw_json(
    State(app): AppState,
    Extension(session): Extension<Arc<Session>>,
    request: Request,
) -> Result<Json<ReportBody>> {
    let mut params = Params::of(request.uri());
    let options = params.ingest_options();
    let first = params.number("first");
    // A client that is refused in mid-send sees only a broken connection, so the body is read first.
    let body = body::read(request, app.settings.max_body_bytes).await;
    let (options, first) = (options?, first?.unwrap_or(LISTED));
    params.finish()?;
    let report = session.ingest(options, compute(move || raw::read_bytes(&body?)).await).await?;
    Ok(Json(ReportBody::of(&session.fresh(), &report, first).await?))
}
