//! The fields of `Mutation`, which create and correct a kind's CIs.

use async_graphql::dynamic::{Field, FieldValue, ResolverContext, TypeRef};
use serde_json::Value as Json;
use stratigraph_model::{CiId, Error, Result, text_of};
use stratigraph_query::kinds::{Kind, KindField, KindRelation};
use stratigraph_service::{Correction, Corrections, RelationCorrection, Target};

use super::arguments::{argument, described, list as items, object};
use super::node::Node;
use super::roots::{ci_id, find, given_id, with_id};
use super::{KindRef, TypedView, later, null_on_error, scalars};
use crate::graphql::{session, viewer};

pub fn create(kind: &KindRef) -> Field {
    mutation(&kind.names.create, kind, |_| Ok(Target::NewCi))
        .argument(described("layer", TypeRef::named_nn(TypeRef::ID), "The manual layer that gets it."))
        .argument(described("set", TypeRef::named_nn(kind.names.with("Input")), "Its values and relations."))
        .description("Creates a CI, with the attributes that the kind's `where` asks for.")
}

pub fn update(kind: &KindRef) -> Field {
    let field = with_id(mutation(&kind.names.update, kind, |ctx| Ok(Target::Cis(vec![given_id(ctx)?]))))
        .argument(described("layer", TypeRef::named_nn(TypeRef::ID), "The manual layer that gets the corrections."))
        .argument(described("set", TypeRef::named(kind.names.with("Input")), "New values and relations."))
        .argument(described(
            "unset",
            TypeRef::named_nn_list(kind.names.with("Field")),
            "The fields whose corrections go.",
        ))
        .description("Corrects fields and relations, and gives the CI as the default view then shows it.");
    if kind.relations.is_empty() {
        return field;
    }
    let names = TypeRef::named_nn_list(kind.names.with("CountedRelation"));
    field.argument(described("unsetRelations", names, "The relations whose corrections go."))
}

fn mutation(name: &str, kind: &KindRef, target: fn(&ResolverContext) -> Result<Target>) -> Field {
    let owner = kind.clone();
    Field::new(name, TypeRef::named(&kind.names.kind), move |ctx| {
        let kind = owner.clone();
        later(async move {
            let node = correct(&ctx, &kind, target).await;
            Ok(null_on_error(&ctx, node.map(|node| node.map(FieldValue::owned_any))))
        })
    })
}

async fn correct(
    ctx: &ResolverContext<'_>,
    kind: &KindRef,
    target: fn(&ResolverContext) -> Result<Target>,
) -> Result<Option<Node>> {
    let editor = session(ctx).editor(&text_of(&argument(ctx, "layer")))?;
    let set = argument(ctx, "set");
    object(&set, r#"{ name: "a" }"#).map_err(|error| error.at("set"))?;
    let corrections = Corrections {
        kind,
        target: target(ctx)?,
        fields: field_corrections(kind, &set, &argument(ctx, "unset")),
        relations: relation_corrections(kind, &set, &argument(ctx, "unsetRelations"))?,
    };
    let change = editor.correct(corrections, false).await?;
    let ci = change.delta.created.first().map_or_else(|| given_id(ctx), |created| Ok(*created))?;
    find(kind, TypedView::of(ctx, viewer(ctx), kind).await?, ci).await
}

fn field_corrections<'a>(kind: &'a Kind, set: &Json, unset: &Json) -> Vec<(&'a KindField, Correction)> {
    let mut corrections = Vec::new();
    for field in &kind.fields {
        let text = |item: &Json| scalars::input_text(field.spec.kind, item);
        let new = set.get(&field.name).map(|given| match given {
            Json::Null => Correction::Mask,
            given if field.spec.list => Correction::Set(items(given).iter().map(text).collect()),
            given => Correction::Set(vec![text(given)]),
        });
        let gone = items(unset).iter().any(|name| *name == field.name).then_some(Correction::Unset);
        corrections.extend(new.into_iter().chain(gone).map(|correction| (field, correction)));
    }
    corrections
}

fn relation_corrections<'a>(
    kind: &'a Kind,
    set: &Json,
    unset: &Json,
) -> Result<Vec<(&'a KindRelation, RelationCorrection)>> {
    let mut corrections = Vec::new();
    for relation in &kind.relations {
        let in_it = |error: Error| error.at(format_args!("set.{}", relation.name));
        let is_unset = items(unset).iter().any(|name| *name == relation.name);
        match set.get(&relation.name) {
            Some(_) if is_unset => return Err(in_it(Error::invalid("it is in unsetRelations too"))),
            Some(given) => {
                let ends: Result<Vec<CiId>> = items(given).iter().map(ci_id).collect();
                corrections.push((relation, RelationCorrection::Set(ends.map_err(in_it)?)));
            }
            None if is_unset => corrections.push((relation, RelationCorrection::Unset)),
            None => {}
        }
    }
    Ok(corrections)
}
