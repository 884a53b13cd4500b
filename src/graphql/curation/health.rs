//! How complete the kinds' CIs are, and which of them break a rule.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use stratigraph_model::Listing;
use stratigraph_query::kinds;
use stratigraph_service::FindingQuery;

use crate::graphql::connection::{Connection, Paging};
use crate::graphql::objects::Layer;
use crate::graphql::reading::cis::{AsOf, Ci, view};
use crate::graphql::reading::kind_values::FieldValue;
use crate::graphql::{FieldResult, viewer};

#[derive(Default)]
pub struct HealthQuery;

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

/// Where a CI stands with one field or relation.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "kinds::Standing")]
enum Standing {
    /// It has no value.
    Missing,
    /// It has one.
    Filled,
    /// It has one from several layers, which all say the same.
    Agreed,
    /// It has one from several layers that differ.
    Disputed,
}

/// A CI with one of its fields.
#[derive(SimpleObject)]
#[graphql(name = "CIField")]
struct CiField {
    /// The CI.
    ci: Ci,
    /// Null if a relation was asked for.
    field: Option<FieldValue>,
}

#[Object]
impl HealthQuery {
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
        #[graphql(desc = "Only those that break this rule.")] rule: Option<Rule>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Finding>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let ci = ci.map(|id| id.parse()).transpose()?;
        let query = FindingQuery { kind, field, ci, rule: rule.map(Into::into), page: paging.page() };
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

    /// The CIs behind one figure of `health`, oldest first.
    #[graphql(name = "healthCIs")]
    async fn health_cis(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The kind's name.")] kind: String,
        #[graphql(desc = "The field or relation.")] field: String,
        #[graphql(desc = "The figure.")] standing: Standing,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<CiField>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let view = view(&viewer, layers, as_of).await?;
        let layers = viewer.layers_of(&view).await?;
        let found = viewer.cis_that_are(view, &kind, field.clone(), standing.into(), paging.page()).await?;
        let kinds = viewer.kinds().await?;
        let field = kinds.find(&kind).and_then(|kind| kind.field(&field));
        let mut items = Vec::new();
        for ci in found.items {
            let state = ci.state().await?;
            let field = field.map(|field| FieldValue::new(field, &ci, state, &layers));
            items.push(CiField { ci: Ci(ci), field });
        }
        Ok(paging.numbered(Listing { items, total: found.total }))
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
