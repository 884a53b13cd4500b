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
use super::relations::Hop;
use crate::kinds::Kind;
use crate::question::{Clause, Condition, OF_RELATION, Operator, Subject};
use crate::{FieldType, Filter, Leg, Related};

pub(super) struct Clauses<'a> {
    binder: &'a Binder,
    all: Vec<BoundClause<'a>>,
    /// The last step of each path that has been asked for, by the names of all its steps.
    steps: HashMap<Vec<(&'a str, Leg)>, Arc<Related>>,
    /// Some name ends in a relation's own field. So all paths stop at the relations, and speak of the same one.
    stops_at_relations: bool,
}

struct BoundClause<'a> {
    hops: Vec<Hop<'a>>,
    /// For where they lead.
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
    /// `names` has those of the clauses, and all others whose paths will be asked for.
    pub fn bind<'n>(
        binder: &'a Binder,
        kind: Option<&'a Kind>,
        given: &[Clause],
        mut names: impl Iterator<Item = &'n str>,
    ) -> Result<Self> {
        let stops_at_relations = names.any(|name| name.contains(OF_RELATION));
        let mut clauses = Self { binder, all: Vec::new(), steps: HashMap::default(), stops_at_relations };
        for clause in given {
            let meaning = binder.meaning(kind, &Subject::Named(clause.name.clone()))?;
            let test = Arc::new(test_of(binder, &meaning, clause)?);
            clauses.all.push(BoundClause { hops: clauses.with_stops(&meaning.hops), test, sense: sense_of(clause) });
        }
        Ok(clauses)
    }

    pub fn filter(&self) -> Result<Filter> {
        self.together(&self.all.iter().collect_vec(), 0)
    }

    /// These hops, each leading only to what the clauses speak of.
    pub fn path(&mut self, hops: &[Hop<'a>]) -> Result<Vec<Arc<Related>>> {
        let hops = self.with_stops(hops);
        let mut clauses = self.all.iter().collect_vec();
        let mut path = Vec::new();
        for (depth, hop) in hops.iter().enumerate() {
            clauses = Branch::of(&clauses, hop, depth).of_one;
            let names = hops[..=depth].iter().map(Hop::name).collect_vec();
            if !self.steps.contains_key(&names) {
                let other = Filter::Shared(Arc::new(self.together(&clauses, depth + 1)?));
                self.steps.insert(names.clone(), Arc::new(self.binder.related(*hop, other)?));
            }
            path.push(Arc::clone(&self.steps[&names]));
        }
        Ok(path)
    }

    fn with_stops(&self, hops: &[Hop<'a>]) -> Vec<Hop<'a>> {
        let legs = |hop: &Hop| match hop.leg {
            Leg::Whole if self.stops_at_relations && !hop.relation.fields.is_empty() => {
                vec![Leg::ToRelation, Leg::ToEnd]
            }
            leg => vec![leg],
        };
        hops.iter().flat_map(|hop| legs(hop).into_iter().map(|leg| Hop { leg, ..*hop })).collect()
    }

    /// The filter for a CI to which the first `depth` hops of all these clauses lead.
    fn together(&self, clauses: &[&BoundClause<'a>], depth: usize) -> Result<Filter> {
        let own = clauses.iter().filter(|clause| clause.hops.len() == depth);
        let mut parts = own.map(|clause| clause.own_filter()).collect_vec();

        let next_hops = clauses.iter().filter_map(|clause| clause.hops.get(depth));
        for hop in next_hops.unique_by(|hop| hop.name()) {
            let Branch { of_one, of_all } = Branch::of(clauses, hop, depth);
            for denial in of_all {
                let test = Filter::Shared(Arc::clone(&denial.test));
                parts.push(self.binder.through(&denial.hops[depth..], test)?.negated());
            }
            if of_one.is_empty() {
                continue;
            }
            let mut ways_to_pass = vec![self.binder.through(&[*hop], self.together(&of_one, depth + 1)?)?];
            if of_one.iter().all(|clause| clause.sense == Sense::MissingKey) {
                ways_to_pass.push(self.binder.through(&[*hop], Filter::ALL)?.negated());
            }
            parts.push(Filter::Or(ways_to_pass));
        }
        Ok(Filter::And(parts))
    }
}

impl<'c, 'a> Branch<'c, 'a> {
    fn of(clauses: &[&'c BoundClause<'a>], hop: &Hop, depth: usize) -> Self {
        let goes_on = |clause: &&BoundClause| clause.hops.get(depth).is_some_and(|it| it.name() == hop.name());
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
