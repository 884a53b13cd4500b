//! Names what a dry run would store, so that the real write can be held to it.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::{Cause, CiId, Code, Delta, Digest, Error, Record, Result, quoted};

/// A hash of all that a write changes, with the whole of each record before and after.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PreviewId(u128);

impl PreviewId {
    /// Each delta comes with the ID of its layer.
    pub fn of<'a>(deltas: impl Iterator<Item = (&'a str, &'a Delta)> + Clone) -> Self {
        // A dry run's new CIs have provisional IDs. Only their order is the same in the real write.
        let created = deltas.clone().flat_map(|(_, delta)| &delta.created).sorted_unstable().collect_vec();
        let add_ci = |digest: &mut Digest, ci: CiId| match created.binary_search(&&ci) {
            Ok(position) => _ = digest.tag(1).number(position as u64),
            Err(_) => _ = digest.tag(0).number(ci.0.cast_unsigned()),
        };
        let add_records = |digest: &mut Digest, before: &Record, after: &Record| {
            digest.text(before.as_packed()).text(after.as_packed());
        };

        let mut digest = Digest::default();
        for (layer, delta) in deltas {
            digest.text(layer);
            digest.list(&delta.records, |digest, change| {
                add_ci(digest, change.subject);
                add_records(digest, &change.before, &change.after);
            });
            digest.list(&delta.edges, |digest, change| {
                add_ci(digest, change.subject.from);
                add_ci(digest, change.subject.to);
                digest.text(&change.subject.name.to_string());
                add_records(digest, &change.before, &change.after);
            });
        }
        Self(digest.finish())
    }

    /// Refuses a write that is not the one whose dry run gave this ID.
    pub fn check(self, planned: Self) -> Result<()> {
        if self == planned {
            return Ok(());
        }
        let fault = "the data has changed since that dry run, so nothing was stored; look at a new one";
        Err(Error::new(Code::Conflict, fault).at("previewID").because(Cause::OutdatedPreview))
    }
}

impl fmt::Display for PreviewId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for PreviewId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |_| Error::invalid(format_args!("no dry run gives the ID {}", quoted(text))).at("previewID");
        u128::from_str_radix(text, 16).map(Self).map_err(refuse)
    }
}
