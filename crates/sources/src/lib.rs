//! Turns what sources send into payloads. There is no SQL and no HTTP here.

pub mod ansible;
pub mod context;
pub mod entities;
pub mod expression;
mod format;
mod insight;
pub mod jupiterone;
mod known;
pub mod measure;
pub mod mend;
pub mod raw;
pub mod records;
pub mod secrets;
pub mod signs;
pub mod skim;
mod strings;
mod vocabulary;
mod xml;

pub use format::{Conversion, File, Format, MAX_FILES};
pub use known::{KnownItems, LastRead};
