//! The two steps of an ingest's plan.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{Candidate, CiId, CoinedNames, Content, Delta, Payload, Result, Scope, Topic, message};

use crate::covering::assertions::Assertions;
use crate::covering::claims::Claims;
use crate::covering::cover::{Rewritten, owner, rewrite};
use crate::covering::covered::{Covered, Observed};
use crate::covering::vanished::{Search, Vanished};
use crate::issues::{Issues, Origin, vanished_message};
use crate::placing::place::place_all;
use crate::placing::relate::relate;
use crate::placing::second_look::{Look, has_same_keys};
use crate::placing::targets::Targets;
use crate::{
    Basis, Claim, ClaimQuestions, Guards, JoinNote, Move, Moves, Needs, OtherClaims, Outcome, Outline, Placement, Plan,
    PromptChanges, Prompts, Snapshot, Standing,
};

/// Each attempt at moving records places the whole payload anew.
const MAX_ATTEMPTS: usize = 5;

/// A payload whose candidates have their CIs.
pub struct Placed {
    assertions: Assertions,
    placements: Vec<Placement>,
    /// For each of `assertions.edges`, its position among the payload's relations.
    relations: Vec<usize>,
    /// For each candidate, the topic of what its ID method looks for. Only `observedAt` needs them.
    identities: Vec<Option<Topic>>,
    joins: Vec<JoinNote>,
    issues: Issues,
    /// Those that it follows.
    prompts: Prompts,
    /// The CIs whose records would move if they were free to.
    restless_cis: Vec<CiId>,
    moves: Vec<Move>,
}

/// What the ingest would make of the layer, before the guards have had their say.
struct Rewrite {
    new: Rewritten,
    delta: Delta,
    vanished: Vec<Vanished>,
}

/// Places the candidates of a settled payload, and moves no record. Ties go to the lowest CI ID, so reruns choose alike.
pub fn place(snapshot: &Snapshot, payload: &Payload, outline: &Outline) -> Result<Placed> {
    let mut issues = Issues::default();
    let targets = place_all(snapshot, payload, outline, &mut issues)?;
    let prompts = Prompts::due(snapshot, payload, &targets.progress.placements);
    let look = Look { snapshot, payload, placed: &targets, prompts: &prompts, standing: None };
    let restless_cis = look.moves(&HashSet::default()).iter().map(|each| each.from).collect();
    Ok(Placed { restless_cis, ..Placed::new(payload, targets, prompts, issues)? })
}

/// As [`place`], but the records that a second look sends elsewhere go there, as far as their `standing` allows.
pub fn place_with_moves(
    snapshot: &Snapshot,
    payload: &Payload,
    outline: &Outline,
    standing: &Standing,
) -> Result<Placed> {
    let mut issues = Issues::default();
    let unmoved = place_all(snapshot, payload, outline, &mut issues)?;
    let prompts = Prompts::due(snapshot, payload, &unmoved.progress.placements);
    let mut staying = HashSet::default();
    for _ in 0..MAX_ATTEMPTS {
        let moves =
            Look { snapshot, payload, placed: &unmoved, prompts: &prompts, standing: Some(standing) }.moves(&staying);
        if moves.is_empty() {
            break;
        }
        // With the records in their new places, the usual rules do the rest: a part is found through its parent's
        // relations, and a newcomer may join a CI that was left.
        let new_count = moves.iter().filter(|each| each.joined_by().is_none()).count();
        let stored = Moves::of(&moves).relocate(&snapshot.stored);
        let first_new = snapshot.first_new.plus(new_count);
        let moved = Snapshot { stored, foresight: None, first_new, ..snapshot.clone() };
        let mut issues = Issues::default();
        let mut targets = place_all(&moved, payload, outline, &mut issues)?;
        // An ID method that finds another CI from there would undo its record's move.
        let undone = moves.iter().filter(|each| targets.progress.placements[each.position].ci != Some(each.to));
        let undone = undone.map(|each| each.from).collect_vec();
        if undone.is_empty() {
            for each in &moves {
                targets.progress.placements[each.position] = each.placement();
                targets.joins.extend(each.join.clone().map(|note| (each.position, note)));
            }
            return Ok(Placed { moves, ..Placed::new(payload, targets, prompts, issues)? });
        }
        staying.extend(undone);
    }
    Placed::new(payload, unmoved, prompts, issues)
}

impl Placed {
    fn new(payload: &Payload, targets: Targets, prompts: Prompts, mut issues: Issues) -> Result<Self> {
        let mut assertions = targets.assertions(payload);
        let relations = relate(&payload.relations, &targets.progress, &mut assertions, &mut issues)?;
        let placements = targets.progress.placements;
        // A part may find its CI by its ID method after all, once its parent has joined.
        let came_true = |note: &JoinNote| match placements[note.position].basis {
            Basis::Key(_) => true,
            Basis::Fresh => !note.is_joined(),
            Basis::Known | Basis::IdMethod => false,
        };
        let joins = targets.joins.into_values().filter(came_true);
        let joins = joins.sorted_unstable_by_key(|note| (note.is_joined(), note.position)).collect();
        let identities = targets.identities;
        Ok(Self {
            assertions,
            placements,
            relations,
            identities,
            joins,
            issues,
            prompts,
            restless_cis: Vec::new(),
            moves: Vec::new(),
        })
    }

    /// Whether some candidate's ID method found nothing, so that a remembered CI may be its own.
    pub fn has_newcomer(&self) -> bool {
        self.placements.iter().any(|it| it.outcome == Outcome::Created || matches!(it.basis, Basis::Key(_)))
    }

    /// Whether each candidate has found its own record, with the keys that it had. Other layers then have nothing
    /// to add, unless the ID methods find something there too.
    pub fn is_routine(&self, snapshot: &Snapshot, payload: &Payload) -> bool {
        let is_as_stored = |(candidate, placement): (&Candidate, &Placement)| {
            let stored = placement.ci.and_then(|ci| snapshot.stored.records.get(&ci));
            let is_its_own = placement.outcome == Outcome::Matched && !candidate.no_target.drops();
            is_its_own && stored.is_some_and(|stored| has_same_keys(candidate, stored))
        };
        self.issues.is_empty() && self.prompts.is_empty() && payload.cis.iter().zip(&self.placements).all(is_as_stored)
    }

    /// The CIs whose records would move. If there are any, the payload is to be placed again with their standing.
    pub fn restless_cis(&self) -> &[CiId] {
        &self.restless_cis
    }

    /// For a scope with this label, which has these claims. Gives what it must then be told of the other scopes'.
    pub fn note_claims(&mut self, label: Topic, own: &[Claim]) -> ClaimQuestions {
        self.assertions.claims = Claims::new(label, own, &Moves::of(&self.moves));
        self.assertions.claims.questions(&self.assertions)
    }

    pub fn note_other_claims(&mut self, others: OtherClaims) {
        self.assertions.claims.note_others(others);
    }

    pub fn needs(&self, payload: &Payload) -> Needs {
        let having = kept_subjects(payload).into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let mut needs = Needs { having, ..Needs::of(&self.assertions, &payload.coverage) };
        self.assertions.claims.add_needs(&self.assertions, &mut needs);
        needs.relations_of.extend(self.moves.iter().flat_map(|each| [each.from, each.to]));
        needs
    }

    /// The snapshot has the whole write layer, or by now also what [`Self::needs`] names.
    pub fn plan(self, snapshot: &Snapshot, payload: &Payload, outline: &Outline, guards: &Guards) -> Result<Plan> {
        // The moves come first, so that no rule and no guard takes one for a removal.
        let stored = match self.moves.is_empty() {
            true => Cow::Borrowed(&snapshot.stored),
            false => Cow::Owned(Moves::of(&self.moves).relocate(&snapshot.stored)),
        };
        self.plan_on(&stored, snapshot, payload, outline, guards)
    }

    /// `stored` is the snapshot's write layer after the moves.
    fn plan_on(
        mut self,
        stored: &Content,
        snapshot: &Snapshot,
        payload: &Payload,
        outline: &Outline,
        guards: &Guards,
    ) -> Result<Plan> {
        let Rewrite { new, mut delta, vanished } = self.rewrite_layer(stored, &snapshot.coined_names, payload);
        self.report_on_scope(stored, &new, payload, outline)?;
        let Self { assertions, placements, identities, joins, mut issues, prompts, moves, .. } = self;
        let kept = kept_cis(payload, stored);
        for issue in &payload.source_issues {
            issues.source_problem(issue, kept.get(issue.subject.as_str()).map_or(&[], Vec::as_slice));
        }
        vanished.iter().for_each(|field| issues.vanished_field(field));

        let is_unstable = guards.is_repeat && !delta.is_empty() && moves.is_empty();
        if is_unstable {
            issues.add(Origin::Payload, guards.unstable_identity(&delta, payload, &placements));
            delta = Delta::default();
        }

        let covered = Covered::new(payload, &placements, &assertions, stored, &new).with_moves(&moves);
        let mut plan = Plan {
            counts: delta.counts(),
            prompts: PromptChanges::of_ingest(snapshot, &prompts, &delta, &moves, &joins),
            claims: assertions.claims.changes(&assertions, &new),
            delta,
            content: None,
            placements: placements.clone(),
            joins,
            moves,
            issues: issues.finish(|origin, subject| covered.concerns(origin, subject)),
            examined: covered.examined(),
            visits: (!is_unstable).then(|| covered.visits()),
            unread_cis: covered.unread_cis(),
            shortfall: shortfall(payload, &assertions, &vanished),
            observed: match payload.observed_at {
                Some(_) => covered.observed(&identities, &snapshot.scope_attributes),
                None => Observed::default(),
            },
            refusal: None,
        };
        plan.refusal = guards.check(&plan, payload, |rule| covered.measure(rule, &plan.delta)).err();
        if !plan.moves.is_empty() {
            plan.delta = Delta::between(&snapshot.stored, &new.content);
            plan.counts = plan.delta.counts();
        }
        plan.content = (snapshot.has_whole_layer && !is_unstable).then_some(new.content);
        plan.settle_new_cis(guards.dry_run);
        Ok(plan)
    }

    /// Raises the issues about what lies outside the payload's scope, if it has one.
    fn report_on_scope(
        &mut self,
        stored: &Content,
        new: &Rewritten,
        payload: &Payload,
        outline: &Outline,
    ) -> Result<()> {
        let Some(scope) = payload.coverage.scope() else { return Ok(()) };
        refuse_stored_arrays(scope, stored, &new.content)?;
        for position in &new.skipped {
            let Some((edge, _)) = self.assertions.edges.get_index(*position) else { continue };
            let relation = self.relations[*position];
            let label = owner(scope, &new.content.records, edge).unwrap_or_default();
            self.issues.outside_scope(Origin::of_relation(outline.ends[relation]), &payload.relations[relation], label);
        }
        if scope.labels().next().is_none() && !payload.cis.is_empty() {
            self.issues.no_labels(&scope.attribute);
        }
        Ok(())
    }

    /// A field shows that it has vanished only in what the ingest would remove. That is then worked out again.
    fn rewrite_layer(&mut self, stored: &Content, coined_names: &CoinedNames, payload: &Payload) -> Rewrite {
        let apply = |assertions: &Assertions| {
            let new = rewrite(stored, assertions, &payload.coverage.extent);
            Rewrite { delta: Delta::between(stored, &new.content), new, vanished: Vec::new() }
        };
        let first = apply(&self.assertions);
        let vanished = Search { payload, placements: &self.placements, stored, coined_names }.find(&first.delta);
        if vanished.is_empty() {
            return first;
        }
        drop(first);
        for gap in vanished.iter().flat_map(Vanished::gaps) {
            self.assertions.gaps.add(&gap, &self.placements);
        }
        Rewrite { vanished, ..apply(&self.assertions) }
    }
}

fn shortfall(payload: &Payload, assertions: &Assertions, vanished: &[Vanished]) -> Option<String> {
    let has_unidentified = assertions.gaps.has_any_ci && !payload.coverage.is_patch();
    let unidentified = || "a candidate could not be identified, so no CI was removed".to_owned();
    payload
        .shortfall()
        .or_else(|| vanished.first().map(vanished_message))
        .or_else(|| has_unidentified.then(unidentified))
}

impl Plan {
    /// Says which CIs the delta creates, and takes the IDs that will name no CI out of the report.
    fn settle_new_cis(&mut self, is_dry_run: bool) {
        let new = self.placements.iter().filter(|it| it.outcome == Outcome::Created);
        let mut unstored: HashSet<CiId> = new.filter_map(|it| it.ci).collect();
        // A new CI that gets neither an attribute nor a relation is not stored.
        self.delta.created = self.delta.cis().filter(|ci| unstored.contains(ci)).sorted_unstable().dedup().collect();
        self.counts.cis_created = self.delta.created.len();
        self.delta.created.iter().filter(|_| !is_dry_run).for_each(|ci| _ = unstored.remove(ci));
        for placement in &mut self.placements {
            placement.ci.take_if(|ci| unstored.contains(ci));
        }
        for issue in &mut self.issues {
            issue.cis.retain(|ci| !unstored.contains(ci));
        }
    }
}

/// The attributes and values under `keep` whose values are the subjects of the source's issues.
fn kept_subjects(payload: &Payload) -> HashSet<(&str, &str)> {
    let subjects: HashSet<&str> = payload.source_issues.iter().map(|issue| issue.subject.as_str()).collect();
    payload.coverage.kept_values().filter(|(_, value)| subjects.contains(value)).collect()
}

/// For each such subject, the CIs that stay because of it, oldest first. So an unreachable host's issue leads to it.
fn kept_cis<'a>(payload: &'a Payload, stored: &Content) -> HashMap<&'a str, Vec<CiId>> {
    let subjects = kept_subjects(payload);
    let names: HashSet<&str> = subjects.iter().map(|(name, _)| *name).collect();
    let mut cis: HashMap<&str, Vec<CiId>> = HashMap::default();
    for name in names {
        let by_value: HashSet<&str> = subjects.iter().filter(|(each, _)| *each == name).map(|(_, it)| *it).collect();
        for (ci, record) in &stored.records {
            if let Some(subject) = record.scalar(name).and_then(|value| by_value.get(value)) {
                cis.entry(subject).or_default().push(*ci);
            }
        }
    }
    cis.values_mut().for_each(|cis| cis.sort_unstable());
    cis
}

/// Whoever scopes by a list of tags expects their CIs to be covered. They would not be, so say so.
fn refuse_stored_arrays(scope: &Scope, stored: &Content, new: &Content) -> Result<()> {
    let lists_a_label = |content: &Content, ci: &CiId| {
        let value = content.records.get(ci).and_then(|record| record.get(&scope.attribute));
        value.is_some_and(|value| value.is_array && value.items().any(|item| scope.contains(item)))
    };
    // An ingest that gives such a CI a single label mends it.
    match stored.records.keys().filter(|ci| lists_a_label(stored, ci) && lists_a_label(new, ci)).min() {
        Some(ci) => Err(scope.array_error(message!["the stored CI ", *ci])),
        None => Ok(()),
    }
}
