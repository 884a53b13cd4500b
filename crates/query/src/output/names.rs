//! Finds what the names in a request mean.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{DISPLAY_NAME, Error, Layer, Result, fold_case, quoted};

use crate::kinds::{Kind, Kinds};
use crate::{FieldType, Filter, Related, Selector};

/// The column of a CI's ID, unless an attribute has this name.
pub const ID: &str = "id";
/// Another name for that column, which no source is likely to have taken.
pub const CI_ID: &str = "ciID";

/// How much of an unknown name is compared with the known ones.
const COMPARED_BYTES: usize = 64;

/// The names that a request can use.
pub enum Vocabulary<'a> {
    /// The fields and relations of a kind, in a view with these layers.
    Kind { kinds: &'a Kinds, kind: &'a Kind, layers: &'a [Arc<Layer>] },
    /// The view's attributes, in order.
    Attributes(Vec<String>),
}

/// What a name stands for.
#[derive(Clone)]
pub struct Term {
    pub selector: Selector,
    /// `None` for an attribute.
    pub kind: Option<FieldType>,
    /// For a name such as `hypervisor.hostname`.
    pub through: Option<Related>,
    /// That relation can lead to several CIs.
    pub is_many: bool,
}

impl<'a> Vocabulary<'a> {
    pub fn of_kind(kinds: &'a Kinds, name: &str, layers: &'a [Arc<Layer>]) -> Result<Self> {
        let names = kinds.specs.keys().map(String::as_str);
        let kind = kinds.find(name).ok_or_else(|| unknown("kind", name, names))?;
        Ok(Self::Kind { kinds, kind, layers })
    }

    /// The CIs that it is about.
    pub(super) fn filter(&self) -> Option<Filter> {
        match self {
            Self::Kind { kind, layers, .. } => Some(kind.filter(layers)),
            Self::Attributes(_) => None,
        }
    }

    /// The names of a CI's own values, with the display name first.
    pub(super) fn all(&self) -> Vec<&str> {
        match self {
            Self::Kind { kind, .. } => kind.fields.iter().map(|field| field.name.as_str()).collect(),
            Self::Attributes(names) => {
                names.iter().map(String::as_str).sorted_by_key(|name| *name != DISPLAY_NAME).collect()
            }
        }
    }

    fn attributes(&self) -> &[String] {
        match self {
            Self::Kind { .. } => &[],
            Self::Attributes(names) => names,
        }
    }

    pub(super) fn term(&self, name: &str) -> Result<Term> {
        let Self::Kind { kinds, kind, layers } = *self else {
            let names = self.attributes();
            // `name` is the display name for kinds too.
            let mut meanings = [name].into_iter().chain((name == "name").then_some(DISPLAY_NAME));
            let found = meanings
                .find(|it| names.binary_search_by_key(it, String::as_str).is_ok())
                .ok_or_else(|| unknown("attribute", name, names.iter().map(String::as_str)))?;
            return Ok(Term { selector: Selector::of(found), kind: None, through: None, is_many: false });
        };
        let through = name
            .split_once('.')
            .and_then(|(first, rest)| Some((kind.relations.iter().find(|it| it.name == first)?, rest)));
        let (holder, field) = through.map_or((kind, name), |(relation, rest)| (&kinds.all[relation.target], rest));
        let Some(field) = holder.field(field) else {
            return Err(unknown("field", name, kinds.columns_of(kind).iter().map(String::as_str)));
        };
        Ok(Term {
            selector: field.selector(layers),
            kind: Some(field.spec.kind),
            through: through.map(|(relation, _)| kinds.related(relation, layers)),
            is_many: through.is_some_and(|(relation, _)| !relation.is_one),
        })
    }
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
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
