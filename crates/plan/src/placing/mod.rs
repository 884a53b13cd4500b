//! Gives each candidate its CI: by its ID method, by what the layer remembers, or by its keys.
//!
//! [`place`] has the sequence. [`reach`] says beforehand what must be loaded for it. A record that has a
//! CI may leave it after a [`second_look`].

mod draft;
pub mod foresight;
pub mod holders;
mod index;
pub mod join_notes;
mod joins;
pub mod outline;
pub mod place;
pub mod query;
pub mod reach;
pub mod relate;
mod search;
pub mod second_look;
mod shapes;
pub mod targets;
