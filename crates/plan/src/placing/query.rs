//! Fills an ID method in with one candidate's values and the targets of earlier candidates.

use foldhash::HashMap;
use smallvec::SmallVec;
use stratigraph_model::{
    Attributes, CiId, Comparison, Digest, Given, IdMethod, Name, Topic, Value, is_placeholder, quoted,
};

use super::shapes::{Compare, Key};
use crate::{NamedCi, Outcome, Outline, Placement};

/// An ID method that is ready to run on any index.
pub enum Query {
    Nothing,
    One(CiId),
    List(Key),
    Union(Vec<Query>),
    Intersect(Vec<Query>),
    InOtherLayers(Box<Query>),
    Except(Box<[Query; 2]>),
    OnlyIfUnique(Box<Query>),
}

/// Why a method cannot run, to follow "its ID method".
pub struct Unusable(pub String);

/// The payload's tempIDs, and what has become of each so far.
pub struct Progress<'a> {
    pub outline: &'a Outline,
    pub named: &'a HashMap<Name, NamedCi>,
    pub placements: Vec<Placement>,
}

pub enum TempIdState {
    /// No candidate that was placed so far has the tempID.
    Unknown,
    Dropped,
    Placed(CiId),
}

impl Progress<'_> {
    pub fn state_of(&self, temp_id: &str) -> TempIdState {
        self.state_at(self.outline.position(temp_id))
    }

    pub fn state_at(&self, position: Option<usize>) -> TempIdState {
        match position.and_then(|position| self.placements.get(position)) {
            None => TempIdState::Unknown,
            Some(Placement { outcome: Outcome::Dropped, .. } | Placement { ci: None, .. }) => TempIdState::Dropped,
            Some(Placement { ci: Some(ci), .. }) => TempIdState::Placed(*ci),
        }
    }
}

impl Query {
    pub fn of(method: &IdMethod, own: &Attributes, progress: &Progress) -> Result<Self, Unusable> {
        let inner = |method| Self::of(method, own, progress);
        match method {
            IdMethod::Attribute(..) | IdMethod::Data(..) => {
                Ok(Self::having(Compare::of(method), wanted_values(method, own)?))
            }
            IdMethod::AttributeExists(_) => {
                Ok(Self::having(Compare::NamesOnly, method.names().map(|name| (name, None)).collect()))
            }
            IdMethod::HasItem { name, item } => Ok(Self::List(Key::of_item(name, item))),
            IdMethod::Related { temp_id, predicate, direction } => Ok(target(temp_id, progress)?
                .map_or(Self::Nothing, |other| Self::List(Key::of_relation(predicate, *direction, other)))),
            IdMethod::TempId(temp_id) => Ok(target(temp_id, progress)?.map_or(Self::Nothing, Self::One)),
            IdMethod::Ci(id) => match progress.named.get(id) {
                Some(NamedCi::Known(ci)) => Ok(Self::One(*ci)),
                _ => Ok(Self::Nothing),
            },
            IdMethod::Intersect(parts) => parts.iter().map(inner).collect::<Result<_, _>>().map(Self::Intersect),
            IdMethod::InOtherLayers(method) => Ok(Self::InOtherLayers(Box::new(inner(method)?))),
            IdMethod::Except(pair) => Ok(Self::Except(Box::new([inner(&pair[0])?, inner(&pair[1])?]))),
            IdMethod::OnlyIfUnique(method) => Ok(Self::OnlyIfUnique(Box::new(inner(method)?))),
            IdMethod::Union(parts) => {
                let mut first_fault = None;
                let usable: Vec<Self> = parts
                    .iter()
                    .filter_map(|part| inner(part).map_err(|fault| _ = first_fault.get_or_insert(fault)).ok())
                    .collect();
                match first_fault {
                    Some(fault) if usable.is_empty() => Err(fault),
                    _ => Ok(Self::Union(usable)),
                }
            }
        }
    }

    /// Stands for what it looks for, whether or not that is there. `None` if it can find nothing.
    pub fn topic(&self) -> Option<Topic> {
        let mut digest = Digest::default();
        self.add_leaves(digest.text("query")).then(|| Topic::hashed(&mut digest))
    }

    /// Tells whether there was any.
    fn add_leaves(&self, digest: &mut Digest) -> bool {
        let inner = match self {
            Self::Nothing => return false,
            Self::One(ci) => {
                digest.number(ci.0.cast_unsigned());
                return true;
            }
            Self::List(key) => {
                key.add_to(digest);
                return true;
            }
            Self::Union(inner) | Self::Intersect(inner) => inner.as_slice(),
            Self::Except(pair) => pair.as_slice(),
            Self::InOtherLayers(inner) | Self::OnlyIfUnique(inner) => std::slice::from_ref(&**inner),
        };
        inner.iter().filter(|query| query.add_leaves(digest)).count() > 0
    }

    fn having(compare: Compare, mut wanted: Wanted) -> Self {
        if wanted.is_empty() {
            return Self::Nothing;
        }
        wanted.sort_by_key(|(name, _)| *name);
        Self::List(Key::of_attributes(compare, wanted.into_iter()))
    }
}

pub type Wanted<'a> = SmallVec<[(&'a str, Option<Value<'a>>); 2]>;

/// The values that a `byAttribute` or `byData` method looks for; none if it can find nothing.
pub fn wanted_values<'a>(leaf: &'a IdMethod, own: &'a Attributes) -> Result<Wanted<'a>, Unusable> {
    let wanted: Wanted = match leaf {
        IdMethod::Attribute(names, how) => {
            let own_value = |name: &'a str| match own.valid.get(name) {
                Some(value) => identifying(name, value, *how),
                None if own.invalid_names().any(|each| each == name) => Err(needs(name, "is invalid")),
                None if own.kept().attributes.iter().any(|each| each == name) => Err(needs(name, "was not read")),
                None => Err(needs(name, "is missing")),
            };
            names.iter().map(|name| Ok((name.as_str(), Some(own_value(name)?)))).collect::<Result<_, _>>()?
        }
        IdMethod::Data(attributes, how) => {
            let given_value = |name: &'a str, given: &'a Given| match given {
                Given::Null => Ok(None),
                Given::Invalid(cause) => Err(needs(name, &format!("is invalid ({cause})"))),
                Given::Valid(record) => record.get(name).map(|value| identifying(name, value, *how)).transpose(),
            };
            let values = attributes.iter().map(|(name, given)| Ok((name.as_str(), given_value(name, given)?)));
            values.collect::<Result<_, _>>()?
        }
        _ => Wanted::new(),
    };
    Ok(if wanted.iter().all(|(_, value)| value.is_some()) { wanted } else { Wanted::new() })
}

fn identifying<'a>(name: &str, value: Value<'a>, how: Comparison) -> Result<Value<'a>, Unusable> {
    if value.items().next().is_none() {
        return Err(needs(name, if value.is_mask() { "is a mask" } else { "is an empty array" }));
    }
    match value.items().find(|item| how.ignore_placeholders && is_placeholder(item)) {
        Some(item) => Err(needs(name, &format!("is the placeholder {}", quoted(item)))),
        None => Ok(value),
    }
}

fn target(temp_id: &str, progress: &Progress) -> Result<Option<CiId>, Unusable> {
    match progress.state_of(temp_id) {
        TempIdState::Unknown => Ok(None),
        TempIdState::Dropped => Err(Unusable(format!("needs the candidate {}, which was dropped", quoted(temp_id)))),
        TempIdState::Placed(ci) => Ok(Some(ci)),
    }
}

fn needs(name: &str, fault: &str) -> Unusable {
    Unusable(format!("needs the attribute {}, which {fault}", quoted(name)))
}
