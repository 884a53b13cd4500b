//! The GraphQL API, one file a topic. Resolvers convert and delegate to a [`Session`].
//!
//! Doc comments on the types here are the descriptions in `schema.graphql`.

#![allow(clippy::too_many_arguments, reason = "a resolver's arguments are those of its field")]

mod budget;
mod changesets;
mod cis;
mod connection;
mod edit;
mod enums;
mod files;
mod filter;
mod forget;
#[cfg(test)]
mod fuzz;
mod history;
mod ingest;
mod input;
mod integrations;
mod issues;
mod layers;
mod merge;
mod payload;
mod reconcile;
mod request;
mod runs;
mod seen;
mod subscription;
mod survey;
#[cfg(test)]
mod tests;
mod tokens;
mod traverse;
mod values;

use std::sync::Arc;
use std::time::Duration;

use async_graphql::parser::types::OperationType;

use async_graphql::{Context, ErrorExtensions, Executor, ID, MergedObject, Pos, Response, SDLExportOptions, Schema};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::time::timeout;

pub use request::{Request, RequestBody};
use subscription::Subscription;

use crate::model::{Code, Error, Result};
use crate::service::Session;

/// Reads layers, CIs and their history. All fields of one request see the same moment.
#[derive(Default, MergedObject)]
struct Query(
    layers::LayerQuery,
    cis::CiQuery,
    traverse::TraversalQuery,
    survey::SurveyQuery,
    history::HistoryQuery,
    changesets::ChangesetQuery,
    issues::IssueQuery,
    runs::RunQuery,
    files::ContextQuery,
    integrations::IntegrationQuery,
    tokens::TokenQuery,
);

/// Writes to layers. Each field is one transaction.
#[derive(Default, MergedObject)]
struct Mutation(
    layers::LayerMutation,
    ingest::IngestMutation,
    runs::RunMutation,
    edit::EditMutation,
    merge::MergeMutation,
    reconcile::ReconcileMutation,
    seen::ExpiryMutation,
    forget::ForgetMutation,
    files::FileMutation,
    integrations::IntegrationMutation,
    tokens::TokenMutation,
);

#[derive(Clone)]
pub struct Api {
    schema: Schema<Query, Mutation, Subscription>,
    /// A mutation has no such limit: it is carried out even if nobody waits for it.
    query_time: Duration,
}

/// The text of `schema.graphql`.
pub fn sdl() -> String {
    let options = SDLExportOptions::new().prefer_single_line_descriptions().use_space_ident().indent_width(2);
    Api::new(Duration::MAX).schema.sdl_with_options(options)
}

impl Api {
    pub fn new(query_time: Duration) -> Self {
        let schema = Schema::build(Query::default(), Mutation::default(), Subscription);
        Self {
            schema: schema.extension(budget::Metering).limit_recursive_depth(request::MAX_NESTING).finish(),
            query_time,
        }
    }

    pub async fn execute(&self, session: Arc<Session>, request: Request) -> Response {
        let (budget, limit) = (
            budget::Budget::default(),
            if request.kind == OperationType::Query { self.query_time } else { Duration::MAX },
        );
        let too_slow = || {
            Error::new(
                Code::LimitExceeded,
                format_args!("the query took more than {limit:?}, the server's --max-query-seconds"),
            )
        };
        let response =
            timeout(limit, self.schema.execute(request.into_inner().data(session).data(budget.clone()))).await;
        response.map_or_else(|_| refusal(too_slow()), |response| finish(response, &budget))
    }

    /// One response for a query or a mutation, and one for each event of a subscription.
    pub fn stream(&self, session: Arc<Session>, request: Request) -> BoxStream<'static, Response> {
        let (api, budget) = (self.clone(), budget::Budget::default());
        if request.kind != OperationType::Subscription {
            return stream::once(async move { api.execute(session, request).await }).boxed();
        }
        let responses =
            Executor::execute_stream(&self.schema, request.into_inner().data(session).data(budget.clone()), None);
        responses.map(move |response| finish(response, &budget)).boxed()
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

/// The response to a request that cannot be run.
pub fn refusal(error: Error) -> Response {
    let mut error = async_graphql::Error::from(error).into_server_error(Pos::default());
    error.locations.clear();
    Response::from_errors(vec![error])
}

impl From<Error> for async_graphql::Error {
    fn from(Error { code, message }: Error) -> Self {
        Self::new(message).extend_with(|_, extensions| extensions.set("code", <&str>::from(code)))
    }
}

fn session<'a>(ctx: &Context<'a>) -> &'a Arc<Session> {
    ctx.data_unchecked()
}

fn ids(ids: Vec<ID>) -> Vec<String> {
    ids.into_iter().map(|id| id.0).collect()
}

/// The type of a nullable field that can fail. With `Result<Option<T>>`, the library would null all
/// of `data` and not just this field.
type Nullable<T> = Option<Result<T>>;

async fn nullable<T>(resolve: impl Future<Output = Result<Option<T>>>) -> Nullable<T> {
    resolve.await.transpose()
}
