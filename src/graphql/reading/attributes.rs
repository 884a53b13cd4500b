//! The attributes of CIs and relations, each with the layer that says so.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_graphql::parser::types::Field;
use async_graphql::{Object, Value as Answer};
use foldhash::HashSet;
use stratigraph_model::{self as model, CiState, LayerKey, Name, Record, Result, Winner, visible_record, winner};
use stratigraph_service::{Ci, RelationView, Viewer};

use super::values::Value;
use crate::graphql::FieldResult;
use crate::graphql::in_order::{AtOnce, InMemory, object_at_once};
use crate::graphql::objects::{Changeset, Layer};

/// What has attributes.
#[derive(Clone)]
pub enum Holder {
    Ci(Ci),
    Relation(Arc<RelationView>),
}

pub struct Attribute {
    holder: Holder,
    name: Name,
    /// The place of its layer among those that have a record of its holder.
    place: usize,
    layer: LayerKey,
    value: Value,
}

impl Holder {
    /// In order of name.
    pub async fn visible_attributes(&self, names: Option<Vec<String>>) -> Result<Vec<AtOnce<Attribute>>> {
        let names: Option<HashSet<String>> = names.map(HashSet::from_iter);
        let state = self.state().await?;
        let visible = visible_record(state.records());
        let wanted = visible.attributes().filter(|(name, _)| names.as_ref().is_none_or(|names| names.contains(*name)));
        // Each layer's record is passed once, as all are in order of name.
        let mut layers: Vec<_> = state.records().map(|record| record.iter().peekable()).collect();
        let attribute = |(name, value): (&str, model::Value)| {
            let place = layers.iter_mut().position(|layer| {
                while layer.next_if(|(each, _)| *each < name).is_some() {}
                layer.peek().is_some_and(|(each, _)| *each == name)
            })?;
            Some(self.attribute(state, place, name, value))
        };
        Ok(wanted.filter_map(attribute).map(AtOnce).collect())
    }

    pub async fn visible_attribute(&self, name: &str) -> Result<Option<AtOnce<Attribute>>> {
        let state = self.state().await?;
        // The empty name is that of the entry which says that a relation exists.
        let winner = winner(state.records(), name).filter(|_| !name.is_empty());
        Ok(winner.map(|Winner { place, value }| AtOnce(self.attribute(state, place, name, value))))
    }

    /// The masks that hide attributes, in order of name.
    pub async fn masks(&self) -> Result<Vec<Attribute>> {
        let state = self.state().await?;
        let masks = state.records().flat_map(Record::iter).filter(|(_, value)| value.is_mask());
        let hidden: BTreeSet<&str> = masks.map(|(name, _)| name).filter(|name| state.get(name).is_none()).collect();
        Ok(hidden.into_iter().filter_map(|name| self.stack(state, name, 0).next()).collect())
    }

    /// What one layer says about an attribute.
    pub fn in_layer(&self, state: &CiState, name: &str, layer: LayerKey) -> Option<Attribute> {
        self.stack(state, name, 0).find(|attribute| attribute.layer == layer)
    }

    /// What the layers say about an attribute, from the one at `first` down.
    fn stack(&self, state: &CiState, name: &str, first: usize) -> impl Iterator<Item = Attribute> {
        let records = state.records().enumerate().skip(first);
        records.filter_map(move |(place, record)| Some(self.attribute(state, place, name, record.get(name)?)))
    }

    fn attribute(&self, state: &CiState, place: usize, name: &str, value: model::Value) -> Attribute {
        let layer = state.layers[place].0;
        Attribute { holder: self.clone(), name: name.into(), place, layer, value: Value(value.into()) }
    }

    async fn state(&self) -> Result<&CiState> {
        match self {
            Self::Ci(ci) => ci.state().await,
            Self::Relation(relation) => Ok(relation.found().state()),
        }
    }

    fn viewer(&self) -> &Arc<Viewer> {
        match self {
            Self::Ci(ci) => &ci.batch.viewer,
            Self::Relation(relation) => &relation.from.batch.viewer,
        }
    }
}

impl InMemory for Attribute {
    fn field(&self, field: &Field, bytes: &mut usize) -> Option<Answer> {
        match field.name.node.as_str() {
            "name" => Some(self.name.as_str().into()),
            "value" => object_at_once(&self.value, &field.selection_set.node, bytes),
            _ => None,
        }
    }
}

/// One layer's value for one name.
#[Object]
impl Attribute {
    /// Its name.
    async fn name(&self) -> &str {
        &self.name
    }

    /// Its value.
    async fn value(&self) -> &Value {
        &self.value
    }

    /// The layer that says so.
    async fn layer(&self) -> FieldResult<Layer> {
        Ok(Layer::by_key(self.holder.viewer(), self.layer).await?)
    }

    /// The changeset that wrote this value.
    async fn changeset(&self) -> FieldResult<Changeset> {
        let changeset = match &self.holder {
            Holder::Ci(ci) => ci.changeset(self.layer, &self.name).await?,
            Holder::Relation(relation) => relation.changeset(self.layer, &self.name).await?,
        };
        Ok(Changeset::new(self.holder.viewer(), changeset))
    }

    /// What the view's lower layers say, in order.
    async fn overridden(&self) -> FieldResult<Vec<Attribute>> {
        Ok(self.holder.stack(self.holder.state().await?, &self.name, self.place + 1).collect())
    }
}
