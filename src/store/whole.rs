//! Reads all rows of a layer, thousands in one value.
//!
//! The drivers spend several microseconds on each row, far more than the databases do. So the database
//! joins the rows, and we cut them apart.

use itertools::Itertools;
use sea_orm::QueryResult;
use stratigraph_entity::PackedAttributes;

use super::Reader;
use super::edges::read_edges;
use super::views::unpack;
use crate::model::{CiId, Edges, Error, LayerKey, Record, Result, View, ViewLayer};

const RECORDS_AT_A_TIME: usize = 4000;
const EDGES_AT_A_TIME: usize = 40_000;
/// Larger records are read one by one, which keeps a joined value far below the databases' limit of 1 GB.
const MAX_JOINED_BYTES: usize = 64 << 10;

impl Reader {
    pub(super) async fn for_each_record(&self, layer: LayerKey, mut visit: impl FnMut(CiId, Record)) -> Result<()> {
        let small = format!("FILTER (WHERE length(packed) <= {MAX_JOINED_BYTES})");
        let joined = format!("string_agg(packed, '') {small}");
        let joined = if self.is_postgres() { joined } else { format!("CAST({joined} AS BLOB)") };
        let (columns, mut large) = (format!("string_agg(ci || ' ' || length(packed), ' '), {joined}"), Vec::new());
        let read = |row: QueryResult| {
            let (index, joined): (String, Option<Vec<u8>>) =
                (row.try_get_by_index(1).ok()?, row.try_get_by_index(2).ok()?);
            let mut rest = joined.as_deref().unwrap_or_default();
            for (ci, length) in index.split(' ').tuples() {
                match (CiId(ci.parse().ok()?), length.parse().ok()?) {
                    (ci, length) if length > MAX_JOINED_BYTES => large.push(ci),
                    (ci, length) => {
                        visit(ci, unpack(PackedAttributes::from_bytes(rest.split_off(..length)?)?).ok()?.record)
                    }
                }
            }
            Some(())
        };
        self.in_ranges(("attributes", "ci"), layer, &columns, RECORDS_AT_A_TIME, read).await?;
        let rows = self.rows(&View { layers: vec![ViewLayer { key: layer, past: None }], as_of: None }, &large).await?;
        rows.into_iter().for_each(|((_, ci), stamped)| visit(ci, stamped.record));
        Ok(())
    }

    pub(super) async fn edges_of_layer(&self, layer: LayerKey) -> Result<Edges> {
        let mut edges = Edges::default();
        let read = |row: QueryResult| {
            for edge in read_edges(&row.try_get_by_index::<String>(1).ok()?) {
                edges.insert(edge.ok()?);
            }
            Some(())
        };
        let columns = "string_agg(from_ci || ' ' || predicate || ' ' || to_ci, ' ')";
        self.in_ranges(("relation", "from_ci"), layer, columns, EDGES_AT_A_TIME, read).await.map(|()| edges)
    }

    /// Aggregates about `count` rows at a time, in order of `key`. `read` gets `columns` from index 1 on.
    pub(super) async fn in_ranges(
        &self,
        (table, key): (&str, &str),
        layer: LayerKey,
        columns: &str,
        count: usize,
        mut read: impl FnMut(QueryResult) -> Option<()>,
    ) -> Result<()> {
        let rest = format!("FROM {table} WHERE layer = $1 AND {key} > $2");
        let last = format!("coalesce((SELECT {key} {rest} ORDER BY {key} LIMIT 1 OFFSET {count}), {})", i64::MAX);
        let sql = format!("SELECT max({key}), {columns} {rest} AND {key} <= {last}");
        let range = |after: i64| self.query(&sql, [layer.into(), after.into()]);
        let mut rows = range(CiId::MIN.0).await?;
        while let Some(row) = rows.pop()
            && let Some(last) = row.try_get_by_index::<Option<i64>>(0)?
        {
            // The database joins the next range while this one is cut apart.
            let damaged = || Error::internal(format_args!("a row of {table} is damaged"));
            (rows, ()) = tokio::try_join!(biased; range(last), async { read(row).ok_or_else(damaged) })?;
        }
        Ok(())
    }
}
