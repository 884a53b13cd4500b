//! A CI as its kind shows it.

use std::sync::{Arc, PoisonError};

use async_graphql::dynamic::{Field, FieldFuture, FieldValue, Object, ResolverContext, Type, TypeRef};
use stratigraph_model::{Changeset, CiState, Error, Listing, Page, Result};
use stratigraph_query::kinds::{KindField, KindRelation, edge_field_name};
use stratigraph_query::question::Where;
use stratigraph_query::{LAST_SEEN, Related};
use stratigraph_service::{Ci, RelatedCi};

use super::arguments::{argument, described, paging, with_paging};
use super::connection::{Edge, Reached};
use super::edges::{EndCursor, WHERE_EDGE};
use super::{KindRef, TypedView, conditions, connection, later, null_on_error, plain_field, scalars, value};

pub struct Node {
    pub ci: Ci,
    pub typed_view: Arc<TypedView>,
}

/// What a field gives of the CIs to which a relation leads.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Node,
    Edge,
    List,
}

/// Where a field's value comes from.
struct Origin {
    layer: String,
    attribute: String,
    changeset: Changeset,
}

pub fn object(kind: &KindRef) -> Type {
    let id = || TypeRef::named_nn(TypeRef::ID);
    let own = [
        plain_field("id", id(), "It differs between views, so that a cache does not mix them.", |node: &Node| {
            value(format!("{}{}", node.ci.id(), node.typed_view.id_suffix))
        }),
        plain_field("ciID", id(), "The CI's ID in the generic API.", |node: &Node| value(node.ci.id().to_string())),
    ];
    let fields = (0..kind.fields.len()).map(|position| field(kind, position));
    let relations = (0..kind.relations.len()).flat_map(|position| relation(kind, position));
    let last_seen = kind.leaves_free(LAST_SEEN).then(last_seen);
    let object = kind.spec.description.iter().fold(Object::new(&kind.names.kind), Object::description);
    own.into_iter()
        .chain(fields)
        .chain(relations)
        .chain(last_seen)
        .chain([origin(kind)])
        .fold(object, Object::field)
        .into()
}

fn parent<'a>(ctx: &ResolverContext<'a>) -> Result<&'a Node> {
    ctx.parent_value.downcast_ref().ok_or_else(|| Error::internal("a field's parent is no CI"))
}

fn field(kind: &KindRef, position: usize) -> Field {
    let owner = kind.clone();
    let own = &kind.fields[position];
    let field = Field::new(&own.name, scalars::type_of(own), move |ctx| {
        // Most CIs come with their states, and then no future is needed.
        if let Some((node, state)) = parent(&ctx).ok().and_then(|node| Some((node, node.ci.loaded_state()?))) {
            return FieldFuture::Value(node.read(&owner.fields[position], state));
        }
        let owner = owner.clone();
        later(async move {
            let node = parent(&ctx)?;
            let read = node.ci.state().await.map(|state| node.read(&owner.fields[position], state));
            Ok(null_on_error(&ctx, read))
        })
    });
    own.spec.description.iter().fold(field, Field::description)
}

/// The field that follows a relation, and for one with `one` and with fields also that of its edge.
fn relation(kind: &KindRef, position: usize) -> Vec<Field> {
    let own = &kind.relations[position];
    let target = &kind.kinds.all[own.target].names;
    let own_type = |suffix: &str| kind.names.of_relation(&own.name, suffix);
    let field = |name: &str, output: TypeRef, shape: Shape| {
        let owner = kind.clone();
        let field = Field::new(name, output, move |ctx| {
            let owner = owner.clone();
            later(async move {
                let ends = ends(&ctx, &owner, &owner.relations[position], shape).await;
                Ok(if shape == Shape::List { ends? } else { null_on_error(&ctx, ends) })
            })
        });
        own.description.iter().fold(field, Field::description)
    };
    let has_fields = !own.fields.is_empty();
    if own.is_one {
        let edge =
            has_fields.then(|| field(&edge_field_name(&own.name), TypeRef::named(own_type("Edge")), Shape::Edge));
        return [field(&own.name, TypeRef::named(&target.kind), Shape::Node)].into_iter().chain(edge).collect();
    }
    let connection = if has_fields { own_type("Connection") } else { target.with("Connection") };
    let mut list = field(&own.name, TypeRef::named_nn(connection), Shape::List);
    list = list.argument(described("where", TypeRef::named(target.with("Filter")), "Only those that meet this."));
    if has_fields {
        let filter = TypeRef::named(own_type("EdgeFilter"));
        list = list.argument(described(WHERE_EDGE, filter, "Only the relations that meet this."));
    }
    vec![with_paging(list)]
}

/// A relation that should lead to one CI and leads to several gives the oldest.
async fn ends<'a>(
    ctx: &ResolverContext<'a>,
    kind: &KindRef,
    relation: &KindRelation,
    shape: Shape,
) -> Result<Option<FieldValue<'a>>> {
    let Node { ci, typed_view } = parent(ctx)?;
    let all = ci.ends(related(ctx, kind, relation, typed_view)?).await?;
    let node = |end: &RelatedCi| Node { ci: end.ci.clone(), typed_view: Arc::clone(typed_view) };
    let cursor = |place: usize| {
        let ci = all[place].ci.id();
        EndCursor { ci: ci.0, repeat: place - all[..place].partition_point(|earlier| earlier.ci.id() < ci) }
    };
    Ok(match shape {
        Shape::Node => all.first().map(node).map(FieldValue::owned_any),
        Shape::Edge => all.first().map(|end| {
            let (cursor, node) = (cursor(0).to_string(), Box::new(node(end)));
            FieldValue::owned_any(Edge { cursor, node, relation: end.relation.clone() })
        }),
        Shape::List => {
            let paging = paging::<EndCursor>(ctx)?;
            let Page { after, limit } = paging.page();
            let first = all.partition_point(|end| Some(end.ci.id().0) < after.map(|after| after.ci));
            let places = (first..all.len()).skip_while(|place| Some(cursor(*place)) <= after).take(limit);
            let items = places.map(|place| {
                (cursor(place), Reached { node: node(&all[place]), relation: all[place].relation.clone() })
            });
            Some(connection::page_with_relations(&paging, Listing { items: items.collect(), total: all.len() }))
        }
    })
}

fn related(
    ctx: &ResolverContext,
    kind: &KindRef,
    relation: &KindRelation,
    typed_view: &TypedView,
) -> Result<Arc<Related>> {
    let mut known = typed_view.relations.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(related) = known.get(&ctx.item.pos) {
        return Ok(Arc::clone(related));
    }
    let filter = conditions::filter(&kind.other(relation.target), &argument(ctx, "where"))?;
    let related = Arc::new(if relation.fields.is_empty() {
        typed_view.binder.bind_relation(relation, &filter)?
    } else {
        let of_edge =
            conditions::of_edge(kind, relation, &argument(ctx, WHERE_EDGE)).map_err(|it| it.at(WHERE_EDGE))?;
        typed_view.binder.bind_edges(relation, &Where::And(vec![of_edge, conditions::on_node(filter)]))?
    });
    typed_view.viewer.budget().spend(related.bytes())?;
    known.insert(ctx.item.pos, Arc::clone(&related));
    Ok(related)
}

fn last_seen() -> Field {
    let field = Field::new(LAST_SEEN, TypeRef::named("DateTime"), |ctx| {
        later(async move {
            let sources = parent(&ctx)?.ci.sources().await;
            let latest = sources.map(|sources| sources.iter().filter_map(|source| source.last_seen).max());
            Ok(null_on_error(&ctx, latest.map(|time| value(time?.to_rfc3339()))))
        })
    });
    field.description("When a source last saw it. Null if only manual layers know it, and under `asOf`.")
}

fn origin(kind: &KindRef) -> Field {
    let owner = kind.clone();
    let field = Field::new("origin", TypeRef::named("Origin"), move |ctx| {
        let owner = owner.clone();
        later(async move {
            let Some(field) = argument(&ctx, "field").as_str().and_then(|name| owner.field(name)) else {
                return Ok(None);
            };
            let origin = parent(&ctx)?.origin(field).await;
            Ok(null_on_error(&ctx, origin.map(|origin| origin.map(FieldValue::owned_any))))
        })
    });
    let name = described("field", TypeRef::named_nn(kind.names.with("Field")), "The field.");
    field.argument(name).description("Where a field's value comes from. Null if no source has one.")
}

pub fn origin_type() -> Type {
    let text = TypeRef::named_nn;
    Object::new("Origin")
        .description("Where a field's value comes from.")
        .field(plain_field("layer", text(TypeRef::ID), "The layer that says so.", |it: &Origin| value(&it.layer)))
        .field(plain_field("attribute", text(TypeRef::STRING), "The attribute there.", |it: &Origin| {
            value(&it.attribute)
        }))
        .field(plain_field("changeset", text(TypeRef::ID), "The changeset that wrote it.", |it: &Origin| {
            value(it.changeset.number.to_string())
        }))
        .field(plain_field("changedAt", text("DateTime"), "When that was.", |it: &Origin| {
            value(it.changeset.created_at.to_rfc3339())
        }))
        .into()
}

impl Node {
    /// A value that does not fit is null. It is a finding, and no error of the query.
    pub fn read<'a>(&self, field: &KindField, state: &CiState) -> Option<FieldValue<'a>> {
        let bound = field.bound(&self.typed_view.binder.setting().layers);
        let statement = bound.winner(state.layered_records())?;
        value(bound.read(statement, |value| scalars::output_of(bound.kind, value)).ok()??)
    }

    async fn origin(&self, field: &KindField) -> Result<Option<Origin>> {
        let bound = field.bound(&self.typed_view.binder.setting().layers);
        let Some(statement) = bound.winner(self.ci.state().await?.layered_records()) else { return Ok(None) };
        let attribute = bound.sources[statement.source].name.clone();
        Ok(Some(Origin {
            layer: self.typed_view.viewer.layer(statement.layer).await?.id.clone(),
            changeset: self.ci.changeset(statement.layer, &attribute).await?,
            attribute,
        }))
    }
}
