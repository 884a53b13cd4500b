//! Joins two CIs that are one thing.

use std::sync::Arc;

use super::Session;
use super::edit::no_ci;
use crate::model::{Changeset, Delta, Error, Layer, Result};
use crate::plan::Merge;

/// What a merge does to one layer.
pub struct LayerMerge {
    pub layer: Arc<Layer>,
    pub delta: Delta,
    pub changeset: Option<Changeset>,
}

impl Session {
    /// Gives the layers that said something about the CI which goes.
    pub async fn merge(&self, merge: Merge, dry_run: bool) -> Result<Vec<LayerMerge>> {
        let (writer, layers) = self.lock_all().await?;
        let current = writer.current_ids(&[merge.from, merge.into]).await?;
        let [from, into] = [merge.from, merge.into].map(|ci| current.get(&ci).copied().ok_or_else(|| no_ci(ci)));
        let merge = Merge { from: from?, into: into?, ..merge };
        if merge.from == merge.into {
            return Err(Error::invalid(format_args!("both IDs name the CI {}", merge.into)));
        }
        let mut parts = Vec::new();
        for layer in layers {
            let delta = merge.plan(&layer.id, &writer.content_of(&layer, &[merge.from, merge.into], None).await?)?;
            parts.extend((!delta.is_empty()).then(|| LayerMerge { layer: Arc::new(layer), delta, changeset: None }));
        }
        if !dry_run {
            writer.add_merge(merge.from, merge.into).await?;
            let changesets = self
                .commit(writer, parts.iter().map(|part| (Layer::clone(&part.layer), &part.delta)).collect())
                .await?;
            parts.iter_mut().zip(changesets).for_each(|(part, changeset)| part.changeset = Some(changeset));
        }
        Ok(parts)
    }
}
