//! Finds what a name stands for.
//!
//! A name starts with up to eight relations of kinds, and ends in a value of the CI to which they lead. That is a field
//! with perhaps a path into its JSON, a count, or one of the names that every CI has. After an `@` it ends in a field of
//! the last relation itself. Without a kind, attributes are the fields.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Code, DISPLAY_NAME, Error, Result, ValueType, fold_case, quoted};

use super::Binder;
use super::relations::Hop;
use crate::kinds::{Kind, KindField, KindRelation, Kinds};
use crate::question::{CompareAs, Name, OF_RELATION, Subject, steps_of};
use crate::{Field, FieldType, Filter, Leg, Origin, Reading, Selector, Stored};

/// A CI's ID, unless an attribute has this name.
pub const ID: &str = "id";
/// Another name for that, which no source is likely to have taken.
pub const CI_ID: &str = "ciID";
/// When any layer last saw a CI, unless a field or an attribute has this name.
pub const LAST_SEEN: &str = "lastSeen";

const MAX_RELATIONS: usize = 8;
/// An attribute's own name may have so many dots, and still be followed by a path into its JSON.
const MAX_DOTS: usize = 16;
/// How much of an unknown name is compared with the known ones.
const COMPARED_BYTES: usize = 64;

pub(super) struct Meaning<'a> {
    /// They lead to the CI or the relation that has the value.
    pub hops: Vec<Hop<'a>>,
    pub selector: Selector,
    /// `None` if each value has its own.
    pub value_type: Option<FieldType>,
    /// The name ends in a relation, and so stands for the `name` of its ends.
    pub is_relation: bool,
}

/// What a name ends in.
struct Ending {
    reading: Reading,
    value_type: Option<FieldType>,
}

impl Binder {
    pub(super) fn meaning<'a>(&'a self, kind: Option<&'a Kind>, subject: &Subject) -> Result<Meaning<'a>> {
        match (subject, kind) {
            (Subject::Attribute { name, path, compare_as }, _) => {
                let mut meaning = Ending::attribute(name, path).called(name);
                meaning.selector.compare_as = *compare_as;
                Ok(meaning)
            }
            (Subject::Named(name), Some(kind)) => self.in_kind(kind, name),
            (Subject::Named(name), None) => Ok(self.among_attributes(name)?.called(name)),
        }
    }

    /// The names of a CI's own values, with the display name first.
    pub(super) fn own_names<'a>(&'a self, kind: Option<&'a Kind>) -> Vec<&'a str> {
        match kind {
            Some(kind) => kind.fields.iter().map(|field| field.name.as_str()).collect(),
            None => self.attribute_names().sorted_by_key(|name| *name != DISPLAY_NAME).collect(),
        }
    }

    fn in_kind<'a>(&'a self, kind: &'a Kind, text: &str) -> Result<Meaning<'a>> {
        if text.starts_with("sum(") {
            return Err(Error::invalid(format_args!("{} is no field; ask for a sum as with --sum", quoted(text))));
        }
        let Name { steps, counted } = Name::parse(text);
        let (relations, holder) = self.leading_relations(kind, &steps, MAX_RELATIONS)?;
        let rest = &steps[relations.len()..];
        let mut hops = relations.into_iter().map(Hop::whole).collect_vec();
        if let ([step, path @ ..], None) = (rest, &counted)
            && let Some((relation, field)) = step.split_once(OF_RELATION)
        {
            let relation = holder.relation(relation).ok_or_else(|| no_relation(holder, relation))?;
            hops.push(Hop { relation, leg: Leg::ToRelation });
            return Ok(Meaning { hops, ..self.field_of_relation(relation, field, path, text)? });
        }
        if let (Some(last), [name, ..]) = (hops.last(), rest)
            && let Some(field) = last.relation.field(name).filter(|_| holder.field(name).is_none())
        {
            let meant = last.relation.name_of(field);
            return Err(Error::invalid(format_args!("{} is a field of the relation; write {meant}", quoted(name))));
        }
        let is_relation = rest.is_empty() && counted.is_none();
        let ending = match (rest, counted) {
            ([], None) => self.field(holder, "name", &[])?,
            ([field, path @ ..], None) => self.field(holder, field, path)?,
            ([], Some(counted)) => self.count(holder, &counted, MAX_RELATIONS - hops.len())?,
            ([other, ..], Some(_)) => return Err(no_relation(holder, other)),
        };
        let mut meaning = Meaning { hops, is_relation, ..ending.called(text) };
        meaning.selector.peers = Some(self.members(holder)?);
        Ok(meaning)
    }

    /// The relations with which the steps start, and the kind to which they lead.
    fn leading_relations<'a>(
        &'a self,
        mut kind: &'a Kind,
        steps: &[String],
        limit: usize,
    ) -> Result<(Vec<&'a KindRelation>, &'a Kind)> {
        let mut relations = Vec::new();
        while let Some(relation) = steps.get(relations.len()).and_then(|step| kind.relation(step)) {
            if relations.len() == limit {
                let message = format!("a path goes through at most {MAX_RELATIONS} relations");
                return Err(Error::new(Code::LimitExceeded, message));
            }
            relations.push(relation);
            kind = self.target(relation);
        }
        Ok((relations, kind))
    }

    fn field(&self, kind: &Kind, name: &str, path: &[String]) -> Result<Ending> {
        let Some(field) = kind.field(name) else {
            let known = kind.fields.iter().map(|it| &it.name).chain(kind.relations.iter().map(|it| &it.name));
            let known = known.map(String::as_str).chain([LAST_SEEN, CI_ID]);
            let missing = || unknown("field", name, known).at(&kind.names.kind);
            return self.of_every_ci(name).filter(|_| path.is_empty()).unwrap_or_else(|| Err(missing()));
        };
        self.within_field(field, path, Origin::Field).map_err(|error| error.at(&kind.names.kind))
    }

    /// `text` is all that the user has written.
    pub(super) fn field_of_relation<'a>(
        &self,
        relation: &KindRelation,
        name: &str,
        path: &[String],
        text: &str,
    ) -> Result<Meaning<'a>> {
        let known = relation.fields.iter().map(|field| field.name.as_str());
        let field = relation.field(name).ok_or_else(|| unknown("field", name, known));
        let ending = field.and_then(|field| self.within_field(field, path, Origin::FieldOfRelation));
        Ok(ending.map_err(|error| error.at(format_args!("the relation {}", relation.name)))?.called(text))
    }

    fn within_field(&self, field: &KindField, path: &[String], origin: fn(Arc<Field>) -> Origin) -> Result<Ending> {
        if !path.is_empty() && field.spec.kind != FieldType::Json {
            return Err(no_json(&field.name, path));
        }
        let stored = Stored { origin: origin(field.bound(&self.setting.layers)), path: path.to_vec() };
        Ok(Ending { reading: Reading::Stored(stored), value_type: path.is_empty().then_some(field.spec.kind) })
    }

    fn count(&self, kind: &Kind, steps: &[String], limit: usize) -> Result<Ending> {
        let (relations, last) = self.leading_relations(kind, steps, limit)?;
        if let Some(other) = steps.get(relations.len()) {
            return Err(no_relation(last, other));
        }
        let path = relations
            .iter()
            .map(|relation| self.related(Hop::whole(relation), Filter::ALL).map(Arc::new))
            .try_collect()?;
        Ok(Ending { reading: Reading::Count(path), value_type: Some(FieldType::BigInt) })
    }

    fn of_every_ci(&self, name: &str) -> Option<Result<Ending>> {
        let last_seen = Ending { reading: Reading::LastSeen, value_type: Some(FieldType::DateTime) };
        match name {
            ID | CI_ID => Some(Ok(Ending { reading: Reading::Id, value_type: Some(FieldType::String) })),
            LAST_SEEN => Some(self.check_present(LAST_SEEN).map(|()| last_seen)),
            _ => None,
        }
    }

    /// The longest attribute with which the name starts counts, as their names may have dots too.
    fn among_attributes(&self, text: &str) -> Result<Ending> {
        let attributes = &self.setting.attributes;
        // `name` is the display name for kinds too.
        let mut meanings = [text].into_iter().chain((text == "name").then_some(DISPLAY_NAME));
        if let Some(name) = meanings.find(|name| attributes.contains_key(*name)) {
            return Ok(Ending::attribute(name, &[]));
        }
        let steps = steps_of(text);
        for length in (1..=steps.len().min(MAX_DOTS + 1)).rev() {
            let (name, path) = (steps[..length].join("."), &steps[length..]);
            match attributes.get(name.as_str()) {
                Some(it) if path.is_empty() || it.kinds.contains(&ValueType::Json) => {
                    return Ok(Ending::attribute(&name, path));
                }
                Some(_) => return Err(no_json(&name, path)),
                None => {}
            }
        }
        if Name::parse(text).counted.is_some() {
            return Err(Error::invalid(format_args!("{} needs a kind, as only kinds name relations", quoted(text))));
        }
        self.of_every_ci(text).unwrap_or_else(|| match self.setting.allows_any_attribute {
            true => Ok(Ending::attribute(text, &[])),
            false => Err(unknown("attribute", text, self.attribute_names())),
        })
    }

    fn attribute_names(&self) -> impl Iterator<Item = &str> {
        self.setting.attributes.keys().map(|name| name.as_str())
    }
}

impl Ending {
    fn attribute(name: &str, path: &[String]) -> Self {
        let stored = Stored { origin: Origin::Attribute(name.to_owned()), path: path.to_vec() };
        Self { reading: Reading::Stored(stored), value_type: None }
    }

    fn called<'a>(self, name: &str) -> Meaning<'a> {
        let compare_as: Option<CompareAs> = self.value_type.and_then(FieldType::compare_as);
        let selector = Selector { name: name.to_owned(), reading: self.reading, compare_as, peers: None };
        Meaning { hops: Vec::new(), selector, value_type: self.value_type, is_relation: false }
    }
}

pub(crate) fn no_kind(kinds: &Kinds, name: &str) -> Error {
    if kinds.specs.is_empty() {
        let advice = "none is saved yet, and `stratigraph kind save --standard` saves the standard ones";
        return Error::invalid(format_args!("there is no kind {}; {advice}", quoted(name)));
    }
    unknown("kind", name, kinds.specs.keys().map(String::as_str))
}

fn no_relation(kind: &Kind, name: &str) -> Error {
    unknown("relation", name, kind.relations.iter().map(|relation| relation.name.as_str())).at(&kind.names.kind)
}

fn no_json(name: &str, path: &[String]) -> Error {
    let cause = "is neither a relation nor JSON, so it has no";
    Error::invalid(format_args!("{} {cause} {}", quoted(name), quoted(&path.join("."))))
}

/// `what` is the sort of thing that was sought.
pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    // The comparison takes as long as the product of the two lengths.
    let start_of = |text: &str| fold_case(&text[..text.floor_char_boundary(COMPARED_BYTES)]);
    let start = start_of(name);
    let likeness = |other: &str| strsim::jaro_winkler(&start, &start_of(other));
    let nearest = known.map(|other| (likeness(other), other)).sorted_by(|a, b| b.0.total_cmp(&a.0));
    let advice = match nearest.take(3).map(|(_, other)| other).join(", ") {
        names if names.is_empty() => "there are none at all".to_owned(),
        names => format!("the nearest are {names}"),
    };
    Error::invalid(format_args!("there is no {what} {}; {advice}", quoted(name)))
}
