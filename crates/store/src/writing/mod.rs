//! What an ingest loads, and what it stores beside its changes.

mod apply;
mod claims;
mod contexts;
mod counters;
mod integration_runs;
pub mod issues;
mod key_notes;
pub mod lookup;
mod part;
mod prompts;
mod removed;
pub mod runs;
pub mod snapshot;
mod source_states;
mod times;
mod uploads;
