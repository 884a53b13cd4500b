//! What a write covers. Inside that, what the write lacks is removed; outside, nothing is.

use std::collections::BTreeSet;

use super::{Candidate, Error, Name, Record, Result, Topic, check_predicate, quoted};
use crate::{Code, Message, message};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub extent: Extent,
    /// The exceptions within the extent.
    pub keep: Keep,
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
    /// `None` stands for the labels of the candidates, until [`Coverage::settle`] has gathered them.
    pub values: Option<BTreeSet<Name>>,
}

/// What stays although the payload lacks it, because the source was only partly read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keep {
    pub cis: Vec<KeepCis>,
    pub predicates: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KeepCis {
    pub attribute: Name,
    pub values: Vec<Name>,
}

impl Coverage {
    pub fn patch() -> Self {
        Self { extent: Extent::Patch, keep: Keep::default() }
    }

    pub fn is_whole(&self) -> bool {
        self.extent == Extent::Whole
    }

    pub fn is_patch(&self) -> bool {
        self.extent == Extent::Patch
    }

    pub fn scope(&self) -> Option<&Scope> {
        match &self.extent {
            Extent::Scope(scope) => Some(scope),
            Extent::Whole | Extent::Patch => None,
        }
    }

    pub(super) fn check(&self, candidates: &[Candidate]) -> Result<()> {
        self.keep.check()?;
        self.scope().map_or(Ok(()), |scope| scope.check(candidates))
    }

    /// Gives a scope without values the labels that the candidates carry.
    pub fn settle(&mut self, candidates: &[Candidate]) {
        if let Extent::Scope(scope) = &mut self.extent
            && scope.values.is_none()
        {
            let labels = candidates.iter().filter_map(|candidate| scope.label_of(&candidate.attributes.valid));
            scope.values = Some(labels.map(Name::from).collect());
        }
    }
}

impl From<Keep> for Coverage {
    fn from(keep: Keep) -> Self {
        Self { extent: Extent::Whole, keep }
    }
}

impl Extent {
    /// From the fields `scope` and `patch` of a request.
    pub fn new(scope: Option<Scope>, is_patch: bool) -> Result<Self> {
        let patch = if is_patch { Self::Patch } else { Self::Whole };
        scope.map_or(Self::Whole, Self::Scope).and(patch)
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

    fn check(&self, candidates: &[Candidate]) -> Result<()> {
        if self.attribute.is_empty() {
            return Err(Error::invalid("it is empty").at("scope.attribute"));
        }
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

impl Keep {
    fn check(&self) -> Result<()> {
        for (i, predicate) in self.predicates.iter().enumerate() {
            check_predicate(predicate).map_err(|error| error.at(format_args!("keep.predicates[{i}]")))?;
        }
        match self.cis.iter().position(|rule| rule.attribute.is_empty()) {
            Some(i) => Err(Error::invalid("it is empty").at(format_args!("keep.cis[{i}].attribute"))),
            None => Ok(()),
        }
    }
}
