//! The one evaluator of questions about a view: filters, orders, groups, walks and differences.
//!
//! It works on a [`Graph`], which is a view, or some CIs of one, in memory. It is pure: it knows no SQL, no caller and
//! no cache, and so gives the same answers however its graph was loaded. Long work ends when its
//! [`Budget`](stratigraph_model::Budget) does.

mod column;
mod diff;
mod field;
mod filter;
mod graph;
mod groups;
pub mod kinds;
mod layer;
mod links;
mod matcher;
mod memo;
mod order;
pub mod output;
mod projection;
mod question;
mod related;
mod sort_key;
mod survey;
mod walk;
mod weight;

pub use field::{Field, FieldType, Scale, Source, Statement};
pub use filter::Evaluation;
pub use graph::{Graph, Position};
pub use groups::{Aggregate, Group, GroupKey, Grouping};
pub use layer::LayerContent;
pub use links::RelationQuery;
pub use matcher::compile as compile_pattern;
pub use order::CiCursor;
pub use projection::Projection;
pub use question::{AttributeFilter, CompareAs, Condition, Filter, Follow, Order, Search, Selector};
pub use related::Related;
pub use sort_key::SortKey;
pub use survey::NameUse;
pub use walk::{Reached, Walk};
