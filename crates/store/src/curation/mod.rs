//! Merges and kinds.

pub mod kinds;
mod merges;
mod moves;
