//! The fields that read CIs, and the record of what happened to them.

pub mod attributes;
pub mod changesets;
pub mod cis;
pub mod filter;
pub mod groups;
pub mod history;
pub mod impact;
pub mod issues;
pub mod kind_values;
pub mod relations;
pub mod runs;
pub mod subscription;
pub mod survey;
pub mod table;
pub mod traverse;
mod values;
