//! Finds what the names of a [`Question`] mean in one view, and refuses what cannot be answered there.
//!
//! Every syntax comes through here, so each rule about names, types and limits has this one home. The binder knows
//! the kinds and the view's layers, but no CI.

mod clauses;
mod filter;
mod names;
mod relations;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use stratigraph_model::{Code, Error, Layer, Name, Result, Time, quoted};

use self::clauses::Clauses;
pub(crate) use self::names::no_kind;
pub use self::names::{CI_ID, ID, LAST_SEEN, unknown};
use crate::kinds::{Kind, Kinds};
use crate::question::{Columns, Groups, Order, Question, Subject, Where};
use crate::{FieldType, Filter, Link, NameUse, Plan, Search, Term};

pub(crate) const MAX_CONDITIONS: usize = 100;
/// For an order, the keys of groups, and their sums.
const MAX_KEYS: usize = 16;
const MAX_COLUMNS: usize = 2000;

/// What is known of the view in which a question is asked.
#[derive(Clone, Default)]
pub struct Setting {
    /// In the view's order.
    pub layers: Vec<Arc<Layer>>,
    /// All that the caller may read, also those that are not in the view.
    pub readable_layers: Vec<Arc<Layer>>,
    /// What `now` stands for.
    pub time: Time,
    pub is_past: bool,
    /// The view's attributes, for a table without a kind.
    pub attributes: Arc<BTreeMap<Name, NameUse>>,
    /// A name that is none of those is taken for an attribute that no CI has, and not for a mistake.
    pub allows_any_attribute: bool,
}

pub struct Binder {
    kinds: Arc<Kinds>,
    setting: Setting,
    /// For each kind, the CIs that are of it.
    members: Vec<OnceLock<Result<Arc<Filter>>>>,
    /// Those of all kinds.
    links: OnceLock<Result<Vec<Arc<Link>>>>,
}

impl Binder {
    pub fn new(kinds: Arc<Kinds>, setting: Setting) -> Self {
        let members = kinds.all.iter().map(|_| OnceLock::new()).collect();
        Self { kinds, setting, members, links: OnceLock::new() }
    }

    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    pub fn bind(&self, question: &Question) -> Result<Plan> {
        let kind = question.kind.as_deref().map(|name| self.kind(name)).transpose()?;
        check_size(&question.filter, question.clauses.len())?;
        let mut clauses =
            Clauses::bind(self, kind, &question.clauses, question.names()).map_err(|error| error.at("where"))?;
        let of_kind = kind.map(|kind| self.members(kind)).transpose()?.map(Filter::Shared);
        let own = [self.filter(kind, &question.filter).map_err(|error| error.at("where"))?, clauses.filter()?];
        let filter = Filter::And(of_kind.into_iter().chain(own).collect());

        check_keys(question.order.len(), MAX_KEYS, "sort by")?;
        let mut order = Vec::new();
        for Order { by, is_descending } in &question.order {
            let by = self.term(kind, by, &mut clauses).map_err(|error| error.at("sort"))?;
            order.push(Order { by, is_descending: *is_descending });
        }
        Ok(Plan {
            search: Search { filter, order },
            columns: self.columns(kind, &question.columns, &mut clauses)?,
            groups: question.groups.as_ref().map(|groups| self.groups(kind, groups, &mut clauses)).transpose()?,
        })
    }

    pub(crate) fn kinds(&self) -> &Arc<Kinds> {
        &self.kinds
    }

    /// The CIs that are of a kind.
    pub(crate) fn members(&self, kind: &Kind) -> Result<Arc<Filter>> {
        let bind = || self.definition(&kind.spec.filter).map(Arc::new).map_err(|error| error.at(&kind.names.kind));
        self.members[kind.position].get_or_init(bind).clone()
    }

    fn kind(&self, name: &str) -> Result<&Kind> {
        self.kinds.find(name).ok_or_else(|| no_kind(&self.kinds, name))
    }

    fn term<'a>(&'a self, kind: Option<&'a Kind>, subject: &Subject, clauses: &mut Clauses<'a>) -> Result<Term> {
        let meaning = self.meaning(kind, subject)?;
        Ok(Term { path: clauses.path(&meaning.hops)?, selector: meaning.selector })
    }

    fn columns<'a>(&'a self, kind: Option<&'a Kind>, given: &Columns, clauses: &mut Clauses<'a>) -> Result<Vec<Term>> {
        let names = match given {
            Columns::None => Vec::new(),
            Columns::All => self.own_names(kind),
            Columns::Named(names) => names.iter().map(String::as_str).collect(),
        };
        if names.len() > MAX_COLUMNS {
            let message = format!("the table would have more than {MAX_COLUMNS} columns; choose some fields");
            return Err(Error::new(Code::LimitExceeded, message));
        }
        names.into_iter().map(|name| self.term(kind, &Subject::Named(name.to_owned()), clauses)).collect()
    }

    fn groups<'a>(
        &'a self,
        kind: Option<&'a Kind>,
        Groups { by, sums, extremes, order }: &Groups<Subject>,
        clauses: &mut Clauses<'a>,
    ) -> Result<Groups<Term>> {
        check_keys(by.len(), MAX_KEYS, "group by")?;
        check_keys(order.len(), MAX_KEYS, "sort by")?;
        // The typed API may ask for the sums of all fields.
        let limit = kind.map_or(0, |kind| kind.fields.len()).max(MAX_KEYS);
        check_keys(sums.len().max(extremes.len()), limit, "sum up")?;
        sums.iter().try_for_each(|subject| self.check_summable(kind, subject)).map_err(|error| error.at("sum"))?;
        let mut terms = |all: &[Subject]| all.iter().map(|it| self.term(kind, it, clauses)).try_collect();
        Ok(Groups { by: terms(by)?, sums: terms(sums)?, extremes: terms(extremes)?, order: order.clone() })
    }

    /// Text may turn out to be numbers.
    fn check_summable(&self, kind: Option<&Kind>, subject: &Subject) -> Result<()> {
        let meaning = self.meaning(kind, subject)?;
        match meaning.value_type.filter(|it| !it.is_number() && *it != FieldType::String) {
            Some(other) => Err(Error::invalid(format_args!(
                "{} is no number, as its type is {}",
                quoted(&meaning.selector.name),
                <&str>::from(other)
            ))),
            None => Ok(()),
        }
    }
}

/// A list or a negation does not count itself, as each syntax needs other such wrappers.
pub(crate) fn check_size(filter: &Where, clauses: usize) -> Result<()> {
    let counts = |part: &&Where| match part {
        Where::And(parts) => parts.is_empty(),
        Where::Not(inner) => matches!(**inner, Where::Not(_)),
        _ => true,
    };
    let own = if *filter == Where::default() { 0 } else { filter.all().into_iter().filter(counts).count() };
    if own + clauses > MAX_CONDITIONS {
        let message = format!("a filter has at most {MAX_CONDITIONS} conditions; `in` and `ids` take long lists");
        return Err(Error::new(Code::LimitExceeded, message).at("where"));
    }
    Ok(())
}

fn check_keys(count: usize, limit: usize, purpose: &str) -> Result<()> {
    match count > limit {
        true => Err(Error::new(Code::LimitExceeded, format_args!("a question can {purpose} at most {limit} values"))),
        false => Ok(()),
    }
}
