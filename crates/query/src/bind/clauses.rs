//! Binds the conditions of the table syntax, of which those whose paths start alike speak of the same related CI.
//!
//! `packages.name=openssl` and `packages.version<3` become one filter: some package has that name and such a version.
//! The column `packages.version` then shows that package's version, and not those of all the others.
//!
//! A denial such as `packages.version!=3` joins them if some other condition chooses a package. Alone it means that
//! no package has that version, as hardly anyone wants the hosts that have some other package too.

use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use foldhash::HashMap;
use ipnet::IpNet;
use itertools::Itertools;
use stratigraph_model::Result;

use super::Binder;
use super::names::Meaning;
use crate::kinds::{Kind, KindRelation};
use crate::question::{Clause, Condition, Operator, Subject};
use crate::{FieldType, Filter, Related};

pub(super) struct Clauses<'a> {
    binder: &'a Binder,
    all: Vec<BoundClause<'a>>,
    /// The last step of each path that has been asked for, by the names of all its steps.
    steps: HashMap<Vec<&'a str>, Arc<Related>>,
}

struct BoundClause<'a> {
    relations: Vec<&'a KindRelation>,
    /// For the CI to which they lead.
    test: Arc<Filter>,
    sense: Sense,
}

#[derive(Clone, Copy, PartialEq)]
enum Sense {
    /// The test must hold.
    Choice,
    /// The test must not hold.
    Denial,
    /// The test must hold for a group's key. It changes the meaning of no other clause, so that it finds exactly those
    /// of the table's CIs that are in the group.
    Key,
    /// As that, for a missing key: the test must not hold, or the path ends early.
    MissingKey,
}

/// The clauses whose paths go on with one relation.
struct Branch<'c, 'a> {
    /// They speak of the same end.
    of_one: Vec<&'c BoundClause<'a>>,
    /// Denials that speak of all ends.
    of_all: Vec<&'c BoundClause<'a>>,
}

impl<'a> Clauses<'a> {
    pub fn bind(binder: &'a Binder, kind: Option<&'a Kind>, given: &[Clause]) -> Result<Self> {
        let bind_one = |clause: &Clause| {
            let meaning = binder.meaning(kind, &Subject::Named(clause.name.clone()))?;
            let test = Arc::new(test_of(binder, &meaning, clause)?);
            Ok(BoundClause { relations: meaning.relations, test, sense: sense_of(clause) })
        };
        Ok(Self { binder, all: given.iter().map(bind_one).collect::<Result<_>>()?, steps: HashMap::default() })
    }

    pub fn filter(&self) -> Result<Filter> {
        self.together(&self.all.iter().collect_vec(), 0)
    }

    /// These relations, each leading only to the CIs of which the clauses speak.
    pub fn path(&mut self, relations: &[&'a KindRelation]) -> Result<Vec<Arc<Related>>> {
        let mut clauses = self.all.iter().collect_vec();
        let mut path = Vec::new();
        for (depth, relation) in relations.iter().enumerate() {
            clauses = Branch::of(&clauses, relation, depth).of_one;
            let names = relations[..=depth].iter().map(|relation| relation.name.as_str()).collect_vec();
            if !self.steps.contains_key(&names) {
                let other = Filter::Shared(Arc::new(self.together(&clauses, depth + 1)?));
                self.steps.insert(names.clone(), Arc::new(self.binder.related(relation, other)?));
            }
            path.push(Arc::clone(&self.steps[&names]));
        }
        Ok(path)
    }

    /// The filter for a CI to which the first `depth` relations of all these clauses lead.
    fn together(&self, clauses: &[&BoundClause<'a>], depth: usize) -> Result<Filter> {
        let own = clauses.iter().filter(|clause| clause.relations.len() == depth);
        let mut parts = own.map(|clause| clause.own_filter()).collect_vec();

        let next_relations = clauses.iter().filter_map(|clause| clause.relations.get(depth));
        for relation in next_relations.unique_by(|relation| &relation.name) {
            let Branch { of_one, of_all } = Branch::of(clauses, relation, depth);
            for denial in of_all {
                let test = Filter::Shared(Arc::clone(&denial.test));
                parts.push(self.binder.through(&denial.relations[depth..], test)?.negated());
            }
            if of_one.is_empty() {
                continue;
            }
            let mut ways_to_pass = vec![self.binder.through(&[relation], self.together(&of_one, depth + 1)?)?];
            if of_one.iter().all(|clause| clause.sense == Sense::MissingKey) {
                ways_to_pass.push(self.binder.through(&[relation], Filter::ALL)?.negated());
            }
            parts.push(Filter::Or(ways_to_pass));
        }
        Ok(Filter::And(parts))
    }
}

impl<'c, 'a> Branch<'c, 'a> {
    fn of(clauses: &[&'c BoundClause<'a>], relation: &KindRelation, depth: usize) -> Self {
        let goes_on = |clause: &&BoundClause| clause.relations.get(depth).is_some_and(|it| it.name == relation.name);
        let all = clauses.iter().copied().filter(goes_on).collect_vec();
        let is_chosen = all.iter().any(|clause| clause.sense == Sense::Choice);
        let (of_one, of_all) = all.into_iter().partition(|clause| is_chosen || clause.sense != Sense::Denial);
        Self { of_one, of_all }
    }
}

impl BoundClause<'_> {
    fn own_filter(&self) -> Filter {
        let test = Filter::Shared(Arc::clone(&self.test));
        match self.sense {
            Sense::Choice | Sense::Key => test,
            Sense::Denial | Sense::MissingKey => test.negated(),
        }
    }
}

/// `owner=` denies that there is a value, and `owner!=` asks for one.
fn sense_of(clause: &Clause) -> Sense {
    match (clause.operator, &clause.value) {
        (Operator::Exactly, Some(_)) => Sense::Key,
        (Operator::Exactly, None) => Sense::MissingKey,
        (Operator::Is, None) | (Operator::IsNot, Some(_)) => Sense::Denial,
        _ => Sense::Choice,
    }
}

fn test_of(binder: &Binder, meaning: &Meaning, clause: &Clause) -> Result<Filter> {
    let has = |condition| binder.test(meaning, clause.operator == Operator::Contains, vec![condition]);
    let Some(value) = clause.value.clone() else {
        let asks_for_an_end = meaning.is_relation && clause.operator != Operator::Exactly;
        return if asks_for_an_end { Ok(Filter::ALL) } else { has(Condition::Anything) };
    };
    match clause.operator {
        Operator::Is | Operator::IsNot => match meaning.value_type {
            Some(FieldType::Ip) if value.contains('/') => has(Condition::InNetwork(value)),
            // Text may hold an address, or the network itself.
            None if value.parse::<IpNet>().is_ok() => {
                Ok(Filter::Or(vec![has(Condition::InNetwork(value.clone()))?, has(Condition::OneOf(vec![value]))?]))
            }
            _ => has(Condition::OneOf(vec![value])),
        },
        Operator::Exactly => has(Condition::Exactly(value)),
        Operator::Less => has(Condition::Below(Excluded(value))),
        Operator::AtMost => has(Condition::Below(Included(value))),
        Operator::More => has(Condition::Above(Excluded(value))),
        Operator::AtLeast => has(Condition::Above(Included(value))),
        Operator::Contains => has(Condition::Contains(value)),
    }
}
