//! omnikeeper's routes for managing contexts.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::Value;
use stratigraph_sources::context::{definition, read_definition};

use super::error::Handled;
use super::{App, AppState, Caller, body};

const CONTEXTS: &str = "/api/v1/ingest/genericjson/manage/context";

pub fn routes() -> Router<Arc<App>> {
    Router::new().route(CONTEXTS, get(list).post(save)).route(&format!("{CONTEXTS}/{{id}}"), get(show).delete(delete))
}

async fn list(Extension(session): Caller) -> Handled<Json<Value>> {
    Ok(Json(session.admin()?.contexts(&session.viewer()).await?.iter().map(definition).collect()))
}

async fn save(State(app): AppState, Extension(session): Caller, request: Request) -> Handled<Json<Value>> {
    let context = read_definition(&body::read_small(&app, &session, request).await?)?;
    session.admin()?.save_context(context.clone()).await?;
    Ok(Json(definition(&context)))
}

async fn show(Extension(session): Caller, Path(id): Path<String>) -> Handled<Json<Value>> {
    Ok(Json(definition(&session.admin()?.context(&id).await?)))
}

async fn delete(Extension(session): Caller, Path(id): Path<String>) -> Handled<Json<Value>> {
    Ok(Json(definition(&session.admin()?.delete_context(&id).await?)))
}
