//! The GraphQL API, with one file for each topic. Resolvers convert and delegate to the handles of a [`Session`].
//!
//! Doc comments on the types here are the descriptions in `schema.graphql`.

#![allow(clippy::too_many_arguments, reason = "a resolver's arguments are those of its field")]

mod administration;
mod budget;
mod connection;
mod curation;
mod enums;
mod error;
#[cfg(test)]
mod fuzz;
mod handles;
mod objects;
mod reading;
mod request;
#[cfg(test)]
mod tests;
mod typed;
mod writing;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_graphql::parser::types::OperationType;
use async_graphql::{Executor, ID, MergedObject, Response, SDLExportOptions, Schema, dynamic};
use error::FieldResult;
pub use error::{is_outage, library_error, refusal};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use handles::{Handles, session, viewer};
use reading::subscription::Subscription;
pub use request::{Request, RequestBody};
use stratigraph_model::{Code, Error, Result};
use stratigraph_query::kinds::Kinds;
use stratigraph_service::{Session, Viewer, compute};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// Far below the runtime's 512, as each of these threads may wait for another.
const MAX_QUERY_THREADS: usize = 128;

/// Reads layers, CIs and their history. All fields of one request see the same moment.
#[derive(Default, MergedObject)]
struct Query(
    administration::layers::LayerQuery,
    reading::cis::CiQuery,
    reading::groups::GroupQuery,
    reading::table::TableQuery,
    reading::traverse::TraversalQuery,
    reading::survey::SurveyQuery,
    curation::kinds::KindQuery,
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
    /// A mutation has no such limit: it is carried out even if nobody waits for it.
    query_time: Duration,
    query_threads: Arc<Semaphore>,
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
    Api::new(Duration::MAX).schema.sdl_with_options(sdl_options().prefer_single_line_descriptions())
}

/// The schema of the typed API for these kinds.
pub fn typed_sdl(kinds: Kinds) -> Result<String> {
    // On one line, the library would not escape a backslash in a description.
    Ok(typed::schema(&Arc::new(kinds))?.sdl_with_options(sdl_options()))
}

fn sdl_options() -> SDLExportOptions {
    SDLExportOptions::new().use_space_ident().indent_width(2)
}

impl Api {
    pub fn new(query_time: Duration) -> Self {
        let schema = Schema::build(Query::default(), Mutation::default(), Subscription);
        Self {
            schema: schema.extension(budget::Metering).limit_recursive_depth(request::MAX_NESTING).finish(),
            query_time,
            typed: Arc::default(),
            query_threads: Arc::new(Semaphore::new(MAX_QUERY_THREADS)),
        }
    }

    /// Gives what `write` makes of the response. A query ends when this is dropped, and a mutation goes on.
    pub async fn execute<T: Send + 'static>(
        &self,
        session: Arc<Session>,
        request: Request,
        write: impl Fn(Response) -> T + Copy + Send + Sync + 'static,
    ) -> T {
        self.execute_on(self.schema.clone(), Handles::new(session, &request), request, write).await
    }

    /// As [`Self::execute`], on the schema of the kinds as they are now.
    pub async fn execute_typed<T: Send + 'static>(
        &self,
        session: Arc<Session>,
        request: Request,
        write: impl Fn(Response) -> T + Copy + Send + Sync + 'static,
    ) -> T {
        let handles = Handles::new(session, &request);
        match self.typed_schema(handles.viewer()).await {
            Ok(schema) => self.execute_on(schema, handles, request, write).await,
            Err(error) => write(refusal(error)),
        }
    }

    async fn typed_schema(&self, viewer: Arc<Viewer>) -> Result<dynamic::Schema> {
        let kinds = viewer.kinds().await?;
        let last = || self.typed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(typed) = last().as_ref().filter(|typed| Arc::ptr_eq(&typed.kinds, &kinds)) {
            return Ok(typed.schema.clone());
        }
        let typed = compute(move || Ok(TypedSchema { schema: typed::schema(&kinds)?, kinds })).await?;
        Ok(last().insert(typed).schema.clone())
    }

    async fn execute_on<T: Send + 'static>(
        &self,
        schema: impl Executor,
        handles: Handles,
        request: Request,
        write: impl Fn(Response) -> T + Copy + Send + Sync + 'static,
    ) -> T {
        let may_write = request.may_write();
        let respond = async move {
            let budget = budget::Budget::default();
            write(finish(schema.execute(request.into_inner().data(handles).data(budget.clone())).await, &budget))
        };
        let outcome = match may_write {
            true => tokio::spawn(respond).await.map_err(Error::internal),
            false => {
                timeout(self.query_time, self.on_own_thread(respond)).await.unwrap_or_else(|_| Err(self.too_slow()))
            }
        };
        outcome.unwrap_or_else(|error| write(refusal(error)))
    }

    /// A large answer takes seconds to resolve and never pauses. On an async worker it would hold up other requests.
    async fn on_own_thread<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Result<T> {
        let thread = Arc::clone(&self.query_threads).acquire_owned().await.map_err(Error::internal)?;
        let unwanted = CancellationToken::new();
        let _until_dropped = unwanted.clone().drop_guard();
        compute(move || {
            let outcome = Handle::current().block_on(unwanted.run_until_cancelled(work));
            drop(thread);
            outcome.ok_or_else(|| Error::new(Code::Unavailable, "the query was stopped"))
        })
        .await
    }

    pub fn too_slow(&self) -> Error {
        let message = format!("the query took more than {:?}, the server's --max-query-seconds", self.query_time);
        Error::new(Code::LimitExceeded, message)
    }

    /// One response for a query or a mutation, and one for each event of a subscription.
    pub fn stream(&self, session: Arc<Session>, request: Request) -> BoxStream<'static, Response> {
        let api = self.clone();
        let budget = budget::Budget::default();
        if request.kind != OperationType::Subscription {
            return stream::once(async move { api.execute(session, request, |response| response).await }).boxed();
        }
        let handles = Handles::new(session, &request);
        let responses =
            Executor::execute_stream(&self.schema, request.into_inner().data(handles).data(budget.clone()), None);
        let responses = responses.map(move |response| finish(response, &budget)).boxed();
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

fn finish(mut response: Response, budget: &budget::Budget) -> Response {
    if let Err(error) = budget.settle() {
        return refusal(error);
    }
    // Errors from resolvers have a code. The library's own are about the request, and have none.
    for error in &mut response.errors {
        let extensions = error.extensions.get_or_insert_default();
        if extensions.get("code").is_none() {
            extensions.set("code", <&str>::from(Code::InvalidInput));
        }
    }
    response
}

fn ids(ids: Vec<ID>) -> Vec<String> {
    ids.into_iter().map(|id| id.0).collect()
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
