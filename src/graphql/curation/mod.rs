//! The fields that correct, merge and expire CIs, and those of kinds.

pub mod correct;
pub mod edit;
pub mod health;
pub mod kinds;
pub mod merge;
pub mod reconcile;
pub mod seen;
