//! The statements of an export, in the words of each database.

use itertools::Itertools;
use stratigraph_model::{SqlColumn, SqlTable, SqlType};

#[derive(PartialEq)]
pub enum Dialect {
    Sqlite,
    Postgres { schema: String },
}

impl Dialect {
    pub fn table(&self, name: &str) -> String {
        match self {
            Self::Sqlite => identifier(name),
            Self::Postgres { schema } => format!("{}.{}", identifier(schema), identifier(name)),
        }
    }

    /// SQLite has no types for truth values and times, but the programs that read its files go by these names.
    pub fn type_of(&self, column: &SqlColumn) -> String {
        let (in_sqlite, in_postgres) = match column.kind {
            SqlType::Id => ("TEXT", "uuid"),
            SqlType::Text => ("TEXT", "text"),
            SqlType::Integer => ("INTEGER", "bigint"),
            SqlType::Float => ("REAL", "double precision"),
            SqlType::Boolean => ("BOOLEAN", "boolean"),
            SqlType::Date => ("DATE", "date"),
            SqlType::Time => ("TIMESTAMP", "timestamptz"),
            SqlType::Address => ("TEXT", "inet"),
            SqlType::Json => ("TEXT", "jsonb"),
        };
        match (self, column.is_list) {
            (Self::Sqlite, false) => in_sqlite.to_owned(),
            (Self::Sqlite, true) => "TEXT".to_owned(),
            (Self::Postgres { .. }, false) => in_postgres.to_owned(),
            (Self::Postgres { .. }, true) => format!("{in_postgres}[]"),
        }
    }

    /// SQLite keeps a statement's text, with its comments.
    pub fn create(&self, table: &SqlTable, mark: &str) -> String {
        let name = self.table(&table.name);
        let columns =
            table.columns.iter().map(|it| format!("{} {}", identifier(&it.name), self.type_of(it))).join(", ");
        match self {
            Self::Sqlite => format!("CREATE TABLE {name} (/* {mark} */ {columns})"),
            Self::Postgres { .. } => format!("CREATE TABLE {name} ({columns}); COMMENT ON TABLE {name} IS '{mark}'"),
        }
    }

    /// Its one parameter is a JSON list of rows, which the database takes apart itself.
    pub fn insert(&self, table: &SqlTable) -> String {
        let cell = |(position, column): (usize, &SqlColumn)| match (self, self.type_of(column)) {
            (Self::Sqlite, _) => format!("value ->> {position}"),
            (_, kind) if column.is_list => format!(
                "CASE WHEN value -> {position} <> 'null' \
                 THEN ARRAY(SELECT jsonb_array_elements_text(value -> {position}))::{kind} END"
            ),
            (_, kind) => format!("(value ->> {position})::{kind}"),
        };
        let rows = if *self == Self::Sqlite { "json_each($1)" } else { "jsonb_array_elements($1::jsonb)" };
        let columns = table.columns.iter().map(|column| identifier(&column.name)).join(", ");
        let cells = table.columns.iter().enumerate().map(cell).join(", ");
        format!("INSERT INTO {} ({columns}) SELECT {cells} FROM {rows}", self.table(&table.name))
    }
}

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
