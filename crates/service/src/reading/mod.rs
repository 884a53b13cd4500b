//! Questions about a view, and about the past.

pub mod change_body;
pub mod changes;
pub mod cis;
mod export;
pub mod feed;
pub mod history;
mod lists;
mod search;
pub mod survey;
mod table;
pub mod traverse;
pub mod typed;
pub mod views;
