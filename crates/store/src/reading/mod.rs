//! Layers and CIs as they are and as they were, and changesets.

pub mod changesets;
mod ci_history;
pub mod edges;
mod members;
pub mod rewind;
pub mod steps;
pub mod views;
pub mod whole;
