//! Undoes a changeset, as a new one.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{ChangeCause, Changeset, Code, Error, Layer, RecordMove, Result, Setting, message};
use stratigraph_plan::{ClaimChanges, Claimable, later_moves, moves_back};
use stratigraph_store::Reader;

use crate::writing::write::{LayerChange, LayerPlan, Purpose, Write};
use crate::{LayerEditor, Session, no_changeset};

impl Session {
    /// The editor of the layer that has this changeset.
    pub async fn editor_of_changeset(self: &Arc<Self>, number: i64) -> Result<LayerEditor> {
        let viewer = self.viewer();
        let changeset = viewer.changeset(number).await?.ok_or_else(|| no_changeset(&number.to_string()))?;
        self.editor(&viewer.layer(changeset.layer).await?.id)
    }
}

/// The write that a revert undoes.
struct Undone {
    /// The one that was asked for.
    changeset: Changeset,
    /// Those of the same write in other layers.
    others: Vec<Changeset>,
    /// The records that it moved, if it merged or parted CIs.
    moves: Vec<RecordMove>,
}

impl LayerEditor {
    /// Puts the layer back as it was before one of its changesets. If the write that made it changed other layers
    /// too, as a merge does, those go back with it. Gives the change of this layer.
    pub async fn revert(&self, number: i64, include_later: bool, dry_run: bool) -> Result<LayerChange> {
        let Undone { changeset, others, moves } =
            Undone::load(&self.session().service.store.read().await?, number).await?;
        let changed_identities = !others.is_empty() || !moves.is_empty();
        let admin = changed_identities.then(|| self.admin().map_err(|_| admins_alone(number))).transpose()?;
        let write = match &admin {
            Some(admin) => admin.begin(dry_run).await?,
            None => self.begin(dry_run).await?,
        };
        let layer = write.layer_of(&changeset)?;
        if layer.id != self.layer() {
            return Err(no_changeset(&number.to_string()));
        }
        if layer.revision > changeset.revision && !include_later {
            let later = layer.revision - changeset.revision;
            let fault = format!("the layer {} has later changesets ({later}); ", layer.id);
            return Err(Error::saying(Code::Conflict, message![fault, Setting::IncludeLater, " undoes those too"]));
        }
        let mut plans = vec![write.plan_revert(&changeset, &moves).await?];
        self.permit(&write, &plans[0]).await?;
        for other in &others {
            // Whoever names one layer's changeset has not agreed to lose the later work in another.
            if write.layer_of(other)?.revision > other.revision {
                return Err(would_be_half(write.layer_of(other)?, "has later changesets"));
            }
            plans.push(write.plan_revert(other, &identity_moves(write.reader(), other).await?).await?);
        }
        if changed_identities {
            write.check_merges_are_whole(&changeset, &plans).await?;
        }
        write.finish(&mut plans, Purpose::Revert { of_write: changeset.created_at }).await?;
        Ok(plans.swap_remove(0).into())
    }
}

impl Undone {
    async fn load(reader: &Reader, number: i64) -> Result<Self> {
        let found = reader.changesets_by_number(vec![number]).await?.remove(&number);
        let changeset = found.ok_or_else(|| no_changeset(&number.to_string()))?;
        let mut others = reader.changesets_at(changeset.created_at).await?;
        // The record of an erasure has no changes.
        others.retain(|other| other.number != number && other.erased.is_none());
        Ok(Self { moves: identity_moves(reader, &changeset).await?, changeset, others })
    }
}

/// An ingest's own moves are left out, as nobody decided them.
async fn identity_moves(reader: &Reader, changeset: &Changeset) -> Result<Vec<RecordMove>> {
    let is_ingest = changeset.cause == Some(ChangeCause::Ingest);
    Ok(if is_ingest { Vec::new() } else { reader.all_moves(changeset).await? })
}

impl Write<'_> {
    fn layer_of(&self, changeset: &Changeset) -> Result<&Layer> {
        let layer = self.layers.iter().find(|layer| layer.key == changeset.layer);
        layer.ok_or_else(|| no_changeset(&changeset.number.to_string()))
    }

    /// `moves` are the changeset's own.
    async fn plan_revert(&self, changeset: &Changeset, moves: &[RecordMove]) -> Result<LayerPlan> {
        let layer = self.layer_of(changeset)?;
        layer.check_kept(changeset.revision - 1)?;
        let reader = self.reader();
        let mut delta = reader.way_back(layer, changeset.revision - 1).await?;
        let merged = reader.merged_after(&delta.cis().unique().collect_vec(), changeset.created_at).await?;
        let since = later_moves(&reader.later_changes(changeset).await?, &merged);
        if !since.0.is_empty() {
            delta = since.after(&reader.content(layer.key).await?, &delta);
        }

        let dropped = reader.dropped_claims(layer, changeset.revision).await?;
        let shared_cis = delta.records.iter().filter(|it| it.after.is_shared()).map(|it| it.subject.topic());
        let with_attributes = delta.edges.iter().filter(|it| it.changes().next().is_some());
        let claims = ClaimChanges {
            set: dropped.into_iter().map(|(label, claim)| (label, claim.moved(&since))).collect(),
            dropped: Vec::new(),
            outdated: shared_cis.chain(with_attributes.map(|it| it.subject.topic())).collect(),
        };
        let moves = moves_back(moves, &delta);
        Ok(LayerPlan { undoes: Some(changeset.number), claims, moves, ..self.plan_delta(layer, delta).await? })
    }

    /// Undoing a split or an unmerge merges two CIs. No layer may be left describing the one that goes.
    async fn check_merges_are_whole(&self, undone: &Changeset, plans: &[LayerPlan]) -> Result<()> {
        let going = self.reader().merges_undone_at(undone.created_at).await?.iter().map(|it| it.from).collect_vec();
        for layer in self.layers.iter().filter(|layer| plans.iter().all(|plan| plan.layer.key != layer.key)) {
            if !self.reader().described(layer, &going).await?.is_empty() {
                return Err(would_be_half(layer, "has since described one of its CIs"));
            }
        }
        Ok(())
    }
}

fn admins_alone(number: i64) -> Error {
    Error::new(
        Code::Forbidden,
        format_args!("the changeset {number} merged or parted CIs, so only the admin can undo it"),
    )
}

fn would_be_half(layer: &Layer, hindrance: &str) -> Error {
    let fault =
        format!("it merged or parted CIs, and the layer {} {hindrance}. Use merge or unmerge instead", layer.id);
    Error::new(Code::Conflict, fault)
}
