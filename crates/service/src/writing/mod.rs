//! The one write path, and the ways by which an ingest comes to it.

mod contexts;
mod failures;
pub mod files;
pub mod ingest;
pub mod integration_runs;
mod integrations;
mod kept_layer;
pub mod options;
mod paces;
mod planning;
pub mod uploads;
pub mod write;
