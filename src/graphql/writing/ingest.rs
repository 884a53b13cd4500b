//! The `ingest` mutation and its report.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use chrono::{DateTime, Utc};
use stratigraph_model::{Coverage, Extent, Gap, Payload, Result, Scope, SourceIssue, Unread};
use stratigraph_service::{Excerpt, IngestOptions, Report, Viewer};

use super::input::{Text, Texts};
use super::payload::{CandidateInput, RelationInput};
use crate::graphql::connection::count;
use crate::graphql::enums::Outcome;
use crate::graphql::objects::Changeset;
use crate::graphql::reading::changesets::{Change, ChangeCounts, RecordMove};
use crate::graphql::reading::issues::Issue;
use crate::graphql::request::Direct;
use crate::graphql::{FieldResult, ids, session, viewer};

#[derive(Default)]
pub struct IngestMutation;

pub struct IngestReport {
    viewer: Arc<Viewer>,
    report: Report,
}

/// All that one source knows, or a part of it.
#[derive(InputObject)]
pub struct IngestInput {
    /// The source's layer. What the payload lacks is removed from it, unless `scope` or `patch` says otherwise.
    write_layer: ID,
    /// The view in which candidates look for their CIs. By default the write layer alone.
    read_layers: Option<Vec<ID>>,
    /// The candidates, which are placed from top to bottom. An empty list empties the layer, or the scope.
    cis: Vec<CandidateInput>,
    /// The relations between them.
    #[graphql(default)]
    relations: Vec<RelationInput>,
    /// Reports what would happen, and stores nothing.
    #[graphql(default)]
    dry_run: bool,
    /// Fails with `STRICT` if any issue would be raised.
    #[graphql(default)]
    strict: bool,
    /// Creates the write layer if it does not exist.
    create_layer: Option<bool>,
    /// Fails with `REMOVAL_LIMIT` if a larger share of the attributes and relations that the ingest covers
    /// would be removed. By default the layer's own setting, which is a share of the layer.
    max_removal_percent: Option<f64>,
    /// Replaces only this part of the layer.
    scope: Option<ScopeInput>,
    /// Only adds and changes. Nothing is removed but by a null value or by `remove`.
    patch: Option<bool>,
    /// When the source was read. Fails with `CONFLICT` if a later ingest has covered the same things.
    observed_at: Option<DateTime<Utc>>,
    /// What must stay although the payload lacks it, because the source was only partly read.
    keep: Option<KeepInput>,
    /// Problems that the importer itself met. They become `SOURCE_PROBLEM` issues.
    #[graphql(default)]
    source_issues: Vec<SourceIssueInput>,
}

/// The CIs that have one of some values of an attribute in the write layer. That value is a CI's label.
#[derive(InputObject)]
pub struct ScopeInput {
    /// The attribute's name, such as `account`. Its values must not be arrays.
    attribute: String,
    /// The labels, in canonical form. By default those that the candidates carry, but for references.
    values: Option<Vec<String>>,
}

/// What an ingest must not remove.
#[derive(InputObject)]
struct KeepInput {
    /// These CIs lose no attribute, and the relations among them stay.
    #[graphql(default)]
    cis: Vec<KeepCisInput>,
    /// Relations with these predicates stay, unless one of their ends loses all its attributes.
    #[graphql(default)]
    predicates: Texts,
}

/// The CIs whose stored attribute in the write layer has one of some values.
#[derive(InputObject)]
#[graphql(name = "KeepCIsInput")]
struct KeepCisInput {
    /// The attribute's name, such as `_type`.
    attribute: Text,
    /// The values, in canonical form.
    values: Texts,
}

/// A problem that the importer met.
#[derive(InputObject)]
struct SourceIssueInput {
    /// What it is about. The issue stays open while ingests report the same subject.
    subject: String,
    /// What happened, and what to do about it.
    message: String,
}

/// Where a candidate went.
#[derive(SimpleObject)]
struct Placement<'a> {
    /// The candidate.
    #[graphql(name = "tempID")]
    temp_id: &'a str,
    /// What became of it.
    outcome: Outcome,
    /// Its CI. Null if it was dropped, or if its new CI was not stored, as in a dry run.
    ci: Option<ID>,
    /// The key that found its CI. Null if its ID method did, or nothing.
    matched_by: Option<&'a str>,
}

/// Why a candidate joined a CI by its keys, or did not.
#[derive(SimpleObject)]
struct JoinNote<'a> {
    /// The candidate.
    #[graphql(name = "tempID")]
    temp_id: &'a str,
    /// The CI that one of its keys found.
    #[graphql(name = "ciID")]
    ci: ID,
    /// Whether that became its CI.
    is_joined: bool,
    /// The names of both, the key and its value, and what spoke against the join.
    message: String,
}

#[Object]
impl IngestMutation {
    /// Replaces all that a layer holds, or a part of it. Each candidate is matched to a CI, and only the differences are
    /// written, as one changeset. An ingest that fails changes nothing.
    async fn ingest(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layers, the data and the options.")] input: IngestInput,
    ) -> FieldResult<IngestReport> {
        let writer = session(ctx).writer(&input.write_layer)?;
        let (options, payload) = input.into_parts(ctx.data_unchecked());
        Ok(IngestReport::new(ctx, writer.ingest(options, payload).await?))
    }
}

impl IngestInput {
    /// The payload's error is left to the ingest, which records it as a failed run.
    pub fn into_parts(self, direct: &Direct) -> (IngestOptions, Result<Payload>) {
        let extent = Extent::new(self.scope.map(Scope::from), self.patch == Some(true));
        let payload = extent.map(|extent| Payload {
            cis: direct.cis(self.cis),
            relations: direct.relations(self.relations),
            coverage: Coverage { extent, gaps: self.keep.map(KeepInput::into_gaps).unwrap_or_default() },
            observed_at: self.observed_at,
            mappings: Default::default(),
            safeguards: Default::default(),
            source_issues: self
                .source_issues
                .into_iter()
                .map(|it| SourceIssue { subject: it.subject, message: it.message })
                .collect(),
        });
        let options = IngestOptions {
            read_layers: self.read_layers.map(ids),
            create_layer: self.create_layer.unwrap_or(false),
            dry_run: self.dry_run,
            strict: self.strict,
            max_removal_percent: self.max_removal_percent,
            ..IngestOptions::default()
        };
        (options, payload)
    }
}

impl IngestReport {
    pub fn new(ctx: &Context<'_>, report: Report) -> Self {
        // The caller's own payload has set its size, so each item counts as if it had been sent.
        const ITEM_BYTES: usize = 64;
        session(ctx).allow_for(ITEM_BYTES * (report.placements.len() + report.issues.len() + report.counts.total()));
        Self { viewer: viewer(ctx), report }
    }
}

/// What an ingest did, or in a dry run would do.
#[Object]
impl IngestReport {
    /// Null for a dry run, and when nothing differs.
    async fn changeset(&self) -> Option<Changeset> {
        self.report.changeset.clone().map(|changeset| Changeset::new(&self.viewer, changeset))
    }

    /// How much differs.
    async fn counts(&self) -> ChangeCounts {
        self.report.counts.into()
    }

    /// The differences: attributes by CI and name, then added relations, then removed ones.
    async fn changes(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<Change>> {
        Ok(Change::listed(&self.viewer, &self.report.delta, Excerpt::first(count(first)?)).await)
    }

    /// How many issues it raised.
    async fn issue_count(&self) -> usize {
        self.report.issues.len()
    }

    /// The issues that it raised, new or recurring.
    async fn issues(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<Issue>> {
        let issue = |stored| Issue { viewer: Arc::clone(&self.viewer), layer: Arc::clone(&self.report.layer), stored };
        Ok(self.report.issues.iter().take(count(first)?).cloned().map(issue).collect())
    }

    /// One for each candidate, in the payload's order.
    async fn placements(&self) -> Vec<Placement<'_>> {
        let placed = self.report.candidates.iter().zip(&self.report.placements);
        placed
            .map(|(it, at)| Placement {
                temp_id: &it.temp_id,
                outcome: at.outcome.into(),
                ci: at.ci.map(ID::from),
                matched_by: at.matched_by(it),
            })
            .collect()
    }

    /// One for each candidate whose keys found a CI: first those that did not join it, then those that did.
    async fn joins(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<JoinNote<'_>>> {
        let candidates = &self.report.candidates;
        let notes = self.report.joins.iter().take(count(first)?).map(|note| JoinNote {
            temp_id: &candidates[note.position].temp_id,
            ci: note.ci.into(),
            is_joined: note.is_joined(),
            message: note.describe(candidates),
        });
        Ok(notes.collect())
    }

    /// How many records left their CIs, as their keys speak against those now.
    async fn move_count(&self) -> usize {
        self.report.moves.len()
    }

    /// Those records.
    async fn moves(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<RecordMove>> {
        Ok(self.report.moves.iter().take(count(first)?).map(|each| each.to_record().into()).collect())
    }
}

impl From<ScopeInput> for Scope {
    fn from(ScopeInput { attribute, values }: ScopeInput) -> Self {
        Self::new(&attribute, values)
    }
}

impl KeepInput {
    fn into_gaps(self) -> Vec<Gap> {
        let cis =
            self.cis.into_iter().map(|it| Unread::Cis { attribute: it.attribute.0, values: it.values.0.into_vec() });
        cis.chain(self.predicates.0.into_iter().map(Unread::Predicate)).map(Gap::from).collect()
    }
}
