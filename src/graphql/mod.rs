//! The GraphQL API, with one file for each topic. Resolvers convert and delegate to the handles of a [`Session`].
//!
//! Doc comments on the types here are the descriptions in `schema.graphql`.

#![allow(clippy::too_many_arguments, reason = "a resolver's arguments are those of its field")]

mod administration;
mod connection;
mod curation;
mod enums;
mod error;
#[cfg(test)]
mod fuzz;
mod handles;
mod in_order;
mod metering;
mod objects;
mod reading;
mod request;
#[cfg(test)]
mod tests;
mod typed;
mod writing;

use std::sync::Arc;

use async_graphql::parser::types::OperationType;
use async_graphql::{Executor, ID, MergedObject, Response, SDLExportOptions, Schema, dynamic};
use error::FieldResult;
pub use error::{is_outage, library_error, refusal};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use handles::{Handles, session, viewer};
use reading::subscription::Subscription;
pub use request::{Request, RequestBody};
use stratigraph_model::{Budget, CiId, Code, Error, LOAN_STEP, PreviewId, Result};
use stratigraph_query::kinds::Kinds;
use stratigraph_service::{Session, Viewer, compute, off_workers};
use tokio::sync::Mutex;

/// Reads layers, CIs and their history. All fields of one request see the same moment.
#[derive(Default, MergedObject)]
struct Query(
    administration::layers::LayerQuery,
    reading::cis::CiQuery,
    reading::groups::GroupQuery,
    reading::table::TableQuery,
    reading::traverse::TraversalQuery,
    reading::impact::ImpactQuery,
    reading::survey::SurveyQuery,
    curation::kinds::KindQuery,
    curation::health::HealthQuery,
    curation::merge::MergeQuery,
    curation::reconcile::ReconcileQuery,
    reading::kind_values::KindValueQuery,
    reading::history::HistoryQuery,
    reading::changesets::ChangesetQuery,
    reading::issues::IssueQuery,
    reading::runs::RunQuery,
    writing::files::ContextQuery,
    writing::integrations::IntegrationQuery,
    administration::tokens::TokenQuery,
    administration::webhooks::WebhookQuery,
    administration::caller::CallerQuery,
);

/// Writes to layers. Each field is one transaction.
#[derive(Default, MergedObject)]
struct Mutation(
    administration::layers::LayerMutation,
    writing::ingest::IngestMutation,
    reading::runs::RunMutation,
    curation::edit::EditMutation,
    curation::correct::CorrectionMutation,
    curation::merge::MergeMutation,
    curation::reconcile::ReconcileMutation,
    curation::seen::ExpiryMutation,
    administration::forget::ForgetMutation,
    curation::kinds::KindMutation,
    writing::files::FileMutation,
    writing::integrations::IntegrationMutation,
    administration::tokens::TokenMutation,
    administration::webhooks::WebhookMutation,
);

#[derive(Clone)]
pub struct Api {
    schema: Schema<Query, Mutation, Subscription>,
    /// The typed schema that was made last.
    typed: Arc<Mutex<Option<TypedSchema>>>,
}

#[derive(Clone)]
struct TypedSchema {
    kinds: Arc<Kinds>,
    schema: dynamic::Schema,
}

/// The text of `schema.graphql`.
pub fn sdl() -> String {
    Api::default().schema.sdl_with_options(sdl_options().prefer_single_line_descriptions())
}

/// The schema of the typed API for these kinds.
pub fn typed_sdl(kinds: &Arc<Kinds>) -> Result<String> {
    // On one line, the library would not escape a backslash in a description.
    Ok(typed::schema(kinds)?.sdl_with_options(sdl_options()))
}

fn sdl_options() -> SDLExportOptions {
    SDLExportOptions::new().use_space_ident().indent_width(2)
}

impl Default for Api {
    fn default() -> Self {
        let schema = Schema::build(Query::default(), Mutation::default(), Subscription);
        Self {
            schema: schema.extension(metering::Metering).limit_recursive_depth(request::MAX_NESTING).finish(),
            typed: Arc::default(),
        }
    }
}

impl Api {
    /// A large answer takes seconds and never pauses, so this belongs [`off_workers`]. A query ends when this is dropped.
    /// A mutation must not be dropped.
    pub async fn execute(&self, session: Arc<Session>, request: Request) -> Response {
        self.execute_on(self.schema.clone(), Handles::new(session, &request), request).await
    }

    /// As [`Self::execute`], on the schema of the kinds as they are now.
    pub async fn execute_typed(&self, session: Arc<Session>, request: Request) -> Response {
        let handles = Handles::new(session, &request);
        match self.typed_schema(handles.viewer()).await {
            Ok(schema) => self.execute_on(schema, handles, request).await,
            Err(error) => refusal(error),
        }
    }

    async fn typed_schema(&self, viewer: Arc<Viewer>) -> Result<dynamic::Schema> {
        let kinds = viewer.kinds().await?;
        // Requests that come together make it once.
        let mut last = self.typed.lock().await;
        if let Some(typed) = last.as_ref().filter(|typed| Arc::ptr_eq(&typed.kinds, &kinds)) {
            return Ok(typed.schema.clone());
        }
        let typed = compute(move || Ok(TypedSchema { schema: typed::schema(&kinds)?, kinds })).await?;
        Ok(last.insert(typed).schema.clone())
    }

    async fn execute_on(&self, schema: impl Executor, handles: Handles, request: Request) -> Response {
        let session = Arc::clone(handles.session());
        let may_write = request.may_write();
        let respond = schema.execute(request.into_inner().data(handles));
        // A mutation's errors stay as they are, as their paths tell which writes were carried out.
        let response = match may_write {
            true => respond.await,
            false => within_budget(session.timed(respond).await, session.budget()),
        };
        with_codes(response)
    }

    /// One response for a query or a mutation, and one for each event of a subscription.
    pub fn stream(&self, session: Arc<Session>, request: Request) -> BoxStream<'static, Response> {
        let kind = request.kind;
        if kind != OperationType::Subscription {
            let api = self.clone();
            let respond = async move { api.execute(session, request).await };
            let respond = match kind {
                OperationType::Mutation => detached(respond).boxed(),
                _ => respond.boxed(),
            };
            return stream::once(respond).boxed();
        }
        // It may wait for days, during which it must not hold memory that all share.
        if session.budget().spent() > LOAN_STEP {
            let too_large =
                Error::new(Code::LimitExceeded, "a subscription with its variables may take 1 MiB of memory");
            return stream::iter([refusal(too_large)]).boxed();
        }
        let handles = Handles::new(Arc::clone(&session), &request);
        let responses = Executor::execute_stream(&self.schema, request.into_inner().data(handles), None);
        let finish_event = move |response| {
            let response = with_codes(within_budget(Ok(response), session.budget()));
            session.restart();
            response
        };
        let responses = responses.map(finish_event).boxed();
        // Going on behind an event that the database failed to give would leave a gap. The client resumes with `after`.
        let up_to_an_outage = stream::unfold(Some(responses), async |responses| {
            let mut responses = responses?;
            let response = responses.next().await?;
            let goes_on = !is_outage(&response);
            Some((response, goes_on.then_some(responses)))
        });
        up_to_an_outage.boxed()
    }
}

/// It is carried out even if nobody waits for it any more.
async fn detached(mutation: impl Future<Output = Response> + Send + 'static) -> Response {
    tokio::spawn(off_workers(mutation)).await.map_err(Error::internal).flatten().unwrap_or_else(refusal)
}

/// Of an answer that was cut short, nothing is left but the cause.
fn within_budget(response: Result<Response>, budget: &Budget) -> Response {
    budget.check().and(response).unwrap_or_else(refusal)
}

fn with_codes(mut response: Response) -> Response {
    // Errors from resolvers have a code. The library's own are about the request, and have none.
    for error in &mut response.errors {
        let extensions = error.extensions.get_or_insert_default();
        if extensions.get("code").is_none() {
            extensions.set("code", <&str>::from(Code::InvalidInput));
        }
    }
    response
}

fn ci_ids(ids: &[ID]) -> Result<Vec<CiId>> {
    ids.iter().map(|id| id.parse()).collect()
}

fn ids(ids: Vec<ID>) -> Vec<String> {
    ids.into_iter().map(|id| id.0).collect()
}

/// For the argument `previewID`.
fn preview_id(given: Option<ID>) -> Result<Option<PreviewId>> {
    given.map(|id| id.parse()).transpose()
}

/// The layers that a list's arguments `layer` and `layers` name, or `None` for all.
fn chosen_layers(layer: Option<ID>, layers: Option<Vec<ID>>) -> Result<Option<Vec<String>>> {
    match (layer, layers) {
        (Some(_), Some(_)) => Err(Error::invalid("give either layer or layers")),
        (Some(layer), None) => Ok(Some(vec![layer.0])),
        (None, layers) => Ok(layers.map(ids)),
    }
}

/// The type of a nullable field that can fail. With `Result<Option<T>>`, the library would null all
/// of `data` and not just this field.
type Nullable<T> = Option<FieldResult<T>>;

async fn nullable<T>(resolve: impl Future<Output = Result<Option<T>>>) -> Nullable<T> {
    resolve.await.map_err(Into::into).transpose()
}
