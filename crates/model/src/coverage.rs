//! What a write covers. Inside that, what the write lacks is removed; outside, nothing is.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Candidate, Error, Gap, Name, Record, Relation, Result, Topic, quoted};
use crate::{Code, MAX_NAME_BYTES, Message, check_length, message};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub extent: Extent,
    /// The exceptions within the extent.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Extent {
    /// All of the layer.
    #[default]
    Whole,
    Scope(Scope),
    /// Only what the write names.
    Patch,
}

/// The CIs that have one of some values of an attribute. A CI's value of it is its label.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    pub attribute: Name,
    /// `None` stands for the labels of the candidates, until their payload is settled.
    pub values: Option<BTreeSet<Name>>,
}

impl Coverage {
    pub fn patch() -> Self {
        Self { extent: Extent::Patch, gaps: Vec::new() }
    }

    pub fn is_whole(&self) -> bool {
        self.extent == Extent::Whole
    }

    pub fn is_patch(&self) -> bool {
        self.extent == Extent::Patch
    }

    pub fn scope(&self) -> Option<&Scope> {
        self.extent.scope()
    }

    pub(super) fn check(&self, candidates: &[Candidate]) -> Result<()> {
        Gap::check_all(&self.gaps)?;
        self.scope().map_or(Ok(()), |scope| scope.check(candidates))
    }

    /// The attribute and each value by which gaps name CIs.
    pub fn kept_values(&self) -> impl Iterator<Item = (&str, &str)> {
        let named = self.gaps.iter().filter_map(|gap| gap.part.cis());
        named.flat_map(|(attribute, values)| values.iter().map(move |value| (attribute, value.as_str())))
    }

    pub(super) fn settle(&mut self, candidates: &[Candidate], relations: &[Relation]) {
        if let Extent::Scope(scope) = &mut self.extent
            && scope.values.is_none()
        {
            scope.values = Some(scope.own_labels(candidates, relations));
        }
        let candidates = candidates.iter().enumerate();
        self.gaps.extend(candidates.flat_map(|(position, candidate)| Gap::of_candidate(position, candidate)));
    }
}

impl From<Vec<Gap>> for Coverage {
    fn from(gaps: Vec<Gap>) -> Self {
        Self { extent: Extent::Whole, gaps }
    }
}

impl Extent {
    /// From the fields `scope` and `patch` of a request.
    pub fn new(scope: Option<Scope>, is_patch: bool) -> Result<Self> {
        let patch = if is_patch { Self::Patch } else { Self::Whole };
        scope.map_or(Self::Whole, Self::Scope).and(patch)
    }

    pub fn scope(&self) -> Option<&Scope> {
        match self {
            Self::Scope(scope) => Some(scope),
            Self::Whole | Self::Patch => None,
        }
    }

    /// Whether a record that is sent takes the place of the stored one, and is not only laid over it.
    pub fn replaces(&self, sent: &Record) -> bool {
        match self {
            Self::Whole => true,
            Self::Scope(scope) => scope.covers(sent),
            Self::Patch => false,
        }
    }

    /// The extent of a request that gives one in two places, such as its URL and its body.
    pub fn and(self, other: Self) -> Result<Self> {
        match (self, other) {
            (Self::Whole, extent) | (extent, Self::Whole) => Ok(extent),
            (first, second) if first == second => Ok(first),
            (Self::Scope(_), Self::Scope(_)) => {
                Err(Error::invalid("the request and its payload give different ones; give it once").at("scope"))
            }
            _ => Err(Error::invalid("a patch cannot have one, as it covers only what it names").at("scope")),
        }
    }
}

impl Scope {
    pub fn new<T: Into<Name>>(attribute: &str, values: Option<impl IntoIterator<Item = T>>) -> Self {
        Self { attribute: attribute.into(), values: values.map(|values| values.into_iter().map(Into::into).collect()) }
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.values.iter().flatten().map(Name::as_str)
    }

    /// One for each label.
    pub fn topics(&self) -> impl Iterator<Item = Topic> {
        self.labels().map(|label| Topic::label(&self.attribute, label))
    }

    /// That of its label, if it has just one. Only then is it known whose report of a shared CI a payload is.
    pub fn only_topic(&self) -> Option<Topic> {
        self.topics().exactly_one().ok()
    }

    pub fn contains(&self, label: &str) -> bool {
        self.values.as_ref().is_some_and(|values| values.contains(label))
    }

    pub fn label_of<'a>(&self, record: &'a Record) -> Option<&'a str> {
        record.scalar(&self.attribute)
    }

    /// Whether the record's label is one of the scope's.
    pub fn covers(&self, record: &Record) -> bool {
        self.label_of(record).is_some_and(|label| self.contains(label))
    }

    /// The labels of the candidates that are no references. A reference is only the far end of another label's
    /// relations: a service in `north` that calls a database in `south` does not say that `south` has nothing else.
    fn own_labels(&self, candidates: &[Candidate], relations: &[Relation]) -> BTreeSet<Name> {
        let labelled = candidates.iter().filter_map(|it| Some((&it.temp_id, self.label_of(&it.attributes.valid)?)));
        // Of the candidates with one tempID the first counts, so it goes in last.
        let labels: HashMap<&Name, &str> = labelled.rev().collect();
        let leads_abroad = |it: &&Relation| labels.get(&it.from).is_some_and(|own| labels.get(&it.to) != Some(own));
        let mut references: HashSet<&Name> = relations.iter().filter(leads_abroad).map(|it| &it.to).collect();
        for relation in relations {
            references.remove(&relation.from);
        }
        labels.into_iter().filter(|(id, _)| !references.contains(id)).map(|(_, label)| label.into()).collect()
    }

    fn check(&self, candidates: &[Candidate]) -> Result<()> {
        if self.attribute.is_empty() {
            return Err(Error::invalid("it is empty").at("scope.attribute"));
        }
        check_length(&self.attribute, MAX_NAME_BYTES).map_err(|error| error.at("scope.attribute"))?;
        if self.values.as_ref().is_some_and(BTreeSet::is_empty) {
            return Err(Error::invalid("it is empty; leave it out to cover the candidates' labels").at("scope.values"));
        }
        // An empty value is most often a variable of a shell script that was not set.
        if self.contains("") {
            return Err(Error::invalid("one of them is empty").at("scope.values"));
        }
        let has_empty_label = |candidate: &Candidate| self.label_of(&candidate.attributes.valid) == Some("");
        if let Some(i) = candidates.iter().position(has_empty_label).filter(|_| self.values.is_none()) {
            return Err(
                Error::invalid(format_args!("{} is empty in cis[{i}]", quoted(&self.attribute))).at("scope.attribute")
            );
        }
        let has_array =
            |candidate: &Candidate| candidate.attributes.valid.get(&self.attribute).is_some_and(|value| value.is_array);
        match candidates.iter().position(has_array) {
            Some(i) => Err(self.array_error(format!("cis[{i}]").into())),
            None => Ok(()),
        }
    }

    /// A CI with several labels would belong to several scopes, which would undo each other's ingests.
    pub fn array_error(&self, holder: Message) -> Error {
        let fault =
            message![quoted(&self.attribute), " is an array in ", holder, ", and a scope needs one value for each CI"];
        Error::saying(Code::InvalidInput, fault).at("scope.attribute")
    }
}
