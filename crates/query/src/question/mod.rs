//! A question as it was asked, in the user's names.
//!
//! The generic API, the typed API, a kind's `where` and the table syntax all parse into these types, and do no more.
//! So `ramMB>8192` in a table and `{ ramMB: { gt: 8192 } }` in the typed API cannot come to differ. The
//! [`Binder`](crate::Binder) then finds what the names mean in a view.

mod clause;
mod filter;
mod name;
mod period;
mod table;

pub use self::clause::{Clause, Operator};
pub use self::filter::{AttributeWhere, CompareAs, Condition, NODE, Scalar, Way, Where};
pub(crate) use self::name::{Name, OF_RELATION, steps_of};
pub use self::period::Series;
pub use self::period::relative_time;
pub use self::table::TableRequest;

#[derive(Clone, Debug, Default)]
pub struct Question {
    /// Without one, it is about all CIs.
    pub kind: Option<String>,
    pub filter: Where,
    /// Further conditions, in the table syntax. Those whose paths start alike speak of the same related CI, and so do
    /// the columns, orders and groups whose paths start that way.
    pub clauses: Vec<Clause>,
    pub columns: Columns,
    /// Each decides between the CIs that are equal by those before it. The ID decides last.
    pub order: Vec<Order<Subject>>,
    pub groups: Option<Groups<Subject>>,
}

#[derive(Clone, Debug, Default)]
pub enum Columns {
    /// The answer is the CIs themselves, or groups.
    #[default]
    None,
    /// One for each field of the kind, or for each attribute of the view.
    All,
    Named(Vec<String>),
}

/// Something that has a value for a CI.
#[derive(Clone, Debug)]
pub enum Subject {
    /// As the generic API names one. The view need not have it.
    Attribute { name: String, path: Vec<String>, compare_as: Option<CompareAs> },
    /// Such as `ramMB`, `owner.department`, `tags.Team`, `groups@port` or `count(packages)`.
    Named(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order<By> {
    pub by: By,
    pub is_descending: bool,
}

/// How CIs are grouped, and what is said of each group. `Value` is a [`Subject`] until it is bound.
#[derive(Clone, Debug)]
pub struct Groups<Value> {
    /// Without any, all CIs are one group.
    pub by: Vec<Value>,
    pub sums: Vec<Value>,
    /// Those whose least and greatest values are wanted.
    pub extremes: Vec<Value>,
    /// The groups that it leaves equal are in the order of their keys.
    pub order: Vec<Order<GroupColumn>>,
}

#[derive(Clone, Copy, Debug)]
pub enum GroupColumn {
    /// A position in [`Groups::by`].
    Key(usize),
    Count,
    /// A position in [`Groups::sums`].
    Sum(usize),
}

impl Question {
    /// The CIs that pass, of any kind.
    pub fn of(filter: Where) -> Self {
        Self { filter, ..Self::default() }
    }

    pub fn of_kind(kind: &str, filter: Where) -> Self {
        Self { kind: Some(kind.to_owned()), filter, ..Self::default() }
    }

    /// The names in its clauses, its columns, its order and its groups.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let columns = if let Columns::Named(names) = &self.columns { names.as_slice() } else { &[] };
        let of_groups = self.groups.iter().flat_map(|groups| [&groups.by, &groups.sums, &groups.extremes]).flatten();
        let subjects = self.order.iter().map(|order| &order.by).chain(of_groups);
        let named = subjects.filter_map(|it| if let Subject::Named(name) = it { Some(name) } else { None });
        self.clauses.iter().map(|clause| &clause.name).chain(columns).chain(named).map(String::as_str)
    }
}

impl Subject {
    pub fn attribute(name: &str) -> Self {
        Self::Attribute { name: name.to_owned(), path: Vec::new(), compare_as: None }
    }
}

impl Order<GroupColumn> {
    pub const LARGEST_FIRST: Self = Self { by: GroupColumn::Count, is_descending: true };
}
