//! What sort of object a field stands in, which decides how far its name is believed.

use std::collections::BTreeMap;

use jmespath::Rcvar;

use super::name::{Meaning, Name};

pub type Fields = BTreeMap<String, Rcvar>;

/// An object with one of these may be a thing of its own, such as the host around a list of its disks.
const IDENTIFIERS: [&str; 5] = ["id", "uuid", "name", "Id", "Name"];
/// An envelope has a handful of fields, and the facts of a host have dozens.
const MAX_ENVELOPE_FIELDS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// It contains the list, or is the `meta` of one that does.
    Envelope,
    /// A reply with an `id` or a `name`. That is as often a request's or a report's as a thing's.
    Labelled,
    /// Any other object in the envelope.
    Aside,
    /// A thing that has the list. Its fields are its own, unless their names leave no doubt.
    Record,
    /// One of many things that each have such a list. Even its `count` and its `next` are its own.
    Parent,
    /// A thing beside the list, such as its owner.
    Neighbour,
}

impl Holder {
    /// For a whole reply. One whose ID is a part of the request's `path` is that thing's record.
    pub fn of_reply(fields: &Fields, path: &[String]) -> Self {
        let was_asked = |value: &Rcvar| path.contains(&value.as_string().cloned().unwrap_or_else(|| value.to_string()));
        match () {
            () if is_surely_a_thing(fields) || identifiers(fields).any(was_asked) => Self::Record,
            () if identifiers(fields).next().is_some() => Self::Labelled,
            () => Self::Envelope,
        }
    }

    /// For an object on the way from there to the list.
    pub fn on_the_way(fields: &Fields) -> Self {
        if may_be_a_thing(fields) { Self::Record } else { Self::Envelope }
    }

    /// For one of several objects that each have a list.
    pub fn of_element(fields: &Fields) -> Self {
        if may_be_a_thing(fields) { Self::Parent } else { Self::Record }
    }

    /// For the object that a field of this one has. With `None`, it is not searched.
    pub fn of_field(self, name: &Name, fields: &Fields) -> Option<Self> {
        match self {
            Self::Envelope | Self::Labelled if name.is_envelope() && !may_be_a_thing(fields) => Some(Self::Envelope),
            Self::Envelope | Self::Labelled | Self::Record | Self::Parent if name.is_envelope() => Some(Self::Record),
            Self::Record | Self::Parent | Self::Neighbour => None,
            _ if may_be_a_thing(fields) || name.is_other_quantity && !name.is_echo() => Some(Self::Neighbour),
            _ => Some(Self::Aside),
        }
    }

    /// Whether a field of it is read at all. `is_flag` says that its value is true or false.
    pub fn admits(self, name: &Name, is_flag: bool) -> bool {
        let is_paging_flag = || {
            name.has(&["more"])
                || name.is_plain && matches!(name.meaning(true), Some(Meaning::Next | Meaning::Truncated))
        };
        match self {
            Self::Envelope | Self::Aside => true,
            Self::Labelled => name.is_plain || !name.has(&["count"]),
            _ if is_flag && is_paging_flag() => true,
            Self::Record => name.is_plain,
            Self::Parent => name.is_plain && (name.names_the_list || name.is_envelope()),
            Self::Neighbour => false,
        }
    }

    /// Whether a plain name in it is surely about the list.
    pub fn speaks_of_the_list(self) -> bool {
        !matches!(self, Self::Aside | Self::Neighbour)
    }

    /// Whether a `status` in it is the reply's, and not that of a thing.
    pub fn speaks_of_the_reply(self) -> bool {
        matches!(self, Self::Envelope | Self::Labelled | Self::Aside)
    }
}

fn identifiers(fields: &Fields) -> impl Iterator<Item = &Rcvar> {
    IDENTIFIERS.iter().filter_map(|name| fields.get(*name))
}

fn is_surely_a_thing(fields: &Fields) -> bool {
    fields.contains_key("hostname") || fields.len() > MAX_ENVELOPE_FIELDS
}

fn may_be_a_thing(fields: &Fields) -> bool {
    is_surely_a_thing(fields) || identifiers(fields).next().is_some()
}
