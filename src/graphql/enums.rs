//! The schema's enums. Each converts to and from its twin in the model.

use async_graphql::Enum;
use serde::Deserialize;
use stratigraph_model as model;
use stratigraph_plan as plan;
use stratigraph_sources as sources;

/// What happens to a candidate whose tempID an earlier one has.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum, Deserialize)]
#[graphql(name = "SameTempIDHandling", remote = "model::SameTempIdHandling")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SameTempIdHandling {
    /// It is dropped.
    Drop,
    /// It is dropped, and `SAME_TEMP_ID` is raised.
    #[default]
    DropAndWarn,
}

/// What happens to a candidate that finds a CI which an earlier one has taken.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum, Deserialize)]
#[graphql(name = "SameTargetCIHandling", remote = "model::SameTargetHandling")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SameTargetHandling {
    /// The ingest fails with `SAME_TARGET_CI`.
    #[default]
    Error,
    /// It is dropped.
    Drop,
    /// It is dropped, and `SAME_TARGET_CI` is raised.
    DropAndWarn,
    /// It gets a CI of its own: the one made for it last time, or a new one.
    Evade,
    /// It evades, and `SAME_TARGET_CI` is raised.
    EvadeAndWarn,
    /// Both share the CI. Where both have an attribute, the earlier wins.
    Merge,
}

/// What happens to a candidate that finds no CI.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum, Deserialize)]
#[graphql(name = "NoFoundTargetCIHandling", remote = "model::NoTargetHandling")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum NoTargetHandling {
    /// It gets a new CI.
    #[default]
    CreateNew,
    /// It gets a new CI, and `NO_TARGET_CI` is raised.
    CreateNewAndWarn,
    /// It is dropped.
    Drop,
    /// It is dropped, and `NO_TARGET_CI` is raised.
    DropAndWarn,
}

/// What happens to a relation with the same CIs and predicate as an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum, Deserialize)]
#[graphql(remote = "model::DuplicateRelationHandling")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum DuplicateRelationHandling {
    /// The ingest fails with `DUPLICATE_RELATION`.
    Error,
    /// It is skipped.
    Drop,
    /// It is skipped, and `DUPLICATE_RELATION` is raised.
    #[default]
    DropAndWarn,
}

/// Which way a relation points, seen from a CI.
#[derive(Clone, Copy, PartialEq, Eq, Enum, Deserialize)]
#[graphql(remote = "model::Direction")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Direction {
    /// From this CI to the other.
    Outgoing,
    /// From the other CI to this one.
    Incoming,
}

/// The type of a value. It decides which texts are valid, and their canonical form.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum, Deserialize)]
#[graphql(remote = "model::ValueType")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ValueType {
    /// Any text, exactly as given.
    #[default]
    Text,
    /// Any text, to be shown on several lines.
    MultilineText,
    /// A whole number of 64 bits.
    Integer,
    /// A finite number.
    Double,
    /// `true` or `false`.
    Boolean,
    /// A date and time with its offset, such as `2024-03-01T08:30:00+01:00`.
    DateTimeWithOffset,
    /// A JSON document. It is stored compactly, with sorted keys.
    Json,
    /// A YAML document, exactly as given.
    Yaml,
    /// A base64 `data:image/…` URI, or bare base64 of a PNG, JPEG, GIF or WebP.
    Image,
    /// Hides the attribute in the layers below. It has no values.
    Mask,
    /// A day, such as `2027-03-01`. It may also be given as `1.3.2027` or `1 March 2027`.
    Date,
}

/// What became of a candidate.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "plan::Outcome")]
pub enum Outcome {
    /// It found an existing CI.
    Matched,
    /// It got a new CI.
    Created,
    /// It shares the CI of an earlier candidate.
    Merged,
    /// It was left out.
    Dropped,
}

/// What a change did.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "model::ChangeKind")]
pub enum ChangeKind {
    /// The layer did not have it before.
    Added,
    /// The layer had another value.
    Changed,
    /// The layer no longer has it.
    Removed,
}

/// What made a changeset.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "model::ChangeCause")]
pub enum ChangeCause {
    /// A source sent what it knows.
    Ingest,
    /// A person changed attributes or relations.
    Edit,
    /// A person merged two CIs.
    Merge,
    /// A person moved the layer's record to a new CI.
    Split,
    /// A person undid a merge.
    Unmerge,
    /// `reconcile` regrouped records.
    Reconcile,
    /// CIs went that their source had long not seen.
    Expiry,
    /// Earlier changesets were undone.
    Revert,
    /// An attribute was erased.
    Erasure,
}

/// The kinds of problem that do not stop an ingest.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "model::IssueKind")]
pub enum IssueKind {
    /// A candidate has the tempID of an earlier one.
    SameTempId,
    /// A candidate found a CI that an earlier one has taken.
    SameTargetCi,
    /// A candidate found no CI.
    NoTargetCi,
    /// A candidate found several CIs, and took the first.
    MultipleTargetCis,
    /// A candidate lacks a value that its ID method needs, and was dropped.
    Unidentifiable,
    /// A repeated payload does not find its own CIs, so nothing was written.
    UnstableIdentity,
    /// A value is not valid for its type. The stored value stays.
    InvalidValue,
    /// A candidate gives an attribute twice. The first counts.
    DuplicateAttribute,
    /// A relation or an ID method names a tempID that is not there.
    UnknownTempId,
    /// A relation repeats another.
    DuplicateRelation,
    /// The importer, or the reader of its format, met a problem.
    SourceProblem,
    /// A relation belongs to another scope and was skipped, or no candidate has the scope's attribute.
    OutsideScope,
}

/// Where a step of a run stands.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "model::StepStatus")]
pub enum StepStatus {
    /// It has not started.
    Pending,
    /// It has started, and not ended.
    Running,
    /// It read all that it should.
    Success,
    /// It could not read everything. What it did not read was kept.
    Failure,
    /// It ran, but a step that it depends on failed. What that left unknown was kept.
    Partial,
    /// It, or a step that it depends on, was switched off. Nothing of its types was removed.
    Disabled,
}

/// What kind of files these are.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
#[graphql(remote = "sources::Format")]
pub enum FileFormat {
    /// One payload in raw JSON; for a context, any JSON; with `records`, what each file's extension says.
    #[default]
    Payload,
    /// Ansible facts: a file for each host, named as in the inventory.
    Ansible,
    /// Insight Discovery's XML.
    Insight,
    /// Records in a table, with commas, semicolons, tabs or bars.
    Csv,
    /// Records in a workbook: `.xlsx`, `.xls` or `.ods`.
    Xlsx,
    /// Records in JSON.
    Json,
    /// Records in JSON Lines.
    Jsonl,
    /// Records in YAML.
    Yaml,
    /// Records in XML.
    Xml,
    /// The entries of a directory, in LDIF.
    Ldif,
}

/// How values are compared, whatever their type. One that cannot be read that way counts as missing.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "stratigraph_query::question::CompareAs")]
pub enum CompareAs {
    /// As numbers, so the text `10` is greater than `9`.
    Number,
    /// As versions: `5.9` is less than `5.10`, and `1.0~rc1` less than `1.0`.
    Version,
    /// As dates or times. Without an offset they are in UTC.
    Date,
    /// As IP addresses, so `10.0.0.9` is less than `10.0.0.10`.
    Address,
}
