//! Merging duplicates, and parting what was wrongly joined.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use chrono::{DateTime, Utc};
use stratigraph_plan::{self as plan, Merge};
use stratigraph_service::{self as service, Excerpt, Viewer};

use crate::graphql::connection::count;
use crate::graphql::objects::{Changeset, Layer};
use crate::graphql::reading::changesets::{Change, ChangeCounts};
use crate::graphql::{FieldResult, preview_id, session, viewer};

#[derive(Default)]
pub struct MergeQuery;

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

/// A CI that was merged into another.
#[derive(SimpleObject)]
#[graphql(name = "MergedCI")]
struct MergedCi {
    /// The ID that it had, which `unmergeCI` takes.
    id: ID,
    /// The last name that it had.
    name: Option<String>,
    /// When it was merged.
    merged_at: DateTime<Utc>,
}

/// A CI that loses its last attribute in a layer.
#[derive(SimpleObject)]
struct Departure {
    /// Its ID.
    #[graphql(name = "ciID")]
    ci: ID,
    /// The name that it had there.
    name: Option<String>,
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
impl MergeQuery {
    /// The CIs that were merged into one and still are, oldest first.
    #[graphql(name = "mergedCIs")]
    async fn merged_cis(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The ID of the CI that stayed.")] into: ID,
    ) -> FieldResult<Vec<MergedCi>> {
        let merged = viewer(ctx).merged_cis(into.parse()?).await?.into_iter();
        Ok(merged.map(|it| MergedCi { id: it.id.into(), name: it.name, merged_at: it.merged_at }).collect())
    }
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
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<Vec<LayerChange>> {
        let admin = session(ctx).admin()?.held_to(preview_id(preview)?);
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
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<SplitReport> {
        let admin = session(ctx).admin()?.held_to(preview_id(preview)?);
        let split = admin.split(id.parse()?, &layer, dry_run).await?;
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
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<Vec<LayerChange>> {
        let admin = session(ctx).admin()?.held_to(preview_id(preview)?);
        let parts = admin.unmerge(id.parse()?, dry_run).await?;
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

    /// Only for a dry run. Given to the real write, it holds that to what this has shown, in all its layers.
    #[graphql(name = "previewID")]
    async fn preview_id(&self) -> Option<ID> {
        self.part.preview.map(ID::from)
    }

    /// For a dry run of `createCI`, `updateCIs` or `correctField`: new findings, and CIs that leave their kind or team.
    async fn warnings(&self) -> &[String] {
        &self.part.warnings
    }

    /// The CIs that it creates. In a dry run, their IDs are provisional.
    #[graphql(name = "createdIDs")]
    async fn created_ids(&self) -> Vec<ID> {
        self.part.delta.created.iter().map(ID::from).collect()
    }

    /// The differences.
    async fn changes(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
        #[graphql(desc = "How many to leave out before those.", default)] skip: u32,
        #[graphql(desc = "Puts what is removed before all else.", default)] removals_first: bool,
    ) -> FieldResult<Vec<Change>> {
        let excerpt = Excerpt { skip: skip as usize, first: count(first)?, removals_first };
        Ok(Change::listed(&self.viewer, &self.part.delta, excerpt).await)
    }

    /// How many CIs lose their last attribute in the layer.
    async fn departure_count(&self) -> usize {
        self.part.delta.departures().count()
    }

    /// Those CIs.
    async fn departures(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
        #[graphql(desc = "How many to leave out before those.", default)] skip: u32,
    ) -> FieldResult<Vec<Departure>> {
        let wanted = service::Departure::all_in(&self.part.delta).skip(skip as usize).take(count(first)?);
        Ok(wanted.map(|it| Departure { ci: it.ci.into(), name: it.name }).collect())
    }
}
