//! The fields that ingest, and their input types.

pub mod files;
pub mod ingest;
pub mod input;
pub mod integrations;
pub mod payload;
