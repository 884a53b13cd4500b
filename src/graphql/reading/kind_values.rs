//! One CI as its kinds show it, for clients that do not know the kinds in advance.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, SimpleObject};
use stratigraph_model::{CiState, Layer, OwnedValue};
use stratigraph_query::Statement;
use stratigraph_query::kinds::KindField;
use stratigraph_service::Ci;

use super::attributes::{Attribute, Holder};
use super::cis::{AsOf, view};
use super::values::Value;
use crate::graphql::{FieldResult, viewer};

#[derive(Default)]
pub struct KindValueQuery;

/// A CI as one kind shows it.
#[derive(SimpleObject)]
struct KindValues {
    /// The kind's name.
    kind: String,
    /// All its fields, in the order of its file.
    fields: Vec<FieldValue>,
}

/// What one field of a kind is for one CI.
#[derive(SimpleObject)]
pub struct FieldValue {
    /// The field's name.
    name: String,
    /// Whether the field has several values.
    is_list: bool,
    /// Null if it is missing or masked, or does not fit the field's type.
    value: Option<Value>,
    /// What each layer says for the field, as it is stored. The first wins.
    origins: Vec<Attribute>,
    /// For each of `origins`, its value in the field's own type and unit. Null for a mask, and for one that does not fit.
    origin_values: Vec<Option<Value>>,
}

#[Object]
impl KindValueQuery {
    /// The kinds that one CI has, with its values for their fields.
    async fn kinds_of(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI's UUID.")] ci: ID,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
    ) -> FieldResult<Vec<KindValues>> {
        let viewer = viewer(ctx);
        let view = view(&viewer, layers, as_of).await?;
        let Some(ci) = viewer.ci(Arc::clone(&view), ci.parse()?).await? else { return Ok(Vec::new()) };
        let state = ci.state().await?;
        let layers = viewer.layers_of(&view).await?;
        let mut found = Vec::new();
        for kind in &viewer.kinds().await?.all {
            if viewer.is_of_kind(&view, ci.id(), kind).await? {
                let fields = kind.fields.iter().map(|field| FieldValue::new(field, &ci, state, &layers)).collect();
                found.push(KindValues { kind: kind.names.kind.clone(), fields });
            }
        }
        Ok(found)
    }
}

impl FieldValue {
    pub fn new(field: &KindField, ci: &Ci, state: &CiState, layers: &[Arc<Layer>]) -> Self {
        let bound = field.bound(layers);
        let read = |statement: Statement| bound.read(statement, |value| Value(OwnedValue::from(value))).ok()?;
        let with_origin = |statement: Statement| {
            let origin =
                Holder::Ci(ci.clone()).in_layer(state, &bound.sources[statement.source].name, statement.layer)?;
            Some((origin, Some(statement).filter(|it| !it.value.is_mask()).and_then(read)))
        };
        let (origins, origin_values) =
            bound.ranked(state.layered_records()).into_iter().filter_map(with_origin).unzip();
        let value = bound.winner(state.layered_records()).and_then(read);
        Self { name: field.name.clone(), is_list: field.spec.list, value, origins, origin_values }
    }
}
