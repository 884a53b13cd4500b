//! Walks along relations.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::cis::{AsOf, Ci, Relation, view};
use super::connection::{Connection, Paging};
use super::enums::Direction;
use super::{Nullable, nullable, session};
use crate::model::{Code, Error, Result};
use crate::service::{Session, Walk};

const MAX_DEPTH: usize = 100;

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
    /// The most relations in a row, up to 100.
    #[graphql(default = 10)]
    depth: i32,
    /// The view's layers; the first wins. By default all, by priority.
    layers: Option<Vec<ID>>,
    /// Reads the view as it was then.
    as_of: Option<AsOf>,
}

/// A CI that a walk came to.
#[derive(SimpleObject)]
struct Reached {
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
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> Result<Connection<Reached>> {
        let (walk, paging) = (walk.resolve(session(ctx)).await?, Paging::new(first, after)?);
        let (page, total) = session(ctx).reach(&walk, paging.skip(), paging.limit()).await?;
        Ok(paging
            .slice(page.into_iter().map(|(depth, ci, via)| Reached { ci: Ci(ci), depth, via: Relation(via) }), total))
    }

    /// The fewest relations that lead to a CI, in order. Null if the walk does not get there.
    async fn shortest_path(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The walk.")] walk: WalkInput,
        #[graphql(desc = "The CI at which the path ends.")] to: ID,
    ) -> Nullable<Vec<Relation>> {
        nullable(async {
            let path = session(ctx).shortest_path(&walk.resolve(session(ctx)).await?, to.parse()?).await?;
            Ok(path.map(|path| path.into_iter().map(Relation).collect()))
        })
        .await
    }

    /// A Mermaid flowchart of the CIs that a walk comes to, with up to 500 relations among them.
    async fn mermaid(&self, ctx: &Context<'_>, #[graphql(desc = "The walk.")] walk: WalkInput) -> Result<String> {
        session(ctx).export_neighbourhood(&walk.resolve(session(ctx)).await?).await
    }
}

impl WalkInput {
    async fn resolve(self, session: &Session) -> Result<Walk> {
        let depth = usize::try_from(self.depth).map_err(|_| Error::invalid("depth: it is negative"))?;
        if depth > MAX_DEPTH {
            return Err(Error::new(Code::LimitExceeded, format_args!("depth: a walk goes at most {MAX_DEPTH} deep")));
        }
        let view = view(session, self.layers, self.as_of).await?;
        let start = session.current_ids(&view, vec![self.from.parse()?]).await?[0];
        Ok(Walk { view, start, direction: self.direction.map(Into::into), predicates: self.predicates, depth })
    }
}
