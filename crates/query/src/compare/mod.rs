//! How values compare. Filters, orders, `min` and `max` all take their order from here.

mod key;
mod limit;
mod shape;
mod text;
mod version;

pub use self::key::SortKey;
pub(crate) use self::key::{MAX_SORTED_CHARACTERS, address, plain_number};
pub(crate) use self::limit::{Limit, Misfit, Wanted, ambiguity};
pub(crate) use self::text::TextOrder;
