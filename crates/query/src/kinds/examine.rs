//! Checks a kind's CIs against its rules, and counts how complete they are.

use std::cmp::Ordering;
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, Layer, LayerKey, Result, ValueType, fold_case, quoted};

use super::spec::FieldSpec;
use super::{Kind, KindField, Kinds};
use crate::compare::{Limit, TextOrder};
use crate::question::{Scalar, Where};
use crate::{Binder, Evaluation, Field, Filter, Focus, Needs, Position, Related, Statement, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Required,
    Unique,
    OneOf,
    Pattern,
    Min,
    Max,
    Type,
    One,
    Stale,
}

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

/// One kind, in one view.
pub struct Examination {
    kinds: Arc<Kinds>,
    /// A position among those.
    kind: usize,
    layers: Vec<Arc<Layer>>,
    members: Arc<Filter>,
    /// One for each of the kind's relations.
    related: Vec<Related>,
    /// `None` for a view of the past too, in which nothing is stale.
    staleness: Option<Filter>,
}

/// A finding, before it is told its kind and its field.
struct Breach {
    rule: Rule,
    statement: Option<(LayerKey, String)>,
    message: String,
}

impl Task for Examination {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::of(&self.members);
        self.kind().fields.iter().for_each(|field| needs.add_field(&field.field));
        self.related.iter().for_each(|related| needs.add_related(related, 0));
        self.staleness.iter().for_each(|staleness| needs.add_filter(staleness, 0));
        needs
    }
}

impl Examination {
    /// `kind` is one of the binder's.
    pub fn new(binder: &Binder, kind: &Kind) -> Result<Self> {
        let setting = binder.setting();
        let days = kind.spec.stale_after_days.filter(|_| !setting.is_past);
        Ok(Self {
            kinds: Arc::clone(binder.kinds()),
            kind: kind.position,
            layers: setting.layers.clone(),
            members: binder.members(kind)?,
            related: kind.relations.iter().map(|it| binder.bind_relation(it, &Where::default())).try_collect()?,
            staleness: days.map(|days| Filter::NotSeenSince(setting.time - TimeDelta::days(days.into()))),
        })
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

    /// As [`Self::run`], for one CI. The others are looked at only in the fields that must be unique.
    pub fn run_on(&self, ci: CiId, evaluation: &Evaluation, mut report: impl FnMut(Finding)) -> Result<()> {
        let position = evaluation.graph.position(ci);
        let own = evaluation.narrow(Vec::from_iter(position), &self.members)?;
        if own.is_empty() {
            return Ok(());
        }
        let has_unique_field = self.kind().fields.iter().any(|field| field.spec.unique);
        let rivals = if has_unique_field { self.members(evaluation)? } else { Vec::new() };
        let mut report_own = |finding: Finding| {
            if finding.ci == ci {
                report(finding);
            }
        };
        self.examine(evaluation, &own, &rivals, &mut report_own).map(drop)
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
        for (relation, related) in kind.relations.iter().zip(&self.related) {
            let mut of_relation = FieldHealth { name: relation.name.clone(), ..FieldHealth::default() };
            let step = evaluation.step(cis, related)?;
            for ci in cis {
                evaluation.budget.check()?;
                let ends = step.sorted_ends(*ci);
                of_relation.filled += usize::from(!ends.is_empty());
                let (rule, message) = match ends.len() {
                    0 if relation.is_required => (Rule::Required, "It leads to no CI.".to_owned()),
                    count @ 2.. if relation.is_one => (Rule::One, format!("It leads to {count} CIs, and not to one.")),
                    _ => continue,
                };
                of_relation.findings += 1;
                tell(*ci, Some(&relation.name), Breach { rule, statement: None, message });
            }
            health.fields.push(of_relation);
        }
        if let Some((staleness, days)) = self.staleness.as_ref().zip(kind.spec.stale_after_days) {
            let stale = evaluation.narrow(cis.to_vec(), staleness)?;
            health.stale = Some(stale.len());
            let breach = || Breach {
                rule: Rule::Stale,
                statement: None,
                message: format!("No source has seen it for {days} days."),
            };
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
        let mut health = FieldHealth { name: field.name.clone(), ..FieldHealth::default() };
        let mut breaches = Vec::new();
        let mut holders: HashMap<String, Vec<(Position, LayerKey, String)>> = HashMap::default();
        for ci in cis {
            evaluation.budget.check()?;
            let records = || evaluation.graph.layered_records(*ci);
            let winner = bound.winner(records());
            let mut breach = |rule, value: Option<String>, message| {
                breaches.push((*ci, Breach { rule, statement: winner.map(|it| it.layer).zip(value), message }));
            };
            match winner.map(|statement| (statement, items_of(&bound, statement))) {
                Some((statement, Err(cause))) => {
                    breach(
                        Rule::Type,
                        Some(statement.value.items().join(", ")),
                        format!("The value does not fit: {cause}."),
                    );
                }
                Some((statement, Ok(items))) if !items.is_empty() => {
                    health.filled += 1;
                    for item in &items {
                        rules.broken_by(item).for_each(|(rule, message)| breach(rule, Some(item.clone()), message));
                    }
                    for item in items.iter().filter(|_| field.spec.unique).unique_by(|item| fold_case(item)) {
                        holders.entry(fold_case(item)).or_default().push((*ci, statement.layer, item.clone()));
                    }
                    let others =
                        bound.statements(records()).filter(|it| it.layer != statement.layer && !it.value.is_mask());
                    let mut theirs =
                        others.filter_map(|it| items_of(&bound, it).ok()).filter(|it| !it.is_empty()).peekable();
                    match theirs.peek().is_some().then(|| theirs.all(|theirs| theirs == items)) {
                        Some(true) => health.agreed += 1,
                        Some(false) => health.disputed += 1,
                        None => {}
                    }
                }
                _ if field.spec.required => breach(Rule::Required, None, "It has no value.".to_owned()),
                _ => {}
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

    fn kind(&self) -> &Kind {
        &self.kinds.all[self.kind]
    }
}

fn items_of(field: &Field, statement: Statement) -> Result<Vec<String>, String> {
    Ok(field.read(statement, |value| value.items().map(str::to_owned).collect())?.unwrap_or_default())
}

/// The rules for one item of a field's value.
struct Rules<'a> {
    field: &'a KindField,
    /// In their canonical forms.
    allowed: Option<Vec<String>>,
    min: Option<String>,
    max: Option<String>,
}

impl<'a> Rules<'a> {
    fn of(field: &'a KindField) -> Self {
        let canonical = |Scalar(text): &Scalar| field.spec.kind.convert(ValueType::Double, text, None).ok();
        let FieldSpec { one_of, min, max, .. } = &field.spec;
        let allowed = one_of.as_ref().map(|all| all.iter().filter_map(canonical).collect());
        Self { field, allowed, min: min.as_ref().and_then(canonical), max: max.as_ref().and_then(canonical) }
    }

    fn broken_by(&self, item: &str) -> impl Iterator<Item = (Rule, String)> {
        let KindField { spec, pattern, .. } = self.field;
        let beside = |bound: &Option<String>| {
            let limit = Limit::new(bound.as_ref()?, spec.kind.compare_as()).ok()?;
            limit.compare(spec.kind.stored_as(), item, TextOrder::default()).ok()?
        };
        let allowed = self.allowed.as_ref().filter(|allowed| !allowed.iter().any(|each| each == item));
        let pattern = pattern.as_ref().filter(|pattern| !pattern.is_match(item));
        let min = spec.min.as_ref().filter(|_| beside(&self.min) == Some(Ordering::Less));
        let max = spec.max.as_ref().filter(|_| beside(&self.max) == Some(Ordering::Greater));
        let broken = [
            allowed.map(|allowed| (Rule::OneOf, format!("{} is not one of {}.", quoted(item), allowed.join(", ")))),
            pattern.map(|pattern| (Rule::Pattern, format!("{} does not match {pattern}.", quoted(item)))),
            min.map(|Scalar(min)| (Rule::Min, format!("{item} is less than {min}."))),
            max.map(|Scalar(max)| (Rule::Max, format!("{item} is more than {max}."))),
        ];
        broken.into_iter().flatten()
    }
}
