//! Gets data out: as a table, as Ansible's inventory, or as Prometheus' targets.
//!
//! A [`TableRequest`] is written as on the command line. It becomes a [`Question`] for the evaluator, whose answer is
//! a [`Table`]. All outputs are made from that.

pub mod ansible;
mod format;
mod names;
pub mod prometheus;
mod question;
mod table;
#[cfg(test)]
mod tests;
mod workbook;

pub use format::{Chunks, Format};
pub use names::Vocabulary;
pub use question::{Question, TableRequest};
pub use table::{Table, row_bytes};
