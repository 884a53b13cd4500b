//! Joins and parts the records of all layers by their keys.

use foldhash::HashSet;
use stratigraph_model::Result;
use stratigraph_plan::{self as plan, Doubt, KeyedLayer, Regrouping};

use crate::writing::write::Purpose;
use crate::{Admin, LayerChange, compute};

#[derive(Default)]
pub struct Reconciled {
    pub regroupings: Vec<Regrouping>,
    pub doubts: Vec<Doubt>,
    pub layers: Vec<LayerChange>,
}

impl Admin {
    pub async fn reconcile(&self, dry_run: bool) -> Result<Reconciled> {
        let write = self.begin(dry_run).await?;
        if write.layers.iter().all(|layer| layer.key_lists.is_empty()) {
            return Ok(Reconciled::default());
        }
        let mut keyed = Vec::new();
        for layer in &write.layers {
            let records = write.reader().all_records(layer.key).await?;
            let notes = write.reader().all_key_notes(layer).await?;
            keyed.push(KeyedLayer { layer: layer.clone(), records, notes });
        }
        let merges = write.reader().all_merges().await?;
        // At most, each record with keys becomes a CI of its own.
        let first_new = write.reserve_ids(keyed.iter().map(|it| it.notes.len()).sum()).await?;
        let plan = compute(move || Ok(plan::reconcile(&keyed, &merges, first_new))).await?;

        let mut unmade: HashSet<_> = plan.regroupings.iter().filter(|it| it.is_new).map(|it| it.ci).collect();
        let mut plans = Vec::new();
        for (layer, moves) in write.layers.iter().zip(&plan.moves) {
            let Some(mut planned) = write.plan_moves(layer, moves).await? else { continue };
            planned.create(moves.0.values().copied().filter(|ci| unmade.remove(ci)).collect());
            plans.push(planned);
        }
        write.finish(&mut plans, Purpose::Reconcile { merges: &plan.merges }).await?;
        let layers = plans.into_iter().map(LayerChange::from).collect();
        Ok(Reconciled { regroupings: plan.regroupings, doubts: plan.doubts, layers })
    }
}
