//! Stratigraph keeps one inventory graph true from many sources.
//!
//! The Rust API is for writing integrations: see [`steps`] and [`run`].
//!
//! `docs/architecture.md` follows an ingest and a query through the modules.

mod cli;
mod error_body;
mod graphql;
mod http;
mod mcp;
pub mod steps;

#[doc(hidden)]
pub use cli::main;
pub use cli::run;
