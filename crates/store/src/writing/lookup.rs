//! Finds CIs by the values that identify them, without a scan.

use std::collections::BTreeSet;

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait, Select};
use stratigraph_entity::{history, lookup, past_lookup};
use stratigraph_model::{
    Candidate, CiId, DISPLAY_NAME, Layer, LayerKey, MAX_NAME_BYTES, NameSet, Record, RecordChange, Revision,
    key_index_name, key_spellings,
};
use stratigraph_plan::{few_sought_values, identity_names, needs_one_of};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::removed::removals;
use crate::reading::views::unpack;
use crate::{Reader, Result, Writer};

const ALWAYS_INDEXED: [&str; 2] = [DISPLAY_NAME, "_type"];
/// To choose between look-ups it is enough to know that one finds at least this many.
const MAX_COUNTED: usize = 200;
/// So many removed records are in memory at once, while they are indexed.
const REMOVALS_AT_A_TIME: usize = 2000;

/// Layers with this many CIs in all are read whole where they lack an index, so that the large ones need not be.
const SMALL_LAYERS: usize = 2000;

/// This is stored, so it never changes.
pub fn hash(name: &str, item: &str) -> i64 {
    xxh3_64_with_seed(item.to_lowercase().as_bytes(), xxh3_64(name.as_bytes())).cast_signed()
}

/// For whom a layer starts to index a name. Each name costs a row for each CI, so their number is limited,
/// and further names are scanned.
#[derive(Clone, Copy)]
pub enum Indexer {
    /// The ingests of other layers, which must not use up the room of its own.
    Reader,
    Writer,
}

impl Indexer {
    fn max_names(self) -> usize {
        match self {
            Self::Reader => 32,
            Self::Writer => 48,
        }
    }
}

/// Those of `names` that the layer has room to index, and does not yet.
pub fn names_to_index(layer: &Layer, names: &BTreeSet<String>, indexer: Indexer) -> BTreeSet<String> {
    let wanted = ALWAYS_INDEXED.into_iter().chain(layer.scope_attributes.iter().chain(names).map(String::as_str));
    // Each request reads the names. One that is too long to keep is scanned.
    let is_short = |name: &&str| name.len() <= key_index_name("").len() + MAX_NAME_BYTES;
    let new = wanted.filter(is_short).unique().filter(|name| !layer.indexed_names.contains(*name));
    new.take(indexer.max_names().saturating_sub(layer.indexed_names.len())).map(str::to_owned).collect()
}

impl Reader {
    /// The CIs that may have one of `texts` as the attribute in a layer, or `None` if only a scan can tell, or if
    /// they are more than `limit`.
    pub async fn cis_that_may_have(
        &self,
        layers: &[&Layer],
        name: &str,
        texts: &BTreeSet<String>,
        limit: usize,
    ) -> Result<Option<Vec<CiId>>> {
        let (indexed, others): (Vec<&Layer>, Vec<&Layer>) =
            layers.iter().partition(|layer| layer.indexed_names.contains(name));
        if indexed.is_empty() || others.iter().map(|layer| layer.size).sum::<usize>() > SMALL_LAYERS {
            return Ok(None);
        }
        let keys = indexed.iter().map(|layer| layer.key).collect_vec();
        let select = self.select_hits(&keys, texts.iter().map(|text| hash(name, text)).collect());
        let mut cis =
            select.limit(limit as u64 + 1).into_tuple().all(&self.txn).await?.into_iter().map(CiId).collect_vec();
        for layer in others.into_iter().filter(|layer| layer.size > 0).collect_vec() {
            cis.extend(
                self.all_records(layer.key)
                    .await?
                    .into_iter()
                    .filter(|(_, it)| it.get(name).is_some())
                    .map(|(ci, _)| ci),
            );
        }
        Ok((cis.len() <= limit).then_some(cis))
    }

    /// The CIs that may have one of these values in one of the layers.
    pub(super) async fn look_up(&self, layers: &[LayerKey], hashes: Vec<i64>) -> Result<Vec<CiId>> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.select_hits(layers, hashes).into_tuple().all(&self.txn).await?.into_iter().map(CiId).collect())
    }

    /// Whether each of the candidates' ID methods needs a value that no record of these layers has. Most often they
    /// lack the attribute of a source's own ID. For an integration, one look-up shows that they lack its `_source`.
    pub async fn lack_identities(&self, layers: &[&Layer], candidates: &[Candidate]) -> Result<bool> {
        let layers = layers.iter().filter(|layer| layer.size > 0).collect_vec();
        let methods = candidates.iter().map(|candidate| &candidate.id_method).dedup().collect_vec();
        let mut lacking = BTreeSet::new();
        for name in identity_names(candidates).into_iter().take(Indexer::Reader.max_names()) {
            let users = layers.iter().filter(|layer| !layer.unused_names.contains(&name)).collect_vec();
            let is_lacking = users.is_empty()
                || match few_sought_values(candidates, &name) {
                    Some(values) if users.iter().all(|layer| layer.can_look_up(&name)) => {
                        let keys = users.iter().map(|layer| layer.key).collect_vec();
                        let hits = self.select_hits(&keys, values.iter().map(|value| hash(&name, value)).collect());
                        hits.into_tuple::<i64>().one(&self.txn).await?.is_none()
                    }
                    _ => false,
                };
            if is_lacking {
                lacking.insert(name);
                if methods.iter().all(|method| needs_one_of(method, &lacking)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn select_hits(&self, layers: &[LayerKey], hashes: Vec<i64>) -> Select<lookup::Entity> {
        lookup::Entity::find()
            .select_only()
            .column(lookup::Column::Ci)
            .filter(lookup::Column::Layer.is_in(layers.iter().copied()))
            .filter(self.any_of(lookup::Column::Hash, hashes))
    }

    /// About how many CIs each look-up would find.
    pub(super) async fn count_hits(&self, layers: &[LayerKey], hashes: Vec<i64>) -> Result<HashMap<i64, usize>> {
        self.count_hits_in("lookup", layers, hashes).await
    }

    pub(super) async fn count_hits_in(
        &self,
        table: &str,
        layers: &[LayerKey],
        hashes: Vec<i64>,
    ) -> Result<HashMap<i64, usize>> {
        let (function, list) = self.key_list(hashes);
        let sql = format!(
            "SELECT value.value, (SELECT count(*) FROM (
                 SELECT 1 FROM {table} WHERE layer IN ({}) AND hash = value.value LIMIT {MAX_COUNTED}) AS hits)
             FROM {function}($1) AS value",
            layers.iter().join(", ")
        );
        let rows = self.query(&sql, [list]).await?;
        let counts = rows.iter().map(|row| row.try_get_many_by_index().map(|(hash, n): (i64, i64)| (hash, n as usize)));
        Ok(counts.collect::<Result<_, _>>()?)
    }
}

impl Writer {
    /// Starts to index `names` in the layer, which the caller then saves.
    pub async fn index_names(&self, layer: &mut Layer, names: &BTreeSet<String>, indexer: Indexer) -> Result<()> {
        let new = names_to_index(layer, names, indexer);
        if !new.is_empty() {
            let records = self.all_records(layer.key).await?;
            let old_names = layer.indexed_names.clone();
            if matches!(indexer, Indexer::Reader) {
                let is_unused = |name: &&String| records.iter().all(|(_, record)| record.get(name).is_none());
                layer.unused_names.extend(new.intersection(names).filter(is_unused).cloned());
            }
            layer.indexed_names.extend(new);
            let old = IndexedNames::new(&old_names);
            let all = IndexedNames::new(&layer.indexed_names);
            let mut entries = Vec::new();
            for (ci, record) in &records {
                // An attribute and its key share a row wherever they spell a value alike.
                let before = old.hashes(record);
                let after = all.hashes(record);
                entries.extend(after.difference(&before).map(|hash| (*hash, *ci)));
            }
            self.insert_lookups(layer, entries).await?;
            layer.has_past_lookups = false;
        }
        if !layer.has_past_lookups {
            self.index_removed_cis(layer, None).await?;
            layer.has_past_lookups = true;
        }
        Ok(())
    }

    pub(super) async fn update_lookups(&self, layer: &Layer, changes: &[RecordChange]) -> Result<()> {
        let names = IndexedNames::new(&layer.indexed_names);
        let mut gone = Vec::new();
        let mut come = Vec::new();
        let mut departed = Vec::new();
        for RecordChange { subject: ci, before, after } in changes {
            if after.is_empty() {
                departed.extend(names.past_rows(layer.key, layer.revision, *ci, before));
            }
            let before = names.hashes(before);
            let after = names.hashes(after);
            gone.extend(before.difference(&after).map(|hash| [layer.key.into(), (*hash).into(), ci.0.into()]));
            come.extend(after.difference(&before).map(|hash| (*hash, *ci)));
        }
        self.delete::<lookup::Entity, 3>(gone, &[]).await?;
        self.insert(departed).await?;
        self.insert_lookups(layer, come).await
    }

    /// Makes the rows of `past_lookup` anew from the history: those of these CIs, or all.
    pub async fn index_removed_cis(&self, layer: &Layer, cis: Option<&[CiId]>) -> Result<()> {
        use history::Column::{Ci, Revision};
        let old_rows = past_lookup::Entity::delete_many().filter(past_lookup::Column::Layer.eq(layer.key));
        let of_cis = cis.map(|cis| self.any_ci(past_lookup::Column::Ci, cis));
        old_rows.apply_if(of_cis, QueryFilter::filter).exec(&self.txn).await?;

        let names = IndexedNames::new(&layer.indexed_names);
        let wanted = removals(layer.key).apply_if(cis.map(|cis| self.any_ci(Ci, cis)), QueryFilter::filter);
        let keys: Vec<(i32, i64)> = wanted.select_only().columns([Revision, Ci]).into_tuple().all(&self.txn).await?;
        for some in keys.chunks(REMOVALS_AT_A_TIME) {
            let keys =
                some.iter().map(|(revision, ci)| [layer.key.into(), (*revision).into(), (*ci).into()]).collect_vec();
            let mut rows = Vec::new();
            for step in self.select::<history::Entity, 3>(keys, &[Revision, Ci, history::Column::Replaced]).await? {
                let (removed, ci, replaced) = step.try_get_many_by_index()?;
                rows.extend(names.past_rows(layer.key, removed, CiId(ci), &unpack(replaced)?.record));
            }
            self.insert(rows).await?;
        }
        Ok(())
    }

    async fn insert_lookups(&self, layer: &Layer, mut entries: Vec<(i64, CiId)>) -> Result<()> {
        entries.sort_unstable();
        let rows = entries.into_iter().map(|(hash, ci)| lookup::Model { layer: layer.key, hash, ci: ci.0 });
        self.insert(rows.collect_vec()).await
    }
}

/// The attributes and keys that a layer indexes.
struct IndexedNames<'a> {
    all: NameSet<'a>,
    keys: Vec<&'a str>,
}

impl<'a> IndexedNames<'a> {
    fn new(all: &'a BTreeSet<String>) -> Self {
        let key_mark = key_index_name("");
        let keys = all.iter().filter_map(|name| name.strip_prefix(&key_mark)).collect();
        Self { all: all.iter().map(String::as_str).collect(), keys }
    }

    /// For a CI that had this record until that revision.
    fn past_rows(&self, layer: LayerKey, removed: Revision, ci: CiId, record: &Record) -> Vec<past_lookup::Model> {
        self.hashes(record).into_iter().map(|hash| past_lookup::Model { layer, hash, ci: ci.0, removed }).collect()
    }

    /// Those under which the record is found.
    fn hashes(&self, record: &Record) -> BTreeSet<i64> {
        let mut hashes = BTreeSet::new();
        for (name, value) in self.all.pick(record) {
            hashes.extend(value.items().map(|item| hash(name, item)));
        }
        for key in &self.keys {
            hashes.extend(key_spellings(record, key).iter().map(|spelling| hash(key, spelling)));
        }
        hashes
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_stored_hash_does_not_change() {
        assert_eq!(super::hash("serial", "SN-Ä1"), -745_320_646_203_690_635);
    }
}
