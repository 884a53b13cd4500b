//! Binds conditions, and the values in them.

use std::ops::Bound;

use chrono::SecondsFormat;
use itertools::Itertools;
use stratigraph_model::{Code, Error, Result, fold_case, quoted};

use super::Binder;
use super::clauses::Clauses;
use super::names::{Meaning, unknown};
use crate::kinds::Kind;
use crate::kinds::spec::OneOrMany;
use crate::question::{AttributeWhere, CompareAs, Condition, Subject, Where, relative_time};
use crate::{FieldType, Filter, Follow, Related, ValueFilter};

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
            Where::Relation { predicate, direction, other } => Filter::Relation(Box::new(Related {
                name: String::new(),
                follow: vec![Follow { predicate: predicate.clone(), direction: direction.map(Into::into) }],
                other: other.as_ref().map_or(Ok(Filter::ALL), |other| self.filter_by(author, other))?,
                is_one: false,
            })),
            Where::Text(text) => Filter::Text(fold_case(text)),
            Where::InLayer(id) => self.in_layer(id, author)?,
            Where::Ids(ids) => Filter::Ids(ids.clone()),
            Where::NotSeenSince(time) => self.check_present("notSeenSince").map(|()| Filter::NotSeenSince(*time))?,
            Where::Field { name, ignores_case, conditions } => {
                let meaning = self.meaning(kind, &Subject::Named(name.clone()))?;
                self.through(&meaning.relations, self.test(&meaning, *ignores_case, conditions.clone())?)?
            }
            Where::Related { relation, other } => {
                let relations = || kind.iter().flat_map(|kind| &kind.relations);
                let missing = || unknown("relation", relation, relations().map(|it| it.name.as_str()));
                let relation = relations().find(|it| it.name == *relation).ok_or_else(missing)?;
                self.through(&[relation], self.filter(Some(self.target(relation)), other)?)?
            }
            Where::Clauses(clauses) => Clauses::bind(self, kind, clauses)?.filter()?,
        })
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
