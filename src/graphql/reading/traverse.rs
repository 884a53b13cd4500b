//! Walks along relations.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use stratigraph_model::{Code, Error, Result, View, check_count};
use stratigraph_query::{Follow, Walk};
use stratigraph_service::{ReachedCi, Viewer};

use super::cis::{AsOf, Ci, view};
use super::filter::CiFilter;
use super::relations::Relation;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::enums::Direction;
use crate::graphql::{FieldResult, Nullable, nullable, viewer};

const MAX_DEPTH: usize = 100;
pub const MAX_FOLLOWED: usize = 1000;

#[derive(Default)]
pub struct TraversalQuery;

/// Where a walk starts, and which relations it follows. It visits each CI once, so cycles are fine.
#[derive(InputObject)]
struct WalkInput {
    /// The CI at which it starts.
    from: ID,
    /// `OUTGOING` finds what the CI reaches, and `INCOMING` what it is reached from. By default both.
    direction: Option<Direction>,
    /// The predicates to follow. By default all.
    predicates: Option<Vec<String>>,
    /// In place of `predicates`: predicates that each have a direction of their own.
    follow: Option<Vec<FollowInput>>,
    /// The most relations in a row, up to 100.
    #[graphql(default = 10)]
    depth: i32,
    /// The view's layers; the first wins. By default all, by priority.
    layers: Option<Vec<ID>>,
    /// Reads the view as it was then.
    as_of: Option<AsOf>,
}

/// A predicate that a walk follows.
#[derive(InputObject)]
struct FollowInput {
    /// The predicate.
    predicate: String,
    /// The way in which it is followed. By default the walk's.
    direction: Option<Direction>,
}

/// A CI that a walk came to.
#[derive(SimpleObject)]
pub struct Reached {
    /// The CI.
    ci: Ci,
    /// How many relations lie on the shortest way to it.
    depth: usize,
    /// The last relation of that way.
    via: Relation,
}

#[Object]
impl TraversalQuery {
    /// The CIs that a walk comes to, nearest first, without the one at which it starts.
    async fn reach(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The walk.")] walk: WalkInput,
        #[graphql(name = "where", desc = "Only those that meet this condition. The walk goes on through the others.")]
        filter: Option<CiFilter>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Reached>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let filter = filter.map(CiFilter::parse).transpose()?.unwrap_or_default();
        let (view, walk) = walk.resolve(&viewer).await?;
        let found = viewer.reach(&view, walk, filter, paging.page()).await?;
        Ok(paging.numbered(found.reached.map(Reached::from)))
    }

    /// The fewest relations that lead to a CI, in order. Null if the walk does not get there.
    async fn shortest_path(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The walk.")] walk: WalkInput,
        #[graphql(desc = "The CI at which the path ends.")] to: ID,
    ) -> Nullable<Vec<Relation>> {
        let viewer = viewer(ctx);
        nullable(async {
            let (view, walk) = walk.resolve(&viewer).await?;
            let path = viewer.shortest_path(&view, walk, to.parse()?).await?;
            Ok(path.map(|path| path.into_iter().map(Relation).collect()))
        })
        .await
    }

    /// A Mermaid flowchart of the CIs that a walk comes to, with up to 500 relations among them. Links are dotted.
    async fn mermaid(&self, ctx: &Context<'_>, #[graphql(desc = "The walk.")] walk: WalkInput) -> FieldResult<String> {
        let viewer = viewer(ctx);
        let (view, walk) = walk.resolve(&viewer).await?;
        Ok(viewer.export_neighbourhood(&view, walk).await?)
    }
}

impl WalkInput {
    async fn resolve(self, viewer: &Arc<Viewer>) -> Result<(Arc<View>, Walk)> {
        let depth = checked_depth(self.depth)?;
        let follow =
            |predicate, own: Option<Direction>| Follow { predicate, direction: own.or(self.direction).map(Into::into) };
        let follow = match (self.predicates, self.follow) {
            (Some(_), Some(_)) => return Err(Error::invalid("give either it or predicates").at("follow")),
            (Some(predicates), None) => predicates.into_iter().map(|it| follow(Some(it), None)).collect(),
            (None, Some(given)) => given.into_iter().map(|it| follow(Some(it.predicate), it.direction)).collect(),
            (None, None) => vec![follow(None, None)],
        };
        check_count(follow.len(), MAX_FOLLOWED).map_err(|error| error.at("predicates"))?;
        let view = view(viewer, self.layers, self.as_of).await?;
        // A merge is followed only to a CI of the view, as the caller may not know any other.
        let from = self.from.parse()?;
        let start = viewer.ci(Arc::clone(&view), from).await?.map_or(from, |ci| ci.id());
        let ways = viewer.ways(&view, follow).await?;
        Ok((view, Walk { start, ways, depth, impact: None }))
    }
}

pub fn checked_depth(depth: i32) -> Result<usize> {
    match usize::try_from(depth) {
        Ok(depth @ ..=MAX_DEPTH) => Ok(depth),
        Ok(_) => Err(Error::new(Code::LimitExceeded, format_args!("a walk goes at most {MAX_DEPTH} deep")).at("depth")),
        Err(_) => Err(Error::invalid("it is negative").at("depth")),
    }
}

impl From<ReachedCi> for Reached {
    fn from(ReachedCi { ci, depth, via }: ReachedCi) -> Self {
        Self { ci: Ci(ci), depth, via: Relation(via) }
    }
}
