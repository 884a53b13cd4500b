//! Copies a database.

use std::path::Path;

use anyhow::{Context, ensure};
use futures_util::future::BoxFuture;
use stratigraph_store::Store;

/// Copies a database, which may be in use, into an empty one. Gives each table's name and number of rows.
///
/// A new SQLite file gets its name only when it is whole.
pub async fn copy_database(from: &str, to: &str) -> anyhow::Result<Vec<(&'static str, usize)>> {
    let new_file = to.strip_prefix("sqlite://").filter(|path| !path.contains(['?', '%']) && !Path::new(path).exists());
    let Some(file) = new_file else { return copy(from, to).await };
    // A copy that was cut short left this empty, so it can be used again.
    let unfinished = format!("{file}.unfinished");
    let copied = copy(from, &format!("sqlite://{unfinished}")).await?;
    std::fs::rename(&unfinished, file).with_context(|| format!("cannot rename {unfinished} to {file}"))?;
    Ok(copied)
}

fn copy<'a>(from: &'a str, to: &'a str) -> BoxFuture<'a, anyhow::Result<Vec<(&'static str, usize)>>> {
    Box::pin(async move {
        let from = Store::open_existing(from).await?;
        ensure!(!from.is_unfinished_copy().await?, UNFINISHED_COPY);
        let to = Store::open(to).await?;
        let copied = from.copy_to(&to).await;
        let folded = to.fold_log().await;
        tokio::join!(from.close(), to.close());
        Ok(copied.and_then(|copied| folded.map(|()| copied))?)
    })
}

pub const UNFINISHED_COPY: &str = "this database is a backup that was cut short; make the backup again";
