//! Single changes, for showing: those of a stored changeset, and those of a report.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::model::{Change, ChangeKind, Changeset, CiId, Delta, Edge, Result, Value, ValueType};

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeItem {
    Attribute {
        kind: ChangeKind,
        ci: CiId,
        ci_name: Option<String>,
        name: String,
        before: Option<OwnedValue>,
        after: Option<OwnedValue>,
    },
    Relation {
        kind: ChangeKind,
        edge: Edge,
        from_name: Option<String>,
        to_name: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnedValue {
    #[serde(rename = "type")]
    pub kind: ValueType,
    pub is_array: bool,
    pub values: Vec<String>,
}

/// A place among a changeset's changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeCursor {
    /// After so many changes of this CI's attributes.
    Attributes(CiId, usize),
    /// After so many changes of relations.
    Relations(usize),
}

impl Session {
    /// Up to `limit` changes, each with the cursor that follows it.
    pub async fn changes(
        self: &Arc<Self>,
        changeset: &Changeset,
        after: Option<ChangeCursor>,
        limit: usize,
    ) -> Result<Vec<(ChangeCursor, ChangeItem)>> {
        self.layer(changeset.layer).await?.check_kept(changeset.revision - 1)?;
        let reader = self.reader().await?;
        let (mut cursors, mut items, mut relations_done) = (Vec::new(), Vec::new(), 0);
        match after.unwrap_or(ChangeCursor::Attributes(CiId::MIN, 0)) {
            ChangeCursor::Relations(done) => relations_done = done,
            ChangeCursor::Attributes(from, done) => {
                for record in &reader.record_changes(changeset, from, limit + 1).await? {
                    let changes = record.changes().enumerate().skip(if record.ci == from { done } else { 0 });
                    for (position, change) in changes.take(limit - items.len()) {
                        cursors.push(ChangeCursor::Attributes(record.ci, position + 1));
                        items.push(Change::Attribute(record, change).into());
                    }
                }
            }
        }
        if items.len() < limit && changeset.counts.total() > changeset.counts.of_attributes() {
            let edges = reader.edge_changes(changeset, relations_done, limit - items.len()).await?;
            cursors.extend((1..=edges.len()).map(|position| ChangeCursor::Relations(relations_done + position)));
            items.extend(edges.iter().map(|(kind, edge)| Change::Relation(*kind, edge).into()));
        }
        self.add_names(&mut items).await?;
        Ok(cursors.into_iter().zip(items).collect())
    }

    /// Some of the changes of a delta, which need not be stored.
    pub async fn listed_changes(&self, delta: &Delta, skip: usize, limit: usize) -> Result<Vec<ChangeItem>> {
        let mut items = delta.changes().skip(skip).take(limit).map(ChangeItem::from).collect_vec();
        let records = &delta.records;
        for (ci, name) in items.iter_mut().flat_map(ChangeItem::unnamed_cis) {
            let position = records.binary_search_by_key(&ci, |change| change.ci).ok();
            *name = position.and_then(|position| records[position].display_name()).map(str::to_owned);
        }
        self.add_names(&mut items).await?;
        Ok(items)
    }

    /// Where the changed layer has no name for a CI, takes today's from all layers.
    pub(super) async fn add_names(&self, items: &mut [ChangeItem]) -> Result<()> {
        let cis = items.iter_mut().flat_map(ChangeItem::unnamed_cis).map(|(ci, _)| ci).sorted().dedup().collect_vec();
        let states = self.reader().await?.states(&self.view(None, None).await?, &cis).await?;
        for (ci, name) in items.iter_mut().flat_map(ChangeItem::unnamed_cis) {
            *name = cis.binary_search(&ci).ok().and_then(|position| states[position].display_name()).map(str::to_owned);
        }
        Ok(())
    }
}

impl ChangeItem {
    fn unnamed_cis(&mut self) -> Vec<(CiId, &mut Option<String>)> {
        let mut names = match self {
            Self::Attribute { ci, ci_name, .. } => vec![(*ci, ci_name)],
            Self::Relation { edge, from_name, to_name, .. } => vec![(edge.from, from_name), (edge.to, to_name)],
        };
        names.retain(|(_, name)| name.is_none());
        names
    }
}

impl From<Change<'_>> for ChangeItem {
    fn from(change: Change) -> Self {
        match change {
            Change::Attribute(record, change) => Self::Attribute {
                kind: change.kind(),
                ci: record.ci,
                ci_name: record.display_name().map(str::to_owned),
                name: change.name.to_owned(),
                before: change.before.map(OwnedValue::from),
                after: change.after.map(OwnedValue::from),
            },
            Change::Relation(kind, edge) => Self::Relation { kind, edge: edge.clone(), from_name: None, to_name: None },
        }
    }
}

impl OwnedValue {
    /// As JSON of its own type. A mask is null.
    pub fn json(&self) -> serde_json::Value {
        use ValueType::{Boolean, Double, Integer, Json};
        let mut items = self.values.iter().map(|text| match self.kind {
            Integer | Double | Boolean | Json => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            _ => serde_json::Value::from(text.as_str()),
        });
        if self.is_array { items.collect() } else { items.next().unwrap_or_default() }
    }
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value) -> Self {
        Self { kind: value.kind, is_array: value.is_array, values: value.items().map(str::to_owned).collect() }
    }
}

impl fmt::Display for ChangeCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attributes(ci, done) => write!(f, "{}.{done}", ci.0),
            Self::Relations(done) => write!(f, "r.{done}"),
        }
    }
}

impl FromStr for ChangeCursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (place, done) = text.split_once('.').unwrap_or_default();
        let done = done.parse::<u32>()? as usize;
        Ok(if place == "r" { Self::Relations(done) } else { Self::Attributes(CiId(place.parse()?), done) })
    }
}
