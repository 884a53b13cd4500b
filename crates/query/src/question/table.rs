//! The table syntax, which people use: on the command line, in a URL, in the explorer and in saved questions.
//!
//! A saved question is stored in this form, as JSON, so a field here is never renamed. Doc comments on the fields are
//! the descriptions in `kinds.schema.json`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stratigraph_model::{CiId, Error, Result, quoted};

use super::{Clause, Columns, GroupColumn, Groups, Order, Question, Series, Subject, Where};
use crate::bind::MAX_CONDITIONS;
use crate::kinds::spec::is_default;
use crate::output::{COUNT_HEADINGS, TIME_HEADINGS, sum_heading};

/// A question, written as for `stratigraph query`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct TableRequest {
    /// What it asks, in words.
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    /// The kind of its CIs. Without one it has all CIs, and their attributes are the fields.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// Conditions such as `ramMB<8192`, which must all hold.
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub conditions: Vec<String>,
    /// Those of them that a saved question has, if its asker has added others. They must hold by themselves too, as
    /// `packages.name!=auditd` would else lose its meaning beside an added `packages.name=openssl`.
    #[serde(skip)]
    pub saved_conditions: Vec<String>,
    /// Conditions of which none may hold.
    #[serde(skip_serializing_if = "is_default")]
    pub not: Vec<String>,
    /// Layers that must all know a CI.
    #[serde(skip_serializing_if = "is_default")]
    pub in_layer: Vec<String>,
    /// Layers of which none may know a CI.
    #[serde(skip_serializing_if = "is_default")]
    pub not_in_layer: Vec<String>,
    /// Only the CIs that go down with this one. It cannot be saved.
    #[serde(skip)]
    pub impact_of: Option<CiId>,
    /// Only these CIs. It cannot be saved.
    #[serde(skip)]
    pub cis: Option<Vec<CiId>>,
    /// Words that must each be in some value of a CI, in any letter case.
    #[serde(skip_serializing_if = "is_default")]
    pub text: String,
    /// Its columns. By default there is one for each field.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<String>,
    /// Its order, such as `ramMB:desc`.
    #[serde(skip_serializing_if = "is_default")]
    pub sort: Vec<String>,
    /// Makes one row for each value of these fields, with a count.
    #[serde(skip_serializing_if = "is_default")]
    pub group_by: Vec<String>,
    /// The fields to sum up for each group.
    #[serde(skip_serializing_if = "is_default")]
    pub sums: Vec<String>,
    /// Gives the counts and sums over this much of the past, such as `30d`.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<String>,
    /// The step between those times. By default `1d`.
    #[serde(skip_serializing_if = "is_default")]
    pub every: Option<String>,
}

impl TableRequest {
    pub fn question(&self) -> Result<Question> {
        // One word too many is enough for the binder to refuse.
        let words = self.text.split_whitespace().take(MAX_CONDITIONS + 1);
        let mut parts = words.map(|word| Where::Text(word.to_owned())).collect_vec();
        parts.extend(self.impact_of.map(Where::ImpactOf));
        parts.extend(self.cis.clone().map(Where::Ids));
        parts.extend(self.in_layer.iter().cloned().map(Where::InLayer));
        parts.extend(self.not_in_layer.iter().cloned().map(Where::InLayer).map(Where::negated));
        parts.extend(clauses(&self.not, "not")?.into_iter().map(|clause| Where::Clauses(vec![clause]).negated()));
        if !self.saved_conditions.is_empty() {
            parts.push(Where::Clauses(clauses(&self.saved_conditions, "where")?));
        }
        let mut question = Question {
            kind: self.kind.clone(),
            filter: Where::And(parts),
            clauses: clauses(&self.conditions, "where")?,
            ..Question::default()
        };

        if self.is_grouped() {
            question.groups = Some(self.groups()?);
            return Ok(question);
        }
        question.columns = match self.fields.as_slice() {
            [] => Columns::All,
            fields => Columns::Named(fields.iter().unique().cloned().collect()),
        };
        let by_name = |Order { by, is_descending }: Order<&str>| Order { by: named(by), is_descending };
        question.order = self.sort.iter().map(|text| by_name(order(text))).collect();
        Ok(question)
    }

    pub fn series(&self) -> Result<Option<Series>> {
        let mut series = Series::parse(self.since.as_deref(), self.every.as_deref())?;
        if let Some((series, first)) = series.as_mut().zip(self.sort.first()) {
            series.is_descending = self.is_by_time(first) && order(first).is_descending;
        }
        Ok(series)
    }

    /// Whether its rows are groups, and not CIs.
    pub fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || !self.sums.is_empty() || self.since.is_some()
    }

    /// A saved question, with what its asker adds. Conditions come on top, and all else takes the place of its own.
    pub fn with(&self, added: &Self) -> Result<Self> {
        if added.kind.is_some() && added.kind != self.kind {
            let own = self.kind.as_deref().unwrap_or("all CIs");
            return Err(Error::invalid(format_args!("the saved question is about {own}")).at("kind"));
        }
        let changes_shape = if self.is_grouped() { !added.fields.is_empty() } else { added.is_grouped() };
        let shape = if changes_shape { &Self::default() } else { self };
        let either = |own: &Vec<String>, added: &Vec<String>| if added.is_empty() { own } else { added }.clone();
        let keeps_columns = added.group_by.is_empty() && (added.sums.is_empty() || shape.sums.is_empty());
        Ok(Self {
            title: self.title.clone(),
            kind: self.kind.clone(),
            conditions: [&self.conditions[..], &added.conditions].concat(),
            saved_conditions: if added.conditions.is_empty() { Vec::new() } else { self.conditions.clone() },
            not: [&self.not[..], &added.not].concat(),
            in_layer: [&self.in_layer[..], &added.in_layer].concat(),
            not_in_layer: [&self.not_in_layer[..], &added.not_in_layer].concat(),
            impact_of: added.impact_of,
            cis: added.cis.clone(),
            text: format!("{} {}", self.text, added.text),
            fields: either(&shape.fields, &added.fields),
            sort: if keeps_columns { either(&shape.sort, &added.sort) } else { added.sort.clone() },
            group_by: either(&shape.group_by, &added.group_by),
            sums: either(&shape.sums, &added.sums),
            since: added.since.clone().or_else(|| shape.since.clone()),
            every: added.every.clone().or_else(|| shape.every.clone()),
        })
    }

    /// The same CIs as rows with these columns. Its order stays, unless that was one of groups.
    #[must_use]
    pub fn listing(&self, fields: Vec<String>) -> Self {
        let sort = if self.is_grouped() { Vec::new() } else { self.sort.clone() };
        Self { fields, sort, group_by: Vec::new(), sums: Vec::new(), since: None, every: None, ..self.clone() }
    }

    fn groups(&self) -> Result<Groups<Subject>> {
        if !self.fields.is_empty() {
            let what =
                if self.since.is_some() { "a series has counts and sums" } else { "groups have their own columns" };
            return Err(Error::invalid(format_args!("{what}, so no field can be chosen; group by it instead")));
        }
        let group_order = |text: &String| {
            let Order { by, is_descending } = order(text);
            Ok(Order { by: self.group_column(by).map_err(|error| error.at("sort"))?, is_descending })
        };
        Ok(Groups {
            by: self.group_by.iter().map(|name| named(name)).collect(),
            sums: self.sums.iter().map(|name| named(name)).collect(),
            extremes: Vec::new(),
            order: self.sort.iter().skip_while(|it| self.is_by_time(it)).map(group_order).collect::<Result<_>>()?,
        })
    }

    /// A series is in order of time first.
    fn is_by_time(&self, sort: &str) -> bool {
        let heading = order(sort).by;
        self.since.is_some() && TIME_HEADINGS.contains(&heading) && !self.group_by.iter().any(|name| name == heading)
    }

    /// A sum goes by its heading, or by the name of its field.
    fn group_column(&self, heading: &str) -> Result<GroupColumn> {
        let key = self.group_by.iter().position(|name| name == heading).map(GroupColumn::Key);
        let count = COUNT_HEADINGS.contains(&heading).then_some(GroupColumn::Count);
        let sum = self.sums.iter().position(|name| name == heading || sum_heading(name) == heading);
        key.or(count).or(sum.map(GroupColumn::Sum)).ok_or_else(|| {
            let choices = "one of their keys, count, or a sum such as sum(ramMB)";
            Error::invalid(format_args!("{} is no column of the groups; they sort by {choices}", quoted(heading)))
        })
    }
}

fn clauses(texts: &[String], place: &str) -> Result<Vec<Clause>> {
    texts.iter().map(|text| text.parse().map_err(|error: Error| error.at(place))).collect()
}

fn order(text: &str) -> Order<&str> {
    match text.rsplit_once(':') {
        Some((name, way)) if way.eq_ignore_ascii_case("desc") => Order { by: name, is_descending: true },
        Some((name, way)) if way.eq_ignore_ascii_case("asc") => Order { by: name, is_descending: false },
        _ => Order { by: text, is_descending: false },
    }
}

fn named(name: &str) -> Subject {
    Subject::Named(name.to_owned())
}
