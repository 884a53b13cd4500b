//! Reads all of a layer, or of a view.

use std::collections::BTreeSet;

use foldhash::HashSet;
use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use stratigraph_entity::history;

use super::Reader;
use crate::model::{CiId, Content, LayerKey, Record, Records, Result, View};

/// How many CIs are taken back to the past at a time.
const CHUNK: usize = 20_000;

impl Reader {
    /// The winning values of `names`, or of all attributes, for each CI that has any.
    pub async fn visible_records(&self, view: &View, names: Option<&BTreeSet<&str>>) -> Result<Records> {
        let narrow = |record: Record| match names {
            Some(names) => Record::from_sorted(record.iter().filter(|(name, _)| names.contains(name))),
            None => record,
        };
        let mut merged = Records::default();
        for layer in view.keys() {
            let add = |ci, record| {
                let lower = narrow(record);
                merged.entry(ci).and_modify(|upper| *upper = Record::overlay([&*upper, &lower])).or_insert(lower);
            };
            self.for_each_record(layer, add).await?;
        }
        for cis in self.changed_since(view).await?.chunks(CHUNK) {
            merged.extend(
                cis.iter().zip(self.states(view, cis).await?).map(|(ci, state)| (*ci, narrow(state.visible()))),
            );
        }
        merged.retain(|_, record| {
            *record = record.without_masks();
            !record.is_empty()
        });
        Ok(merged)
    }

    /// The view as if it were one layer.
    pub async fn visible_content(&self, view: &View) -> Result<Content> {
        let edges = self.all_edges(view).await?.into_iter().map(|(edge, _)| edge).collect();
        Ok(Content { records: self.visible_records(view, None).await?, edges })
    }

    pub async fn all_records(&self, layer: LayerKey) -> Result<Records> {
        let mut records = Records::default();
        self.for_each_record(layer, |ci, record| _ = records.insert(ci, record)).await?;
        Ok(records)
    }

    /// The CIs whose attributes in the view are no longer as it shows them.
    pub(super) async fn changed_since(&self, view: &View) -> Result<Vec<CiId>> {
        use history::Column::{Ci, Layer, Revision};
        let mut cis = HashSet::<i64>::default();
        for (layer, past) in view.past_revisions().collect_vec() {
            let select = history::Entity::find().select_only().column(Ci).distinct();
            cis.extend(
                select.filter(Layer.eq(layer)).filter(Revision.gt(past)).into_tuple::<i64>().all(&self.txn).await?,
            );
        }
        Ok(cis.into_iter().sorted_unstable().map(CiId).collect())
    }
}
