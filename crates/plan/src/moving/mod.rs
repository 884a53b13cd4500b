//! Moves records between CIs: for a merge, a split, an unmerge and `reconcile`.
//!
//! Each of those works out which records move, and [`moves`] turns that into a delta.

pub mod merge;
pub mod moves;
pub mod reconcile;
pub mod revert;
pub mod unmerge;
