//! What a source could not read. It stays as it is stored, although the payload lacks it.

use super::{Candidate, Error, Name, Result, check_predicate};

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub part: Unread,
    /// The source was not asked for this part, so its run is a success all the same.
    pub is_intended: bool,
}

/// A `candidate` is a position in the payload.
#[derive(Clone, Debug, PartialEq)]
pub enum Unread {
    /// The CIs that have one of these values stored. They lose no attribute, and the relations among them stay.
    Cis {
        attribute: Name,
        values: Vec<Name>,
    },
    /// Every CI that no candidate finds, with its relations.
    AnyCi,
    /// The CIs whose value of this attribute the payload does not mention, such as the hosts that a scan passed over.
    /// Nothing says that they still exist. So they may expire, and a candidate may take one over by its keys.
    Unlisted {
        attribute: Name,
    },
    /// All relations with this predicate, unless an end goes.
    Predicate(Name),
    Attribute {
        candidate: usize,
        name: Name,
    },
    /// Those to or from the candidate's CI, unless their other end goes.
    Relations {
        candidate: usize,
        predicate: Name,
    },
    /// The CIs to which the predicate leads from the candidate's, and from those on.
    Children {
        candidate: usize,
        predicate: Name,
    },
}

impl Gap {
    /// Whether it makes its run partial.
    pub fn is_fault(&self) -> bool {
        let is_empty = matches!(&self.part, Unread::Cis { values, .. } if values.is_empty());
        !self.is_intended && !is_empty
    }

    /// Those that the candidate at this position was sent with.
    pub(super) fn of_candidate(position: usize, candidate: &Candidate) -> impl Iterator<Item = Self> {
        let kept = candidate.attributes.kept();
        let candidate = position;
        let attributes = kept.attributes.iter().cloned().map(move |name| Unread::Attribute { candidate, name });
        let relations = kept.relations.iter().cloned().map(move |predicate| Unread::Relations { candidate, predicate });
        let children = kept.children.iter().cloned().map(move |predicate| Unread::Children { candidate, predicate });
        attributes.chain(relations).chain(children).map(|part| Self { part, is_intended: kept.is_intended })
    }

    /// Names a fault by its place in a payload's `keep`.
    pub(super) fn check_all(gaps: &[Self]) -> Result<()> {
        let predicates = gaps.iter().filter_map(|gap| gap.part.predicate());
        for (i, predicate) in predicates.enumerate() {
            check_predicate(predicate).map_err(|error| error.at(format_args!("keep.predicates[{i}]")))?;
        }
        match gaps.iter().filter_map(|gap| gap.part.cis()).position(|(attribute, _)| attribute.is_empty()) {
            Some(i) => Err(Error::invalid("it is empty").at(format_args!("keep.cis[{i}].attribute"))),
            None => Ok(()),
        }
    }
}

impl Unread {
    /// The attribute and the values of [`Self::Cis`].
    pub fn cis(&self) -> Option<(&str, &[Name])> {
        if let Self::Cis { attribute, values } = self { Some((attribute, values)) } else { None }
    }

    /// That of [`Self::Predicate`].
    pub fn predicate(&self) -> Option<&str> {
        if let Self::Predicate(predicate) = self { Some(predicate) } else { None }
    }
}

impl From<Unread> for Gap {
    fn from(part: Unread) -> Self {
        Self { part, is_intended: false }
    }
}
