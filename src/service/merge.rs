//! Joins two CIs that are one thing.

use super::edit::no_ci;
use super::write::{Locks, Purpose};
use super::{LayerChange, Session};
use crate::model::{Error, Result};
use crate::plan::Merge;

impl Session {
    /// Gives the layers that said something about the CI which goes.
    pub async fn merge(&self, merge: Merge, dry_run: bool) -> Result<Vec<LayerChange>> {
        let write = self.begin(Locks::All, dry_run).await?;
        let current = write.reader().current_ids(&[merge.from, merge.into]).await?;
        let [from, into] = [merge.from, merge.into].map(|ci| current.get(&ci).copied().ok_or_else(|| no_ci(ci)));
        let merge = Merge { from: from?, into: into?, ..merge };
        if merge.from == merge.into {
            return Err(Error::invalid(format_args!("both IDs name the CI {}", merge.into)));
        }
        let mut plans = Vec::new();
        for layer in &write.layers {
            let stored = write.load(layer, merge.needs()).await?;
            let delta = merge.plan(&layer.id, &stored)?;
            if !delta.is_empty() {
                let visits = merge.visits(&stored, &delta);
                plans.push(write.by_hand(layer, delta, &visits, Default::default()).await?);
            }
        }
        write.finish(&mut plans, Purpose::Merge { from: merge.from, into: merge.into }).await?;
        Ok(plans.into_iter().map(LayerChange::from).collect())
    }
}
