//! Questions about a whole view.

use async_graphql::{Context, ID, Object, SimpleObject};
use stratigraph_model::{Listing, check_count};
use stratigraph_query::NameUse;
use stratigraph_service::{Duplicates, StatedEdge};

use super::attributes::Attribute;
use super::cis::{AsOf, Ci, view};
use super::relations::Relation;
use crate::graphql::connection::{Connection, MAX_PAGE, Paging};
use crate::graphql::enums::ValueType;
use crate::graphql::in_order::{AtOnce, InOrder};
use crate::graphql::objects::Layer;
use crate::graphql::{FieldResult, ci_ids, viewer};

#[derive(Default)]
pub struct SurveyQuery;

/// The name of some attributes in a view.
#[derive(SimpleObject)]
struct AttributeName {
    /// The name.
    name: String,
    /// How many CIs show such an attribute.
    count: usize,
    /// The types of their values.
    types: Vec<ValueType>,
}

/// The predicate of some relations in a view.
#[derive(SimpleObject)]
struct Predicate {
    /// The predicate.
    name: String,
    /// How many relations have it.
    count: usize,
}

/// An attribute for which layers have different values.
#[derive(SimpleObject)]
struct Disagreement {
    /// Its CI.
    ci: Ci,
    /// The value that wins. Its `overridden` has the others.
    attribute: Attribute,
}

/// CIs that may be one thing.
#[derive(SimpleObject)]
struct DuplicateGroup {
    /// What they share, in lower case and in the order of the attributes.
    values: Vec<String>,
    /// The CIs, oldest first.
    cis: Vec<Ci>,
}

/// A manual layer's mask, which hides a relation in the layers below.
#[derive(SimpleObject)]
struct RelationMask {
    /// The CI at which that relation starts.
    #[graphql(name = "fromID")]
    from: ID,
    /// What it says.
    predicate: String,
    /// The CI at which it ends.
    #[graphql(name = "toID")]
    to: ID,
    /// A mask without one hides the relations of all keys.
    key: Option<String>,
    /// The layer that has the mask.
    layer: Layer,
}

#[Object]
impl SurveyQuery {
    /// The names of a view's visible attributes, in order.
    async fn attribute_names(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
    ) -> FieldResult<Vec<AttributeName>> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, as_of).await?;
        let names = viewer.attribute_names(&view).await?.into_iter();
        Ok(names
            .map(|(name, NameUse { count, kinds })| AttributeName {
                name: name.into(),
                count,
                types: kinds.into_iter().map(Into::into).collect(),
            })
            .collect())
    }

    /// The predicates of a view's relations, in order.
    async fn predicates(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
    ) -> FieldResult<Vec<Predicate>> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, as_of).await?;
        let counts = viewer.predicates(&view).await?;
        Ok(counts.into_iter().map(|(name, count)| Predicate { name: name.into(), count }).collect())
    }

    /// The visible attributes whose layers differ in more than the type, by CI and name.
    async fn disagreements(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(desc = "Only attributes with these names. By default all but our own, such as `_key`.")]
        names: Option<Vec<String>>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Disagreement>> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, as_of).await?;
        let paging = Paging::new(first, after)?;
        let found = viewer.disagreements(view, names, paging.page()).await?;
        let mut nodes = Vec::new();
        for (ci, name) in found.items {
            let ci = Ci(ci);
            nodes.extend(
                ci.holder().visible_attribute(&name).await?.map(|AtOnce(attribute)| Disagreement { ci, attribute }),
            );
        }
        Ok(paging.numbered(Listing { items: nodes, total: found.total }))
    }

    /// The groups of CIs that share their values of some attributes, in any letter case, placeholders aside.
    async fn duplicates(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The attributes that must all agree.")] attributes: Vec<String>,
        #[graphql(
            desc = "Leaves out the CIs to which one source gives the same values, and those that differ from all the others in `_class`, `cloud_id`, `purl` or `version`.",
            default
        )]
        only_suspects: bool,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<DuplicateGroup>> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, None).await?;
        let paging = Paging::new(first, after)?;
        let found = viewer.duplicates(view, attributes, only_suspects, paging.page()).await?;
        let group = |Duplicates { values, cis }| DuplicateGroup { values, cis: cis.into_iter().map(Ci).collect() };
        Ok(paging.numbered(found.map(group)))
    }

    /// The CIs that have corrections in manual layers, and that no source reports any more.
    async fn orphans(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<InOrder<Ci>>> {
        let paging = Paging::new(first, after)?;
        let found = viewer(ctx).orphans(paging.page()).await?;
        Ok(paging.numbered(found.map(Ci).map(InOrder)))
    }

    /// The masks of manual layers that hide relations to some CIs or from them.
    async fn relation_masks(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CIs' IDs, up to 10,000.")] cis: Vec<ID>,
    ) -> FieldResult<Vec<RelationMask>> {
        check_count(cis.len(), MAX_PAGE).map_err(|error| error.at("cis"))?;
        let viewer = viewer(ctx);
        let mut masks = Vec::new();
        for StatedEdge { layer, edge, .. } in viewer.relation_masks(&ci_ids(&cis)?).await? {
            masks.push(RelationMask {
                from: edge.from.into(),
                predicate: edge.predicate().to_owned(),
                to: edge.to.into(),
                key: edge.key().map(str::to_owned),
                layer: Layer::by_key(&viewer, layer).await?,
            });
        }
        Ok(masks)
    }

    /// The relations that a source once stated, and that only manual layers still do, as after a correction of an attribute.
    async fn orphaned_relations(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<InOrder<Relation>>> {
        let paging = Paging::new(first, after)?;
        let found = viewer(ctx).orphaned_relations(paging.page()).await?;
        Ok(paging.numbered(found.map(Relation).map(InOrder)))
    }
}
