//! Between the rows of `relation` and `past_relation`, and the model's edges and records.

use std::ops::Range;

use foldhash::HashSet;
use itertools::Itertools;
use sea_orm::{FromQueryResult, QueryResult, Value};
use stratigraph_entity::EdgeAttributes;
use stratigraph_model::{CiId, Edge, EdgeNames, Error, LayerKey, Record, Revision, Stamped};

use crate::Result;
use crate::reading::views::{pack, unpack};

/// The end of the lifetime of a relation as it is now.
pub const OPEN_END: Revision = Revision::MAX;

/// What [`EdgeReader::version`] reads, but for the end of the lifetime.
pub const VERSION_COLUMNS: &str = "layer, from_ci, name, to_ci, packed, added";

/// The columns that both tables have.
#[derive(FromQueryResult)]
pub struct EdgeRow {
    pub layer: LayerKey,
    pub from_ci: i64,
    pub name: String,
    pub to_ci: i64,
    pub added: Revision,
    pub packed: EdgeAttributes,
}

/// A relation as it was in some revisions.
pub struct EdgeVersion {
    pub edge: Edge,
    pub record: Record,
    pub lifetime: Range<Revision>,
}

/// Reads many rows. Their edges share their names, and equal records share their memory.
#[derive(Default)]
pub struct EdgeReader {
    names: EdgeNames,
    records: HashSet<Record>,
}

impl EdgeRow {
    pub fn into_stamped(self) -> Result<Stamped> {
        stamped(self.packed, self.added)
    }
}

impl EdgeReader {
    pub fn edge(&mut self, row: &EdgeRow) -> Edge {
        self.edge_of(row.from_ci, &row.name, row.to_ci)
    }

    pub fn edge_of(&mut self, from: i64, name: &str, to: i64) -> Edge {
        Edge { from: CiId(from), name: self.names.read(name), to: CiId(to) }
    }

    pub fn record(&mut self, EdgeAttributes(packed): EdgeAttributes) -> Result<Record> {
        let Some(packed) = packed else { return Ok(Record::bare()) };
        let record = unpack(packed)?.record;
        if let Some(known) = self.records.get(&record) {
            return Ok(known.clone());
        }
        self.records.insert(record.clone());
        Ok(record)
    }

    /// For a row of [`select_versions`].
    pub fn version(&mut self, row: &QueryResult) -> Result<(LayerKey, EdgeVersion)> {
        let (layer, from, name, to, packed, added, removed): (_, _, String, _, _, _, _) =
            row.try_get_many_by_index()?;
        let edge = self.edge_of(from, &name, to);
        Ok((layer, EdgeVersion { edge, record: self.record(packed)?, lifetime: added..removed }))
    }

    /// Reads edges that SQL has joined into one text, each as `from name to`.
    pub fn joined_edges(&mut self, text: &str) -> Result<Vec<Edge>> {
        let edge = |(from, name, to)| Ok(self.edge_of(number(from)?, name, number(to)?));
        text.split(' ').tuples().map(edge).collect()
    }
}

/// A query for the present rows that meet one condition, and the past ones that meet another.
pub fn select_versions(present: &str, past: &str) -> String {
    format!(
        "SELECT {VERSION_COLUMNS}, {OPEN_END} FROM relation WHERE {present}
         UNION ALL SELECT {VERSION_COLUMNS}, removed FROM past_relation WHERE {past}"
    )
}

pub fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    Ok(text.parse().map_err(|_| Error::internal("a stored relation is damaged"))?)
}

/// `added` is the row's.
pub fn stamped(EdgeAttributes(packed): EdgeAttributes, added: Revision) -> Result<Stamped> {
    packed.map_or_else(|| Ok(Stamped { record: Record::bare(), revisions: vec![added] }), unpack)
}

pub fn pack_edge(stamped: Stamped) -> EdgeAttributes {
    EdgeAttributes((!stamped.record.is_bare()).then(|| pack(stamped)))
}

/// The primary key of a present relation's row.
pub fn key(layer: LayerKey, edge: &Edge) -> [Value; 4] {
    [layer.into(), edge.from.0.into(), edge.name.to_string().into(), edge.to.0.into()]
}
