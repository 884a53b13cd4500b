//! The attributes of a candidate or a relation, checked and made canonical as they are read.

use std::ops::Range;

use itertools::Itertools;

use super::canonical::canonical;
use super::record::push_text;
use super::{Error, Name, Record, Value, ValueType, quoted};

/// What a candidate says: its valid attributes, and what was wrong with the others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub valid: Record,
    pub flaws: Vec<Flaw>,
    /// The names that were given as null. A patch removes those.
    pub nulls: Box<[Name]>,
    /// Most candidates keep nothing, and so pay for one pointer.
    kept: Option<Box<Kept>>,
}

/// A candidate's `keepAttributes`, `keepRelations` and `keepChildren`, as they were sent. They become
/// [gaps](crate::Gap) when their payload is settled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kept {
    pub attributes: Vec<Name>,
    /// The predicates of relations to or from it.
    pub relations: Vec<Name>,
    /// The predicates that lead to its children, and from those to theirs.
    pub children: Vec<Name>,
    /// The source was not asked for these.
    pub is_intended: bool,
}

static NOTHING_KEPT: Kept =
    Kept { attributes: Vec::new(), relations: Vec::new(), children: Vec::new(), is_intended: false };

#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    /// The attribute at this position has an empty name.
    Unnamed(usize),
    /// The name was given again. The first counts.
    Repeated(Name),
    Invalid {
        name: Name,
        cause: String,
    },
}

impl From<Record> for Attributes {
    fn from(valid: Record) -> Self {
        Self { valid, ..Self::default() }
    }
}

impl Attributes {
    pub fn kept(&self) -> &Kept {
        self.kept.as_deref().unwrap_or(&NOTHING_KEPT)
    }

    /// Says that the source could not read the attribute.
    pub fn keep(&mut self, name: &str) {
        self.kept.get_or_insert_default().attributes.push(name.into());
    }

    /// Adds what another report of the same thing says, and tells whether they agree. Where they do not, the greater
    /// value counts, so that their order does not matter.
    pub fn combine(&mut self, other: &Self) -> bool {
        let order = |value: &Value| (value.body.to_owned(), value.kind as u8, value.is_array);
        let mut agree = true;
        let pairs = itertools::merge_join_by(self.valid.iter(), other.valid.iter(), |a, b| a.0.cmp(b.0));
        self.valid = Record::from_sorted(pairs.map(|pair| {
            pair.reduce(|ours, theirs| {
                agree &= ours == theirs;
                std::cmp::max_by_key(ours, theirs, |(_, value)| order(value))
            })
        }));
        for name in other.unknown_names() {
            if !self.unknown_names().any(|each| each == name) {
                self.keep(name);
            }
        }
        self.nulls = self.nulls.iter().chain(&other.nulls).cloned().sorted_unstable().dedup().collect();
        agree
    }

    /// Finds the faults that refuse a whole payload.
    pub fn check(&self) -> Result<(), Error> {
        if let Some(Flaw::Unnamed(i)) = self.flaws.first() {
            return Err(Error::invalid("it is empty").at(format_args!("attributes[{i}].name")));
        }
        self.valid.check_size().map_err(|error| error.at("attributes"))
    }

    /// The attributes whose present value is unknown, and which therefore stay as they are stored.
    pub fn unknown_names(&self) -> impl Iterator<Item = &str> {
        self.invalid_names().chain(self.kept().attributes.iter().map(Name::as_str))
    }

    pub fn invalid_names(&self) -> impl Iterator<Item = &str> {
        self.flaws.iter().filter_map(|flaw| match flaw {
            Flaw::Invalid { name, .. } => Some(name.as_str()),
            _ => None,
        })
    }
}

/// Gathers attributes in the order given.
#[derive(Default)]
pub struct AttributesBuilder {
    text: String,
    entries: Vec<Entry>,
    flaws: Vec<Flaw>,
    nulls: Vec<Name>,
    kept: Option<Box<Kept>>,
    given: usize,
}

/// The ranges point into the builder's `text`.
struct Entry {
    name: Range<usize>,
    kind: ValueType,
    is_array: bool,
    body: Result<Range<usize>, String>,
}

impl AttributesBuilder {
    pub fn with_capacity(attributes: usize) -> Self {
        Self {
            text: String::with_capacity(attributes * 32),
            entries: Vec::with_capacity(attributes),
            ..Self::default()
        }
    }

    pub fn add(&mut self, name: &str, kind: ValueType, is_array: bool, values: &[impl AsRef<str>]) {
        self.count(name);
        let start = self.text.len();
        self.text.push_str(name);
        let name = start..self.text.len();
        let is_array = is_array && kind != ValueType::Mask;
        let body = write_body(&mut self.text, kind, is_array, values).map(|()| name.end..self.text.len());
        self.entries.push(Entry { name, kind, is_array, body });
    }

    /// Makes room for so many more attributes.
    pub fn reserve(&mut self, attributes: usize) {
        self.text.reserve(attributes * 32);
        self.entries.reserve(attributes);
    }

    /// Says that the source's value cannot be used.
    pub fn add_invalid(&mut self, name: &str, cause: String) {
        self.count(name);
        let start = self.text.len();
        self.text.push_str(name);
        let name = start..self.text.len();
        self.entries.push(Entry { name, kind: ValueType::Text, is_array: false, body: Err(cause) });
    }

    /// A null value says that there is no such attribute.
    pub fn add_null(&mut self, name: &str) {
        self.count(name);
        self.nulls.push(name.into());
    }

    /// Says that the source could not read the attribute.
    pub fn keep(&mut self, name: &str) {
        self.kept.get_or_insert_default().attributes.push(name.into());
    }

    pub fn keep_relations(&mut self, predicate: &str) {
        self.kept.get_or_insert_default().relations.push(predicate.into());
    }

    pub fn keep_children(&mut self, predicate: &str) {
        self.kept.get_or_insert_default().children.push(predicate.into());
    }

    /// Says that what has been kept so far was not asked for, and so is no fault of the source.
    pub fn intend_kept(&mut self) {
        if let Some(kept) = &mut self.kept {
            kept.is_intended = true;
        }
    }

    fn count(&mut self, name: &str) {
        if name.is_empty() {
            self.flaws.push(Flaw::Unnamed(self.given));
        }
        self.given += 1;
    }

    pub fn finish(self) -> Attributes {
        let Self { text, mut entries, mut flaws, nulls, kept, .. } = self;
        let name_of = |entry: &Entry| &text.as_bytes()[entry.name.clone()];
        entries.sort_by(|a, b| name_of(a).cmp(name_of(b)));

        let mut previous = None;
        let valid = Record::from_sorted(entries.into_iter().filter_map(|entry| {
            let name = &text[entry.name];
            let flaw = match entry.body {
                _ if previous.replace(name) == Some(name) => Flaw::Repeated(name.into()),
                Err(cause) => Flaw::Invalid { name: name.into(), cause },
                Ok(body) => {
                    return Some((name, Value { kind: entry.kind, is_array: entry.is_array, body: &text[body] }));
                }
            };
            flaws.push(flaw);
            None
        }));
        Attributes { valid, flaws, nulls: nulls.into(), kept }
    }
}

fn write_body(text: &mut String, kind: ValueType, is_array: bool, values: &[impl AsRef<str>]) -> Result<(), String> {
    if kind == ValueType::Mask {
        return Ok(());
    }
    if !is_array && values.len() != 1 {
        return Err(format!("a scalar has exactly one value, and this has {}; set isArray for a list", values.len()));
    }
    for given in values.iter().map(AsRef::as_ref) {
        let item = canonical(kind, given)
            .map_err(|cause| format!("{} is no {}: {cause}", quoted(given), <&str>::from(kind)))?;
        if is_array { push_text(text, &item) } else { text.push_str(&item) }
    }
    Ok(())
}
