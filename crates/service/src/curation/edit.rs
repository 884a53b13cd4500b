//! Edits: changes of single attributes and relations, by hand.

use itertools::Itertools;
use stratigraph_model::{ChangeKind, CiId, Code, Delta, Error, Layer, Result, message};
use stratigraph_plan::{Edit, Needs, Visit};

use crate::LayerWriter;
use crate::administration::layers::find;
use crate::writing::write::{LayerChange, LayerPlan, Purpose, Write};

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
        let mut plan = write.plan_delta(&layer, delta).await?;
        write.finish(std::slice::from_mut(&mut plan), Purpose::Edit).await?;
        Ok(plan.into())
    }
}

impl Write<'_> {
    /// For a delta that a person has asked for.
    pub(super) async fn plan_delta(&self, layer: &Layer, delta: Delta) -> Result<LayerPlan> {
        let ends = delta.edges_that_are(ChangeKind::Added).flat_map(|edge| [edge.from, edge.to]).collect();
        let visits = Visit::by_hand(&delta, &self.load(layer, Needs::records_of(ends)).await?);
        self.by_hand(layer, delta, &visits, Default::default()).await
    }
}

pub(super) fn no_ci(ci: CiId) -> Error {
    Error::saying(Code::NotFound, message!["there is no CI ", ci])
}
