//! Checks a kind's CIs against its rules, and counts how complete they are.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, Layer, LayerKey, Result, fold_case, quoted};

use super::rules::{Breach, Rule, Rules, items_of, no_networks};
use super::{Kind, KindField, KindRelation, Kinds};
use crate::question::Where;
use crate::{Binder, Evaluation, Field, Filter, Focus, Graph, Link, Needs, Position, Related, Setting, Task};

pub struct Finding {
    pub ci: CiId,
    pub kind: String,
    /// A field or a relation. A stale CI has none.
    pub field: Option<String>,
    pub rule: Rule,
    pub value: Option<String>,
    pub layer: Option<LayerKey>,
    pub message: String,
}

#[derive(Default)]
pub struct KindHealth {
    pub kind: String,
    pub count: usize,
    /// `None` without `staleAfterDays`, and for the past.
    pub stale: Option<usize>,
    pub findings: usize,
    /// For its fields, and then its relations.
    pub fields: Vec<FieldHealth>,
}

#[derive(Default)]
pub struct FieldHealth {
    pub name: String,
    pub filled: usize,
    /// The CIs for which several layers have a value, and all have the same.
    pub agreed: usize,
    /// Those for which they differ.
    pub disputed: usize,
    pub findings: usize,
}

/// Where a CI stands with one field or relation. [`FieldHealth`] counts these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Missing,
    /// It has a value, whether or not other layers have one too.
    Filled,
    Agreed,
    Disputed,
}

/// One kind, in one view.
pub struct Examination {
    kinds: Arc<Kinds>,
    /// A position among those.
    kind: usize,
    layers: Vec<Arc<Layer>>,
    members: Arc<Filter>,
    /// One for each of the kind's relations.
    relations: Vec<BoundRelation>,
    /// `None` for a view of the past too, in which nothing is stale.
    staleness: Option<Filter>,
}

struct BoundRelation {
    to_ends: Related,
    /// Only if it has fields.
    to_edges: Option<Related>,
    link: Option<Arc<Link>>,
}

impl Task for Examination {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::of(&self.members);
        self.kind().fields.iter().for_each(|field| needs.add_field(&field.field));
        self.relations.iter().for_each(|relation| needs.add_related(&relation.to_ends, 0));
        self.staleness.iter().for_each(|staleness| needs.add_filter(staleness, 0));
        needs
    }
}

impl Examination {
    /// `kind` is one of the binder's.
    pub fn new(binder: &Binder, kind: &Kind) -> Result<Self> {
        let setting = binder.setting();
        let days = kind.spec.stale_after_days.filter(|_| !setting.is_past);
        let bind = |relation: &KindRelation| -> Result<BoundRelation> {
            let to_edges = (!relation.fields.is_empty()).then(|| binder.bind_edges(relation, &Where::default()));
            let to_ends = binder.bind_relation(relation, &Where::default())?;
            Ok(BoundRelation { to_ends, to_edges: to_edges.transpose()?, link: binder.link_of(kind, relation)? })
        };
        Ok(Self {
            kinds: Arc::clone(binder.kinds()),
            kind: kind.position,
            layers: setting.layers.clone(),
            members: binder.members(kind)?,
            relations: kind.relations.iter().map(bind).try_collect()?,
            staleness: days.map(|days| staleness(setting, days)),
        })
    }

    /// Leaves out the rule that depends on when CIs were seen.
    #[must_use]
    pub fn without_staleness(self) -> Self {
        Self { staleness: None, ..self }
    }

    /// Whether its kind has a field or a relation of this name.
    pub fn covers(&self, name: &str) -> bool {
        self.kind().field(name).is_some() || self.kind().spec.relations.contains_key(name)
    }

    /// Findings come field by field, and then by CI.
    pub fn run(&self, evaluation: &Evaluation, mut report: impl FnMut(Finding)) -> Result<KindHealth> {
        let members = self.members(evaluation)?;
        self.examine(evaluation, &members, &members, &mut report)
    }

    /// As [`Self::run`], for some CIs, which are sorted. The others are looked at only in the fields that must be unique.
    pub fn run_on(&self, cis: &[CiId], evaluation: &Evaluation, mut report: impl FnMut(Finding)) -> Result<()> {
        let positions = cis.iter().filter_map(|ci| evaluation.graph.position(*ci)).collect();
        let own = evaluation.narrow(positions, &self.members)?;
        if own.is_empty() {
            return Ok(());
        }
        let has_unique_field = self.kind().fields.iter().any(|field| field.spec.unique);
        let rivals = if has_unique_field { self.members(evaluation)? } else { Vec::new() };
        let mut report_own = |finding: Finding| {
            if cis.binary_search(&finding.ci).is_ok() {
                report(finding);
            }
        };
        self.examine(evaluation, &own, &rivals, &mut report_own).map(drop)
    }

    /// The CIs behind one figure of a field's or a relation's health, in order of ID.
    pub fn cis_that_are(&self, wanted: Standing, name: &str, evaluation: &Evaluation) -> Result<Vec<CiId>> {
        let members = self.members(evaluation)?;
        let standings = self.standings(&members, name, evaluation)?;
        let counts =
            |standing: Standing| standing == wanted || wanted == Standing::Filled && standing != Standing::Missing;
        let found = members.into_iter().zip(standings).filter(|(_, standing)| counts(*standing));
        Ok(found.map(|(ci, _)| evaluation.graph.id(ci)).collect())
    }

    fn standings(&self, cis: &[Position], name: &str, evaluation: &Evaluation) -> Result<Vec<Standing>> {
        if let Some(field) = self.kind().field(name) {
            let bound = field.bound(&self.layers);
            let of_field = |ci: &Position| {
                evaluation.budget.check()?;
                let winner = bound.winner(evaluation.graph.layered_records(*ci));
                let items = winner.and_then(|statement| items_of(&bound, statement).ok()).unwrap_or_default();
                Ok(winner.map_or(Standing::Missing, |it| standing(&bound, it.layer, &items, evaluation.graph, *ci)))
            };
            return cis.iter().map(of_field).collect();
        }
        let Some(position) = self.kind().spec.relations.get_index_of(name) else { return Ok(Vec::new()) };
        let to_ends = evaluation.step(cis, &self.relations[position].to_ends)?;
        let of_relation = |ci: &Position| to_ends.ends(*ci).next().map_or(Standing::Missing, |_| Standing::Filled);
        Ok(cis.iter().map(of_relation).collect())
    }

    fn members(&self, evaluation: &Evaluation) -> Result<Vec<Position>> {
        evaluation.passing(&self.members).map_err(|error| error.at(&self.kind().names.kind))
    }

    /// A unique field is examined in all `rivals`, which then include the `cis`.
    fn examine(
        &self,
        evaluation: &Evaluation,
        cis: &[Position],
        rivals: &[Position],
        report: &mut dyn FnMut(Finding),
    ) -> Result<KindHealth> {
        let kind = self.kind();
        let mut health = KindHealth { kind: kind.names.kind.clone(), count: cis.len(), ..KindHealth::default() };
        let mut tell = |ci: Position, field: Option<&str>, Breach { rule, statement, message }: Breach| {
            let (layer, value) = statement.unzip();
            let ci = evaluation.graph.id(ci);
            let kind = kind.names.kind.clone();
            let field = field.map(str::to_owned);
            report(Finding { ci, kind, field, rule, value, layer, message });
        };

        for field in &kind.fields {
            let (of_field, breaches) =
                self.examine_field(evaluation, if field.spec.unique { rivals } else { cis }, field)?;
            breaches.into_iter().for_each(|(ci, breach)| tell(ci, Some(&field.name), breach));
            health.fields.push(of_field);
        }
        for (relation, bound) in kind.relations.iter().zip(&self.relations) {
            let (of_relation, breaches) = self.examine_relation(evaluation, cis, relation, bound)?;
            breaches.into_iter().for_each(|(ci, breach)| tell(ci, Some(&relation.name), breach));
            health.fields.push(of_relation);
        }
        if let Some((staleness, days)) = self.staleness.as_ref().zip(kind.spec.stale_after_days) {
            let stale = evaluation.narrow(cis.to_vec(), staleness)?;
            health.stale = Some(stale.len());
            let breach = || Breach::new(Rule::Stale, format!("No source has seen it for {days} days."));
            stale.into_iter().for_each(|ci| tell(ci, None, breach()));
        }
        health.findings = health.stale.unwrap_or(0) + health.fields.iter().map(|field| field.findings).sum::<usize>();
        Ok(health)
    }

    fn examine_field(
        &self,
        evaluation: &Evaluation,
        cis: &[Position],
        field: &KindField,
    ) -> Result<(FieldHealth, Vec<(Position, Breach)>)> {
        let bound = field.bound(&self.layers);
        let rules = Rules::of(field);
        let networks = self.kinds.has_networks(self.kind(), field).then(|| bound.as_text());
        let mut health = FieldHealth { name: field.name.clone(), ..FieldHealth::default() };
        let mut breaches = Vec::new();
        let mut holders: HashMap<String, Vec<(Position, LayerKey, String)>> = HashMap::default();
        for ci in cis {
            evaluation.budget.check()?;
            let winner = bound.winner(evaluation.graph.layered_records(*ci));
            let (items, broken) = rules.check(&bound, winner);
            breaches.extend(broken.into_iter().map(|breach| (*ci, breach)));
            let Some(statement) = winner.filter(|_| !items.is_empty()) else { continue };
            if let Some(networks) = &networks {
                breaches.extend(no_networks(networks, statement).map(|breach| (*ci, breach)));
            }
            health.filled += 1;
            for item in items.iter().filter(|_| field.spec.unique).unique_by(|item| fold_case(item)) {
                holders.entry(fold_case(item)).or_default().push((*ci, statement.layer, item.clone()));
            }
            match standing(&bound, statement.layer, &items, evaluation.graph, *ci) {
                Standing::Agreed => health.agreed += 1,
                Standing::Disputed => health.disputed += 1,
                Standing::Missing | Standing::Filled => {}
            }
        }
        for sharing in holders.into_values().filter(|sharing| sharing.len() > 1) {
            let count = sharing.len();
            breaches.extend(sharing.into_iter().map(|(ci, layer, value)| {
                let message = format!("{count} CIs have the value {}.", quoted(&value));
                (ci, Breach { rule: Rule::Unique, statement: Some((layer, value)), message })
            }));
        }
        breaches.sort_by(|(a, ours), (b, theirs)| (a, &ours.message).cmp(&(b, &theirs.message)));
        health.findings = breaches.len();
        Ok((health, breaches))
    }

    fn examine_relation(
        &self,
        evaluation: &Evaluation,
        cis: &[Position],
        relation: &KindRelation,
        bound: &BoundRelation,
    ) -> Result<(FieldHealth, Vec<(Position, Breach)>)> {
        let mut health = FieldHealth { name: relation.name.clone(), ..FieldHealth::default() };
        let to_ends = evaluation.step(cis, &bound.to_ends)?;
        let to_edges = bound.to_edges.as_ref().map(|related| evaluation.step(cis, related)).transpose()?;
        let derived = bound.link.as_ref().map(|link| evaluation.derive(link)).transpose()?;
        let fields = relation.fields.iter().map(|field| (field.bound(&self.layers), Rules::of(field))).collect_vec();
        let target = &self.kinds.all[relation.target].names.kind;
        let mut breaches = Vec::new();
        for ci in cis {
            evaluation.budget.check()?;
            let mut add = |breach| breaches.push((*ci, breach));
            let count = to_ends.sorted_ends(*ci).len();
            health.filled += usize::from(count > 0);
            match count {
                0 if relation.is_required => add(Breach::new(Rule::Required, "It leads to no CI.")),
                2.. if relation.is_one => {
                    add(Breach::new(Rule::One, format!("It leads to {count} CIs, and not to one.")))
                }
                _ => {}
            }
            for (derived, link) in derived.iter().zip(&relation.link) {
                derived.misses_of(*ci).for_each(|miss| add(Breach::of_miss(&miss, link, target)));
            }
            for edge in to_edges.iter().flat_map(|step| step.sorted_ends(*ci)) {
                let state = evaluation.graph.passages().relation(edge).map(|relation| &relation.state);
                for (bound, rules) in &fields {
                    let winner = state.and_then(|state| bound.winner(state.layered_records()));
                    let name = relation.name_of(rules.field);
                    let named = |it: Breach| Breach { message: format!("{name}: {}", it.message), ..it };
                    rules.check(bound, winner).1.into_iter().map(named).for_each(&mut add);
                }
            }
        }
        health.findings = breaches.len();
        Ok((health, breaches))
    }

    fn kind(&self) -> &Kind {
        &self.kinds.all[self.kind]
    }
}

/// What only people have entered is never stale, as no source was ever meant to see it.
fn staleness(setting: &Setting, days: u16) -> Filter {
    let sources = setting.layers.iter().positions(|layer| !layer.settings.is_manual);
    let has_a_source = Filter::Or(sources.map(Filter::InLayer).collect());
    Filter::And(vec![has_a_source, Filter::NotSeenSince(setting.time - TimeDelta::days(days.into()))])
}

/// `items` are those of the value that wins, which is the `winner` layer's.
fn standing(field: &Field, winner: LayerKey, items: &[String], graph: &Graph, ci: Position) -> Standing {
    let others = field.statements(graph.layered_records(ci)).filter(|it| it.layer != winner && !it.value.is_mask());
    let mut theirs = others.filter_map(|it| items_of(field, it).ok()).filter(|it| !it.is_empty()).peekable();
    if items.is_empty() {
        Standing::Missing
    } else if theirs.peek().is_none() {
        Standing::Filled
    } else if theirs.all(|theirs| theirs == items) {
        Standing::Agreed
    } else {
        Standing::Disputed
    }
}
