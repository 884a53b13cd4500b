//! Says which end of a relation depends on the other: as the kinds declare it, or else by a guess.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use stratigraph_model::Result;

use crate::graph::NamedTie;
use crate::{Evaluation, Filter, Link, Position};

/// In a predicate, these say that its start holds its end up, as in `host has_interface port`.
const HOLDING_WORDS: [&str; 10] =
    ["has", "contains", "hosts", "owns", "includes", "provides", "serves", "manages", "powers", "runs"];

/// Narrows a walk to the relations along which a failure spreads.
#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    /// It walks from each CI to what that depends on, and not to what depends on it.
    pub seeks_dependencies: bool,
    /// It is empty while no kind has any `impact`.
    pub declared: Vec<Declared>,
    /// What the asker says of some predicates. It goes before all else.
    pub assumed: BTreeMap<String, Dependent>,
}

/// A predicate of some kind's relation.
#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    pub predicate: String,
    /// The CIs of the kind at its start.
    pub start: Arc<Filter>,
    pub end: Arc<Filter>,
    pub dependent: Dependent,
}

/// Which end of a relation depends on the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependent {
    Start,
    End,
    Neither,
}

/// What was taken for the meaning of a predicate, where no kind declares it for the CIs that were met.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guess {
    pub predicate: String,
    pub dependent: Dependent,
}

/// Why an answer about impact may be wrong or incomplete.
#[derive(Default)]
pub struct Doubts {
    pub guesses: Vec<Guess>,
    /// The predicates on the way that were not followed, as kinds declare them without `impact`.
    pub skipped: Vec<String>,
    pub unlinked: Vec<Unlinked>,
}

/// A link along which a failure could spread, and the number of its values that make no relation.
pub struct Unlinked {
    pub link: Arc<Link>,
    pub count: usize,
}

/// An [`Impact`] in one graph.
pub(crate) struct Judge<'a> {
    impact: &'a Impact,
    declared: HashMap<&'a str, Vec<Judgement>>,
    guesses: BTreeSet<(&'a str, Dependent)>,
    skipped: BTreeSet<&'a str>,
}

struct Judgement {
    /// For each position, whether its CI is of the kind.
    is_start: Arc<[bool]>,
    is_end: Arc<[bool]>,
    dependent: Dependent,
}

impl<'a> Judge<'a> {
    pub fn new(impact: &'a Impact, evaluation: &Evaluation) -> Result<Self> {
        let graph = evaluation.graph;
        let mut of_kinds: HashMap<*const Filter, Arc<[bool]>> = HashMap::default();
        let mut marks = |members: &Arc<Filter>| -> Result<Arc<[bool]>> {
            if let Some(known) = of_kinds.get(&Arc::as_ptr(members)) {
                return Ok(Arc::clone(known));
            }
            let marks: Arc<[bool]> = graph.marks(&evaluation.narrow(graph.positions().collect(), members)?).into();
            of_kinds.insert(Arc::as_ptr(members), Arc::clone(&marks));
            Ok(marks)
        };
        let mut declared: HashMap<&str, Vec<Judgement>> = HashMap::default();
        for Declared { predicate, start, end, dependent } in &impact.declared {
            let judgement = Judgement { is_start: marks(start)?, is_end: marks(end)?, dependent: *dependent };
            declared.entry(predicate).or_default().push(judgement);
        }
        Ok(Self { impact, declared, guesses: BTreeSet::new(), skipped: BTreeSet::new() })
    }

    /// Whether the walk goes along this tie to that one of its ends.
    pub fn leads(&mut self, tie: NamedTie<'a>, to: Position) -> bool {
        let (arrived_at, left) =
            if to == tie.from { (Dependent::Start, Dependent::End) } else { (Dependent::End, Dependent::Start) };
        // A failure spreads to the end that depends. A search for dependencies goes away from that end.
        let needed = if self.impact.seeks_dependencies { left } else { arrived_at };
        if let Some(assumed) = self.impact.assumed.get(tie.predicate) {
            return *assumed == needed;
        }
        let Some(of_predicate) = self.declared.get(tie.predicate) else {
            let guess = guess_from_name(tie.predicate);
            self.guesses.insert((tie.predicate, guess));
            return guess == needed;
        };
        let fits = |it: &&Judgement| it.is_start[tie.from as usize] && it.is_end[tie.to as usize];
        // Between CIs of other kinds, the predicate most likely means what it means for those that declare it.
        let is_a_guess = !of_predicate.iter().any(|it| fits(&it));
        let meanings = of_predicate.iter().filter(|it| is_a_guess || fits(it)).map(|it| it.dependent);
        let mut meanings = meanings.filter(|it| *it != Dependent::Neither);
        match (meanings.clone().next(), is_a_guess) {
            (None, true) => _ = self.guesses.insert((tie.predicate, Dependent::Neither)),
            (None, false) => _ = self.skipped.insert(tie.predicate),
            (Some(_), true) => self.guesses.extend(meanings.clone().map(|it| (tie.predicate, it))),
            (Some(_), false) => {}
        }
        meanings.any(|it| it == needed)
    }

    /// For the relations that it has been asked about, in order of predicate.
    pub fn into_doubts(self, unlinked: Vec<Unlinked>) -> Doubts {
        let guess = |(predicate, dependent): (&str, _)| Guess { predicate: predicate.into(), dependent };
        let skipped = self.skipped.into_iter().map(str::to_owned).collect();
        Doubts { guesses: self.guesses.into_iter().map(guess).collect(), skipped, unlinked }
    }
}

/// In `vm runs_on host` and `vm is_owned_by team`, the start depends on the end. In `host runs vm` the end does.
fn guess_from_name(predicate: &str) -> Dependent {
    let words = || predicate.split(['_', '.']);
    let next_words = words().skip(1).map(Some).chain([None]);
    let holds = |(word, next): (&str, Option<&str>)| {
        HOLDING_WORDS.contains(&word) && !(word == "runs" && matches!(next, Some("on" | "in")))
    };
    if words().zip(next_words).any(holds) { Dependent::End } else { Dependent::Start }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_depends_on_a_start_that_holds_it() {
        for predicate in ["has_interface", "acme_account_has_user", "host.runs.vm", "runs", "powers"] {
            assert_eq!(guess_from_name(predicate), Dependent::End, "{predicate}");
        }
        for predicate in ["runs_on", "pod_runs_in_node", "uses", "owned_by", "purchase"] {
            assert_eq!(guess_from_name(predicate), Dependent::Start, "{predicate}");
        }
    }
}
