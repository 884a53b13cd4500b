//! Saving kinds, and what they declare. Their CIs are read at `/graphql/kinds`.

use async_graphql::{Context, ID, Object, SimpleObject};
use stratigraph_query::kinds;
use stratigraph_query::question::Scalar;

use crate::graphql::reading::cis::view;
use crate::graphql::{FieldResult, session, viewer};

#[derive(Default)]
pub struct KindQuery;

#[derive(Default)]
pub struct KindMutation;

/// A typed way to read some CIs.
#[derive(SimpleObject)]
struct Kind {
    /// The name of its type at `/graphql/kinds`.
    name: String,
    /// The name of its list there.
    plural: String,
    /// What it is.
    description: Option<String>,
    /// The names of its fields.
    fields: Vec<String>,
    /// The names of its relations.
    relations: Vec<String>,
    /// All that a table of it can show: its fields, and then those of related CIs, such as `hypervisor.name`, and of
    /// relations, such as `groups@port`.
    columns: Vec<String>,
    /// What it declares of each field.
    field_definitions: Vec<FieldDefinition>,
    /// What it declares of each relation.
    relation_definitions: Vec<RelationDefinition>,
}

/// What a form must know of a field.
#[derive(SimpleObject)]
struct FieldDefinition {
    /// Its name.
    name: String,
    /// What it is.
    description: Option<String>,
    /// Its type as a file of kinds spells it, such as `Int` or `IP`.
    #[graphql(name = "type")]
    field_type: &'static str,
    /// Whether it has several values.
    is_list: bool,
    /// Whether a CI without a value is a finding.
    required: bool,
    /// The values that are no finding, if it names them.
    one_of: Option<Vec<String>>,
}

/// What a form must know of a relation.
#[derive(SimpleObject)]
struct RelationDefinition {
    /// Its name.
    name: String,
    /// What it is.
    description: Option<String>,
    /// The kind to which it leads.
    kind: String,
    /// Whether it leads to one CI, and not to a list.
    one: bool,
    /// The fields of this kind from which a link derives it. It has none unless it is a link.
    link_fields: Vec<String>,
    /// The fields of the relation itself.
    fields: Vec<FieldDefinition>,
}

/// What saving a file of kinds did, or in a dry run would do.
#[derive(SimpleObject)]
struct SavedKinds {
    /// The kinds in the file.
    names: Vec<String>,
    /// The questions in the file.
    questions: Vec<String>,
    /// What clients that were written for the earlier kinds lose.
    breaks: Vec<String>,
}

#[Object]
impl KindQuery {
    /// The saved kinds, in order of name.
    async fn kinds(&self, ctx: &Context<'_>) -> FieldResult<Vec<Kind>> {
        let kinds = viewer(ctx).kinds().await?;
        Ok(kinds.all.iter().map(|kind| Kind::new(kind, &kinds)).collect())
    }

    /// The saved kinds and questions as a YAML file, which saves unchanged. It is for the admin.
    async fn kinds_file(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this kind.")] kind: Option<String>,
    ) -> FieldResult<String> {
        Ok(session(ctx).admin()?.kinds_file(&viewer(ctx), kind.as_deref()).await?)
    }

    /// A YAML file of kinds for what is stored: one for each `_type` or the like. Nothing is saved.
    async fn draft_kinds(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
    ) -> FieldResult<String> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, None).await?;
        Ok(viewer.draft_kinds(&view).await?)
    }
}

#[Object]
impl KindMutation {
    /// Creates or replaces the kinds and questions in a file, all or none. Others stay. It is for the admin.
    async fn save_kinds(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The file's text, in YAML or JSON.")] file: String,
        #[graphql(desc = "Checks the file, and stores nothing.", default)] dry_run: bool,
    ) -> FieldResult<SavedKinds> {
        let saved = session(ctx).admin()?.save_kinds(file, dry_run).await?;
        Ok(SavedKinds { names: saved.names, questions: saved.questions, breaks: saved.breaks })
    }

    /// Deletes kinds, and gives their names. No CI changes. It is for the admin.
    async fn delete_kinds(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The kinds' names.")] names: Vec<String>,
    ) -> FieldResult<Vec<String>> {
        Ok(session(ctx).admin()?.delete_kinds(&names).await.map(|()| names)?)
    }

    /// Deletes saved questions, and gives their names. It is for the admin.
    async fn delete_questions(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The questions' names.")] names: Vec<String>,
    ) -> FieldResult<Vec<String>> {
        Ok(session(ctx).admin()?.delete_questions(&names).await.map(|()| names)?)
    }
}

impl Kind {
    fn new(kind: &kinds::Kind, all: &kinds::Kinds) -> Self {
        Self {
            field_definitions: kind.fields.iter().map(FieldDefinition::new).collect(),
            relation_definitions: kind.relations.iter().map(|it| RelationDefinition::new(kind, it)).collect(),
            columns: all.columns_of(kind),
            name: kind.names.kind.clone(),
            plural: kind.names.list.clone(),
            description: kind.spec.description.clone(),
            fields: kind.fields.iter().map(|field| field.name.clone()).collect(),
            relations: kind.relations.iter().map(|relation| relation.name.clone()).collect(),
        }
    }
}

impl FieldDefinition {
    fn new(kinds::KindField { name, spec, .. }: &kinds::KindField) -> Self {
        Self {
            name: name.clone(),
            description: spec.description.clone(),
            field_type: spec.kind.into(),
            is_list: spec.list,
            required: spec.required,
            one_of: spec.one_of.as_ref().map(|values| values.iter().map(|Scalar(text)| text.clone()).collect()),
        }
    }
}

impl RelationDefinition {
    fn new(kind: &kinds::Kind, relation: &kinds::KindRelation) -> Self {
        Self {
            name: relation.name.clone(),
            description: relation.description.clone(),
            kind: kind.target_of(relation).to_owned(),
            one: relation.is_one,
            link_fields: relation.link.as_ref().map(|link| link.own_fields.clone()).unwrap_or_default(),
            fields: relation.fields.iter().map(FieldDefinition::new).collect(),
        }
    }
}
