//! Turns a request for a table into a question for the evaluator.

use std::ops::Bound::{Excluded, Included};

use ipnet::IpNet;
use itertools::Itertools;
use stratigraph_model::{Code, Error, Result, fold_case, quoted};

use super::names::{CI_ID, ID, Term, Vocabulary};
use crate::{AttributeFilter, CompareAs, Condition, FieldType, Filter, Order, Projection, Related, Search, Selector};

/// Longer ones come first, so that `<=` is not taken for `<`.
const OPERATORS: [&str; 7] = ["!=", "<=", ">=", "=", "<", ">", "~"];
const MAX_CONDITIONS: usize = 100;
/// For an order, a grouping, and the sums.
const MAX_KEYS: usize = 16;
const MAX_COLUMNS: usize = 2000;

#[derive(Clone, Default)]
pub struct TableRequest {
    /// Without one, fields are attributes.
    pub kind: Option<String>,
    /// Such as `ramMB<8192`. All must hold.
    pub conditions: Vec<String>,
    /// Each of its words must be in some value of a CI, in any letter case.
    pub text: String,
    /// Without any, all.
    pub fields: Vec<String>,
    /// Such as `ramMB:desc`.
    pub sort: Vec<String>,
    pub group_by: Vec<String>,
    pub sums: Vec<String>,
}

pub struct Question {
    pub(super) search: Search,
    pub(super) headings: Vec<String>,
    pub(super) shape: Shape,
}

pub(super) enum Shape {
    /// A row for each CI. A column without a term has its ID.
    Cis(Vec<Option<Term>>),
    /// A row for each group: its key, its count, and its sums.
    Groups { by: Vec<Term>, sums: Vec<Term> },
}

impl Question {
    pub fn new(request: &TableRequest, names: &Vocabulary) -> Result<Self> {
        request.check()?;
        let conditions =
            request.conditions.iter().map(|text| condition(text, names).map_err(|error| error.at("where")));
        let words = request.text.split_whitespace().map(|word| Filter::Text(fold_case(word).to_string()));
        let filter = Filter::And(names.filter().into_iter().chain(words).map(Ok).chain(conditions).try_collect()?);
        let order =
            request.sort.iter().map(|text| order(text, names).map_err(|error| error.at("sort"))).try_collect()?;
        let search = Search { filter: Some(filter), order };

        if request.is_grouped() {
            let by = request.group_by.iter().map(|name| single(name, names)).try_collect()?;
            let sums = request.sums.iter().map(|name| summable(name, names)).try_collect()?;
            let count_heading = if request.group_by.iter().any(|name| name == "count") { "count()" } else { "count" };
            let sum_headings = request.sums.iter().map(|name| format!("sum({name})"));
            let headings =
                request.group_by.iter().cloned().chain([count_heading.to_owned()]).chain(sum_headings).collect();
            return Ok(Self { search, headings, shape: Shape::Groups { by, sums } });
        }
        let headings = match request.fields.as_slice() {
            [] => names.all().into_iter().map(str::to_owned).collect_vec(),
            fields => fields.iter().unique().cloned().collect(),
        };
        if headings.len() > MAX_COLUMNS {
            let message = format!("the table would have more than {MAX_COLUMNS} columns; choose some fields");
            return Err(Error::new(Code::LimitExceeded, message));
        }
        let column = |name: &String| match names.term(name) {
            Err(_) if name == ID || name == CI_ID => Ok(None),
            term => term.map(Some),
        };
        Ok(Self { search, shape: Shape::Cis(headings.iter().map(column).try_collect()?), headings })
    }

    /// One filter with all the conditions that it tests.
    pub fn all_conditions(&self) -> Filter {
        let relations = self.terms().filter_map(|term| term.through.clone()).map(Related::into_filter);
        Filter::Or(relations.chain(self.search.filter.clone()).collect())
    }

    pub fn projection(&self) -> Projection {
        let selectors = self.terms().map(|term| &term.selector).chain(self.search.order.iter().map(|order| &order.by));
        Projection::of(Some(&self.all_conditions()), selectors)
    }

    fn terms(&self) -> impl Iterator<Item = &Term> {
        match &self.shape {
            Shape::Cis(columns) => columns.iter().flatten().collect_vec().into_iter(),
            Shape::Groups { by, sums } => by.iter().chain(sums).collect_vec().into_iter(),
        }
    }
}

impl TableRequest {
    fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || !self.sums.is_empty()
    }

    fn check(&self) -> Result<()> {
        if self.is_grouped() && !(self.fields.is_empty() && self.sort.is_empty()) {
            return Err(Error::invalid("groups have their own columns and order, so they take no field and no sort"));
        }
        let longest = [&self.sort, &self.group_by, &self.sums].map(Vec::len).into_iter().max().unwrap_or(0);
        let conditions = self.conditions.len() + self.text.split_whitespace().take(MAX_CONDITIONS + 1).count();
        if conditions > MAX_CONDITIONS || longest > MAX_KEYS {
            let message =
                format!("a table takes {MAX_CONDITIONS} conditions, and {MAX_KEYS} fields to sort, group or sum");
            return Err(Error::new(Code::LimitExceeded, message));
        }
        Ok(())
    }
}

fn condition(text: &str, names: &Vocabulary) -> Result<Filter> {
    let operator_at =
        |(place, _): (usize, char)| Some((place, OPERATORS.into_iter().find(|it| text[place..].starts_with(it))?));
    let Some((place, operator)) = text.char_indices().find_map(operator_at) else {
        let message = format!("{} has none of {}; in a shell, put it in quotes", quoted(text), OPERATORS.join(" "));
        return Err(Error::invalid(message));
    };
    let value = text[place + operator.len()..].trim().to_owned();
    if text[place + operator.len()..].starts_with(['=', '~', '<', '>']) {
        return Err(Error::invalid(format_args!(
            "{} has two operators; use one of {}, and a space before a value that starts like one",
            quoted(text),
            OPERATORS.join(" ")
        )));
    }
    let term = names.term(text[..place].trim())?;
    check_value(&term, operator, &value).map_err(|cause| Error::invalid(cause).at(quoted(text)))?;
    // A table's numbers are text unless they were given a type, and as text 16 would be less than 8.
    let compares_numbers = term.kind.is_none() && operator.starts_with(['<', '>']) && value.parse::<f64>().is_ok();
    let of = Selector {
        compare_as: term.selector.compare_as.or(compares_numbers.then_some(CompareAs::Number)),
        ..term.selector
    };
    let has = |conditions| {
        Filter::Attribute(Box::new(AttributeFilter { of: of.clone(), ignores_case: operator == "~", conditions }))
    };
    let is_network = value.parse::<IpNet>().is_ok();

    let own = match operator {
        "=" | "!=" if value.is_empty() => has(Vec::new()),
        "=" | "!=" if is_network && term.kind == Some(FieldType::Ip) => has(vec![Condition::InNetwork(value.clone())]),
        "=" | "!=" if is_network && term.kind.is_none() => Filter::Or(vec![
            has(vec![Condition::InNetwork(value.clone())]),
            has(vec![Condition::OneOf(vec![value.clone()])]),
        ]),
        "=" | "!=" => has(vec![Condition::OneOf(vec![value.clone()])]),
        "<" => has(vec![Condition::Below(Excluded(value.clone()))]),
        "<=" => has(vec![Condition::Below(Included(value.clone()))]),
        ">" => has(vec![Condition::Above(Excluded(value.clone()))]),
        ">=" => has(vec![Condition::Above(Included(value.clone()))]),
        _ => has(vec![Condition::Contains(value.clone())]),
    };
    let filter = match term.through {
        Some(Related { follow, other }) => Related { follow, other: Filter::And(vec![other, own]) }.into_filter(),
        None => own,
    };
    // `owner=` asks for those without a value, and `owner!=` for those with one.
    let is_negated = if value.is_empty() { operator == "=" } else { operator == "!=" };
    Ok(if is_negated { Filter::Not(Box::new(filter)) } else { filter })
}

/// Refuses a value that would silently match all CIs or none.
fn check_value(term: &Term, operator: &str, value: &str) -> Result<(), String> {
    let is_bound = operator.starts_with(['<', '>']);
    let is_date = || FieldType::Date.sort_key_of(value).or(FieldType::DateTime.sort_key_of(value)).is_some();
    match term.kind {
        _ if value.is_empty() && !["=", "!="].contains(&operator) => Err("it has no value".to_owned()),
        _ if value.is_empty() || operator == "~" => Ok(()),
        Some(FieldType::Boolean) if !["true", "false"].contains(&value) => Err("expected true or false".to_owned()),
        Some(FieldType::Ip) if value.contains('/') => {
            value.parse::<IpNet>().map(drop).map_err(|_| "that is no network".to_owned())
        }
        None if is_bound
            && value.starts_with(|first: char| first.is_ascii_digit())
            && value.parse::<f64>().is_err()
            && !is_date() =>
        {
            Err("that is neither a plain number nor a date; for versions, give a kind a field of that type".to_owned())
        }
        _ => Ok(()),
    }
}

fn order(text: &str, names: &Vocabulary) -> Result<Order> {
    let descending = text.strip_suffix(":desc");
    let term = names.term(descending.or(text.strip_suffix(":asc")).unwrap_or(text))?;
    if term.through.is_some() {
        return Err(Error::invalid(format_args!("{} is a field of another CI", quoted(text))));
    }
    Ok(Order { by: term.selector, is_descending: descending.is_some() })
}

fn single(name: &str, names: &Vocabulary) -> Result<Term> {
    let refusal = || Error::invalid(format_args!("{} leads to many CIs, so it is no group's key", quoted(name)));
    Some(names.term(name)?).filter(|term| !term.is_many).ok_or_else(refusal)
}

fn summable(name: &str, names: &Vocabulary) -> Result<Term> {
    let is_own_number = |term: &Term| term.through.is_none() && term.kind.is_none_or(FieldType::is_number);
    let refusal = || Error::invalid(format_args!("{} is no number of these CIs", quoted(name))).at("sum");
    Some(names.term(name)?).filter(is_own_number).ok_or_else(refusal)
}
