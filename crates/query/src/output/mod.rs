//! Gets data out: as a table, as Ansible's inventory, as Prometheus' targets, or as a message for a chat.
//!
//! The answer to a [`Plan`](crate::Plan) is a [`Table`]. All outputs are made from that.

pub mod ansible;
mod format;
mod message;
pub mod prometheus;
mod series;
pub mod sql;
mod table;
#[cfg(test)]
mod tests;
mod workbook;

pub use format::{Chunks, Format};
pub use message::MessageTemplate;
pub use series::SeriesTable;
pub(crate) use series::TIME_HEADINGS;
pub(crate) use table::{COUNT_HEADINGS, sum_heading};
pub use table::{Row, Table, row_bytes};
