//! Pages of long lists, as in the generic API.

use std::sync::Arc;

use async_graphql::dynamic::{Field, FieldFuture, FieldValue, Object, ResolverContext, Type, TypeRef};
use stratigraph_model::Listing;
use stratigraph_query::StatedRelation;

use super::{later, plain_field, value};
use crate::graphql::connection::{PageInfo, Paging};
use crate::graphql::metering::foresee;
use crate::graphql::session;

/// What the fields of a connection's type read.
struct Page {
    edges: Vec<Edge>,
    info: PageInfo,
    total: usize,
}

pub struct Edge {
    pub cursor: String,
    pub node: Box<dyn std::any::Any + Send + Sync>,
    /// That which leads to the node, if it has a key or attributes.
    pub relation: Option<Arc<StatedRelation>>,
}

pub struct Reached<T> {
    pub node: T,
    pub relation: Option<Arc<StatedRelation>>,
}

/// Makes the page from the items that [`Paging::page`] asked for.
pub fn page<'a, C: Clone + std::str::FromStr + std::fmt::Display, T: Send + Sync + 'static>(
    paging: &Paging<C>,
    listing: Listing<(C, T)>,
) -> FieldValue<'a> {
    page_with_relations(paging, listing.map(|(cursor, node)| (cursor, Reached { node, relation: None })))
}

/// As [`page`], for items that each come with the relation that leads to them.
pub fn page_with_relations<'a, C: Clone + std::str::FromStr + std::fmt::Display, T: Send + Sync + 'static>(
    paging: &Paging<C>,
    listing: Listing<(C, Reached<T>)>,
) -> FieldValue<'a> {
    let (edges, info) = paging.cut(listing.items);
    let edges = edges.into_iter().map(|it| Edge {
        cursor: it.cursor,
        node: Box::new(it.node.node),
        relation: it.node.relation,
    });
    FieldValue::owned_any(Page { edges: edges.collect(), info, total: listing.total })
}

/// For a list of the type `node`.
pub fn types(node: &str) -> [Type; 2] {
    let edge = edge_type(&format!("{node}Edge"), node);
    let list = list_type(&format!("{node}Connection"), &edge, node);
    [edge.into(), list.into()]
}

pub fn edge_type(name: &str, node: &str) -> Object {
    Object::new(name)
        .description("An item of a list, and its place there.")
        .field(plain_field(
            "cursor",
            TypeRef::named_nn(TypeRef::STRING),
            "Pass it as `after` for the items that follow.",
            |edge: &Edge| value(&edge.cursor),
        ))
        .field(plain_field("node", TypeRef::named_nn(node), "The item.", |edge: &Edge| {
            Some(FieldValue::borrowed_any(&*edge.node))
        }))
}

pub fn list_type(name: &str, edge: &Object, node: &str) -> Object {
    Object::new(name)
        .description("One page of a list. A page has at most 10,000 items.")
        .field(Field::new("nodes", TypeRef::named_nn_list_nn(node), nodes).description("The items of this page."))
        .field(plain_field(
            "edges",
            TypeRef::named_nn_list_nn(edge.type_name()),
            "The items, with their cursors.",
            |page: &Page| Some(FieldValue::list(page.edges.iter().map(|edge| FieldValue::borrowed_any(edge)))),
        ))
        .field(plain_field(
            "totalCount",
            TypeRef::named_nn(TypeRef::INT),
            "The number of items on all pages.",
            |page: &Page| value(page.total),
        ))
        .field(plain_field("pageInfo", TypeRef::named_nn("PageInfo"), "How to get the next page.", |page: &Page| {
            Some(FieldValue::borrowed_any(&page.info))
        }))
}

fn nodes(ctx: ResolverContext) -> FieldFuture {
    let edges = ctx.parent_value.downcast_ref().map_or(&[][..], |page: &Page| &page.edges);
    match foresee(session(&ctx).budget(), &ctx.item.node, edges.len()) {
        Ok(()) => {
            FieldFuture::Value(Some(FieldValue::list(edges.iter().map(|edge| FieldValue::borrowed_any(&*edge.node)))))
        }
        Err(refusal) => later::<FieldValue>(async { Err(refusal) }),
    }
}

pub fn page_info_type() -> Type {
    let flag = || TypeRef::named_nn(TypeRef::BOOLEAN);
    let cursor = || TypeRef::named(TypeRef::STRING);
    Object::new("PageInfo")
        .description("Where a page stands in its list.")
        .field(plain_field("hasNextPage", flag(), "Whether more items follow.", |info: &PageInfo| {
            value(info.has_next_page)
        }))
        .field(plain_field("hasPreviousPage", flag(), "Whether it was asked for with `after`.", |info: &PageInfo| {
            value(info.has_previous_page)
        }))
        .field(plain_field("startCursor", cursor(), "The cursor of the first item.", |info: &PageInfo| {
            value(info.start_cursor.as_ref()?)
        }))
        .field(plain_field("endCursor", cursor(), "The cursor of the last item.", |info: &PageInfo| {
            value(info.end_cursor.as_ref()?)
        }))
        .into()
}
