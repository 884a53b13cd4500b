//! Turns what sources send into payloads. There is no SQL and no HTTP here.

pub mod raw;
pub mod text;
