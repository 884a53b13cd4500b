//! CIs in a view, with their attributes and relations.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use async_graphql::{Context, ID, Object, OneofObject};
use chrono::{DateTime, Utc};
use foldhash::HashSet;
use futures_util::future::try_join_all;
use stratigraph_model::{
    self as model, CiId, CiState, Code, Edge, LayerKey, Name, Page, Record, Result, View, visible_record,
};
use stratigraph_query::question::Question;
use stratigraph_query::{CiCursor, Follow, RelationQuery};
use stratigraph_service::{self as service, Moment, RelationView, Viewer};

use super::filter::{CiFilter, CiOrder};
use super::values::Value;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::curation::seen::Source;
use crate::graphql::enums::Direction;
use crate::graphql::objects::{Changeset, Layer, changeset_number};
use crate::graphql::{FieldResult, Nullable, ids, nullable, viewer};

#[derive(Default)]
pub struct CiQuery;

pub struct Ci(pub service::Ci);

pub struct Attribute {
    ci: service::Ci,
    name: Name,
    /// The place of its layer among those that have attributes of the CI.
    place: usize,
    layer: LayerKey,
    value: Value,
}

pub struct Relation(pub RelationView);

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
    ) -> FieldResult<Connection<Ci>> {
        let viewer = viewer(ctx);
        let paging = Paging::<CiCursor>::new(first, after)?;
        let view = view(&viewer, layers, as_of).await?;
        if filter.is_some() || order_by.is_some() {
            let question = Question {
                order: order_by.map(CiOrder::into_parts).unwrap_or_default(),
                ..Question::of(filter.map(CiFilter::parse).transpose()?.unwrap_or_default())
            };
            let found = viewer.search(view, &question, paging.page()).await?;
            return Ok(paging.listed(found.map(|(cursor, ci)| (cursor, Ci(ci)))));
        }
        let Page { after, limit } = paging.page();
        let page = Page { after: after.map(|cursor| cursor.ci.0), limit };
        let cis = viewer.cis(Arc::clone(&view), page).await?.into_iter();
        let nodes = cis.map(|ci| (CiCursor { marks: Vec::new(), ci: ci.id() }, Ci(ci)));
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
    ) -> FieldResult<Vec<Attribute>> {
        let names: Option<HashSet<String>> = names.map(HashSet::from_iter);
        let state = self.0.state().await?;
        let visible = visible_record(state.records());
        let wanted = visible.iter().filter(|(name, _)| names.as_ref().is_none_or(|names| names.contains(*name)));
        // Each layer's record is passed once, as all are in order of name.
        let mut layers: Vec<_> = state.records().map(|record| record.iter().peekable()).collect();
        let attribute = |(name, value): (&str, model::Value)| {
            let place = layers.iter_mut().position(|layer| {
                while layer.next_if(|(each, _)| *each < name).is_some() {}
                layer.peek().is_some_and(|(each, _)| *each == name)
            })?;
            Some(Attribute::new(&self.0, state, place, name, value))
        };
        Ok(wanted.filter_map(attribute).collect())
    }

    /// One attribute, or null if it is missing or masked.
    async fn attribute(&self, #[graphql(desc = "The attribute's name.")] name: String) -> Nullable<Attribute> {
        nullable(self.visible_attribute(&name)).await
    }

    /// The masks that hide attributes of it, in order of name. Their `overridden` has what they hide.
    async fn masks(&self) -> FieldResult<Vec<Attribute>> {
        let state = self.0.state().await?;
        let masks = state.records().flat_map(Record::iter).filter(|(_, value)| value.is_mask());
        let hidden: BTreeSet<&str> = masks.map(|(name, _)| name).filter(|name| state.get(name).is_none()).collect();
        Ok(hidden.into_iter().filter_map(|name| Attribute::stack(&self.0, state, name, 0).next()).collect())
    }

    /// The view's layers that have attributes or relations of it, with when each last saw it.
    async fn sources(&self) -> FieldResult<Vec<Source>> {
        let viewer = &self.0.batch.viewer;
        let source =
            |it: &service::Source| Source { layer: Layer::new(viewer, Arc::clone(&it.layer)), last_seen: it.last_seen };
        Ok(self.0.sources().await?.iter().map(source).collect())
    }

    /// Its relations in any layer of the view.
    async fn relations(
        &self,
        #[graphql(desc = "Only those that point this way.")] direction: Option<Direction>,
        #[graphql(desc = "Only those with this predicate.")] predicate: Option<String>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Relation>> {
        let paging = Paging::<EdgeCursor>::new(first, after)?;
        let Page { after, limit } = paging.page();
        let query = RelationQuery {
            follow: Follow { predicate, direction: direction.map(Into::into) },
            page: Page { after: after.map(|EdgeCursor(edge)| edge), limit },
        };
        let found = self.0.relations(query).await?;
        Ok(paging.listed(found.map(|relation| (EdgeCursor(relation.edge.clone()), Relation(relation)))))
    }
}

impl Ci {
    pub async fn visible_attribute(&self, name: &str) -> Result<Option<Attribute>> {
        let state = self.0.state().await?;
        Ok(state.get(name).and_then(|_| Attribute::stack(&self.0, state, name, 0).next()))
    }
}

impl Attribute {
    fn new(ci: &service::Ci, state: &CiState, place: usize, name: &str, value: model::Value) -> Self {
        Self { ci: ci.clone(), name: name.into(), place, layer: state.layers[place].0, value: Value(value.into()) }
    }

    /// What one layer says about it.
    pub fn in_layer(ci: &service::Ci, state: &CiState, name: &str, layer: LayerKey) -> Option<Self> {
        Self::stack(ci, state, name, 0).find(|attribute| attribute.layer == layer)
    }

    /// What the layers say about it, from the one at `first` down.
    fn stack(ci: &service::Ci, state: &CiState, name: &str, first: usize) -> impl Iterator<Item = Self> {
        let records = state.records().enumerate().skip(first);
        records.filter_map(move |(place, record)| Some(Self::new(ci, state, place, name, record.get(name)?)))
    }
}

/// One layer's value for one name.
#[Object]
impl Attribute {
    /// Its name.
    async fn name(&self) -> &str {
        &self.name
    }

    /// Its value.
    async fn value(&self) -> &Value {
        &self.value
    }

    /// The layer that says so.
    async fn layer(&self) -> FieldResult<Layer> {
        Ok(Layer::by_key(&self.ci.batch.viewer, self.layer).await?)
    }

    /// The changeset that wrote this value.
    async fn changeset(&self) -> FieldResult<Changeset> {
        Ok(Changeset::new(&self.ci.batch.viewer, self.ci.changeset(self.layer, &self.name).await?))
    }

    /// What the view's lower layers say, in order.
    async fn overridden(&self) -> FieldResult<Vec<Attribute>> {
        Ok(Self::stack(&self.ci, self.ci.state().await?, &self.name, self.place + 1).collect())
    }
}

/// A directed link between two CIs.
#[Object]
impl Relation {
    /// The CI at which it starts.
    async fn from(&self) -> Ci {
        Ci(self.0.from.clone())
    }

    /// What it says, such as `runs_on`.
    async fn predicate(&self) -> &str {
        &self.0.edge.predicate
    }

    /// The CI at which it ends.
    async fn to(&self) -> Ci {
        Ci(self.0.to.clone())
    }

    /// The layers of the view that state it.
    async fn layers(&self) -> FieldResult<Vec<Layer>> {
        Ok(try_join_all(self.0.layers().into_iter().map(|key| Layer::by_key(&self.0.from.batch.viewer, key))).await?)
    }
}

#[derive(Clone)]
pub struct EdgeCursor(Edge);

impl fmt::Display for EdgeCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.0.from.0, self.0.predicate, self.0.to.0)
    }
}

impl FromStr for EdgeCursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (from, rest) = text.split_once('-').unwrap_or_default();
        let (predicate, to) = rest.split_once('-').unwrap_or_default();
        Ok(Self(Edge { from: CiId(from.parse()?), predicate: predicate.into(), to: CiId(to.parse()?) }))
    }
}
