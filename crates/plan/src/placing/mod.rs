//! Gives each candidate its CI: by its ID method, by what the layer remembers, or by its keys.
//!
//! [`place`] has the sequence. [`reach`] says beforehand what must be loaded for it.

mod draft;
mod index;
pub mod join_notes;
mod joins;
pub mod outline;
pub mod place;
pub mod query;
pub mod reach;
pub mod relate;
mod search;
mod shapes;
pub mod targets;
