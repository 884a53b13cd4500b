//! A CI's history, and differences between views.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use stratigraph_model::{Code, Error};
use stratigraph_service::{self as service, ChangeFilter};

use super::changesets::Change;
use super::cis::{AsOf, view};
use super::filter::CiFilter;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::objects::Changeset;
use crate::graphql::{FieldResult, ci_ids, viewer};

/// A removed CI costs several statements.
const MAX_NAMES: usize = 200;

#[derive(Default)]
pub struct HistoryQuery;

/// One change of a CI.
#[derive(SimpleObject)]
struct HistoryEntry {
    /// The write that made it, with its layer, time and author.
    changeset: Changeset,
    /// What it was.
    change: Change,
}

/// Some layers, now or in the past.
#[derive(Default, InputObject)]
struct ViewInput {
    /// The layers; the first wins. By default all, by priority.
    layers: Option<Vec<ID>>,
    /// The moment. By default now.
    as_of: Option<AsOf>,
}

#[Object]
impl HistoryQuery {
    /// A name for each CI, even if it was removed: today's in the default view, or else the last that it had.
    async fn last_names(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CIs' IDs, up to 200.")] cis: Vec<ID>,
    ) -> FieldResult<Vec<Option<String>>> {
        if cis.len() > MAX_NAMES {
            return Err(Error::new(Code::LimitExceeded, format_args!("it takes at most {MAX_NAMES} IDs"))
                .at("cis")
                .into());
        }
        Ok(viewer(ctx).last_names(ci_ids(&cis)?).await?)
    }

    /// The changes of one CI's attributes and relations, newest first.
    async fn history(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI's ID.")] ci: ID,
        #[graphql(desc = "Only the changes of this attribute, which are its past values.")] attribute: Option<String>,
        #[graphql(desc = "Only the changes in these layers.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<HistoryEntry>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let view = view(&viewer, layers, None).await?;
        let found = viewer.history(&view, ci.parse()?, attribute.as_deref(), paging.page()).await?;
        Ok(paging.listed(found.map(|service::HistoryEntry { cursor, changeset, change }| {
            (cursor, HistoryEntry { changeset: Changeset::new(&viewer, changeset), change: change.into() })
        })))
    }

    /// What turns one view into another: visible attributes by CI and name, then added and removed relations.
    async fn diff(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The view before.")] from: ViewInput,
        #[graphql(desc = "The view after. By default all layers, now.")] to: Option<ViewInput>,
        #[graphql(desc = "Only the changes of these attributes, on CIs and on relations.")] attributes: Option<
            Vec<String>,
        >,
        #[graphql(name = "where", desc = "Only the changes of CIs that meet this condition in either view.")]
        filter: Option<CiFilter>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Change>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let to = to.unwrap_or_default();
        let from = view(&viewer, from.layers, from.as_of).await?;
        let to = view(&viewer, to.layers, to.as_of).await?;
        let filter =
            ChangeFilter { attributes, cis: filter.map(CiFilter::parse).transpose()?, ..ChangeFilter::default() };
        let found = viewer.diff([&from, &to], &filter, paging.page()).await?;
        Ok(paging.numbered(found.map(Change::from)))
    }
}
