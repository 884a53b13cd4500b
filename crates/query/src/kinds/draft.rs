//! Proposes kinds for what is stored: one for each type of CI, or for types that are mostly joined, with
//! the attributes that most of its CIs have.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{Budget, CiId, Direction, Name, Record, Result, Value, ValueType, snake_case, visible_record};

use super::Names;
use super::names::{RESERVED_FIELDS, is_graphql_name, lower_start, plural_of};
use super::sorts::{Sort, Sorts};
use super::spec::*;
use crate::question::{CompareAs, Way, Where};
use crate::{FieldType, Graph, SortKey};

const MAX_KINDS: usize = 200;
const MAX_FIELDS: usize = 200;

#[derive(Default)]
struct Survey {
    count: usize,
    attributes: BTreeMap<Name, AttributeSurvey>,
    /// For each direction, predicate and sort of the other end, how many such relations each CI has.
    relations: BTreeMap<(Direction, Name, Sort), HashMap<CiId, usize>>,
}

#[derive(Default)]
struct AttributeSurvey {
    count: usize,
    is_list: bool,
    /// The narrowest type that holds all its values.
    kind: Option<FieldType>,
}

pub fn draft(graph: &Graph, budget: &Budget) -> Result<Specs> {
    let joined = Sorts::of(graph, budget)?;
    let mut surveys: BTreeMap<Sort, Survey> = BTreeMap::new();
    let mut sorts: HashMap<CiId, Sort> = HashMap::default();
    for position in graph.positions() {
        budget.check()?;
        if let Some(sort) = joined.leader_of(graph, position) {
            surveys.entry(sort.clone()).or_default().add(&visible_record(graph.records(position)));
            sorts.insert(graph.id(position), sort);
        }
    }
    for ((from, predicate, to), direction) in graph.triples().cartesian_product(Direction::each(None).collect_vec()) {
        let (own, other) = if direction == Direction::Outgoing { (from, to) } else { (to, from) };
        if let Some((survey, other)) = sorts.get(&own).and_then(|sort| surveys.get_mut(sort)).zip(sorts.get(&other)) {
            *survey
                .relations
                .entry((direction, predicate.into(), other.clone()))
                .or_default()
                .entry(own)
                .or_default() += 1;
        }
    }
    let commonest = surveys.iter().sorted_by_key(|(_, survey)| std::cmp::Reverse(survey.count)).take(MAX_KINDS);
    let names = name_kinds(commonest.map(|(sort, _)| sort).collect());
    let mut specs: Specs = names
        .iter()
        .map(|(sort, name)| (name.clone(), surveys[*sort].to_spec(sort, joined.filter_of(sort), &names)))
        .collect();
    specs.sort_keys();
    Ok(specs)
}

/// `dcim.device` is `Device`, unless that name would be taken twice.
fn name_kinds(sorts: Vec<&Sort>) -> BTreeMap<&Sort, String> {
    let short = |sort: &Sort| pascal_case(sort.value.rsplit('.').next().unwrap_or_default());
    let uses = sorts.iter().counts_by(|sort| short(sort));
    let mut taken: HashSet<String> = Names::fixed().collect();
    let mut names = BTreeMap::new();
    for sort in sorts {
        let long = match pascal_case(&format!(
            "{} {}",
            sort.attribute.strip_suffix(".type").unwrap_or_default(),
            sort.value
        )) {
            long if is_graphql_name(&long) => long,
            _ => "Thing".to_owned(),
        };
        let short = Some(short(sort)).filter(|short| uses[short] == 1);
        let mut proposals =
            short.into_iter().chain([long.clone()]).chain((2..).map(|count| format!("{long:.90}{count}")));
        let is_free =
            |name: &String| is_graphql_name(name) && Names::new(name, None).taken(&[]).all(|it| !taken.contains(&it));
        let name = proposals.find(is_free).unwrap_or_default();
        taken.extend(Names::new(&name, None).taken(&[]));
        names.insert(sort, name);
    }
    names
}

impl Survey {
    fn add(&mut self, record: &Record) {
        self.count += 1;
        for (name, value) in
            record.iter().filter(|(name, value)| !name.starts_with('_') && value.kind != ValueType::Image)
        {
            let survey = self.attributes.entry(name.into()).or_default();
            survey.is_list |= value.is_array;
            let types = value
                .items()
                .filter(|item| !item.trim().is_empty())
                .map(|item| type_of(name, value, item))
                .collect_vec();
            survey.count += usize::from(!types.is_empty());
            survey.kind = types.into_iter().chain(survey.kind).reduce(widen);
        }
    }

    fn to_spec(&self, sort: &Sort, filter: Where, kinds: &BTreeMap<&Sort, String>) -> KindSpec {
        let mut spec = KindSpec {
            description: None,
            plural: None,
            filter,
            fields: Default::default(),
            relations: Default::default(),
            stale_after_days: None,
        };
        let mut taken: BTreeSet<String> = RESERVED_FIELDS.into_iter().chain(["name"]).map(str::to_owned).collect();
        let mut claim = |proposals: &[String]| {
            proposals.iter().find(|it| is_graphql_name(it) && taken.insert(it.to_string())).cloned()
        };

        for ((direction, predicate, other), counts) in self.relations.iter().take(MAX_FIELDS) {
            let Some(kind) = kinds.get(other) else { continue };
            // That each rack has one device so far is chance. That each device has one rack is likely a rule.
            let is_from_the_part =
                (*direction == Direction::Incoming) == (predicate.starts_with("has") || predicate.contains("_has_"));
            let one = is_from_the_part && counts.values().all(|count| *count == 1);
            let by_kind = if one { lower_start(kind) } else { plural_of(&lower_start(kind)) };
            let way = if *direction == Direction::Incoming { "by" } else { "" };
            let Some(name) = claim(&[by_kind.clone(), camel_case(&format!("{by_kind} {way} {predicate}"))]) else {
                continue;
            };
            let direction = (*direction == Direction::Incoming).then_some(Way::Incoming);
            let predicate = OneOrMany::One(PredicateSpec::Name(predicate.to_string()));
            spec.relations.insert(
                name,
                RelationSpec {
                    link: None,
                    impact: None,
                    fields: Default::default(),
                    description: None,
                    predicate,
                    direction,
                    kind: kind.clone(),
                    one,
                    required: false,
                },
            );
        }
        let usual = self
            .attributes
            .iter()
            .filter(|(name, it)| it.count * 2 >= self.count && !["name", sort.attribute].contains(&name.as_str()));
        let prefix = sort.attribute.trim_end_matches("type");
        for (attribute, survey) in usual.take(MAX_FIELDS) {
            let plain = attribute.strip_prefix(prefix).filter(|_| prefix.ends_with('.')).unwrap_or(attribute);
            let Some(name) = claim(&[camel_case(plain), camel_case(&format!("source {plain}"))]) else { continue };
            let from =
                (name != attribute.as_str()).then(|| OneOrMany::Many(vec![SourceSpec::Name(attribute.to_string())]));
            spec.fields.insert(
                name,
                FieldSpec { kind: survey.kind.unwrap_or_default(), list: survey.is_list, from, ..FieldSpec::default() },
            );
        }
        spec
    }
}

fn type_of(name: &str, value: Value, item: &str) -> FieldType {
    match value.kind {
        // Sizes in bytes outgrow an Int soon, even if none has yet.
        ValueType::Integer if item.parse::<i32>().is_ok() && !name.contains("size") && !name.contains("bytes") => {
            FieldType::Int
        }
        ValueType::Integer => FieldType::BigInt,
        ValueType::Double => FieldType::Float,
        ValueType::Boolean => FieldType::Boolean,
        ValueType::Date => FieldType::Date,
        ValueType::DateTimeWithOffset => FieldType::DateTime,
        ValueType::Json => FieldType::Json,
        _ if item.parse::<IpAddr>().is_ok() => FieldType::Ip,
        _ if (name.ends_with("version") || name == "kernel") && SortKey::read(item, CompareAs::Version).is_some() => {
            FieldType::Version
        }
        _ => FieldType::String,
    }
}

fn widen(a: FieldType, b: FieldType) -> FieldType {
    match (a, b) {
        _ if a == b => a,
        (FieldType::Int, FieldType::BigInt) | (FieldType::BigInt, FieldType::Int) => FieldType::BigInt,
        _ if a.is_number() && b.is_number() => FieldType::Float,
        _ => FieldType::String,
    }
}

fn pascal_case(text: &str) -> String {
    let capitalized = |word: &str| {
        word.chars().take(1).map(|it| it.to_ascii_uppercase()).chain(word.chars().skip(1)).collect::<String>()
    };
    snake_case(text).split('_').map(capitalized).collect()
}

fn camel_case(text: &str) -> String {
    let pascal = pascal_case(text);
    pascal.chars().take(1).map(|first| first.to_ascii_lowercase()).chain(pascal.chars().skip(1)).collect()
}
