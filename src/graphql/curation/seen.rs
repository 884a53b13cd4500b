//! When sources last saw CIs, and expiry.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, SimpleObject};
use chrono::{DateTime, Utc};
use stratigraph_service::{Excerpt, Expired, Expiry, Viewer};

use crate::graphql::connection::count;
use crate::graphql::objects::{Changeset, Layer};
use crate::graphql::reading::changesets::{Change, ChangeCounts};
use crate::graphql::{FieldResult, session, viewer};

#[derive(Default)]
pub struct ExpiryMutation;

/// A layer that has attributes or relations of a CI.
#[derive(SimpleObject)]
#[graphql(name = "CISource")]
pub struct Source {
    /// The layer.
    pub layer: Layer,
    /// When an ingest last reported the CI, changed or not. Null for a manual layer, and under `asOf`.
    pub last_seen: Option<DateTime<Utc>>,
}

struct ExpiryReport {
    viewer: Arc<Viewer>,
    expired: Expired,
}

#[Object]
impl ExpiryMutation {
    /// Removes from a layer the CIs that it has not seen for some days, with their relations, as one changeset.
    /// Fails with `CONFLICT` while the last run of its source is a failure.
    async fn expire(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer's ID.")] layer: ID,
        #[graphql(desc = "For how many days a CI may go unreported.")] days: u16,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
        #[graphql(
            desc = "Fails with `REMOVAL_LIMIT` if a larger share of the layer would go. By default its setting, or else \
                    that of expiry: five CIs or more may not go if fewer than half are then left."
        )]
        max_removal_percent: Option<f64>,
    ) -> FieldResult<ExpiryReport> {
        let expired = session(ctx).writer(&layer)?.expire(Expiry { days, dry_run, max_removal_percent }).await?;
        Ok(ExpiryReport { viewer: viewer(ctx), expired })
    }
}

/// What an expiry removed, or in a dry run would remove.
#[Object]
impl ExpiryReport {
    /// How many CIs leave the layer.
    async fn ci_count(&self) -> usize {
        self.expired.ci_count
    }

    /// How many others were not seen either, and stay because their source has tried to read them and could not.
    async fn spared_count(&self) -> usize {
        self.expired.spared_count
    }

    /// Null for a dry run, and when nothing has expired.
    async fn changeset(&self) -> Option<Changeset> {
        self.expired.change.changeset.clone().map(|changeset| Changeset::new(&self.viewer, changeset))
    }

    /// How much goes.
    async fn counts(&self) -> ChangeCounts {
        self.expired.change.delta.counts().into()
    }

    /// What goes.
    async fn changes(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<Change>> {
        Ok(Change::listed(&self.viewer, &self.expired.change.delta, Excerpt::first(count(first)?)).await)
    }
}
