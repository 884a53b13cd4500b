//! Joining and parting the records of all layers by their keys.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, SimpleObject};
use stratigraph_plan as plan;

use super::merge::LayerChange;
use crate::graphql::connection::count;
use crate::graphql::{FieldResult, preview_id, session, viewer};

#[derive(Default)]
pub struct ReconcileQuery;

#[derive(Default)]
pub struct ReconcileMutation;

struct ReconcileReport {
    is_applied: bool,
    regroupings: Vec<plan::Regrouping>,
    doubts: Vec<plan::Doubt>,
    layers: Vec<LayerChange>,
}

/// A CI that gains records, or is made for records that leave another.
#[derive(SimpleObject)]
struct Regrouping<'a> {
    /// The CI. Null if it is new and was not stored.
    #[graphql(name = "ciID")]
    ci: Option<ID>,
    /// All the sources' records that it then has.
    records: Vec<RegroupedRecord<'a>>,
    /// Why they come together, or leave where they were.
    evidence: &'a [String],
}

/// What one source says about one thing.
#[derive(SimpleObject)]
struct RegroupedRecord<'a> {
    /// The source's layer.
    #[graphql(name = "layerID")]
    layer: ID,
    /// Its display name in that layer.
    name: Option<&'a str>,
    /// The CI on which it was before.
    #[graphql(name = "formerCIID")]
    ci: ID,
}

/// Two records that share a key's value, and stay apart.
#[derive(SimpleObject)]
struct Doubt<'a> {
    /// Their names, the value and the reason.
    message: &'a str,
    /// Their CIs.
    #[graphql(name = "ciIDs")]
    cis: [ID; 2],
}

#[Object]
impl ReconcileQuery {
    /// How many CIs `reconcile` would regroup. Null for a caller who may not read all layers.
    async fn waiting_regroupings(&self, ctx: &Context<'_>) -> FieldResult<Option<usize>> {
        let Ok(monitor) = session(ctx).monitor() else { return Ok(None) };
        Ok(Some(monitor.waiting_regroupings().await?))
    }
}

#[Object]
impl ReconcileMutation {
    /// Looks at all layers' records together, and joins or parts them by the keys that they were sent with.
    async fn reconcile(
        &self,
        ctx: &Context<'_>,
        #[graphql(
            desc = "Stores the result, with a changeset for each layer. Without it, nothing is stored.",
            default
        )]
        apply: bool,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<ReconcileReport> {
        let done = session(ctx).admin()?.held_to(preview_id(preview)?).reconcile(!apply).await?;
        let viewer = viewer(ctx);
        let layers = done.layers.into_iter().map(|part| LayerChange { viewer: Arc::clone(&viewer), part }).collect();
        Ok(ReconcileReport { is_applied: apply, regroupings: done.regroupings, doubts: done.doubts, layers })
    }
}

/// What `reconcile` did, or would do.
#[Object]
impl ReconcileReport {
    /// How many CIs gain records, or are new.
    async fn regrouping_count(&self) -> usize {
        self.regroupings.len()
    }

    /// Those CIs, oldest first.
    async fn regroupings(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<Regrouping<'_>>> {
        Ok(self.regroupings.iter().take(count(first)?).map(|it| Regrouping::new(it, self.is_applied)).collect())
    }

    /// How many pairs of CIs are left in doubt.
    async fn doubt_count(&self) -> usize {
        self.doubts.len()
    }

    /// Those pairs, by the strongest key first.
    async fn doubts(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<Doubt<'_>>> {
        let doubts = self.doubts.iter().take(count(first)?);
        Ok(doubts.map(|doubt| Doubt { message: &doubt.message, cis: doubt.cis.map(ID::from) }).collect())
    }

    /// The layers that change.
    async fn layers(&self) -> &[LayerChange] {
        &self.layers
    }
}

impl<'a> Regrouping<'a> {
    fn new(plan: &'a plan::Regrouping, is_applied: bool) -> Self {
        let records = plan.records.iter();
        let records =
            records.map(|it| RegroupedRecord { layer: (&it.layer).into(), name: it.name.as_deref(), ci: it.ci.into() });
        let is_stored = is_applied || !plan.is_new;
        Self { ci: is_stored.then(|| plan.ci.into()), records: records.collect(), evidence: &plan.evidence }
    }
}
