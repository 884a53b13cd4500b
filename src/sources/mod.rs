//! Turns what sources send into payloads. There is no SQL and no HTTP here.

pub mod entities;
pub mod expression;
pub mod joins;
pub mod jupiterone;
pub mod raw;
pub mod text;
mod typed;
