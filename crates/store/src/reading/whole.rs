//! Reads all rows of a layer, thousands in one value.
//!
//! The drivers spend several microseconds on each row, far more than the databases do. So the database
//! joins the rows, and we cut them apart. The records of the CIs 7 and 9, with 3 and 2 bytes, arrive as one row:
//!
//! ```text
//! last CI: 9    index: "7 3 9 2"    joined: "aaabb"
//! ```

use std::ops::ControlFlow;

use itertools::Itertools;
use sea_orm::QueryResult;
use stratigraph_entity::{EdgeAttributes, PackedAttributes};
use stratigraph_model::{CiId, Content, Edge, Edges, Error, LayerKey, Record, Records, View, ViewLayer};

use super::views::unpack;
use crate::edge_rows::{EdgeReader, number};
use crate::{Reader, Result};

const RECORDS_AT_A_TIME: usize = 4000;
const EDGES_AT_A_TIME: usize = 40_000;
/// Larger records are read one by one, which keeps a joined value far below the databases' limit of 1 GB.
const MAX_JOINED_BYTES: usize = 64 << 10;
const MAX_JOINED_EDGE_BYTES: usize = 4 << 10;
const LARGE_RECORDS_AT_A_TIME: usize = 32;

/// Whether a reading goes on.
pub type Flow = ControlFlow<()>;

/// How the rows of a table are joined.
pub struct Ranges<'a> {
    pub table: &'a str,
    /// The column that puts a layer's rows in order.
    pub key: &'a str,
    /// The aggregates of a range.
    pub columns: &'a str,
    /// About how many rows a range has.
    pub size: usize,
}

impl Reader {
    /// All that a layer holds now.
    pub async fn content(&self, layer: LayerKey) -> Result<Content> {
        let records = self.all_records(layer).await?;
        let mut edges = Edges::default();
        let take = |some| {
            edges.extend(some);
            Flow::Continue(())
        };
        let _ = self.read_edges(layer, take).await?;
        Ok(Content { records, edges })
    }

    pub async fn all_records(&self, layer: LayerKey) -> Result<Records> {
        let mut records = Records::default();
        let take = |some| {
            records.extend(some);
            Flow::Continue(())
        };
        let _ = self.read_records(layer, take).await?;
        Ok(records)
    }

    /// Hands over the layer's records some at a time, until `take` has had enough.
    pub async fn read_records(
        &self,
        layer: LayerKey,
        mut take: impl FnMut(Vec<(CiId, Record)>) -> Flow,
    ) -> Result<Flow> {
        let joined = self.joined_records(MAX_JOINED_BYTES);
        let columns = format!("string_agg(ci || ' ' || length(packed), ' '), {joined}");
        let ranges = Ranges { table: "attributes", key: "ci", columns: &columns, size: RECORDS_AT_A_TIME };
        let mut large = Vec::new();
        let mut flow = self.in_ranges(ranges, layer, |row| cut_records(&row, &mut large).map(&mut take)).await?;

        let view = View { layers: vec![ViewLayer { key: layer, past: None }], as_of: None };
        for cis in large.chunks(LARGE_RECORDS_AT_A_TIME) {
            if flow.is_continue() {
                flow = take(self.rows(&view, cis).await?.into_iter().map(|((_, ci), it)| (ci, it.record)).collect());
            }
        }
        Ok(flow)
    }

    /// As [`Self::read_records`], for its relations and masks.
    pub async fn read_edges(&self, layer: LayerKey, mut take: impl FnMut(Vec<(Edge, Record)>) -> Flow) -> Result<Flow> {
        let edge = "from_ci || ' ' || name || ' ' || to_ci";
        let bare = format!("string_agg({edge}, ' ') FILTER (WHERE length(packed) = 0)");
        let index = format!("string_agg({edge} || ' ' || length(packed), ' ') FILTER (WHERE length(packed) > 0)");
        let columns = format!("{bare}, {index}, {}", self.joined_records(MAX_JOINED_EDGE_BYTES));
        let ranges = Ranges { table: "relation", key: "from_ci", columns: &columns, size: EDGES_AT_A_TIME };
        let mut reader = EdgeReader::default();
        let mut large = Vec::new();
        let read = |row: QueryResult| cut_edges(&row, &mut reader, &mut large).map(&mut take);
        let mut flow = self.in_ranges(ranges, layer, read).await?;
        for edges in large.chunks(LARGE_RECORDS_AT_A_TIME) {
            if flow.is_continue() {
                flow = take(self.stored_among(layer, edges).await?.into_iter().collect());
            }
        }
        Ok(flow)
    }

    /// The aggregate of the packed records that have up to so many bytes.
    fn joined_records(&self, max_bytes: usize) -> String {
        let joined = format!("string_agg(packed, '') FILTER (WHERE length(packed) BETWEEN 1 AND {max_bytes})");
        // SQLite would give the joined bytes as text.
        if self.is_postgres() { joined } else { format!("CAST({joined} AS BLOB)") }
    }

    /// `read` gets the aggregates of each range from index 1 on.
    pub(crate) async fn in_ranges(
        &self,
        ranges: Ranges<'_>,
        layer: LayerKey,
        mut read: impl FnMut(QueryResult) -> Result<Flow>,
    ) -> Result<Flow> {
        let Ranges { table, key, columns, size } = ranges;
        let rest = format!("FROM {table} WHERE layer = $1 AND {key} > $2");
        // A range ends with a key and not after a count, so the rows that share a key stay together.
        let last = format!("coalesce((SELECT {key} {rest} ORDER BY {key} LIMIT 1 OFFSET {size}), {})", i64::MAX);
        let sql = format!("SELECT max({key}), {columns} {rest} AND {key} <= {last}");
        let range = |after: i64| self.query(&sql, [layer.into(), after.into()]);
        let mut rows = range(CiId::MIN.0).await?;
        while let Some(row) = rows.pop() {
            // Past the last range, the aggregates are null.
            let Some(last_key) = row.try_get_by_index::<Option<i64>>(0)? else { break };
            // The database joins the next range while this one is cut apart.
            let (next, flow) = tokio::try_join!(biased; range(last_key), async { read(row) })?;
            if flow.is_break() {
                return Ok(flow);
            }
            rows = next;
        }
        Ok(Flow::Continue(()))
    }
}

/// The row has each record's CI and length, and then the small records one after another. The CIs of the others
/// are added to `large`.
fn cut_records(row: &QueryResult, large: &mut Vec<CiId>) -> Result<Vec<(CiId, Record)>> {
    let index: String = row.try_get_by_index(1)?;
    let joined: Option<Vec<u8>> = row.try_get_by_index(2)?;
    let mut rest = joined.as_deref().unwrap_or_default();
    let mut records = Vec::new();
    for (ci, length) in index.split(' ').tuples() {
        let ci = CiId(ci.parse().map_err(Error::internal)?);
        let length: usize = length.parse().map_err(Error::internal)?;
        if length > MAX_JOINED_BYTES {
            large.push(ci);
            continue;
        }
        records.push((ci, unpack(take_packed(&mut rest, length)?)?.record));
    }
    Ok(records)
}

/// As [`cut_records`], for a row that first has the relations without attributes.
fn cut_edges(row: &QueryResult, reader: &mut EdgeReader, large: &mut Vec<Edge>) -> Result<Vec<(Edge, Record)>> {
    let text = |column: usize| row.try_get_by_index::<Option<String>>(column).map(Option::unwrap_or_default);
    let mut edges = reader.joined_edges(&text(1)?)?.into_iter().map(|edge| (edge, Record::bare())).collect_vec();
    let joined: Option<Vec<u8>> = row.try_get_by_index(3)?;
    let mut rest = joined.as_deref().unwrap_or_default();
    for (from, name, to, length) in text(2)?.split(' ').tuples() {
        let edge = reader.edge_of(number(from)?, name, number(to)?);
        match number(length)? {
            length if length > MAX_JOINED_EDGE_BYTES => large.push(edge),
            length => edges.push((edge, reader.record(EdgeAttributes(Some(take_packed(&mut rest, length)?)))?)),
        }
    }
    Ok(edges)
}

fn take_packed(rest: &mut &[u8], length: usize) -> Result<PackedAttributes> {
    let packed = rest.split_off(..length).and_then(PackedAttributes::from_bytes);
    Ok(packed.ok_or_else(|| Error::internal("a stored record is damaged"))?)
}
