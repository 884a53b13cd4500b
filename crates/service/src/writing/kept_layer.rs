//! A source that sends its whole layer will do so again. So the layer stays in the cache from one ingest to the next,
//! with the candidates that were read and the CIs that they will find.

use std::sync::Arc;

use stratigraph_model::{Content, Result};
use stratigraph_plan::{EarlierForesight, Foresight, Ingested, Plan};
use stratigraph_query::LayerContent;
use stratigraph_sources::{KnownItems, LastRead};
use stratigraph_store::Reader;
use tokio::task::spawn_blocking;

use super::planning::Ingest;
use super::write::LayerPlan;
use crate::reading::views::{Cache, Leftover, Version, WrittenLayer};
use crate::{Session, compute};

/// What an entry of a hash table takes beside its key and value, with the table's unused places.
const HASH_TABLE_BYTES: usize = 32;
/// Each new item is sought among the candidates of so many layers, those that were written last.
const MAX_KNOWN_LAYERS: usize = 64;

pub struct KeptLayer {
    cache: Arc<Cache>,
    /// The layer's state before the ingest. `None` for an ingest that keeps nothing.
    version: Option<Version>,
    /// These two are what the last ingest left, if the layer is still like that.
    pub content: Option<Content>,
    pub foresight: Option<Arc<Foresight>>,
}

impl Session {
    /// The items that this caller's ingest need not read again. They are those of the layers that it may ingest into,
    /// so the time that it takes tells nothing about any other.
    pub fn known_items(&self) -> KnownItems {
        let reads = self.service.cache.last_reads(|layer| self.may_ingest_into(layer));
        reads.into_iter().take(MAX_KNOWN_LAYERS).collect()
    }
}

impl KeptLayer {
    pub async fn take(cache: &Arc<Cache>, ingest: &Ingest<'_>, reader: &Reader) -> Result<Self> {
        let mut kept = Self { cache: Arc::clone(cache), version: None, content: None, foresight: None };
        if ingest.payload.coverage.is_whole() && !ingest.options.dry_run {
            kept.version = Version::of_each(reader, &[(&ingest.layer, ingest.layer.revision)]).await?.pop();
        }
        if let Some(written) = kept.version.and_then(|version| cache.take_written(version))
            && let Ok(Leftover { content, foresight }) = written.leftover.await
        {
            kept.content = Some(content);
            kept.foresight = foresight.map(Arc::new);
        }
        Ok(kept)
    }

    /// Takes the content out of the plan.
    pub async fn put_back(self, ingest: &Ingest<'_>, plan: &mut Plan, written: &LayerPlan) {
        let Some((old, content)) = self.version.zip(plan.content.take()) else { return };
        let written_at = written.changeset.as_ref().map(|changeset| changeset.created_at).or(old.written_at);
        let version = Version { revision: written.layer.revision, written_at, ..old };
        let id = written.layer.id.clone();
        let foresight = self.foresight.and_then(Arc::into_inner);
        let ingested = Ingested {
            candidates: Arc::clone(&ingest.payload.cis),
            outline: Arc::clone(&ingest.outline),
            placements: plan.placements.clone(),
            earlier: foresight.map(|foresight| EarlierForesight { foresight, delta: written.delta.clone() }),
        };
        let cache = self.cache;
        // Measuring a large layer takes a while, and so does freeing one that is not kept.
        let keeping = compute(move || {
            if let Some(layer) = written_layer(&cache, id, version, content, ingested) {
                cache.keep_written(layer);
            }
            Ok(())
        });
        keeping.await.ok();
    }
}

/// `None` if the cache is too small for it.
fn written_layer(
    cache: &Cache,
    id: String,
    version: Version,
    content: Content,
    ingested: Ingested,
) -> Option<WrittenLayer> {
    let of_content = bytes_of(&content);
    let of_candidates = ingested.bytes_beside(&content) + ingested.candidates.len() * LastRead::BYTES_PER_CANDIDATE;
    // A layer that is too large to keep with its candidates is at least not read from the database again.
    let ingested = cache.could_hold(of_content + of_candidates).then_some(ingested);
    let bytes = of_content + if ingested.is_some() { of_candidates } else { 0 };
    if !cache.could_hold(bytes) {
        return None;
    }
    let last_read = ingested.as_ref().and_then(|it| LastRead::of(&it.candidates)).map(Arc::new);
    let to_prepare = last_read.clone();
    // The reply does not wait for this. The layer's next ingest does, if it comes that soon.
    let leftover = spawn_blocking(move || {
        to_prepare.inspect(|read| read.prepare());
        Leftover { foresight: ingested.map(|it| Foresight::after(it, &content)), content }
    });
    Some(WrittenLayer { id, version, bytes, last_read, leftover })
}

fn bytes_of(content: &Content) -> usize {
    let of_records: usize = content.records.values().map(LayerContent::bytes_of).sum();
    let of_edges: usize = content.edges.iter().map(|(edge, record)| LayerContent::bytes_of_edge(edge, record)).sum();
    let of_tables = (content.records.len() + content.edges.len()) * HASH_TABLE_BYTES;
    of_records + of_edges + of_tables
}
