//! What people do to keep the inventory true: corrections, merges, expiry and kinds.

mod edit;
pub mod kinds;
mod merge;
mod reconcile;
pub mod seen;
