//! Gathers the records of an ingest's files as candidates, one for each key.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;
use stratigraph_model::{
    AttributesBuilder, Budget, Candidate, Coverage, Mapping, Mappings, Name, Payload, Result, SourceIssue, quoted,
};

use super::options::Flags;
use super::{Destination, listed};
use crate::entities::{self, Header};
use crate::secrets::Secrets;
use crate::signs::Doubt;

pub struct Collector<'a> {
    pub destination: &'a Destination,
    pub budget: &'a Budget,
    kind: &'a str,
    classes: &'a [String],
    candidates: Vec<Candidate>,
    /// For each key, the record that counts.
    first_records: HashMap<Name, FirstRecord>,
    /// The files so far. The last is being read.
    origins: Vec<Origin>,
    issues: Vec<SourceIssue>,
    /// Some record's key could not be read, so any stored CI may be its CI.
    has_unknown_key: bool,
    /// What became of the fields of the files so far.
    pub fields: Mapping,
    pub secrets: Secrets,
}

/// A file or a sheet, in the words of its user.
pub struct Origin {
    pub name: String,
    /// What its records are counted in: `line`, `row` or `item`.
    pub unit: &'static str,
    /// The attributes by which its records join other layers' CIs.
    pub matches: Vec<Name>,
}

struct FirstRecord {
    candidate: usize,
    origin: usize,
    number: u64,
}

/// What the flags say about one record, besides its properties.
pub struct Identity<'a> {
    /// Its line, row or position.
    pub number: u64,
    pub key: &'a str,
    pub name: DisplayName<'a>,
}

pub enum DisplayName<'a> {
    Given(&'a str),
    Missing,
    Invalid(String),
}

impl<'a> Collector<'a> {
    pub fn new(flags: &'a Flags, destination: &'a Destination, budget: &'a Budget) -> Self {
        Self {
            destination,
            budget,
            kind: flags.kind.as_deref().unwrap_or(&destination.layer),
            classes: flags.class.as_slice(),
            candidates: Vec::new(),
            first_records: HashMap::default(),
            origins: Vec::new(),
            issues: Vec::new(),
            has_unknown_key: false,
            fields: Mapping { takes_all: !flags.only, ..Mapping::default() },
            secrets: Secrets::default(),
        }
    }

    pub fn begin(&mut self, origin: Origin) {
        self.origins.push(origin);
    }

    pub fn add(
        &mut self,
        identity: Identity,
        add_properties: impl FnOnce(&mut AttributesBuilder, &mut Secrets),
    ) -> Result<()> {
        let Identity { number, key, name } = identity;
        let candidate = self.candidate(key, name, add_properties);
        self.add_candidate(number, key, candidate)
    }

    /// All that decides which candidate a record gives, but for the record and its properties.
    pub fn rules(&self) -> impl Hash {
        let matches = self.origins.last().map(|origin| &origin.matches);
        (&self.destination.layer, self.destination.is_patch, self.kind, self.classes, matches)
    }

    pub fn candidate(
        &mut self,
        key: &str,
        name: DisplayName,
        add_properties: impl FnOnce(&mut AttributesBuilder, &mut Secrets),
    ) -> Candidate {
        let text = match name {
            DisplayName::Given(text) => Some(text),
            // A patch leaves a stored name as it is.
            DisplayName::Missing => Some(key).filter(|_| !self.destination.is_patch),
            DisplayName::Invalid(_) => None,
        };
        let header = Header {
            source: &self.destination.layer,
            scope: None,
            kind: Some(self.kind),
            key: Some(key),
            classes: self.classes,
            name: text,
        };
        let matches = self.origins.last().map_or(&[][..], |origin| &origin.matches);
        header.entity(matches, |attributes| {
            if let DisplayName::Invalid(cause) = name {
                attributes.add_invalid(stratigraph_model::DISPLAY_NAME, cause);
            }
            add_properties(attributes, &mut self.secrets);
        })
    }

    /// `number` is its record's line, row or position.
    pub fn add_candidate(&mut self, number: u64, key: &str, candidate: Candidate) -> Result<()> {
        // Each record repeats the names of its fields, and a workbook's cells may share one long text.
        self.budget.spend(size_of(&candidate))?;
        let record = FirstRecord { candidate: self.candidates.len(), origin: self.origins.len() - 1, number };
        match self.first_records.entry(key.into()) {
            Entry::Vacant(vacant) => {
                vacant.insert(record);
                self.candidates.push(candidate);
            }
            Entry::Occupied(first)
                if self.candidates[first.get().candidate].attributes.valid != candidate.attributes.valid =>
            {
                let [first, second] = [first.get(), &record].map(|it| self.origins[it.origin].place(it.number));
                let message = format!(
                    "The key {} is in {first} and in {second}, with different values. The first counts.",
                    quoted(key)
                );
                self.issues.push(SourceIssue { subject: format!("repeated {key}"), message });
            }
            Entry::Occupied(_) => {}
        }
        Ok(())
    }

    /// Raises an issue about the file that is being read.
    pub fn report(&mut self, subject: &str, message: impl std::fmt::Display) {
        let name = self.origins.last().map_or("", |origin| &origin.name);
        self.issues
            .push(SourceIssue { subject: format!("{name}: {subject}"), message: format!("In {name}, {message}.") });
    }

    /// For records that are no things, such as the total under a table.
    pub fn skip(&mut self, numbers: &[u64]) {
        if !numbers.is_empty() {
            self.report("no key", format_args!("{} no key, so no CI was made of that", self.subject_of(numbers)));
        }
    }

    /// For records that may well be stored things. Nothing is removed, as their CIs cannot be told.
    pub fn skip_and_keep_all(&mut self, numbers: &[u64]) {
        if !numbers.is_empty() {
            self.has_unknown_key = true;
            let subject = self.subject_of(numbers);
            self.report("unreadable key", format_args!("{subject} no readable key, so this ingest removed no CI"));
        }
    }

    pub fn finish(self, doubt: Option<Doubt>) -> Payload {
        let gaps = entities::gaps((self.has_unknown_key || doubt.is_some()).then_some(self.kind));
        let secrets = self.secrets.into_issue("To store one, name it with --column, which is column in the API");
        Payload {
            coverage: Coverage::from(gaps),
            mappings: Mappings::new(entities::TYPE, [(self.kind.into(), self.fields)]),
            source_issues: doubt.map(Doubt::into_issue).into_iter().chain(self.issues).chain(secrets).collect(),
            ..Payload::new(self.candidates, Vec::new())
        }
    }

    /// `line 7 has` or `lines 7, 9 have`.
    fn subject_of(&self, numbers: &[u64]) -> String {
        let unit = self.origins.last().map_or("", |origin| origin.unit);
        match numbers {
            [only] => format!("{unit} {only} has"),
            _ => format!("{unit}s {} have", listed(numbers)),
        }
    }
}

impl Origin {
    pub fn place(&self, number: u64) -> String {
        format!("{}, {} {number}", self.name, self.unit)
    }
}

fn size_of(candidate: &Candidate) -> usize {
    // An invalid value is kept as a message.
    const BYTES_PER_FLAW: usize = 256;
    let attributes = &candidate.attributes;
    let names = attributes.nulls.iter().chain(&candidate.keys).map(|name| size_of_val(name) + name.len());
    size_of_val(candidate)
        + attributes.valid.as_packed().len()
        + attributes.flaws.len() * BYTES_PER_FLAW
        + names.sum::<usize>()
}
