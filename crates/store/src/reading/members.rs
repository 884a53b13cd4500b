//! Which CIs are in a view.

use std::collections::BTreeSet;

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, CiState, Direction, View, has_visible_attribute};

use crate::{Reader, Result};

/// The tables and columns that can name a CI of a layer.
const PRESENT_COLUMNS: [(&str, &str); 3] = [("attributes", "ci"), ("relation", "from_ci"), ("relation", "to_ci")];
const PAST_COLUMNS: [(&str, &str); 3] = [("history", "ci"), ("past_relation", "from_ci"), ("past_relation", "to_ci")];

impl Reader {
    /// Those of `cis` that have a visible attribute or a relation in the view, with their states.
    pub async fn members_among(&self, view: &View, cis: &[CiId]) -> Result<Vec<(CiId, CiState)>> {
        let mut members = cis.iter().copied().zip(self.states(view, cis).await?).collect_vec();
        let mut bare: HashSet<CiId> =
            members.iter().filter(|(_, state)| !has_visible_attribute(state.records())).map(|(ci, _)| *ci).collect();
        for direction in [Direction::Outgoing, Direction::Incoming] {
            for edge in self.edges(view, &bare.iter().copied().collect_vec(), direction).await? {
                bare.remove(&edge.ends(direction).0);
            }
        }
        members.retain(|(ci, _)| !bare.contains(ci));
        Ok(members)
    }

    /// The first `limit` CIs after `after` that may be in the view. Fewer means that there are no more.
    pub async fn possible_members(&self, view: &View, after: CiId, limit: usize) -> Result<Vec<CiId>> {
        let mut cis = BTreeSet::new();
        for layer in &view.layers {
            let first_of = |(table, ci)| {
                let rows = format!("{table} WHERE layer = {} AND {ci} > $1", layer.key);
                format!("SELECT * FROM (SELECT DISTINCT {ci} FROM {rows} ORDER BY 1 LIMIT {limit}) AS cis")
            };
            let past = PAST_COLUMNS.into_iter().filter(|_| layer.past.is_some());
            let sql = PRESENT_COLUMNS.into_iter().chain(past).map(first_of).join(" UNION ");
            for row in self.query(&sql, [after.0.into()]).await? {
                cis.insert(CiId(row.try_get_by_index(0)?));
            }
        }
        Ok(cis.into_iter().take(limit).collect())
    }
}
