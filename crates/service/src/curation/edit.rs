//! Edits: changes of single attributes and relations, by hand.

use itertools::Itertools;
use stratigraph_model::{ChangeKind, CiId, Code, Delta, Edge, Error, Layer, Result, message};
use stratigraph_plan::{Edit, Needs, Visit};

use crate::LayerEditor;
use crate::administration::layers::find;
use crate::writing::write::{LayerChange, LayerPlan, Purpose, Write};

impl LayerEditor {
    /// Makes one changeset, or none if nothing differs.
    pub async fn edit(&self, edit: Edit, dry_run: bool) -> Result<LayerChange> {
        let write = self.begin(dry_run).await?;
        let plan = self.plan_edit(&write, edit).await?;
        write.finish_edit(plan).await
    }

    /// Takes all that a manual layer says about a CI out of it: attributes, masks, and relations to it and from it.
    pub async fn remove(&self, ci: CiId, dry_run: bool) -> Result<LayerChange> {
        let write = self.begin(dry_run).await?;
        let layer = self.manual_layer(&write)?;
        let cis = self.current_ids(&write, &[ci]).await?;
        let stored = write.load(layer, Needs { relations_of: cis.clone(), ..Needs::records_of(cis.clone()) }).await?;

        let mut edit = Edit::default();
        for ci in cis {
            edit.unset.extend(stored.record(ci).iter().map(|(name, _)| (ci, name.into())));
            let own_edges = stored.edges.keys().filter(|edge| edge.from == ci || edge.to == ci);
            edit.unrelate.extend(own_edges.map(Edge::unmasked));
        }
        let plan = self.plan_edit(&write, edit).await?;
        write.finish_edit(plan).await
    }

    /// Every edit is planned here, and so none gets past its team's limit.
    pub(super) async fn plan_edit(&self, write: &Write<'_>, edit: Edit) -> Result<LayerPlan> {
        let delta = self.delta_of(write, edit).await?;
        let plan = write.plan_delta(find(&write.layers, self.layer())?, delta).await?;
        self.permit(write, &plan).await?;
        Ok(plan)
    }

    pub(super) async fn delta_of(&self, write: &Write<'_>, mut edit: Edit) -> Result<Delta> {
        let layer = find(&write.layers, self.layer())?;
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
        Ok(patch.plan(&write.load(layer, patch.needs()).await?))
    }

    pub(super) fn manual_layer<'a>(&self, write: &'a Write<'_>) -> Result<&'a Layer> {
        let layer = find(&write.layers, self.layer())?;
        if !layer.settings.is_manual {
            let message = format!("layer: {} is not manual, so its next ingest would wipe the correction", layer.id);
            return Err(Error::new(Code::Conflict, message));
        }
        Ok(layer)
    }

    /// The IDs that these CIs have today, sorted and each once. The caller must know them all.
    pub(super) async fn current_ids(&self, write: &Write<'_>, cis: &[CiId]) -> Result<Vec<CiId>> {
        let current = self.session().known_cis(write.reader(), &write.layers, cis).await?;
        let ids: Vec<CiId> = cis.iter().map(|ci| current.get(ci).copied().ok_or_else(|| no_ci(*ci))).try_collect()?;
        Ok(ids.into_iter().sorted_unstable().dedup().collect())
    }
}

impl Write<'_> {
    pub(super) async fn finish_edit(self, mut plan: LayerPlan) -> Result<LayerChange> {
        self.finish(std::slice::from_mut(&mut plan), Purpose::Edit).await?;
        Ok(plan.into())
    }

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
