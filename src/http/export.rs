//! Downloads that are too large for GraphQL.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Path;
use axum::http::Uri;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{AppendHeaders, IntoResponse};
use axum::routing::get;
use axum::{Extension, Json, Router};
use futures_util::{StreamExt, stream};
use stratigraph_model::{Error, Result};
use stratigraph_query::Unlinked;
use stratigraph_query::output::ansible::Inventory;
use stratigraph_query::output::prometheus::Discovery;
use stratigraph_query::output::{Chunks, Format, Table};
use stratigraph_query::question::TableRequest;
use stratigraph_service::{Moment, TableQuestion, Viewer, compute};

use super::error::Handled;
use super::params::Params;
use super::{App, Caller};

pub const EXPORT_ROUTE: &str = "/api/v1/export";
/// A table has one for each link whose unlinked values may hide rows, such as `Service.hosts=4`.
pub const UNLINKED_HEADER: &str = "stratigraph-unlinked";

pub fn routes() -> Router<Arc<App>> {
    let exports = Router::new()
        .route("/layer/{id}", get(layer))
        .route("/view", get(view))
        .route("/table", get(table))
        .route("/tables", get(tables))
        .route("/ansible", get(ansible))
        .route("/prometheus", get(prometheus));
    Router::new().nest(EXPORT_ROUTE, exports)
}

async fn layer(Extension(session): Caller, Path(id): Path<String>, uri: Uri) -> Handled<impl IntoResponse> {
    Params::of(&uri).finish()?;
    Ok(([(CONTENT_TYPE, "application/json")], session.viewer().export_layer(&id).await?))
}

async fn view(Extension(session): Caller, uri: Uri) -> Handled<impl IntoResponse> {
    let mut params = Params::of(&uri);
    let layers = Some(params.list("layerIDs")).filter(|ids| !ids.is_empty());
    let moment: Option<Moment> = params.parsed("asOf")?;
    params.finish()?;
    let viewer = session.viewer();
    let view = viewer.view(layers.as_deref(), moment).await?;
    Ok(([(CONTENT_TYPE, "application/jsonl")], viewer.export_view(&view).await?))
}

async fn table(Extension(session): Caller, uri: Uri) -> Handled<impl IntoResponse> {
    let mut params = Params::of(&uri);
    let format = params.parsed("format")?.unwrap_or(Format::Csv);
    let is_raw = params.flag("raw")?;
    // Without it, Excel reads a CSV in the system's code page.
    let mark = (params.flag("bom")? && format == Format::Csv).then(|| "\u{feff}".as_bytes().to_vec());
    let request = TableRequest {
        kind: params.one("kind")?,
        text: params.one("text")?.unwrap_or_default(),
        fields: params.list("field"),
        sort: params.list("sort"),
        group_by: params.list("groupBy"),
        sums: params.list("sum"),
        since: params.one("since")?,
        every: params.one("every")?,
        ..TableRequest::default()
    };
    let table = ask(session.viewer(), params, request).await?;
    let counted = |it: &Unlinked| format!("{}.{}={}", it.link.kind, it.link.relation, it.count);
    let unlinked = AppendHeaders(table.unlinked.iter().map(|it| (UNLINKED_HEADER, counted(it))).collect::<Vec<_>>());
    let chunks = format.write(table, is_raw, session.budget().clone());
    let disposition = match format {
        Format::Csv | Format::Xlsx => format!("attachment; filename=\"table.{}\"", <&str>::from(format)),
        _ => "inline".to_owned(),
    };
    let headers = [(CONTENT_TYPE, format.media_type()), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    let body = streamed(Box::new(mark.into_iter().map(Ok).chain(chunks))).await?;
    Ok((headers, [(CONTENT_DISPOSITION, disposition)], unlinked, body))
}

async fn tables(Extension(session): Caller, uri: Uri) -> Handled<impl IntoResponse> {
    let mut params = Params::of(&uri);
    let layers = Some(params.list("layerIDs")).filter(|ids| !ids.is_empty());
    let moment = params.parsed("asOf")?;
    params.finish()?;
    let chunks = session.viewer().export_tables(layers, moment).await?;
    Ok(([(CONTENT_TYPE, "application/jsonl")], streamed(chunks).await?))
}

/// The first chunk comes before the status, so that a workbook's faults are still an error.
async fn streamed(chunks: Chunks) -> Result<Body> {
    let (first, rest) = next_chunk(chunks).await?;
    let others = stream::try_unfold(rest, async |rest| {
        let (chunk, rest) = next_chunk(rest).await?;
        Ok::<_, Error>(chunk.map(|chunk| (chunk, rest)))
    });
    Ok(Body::from_stream(stream::iter(first.map(Ok)).chain(others)))
}

/// Each is made when the client has taken the one before, so a slow client holds no thread.
async fn next_chunk(mut chunks: Chunks) -> Result<(Option<Vec<u8>>, Chunks)> {
    compute(move || Ok((chunks.next().transpose()?, chunks))).await
}

async fn ansible(Extension(session): Caller, uri: Uri) -> Handled<impl IntoResponse> {
    let mut params = Params::of(&uri);
    let kind = params.required("kind")?;
    let inventory = Inventory {
        host_field: params.required("hostField")?,
        address_field: params.one("addressField")?,
        group_by: params.list("groupBy"),
    };
    let viewer = session.viewer();
    let mut fields = viewer.field_names(&kind).await?;
    let variables = fields.len();
    fields.extend(inventory.fields());
    let request = TableRequest { kind: Some(kind), fields, ..TableRequest::default() };
    let table = ask(viewer, params, request).await?;
    Ok(Json(inventory.write(table, variables, session.budget())?))
}

async fn prometheus(Extension(session): Caller, uri: Uri) -> Handled<impl IntoResponse> {
    let mut params = Params::of(&uri);
    let discovery =
        Discovery { target: params.required("target")?, port: params.parsed("port")?, labels: params.list("label") };
    let request = TableRequest { kind: params.one("kind")?, fields: discovery.fields(), ..TableRequest::default() };
    let table = ask(session.viewer(), params, request).await?;
    Ok(Json(discovery.write(table, session.budget())?))
}

/// Takes the view and the conditions from the parameters that are left. The viewer ends here, and gives its connection
/// back.
async fn ask(viewer: Arc<Viewer>, mut params: Params, request: TableRequest) -> Result<Table> {
    let asked = TableQuestion {
        layers: Some([params.list("layer"), params.list("layerIDs")].concat()).filter(|ids| !ids.is_empty()),
        moment: params.parsed("asOf")?,
        saved: params.one("question")?,
        request: TableRequest {
            conditions: params.list("where"),
            impact_of: params.parsed("impactOf")?,
            not: params.list("not"),
            in_layer: params.list("inLayer"),
            not_in_layer: params.list("notInLayer"),
            ..request
        },
    };
    params.finish()?;
    viewer.download(&asked).await
}
