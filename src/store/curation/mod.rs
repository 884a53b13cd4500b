//! Merges and kinds.

mod kinds;
mod merges;
