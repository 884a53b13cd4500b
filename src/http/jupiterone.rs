//! JupiterOne's upload protocol.

use std::marker::PhantomData;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use stratigraph_model::{Error, REQUEST_GUARDS, Result, UploadJob, quoted, refuse_ignored_guard};
use stratigraph_text::{decode, read_json};

use super::error::Handled;
use super::{App, AppState, Caller, body};

const JOBS: &str = "/persister/synchronization/jobs";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    scope: Option<String>,
    integration_instance_id: Option<String>,
    sync_mode: Option<String>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Finalize {
    partial_datasets: Option<PartialDatasets>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct PartialDatasets {
    types: Vec<String>,
}

pub fn routes() -> Router<Arc<App>> {
    let job = Router::new()
        .route("/", get(show))
        .route("/entities", post(upload))
        .route("/relationships", post(upload))
        .route("/events", post(upload))
        .route("/finalize", post(finalize))
        .route("/abort", post(abort));
    Router::new().route(JOBS, post(start)).nest(&format!("{JOBS}/{{id}}"), job)
}

async fn start(State(app): AppState, Extension(session): Caller, request: Request) -> Handled<Json<Value>> {
    let Start { scope, integration_instance_id, sync_mode, others } =
        command(&body::read_small(&app, &session, request).await?)?;
    refuse_guards(&others)?;
    let is_patch = match sync_mode.as_deref() {
        None | Some("DIFF") => false,
        Some("PATCH") => true,
        Some(mode) => {
            return Err(Error::invalid(format_args!("{} is not supported; use DIFF or PATCH", quoted(mode)))
                .at("syncMode")
                .into());
        }
    };
    let name = scope
        .or(integration_instance_id)
        .ok_or_else(|| Error::invalid("a job needs a scope or an integrationInstanceId"))?;
    reply(session.start_job(&name, is_patch).await)
}

async fn show(Extension(session): Caller, Path(id): Path<String>) -> Handled<Json<Value>> {
    reply(session.job(&id).await.map(|job| job.state))
}

async fn upload(
    State(app): AppState,
    Extension(session): Caller,
    Path(id): Path<String>,
    request: Request,
) -> Handled<Json<Value>> {
    let job = session.job(&id).await?;
    let body = body::unless_busy(body::read(&app, &session, request).await)?;
    reply(job.upload(body, app.settings.max_body_bytes).await)
}

async fn finalize(
    State(app): AppState,
    Extension(session): Caller,
    Path(id): Path<String>,
    request: Request,
) -> Handled<Json<Value>> {
    let Finalize { partial_datasets, others } = command(&body::read_small(&app, &session, request).await?)?;
    let job = session.job(&id).await?;
    refuse_guards(&others)?;
    session.receive(job.state.counts.num_bytes_uploaded)?;
    reply(job.finalize(partial_datasets.map(|it| it.types).unwrap_or_default()).await)
}

async fn abort(
    State(app): AppState,
    Extension(session): Caller,
    Path(id): Path<String>,
    request: Request,
) -> Handled<Json<Value>> {
    // A body that cannot be read must not keep a job from being aborted.
    let body: Value =
        body::read_small(&app, &session, request).await.and_then(|body| command(&body)).unwrap_or_default();
    reply(session.job(&id).await?.abort(body["reason"].as_str()).await)
}

fn command<T: DeserializeOwned + Default>(body: &[u8]) -> Result<T> {
    if body.is_empty() { Ok(T::default()) } else { read_json(&decode(body)?, PhantomData) }
}

/// The protocol has many fields that mean nothing here. A mistyped or misplaced safeguard must not pass for one.
fn refuse_guards(others: &Map<String, Value>) -> Result<()> {
    others.keys().try_for_each(|name| refuse_ignored_guard(name, REQUEST_GUARDS)).map_err(Error::invalid)
}

fn reply(job: Result<UploadJob>) -> Handled<Json<Value>> {
    let UploadJob { id, layer, is_patch, status, started_at, counts, .. } = job?;
    let mut job = json!(counts);
    job["status"] = json!(<&str>::from(status));
    job["startTimestamp"] = json!(started_at.timestamp_millis());
    job["syncMode"] = json!(if is_patch { "PATCH" } else { "DIFF" });
    job["scope"] = json!(layer);
    // The client sends its events, and with them its failures, only to a job that has this.
    job["integrationJobId"] = json!(id);
    job["id"] = json!(id);
    Ok(Json(json!({"job": job})))
}
