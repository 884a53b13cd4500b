//! The fields of `Query` and `Mutation` that give a kind's CIs.

use std::sync::Arc;

use async_graphql::dynamic::{Field, FieldValue, ResolverContext, TypeRef};
use serde_json::Value as Json;
use stratigraph_model::{CiId, Code, Error, Page, Result, text_of};
use stratigraph_query::CiCursor;
use stratigraph_query::question::{Question, Where};
use stratigraph_service::Correction;

use super::arguments::{argument, described, list as items, object, paging, with_paging, with_view};
use super::node::Node;
use super::{KindRef, TypedView, conditions, connection, later, null_on_error, scalars};
use crate::graphql::{session, viewer};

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

pub fn update(kind: &KindRef) -> Field {
    let owner = kind.clone();
    let field = Field::new(&kind.names.update, TypeRef::named(&kind.names.kind), move |ctx| {
        let kind = owner.clone();
        later(
            async move { Ok(null_on_error(&ctx, correct(&ctx, &kind).await.map(|node| node.map(FieldValue::owned_any)))) },
        )
    });
    with_id(field)
        .argument(described("layer", TypeRef::named_nn(TypeRef::ID), "The manual layer that gets the corrections."))
        .argument(described("set", TypeRef::named(kind.names.with("Input")), "New values."))
        .argument(described(
            "unset",
            TypeRef::named_nn_list(kind.names.with("Field")),
            "The fields whose corrections go.",
        ))
        .description("Corrects fields, and gives the CI as the default view then shows it.")
}

async fn correct(ctx: &ResolverContext<'_>, kind: &KindRef) -> Result<Option<Node>> {
    let layer = text_of(&argument(ctx, "layer")).into_owned();
    let writer = session(ctx).writer(&layer)?;
    let id = given_id(ctx)?;
    let set = argument(ctx, "set");
    let unset = argument(ctx, "unset");
    object(&set, r#"{ name: "a" }"#).map_err(|error| error.at("set"))?;
    let read = async || find(kind, TypedView::of(ctx, viewer(ctx), kind).await?, id).await;
    let missing = || Error::new(Code::NotFound, format_args!("there is no {} {id}", kind.names.kind));
    // A correction may have taken the CI out of its kind, and must still be able to go.
    let ci = if set.is_null() { id } else { read().await?.ok_or_else(missing)?.ci.id() };

    let mut corrections = Vec::new();
    for field in &kind.fields {
        let text = |item: &Json| scalars::input_text(field.spec.kind, item);
        let new = set.get(&field.name).map(|given| match given {
            Json::Null => Correction::Mask,
            given if field.spec.list => Correction::Set(items(given).iter().map(text).collect()),
            given => Correction::Set(vec![text(given)]),
        });
        let gone = items(&unset).iter().any(|name| *name == field.name).then_some(Correction::Unset);
        corrections.extend(new.into_iter().chain(gone).map(|correction| (field, correction)));
    }
    writer.correct(ci, corrections, false).await?;
    read().await
}

async fn find(kind: &KindRef, typed_view: Arc<TypedView>, id: CiId) -> Result<Option<Node>> {
    let question = Question::of_kind(&kind.names.kind, Where::Ids(vec![id]));
    let mut found = typed_view.viewer.search(Arc::clone(&typed_view.view), &question, Page::first(1)).await?;
    Ok(found.items.pop().map(|(_, ci)| Node { ci, typed_view }))
}

fn with_id(field: Field) -> Field {
    field.argument(described("id", TypeRef::named_nn(TypeRef::ID), "Its `ciID`, or its `id` in any view."))
}

fn given_id(ctx: &ResolverContext) -> Result<CiId> {
    text_of(&argument(ctx, "id")).split('@').next().unwrap_or_default().parse()
}
