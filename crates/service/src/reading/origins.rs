//! Which changeset wrote each attribute of some CIs or relations. Few queries ask, so the cache does not know.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Changeset, Error, LayerKey, Recorded, Result, Revision, Stamped};
use stratigraph_store::Reader;

pub struct Origins<S> {
    rows: HashMap<(LayerKey, S), Stamped>,
    changesets: HashMap<(LayerKey, Revision), Changeset>,
}

impl<S: Recorded> Origins<S> {
    pub async fn load(reader: &Reader, rows: HashMap<(LayerKey, S), Stamped>) -> Result<Self> {
        let revisions =
            rows.iter().flat_map(|((layer, _), row)| row.revisions.iter().map(|revision| (*layer, *revision)));
        let revisions = revisions.dedup().collect();
        Ok(Self { changesets: reader.changesets_by_revision(revisions).await?, rows })
    }

    pub fn changeset(&self, layer: LayerKey, subject: S, name: &str) -> Result<Changeset> {
        let stamped = self.rows.get(&(layer, subject)).and_then(|row| row.iter().find(|(each, ..)| *each == name));
        let changeset = stamped.and_then(|(.., revision)| self.changesets.get(&(layer, revision)));
        changeset.cloned().ok_or_else(|| Error::internal("an attribute's changeset is missing"))
    }
}
