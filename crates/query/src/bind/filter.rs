//! Binds conditions, and the values in them.

use std::collections::BTreeMap;
use std::ops::Bound;

use chrono::SecondsFormat;
use itertools::Itertools;
use stratigraph_model::{Code, Error, Result, fold_case, quoted};

use super::Binder;
use super::clauses::Clauses;
use super::names::{Meaning, unknown};
use super::relations::Hop;
use crate::kinds::spec::OneOrMany;
use crate::kinds::{Kind, KindRelation};
use crate::question::{AttributeWhere, CompareAs, Condition, Subject, Where, relative_time};
use crate::{FieldType, Filter, Follow, Leg, Related, ValueFilter, Ways};

/// Who has written a condition.
#[derive(Clone, Copy)]
enum Author<'a> {
    /// With the kind whose fields and relations it may name.
    Caller(Option<&'a Kind>),
    /// It says which CIs are of a kind.
    Definition,
}

impl Binder {
    pub(super) fn filter(&self, kind: Option<&Kind>, given: &Where) -> Result<Filter> {
        self.filter_by(Author::Caller(kind), given)
    }

    pub(crate) fn definition(&self, given: &Where) -> Result<Filter> {
        self.filter_by(Author::Definition, given)
    }

    fn filter_by(&self, author: Author, given: &Where) -> Result<Filter> {
        let each = |parts: &[Where]| parts.iter().map(|part| self.filter_by(author, part)).try_collect();
        let kind = if let Author::Caller(kind) = author { kind } else { None };
        Ok(match given {
            Where::And(parts) => Filter::And(each(parts)?),
            Where::Or(parts) => Filter::Or(each(parts)?),
            Where::Not(inner) => self.filter_by(author, inner)?.negated(),
            Where::Attribute(attribute) => self.of_attribute(attribute)?,
            Where::Relation { predicate, direction, other } => {
                let follow = vec![Follow { predicate: predicate.clone(), direction: direction.map(Into::into) }];
                let ways = match author {
                    Author::Caller(_) => self.ways(follow)?,
                    // Links depend on which CIs are of their kinds, so that cannot depend on them.
                    Author::Definition => Ways { follow, links: Vec::new() },
                };
                let other = other.as_ref().map_or(Ok(Filter::ALL), |other| self.filter_by(author, other))?;
                Filter::Relation(Box::new(Related { name: String::new(), leg: Leg::Whole, ways, other, is_one: false }))
            }
            Where::Text(text) => Filter::Text(fold_case(text)),
            Where::InLayer(id) => self.in_layer(id, author)?,
            Where::Ids(ids) => Filter::Ids(ids.clone()),
            Where::NotSeenSince(time) => self.check_present("notSeenSince").map(|()| Filter::NotSeenSince(*time))?,
            Where::Field { name, ignores_case, conditions } => {
                let meaning = self.meaning(kind, &Subject::Named(name.clone()))?;
                self.through(&meaning.hops, self.test(&meaning, *ignores_case, conditions.clone())?)?
            }
            Where::Related { relation, other } => {
                let relation = relation_of(kind, relation)?;
                self.through(&[Hop::whole(relation)], self.filter(Some(self.target(relation)), other)?)?
            }
            Where::Edge { relation, own } => {
                let relation = relation_of(kind, relation)?;
                self.through(&[Hop { relation, leg: Leg::ToRelation }], self.filter_on_edges(relation, own)?)?
            }
            Where::ImpactOf(ci) => Filter::ReachedBy(Box::new(self.impact(*ci, false, BTreeMap::new())?)),
            Where::Clauses(clauses) => {
                Clauses::bind(self, kind, clauses, clauses.iter().map(|clause| clause.name.as_str()))?.filter()?
            }
        })
    }

    /// For what stands within a [`Where::Edge`].
    pub(super) fn filter_on_edges(&self, relation: &KindRelation, given: &Where) -> Result<Filter> {
        let each = |parts: &[Where]| parts.iter().map(|part| self.filter_on_edges(relation, part)).try_collect();
        match given {
            Where::And(parts) => each(parts).map(Filter::And),
            Where::Or(parts) => each(parts).map(Filter::Or),
            Where::Not(inner) => self.filter_on_edges(relation, inner).map(Filter::negated),
            Where::Field { name, ignores_case, conditions } => {
                self.test(&self.field_of_relation(relation, name, &[], name)?, *ignores_case, conditions.clone())
            }
            Where::Related { other, .. } => {
                self.through(&[Hop { relation, leg: Leg::ToEnd }], self.filter(Some(self.target(relation)), other)?)
            }
            _ => Err(Error::invalid("a condition on a relation is about its fields, or about its node")),
        }
    }

    fn of_attribute(&self, given: &AttributeWhere) -> Result<Filter> {
        let path = given.path.as_ref().map(OneOrMany::to_path).unwrap_or_default();
        let subject = Subject::Attribute { name: given.name.clone(), path, compare_as: given.compare_as };
        self.test(&self.meaning(None, &subject)?, given.case_insensitive, given.conditions())
    }

    fn in_layer(&self, id: &str, author: Author) -> Result<Filter> {
        match (self.setting.layers.iter().position(|layer| layer.id == id), author) {
            (Some(position), _) => Ok(Filter::InLayer(position)),
            // A layer that a kind names may be gone, or hidden from the caller.
            (None, Author::Definition) => Ok(Filter::NONE),
            _ if self.setting.readable_layers.iter().any(|layer| layer.id == id) => Err(Error::invalid(format_args!(
                "it asks whether {id} knows a CI, but that is not among the view's layers"
            ))),
            _ => Err(Error::new(Code::UnknownLayer, format_args!("there is no layer {}", quoted(id)))),
        }
    }

    pub(super) fn check_present(&self, name: &str) -> Result<()> {
        match self.setting.is_past {
            true => Err(Error::invalid(format_args!(
                "{name} cannot be used with asOf or in a series, as last-seen times have no history"
            ))),
            false => Ok(()),
        }
    }

    /// A test of the CI that has the value, wherever the name's path leads.
    pub(super) fn test(&self, meaning: &Meaning, ignores_case: bool, mut conditions: Vec<Condition>) -> Result<Filter> {
        for condition in &mut conditions {
            self.bind_values(meaning, condition).map_err(|error| error.at(quoted(&meaning.selector.name)))?;
        }
        Ok(Filter::Value(Box::new(ValueFilter { of: meaning.selector.clone(), ignores_case, conditions })))
    }

    /// Spells relative times out, and refuses a value that would silently match no CI.
    fn bind_values(&self, meaning: &Meaning, condition: &mut Condition) -> Result<()> {
        let is_a_time = meaning.selector.compare_as == Some(CompareAs::Date);
        match condition {
            Condition::Above(bound) | Condition::Below(bound) => {
                if let Bound::Included(text) | Bound::Excluded(text) = bound {
                    self.spell_out_time(text, false)?;
                }
            }
            Condition::OneOf(texts) if is_a_time => {
                let is_a_day = meaning.value_type == Some(FieldType::Date);
                texts.iter_mut().try_for_each(|text| self.spell_out_time(text, is_a_day))?;
            }
            Condition::OneOf(texts) if meaning.value_type == Some(FieldType::Boolean) => {
                if let Some(other) = texts.iter().find(|text| text.parse::<bool>().is_err()) {
                    return Err(Error::invalid(format_args!("expected true or false, and not {}", quoted(other))));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// No day would equal a time of day, so that is left out `as_day`.
    fn spell_out_time(&self, text: &mut String, as_day: bool) -> Result<()> {
        if let Some(time) = relative_time(text, self.setting.time).transpose()? {
            *text =
                if as_day { time.date_naive().to_string() } else { time.to_rfc3339_opts(SecondsFormat::Millis, true) };
        }
        Ok(())
    }
}

fn relation_of<'a>(kind: Option<&'a Kind>, name: &str) -> Result<&'a KindRelation> {
    let relations = || kind.into_iter().flat_map(|kind| &kind.relations);
    let missing = || unknown("relation", name, relations().map(|relation| relation.name.as_str()));
    relations().find(|relation| relation.name == name).ok_or_else(missing)
}
