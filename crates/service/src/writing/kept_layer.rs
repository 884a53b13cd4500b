//! A source that sends its whole layer will do so again, so the layer stays in the cache from one ingest to the next.

use std::sync::Arc;

use stratigraph_model::{Content, Result};
use stratigraph_store::Reader;

use super::planning::Ingest;
use super::write::LayerPlan;
use crate::compute;
use crate::reading::views::{Cache, Version};

pub struct KeptLayer {
    cache: Arc<Cache>,
    /// The layer's state before the ingest. `None` for an ingest that keeps nothing.
    version: Option<Version>,
    /// What the last ingest left, if the layer is still like that.
    pub content: Option<Content>,
}

impl KeptLayer {
    pub async fn take(cache: &Arc<Cache>, ingest: &Ingest<'_>, reader: &Reader) -> Result<Self> {
        let mut version = None;
        if ingest.payload.coverage.is_whole() && !ingest.options.dry_run {
            version = Version::of_each(reader, &[(&ingest.layer, ingest.layer.revision)]).await?.pop();
        }
        let content = version.and_then(|version| cache.take_written(version));
        Ok(Self { cache: Arc::clone(cache), version, content })
    }

    /// `content` is all that the layer holds after the write, if the planner knows that.
    pub async fn put_back(self, written: &LayerPlan, content: Option<Content>) {
        let written_at = written.changeset.as_ref().map(|changeset| changeset.created_at);
        let version = self.version.map(|old| Version {
            revision: written.layer.revision,
            written_at: written_at.or(old.written_at),
            ..old
        });
        // Measuring a large layer takes a while, and so does freeing one that is not kept.
        let keeping = compute(move || {
            if let Some((version, content)) = version.zip(content) {
                self.cache.keep_written(version, content);
            }
            Ok(())
        });
        keeping.await.ok();
    }
}
