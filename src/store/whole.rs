//! Reads all rows of a layer, thousands in one value.
//!
//! The drivers spend several microseconds on each row, far more than the databases do. So the database
//! joins the rows, and we cut them apart.

use std::ops::ControlFlow;

use itertools::Itertools;
use sea_orm::QueryResult;
use stratigraph_entity::PackedAttributes;

use super::Reader;
use super::edges::read_edges;
use super::views::unpack;
use crate::model::{CiId, Content, Edge, Edges, Error, LayerKey, Record, Records, Result, View, ViewLayer};

const RECORDS_AT_A_TIME: usize = 4000;
const EDGES_AT_A_TIME: usize = 40_000;
/// Larger records are read one by one, which keeps a joined value far below the databases' limit of 1 GB.
const MAX_JOINED_BYTES: usize = 64 << 10;
const LARGE_RECORDS_AT_A_TIME: usize = 32;

/// Whether a reading goes on.
pub type Flow = ControlFlow<()>;

/// How the rows of a table are joined.
pub(super) struct Ranges<'a> {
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
        self.read_edges(layer, take).await.map(|_| Content { records, edges })
    }

    pub async fn all_records(&self, layer: LayerKey) -> Result<Records> {
        let mut records = Records::default();
        let take = |some| {
            records.extend(some);
            Flow::Continue(())
        };
        self.read_records(layer, take).await.map(|_| records)
    }

    /// Hands over the layer's records some at a time, until `take` has had enough.
    pub async fn read_records(
        &self,
        layer: LayerKey,
        mut take: impl FnMut(Vec<(CiId, Record)>) -> Flow,
    ) -> Result<Flow> {
        let joined = format!("string_agg(packed, '') FILTER (WHERE length(packed) <= {MAX_JOINED_BYTES})");
        let joined = if self.is_postgres() { joined } else { format!("CAST({joined} AS BLOB)") };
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
    pub async fn read_edges(&self, layer: LayerKey, mut take: impl FnMut(Vec<Edge>) -> Flow) -> Result<Flow> {
        let columns = "string_agg(from_ci || ' ' || predicate || ' ' || to_ci, ' ')";
        let ranges = Ranges { table: "relation", key: "from_ci", columns, size: EDGES_AT_A_TIME };
        let read = |row: QueryResult| Ok(take(read_edges(&row.try_get_by_index::<String>(1)?).try_collect()?));
        self.in_ranges(ranges, layer, read).await
    }

    /// `read` gets the aggregates of each range from index 1 on.
    pub(super) async fn in_ranges(
        &self,
        ranges: Ranges<'_>,
        layer: LayerKey,
        mut read: impl FnMut(QueryResult) -> Result<Flow>,
    ) -> Result<Flow> {
        let Ranges { table, key, columns, size } = ranges;
        let rest = format!("FROM {table} WHERE layer = $1 AND {key} > $2");
        let last = format!("coalesce((SELECT {key} {rest} ORDER BY {key} LIMIT 1 OFFSET {size}), {})", i64::MAX);
        let sql = format!("SELECT max({key}), {columns} {rest} AND {key} <= {last}");
        let range = |after: i64| self.query(&sql, [layer.into(), after.into()]);
        let mut rows = range(CiId::MIN.0).await?;
        let mut flow = Flow::Continue(());
        while let Some(row) = rows.pop().filter(|_| flow.is_continue())
            && let Some(last) = row.try_get_by_index::<Option<i64>>(0)?
        {
            // The database joins the next range while this one is cut apart.
            (rows, flow) = tokio::try_join!(biased; range(last), async { read(row) })?;
        }
        Ok(flow)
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
        let packed = rest.split_off(..length).and_then(PackedAttributes::from_bytes);
        records.push((ci, unpack(packed.ok_or_else(|| Error::internal("a stored record is damaged"))?)?.record));
    }
    Ok(records)
}
