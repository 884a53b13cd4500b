//! Stratigraph keeps one inventory graph true from many sources.
//!
//! `docs/architecture.md` follows an ingest and a query through the modules.

mod cli;
mod graphql;
mod http;
mod model;
mod net;
mod plan;
mod service;
mod sources;
mod store;

#[doc(hidden)]
pub use cli::main;
