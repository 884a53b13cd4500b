//! Which CIs are in a view.

use std::collections::BTreeSet;

use foldhash::HashSet;
use itertools::Itertools;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};
use stratigraph_entity::{attributes, relation};
use stratigraph_migration::is_mask;

use super::Reader;
use crate::model::{CiId, CiState, Direction, Result, View};

/// The tables and columns that can name a CI of a layer.
const PRESENT_COLUMNS: [(&str, &str); 3] = [("attributes", "ci"), ("relation", "from_ci"), ("relation", "to_ci")];
const PAST_COLUMNS: [(&str, &str); 3] = [("history", "ci"), ("past_relation", "from_ci"), ("past_relation", "to_ci")];

impl Reader {
    /// Those of `cis` that have a visible attribute or a relation in the view, with their states.
    pub async fn members_among(&self, view: &View, cis: &[CiId]) -> Result<Vec<(CiId, CiState)>> {
        let mut members = cis.iter().copied().zip(self.states(view, cis).await?).collect_vec();
        let mut bare: HashSet<CiId> =
            members.iter().filter(|(_, state)| !state.has_visible_attributes()).map(|(ci, _)| *ci).collect();
        for direction in [Direction::Outgoing, Direction::Incoming] {
            for (edge, _) in self.edges(view, &bare.iter().copied().collect_vec(), direction).await? {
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

    pub async fn all_members(&self, view: &View) -> Result<BTreeSet<CiId>> {
        if !view.is_present() {
            return Ok(self.visible_content(view).await?.cis().collect());
        }
        let mentioned = self.possible_members(view, CiId::MIN, i32::MAX as usize).await?;
        Ok(&BTreeSet::from_iter(mentioned) - &self.hidden_cis(view).await?)
    }

    /// Counts a view of the present without reading any attributes but masked CIs'.
    pub async fn count_present_members(&self, view: &View) -> Result<usize> {
        if view.layers.is_empty() {
            return Ok(0);
        }
        let layers = view.keys().join(", ");
        let all = format!(
            "SELECT count(*) FROM (SELECT ci FROM attributes WHERE layer IN ({layers})
             UNION SELECT from_ci FROM relation WHERE layer IN ({layers})
             UNION SELECT to_ci FROM relation WHERE layer IN ({layers})) AS cis"
        );
        let mentioned: i64 = self.query(&all, []).await?.first().map_or(Ok(0), |row| row.try_get_by_index(0))?;
        Ok(mentioned as usize - self.hidden_cis(view).await?.len())
    }

    /// The CIs that a view of the present mentions, and of which its masks leave nothing.
    async fn hidden_cis(&self, view: &View) -> Result<BTreeSet<CiId>> {
        use attributes::Column::{Ci, HasMasks, Layer};
        let select = attributes::Entity::find()
            .select_only()
            .column(Ci)
            .filter(Expr::col(HasMasks))
            .filter(Layer.is_in(view.keys()));
        let mut masked: BTreeSet<CiId> = select.into_tuple().all(&self.txn).await?.into_iter().map(CiId).collect();
        use relation::Column::{FromCi, ToCi};
        let select = relation::Entity::find()
            .select_only()
            .columns([FromCi, ToCi])
            .filter(relation::Column::Layer.is_in(view.keys()));
        for ends in
            select.filter(is_mask(self.txn.get_database_backend())).into_tuple::<(i64, i64)>().all(&self.txn).await?
        {
            masked.extend([CiId(ends.0), CiId(ends.1)]);
        }
        for (member, _) in self.members_among(view, &Vec::from_iter(masked.clone())).await? {
            masked.remove(&member);
        }
        Ok(masked)
    }
}
