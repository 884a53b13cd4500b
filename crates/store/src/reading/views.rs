//! The attributes of given CIs in a view, present or past.

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use stratigraph_entity::{PackedAttributes, attributes, history};
use stratigraph_model::{CiId, CiState, Error, LayerKey, Record, Stamped, View};

use crate::{Reader, Result};

impl Reader {
    /// One state for each of `cis`, which has no repeats.
    pub async fn states(&self, view: &View, cis: &[CiId]) -> Result<Vec<CiState>> {
        let mut rows = self.rows(view, cis).await?;
        let mut state = |ci| view.keys().filter_map(|layer| Some((layer, rows.remove(&(layer, ci))?.record))).collect();
        Ok(cis.iter().map(|ci| CiState { layers: state(*ci) }).collect())
    }

    /// The past is the present with every later revision undone.
    pub async fn rows(&self, view: &View, cis: &[CiId]) -> Result<HashMap<(LayerKey, CiId), Stamped>> {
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
            let later = history::Entity::find()
                .filter(history::Column::Layer.is_in(view.keys()))
                .filter(self.any_ci(history::Column::Ci, cis))
                .filter(later_than(view, history::Column::Layer, history::Column::Revision))
                .order_by_desc(history::Column::Revision);
            for step in later.all(&self.txn).await? {
                let row = rows.entry((step.layer, CiId(step.ci))).or_default();
                *row = row.undo(step.revision, &unpack(step.replaced)?);
            }
            rows.retain(|_, row| !row.record.is_empty());
        }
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
