//! What a record that is sent does to the stored one, of a CI and of a relation alike.

use foldhash::HashSet;
use stratigraph_model::{Name, Record};

pub enum Say {
    /// The stored attributes that it lacks go.
    Replaces,
    /// They stay, but for the `withdrawn`.
    Overrides { withdrawn: HashSet<Name> },
    /// It only adds what is missing.
    FillsIn,
}

/// The attributes that the source could not read. They stay in any case.
#[derive(Clone, Copy)]
pub struct Unread<'a> {
    pub is_all: bool,
    pub names: Option<&'a HashSet<Name>>,
}

impl Say {
    /// That of a patch, which gives these attributes as null.
    pub fn patch(nulls: Option<&HashSet<Name>>) -> Self {
        Self::Overrides { withdrawn: nulls.cloned().unwrap_or_default() }
    }

    /// Makes the `sent` record the one that is to be stored in place of the `old`.
    pub fn complete(&self, sent: &mut Record, old: &Record, unread: Unread) {
        let is_unread = |name: &str| unread.is_all || unread.names.is_some_and(|names| names.contains(name));
        let over = |staying: Record| Record::overlay([&*sent, &staying]);
        *sent = match self {
            Self::Replaces if !unread.is_all && unread.names.is_none() => return,
            Self::Replaces => over(old.only(|name, _| is_unread(name))),
            Self::Overrides { withdrawn } => over(old.only(|name, _| is_unread(name) || !withdrawn.contains(name))),
            Self::FillsIn => Record::overlay([old, &*sent]),
        };
    }
}
