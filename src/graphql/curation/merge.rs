//! Merging duplicates, and parting what was wrongly joined.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use stratigraph_plan::{self as plan, Merge};
use stratigraph_service::{self as service, Viewer};

use crate::graphql::connection::count;
use crate::graphql::objects::{Changeset, Layer};
use crate::graphql::reading::changesets::{Change, ChangeCounts};
use crate::graphql::{FieldResult, session, viewer};

#[derive(Default)]
pub struct MergeMutation;

pub struct LayerChange {
    pub viewer: Arc<Viewer>,
    pub part: service::LayerChange,
}

/// What a split does.
#[derive(SimpleObject)]
struct SplitReport {
    /// The new CI. Null for a dry run.
    #[graphql(name = "ciID")]
    ci: Option<ID>,
    /// What changes in the layer.
    change: LayerChange,
}

/// One of the two CIs of a merge.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "plan::Side")]
enum MergeSide {
    /// The CI that goes.
    From,
    /// The CI that stays.
    Into,
}

#[Object]
impl MergeMutation {
    /// Moves all that every layer says about one CI onto another, all at once, with a changeset for each
    /// layer. The old ID then leads to the new one.
    #[graphql(name = "mergeCIs")]
    async fn merge_cis(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI that goes.")] from: ID,
        #[graphql(desc = "The CI that stays.")] into: ID,
        #[graphql(desc = "Whose value stays where one layer has two. Without it, that is a `CONFLICT`.")]
        prefer: Option<MergeSide>,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
    ) -> FieldResult<Vec<LayerChange>> {
        let admin = session(ctx).admin()?;
        let merge = Merge { from: from.parse()?, into: into.parse()?, prefer: prefer.map(Into::into) };
        let parts = admin.merge(merge, dry_run).await?;
        let viewer = viewer(ctx);
        Ok(parts.into_iter().map(|part| LayerChange { viewer: Arc::clone(&viewer), part }).collect())
    }

    /// Moves all that one layer says about a CI to a new CI. `reconcile` then leaves the two apart.
    #[graphql(name = "splitCI")]
    async fn split_ci(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI.")] id: ID,
        #[graphql(desc = "The layer whose record does not belong on it.")] layer: ID,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
    ) -> FieldResult<SplitReport> {
        let split = session(ctx).admin()?.split(id.parse()?, &layer, dry_run).await?;
        let change = LayerChange { viewer: viewer(ctx), part: split.change };
        Ok(SplitReport { ci: (!dry_run).then(|| split.new_ci.into()), change })
    }

    /// Undoes a merge, at any later time. Each layer's record goes back as it now is, and `reconcile` then leaves
    /// the two CIs apart.
    #[graphql(name = "unmergeCI")]
    async fn unmerge_ci(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The ID of the CI that went.")] id: ID,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
    ) -> FieldResult<Vec<LayerChange>> {
        let parts = session(ctx).admin()?.unmerge(id.parse()?, dry_run).await?;
        let viewer = viewer(ctx);
        Ok(parts.into_iter().map(|part| LayerChange { viewer: Arc::clone(&viewer), part }).collect())
    }
}

/// What a merge, a split or another change by hand does to one layer.
#[Object(name = "LayerMerge")]
impl LayerChange {
    /// The layer.
    async fn layer(&self) -> Layer {
        Layer::new(&self.viewer, Arc::clone(&self.part.layer))
    }

    /// Null for a dry run.
    async fn changeset(&self) -> Option<Changeset> {
        self.part.changeset.clone().map(|changeset| Changeset::new(&self.viewer, changeset))
    }

    /// How much differs.
    async fn counts(&self) -> ChangeCounts {
        self.part.delta.counts().into()
    }

    /// The differences.
    async fn changes(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<Change>> {
        Ok(Change::first_of(&self.viewer, &self.part.delta, count(first)?).await)
    }
}
