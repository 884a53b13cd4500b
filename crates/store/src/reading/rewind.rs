//! Takes a layer back through many revisions, and reads each change only once.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use stratigraph_entity::{changeset, history};
use stratigraph_model::{CiId, Layer, LayerStep, Revision, Stamped};

use super::steps::{Span, with_relations};
use super::views::unpack;
use crate::edge_rows::EdgeVersion;
use crate::{Reader, Result};

/// About this many changes of relations are read with one statement.
const RELATIONS_AHEAD: i64 = 250_000;

/// How far a layer has been taken back. Its memory follows the layer's size, and not the length of its history.
pub struct Rewind {
    at: Revision,
    /// It will go no further.
    earliest: Revision,
    /// The records that have changed on the way, as they are at its revision.
    records: HashMap<CiId, Stamped>,
    /// The versions of relations that began or ended after `edges_after`.
    edges: Vec<EdgeVersion>,
    edges_after: Revision,
}

impl Rewind {
    pub fn new(at: Revision, earliest: Revision) -> Self {
        Self { at, earliest, records: HashMap::default(), edges: Vec::new(), edges_after: at }
    }
}

impl Reader {
    /// The step to that revision. `None` if the layer is there already.
    pub async fn rewind(&self, rewind: &mut Rewind, layer: &Layer, to: Revision) -> Result<Option<LayerStep>> {
        if to >= rewind.at {
            return Ok(None);
        }
        let span = Span { layer, from: rewind.at, to };
        let changed = self.changed_cis(span).await?;
        let unknown = changed.iter().copied().filter(|ci| !rewind.records.contains_key(ci)).collect_vec();
        rewind.records.extend(self.rows_at(layer, span.from, &unknown).await?);
        self.undo(span, &mut rewind.records).await?;
        let record = |ci: &CiId| rewind.records.get(ci).map(|row| row.record.clone()).unwrap_or_default();
        let mut step =
            LayerStep { records: changed.iter().map(|ci| (*ci, record(ci))).collect(), ..LayerStep::default() };
        rewind.records.retain(|_, row| !row.record.is_empty());

        if to < rewind.edges_after {
            // Two such lists would double the peak.
            rewind.edges = Vec::new();
            rewind.edges_after = self.end_of_reading_ahead(span, rewind.earliest).await?;
            rewind.edges = self.changed_edges(Span { to: rewind.edges_after, ..span }).await?;
        }
        step.edges = span.edges_at_end(&rewind.edges);
        rewind.at = to;
        Ok(Some(step))
    }

    async fn undo(&self, Span { layer, from, to }: Span<'_>, records: &mut HashMap<CiId, Stamped>) -> Result<()> {
        use history::Column::{Layer, Revision};
        let select = history::Entity::find().filter(Layer.eq(layer.key)).filter(Revision.between(to + 1, from));
        let mut changes = select.order_by_desc(Revision).stream(&self.txn).await?;
        while let Some(change) = changes.try_next().await? {
            let row = records.entry(CiId(change.ci)).or_default();
            *row = row.undo(change.revision, &unpack(change.replaced)?);
        }
        Ok(())
    }

    /// The revision down to which relations are read. It is not above the span's end.
    async fn end_of_reading_ahead(&self, span: Span<'_>, earliest: Revision) -> Result<Revision> {
        use changeset::Column::{RelationsAdded, RelationsChanged, RelationsRemoved, Revision};
        let earliest = earliest.min(span.to);
        let select = with_relations(Span { to: earliest, ..span }).order_by_desc(Revision);
        let select = select.select_only().columns([Revision, RelationsAdded, RelationsChanged, RelationsRemoved]);
        let mut changesets = select.into_tuple::<(i32, i64, i64, i64)>().stream(&self.txn).await?;
        let mut changes = 0;
        while let Some((revision, added, changed, removed)) = changesets.try_next().await? {
            changes += added + changed + removed;
            if changes > RELATIONS_AHEAD && revision <= span.to {
                return Ok(revision);
            }
        }
        Ok(earliest)
    }
}
