//! The server's integrations and their runs.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use chrono::{DateTime, Utc};
use stratigraph_model::{self as model, Message};
use stratigraph_service::{RunOptions, Viewer};
use stratigraph_steps as steps;

use crate::graphql::connection::{Connection, Paging};
use crate::graphql::enums::StepStatus;
use crate::graphql::objects::Changeset;
use crate::graphql::{FieldResult, session, viewer};

#[derive(Default)]
pub struct IntegrationQuery;

#[derive(Default)]
pub struct IntegrationMutation;

struct Integration(Arc<steps::Integration>);

struct IntegrationRun {
    viewer: Arc<Viewer>,
    run: model::IntegrationRun,
}

/// A piece of an integration's work.
#[derive(SimpleObject)]
struct Step<'a> {
    /// Its name in commands and issues.
    id: ID,
    /// Its name for people.
    name: &'a str,
    /// The types of the entities that it makes.
    entity_types: &'a [String],
    /// The types of the relationships that it makes, which are their predicates.
    relationship_types: &'a [String],
    /// The steps for which it waits.
    depends_on: Vec<ID>,
}

/// What one step did in one run.
#[derive(SimpleObject)]
struct StepResult<'a> {
    /// The step's ID.
    step: ID,
    /// Where it stands.
    status: StepStatus,
    /// How many requests it made, retries included.
    requests: usize,
    /// How many entities it made.
    entities: usize,
    /// How many relationships it made.
    relationships: usize,
    /// How long it took, once it has ended.
    seconds: f64,
    /// One of its failures. The layer's issues have all.
    error: Option<&'a str>,
}

/// Where a run of an integration stands.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum IntegrationRunStatus {
    /// It has not ended.
    Running,
    /// Every step succeeded, and the result was ingested.
    Success,
    /// What was read was ingested, and the rest was kept.
    Partial,
    /// Nothing was ingested.
    Failure,
}

#[Object]
impl IntegrationQuery {
    /// The integrations that this server has loaded.
    async fn integrations(&self, ctx: &Context<'_>) -> Vec<Integration> {
        viewer(ctx).integrations().map(Integration).collect()
    }

    /// One of those integrations, or null if there is none with this ID.
    async fn integration(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The integration's ID.")] id: ID,
    ) -> Option<Integration> {
        viewer(ctx).integrations().find(|integration| integration.id() == *id).map(Integration)
    }
}

#[Object]
impl IntegrationMutation {
    /// Starts a run. Fails with `CONFLICT` while the integration is running on any server.
    async fn run_integration(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The integration's ID.")] id: ID,
        #[graphql(desc = "Answers when the run has ended.", default)] wait: bool,
        #[graphql(desc = "For this run, the largest share of what it covers that it may remove.")] max_removal_percent: Option<f64>,
        #[graphql(desc = "Confirms that the fields which no item has any more are gone.", default)]
        remove_missing_fields: bool,
        #[graphql(desc = "Lets lists without items remove what is stored.", default)] allow_empty: bool,
    ) -> FieldResult<IntegrationRun> {
        let consent = steps::Consent { allows_empty: allow_empty, removes_missing_fields: remove_missing_fields };
        let started = session(ctx).start_integration(&id, RunOptions { consent, max_removal_percent }).await?;
        let run = if wait { started.finished().await? } else { started.run };
        Ok(IntegrationRun { viewer: viewer(ctx), run })
    }
}

/// Steps that read a REST API into one layer.
#[Object]
impl Integration {
    /// Its name.
    async fn id(&self) -> ID {
        self.0.id().into()
    }

    /// The layer that it replaces, which its first run creates.
    #[graphql(name = "layerID")]
    async fn layer_id(&self) -> ID {
        self.0.layer().into()
    }

    /// Its cron expression, in UTC.
    async fn schedule(&self) -> Option<String> {
        self.0.schedule().map(ToString::to_string)
    }

    /// When its schedule is next due.
    async fn next_run_at(&self) -> Option<DateTime<Utc>> {
        self.0.schedule()?.next_after(Utc::now())
    }

    /// Its steps, in the order of its file.
    async fn steps(&self) -> Vec<Step<'_>> {
        let steps = self.0.declarations().map(|step| Step {
            id: step.id.into(),
            name: step.name,
            entity_types: step.entity_types,
            relationship_types: step.relationship_types,
            depends_on: step.depends_on.iter().map(ID::from).collect(),
        });
        steps.collect()
    }

    /// The runs that servers made of it, newest first.
    async fn runs(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<IntegrationRun>> {
        let viewer = viewer(ctx);
        let integration = Arc::clone(&self.0);
        let paging = Paging::new(first, after)?;
        let runs = viewer.integration_runs(&integration, paging.page()).await?.into_iter();
        let nodes: Vec<_> = runs.map(|run| (run.key, IntegrationRun { viewer: Arc::clone(&viewer), run })).collect();
        Ok(paging.connection(nodes, async move { viewer.count_integration_runs(&integration).await }))
    }
}

/// One run of an integration.
#[Object]
impl IntegrationRun {
    /// Its ID.
    async fn id(&self) -> ID {
        self.run.key.into()
    }

    /// Where it stands.
    async fn status(&self) -> IntegrationRunStatus {
        match &self.run {
            run if run.finished_at.is_none() => IntegrationRunStatus::Running,
            run if run.error.is_some() => IntegrationRunStatus::Failure,
            run if !run.is_partial && run.steps.iter().all(|step| step.status == model::StepStatus::Success) => {
                IntegrationRunStatus::Success
            }
            _ => IntegrationRunStatus::Partial,
        }
    }

    /// When it started.
    async fn started_at(&self) -> DateTime<Utc> {
        self.run.started_at
    }

    /// When it ended.
    async fn finished_at(&self) -> Option<DateTime<Utc>> {
        self.run.finished_at
    }

    /// Why nothing was ingested.
    async fn error(&self) -> Option<String> {
        self.run.error.as_ref().map(Message::text)
    }

    /// What it changed.
    async fn changeset(&self) -> Option<Changeset> {
        self.run.changeset.clone().map(|changeset| Changeset::new(&self.viewer, changeset))
    }

    /// Each step's result. While it runs, they are a few seconds old.
    async fn steps(&self) -> Vec<StepResult<'_>> {
        let results = self.run.steps.iter().map(|result| StepResult {
            step: (&result.id).into(),
            status: result.status.into(),
            requests: result.requests,
            entities: result.entities,
            relationships: result.relationships,
            seconds: result.milliseconds as f64 / 1000.0,
            error: result.error.as_deref(),
        });
        results.collect()
    }
}
