//! The only writes that lose anything: deleting a layer, and pruning the past.

use sea_orm::{ConnectionTrait, Statement, Value};
use stratigraph_model::{Layer, Time};

use crate::{Result, Writer};

/// The tables with a column `layer` whose rows belong to it.
const LAYER_TABLES: [&str; 13] = [
    "attributes",
    "history",
    "relation",
    "past_relation",
    "lookup",
    "key_note",
    "changeset",
    "issue",
    "issue_topic",
    "run",
    "sighting",
    "observation",
    "past_priority",
];

/// How much was pruned.
#[derive(Default)]
pub struct Pruned {
    pub changesets: usize,
    pub runs: usize,
    pub issues: usize,
}

impl Writer {
    pub async fn delete_layer(&self, layer: &Layer) -> Result<()> {
        for table in LAYER_TABLES {
            self.delete_where(table, "layer = $1", [layer.key.into()]).await?;
        }
        self.delete_where("layer", "key = $1", [layer.key.into()]).await.map(drop)
    }

    /// The changesets' own rows stay, as present values refer to them.
    pub async fn prune(&self, layers: Vec<Layer>, before: Time) -> Result<Pruned> {
        let next = self.revisions_after(before).await?;
        let mut pruned = Pruned::default();
        for mut layer in layers {
            let last = next.get(&layer.key).map_or(layer.revision, |next| next - 1).max(layer.pruned);
            self.delete_where("history", "layer = $1 AND revision <= $2", [layer.key.into(), last.into()]).await?;
            self.delete_where("past_relation", "layer = $1 AND removed <= $2", [layer.key.into(), last.into()]).await?;
            pruned.changesets += (last - std::mem::replace(&mut layer.pruned, last)) as usize;
            self.save_layer(&layer).await?;
        }
        let before = || [before.timestamp_micros().into()];
        pruned.runs = self.delete_where("run", "started_at < $1", before()).await?
            + self.delete_where("integration_run", "finished_at < $1", before()).await?;
        pruned.issues = self.delete_where("issue", "resolved_at < $1", before()).await?;
        Ok(pruned)
    }

    async fn delete_where<const N: usize>(&self, table: &str, condition: &str, values: [Value; N]) -> Result<usize> {
        let sql = format!("DELETE FROM {table} WHERE {condition}");
        let statement = Statement::from_sql_and_values(self.txn.get_database_backend(), sql, values);
        Ok(self.txn.execute_raw(statement).await?.rows_affected() as usize)
    }
}
