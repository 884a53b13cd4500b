//! Layers.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object, SimpleObject};
use chrono::{DateTime, Utc};
use stratigraph_model::{self as model, Pace, SourcePart};
use stratigraph_service::LayerPatch;

use crate::graphql::connection::count;
use crate::graphql::objects::{Changeset, IngestRun, Layer};
use crate::graphql::{FieldResult, Nullable, nullable, session, viewer};

#[derive(Default)]
pub struct LayerQuery;

#[derive(Default)]
pub struct LayerMutation;

/// A layer's settings. One that is left out stays as it is, and null resets it.
#[derive(InputObject)]
struct LayerInput {
    /// The layer's name, in `a-z`, `0-9` and `_`.
    id: ID,
    /// What the layer holds, for people.
    description: MaybeUndefined<String>,
    /// Where it stands in the default view: the highest wins. By default 0, or 1,000,000 for a manual layer.
    priority: MaybeUndefined<i32>,
    /// The default of `maxRemovalPercent` for its ingests, from 0 to 100. Without it, each source's policy holds.
    max_removal_percent: MaybeUndefined<f64>,
    /// Makes it take edits, and refuse ingests.
    manual: MaybeUndefined<bool>,
    /// For how many days a CI that it removed may come back under its old ID. Without it, that is 0 for a raw
    /// payload and 30 for any other source.
    remember_days: MaybeUndefined<u16>,
    /// Has the server remove the CIs that the layer has not seen for so many days.
    expire_after_days: MaybeUndefined<u16>,
}

/// A scope whose next run is overdue.
#[derive(SimpleObject)]
struct SilentScope {
    /// The attribute by which its ingests are scoped.
    attribute: String,
    /// Its value of that.
    label: String,
    /// When its source was last read.
    last_run_at: DateTime<Utc>,
}

/// How records were last ingested into a layer. Each field is as in `RecordsInput`.
#[derive(SimpleObject)]
struct RecordSettings {
    /// What identifies a record.
    key: Vec<String>,
    /// The field with the display name.
    name: Option<String>,
    /// The records' `_type`.
    #[graphql(name = "type")]
    record_type: Option<String>,
    /// The records' `_class`.
    class: Option<String>,
    /// The attributes by which they join other layers' CIs.
    #[graphql(name = "match")]
    matches: Vec<String>,
    /// Names and types for fields.
    column: Vec<String>,
    /// Whether only the named fields were stored.
    only: bool,
    /// The sheet of the workbook.
    sheet: Option<String>,
    /// Where the list was.
    items: Option<String>,
    /// The file's encoding.
    encoding: Option<String>,
    /// The file's delimiter.
    delimiter: Option<String>,
    /// The attribute or column of the ingest's scope.
    scope: Option<String>,
    /// Whether the ingest was a patch.
    patch: bool,
}

#[Object]
impl LayerQuery {
    /// All layers in the order of the default view: by priority, highest first, then by ID.
    async fn layers(&self, ctx: &Context<'_>) -> FieldResult<Vec<Layer>> {
        let viewer = viewer(ctx);
        Ok(viewer.layers().await?.iter().map(|layer| Layer::new(&viewer, Arc::clone(layer))).collect())
    }

    /// One layer, or null if there is none with this ID.
    async fn layer(&self, ctx: &Context<'_>, #[graphql(desc = "The layer's ID.")] id: ID) -> Nullable<Layer> {
        nullable(async {
            let viewer = viewer(ctx);
            let found = viewer.layers().await?.iter().find(|layer| layer.id == id.0);
            Ok(found.map(|layer| Layer::new(&viewer, Arc::clone(layer))))
        })
        .await
    }

    /// The layers in which the caller may change a CI. For a team's token there are none unless the CI is the team's.
    async fn editable_layers(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI's ID.")] ci: ID,
    ) -> FieldResult<Vec<Layer>> {
        let viewer = viewer(ctx);
        Ok(viewer.layers_to_edit(ci.parse()?).await?.into_iter().map(|layer| Layer::new(&viewer, layer)).collect())
    }
}

#[Object]
impl LayerMutation {
    /// Creates a layer, or changes the settings that are given.
    async fn upsert_layer(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Its ID and settings.")] input: LayerInput,
    ) -> FieldResult<Layer> {
        let patch = LayerPatch {
            description: input.description.into(),
            priority: input.priority.into(),
            max_removal_percent: input.max_removal_percent.into(),
            is_manual: input.manual.into(),
            remember_days: input.remember_days.into(),
            expire_after_days: input.expire_after_days.into(),
        };
        let layer = session(ctx).admin()?.upsert_layer(&input.id, patch).await?;
        Ok(Layer::new(&viewer(ctx), Arc::new(layer)))
    }
}

/// What one source says about CIs: attributes and relations.
#[Object]
impl Layer {
    /// The layer's name.
    async fn id(&self) -> ID {
        (&self.layer.id).into()
    }

    /// What the layer holds, for people.
    async fn description(&self) -> &str {
        &self.layer.settings.description
    }

    /// Where it stands in the default view: the highest wins.
    async fn priority(&self) -> i32 {
        self.layer.priority()
    }

    /// The largest share of its attributes and relations that one ingest may remove, if it has a limit of its own.
    async fn max_removal_percent(&self) -> Option<f64> {
        self.layer.settings.max_removal_percent
    }

    /// Whether it takes edits only.
    async fn manual(&self) -> bool {
        self.layer.settings.is_manual
    }

    /// Whether the caller may write it.
    async fn writable(&self) -> bool {
        self.viewer.session().editor(&self.layer.id).is_ok()
    }

    /// If there are any, the caller changes only the CIs that pass one of these conditions here, and cannot ingest.
    async fn only(&self) -> Vec<String> {
        self.viewer.session().caller().conditions_for(&self.layer.id).unwrap_or_default()
    }

    /// The settings of its last ingest of records. Null if it had none, or if the caller may not ingest.
    async fn record_settings(&self) -> Option<RecordSettings> {
        self.viewer.session().writer(&self.layer.id).ok()?;
        self.layer.record_settings.as_deref().cloned().map(RecordSettings::from)
    }

    /// For how many days a CI that it removed may come back under its old ID. 0 if that is not set.
    async fn remember_days(&self) -> u16 {
        self.layer.settings.remember_days.unwrap_or(0)
    }

    /// Whether `rememberDays` is set. If not, that is 0 for a raw payload and 30 for any other source.
    async fn has_remember_days(&self) -> bool {
        self.layer.settings.remember_days.is_some()
    }

    /// After how many days the server removes the CIs that it has not seen, if it does.
    async fn expire_after_days(&self) -> Option<u16> {
        self.layer.settings.expire_after_days
    }

    /// Why the server's last expiry of it was refused, if it was.
    async fn expiry_error(&self) -> Nullable<String> {
        nullable(self.viewer.expiry_error(&self.layer)).await
    }

    /// Whether the next run of its source, or of one of its scopes, is overdue.
    async fn silent(&self) -> FieldResult<bool> {
        Ok(self.viewer.silence(&self.layer).await?.is_silent)
    }

    /// The scopes whose next run is overdue, longest first.
    async fn silent_scopes(
        &self,
        #[graphql(desc = "How many at most.", default = 100)] first: i32,
    ) -> FieldResult<Vec<SilentScope>> {
        let scopes = self.viewer.silence(&self.layer).await?.scopes;
        Ok(scopes.into_iter().filter_map(SilentScope::of).take(count(first)?).collect())
    }

    /// How many CIs have attributes in it.
    async fn ci_count(&self) -> usize {
        self.layer.size
    }

    /// How many of its issues are open.
    async fn open_issue_count(&self) -> FieldResult<usize> {
        Ok(self.viewer.layer_status(&self.layer).await?.open_issues)
    }

    /// Its newest ingest, however that ended.
    async fn latest_run(&self) -> Nullable<IngestRun> {
        let run = |run| IngestRun { viewer: Arc::clone(&self.viewer), run };
        nullable(async { Ok(self.viewer.layer_status(&self.layer).await?.latest_run.map(run)) }).await
    }

    /// When the last run began that read all of its source and was ingested. A partial run does not count.
    async fn last_success_at(&self) -> Nullable<DateTime<Utc>> {
        nullable(async { Ok(self.viewer.layer_status(&self.layer).await?.last_success_at) }).await
    }

    /// Its newest changeset, or null if it was never written.
    async fn latest_changeset(&self) -> Nullable<Changeset> {
        nullable(async {
            Ok(self.viewer.latest_changeset(&self.layer).await?.map(|it| Changeset::new(&self.viewer, it)))
        })
        .await
    }
}

impl SilentScope {
    fn of(pace: Pace) -> Option<Self> {
        let SourcePart::Label { attribute, value } = pace.part else { return None };
        Some(Self { attribute: attribute.into(), label: value.into(), last_run_at: pace.last_run_at })
    }
}

impl From<model::RecordSettings> for RecordSettings {
    fn from(settings: model::RecordSettings) -> Self {
        Self {
            key: settings.key,
            name: settings.name,
            record_type: settings.record_type,
            class: settings.class,
            matches: settings.matches,
            column: settings.columns,
            only: settings.only,
            sheet: settings.sheet,
            items: settings.items,
            encoding: settings.encoding,
            delimiter: settings.delimiter,
            scope: settings.scope,
            patch: settings.is_patch,
        }
    }
}
