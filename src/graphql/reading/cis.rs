//! CIs in a view, with their attributes and relations.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, OneofObject};
use chrono::{DateTime, Utc};
use stratigraph_model::{CiId, Code, Page, Result, View};
use stratigraph_query::question::Question;
use stratigraph_query::{CiCursor, Follow, RelationQuery};
use stratigraph_service::{self as service, Moment, Viewer};

use super::attributes::{Attribute, Holder};
use super::filter::{CiFilter, CiOrder};
use super::relations::{EdgeCursor, Relation};
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::curation::seen::Source;
use crate::graphql::enums::Direction;
use crate::graphql::in_order::{AtOnce, InOrder};
use crate::graphql::objects::{Layer, changeset_number};
use crate::graphql::{FieldResult, Nullable, ids, nullable, viewer};

#[derive(Default)]
pub struct CiQuery;

pub struct Ci(pub service::Ci);

/// A moment in the past.
#[derive(OneofObject)]
pub enum AsOf {
    /// Just after this changeset, of whichever layer.
    Changeset(ID),
    /// At this time.
    Time(DateTime<Utc>),
}

#[Object]
impl CiQuery {
    /// The CIs of a view, by default in order of ID, which is the order of their creation.
    async fn cis(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(name = "where", desc = "Only those that meet this condition.")] filter: Option<CiFilter>,
        #[graphql(desc = "Puts them in the order of one or several attributes.")] order_by: Option<CiOrder>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<InOrder<Ci>>> {
        let viewer = viewer(ctx);
        let paging = Paging::<CiCursor>::new(first, after)?;
        let view = view(&viewer, layers, as_of).await?;
        if filter.is_some() || order_by.is_some() {
            let question = Question {
                order: order_by.map(CiOrder::into_parts).unwrap_or_default(),
                ..Question::of(filter.map(CiFilter::parse).transpose()?.unwrap_or_default())
            };
            let found = viewer.search(view, &question, paging.page()).await?;
            return Ok(paging.listed(found.map(|(cursor, ci)| (cursor, InOrder(Ci(ci))))));
        }
        let Page { after, limit } = paging.page();
        let page = Page { after: after.map(|cursor| cursor.ci.0), limit };
        let cis = viewer.cis(Arc::clone(&view), page).await?.into_iter();
        let nodes = cis.map(|ci| (CiCursor { marks: Vec::new(), ci: ci.id() }, InOrder(Ci(ci))));
        Ok(paging.connection(nodes, async move { viewer.count_cis(&view).await }))
    }

    /// One CI, or null if it has no visible attribute and no relation in the view.
    async fn ci(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI's UUID.")] id: ID,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
    ) -> Nullable<Ci> {
        let viewer = viewer(ctx);
        nullable(async {
            let view = view(&viewer, layers, as_of).await?;
            match id.parse::<CiId>() {
                Err(error) if error.code == Code::NotFound => Ok(None),
                id => Ok(viewer.ci(view, id?).await?.map(Ci)),
            }
        })
        .await
    }
}

pub async fn view(viewer: &Viewer, layers: Option<Vec<ID>>, as_of: Option<AsOf>) -> Result<Arc<View>> {
    let moment = as_of.map(AsOf::moment).transpose()?;
    viewer.view(layers.map(ids).as_deref(), moment).await.map(Arc::new)
}

impl AsOf {
    pub fn moment(self) -> Result<Moment> {
        match self {
            Self::Changeset(id) => changeset_number(&id).map(Moment::AfterChangeset),
            Self::Time(time) => Ok(Moment::At(time)),
        }
    }
}

/// A configuration item, such as a host, a user or a disk, as one view shows it.
#[Object(name = "CI")]
impl Ci {
    /// A UUIDv7 that never changes.
    async fn id(&self) -> ID {
        self.0.id().into()
    }

    /// The value of `__name`.
    async fn name(&self) -> Nullable<&str> {
        nullable(async { Ok(self.0.state().await?.display_name()) }).await
    }

    /// Its visible attributes, in order of name.
    async fn attributes(
        &self,
        #[graphql(desc = "Only these.")] names: Option<Vec<String>>,
    ) -> FieldResult<Vec<AtOnce<Attribute>>> {
        Ok(self.holder().visible_attributes(names).await?)
    }

    /// One attribute, or null if it is missing or masked.
    async fn attribute(&self, #[graphql(desc = "The attribute's name.")] name: String) -> Nullable<AtOnce<Attribute>> {
        nullable(self.holder().visible_attribute(&name)).await
    }

    /// The masks that hide attributes of it, in order of name. Their `overridden` has what they hide.
    async fn masks(&self) -> FieldResult<Vec<Attribute>> {
        Ok(self.holder().masks().await?)
    }

    /// The view's layers that have attributes or relations of it, with when each last saw it.
    async fn sources(&self) -> FieldResult<Vec<Source>> {
        let viewer = &self.0.batch.viewer;
        let source =
            |it: &service::Source| Source { layer: Layer::new(viewer, Arc::clone(&it.layer)), last_seen: it.last_seen };
        Ok(self.0.sources().await?.iter().map(source).collect())
    }

    /// Its relations in any layer of the view, and those that links derive.
    async fn relations(
        &self,
        #[graphql(desc = "Only those that point this way.")] direction: Option<Direction>,
        #[graphql(desc = "Only those with this predicate.")] predicate: Option<String>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<InOrder<Connection<InOrder<Relation>>>> {
        let paging = Paging::<EdgeCursor>::new(first, after)?;
        let Page { after, limit } = paging.page();
        let query = RelationQuery {
            follow: Follow { predicate, direction: direction.map(Into::into) },
            page: Page { after: after.map(|EdgeCursor(edge)| edge), limit },
        };
        let found = self.0.relations(query).await?;
        let listing = found.map(|relation| (EdgeCursor(relation.found().edge.clone()), InOrder(Relation(relation))));
        Ok(InOrder(paging.listed(listing)))
    }
}

impl Ci {
    pub fn holder(&self) -> Holder {
        Holder::Ci(self.0.clone())
    }
}
