//! Checks a kind's CIs against its rules, and counts how complete they are.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, Layer, LayerKey, Result, Time, ValueType, fold_case, quoted};

use super::spec::Scalar;
use super::{Kind, KindField, Kinds};
use crate::{Evaluation, Field, Filter, Position, Projection, Statement};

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
    pub kinds: Arc<Kinds>,
    /// A position among those.
    pub kind: usize,
    pub layers: Vec<Arc<Layer>>,
    /// `None` for a view of the past, in which nothing is stale.
    pub now: Option<Time>,
}

/// A finding, before it is told its kind and its field.
struct Breach {
    rule: Rule,
    statement: Option<(LayerKey, String)>,
    message: String,
}

impl Examination {
    /// One filter with all the conditions that it tests.
    pub fn all_conditions(&self) -> Filter {
        let related = self.kind().relations.iter().map(|it| self.kinds.related(it, &self.layers).into_filter());
        Filter::Or(related.chain([self.kind().filter(&self.layers)]).chain(self.staleness()).collect())
    }

    /// Whether its kind has a field or a relation of this name.
    pub fn covers(&self, name: &str) -> bool {
        self.kind().field(name).is_some() || self.kind().spec.relations.contains_key(name)
    }

    pub fn projection(&self) -> Projection {
        let selectors = self.kind().fields.iter().map(|field| field.selector(&self.layers)).collect_vec();
        Projection::of(Some(&self.all_conditions()), &selectors)
    }

    /// Findings come field by field, and then by CI.
    pub fn run(&self, evaluation: &Evaluation, mut report: impl FnMut(Finding)) -> Result<KindHealth> {
        let members = self.members(evaluation)?;
        self.examine(evaluation, &members, &members, &mut report)
    }

    /// As [`Self::run`], for one CI. The others are looked at only in the fields that must be unique.
    pub fn run_on(&self, ci: CiId, evaluation: &Evaluation, mut report: impl FnMut(Finding)) -> Result<()> {
        let position = evaluation.graph.position(ci);
        let own = self.members(&Evaluation { among: Some(position.as_slice()), ..*evaluation })?;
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
        evaluation.passing(Some(&self.kind().filter(&self.layers)))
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
        for relation in &kind.relations {
            let mut of_relation = FieldHealth { name: relation.name.clone(), ..FieldHealth::default() };
            for (ci, ends) in cis.iter().zip(evaluation.ends(cis, &self.kinds.related(relation, &self.layers))?) {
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
        if let Some((staleness, days)) = self.staleness().zip(kind.spec.stale_after_days) {
            let stale = Evaluation { among: Some(cis), ..*evaluation }.passing(Some(&staleness))?;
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

    fn staleness(&self) -> Option<Filter> {
        Some(Filter::NotSeenSince(self.now? - TimeDelta::days(self.kind().spec.stale_after_days?.into())))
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
}

impl<'a> Rules<'a> {
    fn of(field: &'a KindField) -> Self {
        let canonical = |Scalar(text): &Scalar| field.spec.kind.convert(ValueType::Double, text, None).ok();
        Self { field, allowed: field.spec.one_of.as_ref().map(|all| all.iter().filter_map(canonical).collect()) }
    }

    fn broken_by(&self, item: &str) -> impl Iterator<Item = (Rule, String)> {
        let KindField { spec, pattern, .. } = self.field;
        let key = |text: &str| spec.kind.sort_key_of(text);
        let allowed = self.allowed.as_ref().filter(|allowed| !allowed.iter().any(|each| each == item));
        let pattern = pattern.as_ref().filter(|pattern| !pattern.is_match(item));
        let min = spec.min.as_ref().filter(|min| key(item) < key(&min.0));
        let max = spec.max.as_ref().filter(|max| key(item) > key(&max.0));
        let broken = [
            allowed.map(|allowed| (Rule::OneOf, format!("{} is not one of {}.", quoted(item), allowed.join(", ")))),
            pattern.map(|pattern| (Rule::Pattern, format!("{} does not match {pattern}.", quoted(item)))),
            min.map(|Scalar(min)| (Rule::Min, format!("{item} is less than {min}."))),
            max.map(|Scalar(max)| (Rule::Max, format!("{item} is more than {max}."))),
        ];
        broken.into_iter().flatten()
    }
}
