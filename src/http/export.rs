//! Downloads that are too large for GraphQL.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Router};

use super::params::Params;
use super::{App, Caller};
use crate::model::Result;
use crate::service::Moment;

pub const EXPORT_ROUTE: &str = "/api/v1/export";

pub fn routes() -> Router<Arc<App>> {
    Router::new().nest(EXPORT_ROUTE, Router::new().route("/layer/{id}", get(layer)).route("/view", get(view)))
}

async fn layer(Extension(session): Caller, Path(id): Path<String>, uri: Uri) -> Result<impl IntoResponse> {
    Params::of(&uri).finish()?;
    Ok(([(CONTENT_TYPE, "application/json")], session.export_layer(&id).await?))
}

async fn view(Extension(session): Caller, uri: Uri) -> Result<impl IntoResponse> {
    let mut params = Params::of(&uri);
    let layers = Some(params.list("layerIDs")).filter(|ids| !ids.is_empty());
    let moment: Option<Moment> = params.parsed("asOf")?;
    params.finish()?;
    let view = session.view(layers.as_deref(), moment).await?;
    Ok(([(CONTENT_TYPE, "application/jsonl")], session.export_view(&view).await?))
}
