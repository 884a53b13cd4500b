//! Takes an attribute's values out of the past of relations.

use std::collections::BTreeMap;

use itertools::Itertools;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder};
use stratigraph_entity::{past_relation, relation};
use stratigraph_model::{CiId, Edge, Layer, Record, Revision, Stamped, Value};

use crate::edge_rows::{self, EdgeReader, OPEN_END, pack_edge, stamped};
use crate::{Reader, Result, Writer};

/// All that a layer has ever said about one relation.
pub struct EdgeTrail {
    pub edge: Edge,
    /// Oldest first.
    versions: Vec<StampedVersion>,
}

struct StampedVersion {
    stamped: Stamped,
    added: Revision,
    removed: Revision,
}

impl EdgeTrail {
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.versions.iter().map(|version| &version.stamped.record)
    }

    pub fn present(&self) -> Option<&Record> {
        Some(&self.versions.last().filter(|version| version.removed == OPEN_END)?.stamped.record)
    }

    /// Each that was written, present or past. A mask is no value.
    pub fn values(&self, attribute: &str) -> Vec<Value<'_>> {
        let all = self.versions.iter().flat_map(|version| version.stamped.iter());
        let written = all.filter(|(name, value, _)| *name == attribute && !value.is_mask()).dedup();
        written.map(|(_, value, _)| value).collect()
    }
}

impl Reader {
    /// At least the starts of the relations that have the attribute, or once had it. With `ends`, only of the relations
    /// to or from those. Ascending.
    pub async fn starts_that_may_have_had(
        &self,
        layer: &Layer,
        attribute: &str,
        ends: Option<&[CiId]>,
    ) -> Result<Vec<CiId>> {
        let position = if self.is_postgres() { "position($1 IN packed) > 0" } else { "instr(packed, ?) > 0" };
        let has_name = || Expr::cust_with_values(position, [attribute.as_bytes().to_vec()]);
        // SQLite would use no index for both ends at once.
        let conditions = match ends {
            Some(cis) => {
                ["from_ci", "to_ci"].map(|end| self.is_among(Expr::col(end), cis.iter().map(|ci| ci.0))).to_vec()
            }
            None => vec![Expr::value(true)],
        };
        let mut starts = Vec::new();
        for (table, at_end) in ["relation", "past_relation"].into_iter().cartesian_product(conditions).collect_vec() {
            let mut select = Query::select();
            select.column("from_ci").from(table).and_where(sea_orm::ExprTrait::eq(Expr::col("layer"), layer.key));
            for row in self.txn.query_all(select.and_where(has_name()).and_where(at_end)).await? {
                starts.push(CiId(row.try_get_by_index(0)?));
            }
        }
        Ok(starts.into_iter().sorted_unstable().dedup().collect())
    }

    /// Those of the relations that start at these CIs, in order.
    pub async fn edge_trails(&self, layer: &Layer, starts: &[CiId]) -> Result<Vec<EdgeTrail>> {
        let mut reader = EdgeReader::default();
        let mut trails: BTreeMap<Edge, Vec<StampedVersion>> = BTreeMap::new();
        let past = past_relation::Entity::find().filter(past_relation::Column::Layer.eq(layer.key));
        let past = past.filter(self.any_ci(past_relation::Column::FromCi, starts));
        for row in past.order_by_asc(past_relation::Column::Added).all(&self.txn).await? {
            let past_relation::Model { from_ci, name, to_ci, added, removed, packed, .. } = row;
            let version = StampedVersion { stamped: stamped(packed, added)?, added, removed };
            trails.entry(reader.edge_of(from_ci, &name, to_ci)).or_default().push(version);
        }
        let present = relation::Entity::find().filter(relation::Column::Layer.eq(layer.key));
        for row in present.filter(self.any_ci(relation::Column::FromCi, starts)).all(&self.txn).await? {
            let relation::Model { from_ci, name, to_ci, added, packed, .. } = row;
            let version = StampedVersion { stamped: stamped(packed, added)?, added, removed: OPEN_END };
            trails.entry(reader.edge_of(from_ci, &name, to_ci)).or_default().push(version);
        }
        Ok(trails.into_iter().map(|(edge, versions)| EdgeTrail { edge, versions }).collect())
    }
}

impl Writer {
    /// Rewrites the trails as if they had never had a value of the attribute. A revision that changed nothing else
    /// no longer counts the relation.
    pub async fn mend_edge_trails(&self, layer: &Layer, trails: Vec<EdgeTrail>, attribute: &str) -> Result<()> {
        let mut uncounted: BTreeMap<Revision, i64> = BTreeMap::new();
        let mut past_keys = Vec::new();
        let mut mended = Vec::new();
        for EdgeTrail { edge, versions } in trails {
            let [layer, from, name, to] = edge_rows::key(layer.key, &edge);
            let past_key = |added: Revision| [layer.clone(), from.clone(), name.clone(), to.clone(), added.into()];
            past_keys.extend(versions.iter().map(|version| past_key(version.added)));

            let mut staying: Vec<StampedVersion> = Vec::new();
            for StampedVersion { stamped, added, removed } in versions {
                let stamped: Stamped =
                    stamped.iter().filter(|(name, value, _)| *name != attribute || value.is_mask()).collect();
                match staying.last_mut() {
                    Some(last) if last.removed == added && last.stamped.record == stamped.record => {
                        last.removed = removed;
                        *uncounted.entry(added).or_default() += 1;
                    }
                    _ => staying.push(StampedVersion { stamped, added, removed }),
                }
            }
            mended.push(EdgeTrail { edge, versions: staying });
        }
        self.delete::<past_relation::Entity, 5>(past_keys, &[]).await?;
        self.write_trails(layer, mended).await?;

        let sql = "UPDATE changeset SET relations_changed = relations_changed - $1 WHERE layer = $2 AND revision = $3";
        for (revision, count) in uncounted {
            self.query(sql, [count.into(), layer.key.into(), revision.into()]).await?;
        }
        Ok(())
    }

    async fn write_trails(&self, layer: &Layer, trails: Vec<EdgeTrail>) -> Result<()> {
        let mut present = Vec::new();
        let mut past = Vec::new();
        for EdgeTrail { edge, versions } in trails {
            let mut versions = versions.into_iter().peekable();
            while let Some(StampedVersion { stamped, added, removed }) = versions.next() {
                let (layer, from_ci, name, to_ci) = (layer.key, edge.from.0, edge.name.to_string(), edge.to.0);
                let packed = pack_edge(stamped);
                let is_changed = versions.peek().is_some_and(|next| next.added == removed);
                if removed == OPEN_END {
                    present.push(relation::Model { layer, from_ci, name, to_ci, added, packed });
                } else {
                    past.push(past_relation::Model { layer, from_ci, name, to_ci, added, removed, is_changed, packed });
                }
            }
        }
        self.upsert(present).await?;
        self.insert(past).await
    }
}
