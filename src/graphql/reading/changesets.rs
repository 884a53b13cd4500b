//! Changesets and their changes.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, SimpleObject, Union};
use chrono::{DateTime, Utc};
use stratigraph_model::{self as model, Counts};
use stratigraph_service::{self as service, ChangeCursor, ChangeFilter, ChangeItem, ChangeSubject, Excerpt, Viewer};

use super::filter::CiFilter;
use super::values::Value;
use crate::graphql::connection::{Connection, Paging, count};
use crate::graphql::enums::{ChangeCause, ChangeKind};
use crate::graphql::objects::{Changeset, Layer, changeset_number};
use crate::graphql::{FieldResult, Nullable, chosen_layers, nullable, viewer};

#[derive(Default)]
pub struct ChangesetQuery;

/// How much one write changed.
#[derive(SimpleObject)]
pub struct ChangeCounts {
    /// New CIs.
    cis_created: usize,
    /// Attributes that the layer did not have.
    attributes_added: usize,
    /// Attributes that got another value or type.
    attributes_changed: usize,
    /// Attributes that the layer no longer has.
    attributes_removed: usize,
    /// Relations that the layer did not have.
    relations_added: usize,
    /// Relations that stay, with other attributes. The counts of attributes are only those of CIs.
    relations_changed: usize,
    /// Relations that the layer no longer has.
    relations_removed: usize,
}

/// How often one thing happened in a changeset.
#[derive(SimpleObject)]
struct ChangeTally {
    /// The attribute of CIs. Null for relations.
    attribute: Option<String>,
    /// The predicate of relations. Null for an attribute.
    predicate: Option<String>,
    /// What happened.
    kind: ChangeKind,
    /// How often.
    count: usize,
}

/// One difference that a write made.
#[derive(Union)]
pub enum Change {
    Attribute(AttributeChange),
    Relation(RelationChange),
}

/// An attribute that was added, changed or removed.
#[derive(SimpleObject)]
pub struct AttributeChange {
    /// What happened to it.
    kind: ChangeKind,
    /// Its CI. In a dry run, the ID of a CI that would be created is provisional.
    #[graphql(name = "ciID")]
    ci_id: ID,
    /// The CI's `__name` in this layer at the time, or else in today's default view.
    ci_name: Option<String>,
    /// The attribute's name.
    name: String,
    /// Null if it was added.
    before: Option<Value>,
    /// Null if it was removed.
    after: Option<Value>,
}

/// A relation that was added or removed, or whose attributes changed.
#[derive(SimpleObject)]
pub struct RelationChange {
    /// What happened to it.
    kind: ChangeKind,
    /// The CI at which it starts.
    #[graphql(name = "fromID")]
    from_id: ID,
    /// That CI's name, if it has one.
    from_name: Option<String>,
    /// What it says.
    predicate: String,
    /// Whether it is a mask, which hides that relation in lower layers.
    is_mask: bool,
    /// The CI at which it ends.
    #[graphql(name = "toID")]
    to_id: ID,
    /// That CI's name, if it has one.
    to_name: Option<String>,
    /// What tells it from other relations with the same ends and predicate.
    key: Option<String>,
    /// Its attributes that came, changed or went, in order of name.
    attributes: Vec<ValueChange>,
}

/// What happened to one attribute of a relation.
#[derive(SimpleObject)]
struct ValueChange {
    /// The attribute's name.
    name: String,
    /// Null if it was added.
    before: Option<Value>,
    /// Null if it was removed.
    after: Option<Value>,
}

impl From<service::ValueChange> for ValueChange {
    fn from(service::ValueChange { name, before, after }: service::ValueChange) -> Self {
        Self { name, before: before.map(Value), after: after.map(Value) }
    }
}

/// What a layer said about one CI went to another, with its relations.
#[derive(SimpleObject)]
pub struct RecordMove {
    /// The CI that it left.
    #[graphql(name = "fromID")]
    from_id: ID,
    /// The CI to which it went. In a dry run, the ID of a CI that would be created is provisional.
    #[graphql(name = "toID")]
    to_id: ID,
    /// Why an ingest moved it. Null if something else did.
    reason: Option<String>,
}

impl From<model::RecordMove> for RecordMove {
    fn from(model::RecordMove { from, to, reason, .. }: model::RecordMove) -> Self {
        Self { from_id: from.into(), to_id: to.into(), reason }
    }
}

#[Object]
impl ChangesetQuery {
    /// Changesets, newest first.
    async fn changesets(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only those of this layer.")] layer: Option<ID>,
        #[graphql(desc = "Only those of these layers.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Changeset>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let scope = viewer.scope(chosen_layers(layer, layers)?.as_deref()).await?;
        let page = viewer.changesets(&scope, paging.page()).await?;
        let nodes: Vec<_> = page.into_iter().map(|it| (it.number, Changeset::new(&viewer, it))).collect();
        Ok(paging.connection(nodes, async move { viewer.count_changesets(&scope).await }))
    }

    /// One changeset, or null if there is none with this ID.
    async fn changeset(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The changeset's ID.")] id: ID,
    ) -> Nullable<Changeset> {
        let viewer = viewer(ctx);
        let number = changeset_number(&id).ok()?;
        nullable(async { Ok(viewer.changeset(number).await?.map(|it| Changeset::new(&viewer, it))) }).await
    }
}

/// All that one write did to one layer.
#[Object]
impl Changeset {
    /// Its ID, which `asOf` takes.
    async fn id(&self) -> ID {
        self.changeset.number.into()
    }

    /// The layer that it changed.
    async fn layer(&self) -> FieldResult<Layer> {
        Ok(Layer::by_key(&self.viewer, self.changeset.layer).await?)
    }

    /// When it was committed. Only the changesets of one write, such as a merge, have the same time.
    async fn created_at(&self) -> DateTime<Utc> {
        self.changeset.created_at
    }

    /// Who wrote it.
    async fn author(&self) -> &str {
        &self.changeset.author
    }

    /// What made it. Null if it is from before the server noted that.
    async fn cause(&self) -> Option<ChangeCause> {
        self.changeset.cause.map(ChangeCause::from)
    }

    /// For a revert, the earliest changeset that it undid.
    #[graphql(name = "undoesID")]
    async fn undoes_id(&self) -> Option<ID> {
        self.changeset.undoes.map(ID::from)
    }

    /// How many records it moved from one CI to another.
    async fn move_count(&self) -> FieldResult<usize> {
        Ok(self.viewer.count_moves(&self.changeset).await?)
    }

    /// Those records. A merge or a split has one, which names the other CI.
    async fn moves(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
        #[graphql(desc = "Only those that left this CI, or came to it.")] ci: Option<ID>,
    ) -> FieldResult<Vec<RecordMove>> {
        let ci = ci.map(|id| id.parse()).transpose()?;
        Ok(self.viewer.moves(&self.changeset, ci, count(first)?).await?.into_iter().map(RecordMove::from).collect())
    }

    /// For the record of an erasure, the attribute that it took out of the layer and its history. Such a changeset
    /// lists no changes.
    async fn erased_attribute(&self) -> Option<&str> {
        self.changeset.erased.as_deref()
    }

    /// How much it changed.
    async fn counts(&self) -> ChangeCounts {
        self.changeset.counts.into()
    }

    /// How many changes it has of each kind, for each attribute and then each predicate.
    async fn tallies(&self) -> FieldResult<Vec<ChangeTally>> {
        let tally = |((subject, kind), count): ((ChangeSubject, model::ChangeKind), usize)| {
            let (attribute, predicate) = match subject {
                ChangeSubject::Attribute(name) => (Some(name), None),
                ChangeSubject::Predicate(name) => (None, Some(name)),
            };
            ChangeTally { attribute, predicate, kind: kind.into(), count }
        };
        Ok(self.viewer.tally_changes(&self.changeset).await?.into_iter().map(tally).collect())
    }

    /// Its changes: attributes by CI and name, then added and changed relations, then removed ones.
    async fn changes(
        &self,
        #[graphql(desc = "Only the changes of these attributes, on CIs and on relations.")] attributes: Option<
            Vec<String>,
        >,
        #[graphql(
            name = "where",
            desc = "Only those of CIs that meet this in the default view, just before or just after."
        )]
        filter: Option<CiFilter>,
        #[graphql(desc = "Only the changes of these kinds.")] kinds: Option<Vec<ChangeKind>>,
        #[graphql(desc = "Only the changes of relations with these predicates.")] predicates: Option<Vec<String>>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Change>> {
        let paging = Paging::<ChangeCursor>::new(first, after)?;
        let kinds = kinds.map(|kinds| kinds.into_iter().map(Into::into).collect());
        let filter = ChangeFilter { attributes, cis: filter.map(CiFilter::parse).transpose()?, kinds, predicates };
        let changes = self.viewer.changes(&self.changeset, &filter, paging.page()).await?;
        let nodes = changes.into_iter().map(|(cursor, item)| (cursor, item.into()));
        let viewer = Arc::clone(&self.viewer);
        let changeset = self.changeset.clone();
        Ok(paging.connection(nodes, async move { viewer.count_changes(&changeset, &filter).await }))
    }
}

impl From<Counts> for ChangeCounts {
    fn from(counts: Counts) -> Self {
        Self {
            cis_created: counts.cis_created,
            attributes_added: counts.attributes_added,
            attributes_changed: counts.attributes_changed,
            attributes_removed: counts.attributes_removed,
            relations_added: counts.relations_added,
            relations_changed: counts.relations_changed,
            relations_removed: counts.relations_removed,
        }
    }
}

impl From<ChangeItem> for Change {
    fn from(item: ChangeItem) -> Self {
        match item {
            ChangeItem::Attribute { kind, ci, ci_name, name, before, after } => Self::Attribute(AttributeChange {
                kind: kind.into(),
                ci_id: ci.into(),
                ci_name,
                name,
                before: before.map(Value),
                after: after.map(Value),
            }),
            ChangeItem::Relation { kind, edge, from_name, to_name, attributes } => Self::Relation(RelationChange {
                kind: kind.into(),
                from_id: edge.from.into(),
                from_name,
                predicate: edge.predicate().to_owned(),
                is_mask: edge.is_mask(),
                to_id: edge.to.into(),
                to_name,
                key: edge.key().map(str::to_owned),
                attributes: attributes.into_iter().map(ValueChange::from).collect(),
            }),
        }
    }
}

impl Change {
    /// Some changes of a delta, which need not be stored.
    pub async fn listed(viewer: &Viewer, delta: &model::Delta, excerpt: Excerpt) -> Vec<Self> {
        viewer.listed_changes(delta, excerpt).await.into_iter().map(Self::from).collect()
    }
}
