//! Creating, changing and removing CIs by their kinds, for clients that do not know the kinds in advance.

use async_graphql::{Context, Enum, ID, InputObject, Object};
use stratigraph_model::{Code, Error, Result, quoted};
use stratigraph_query::kinds::{Kind, KindField, KindRelation};
use stratigraph_service::{self as service, Correction, Corrections, RelationCorrection, Target};

use super::edit::each;
use super::merge::LayerChange;
use crate::graphql::{FieldResult, ci_ids, preview_id, session, viewer};

#[derive(Default)]
pub struct CorrectionMutation;

/// A correction of one field of a kind.
#[derive(InputObject)]
struct CorrectionInput {
    /// The manual layer that gets it.
    layer: ID,
    /// The CI's ID.
    ci: ID,
    /// The kind's name.
    kind: String,
    /// The field's name.
    field: String,
    /// What to do.
    action: CorrectionAction,
    /// For `SET`: one text, or any number for a list.
    values: Option<Vec<String>>,
}

/// What a correction does to a field.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum CorrectionAction {
    /// Gives it a value.
    Set,
    /// Hides what the sources say.
    Mask,
    /// Takes the layer's correction away.
    Unset,
}

/// Fields and relations of a kind, for a manual layer.
#[derive(InputObject)]
struct KindChangeInput {
    /// The manual layer that gets them.
    layer: ID,
    /// The kind's name.
    kind: String,
    /// What happens to its fields. Those that are not named stay.
    #[graphql(default)]
    fields: Vec<FieldChangeInput>,
    /// What happens to its relations. Those that are not named stay, and one may have both `ADD` and `REMOVE`.
    #[graphql(default)]
    relations: Vec<RelationChangeInput>,
}

/// What happens to one field.
#[derive(InputObject)]
struct FieldChangeInput {
    /// The field's name.
    name: String,
    /// What to do.
    #[graphql(default_with = "CorrectionAction::Set")]
    action: CorrectionAction,
    /// For `SET`: one text, or any number for a list.
    values: Option<Vec<String>>,
}

/// What happens to one relation of a kind.
#[derive(InputObject)]
struct RelationChangeInput {
    /// The relation's name in the kind.
    name: String,
    /// What to do.
    #[graphql(default_with = "RelationAction::Set")]
    action: RelationAction,
    /// The IDs of the CIs at its other end. `UNSET` takes none.
    cis: Option<Vec<ID>>,
}

/// What a correction does to a relation. An end that a source states is hidden with a mask.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum RelationAction {
    /// Makes it lead to exactly these CIs.
    Set,
    /// Makes it lead to these CIs too.
    Add,
    /// Makes it no longer lead to these CIs.
    Remove,
    /// Takes the layer's corrections away.
    Unset,
}

#[Object]
impl CorrectionMutation {
    /// Corrects one field of a kind in a manual layer, as the typed API's updates do.
    async fn correct_field(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The field and its correction.")] input: CorrectionInput,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<LayerChange> {
        let CorrectionInput { layer, ci, kind, field, action, values } = input;
        let fields = vec![FieldChangeInput { name: field, action, values }];
        let change = KindChangeInput { layer, kind, fields, relations: Vec::new() };
        let part = change.apply(ctx, Target::Cis(vec![ci.parse()?]), dry_run, preview).await?;
        Ok(LayerChange { viewer: viewer(ctx), part })
    }

    /// Creates a CI of a kind in a manual layer. It gets the attributes that the kind's `where` asks for.
    #[graphql(name = "createCI")]
    async fn create_ci(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer, the kind and the values.")] input: KindChangeInput,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<LayerChange> {
        let part = input.apply(ctx, Target::NewCi, dry_run, preview).await?;
        Ok(LayerChange { viewer: viewer(ctx), part })
    }

    /// Gives some CIs of a kind the same corrections, all or none, as one changeset.
    #[graphql(name = "updateCIs")]
    async fn update_cis(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CIs' IDs, up to 10,000.")] cis: Vec<ID>,
        #[graphql(desc = "The layer, the kind and the corrections.")] input: KindChangeInput,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<LayerChange> {
        let part = input.apply(ctx, Target::Cis(ci_ids(&cis)?), dry_run, preview).await?;
        Ok(LayerChange { viewer: viewer(ctx), part })
    }

    /// Takes all that a manual layer says about a CI out of it, with its relations. What other layers say stays.
    #[graphql(name = "removeCI")]
    async fn remove_ci(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI's ID.")] id: ID,
        #[graphql(desc = "The manual layer.")] layer: ID,
        #[graphql(desc = "Reports what would happen, and stores nothing.", default)] dry_run: bool,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> FieldResult<LayerChange> {
        let editor = session(ctx).editor(&layer)?.held_to(preview_id(preview)?);
        let part = editor.remove(id.parse()?, dry_run).await?;
        Ok(LayerChange { viewer: viewer(ctx), part })
    }
}

impl KindChangeInput {
    async fn apply(
        &self,
        ctx: &Context<'_>,
        target: Target,
        dry_run: bool,
        preview: Option<ID>,
    ) -> Result<service::LayerChange> {
        let editor = session(ctx).editor(&self.layer)?.held_to(preview_id(preview)?);
        let kinds = viewer(ctx).kinds().await?;
        let kind = kinds.find(&self.kind).ok_or_else(|| missing("kind", &self.kind))?;
        let fields = each("fields", &self.fields, |field| field.to_correction(kind))?;
        let relations = each("relations", &self.relations, |relation| relation.to_correction(kind))?;
        editor.correct(Corrections { kind, target, fields, relations }, dry_run).await
    }
}

impl FieldChangeInput {
    fn to_correction<'a>(&self, kind: &'a Kind) -> Result<(&'a KindField, Correction)> {
        let field = kind.field(&self.name).ok_or_else(|| missing("field", &self.name))?;
        let correction = match (self.action, &self.values) {
            (CorrectionAction::Set, Some(values)) => Correction::Set(values.clone()),
            (CorrectionAction::Mask, None) => Correction::Mask,
            (CorrectionAction::Unset, None) => Correction::Unset,
            _ => return Err(Error::invalid("the action SET needs them, and the others take none").at("values")),
        };
        Ok((field, correction))
    }
}

impl RelationChangeInput {
    fn to_correction<'a>(&self, kind: &'a Kind) -> Result<(&'a KindRelation, RelationCorrection)> {
        let relation = kind.relation(&self.name).ok_or_else(|| missing("relation", &self.name))?;
        let correction = match (self.action, self.cis.as_deref().map(ci_ids).transpose()?) {
            (RelationAction::Set, Some(ends)) => RelationCorrection::Set(ends),
            (RelationAction::Add, Some(ends)) => RelationCorrection::Add(ends),
            (RelationAction::Remove, Some(ends)) => RelationCorrection::Remove(ends),
            (RelationAction::Unset, None) => RelationCorrection::Unset,
            _ => return Err(Error::invalid("the action UNSET takes none, and the others need them").at("cis")),
        };
        Ok((relation, correction))
    }
}

fn missing(what: &str, name: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no {what} {}", quoted(name)))
}
