//! `stratigraph export tables`.

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use stratigraph_model::SqlExport;
use stratigraph_service::ExportTarget;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::client::Client;
use super::database::refuse_conninfo;
use super::query::ViewArgs;
use super::{print, print_json, render};
use crate::http::EXPORT_ROUTE;

/// So much of the rows is held and written at a time.
const BATCH_BYTES: usize = 1 << 20;
const BROKE_OFF: &str = "the download broke off, so the target stays as it was";

#[derive(clap::Args)]
pub struct Args {
    /// A SQLite file, or the postgres:// URL of a database
    target: String,
    /// The schema in PostgreSQL, which is created if need be [default: inventory]
    #[arg(long, value_name = "NAME")]
    schema: Option<String>,
    #[command(flatten)]
    view: ViewArgs,
    #[command(flatten)]
    client: Client,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let export = copy(&args).await.inspect_err(|error| args.client.show_failure(error))?;
    if args.client.json {
        return print_json(&serde_json::to_string_pretty(&export)?);
    }
    let rows = export.tables.iter().map(|table| table.row_count).sum();
    print(&format!("Wrote {} with {}.", render::count(export.tables.len(), "table"), render::count(rows, "row")))
}

async fn copy(Args { target, schema, view, client }: &Args) -> anyhow::Result<SqlExport> {
    refuse_conninfo(target)?;
    let response = client.start_download(&format!("{EXPORT_ROUTE}/tables"), &view.parameters()).await?;
    let mut lines = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other)).lines();
    let head = lines.next_line().await.context(BROKE_OFF)?.context(BROKE_OFF)?;
    let export: SqlExport = serde_json::from_str(&head).context("the server does not answer as Stratigraph does")?;

    let target = ExportTarget::open(target, schema.as_deref()).await?;
    target.prepare(&export).await?;
    for table in &export.tables {
        let mut batch = String::new();
        for rows_left in (0..table.row_count).rev() {
            batch.push(if batch.is_empty() { '[' } else { ',' });
            batch.push_str(&lines.next_line().await.context(BROKE_OFF)?.context(BROKE_OFF)?);
            if batch.len() >= BATCH_BYTES || rows_left == 0 {
                target.insert(table, std::mem::take(&mut batch) + "]").await?;
            }
        }
    }
    ensure!(lines.next_line().await.context(BROKE_OFF)?.is_none(), "the server has sent more rows than it said");
    target.commit().await?;
    Ok(export)
}
