//! Changes by hand: edits, and undoing a changeset.

use itertools::Itertools;
use stratigraph_model::{CiId, Code, Delta, Error, Layer, Result};
use stratigraph_plan::{Edit, Needs, Visit};

use crate::administration::layers::find;
use crate::writing::write::{LayerChange, Locks, Purpose, Write};
use crate::{Session, no_changeset};

impl Session {
    /// Makes one changeset, or none if nothing differs.
    pub async fn edit(&self, layer: &str, mut edit: Edit, dry_run: bool) -> Result<LayerChange> {
        let write = self.begin(Locks::Layer { write: layer, read: &[] }, dry_run).await?;
        let layer = find(&write.layers, layer)?.clone();
        let named = edit.cis().map(|ci| *ci).unique().collect_vec();
        let mut current = self.known_cis(write.reader(), &write.layers, &named).await?;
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

    /// Puts the changeset's layer back as it was before it, as a new changeset.
    pub async fn revert(&self, number: i64, include_later: bool, dry_run: bool) -> Result<LayerChange> {
        let missing = || no_changeset(&number.to_string());
        let changeset = self.fresh().changeset(number).await?.ok_or_else(missing)?;
        let id = self.fresh().layer(changeset.layer).await?.id.clone();
        let write = self.begin(Locks::Layer { write: &id, read: &[] }, dry_run).await?;
        let layer = write.layers.iter().find(|layer| layer.key == changeset.layer).ok_or_else(missing)?.clone();
        if layer.revision > changeset.revision && !include_later {
            let later = layer.revision - changeset.revision;
            let message = format!("the layer {id} has later changesets ({later}); includeLater undoes those too");
            return Err(Error::new(Code::Conflict, message));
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
    Error::new(Code::NotFound, format_args!("there is no CI {ci}"))
}
