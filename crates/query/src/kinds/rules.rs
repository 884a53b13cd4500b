//! The rules of kinds, and the words for a value that breaks one.

use std::cmp::Ordering;

use itertools::Itertools;
use stratigraph_model::{LayerKey, ValueType, quoted};

use super::spec::FieldSpec;
use super::{KindField, KindLink};
use crate::compare::{Limit, TextOrder};
use crate::links::{Matching, Miss, MissCause, network};
use crate::question::Scalar;
use crate::{Field, Statement};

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
    Unlinked,
    AmbiguousLink,
    Stale,
}

/// A finding, before it is told its kind and its field.
pub(super) struct Breach {
    pub rule: Rule,
    pub statement: Option<(LayerKey, String)>,
    pub message: String,
}

impl Breach {
    /// One that is about no value.
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self { rule, statement: None, message: message.into() }
    }

    /// `target` is the kind to which the link leads.
    pub fn of_miss(miss: &Miss, link: &KindLink, target: &str) -> Self {
        let value = quoted(miss.value);
        let has = |fields: &[String]| match link.matching {
            Matching::Any => format!("{value} as {}", fields.join(" or ")),
            Matching::Within => format!("{value} within {}", fields.join(", ")),
            Matching::All => format!("{value} as {}", link.other_fields.join(" and ")),
        };
        let (rule, message) = match miss.cause {
            MissCause::NoCi => (Rule::Unlinked, format!("No {target} has {}.", has(&link.other_fields))),
            MissCause::SeveralCis { count, field } => {
                let message =
                    format!("{count} CIs of the kind {target} have {}.", has(&link.other_fields[field..=field]));
                (Rule::AmbiguousLink, message)
            }
            MissCause::Placeholder => {
                (Rule::Unlinked, format!("{value} is or has a placeholder, and names no {target}."))
            }
            MissCause::NoAddress => (Rule::Unlinked, format!("{value} is no address.")),
            MissCause::Incomplete => {
                (Rule::Unlinked, format!("It needs a value for each of {}.", link.own_fields.join(" and ")))
            }
        };
        Self { rule, statement: Some((miss.layer, miss.value.to_owned())), message }
    }
}

pub(super) fn items_of(field: &Field, statement: Statement) -> Result<Vec<String>, String> {
    Ok(field.read(statement, |value| value.items().map(str::to_owned).collect())?.unwrap_or_default())
}

/// For a field in which a link seeks networks. It would pass these over, and take a wider network instead.
pub(super) fn no_networks(field: &Field, statement: Statement) -> impl Iterator<Item = Breach> {
    let unreadable = items_of(field, statement).unwrap_or_default().into_iter().filter(|item| network(item).is_none());
    unreadable.map(move |item| {
        let message = format!("{} is no network, such as 10.0.1.0/24, so no link finds it.", quoted(&item));
        Breach { rule: Rule::Type, statement: Some((statement.layer, item)), message }
    })
}

/// The rules for a field's value.
pub(super) struct Rules<'a> {
    pub field: &'a KindField,
    /// In their canonical forms.
    allowed: Option<Vec<String>>,
    min: Option<String>,
    max: Option<String>,
}

impl<'a> Rules<'a> {
    pub fn of(field: &'a KindField) -> Self {
        let canonical = |Scalar(text): &Scalar| field.spec.kind.convert(ValueType::Double, text, None).ok();
        let FieldSpec { one_of, min, max, .. } = &field.spec;
        let allowed = one_of.as_ref().map(|all| all.iter().filter_map(canonical).collect());
        Self { field, allowed, min: min.as_ref().and_then(canonical), max: max.as_ref().and_then(canonical) }
    }

    /// The items of the value that wins, and how that breaks the rules. `bound` is the field in the view.
    pub fn check(&self, bound: &Field, winner: Option<Statement>) -> (Vec<String>, Vec<Breach>) {
        let of_value =
            |rule, value: String, message| Breach { rule, statement: winner.map(|it| (it.layer, value)), message };
        match winner.map(|statement| (statement, items_of(bound, statement))) {
            Some((statement, Err(cause))) => {
                let message = format!("The value does not fit: {cause}.");
                (Vec::new(), vec![of_value(Rule::Type, statement.value.items().join(", "), message)])
            }
            Some((_, Ok(items))) if !items.is_empty() => {
                let of_item = |item: &String| {
                    self.broken_by(item).map(|(rule, text)| of_value(rule, item.clone(), text)).collect_vec()
                };
                let breaches = items.iter().flat_map(of_item).collect();
                (items, breaches)
            }
            _ if self.field.spec.required => (Vec::new(), vec![Breach::new(Rule::Required, "It has no value.")]),
            _ => (Vec::new(), Vec::new()),
        }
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
