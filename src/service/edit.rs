//! Changes by hand: edits, and undoing a changeset.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::layers::find;
use super::{Session, no_changeset};
use crate::model::{Changeset, CiId, Code, Delta, Direction, Error, Layer, Result};
use crate::plan::Edit;
use crate::store::Writer;

impl Session {
    /// Makes one changeset, or none if nothing differs.
    pub async fn edit(&self, layer: &str, mut edit: Edit) -> Result<Option<Changeset>> {
        let (writer, layers) = self.lock(layer, &[]).await?;
        let layer = find(&layers, layer)?.clone();
        let mut current = self.known_cis(&writer, &layers, &edit.cis().map(|ci| *ci).unique().collect_vec()).await?;
        if !edit.create.is_empty() {
            let first = writer.reserve_keys(edit.create.len()).await?;
            current.extend(edit.create.iter().enumerate().map(|(i, stand_in)| (*stand_in, first.plus(i))));
        }
        for ci in edit.cis() {
            *ci = *current.get(ci).ok_or_else(|| no_ci(*ci))?;
        }
        let stored = writer.content_of(&layer, &current.into_values().collect_vec(), Some(Direction::Outgoing)).await?;
        Ok(self.commit(writer, vec![(layer, &edit.plan(&stored)?)]).await?.pop())
    }

    /// Puts the changeset's layer back as it was before it, as a new changeset.
    pub async fn revert(&self, number: i64, include_later: bool) -> Result<Option<Changeset>> {
        let missing = || no_changeset(&number.to_string());
        let changeset = self.fresh().changeset(number).await?.ok_or_else(missing)?;
        let id = self.fresh().layer(changeset.layer).await?.id.clone();
        let (writer, layers) = self.lock(&id, &[]).await?;
        let layer = layers.into_iter().find(|layer| layer.key == changeset.layer).ok_or_else(missing)?;
        if layer.revision > changeset.revision && !include_later {
            let later = layer.revision - changeset.revision;
            let message = format!("the layer {id} has later changesets ({later}); includeLater undoes those too");
            return Err(Error::new(Code::Conflict, message));
        }
        layer.check_kept(changeset.revision - 1)?;
        let delta = writer.way_back(&layer, changeset.revision - 1).await?;
        Ok(self.commit(writer, vec![(layer, &delta)]).await?.pop())
    }

    /// Writes each delta that is not empty as a changeset of its layer, all or none.
    pub(super) async fn commit(&self, writer: Writer, mut changes: Vec<(Layer, &Delta)>) -> Result<Vec<Changeset>> {
        changes.retain(|(_, delta)| !delta.is_empty());
        for (layer, delta) in &mut changes {
            writer.index_names(layer, &BTreeSet::new()).await?;
            writer.apply(layer, delta).await?;
            writer.save_layer(layer).await?;
        }
        let mut changesets = Vec::new();
        for (layer, delta) in &changes {
            changesets.push(writer.add_changeset(layer, delta.counts(), &self.caller.name).await?);
        }
        writer.commit().await.map(|()| changesets)
    }
}

pub(super) fn no_ci(ci: CiId) -> Error {
    Error::new(Code::NotFound, format_args!("there is no CI {ci}"))
}
