//! Problems that do not stop an ingest.

use super::CiId;

/// Within a layer, an issue is identified by its kind and subject.
#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub kind: IssueKind,
    pub subject: String,
    /// What happened, and what to do about it.
    pub message: String,
    pub cis: Vec<CiId>,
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
}
