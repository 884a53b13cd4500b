//! The one evaluator of questions about a view: filters, orders, groups, links, walks and differences.
//!
//! Each syntax parses into a [`Question`](question::Question). The [`Binder`] finds what its names mean in a view,
//! which gives a [`Plan`]. That says what it [`Needs`], and an [`Evaluation`] runs it on a [`Graph`], which is a view,
//! or some CIs of one, in memory.
//!
//! It is pure: it knows no SQL, no caller, no clock and no cache, and so gives the same answers however its graph was
//! loaded. Long work ends when its [`Budget`](stratigraph_model::Budget) does.

mod bind;
mod column;
mod compare;
mod cursor;
mod diff;
mod evaluation;
mod field;
mod filter;
mod followed;
mod graph;
mod groups;
mod impact;
pub mod kinds;
mod layer;
mod layer_edges;
mod links;
mod matcher;
mod memo;
mod needs;
mod order;
pub mod output;
mod plan;
mod planned;
pub mod question;
mod relations;
mod route;
mod stored;
mod sum;
mod survey;
mod suspects;
mod walk;
mod weight;

pub use bind::{Binder, CI_ID, LAST_SEEN, Setting};
pub use compare::SortKey;
pub use cursor::CiCursor;
pub use evaluation::Evaluation;
pub use field::{Field, FieldType, Scale, Source, Statement};
pub use followed::FoundRelation;
pub use graph::{Graph, Position, StatedRelation};
pub use groups::{Extremes, Group};
pub use impact::{Dependent, Doubts, Guess, Impact, Unlinked};
pub use layer::LayerContent;
pub use links::{Derivation, Link};
pub use needs::{Focus, Needs, Task};
pub use plan::{
    Filter, Follow, Leg, Origin, Plan, Reading, Related, Search, Selector, Stored, Term, ValueFilter, Ways,
};
pub use planned::{After, Namesakes, Probe, Severing, TakenValue, Test};
pub use relations::{AllDerived, RelationQuery, RelationsOf};
pub use route::{End, EndsOf};
pub use sum::Sum;
pub use survey::NameUse;
pub use suspects::{Namesake, suspects};
pub use walk::{Reached, Walk, WalkTask, Walked};
