//! Joins two CIs that are one thing, and parts one that is two.

use chrono::TimeDelta;
use itertools::Itertools;
use stratigraph_model::{CiId, CiMerge, Code, Content, Error, Layer, Result, message};
use stratigraph_plan::{Merge, Moved, Moves, Side, Unmerge};

use super::edit::no_ci;
use crate::administration::layers::find;
use crate::writing::write::{LayerPlan, Purpose, Write};
use crate::{Admin, LayerChange};

/// What a split did.
pub struct Split {
    pub new_ci: CiId,
    pub change: LayerChange,
}

impl Admin {
    /// Gives the layers that said something about the CI which goes.
    pub async fn merge(&self, merge: Merge, dry_run: bool) -> Result<Vec<LayerChange>> {
        let write = self.begin(dry_run).await?;
        let merge =
            Merge { from: write.current_id(merge.from).await?, into: write.current_id(merge.into).await?, ..merge };
        if merge.from == merge.into {
            return Err(Error::invalid("both IDs name the CI ").then(merge.into));
        }
        let mut plans = Vec::new();
        for layer in &write.layers {
            let stored = write.load(layer, merge.needs()).await?;
            let notes = write.reader().key_notes(layer, &[merge.from, merge.into]).await?;
            plans.extend(write.plan_moved(layer, merge.plan(&layer.id, &stored, &notes)?).await?);
        }
        write.finish(&mut plans, Purpose::Merge { from: merge.from, into: merge.into }).await?;
        Ok(plans.into_iter().map(LayerChange::from).collect())
    }

    /// Moves what one layer says about a CI to a new CI.
    pub async fn split(&self, ci: CiId, layer: &str, dry_run: bool) -> Result<Split> {
        let write = self.begin(dry_run).await?;
        let ci = write.current_id(ci).await?;
        let layer = find(&write.layers, layer)?;
        let new_ci = write.reserve_ids(1).await?;
        let says_nothing =
            || Error::invalid(format_args!("the layer {} says nothing about the CI ", layer.id)).then(ci);
        let mut plan = write.plan_moves(layer, &Moves::one(ci, new_ci)).await?.ok_or_else(says_nothing)?;
        let mut is_shared = false;
        for other in write.layers.iter().filter(|other| other.key != layer.key) {
            is_shared |= !write.reader().described(other, &[ci]).await?.is_empty();
        }
        if !is_shared {
            let fault = format!("only the layer {} describes the CI ", layer.id);
            return Err(Error::saying(Code::InvalidInput, message![fault, ci, ", so there is nothing to split"]));
        }
        plan.create(vec![new_ci]);
        write.finish(std::slice::from_mut(&mut plan), Purpose::Split { ci: new_ci, out_of: ci }).await?;
        Ok(Split { new_ci, change: plan.into() })
    }

    /// Makes a merged CI itself again.
    pub async fn unmerge(&self, ci: CiId, dry_run: bool) -> Result<Vec<LayerChange>> {
        let write = self.begin(dry_run).await?;
        let unmerge = Unmerge { from: ci, into: write.current_id(ci).await? };
        let not_merged = || {
            Error::saying(
                Code::InvalidInput,
                message!["the CI ", ci, " is not merged into another; give the ID that went"],
            )
        };
        let merge = write.reader().holding_merge(ci).await?.ok_or_else(not_merged)?;
        let mut plans = Vec::new();
        for layer in &write.layers {
            let mut before = write.before_merge(layer, &merge).await?;
            if merge.is_reconciled && !layer.settings.is_manual {
                let after = write.reader().part_as_of(layer, &[merge.into], merge.merged_at).await?;
                unmerge.narrow_to_arrival(&mut before, &after.record(merge.into));
            }
            if before.cis().contains(&ci) {
                let stored = write.load(layer, unmerge.needs()).await?;
                let notes = write.reader().key_notes(layer, &[unmerge.into]).await?;
                plans.extend(write.plan_moved(layer, unmerge.plan(&before, &stored, &notes)).await?);
            }
        }
        write.finish(&mut plans, Purpose::Unmerge { ci, out_of: unmerge.into }).await?;
        Ok(plans.into_iter().map(LayerChange::from).collect())
    }
}

impl Write<'_> {
    async fn current_id(&self, ci: CiId) -> Result<CiId> {
        self.reader().current_ids(&[ci]).await?.remove(&ci).ok_or_else(|| no_ci(ci))
    }

    /// `None` if the layer says nothing about the CIs that move.
    pub(super) async fn plan_moves(&self, layer: &Layer, moves: &Moves) -> Result<Option<LayerPlan>> {
        let needs = moves.needs();
        let notes = self.reader().key_notes(layer, &needs.relations_of).await?;
        let stored = self.load(layer, needs).await?;
        self.plan_moved(layer, moves.plan(&stored, &notes)).await
    }

    async fn plan_moved(
        &self,
        layer: &Layer,
        Moved { delta, visits, keys, moves }: Moved,
    ) -> Result<Option<LayerPlan>> {
        if delta.is_empty() {
            return Ok(None);
        }
        Ok(Some(LayerPlan { keys, moves, ..self.by_hand(layer, delta, &visits, Default::default()).await? }))
    }

    /// What the layer said about the two CIs just before their merge. All but the CI that went have today's IDs.
    async fn before_merge(&self, layer: &Layer, merge: &CiMerge) -> Result<Content> {
        let just_before = merge.merged_at - TimeDelta::microseconds(1);
        let then = self.reader().part_as_of(layer, &[merge.from, merge.into], just_before).await;
        let then = then.map_err(Error::from).map_err(|error| match error.code {
            Code::Pruned => error.then("; use split for each layer instead"),
            _ => error,
        })?;
        let others = then.cis().filter(|ci| *ci != merge.from).unique().collect_vec();
        let renames = Moves(self.reader().current_ids(&others).await?.into_iter().collect());
        Ok(Content {
            records: then.records.iter().map(|(ci, record)| (renames.destination(*ci), record.clone())).collect(),
            edges: renames.edges(&then.edges, Side::Into),
        })
    }
}
