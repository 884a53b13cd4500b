//! The attributes of given CIs in a view, present or past.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use itertools::Itertools;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect};
use stratigraph_entity::{PackedAttributes, attributes, history};
use stratigraph_model::{CiId, CiState, Error, LayerKey, Record, Stamped, View};

use crate::{Reader, Result};

type Rows = HashMap<(LayerKey, CiId), Stamped>;

impl Reader {
    /// One state for each of `cis`, which has no repeats.
    pub async fn states(&self, view: &View, cis: &[CiId]) -> Result<Vec<CiState>> {
        let mut rows = self.rows(view, cis).await?;
        let mut state = |ci| view.keys().filter_map(|layer| Some((layer, rows.remove(&(layer, ci))?.record))).collect();
        Ok(cis.iter().map(|ci| CiState { layers: state(*ci) }).collect())
    }

    /// It lacks the CIs that have no attributes in a layer.
    pub async fn rows(&self, view: &View, cis: &[CiId]) -> Result<Rows> {
        let mut rows = HashMap::default();
        if cis.is_empty() {
            return Ok(rows);
        }
        use attributes::Column::{Ci, Layer, Packed};
        let present = attributes::Entity::find()
            .select_only()
            .columns([Layer, Ci, Packed])
            .filter(Layer.is_in(view.keys()))
            .filter(self.any_ci(Ci, cis));
        for (layer, ci, packed) in present.into_tuple().all(&self.txn).await? {
            rows.insert((layer, CiId(ci)), unpack(packed)?);
        }
        if !view.is_present() {
            rows = self.in_the_past(view, cis, rows).await?;
        }
        Ok(rows)
    }

    /// A value held at a revision if it was written by then, and is either still there or was replaced later. So the
    /// history can be read in any order, and none of it is held but what belongs to the answer.
    async fn in_the_past(&self, view: &View, cis: &[CiId], present: Rows) -> Result<Rows> {
        let past: HashMap<_, _> = view.past_revisions().collect();
        let as_it_was = |layer: LayerKey, row: Stamped| match past.get(&layer) {
            Some(revision) => row.written_by(*revision),
            None => row,
        };
        let mut rows: Rows =
            present.into_iter().map(|((layer, ci), row)| ((layer, ci), as_it_was(layer, row))).collect();

        use history::Column::{Ci, Layer, Replaced, Revision};
        let later = history::Entity::find()
            .select_only()
            .columns([Layer, Ci, Replaced])
            .filter(Layer.is_in(view.keys()))
            .filter(self.any_ci(Ci, cis))
            .filter(later_than(view, Layer, Revision));
        let mut steps = later.into_tuple().stream(&self.txn).await?;
        while let Some((layer, ci, replaced)) = steps.try_next().await? {
            let replaced = as_it_was(layer, unpack(replaced)?);
            if !replaced.record.is_empty() {
                let row = rows.entry((layer, CiId(ci))).or_default();
                *row = row.with(&replaced);
            }
        }
        rows.retain(|_, row| !row.record.is_empty());
        Ok(rows)
    }
}

/// Rows whose `revision` is after the one at which the view reads their layer. The view is of the past.
pub fn later_than(view: &View, layer: impl ColumnTrait, revision: impl ColumnTrait) -> Condition {
    use sea_orm::sea_query::{Expr, ExprTrait};
    // One CASE serves any number of layers, where SQLite allows only 1,000 alternatives joined by OR. It also
    // keeps the planners from choosing the index by revision over the one by CI.
    let cases = view.past_revisions().map(|(key, past)| format!("WHEN {key} THEN {past}")).join(" ");
    let past = Expr::cust(format!("CASE {} {cases} END", layer.as_str()));
    let past_layers = layer.is_in(view.past_revisions().map(|(key, _)| key));
    Condition::all().add(past_layers).add(Expr::col(revision.as_column_ref()).gt(past))
}

pub fn pack(stamped: Stamped) -> PackedAttributes {
    PackedAttributes { record: stamped.record.packed(), revisions: stamped.revisions }
}

pub fn unpack(PackedAttributes { record, revisions }: PackedAttributes) -> Result<Stamped> {
    let record = Record::from_packed(record, revisions.len());
    Ok(Stamped { record: record.ok_or_else(|| Error::internal("a stored record is damaged"))?, revisions })
}
