//! Undoes a changeset, as a new one.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Changeset, Code, Error, Result, Setting, message};
use stratigraph_plan::LaterMoves;

use crate::writing::write::{LayerChange, LayerPlan, Purpose, Write};
use crate::{LayerWriter, Session, no_changeset};

impl Session {
    /// The writer of the layer that has this changeset.
    pub async fn writer_of_changeset(self: &Arc<Self>, number: i64) -> Result<LayerWriter> {
        let viewer = self.viewer();
        let changeset = viewer.changeset(number).await?.ok_or_else(|| no_changeset(&number.to_string()))?;
        self.writer(&viewer.layer(changeset.layer).await?.id)
    }
}

impl LayerWriter {
    /// Puts the layer back as it was before one of its changesets. If the write that made it changed other layers
    /// too, as a merge does, those go back with it. Gives the change of this layer.
    pub async fn revert(&self, number: i64, include_later: bool, dry_run: bool) -> Result<LayerChange> {
        let changesets = self.changesets_of_one_write(number).await?;
        let admin =
            if changesets.len() > 1 { Some(self.session().admin().map_err(|_| not_alone(number))?) } else { None };
        let write = match &admin {
            Some(admin) => admin.begin(dry_run).await?,
            None => self.begin(&[], dry_run).await?,
        };
        let mut plans = Vec::new();
        for changeset in &changesets {
            plans.push(write.plan_revert(changeset, include_later).await?);
        }
        let is_asked_for = |plan: &LayerPlan| plan.undoes == Some(number) && plan.layer.id == self.layer();
        let own = plans.iter().position(is_asked_for).ok_or_else(|| no_changeset(&number.to_string()))?;
        write.finish(&mut plans, Purpose::Revert).await?;
        Ok(plans.swap_remove(own).into())
    }

    /// The changeset, with those that must not be undone without it.
    async fn changesets_of_one_write(&self, number: i64) -> Result<Vec<Changeset>> {
        let reader = self.service().store.read().await?;
        let found = reader.changesets_by_number(vec![number]).await?.remove(&number);
        match found.ok_or_else(|| no_changeset(&number.to_string()))? {
            // The record of an erasure has no changes.
            changeset if changeset.erased.is_some() => Ok(vec![changeset]),
            changeset => Ok(reader.changesets_at(changeset.created_at).await?),
        }
    }
}

impl Write<'_> {
    async fn plan_revert(&self, changeset: &Changeset, include_later: bool) -> Result<LayerPlan> {
        let layer = self.layers.iter().find(|layer| layer.key == changeset.layer);
        let layer = layer.ok_or_else(|| no_changeset(&changeset.number.to_string()))?;
        if layer.revision > changeset.revision && !include_later {
            let later = layer.revision - changeset.revision;
            let fault = format!("the layer {} has later changesets ({later}); ", layer.id);
            return Err(Error::saying(Code::Conflict, message![fault, Setting::IncludeLater, " undoes those too"]));
        }
        layer.check_kept(changeset.revision - 1)?;
        let reader = self.reader();
        let mut delta = reader.way_back(layer, changeset.revision - 1).await?;

        let merged = reader.merged_after(&delta.cis().unique().collect_vec(), changeset.created_at).await?;
        let later_moves = LaterMoves::new(&reader.later_changes(changeset).await?, merged);
        if !later_moves.is_empty() {
            delta = later_moves.follow(&reader.content(layer.key).await?, &delta);
        }
        Ok(LayerPlan { undoes: Some(changeset.number), ..self.plan_delta(layer, delta).await? })
    }
}

fn not_alone(number: i64) -> Error {
    Error::new(
        Code::Forbidden,
        format_args!("the changeset {number} merged or parted CIs in several layers, so only the admin can undo it"),
    )
}
