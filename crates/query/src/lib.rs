//! The one evaluator of questions about a view: filters, orders, groups, walks and differences.
//!
//! It works on a [`Graph`], which is a view, or some CIs of one, in memory. It is pure: it knows no SQL, no caller and
//! no cache, and so gives the same answers however its graph was loaded. Long work ends when its [`Stop`] is set.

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

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
use stratigraph_model::{Code, Error, Result};
pub use survey::NameUse;
pub use walk::{Reached, Walk};

/// Tells an evaluation on another thread that nobody waits for it any more.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

/// Sets a [`Stop`] when it is dropped, as it is by a time limit or a closed connection.
pub struct StopOnDrop(Stop);

impl Stop {
    pub fn on_drop(&self) -> StopOnDrop {
        StopOnDrop(self.clone())
    }

    pub fn check(&self) -> Result<()> {
        match self.0.load(Ordering::Relaxed) {
            true => Err(Error::new(Code::Unavailable, "the query was stopped")),
            false => Ok(()),
        }
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}
