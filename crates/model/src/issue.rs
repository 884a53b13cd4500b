//! Problems that do not stop an ingest.

use super::{CiId, Concern};
use crate::Message;

/// Within what an ingest covers, an issue is identified by its kind and subject.
#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub kind: IssueKind,
    pub subject: String,
    /// What happened, and what to do about it.
    pub message: Message,
    pub cis: Vec<CiId>,
    /// It stays open until ingests have examined each of these. With none, only a whole ingest resolves it.
    pub concerns: Vec<Concern>,
}

/// The names are stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum IssueKind {
    SameTempId,
    SameTargetCi,
    NoTargetCi,
    MultipleTargetCis,
    Unidentifiable,
    UnstableIdentity,
    InvalidValue,
    DuplicateAttribute,
    UnknownTempId,
    DuplicateRelation,
    SourceProblem,
    OutsideScope,
}
