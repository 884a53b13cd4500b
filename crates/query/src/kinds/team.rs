//! The CIs that are a team's to change, written as `Host:team=shop`.

use std::str::FromStr;

use stratigraph_model::{Error, Result, quoted};

use super::Kinds;
use crate::bind::{no_kind, unknown};
use crate::question::{Clause, Question, steps_of};

/// A kind, and a condition on one of its own fields.
pub struct TeamCondition {
    kind: String,
    clause: Clause,
}

impl FromStr for TeamCondition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_kind = |name: &str| super::names::is_graphql_name(name.trim());
        let Some((kind, clause)) = text.split_once(':').filter(|(kind, _)| is_kind(kind)) else {
            return Err(Error::invalid(format_args!("{} names no kind; write it as Host:team=shop", quoted(text))));
        };
        Ok(Self { kind: kind.trim().to_owned(), clause: clause.parse()? })
    }
}

impl TeamCondition {
    /// The question whose answer is the team's CIs.
    pub fn question(self, kinds: &Kinds) -> Result<Question> {
        let Self { kind: kind_name, clause } = self;
        let kind = kinds.find(&kind_name).ok_or_else(|| no_kind(kinds, &kind_name))?;
        // Along a relation, a write to one CI could hand another to the team. A path into a field's JSON cannot.
        let first_step = steps_of(&clause.name).into_iter().next().unwrap_or_default();
        if kind.relation(&first_step).is_some() {
            let fault = "is a relation, and a team's condition must be on a field of the CI itself";
            return Err(Error::invalid(format_args!("{} {fault}", quoted(&first_step))));
        }
        if kind.field(&first_step).is_none() {
            let known = kind.fields.iter().map(|field| field.name.as_str());
            return Err(unknown("field", &first_step, known).at(&kind_name));
        }
        Ok(Question { kind: Some(kind_name), clauses: vec![clause], ..Question::default() })
    }
}
