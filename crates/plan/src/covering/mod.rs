//! Decides what stays in a layer, from what a write says and what it covers.
//!
//! [`cover`] has the rules, and [`fate`] alone says whether a CI would go. Ingests, edits and expiry all go through them.

pub mod assertions;
pub mod claims;
pub mod cover;
pub mod covered;
pub mod edit;
pub mod fate;
pub mod gaps;
pub mod needs;
pub mod patch;
pub mod say;
pub mod seen;
pub mod stale;
pub mod vanished;
