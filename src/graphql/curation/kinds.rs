//! Saving kinds, and their checks. Their CIs are read at `/graphql/kinds`.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use stratigraph_model::Listing;
use stratigraph_query::kinds;
use stratigraph_service::FindingQuery;

use crate::graphql::connection::{Connection, Paging};
use crate::graphql::objects::Layer;
use crate::graphql::reading::cis::{AsOf, Ci, view};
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

/// A CI that breaks a rule of its kind.
#[derive(SimpleObject)]
struct Finding {
    /// The CI.
    ci: Ci,
    /// The kind's name.
    kind: String,
    /// The field or relation. Null for a stale CI.
    field: Option<String>,
    /// The rule.
    rule: Rule,
    /// The value that breaks it, if there is one.
    value: Option<String>,
    /// The layer of that value.
    layer: Option<Layer>,
    /// What is wrong, in a sentence.
    message: String,
}

/// A rule of a kind.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "kinds::Rule")]
enum Rule {
    /// A required field or relation is missing.
    Required,
    /// Another CI of the kind has the same value, in any letter case.
    Unique,
    /// The value is not among those in `oneOf`.
    OneOf,
    /// The value does not match `pattern`.
    Pattern,
    /// The value is less than `min`.
    Min,
    /// The value is greater than `max`.
    Max,
    /// The value does not fit the field's type.
    Type,
    /// A `one` relation leads to several CIs.
    One,
    /// The value of a link finds no CI.
    Unlinked,
    /// The value of a link finds several CIs, and so makes no relation.
    AmbiguousLink,
    /// No source has seen the CI for `staleAfterDays`.
    Stale,
}

/// How complete, consistent and fresh a kind's CIs are.
#[derive(SimpleObject)]
struct KindHealth {
    /// The kind's name.
    kind: String,
    /// How many CIs it has.
    count: usize,
    /// How many of them are stale. Null without `staleAfterDays`, and under `asOf`.
    stale: Option<usize>,
    /// How many findings they have.
    findings: usize,
    /// Its fields, and then its relations.
    fields: Vec<FieldHealth>,
}

/// The counts for one field or relation.
#[derive(SimpleObject)]
struct FieldHealth {
    /// Its name.
    name: String,
    /// How many CIs have a value.
    filled: usize,
    /// How many have it from several layers, which all say the same.
    agreed: usize,
    /// How many have it from several layers that differ.
    disputed: usize,
    /// How many findings it has.
    findings: usize,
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

    /// The counts for each kind.
    async fn health(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only for this kind.")] kind: Option<String>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
    ) -> FieldResult<Vec<KindHealth>> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, as_of).await?;
        Ok(viewer.health(&view, kind.as_deref()).await?.into_iter().map(KindHealth::from).collect())
    }

    /// What breaks the kinds' rules: by kind, then by field, then by CI. Findings are computed now, and block nothing.
    async fn findings(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only those of this kind.")] kind: Option<String>,
        #[graphql(desc = "Only those of this field or relation.")] field: Option<String>,
        #[graphql(desc = "Only those of this CI.")] ci: Option<ID>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Finding>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let ci = ci.map(|id| id.parse()).transpose()?;
        let query = FindingQuery { kind, field, ci, page: paging.page() };
        let found = viewer.findings(view(&viewer, layers, as_of).await?, query).await?;
        let mut findings = Vec::new();
        for (kinds::Finding { kind, field, rule, value, layer, message, .. }, ci) in found.items {
            let layer = match layer {
                Some(key) => Some(Layer::by_key(&viewer, key).await?),
                None => None,
            };
            findings.push(Finding { ci: Ci(ci), kind, field, rule: rule.into(), value, layer, message });
        }
        Ok(paging.numbered(Listing { items: findings, total: found.total }))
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
            columns: all.columns_of(kind),
            name: kind.names.kind.clone(),
            plural: kind.names.list.clone(),
            description: kind.spec.description.clone(),
            fields: kind.fields.iter().map(|field| field.name.clone()).collect(),
            relations: kind.relations.iter().map(|relation| relation.name.clone()).collect(),
        }
    }
}

impl From<kinds::KindHealth> for KindHealth {
    fn from(kinds::KindHealth { kind, count, stale, findings, fields }: kinds::KindHealth) -> Self {
        let field = |kinds::FieldHealth { name, filled, agreed, disputed, findings }| FieldHealth {
            name,
            filled,
            agreed,
            disputed,
            findings,
        };
        Self { kind, count, stale, findings, fields: fields.into_iter().map(field).collect() }
    }
}
