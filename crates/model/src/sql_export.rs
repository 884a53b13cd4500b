//! One moment of a view as tables for SQL.
//!
//! It travels as JSON Lines. The first line is a [`SqlExport`]. The rows of its tables follow in order, each as a list
//! with a cell for each column.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct SqlExport {
    pub tables: Vec<SqlTable>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SqlTable {
    pub name: String,
    pub columns: Vec<SqlColumn>,
    pub row_count: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SqlColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: SqlType,
    pub is_list: bool,
}

/// Numbers and truth values are JSON's own, and all else is a text. That includes [`Self::Json`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SqlType {
    Id,
    Text,
    Integer,
    Float,
    Boolean,
    Date,
    /// In UTC.
    Time,
    Address,
    Json,
}
