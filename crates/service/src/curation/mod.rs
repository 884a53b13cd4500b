//! What people do to keep the inventory true: corrections, merges, expiry and kinds.

pub mod checks;
pub mod correct;
mod edit;
pub mod expiry;
pub mod kinds;
mod merge;
pub mod reconcile;
mod revert;
pub mod seen;
