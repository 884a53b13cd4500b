//! Writes a delta. Every change of a layer's content goes through here.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_entity::{attributes, ci, history, past_relation, relation};
use stratigraph_model::{CiId, Counts, Delta, Edge, Layer, RecordChange, Stamped, View};

use crate::reading::views::pack;
use crate::{Result, Writer};

/// How many CIs are written at a time, which bounds the memory that their rows take.
const CHUNK: usize = 10_000;

impl Writer {
    /// Makes the delta the layer's next revision. [`Self::add_changeset`] must follow.
    pub async fn apply(&self, layer: &mut Layer, delta: &Delta, counts: &Counts) -> Result<()> {
        layer.revision += 1;
        let (arrivals, departures) = delta.arrivals_and_departures();
        layer.size = layer.size + arrivals - departures;
        layer.content_size = layer.content_size + counts.added() - counts.removed();
        if !layer.unused_names.is_empty() {
            let names = delta.records.iter().flat_map(|change| change.after.iter());
            names.for_each(|(name, _)| _ = layer.unused_names.remove(name));
        }
        let layer = &*layer;
        let records = async {
            for changes in delta.records.chunks(CHUNK) {
                self.write_records(layer, changes).await?;
            }
            Ok(())
        };
        let edges = async {
            for edges in delta.removed.chunks(CHUNK) {
                self.remove_edges(layer, edges).await?;
            }
            for edges in delta.added.chunks(CHUNK) {
                self.add_edges(layer, edges).await?;
            }
            Ok(())
        };
        let cis = self.insert(delta.created.iter().map(|ci| ci::Model { key: ci.0, layer: layer.key }).collect_vec());
        // The database runs one statement at a time, and meanwhile the next is prepared here.
        tokio::try_join!(cis, records, edges, self.update_lookups(layer, &delta.records)).map(drop)
    }

    async fn write_records(&self, layer: &Layer, changes: &[RecordChange]) -> Result<()> {
        let known = changes.iter().filter(|change| !change.before.is_empty()).map(|change| change.ci).collect_vec();
        let rows = self.rows(&View::present([layer]), &known).await?;
        let stored: HashMap<CiId, Stamped> = rows.into_iter().map(|((_, ci), stamped)| (ci, stamped)).collect();

        let mut written = Vec::new();
        let mut emptied = Vec::new();
        let mut past = Vec::new();
        let nothing = Stamped::default();
        for RecordChange { ci, after, .. } in changes {
            let (present, replaced) = stored.get(ci).unwrap_or(&nothing).replace(after, layer.revision);
            past.push(history::Model {
                layer: layer.key,
                revision: layer.revision,
                ci: ci.0,
                emptied: after.is_empty(),
                replaced: pack(replaced),
            });
            if after.is_empty() {
                emptied.push([layer.key.into(), ci.0.into()]);
            } else {
                written.push(attributes::Model { layer: layer.key, ci: ci.0, packed: pack(present) });
            }
        }
        self.delete::<attributes::Entity, 2>(emptied, &[]).await?;
        self.upsert(written).await?;
        self.insert(past).await
    }

    async fn add_edges(&self, layer: &Layer, edges: &[Edge]) -> Result<()> {
        let rows = edges.iter().map(|edge| relation::Model {
            layer: layer.key,
            from_ci: edge.from.0,
            predicate: edge.predicate.to_string(),
            to_ci: edge.to.0,
            added: layer.revision,
        });
        self.insert(rows.collect_vec()).await
    }

    async fn remove_edges(&self, layer: &Layer, edges: &[Edge]) -> Result<()> {
        use relation::Column::{Added, FromCi, Predicate, ToCi};
        let keys = edges.iter().map(|edge| crate::reading::edges::key(layer, edge)).collect_vec();
        let mut past = Vec::new();
        for row in self.delete::<relation::Entity, 4>(keys, &[FromCi, Predicate, ToCi, Added]).await? {
            let (from_ci, predicate, to_ci, added) = row.try_get_many_by_index()?;
            past.push(past_relation::Model {
                layer: layer.key,
                from_ci,
                predicate,
                to_ci,
                added,
                removed: layer.revision,
            });
        }
        self.insert(past).await
    }
}
