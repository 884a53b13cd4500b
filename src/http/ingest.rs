//! omnikeeper's ingest routes, and one for files of any format.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::routing::post;
use axum::{Extension, Json, Router};
use stratigraph_model::{Budget, Payload, Result};
use stratigraph_service::{FileTarget, Session};
use stratigraph_sources::raw::RawPayload;
use stratigraph_sources::skim::Skimmer;
use stratigraph_sources::{Format, ansible};

use super::error::Handled;
use super::params::Params;
use super::report::ReportBody;
use super::{App, AppState, Caller, body, multipart};

/// Routes are in lower case, as paths are by the time that they get here.
pub const RAW_JSON_ROUTE: &str = "/api/v1/ingest/genericjson/data";
pub const FILES_ROUTE: &str = "/api/v1/ingest/files";

pub fn routes() -> Router<Arc<App>> {
    let parts = |format| post(move |app, caller, request| ingest_parts(app, caller, request, format));
    Router::new()
        .route(RAW_JSON_ROUTE, post(ingest_payload))
        .route("/api/v1/ingest/ansibleinventoryscan", post(ingest_facts))
        .route("/api/v1/ingest/genericjson/files", parts(Format::Payload))
        .route("/api/v1/ingest/insight-discovery/file", parts(Format::Insight))
        .route(FILES_ROUTE, parts(Format::Payload))
}

async fn ingest_payload(
    State(app): AppState,
    Extension(session): Caller,
    request: Request,
) -> Handled<Json<ReportBody>> {
    let params = Params::of(request.uri());
    let body = body::skim::<RawPayload>(&app, &session, request);
    ingest_body(&session, params, Format::Payload, body, |skimmer, _, _| Skimmer::finish(skimmer)).await
}

async fn ingest_facts(State(app): AppState, Extension(session): Caller, request: Request) -> Handled<Json<ReportBody>> {
    let params = Params::of(request.uri());
    let body = body::read(&app, &session, request);
    ingest_body(&session, params, Format::Ansible, body, |body, options, budget| {
        ansible::convert_body(&body, options, budget)
    })
    .await
}

async fn ingest_body<B: Send + 'static>(
    session: &Arc<Session>,
    mut params: Params,
    format: Format,
    body: impl Future<Output = Result<B>>,
    convert: fn(B, &ansible::Options, &Budget) -> Result<Payload>,
) -> Handled<Json<ReportBody>> {
    params.check_write(session)?;
    // A client that is refused in mid-send may see only a broken connection, so mistakes wait for the body.
    let body = body.await;
    let layer = params.write_layer()?;
    let (options, excerpt) = params.into_options(format)?;
    let body = body::unless_busy(body)?;
    let writer = session.named_writer(&layer)?;
    let report =
        writer.ingest_converted(options, move |conversion, budget| convert(body?, &conversion.ansible, budget)).await?;
    Ok(Json(ReportBody::of(&session.viewer(), &report, excerpt).await?))
}

async fn ingest_parts(
    State(app): AppState,
    Extension(session): Caller,
    request: Request,
    format: Format,
) -> Handled<Json<ReportBody>> {
    let mut params = Params::of(request.uri());
    params.check_write(&session)?;
    let files = multipart::read_files(&app, &session, request).await;
    let target = FileTarget { context: params.one("context")?, layer: params.write_layer()? };
    let format = params.parsed("format")?.unwrap_or(format);
    let records = params.records()?;
    let (mut options, excerpt) = params.into_options(format)?;
    options.conversion.records = records;
    let report = session.ingest_files(target, options, body::unless_busy(files)?).await?;
    Ok(Json(ReportBody::of(&session.viewer(), &report, excerpt).await?))
}
