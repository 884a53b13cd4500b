//! Checks a set of kinds, and turns it into fields and relations.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use regex::Regex;
use stratigraph_model::{DISPLAY_NAME, Error, ValueType, check_layer_id};

use super::names::{RESERVED_FIELDS, edge_field_name, is_graphql_name};
use super::relations::{check_impacts, compile_relation};
use super::spec::{FieldSpec, KindSpec, OneOrMany, RelationSpec, SourceSpec, Specs};
use super::{Kind, KindField, Kinds, Names, Questions};
use crate::bind::check_size;
use crate::matcher::compile as compile_pattern;
use crate::question::Where;
use crate::{Binder, Field, FieldType, Scale, Setting, Source};

const MAX_KINDS: usize = 500;
/// For a kind's fields and relations together.
const MAX_FIELDS: usize = 500;

/// A mistake in a kind.
#[derive(Debug)]
pub struct Fault {
    /// The keys that lead to it, such as `Host`, `fields` and `ramMB`.
    pub place: Vec<String>,
    pub cause: String,
}

pub(super) type Checked<T> = Result<T, Fault>;

/// The fields' patterns, by their texts. Fields with the same one share what is compiled of it.
pub(super) type Patterns = HashMap<String, Arc<Regex>>;

impl Kinds {
    /// Of two kinds that clash, the later is at fault. The questions are not checked, so stored ones always open.
    pub fn compile(specs: Specs, questions: Questions) -> Checked<Self> {
        let mut takers: HashMap<String, &str> = Names::fixed().map(|name| (name, "the API itself")).collect();
        let mut all = Vec::new();
        let mut patterns = Patterns::default();
        for (name, spec) in &specs {
            let kind = compile_kind(name, spec, &specs, &mut patterns).map_err(|fault| fault.within(name))?;
            for taken in kind.names.taken(&kind.relations) {
                if let Some(other) = takers.insert(taken.clone(), name) {
                    let advice = "choose another name, or another plural";
                    return Err(
                        fault(format_args!("it needs {taken}, which {other} has already; {advice}")).within(name)
                    );
                }
            }
            if all.len() == MAX_KINDS {
                return Err(fault(format_args!("there may be at most {MAX_KINDS} kinds")).within(name));
            }
            all.push(kind);
        }
        drop(takers);
        check_impacts(&all)?;
        Ok(Self { specs, all, questions })
    }
}

fn compile_kind(name: &str, spec: &KindSpec, specs: &Specs, patterns: &mut Patterns) -> Checked<Kind> {
    if !is_graphql_name(name) || !name.starts_with(|first: char| first.is_ascii_uppercase()) {
        return Err(fault("a kind's name starts with a capital, and has only letters, digits and _"));
    }
    spec.plural.iter().try_for_each(|plural| check_name(plural).map_err(|fault| fault.within("plural")))?;
    if spec.fields.len() + spec.relations.values().map(|it| 1 + it.fields.len()).sum::<usize>() > MAX_FIELDS {
        return Err(fault(format_args!("it has more than {MAX_FIELDS} fields and relations")));
    }

    let mut name_field = spec.fields.get("name").cloned().unwrap_or_default();
    if name_field.kind != FieldType::String || name_field.list {
        return Err(fault("every kind's name is one String").within("name").within("fields"));
    }
    name_field.from.get_or_insert(OneOrMany::One(SourceSpec::Name(DISPLAY_NAME.to_owned())));
    let mut given = spec.fields.clone();
    given.shift_insert(0, "name".to_owned(), name_field);
    let field = |(name, spec): (&String, &FieldSpec)| {
        compile_field(name, spec, patterns).map_err(|it| it.within(name).within("fields"))
    };
    let fields: Vec<KindField> = given.iter().map(field).try_collect()?;

    let kind_name = name;
    let relation_names = spec.relations.keys().collect_vec();
    let relation = |(name, spec): (&String, &RelationSpec)| {
        // A group can go by a field of a related CI, as `hypervisor_name`.
        let starts_another =
            |other: &String| other.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with('_'));
        let mut others = given.keys().chain(relation_names.iter().copied());
        let edge_name = edge_field_name(name);
        let compiled = if given.contains_key(name) || spec.one && others.clone().any(starts_another) {
            Err(fault("a field has this name, or another name starts with it and _"))
        } else if spec.one && !spec.fields.is_empty() && others.contains(&edge_name) {
            Err(fault(format_args!("its fields need the name {edge_name}, which the kind has already")))
        } else {
            compile_relation(kind_name, name, spec, specs, patterns)
        };
        compiled.map_err(|it| it.within(name).within("relations"))
    };
    let relations = spec.relations.iter().map(relation).try_collect()?;
    let position = specs.get_index_of(name).unwrap_or_default();
    Ok(Kind { names: Names::new(name, spec.plural.as_deref()), spec: spec.clone(), position, fields, relations })
}

/// Only a kind that is being saved is checked so, as a stored one must always open.
pub(super) fn check_filter(name: &str, filter: &Where) -> Checked<()> {
    let binder = Binder::new(Arc::default(), Setting::default());
    let checked = check_size(filter, 0).map_err(|error| fault(error.fault().text()));
    let checked = checked.and_then(|()| binder.definition(filter).and_then(|filter| filter.check()).map_err(fault));
    checked.map_err(|fault| fault.within("where").within(name))
}

pub(super) fn compile_field(name: &str, spec: &FieldSpec, patterns: &mut Patterns) -> Checked<KindField> {
    check_name(name)?;
    spec.layers.iter().try_for_each(|id| check_layer_id(id).map_err(|error| fault(error).within("layers")))?;
    let given = spec.from.iter().flat_map(OneOrMany::all).map(|source| compile_source(source, spec.kind));
    let mut sources: Vec<Source> = given.try_collect().map_err(|fault| fault.within("from"))?;
    if spec.from.is_some() && sources.is_empty() || spec.one_of.as_ref().is_some_and(Vec::is_empty) {
        return Err(fault("from or oneOf is an empty list"));
    }
    // A correction needs an attribute that holds the value as it is.
    if sources.iter().all(|source| !source.path.is_empty() || source.scale.is_some()) {
        if sources.iter().any(|source| source.name == name) {
            return Err(fault(
                "its own name is among its sources with a path or a factor, so it could not be corrected; rename it",
            ));
        }
        sources.push(Source { name: name.to_owned(), is_for_corrections: spec.from.is_some(), ..Source::default() });
    }

    let values = [
        ("oneOf", spec.one_of.as_deref().unwrap_or_default()),
        ("min", spec.min.as_slice()),
        ("max", spec.max.as_slice()),
    ];
    for (rule, values) in values {
        let fits = |text: &str| spec.kind.convert(ValueType::Double, text, None).map(drop);
        values.iter().try_for_each(|value| fits(&value.0)).map_err(|cause| fault(cause).within(rule))?;
    }
    if (spec.min.is_some() || spec.max.is_some()) && spec.kind.compare_as().is_none() {
        return Err(fault("min and max need a type with an order, such as Int, Date or Version"));
    }
    let [min, max] = [&spec.min, &spec.max].map(|bound| spec.kind.sort_key_of(&bound.as_ref()?.0));
    if max.is_some() && min > max {
        return Err(fault("min is more than max"));
    }
    let pattern = spec.pattern.as_deref().map(|pattern| shared_pattern(pattern, patterns)).transpose();
    Ok(KindField {
        name: name.to_owned(),
        spec: spec.clone(),
        field: Arc::new(Field { sources, kind: spec.kind, is_list: spec.list, ..Field::default() }),
        pattern: pattern.map_err(|error| fault(error.fault().text()).within("pattern"))?,
    })
}

fn shared_pattern(text: &str, patterns: &mut Patterns) -> Result<Arc<Regex>, Error> {
    if !patterns.contains_key(text) {
        patterns.insert(text.to_owned(), Arc::new(compile_pattern(text, false)?));
    }
    Ok(Arc::clone(&patterns[text]))
}

fn compile_source(spec: &SourceSpec, kind: FieldType) -> Checked<Source> {
    let (name, path, times, divide) = match spec {
        SourceSpec::Name(name) => (name, &None, None, None),
        SourceSpec::Detailed { name, path, times, divide } => (name, path, *times, *divide),
    };
    let scale = times.or(divide).map(|_| Scale::new(times.unwrap_or(1.0), divide.unwrap_or(1.0)));
    if scale.is_some() && !kind.is_number() {
        return Err(fault("times and divide need a field of the type Int, BigInt or Float"));
    }
    if name.is_empty() || [times, divide].into_iter().flatten().any(|factor| !factor.is_normal()) {
        return Err(fault("a name is empty, or a factor is 0"));
    }
    Ok(Source {
        name: name.clone(),
        path: path.as_ref().map(OneOrMany::to_path).unwrap_or_default(),
        scale,
        is_for_corrections: false,
    })
}

pub(super) fn check_name(name: &str) -> Checked<()> {
    match name {
        _ if !is_graphql_name(name) => Err(fault("a name starts with a letter, and has only letters, digits and _")),
        _ if RESERVED_FIELDS.contains(&name) => Err(fault("the API has a use of its own for this name")),
        _ => Ok(()),
    }
}

pub(super) fn fault(cause: impl ToString) -> Fault {
    Fault { place: Vec::new(), cause: cause.to_string() }
}

impl Fault {
    pub(super) fn within(mut self, key: &str) -> Self {
        self.place.insert(0, key.to_owned());
        self
    }
}

impl From<Fault> for Error {
    fn from(Fault { place, cause }: Fault) -> Self {
        Self::invalid(cause).at(place.join("."))
    }
}
