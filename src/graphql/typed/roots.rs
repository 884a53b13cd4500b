//! The fields of `Query` that give a kind's CIs.

use std::sync::Arc;

use async_graphql::dynamic::{Field, FieldValue, ResolverContext, TypeRef};
use stratigraph_model::{CiId, Code, Page, Result, text_of};
use stratigraph_query::CiCursor;
use stratigraph_query::question::{Question, Where};

use super::arguments::{argument, described, paging, with_paging, with_view};
use super::node::Node;
use super::{KindRef, TypedView, conditions, connection, later, null_on_error};
use crate::graphql::viewer;

pub fn one(kind: &KindRef) -> Field {
    let owner = kind.clone();
    let field = Field::new(&kind.names.one, TypeRef::named(&kind.names.kind), move |ctx| {
        let kind = owner.clone();
        later(async move {
            let found = async {
                let typed_view = TypedView::of(&ctx, viewer(&ctx), &kind).await?;
                match given_id(&ctx) {
                    Err(error) if error.code == Code::NotFound => Ok(None),
                    id => Ok(find(&kind, typed_view, id?).await?.map(FieldValue::owned_any)),
                }
            };
            Ok(null_on_error(&ctx, found.await))
        })
    });
    with_view(with_id(field)).description("One CI, or null if it is not of this kind in the view.")
}

pub fn list(kind: &KindRef) -> Field {
    let owner = kind.clone();
    let field = Field::new(&kind.names.list, TypeRef::named_nn(kind.names.with("Connection")), move |ctx| {
        let kind = owner.clone();
        later(async move {
            let paging = paging::<CiCursor>(&ctx)?;
            let typed_view = TypedView::of(&ctx, viewer(&ctx), &kind).await?;
            let question = Question {
                order: conditions::order(&argument(&ctx, "orderBy"))?,
                ..Question::of_kind(&kind.names.kind, conditions::filter(&kind, &argument(&ctx, "where"))?)
            };
            let found = typed_view.viewer.search(Arc::clone(&typed_view.view), &question, paging.page()).await?;
            let nodes = found.map(|(cursor, ci)| (cursor, Node { ci, typed_view: Arc::clone(&typed_view) }));
            Ok(Some(connection::page(&paging, nodes)))
        })
    });
    let field = field
        .argument(described("where", TypeRef::named(kind.names.with("Filter")), "Only those that meet this."))
        .argument(described(
            "orderBy",
            TypeRef::named_nn_list(kind.names.with("Order")),
            "Their order. By default the oldest is first.",
        ));
    with_paging(with_view(field)).description("The CIs of this kind.")
}

pub async fn find(kind: &KindRef, typed_view: Arc<TypedView>, id: CiId) -> Result<Option<Node>> {
    let question = Question::of_kind(&kind.names.kind, Where::Ids(vec![id]));
    let mut found = typed_view.viewer.search(Arc::clone(&typed_view.view), &question, Page::first(1)).await?;
    Ok(found.items.pop().map(|(_, ci)| Node { ci, typed_view }))
}

pub fn with_id(field: Field) -> Field {
    field.argument(described("id", TypeRef::named_nn(TypeRef::ID), "Its `ciID`, or its `id` in any view."))
}

pub fn given_id(ctx: &ResolverContext) -> Result<CiId> {
    ci_id(&argument(ctx, "id"))
}

/// Takes a `ciID`, or an `id` of any view.
pub fn ci_id(given: &serde_json::Value) -> Result<CiId> {
    text_of(given).split('@').next().unwrap_or_default().parse()
}
