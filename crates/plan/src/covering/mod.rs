//! Decides what stays in a layer, from what a write says and what it covers.
//!
//! [`cover`] has the rules. Ingests, edits and expiry all go through it.

pub mod assertions;
mod children;
pub mod cover;
pub mod covered;
pub mod edit;
pub mod needs;
pub mod patch;
pub mod seen;
pub mod stale;
