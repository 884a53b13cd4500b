//! Statements over many rows, in the form that each database takes fastest.

use futures_util::future::{join, lazy};
use itertools::Itertools;
use sea_orm::sea_query::extension::postgres::PgFunc;
use sea_orm::sea_query::{Expr, ExprTrait, Func, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityName, EntityTrait, IdenStatic, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryResult, RelationDef, Statement, Value,
};
use stratigraph_model::CiId;

use crate::{Reader, Result, Transaction, Writer, binary_copy};

/// PostgreSQL takes each column as one array; SQLite takes a parameter for each cell.
const ROWS_AS_ARRAYS: usize = 10_000;
const ROWS_AS_VALUES: usize = 500;
/// Fewer rows are not worth the second round trip that `COPY` takes.
const LEAST_ROWS_TO_COPY: usize = 200;

/// The cells of some rows, one row after the other. They take more memory than the rows, and so are made as needed.
type Cells<'a> = Box<dyn Iterator<Item = Value> + Send + 'a>;

impl Reader {
    pub(super) fn is_postgres(&self) -> bool {
        self.txn.get_database_backend() == DbBackend::Postgres
    }

    /// Runs SQL that both databases understand, with the parameters `$1`, `$2` and so on.
    pub(super) async fn query(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<Vec<QueryResult>> {
        Ok(self.txn.query_all_raw(self.statement(sql, values)).await?)
    }

    pub(super) fn statement(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Statement {
        Statement::from_sql_and_values(self.txn.get_database_backend(), sql, values)
    }

    /// Follows a table's name. SQLite has no statistics, and would often rather read a whole layer by its primary key.
    pub(super) fn indexed_by(&self, index: &str) -> String {
        if self.is_postgres() { String::new() } else { format!("INDEXED BY {index}") }
    }

    /// `column IN keys`, with one parameter however long the list is.
    pub(super) fn any_of(&self, column: impl ColumnTrait, keys: impl IntoIterator<Item = i64>) -> Expr {
        self.is_among(Expr::col(column.as_column_ref()), keys)
    }

    pub(super) fn is_among(&self, column: Expr, keys: impl IntoIterator<Item = i64>) -> Expr {
        let (function, list) = self.key_list(keys);
        if self.is_postgres() {
            return column.eq(PgFunc::any(list));
        }
        column.in_subquery(Query::select().column("value").from_function(Func::cust(function).arg(list), "list").take())
    }

    pub(super) fn any_ci(&self, column: impl ColumnTrait, cis: &[CiId]) -> Expr {
        self.any_of(column, cis.iter().map(|ci| ci.0))
    }

    /// A table function and its parameter. Under the alias `value`, it has the keys as `value.value`.
    pub(super) fn key_list(&self, keys: impl IntoIterator<Item = i64>) -> (&'static str, Value) {
        match self.is_postgres() {
            true => ("unnest", keys.into_iter().collect_vec().into()),
            false => ("json_each", format!("[{}]", keys.into_iter().format(",")).into()),
        }
    }

    /// The `columns` of the rows with these primary keys.
    pub(super) async fn select<E: EntityTrait, const N: usize>(
        &self,
        keys: impl IntoIterator<Item = [Value; N]>,
        columns: &[E::Column],
    ) -> Result<Vec<QueryResult>> {
        let columns = columns.iter().copied().map(name).join(", ");
        let sql = |rows: &str| format!("SELECT {columns} {}", rows_with_keys::<E>(rows));
        self.in_chunks(cells_of_keys(keys), N, sql).await
    }

    /// Runs `sql` around a query that yields rows, until all cells have gone through it.
    async fn in_chunks(
        &self,
        mut cells: Cells<'_>,
        width: usize,
        sql: impl Fn(&str) -> String,
    ) -> Result<Vec<QueryResult>> {
        let mut results = Vec::new();
        let mut next = self.next_statements(&mut cells, width, &sql);
        while !next.is_empty() {
            // `join` first starts the statements, so the next ones are made while the database is at work.
            let running = self.query_each(next);
            let preparing = lazy(|_| self.next_statements(&mut cells, width, &sql));
            let (rows, following) = join(running, preparing).await;
            results.extend(rows?);
            next = following;
        }
        Ok(results)
    }

    async fn query_each(&self, statements: Vec<Statement>) -> Result<Vec<QueryResult>> {
        let mut results = Vec::new();
        for statement in statements {
            results.extend(self.txn.query_all_raw(statement).await?);
        }
        Ok(results)
    }

    /// The statements for the next chunk of rows. There are none once the cells have run out.
    fn next_statements(&self, cells: &mut Cells, width: usize, sql: &dyn Fn(&str) -> String) -> Vec<Statement> {
        let statement = |(rows, values): (String, Vec<Value>)| self.statement(&sql(&rows), values);
        let rows_per_chunk = if self.is_postgres() { ROWS_AS_ARRAYS } else { ROWS_AS_VALUES };
        let chunk = cells.take(width * rows_per_chunk).collect_vec();
        if chunk.is_empty() {
            return Vec::new();
        }
        // The driver cannot send an array that holds a null.
        if self.is_postgres() && chunk.iter().all(Value::is_some) {
            return vec![statement(as_arrays(chunk, width))];
        }
        let parts = chunk.into_iter().chunks(width * ROWS_AS_VALUES);
        parts.into_iter().map(|part| statement(self.as_values(part.collect(), width))).collect()
    }

    fn as_values(&self, cells: Vec<Value>, width: usize) -> (String, Vec<Value>) {
        let mut sql = "VALUES ".to_owned();
        for position in 0..cells.len() {
            sql.push_str(if position == 0 {
                "("
            } else if position % width == 0 {
                "),("
            } else {
                ","
            });
            if self.is_postgres() { sql.push_str(&format!("${}", position + 1)) } else { sql.push('?') }
        }
        (sql + ")", cells)
    }
}

impl Writer {
    pub(super) async fn insert<M: ModelTrait + Sync>(&self, rows: impl IntoIterator<Item = M>) -> Result<()> {
        self.insert_with(rows, "").await
    }

    /// Inserts rows, replacing those that have the same primary key.
    pub(super) async fn upsert<M: ModelTrait + Sync>(&self, rows: impl IntoIterator<Item = M>) -> Result<()> {
        let key = <M::Entity as EntityTrait>::PrimaryKey::iter().map(|part| name(part.into_column())).collect_vec();
        let others = <M::Entity as EntityTrait>::Column::iter().map(name).filter(|column| !key.contains(column));
        let updates = others.map(|column| format!("{column} = excluded.{column}")).join(", ");
        self.insert_with(rows, &format!("ON CONFLICT ({}) DO UPDATE SET {updates}", key.join(", "))).await
    }

    /// Deletes the rows with these primary keys, and gives the `returning` columns of each.
    pub(super) async fn delete<E: EntityTrait, const N: usize>(
        &self,
        keys: impl IntoIterator<Item = [Value; N]>,
        returning: &[E::Column],
    ) -> Result<Vec<QueryResult>> {
        let returning = match returning {
            [] => String::new(),
            columns => format!("RETURNING {}", columns.iter().copied().map(name).join(", ")),
        };
        let sql = |rows: &str| format!("DELETE {} {returning}", rows_with_keys::<E>(rows));
        self.in_chunks(cells_of_keys(keys), N, sql).await
    }

    /// Deletes the rows to which a relation leads from its `owners`, which stay.
    pub(super) async fn delete_related(&self, relation: RelationDef, owners: Expr) -> Result<()> {
        let keys = Query::select().columns(relation.from_col).from(relation.from_tbl).and_where(owners).take();
        let references = Expr::tuple(relation.to_col.into_iter().map(Expr::col));
        self.txn.execute(Query::delete().from_table(relation.to_tbl).and_where(references.in_subquery(keys))).await?;
        Ok(())
    }

    async fn insert_with<M: ModelTrait + Sync>(
        &self,
        rows: impl IntoIterator<Item = M>,
        on_conflict: &str,
    ) -> Result<()> {
        let columns = <M::Entity as EntityTrait>::Column::iter;
        let rows = Vec::from_iter(rows);
        let is_worth_copying = on_conflict.is_empty() && rows.len() >= LEAST_ROWS_TO_COPY;
        let width = columns().count();
        let table = M::Entity::default().table_name();
        let names = columns().map(name).join(", ");
        if let Transaction::PostgresWrite(write) = &self.txn
            && is_worth_copying
            && let Some(data) = binary_copy::encode(cells_of_rows(&rows), width)
        {
            drop(rows);
            return Ok(write.copy_in(&format!("COPY {table} ({names}) FROM STDIN (FORMAT binary)"), data).await?);
        }
        // A failure undoes the whole transaction, so SQLite need not copy each page to be able to undo one statement.
        let insert = if self.is_postgres() { "INSERT" } else { "INSERT OR FAIL" };
        let sql = |values: &str| format!("{insert} INTO {table} ({names}) {values} {on_conflict}");
        self.in_chunks(cells_of_rows(&rows), width, sql).await.map(drop)
    }
}

fn cells_of_rows<M: ModelTrait + Sync>(rows: &[M]) -> Cells<'_> {
    let columns = <M::Entity as EntityTrait>::Column::iter().collect_vec();
    let places = rows.iter().cartesian_product(columns);
    Box::new(places.map(|(row, column)| row.get(column)))
}

fn cells_of_keys<const N: usize>(keys: impl IntoIterator<Item = [Value; N]>) -> Cells<'static> {
    Box::new(Vec::from_iter(keys).into_iter().flatten())
}

/// `keys` is a query that yields primary keys.
fn rows_with_keys<E: EntityTrait>(keys: &str) -> String {
    let key = E::PrimaryKey::iter().map(|part| name(part.into_column())).join(", ");
    format!("FROM {} WHERE ({key}) IN (SELECT * FROM ({keys}) AS k)", E::default().table_name())
}

fn as_arrays(cells: Vec<Value>, width: usize) -> (String, Vec<Value>) {
    let mut columns = vec![Vec::new(); width];
    for (position, cell) in cells.into_iter().enumerate() {
        columns[position % width].push(cell);
    }
    let arrays =
        columns.into_iter().filter_map(|cells| Some(Value::Array(cells.first()?.array_type(), Some(cells.into()))));
    (format!("SELECT * FROM UNNEST({})", (1..=width).map(|n| format!("${n}")).join(", ")), arrays.collect())
}

fn name(column: impl IdenStatic) -> String {
    format!("\"{}\"", column.as_str())
}
