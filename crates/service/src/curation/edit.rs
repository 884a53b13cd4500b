//! Changes by hand: edits, and undoing a changeset.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Code, Delta, Error, Layer, Result, Setting, message};
use stratigraph_plan::{Edit, Needs, Visit};

use crate::administration::layers::find;
use crate::writing::write::{LayerChange, Purpose, Write};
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
    /// Makes one changeset, or none if nothing differs.
    pub async fn edit(&self, mut edit: Edit, dry_run: bool) -> Result<LayerChange> {
        let write = self.begin(&[], dry_run).await?;
        let layer = find(&write.layers, self.layer())?.clone();
        let named = edit.cis().map(|ci| *ci).unique().collect_vec();
        let mut current = self.session().known_cis(write.reader(), &write.layers, &named).await?;
        if !edit.create.is_empty() {
            let first = write.reserve_ids(edit.create.len()).await?;
            current.extend(edit.create.iter().enumerate().map(|(i, stand_in)| (*stand_in, first.plus(i))));
        }
        for ci in edit.cis() {
            *ci = *current.get(ci).ok_or_else(|| no_ci(*ci))?;
        }
        let patch = edit.to_patch()?;
        let delta = patch.plan(&write.load(&layer, patch.needs()).await?);
        finish(write, &layer, delta, Purpose::Edit).await
    }

    /// Puts the layer back as it was before one of its changesets, as a new changeset.
    pub async fn revert(&self, number: i64, include_later: bool, dry_run: bool) -> Result<LayerChange> {
        let missing = || no_changeset(&number.to_string());
        let id = self.layer();
        let write = self.begin(&[], dry_run).await?;
        let changeset = write.reader().changesets_by_number(vec![number]).await?.remove(&number).ok_or_else(missing)?;
        let is_its_layer = |layer: &&Layer| layer.id == id && layer.key == changeset.layer;
        let layer = write.layers.iter().find(is_its_layer).ok_or_else(missing)?.clone();
        if layer.revision > changeset.revision && !include_later {
            let later = layer.revision - changeset.revision;
            let fault = format!("the layer {id} has later changesets ({later}); ");
            return Err(Error::saying(Code::Conflict, message![fault, Setting::IncludeLater, " undoes those too"]));
        }
        layer.check_kept(changeset.revision - 1)?;
        let delta = write.reader().way_back(&layer, changeset.revision - 1).await?;
        finish(write, &layer, delta, Purpose::Revert).await
    }
}

async fn finish(write: Write<'_>, layer: &Layer, delta: Delta, purpose: Purpose<'_>) -> Result<LayerChange> {
    let ends = delta.added.iter().flat_map(|edge| [edge.from, edge.to]).collect();
    let visits = Visit::by_hand(&delta, &write.load(layer, Needs::records_of(ends)).await?);
    let mut plan = write.by_hand(layer, delta, &visits, Default::default()).await?;
    write.finish(std::slice::from_mut(&mut plan), purpose).await?;
    Ok(plan.into())
}

pub(super) fn no_ci(ci: CiId) -> Error {
    Error::saying(Code::NotFound, message!["there is no CI ", ci])
}
