//! Writes a delta. Every change of a layer's content goes through here.

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{FromQueryResult, Iterable};
use stratigraph_entity::{attributes, ci, history, past_relation, relation};
use stratigraph_model::{ChangeKind, CiId, Counts, Delta, Edge, Layer, RecordChange, Stamped, View};

use crate::edge_rows::{self, EdgeReader, EdgeRow, pack_edge, stamped};
use crate::reading::views::pack;
use crate::{Result, Writer};

/// How many CIs or relations are written at a time, which bounds the memory that their rows take.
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
            for changes in delta.edges.chunks(CHUNK) {
                self.write_edges(layer, changes).await?;
            }
            Ok(())
        };
        let cis = self.insert(delta.created.iter().map(|ci| ci::Model { key: ci.0, layer: layer.key }).collect_vec());
        // The database runs one statement at a time, and meanwhile the next is prepared here.
        tokio::try_join!(cis, records, edges, self.update_lookups(layer, &delta.records)).map(drop)
    }

    async fn write_records(&self, layer: &Layer, changes: &[RecordChange]) -> Result<()> {
        let known =
            changes.iter().filter(|change| !change.before.is_empty()).map(|change| change.subject).collect_vec();
        let rows = self.rows(&View::present([layer]), &known).await?;
        let stored: HashMap<CiId, Stamped> = rows.into_iter().map(|((_, ci), stamped)| (ci, stamped)).collect();

        let mut arrived = Vec::new();
        let mut rewritten = Vec::new();
        let mut emptied = Vec::new();
        let mut past = Vec::new();
        let nothing = Stamped::default();
        for change @ RecordChange { subject: ci, after, .. } in changes {
            let (present, replaced) = stored.get(ci).unwrap_or(&nothing).replace(after, layer.revision);
            past.push(history::Model {
                layer: layer.key,
                revision: layer.revision,
                ci: ci.0,
                emptied: after.is_empty(),
                replaced: pack(replaced),
            });
            let row = || attributes::Model { layer: layer.key, ci: ci.0, packed: pack(present) };
            match change.kind() {
                ChangeKind::Added => arrived.push(row()),
                ChangeKind::Changed => rewritten.push(row()),
                ChangeKind::Removed => emptied.push([layer.key.into(), ci.0.into()]),
            }
        }
        self.delete::<attributes::Entity, 2>(emptied, &[]).await?;
        // An upsert would take twice as long for these.
        self.insert(arrived).await?;
        self.upsert(rewritten).await?;
        self.insert(past).await
    }

    async fn write_edges(&self, layer: &Layer, changes: &[RecordChange<Edge>]) -> Result<()> {
        let mut stored = self.take_edges(layer, changes).await?;
        let mut written = Vec::new();
        let mut past = Vec::new();
        for RecordChange { subject: edge, after, .. } in changes {
            let (from_ci, name, to_ci) = (edge.from.0, edge.name.to_string(), edge.to.0);
            let mut before = Stamped::default();
            if let Some(EdgeRow { added, packed, name, .. }) = stored.remove(edge) {
                before = stamped(packed.clone(), added)?;
                let (layer, removed, is_changed) = (layer.key, layer.revision, !after.is_empty());
                past.push(past_relation::Model { layer, from_ci, name, to_ci, added, removed, is_changed, packed });
            }
            if !after.is_empty() {
                let packed = pack_edge(before.replace(after, layer.revision).0);
                written.push(relation::Model { layer: layer.key, from_ci, name, to_ci, added: layer.revision, packed });
            }
        }
        self.insert(written).await?;
        self.insert(past).await
    }

    /// Deletes the rows that the changes replace, and gives them.
    async fn take_edges(&self, layer: &Layer, changes: &[RecordChange<Edge>]) -> Result<HashMap<Edge, EdgeRow>> {
        let known = changes.iter().filter(|change| !change.before.is_empty());
        let keys = known.map(|change| edge_rows::key(layer.key, &change.subject)).collect_vec();
        let mut reader = EdgeReader::default();
        let mut taken = HashMap::default();
        for row in self.delete::<relation::Entity, 4>(keys, &relation::Column::iter().collect_vec()).await? {
            let row = EdgeRow::from_query_result(&row, "")?;
            taken.insert(reader.edge(&row), row);
        }
        Ok(taken)
    }
}
