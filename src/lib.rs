//! Stratigraph keeps one inventory graph true from many sources.
//!
//! The Rust API is for writing integrations: see [`steps`] and [`run`].
//!
//! `docs/architecture.md` follows an ingest and a query through the modules.

mod cli;
mod graphql;
mod http;
mod kinds;
mod model;
mod net;
mod output;
mod plan;
mod query;
mod service;
mod sources;
pub mod steps;
mod store;

#[doc(hidden)]
pub use cli::main;
pub use cli::run;
