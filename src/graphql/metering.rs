//! Makes an answer draw on its request's budget, field by field.
//!
//! An estimate from the query would have to assume that every page is full, and would refuse ordinary requests.
//!
//! Left alone, the library begins all items of a list at once, and all of theirs, and each that waits for the database
//! holds kilobytes. Nothing is gained by that, as the first item loads for all. So only one object or list at each depth
//! is resolved at a time, and a request holds little more than its answer so far.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use async_graphql::extensions::{Extension, ExtensionContext, ExtensionFactory, NextExecute, NextResolve, ResolveInfo};
use async_graphql::parser::types::{Field, OperationType, Selection, SelectionSet};
use async_graphql::{PathSegment, QueryPathNode, QueryPathSegment, Response, ServerError, ServerResult, Value};
use stratigraph_model::{Budget, Code, Error, Result};
use stratigraph_service::Session;
use tokio::sync::{Mutex, MutexGuard};

use super::handles::Handles;
use super::library_error;
use super::request::MAX_NESTING;

/// What a field or a list's item takes in an answer, without its text.
const FIELD_BYTES: usize = 96;
const TYPENAME_BYTES: usize = 16;
/// Each level of a query can be a list.
const MAX_DEPTH: usize = 2 * (MAX_NESTING + 1);

pub struct Metering;

/// For one request.
struct Meter {
    turns: [Mutex<()>; MAX_DEPTH],
    /// When the first field of a mutation began.
    first_write: OnceLock<Instant>,
    /// One for each list in the answer to a write that was left empty.
    cut_lists: Mutex<Vec<ServerError>>,
}

/// Refuses a page at once if its items could not even have the fields that `list` is sure to ask of them.
pub fn foresee(budget: &Budget, list: &Field, items: usize) -> Result<()> {
    let is_sure =
        |selection: &&Selection| matches!(selection, Selection::Field(field) if field.node.directives.is_empty());
    let fields = list.selection_set.node.items.iter().map(|selection| &selection.node).filter(is_sure).count();
    budget.check_room(items * fields * FIELD_BYTES).inspect_err(|refusal| budget.end(refusal.clone()))
}

impl ExtensionFactory for Metering {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Meter {
            turns: std::array::from_fn(|_| Mutex::default()),
            first_write: OnceLock::new(),
            cut_lists: Mutex::default(),
        })
    }
}

#[async_graphql::async_trait::async_trait]
impl Extension for Meter {
    async fn execute(&self, ctx: &ExtensionContext<'_>, operation: Option<&str>, next: NextExecute<'_>) -> Response {
        let mut response = next.run(ctx, operation).await;
        response.errors.append(&mut *self.cut_lists.lock().await);
        response
    }

    /// An error in a list that cannot be null would null all of `data`, and a write that was stored would look as if it
    /// had failed. So such a list is left empty, with its error.
    ///
    /// The rest of the answer then gets a new budget. Later lists are left empty too, or each could use up another.
    async fn resolve(
        &self,
        ctx: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let handles = ctx.data_unchecked::<Handles>();
        let place = *info.path_node;
        let is_outermost_list = || {
            let mut steps = place.parents().chain([&place]);
            info.return_type.starts_with('[') && steps.all(|it| matches!(it.segment, QueryPathSegment::Name(_)))
        };
        if handles.kind != OperationType::Mutation || place.parent.is_none() || !is_outermost_list() {
            return self.metered(ctx, info, next).await;
        }
        let position = info.field.name.pos;
        let budget = handles.session().budget();
        let cause = if self.cut_lists.lock().await.is_empty() {
            let outcome = Box::pin(self.metered(ctx, info, next)).await;
            if outcome.is_ok() {
                return outcome;
            }
            // An error that has not ended the budget is the list's own, and is passed on.
            let Err(cause) = budget.check() else { return outcome };
            handles.session().restart();
            cause
        } else {
            Error::new(Code::LimitExceeded, "an earlier list in it has used up the request's budget")
        };
        let error = with_path(library_error(after_write(&cause)).into_server_error(position), place);
        self.cut_lists.lock().await.push(error);
        Ok(Some(Value::List(Vec::new())))
    }
}

impl Meter {
    async fn metered(
        &self,
        ctx: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let handles = ctx.data_unchecked::<Handles>();
        let budget = handles.session().budget();
        let field = info.field;
        let place = *info.path_node;
        let depth = place.parents().count();
        let is_leaf = field.selection_set.node.items.is_empty();
        let is_list = info.return_type.starts_with('[');
        let follows_write = depth > 0 && handles.kind == OperationType::Mutation;
        if follows_write {
            handles.session().note_write();
        }
        let refuse = |refusal: Error| {
            // A field that may be null would swallow the error, and the others would go on.
            budget.end(refusal.clone());
            let refusal = if follows_write { after_write(&refusal) } else { refusal };
            let error = library_error(refusal).into_server_error(field.name.pos);
            with_path(error, place)
        };

        if depth == 0 && handles.kind == OperationType::Mutation {
            self.begin_write(handles.session()).map_err(refuse)?;
        }
        let _turn = if is_leaf { None } else { self.turn_at(depth).await };
        budget.spend(key_bytes(field) + typename_bytes(&field.selection_set.node)).map_err(refuse)?;
        // A query is timed as a whole. A write is not, but what is read for its answer is.
        let value = if depth == 1 && !is_leaf && handles.kind != OperationType::Query {
            Box::pin(handles.session().timed(next.run(ctx, info))).await.map_err(refuse)?
        } else {
            next.run(ctx, info).await
        };
        let value = value.map_err(|error| with_path(error, place))?;
        // The items of a list have been counted as they were resolved, but not those within a `JSON`.
        if let Some(leaf) = value.as_ref().filter(|_| is_leaf && !is_list) {
            budget.spend(bytes(leaf) - size_of::<Value>()).map_err(refuse)?;
        }
        Ok(value)
    }

    /// A write that has begun is never stopped, but no further one begins once the request's time is up.
    fn begin_write(&self, session: &Session) -> Result<()> {
        let is_first = self.first_write.set(Instant::now()).is_ok();
        if is_first || self.first_write.get().is_some_and(|began| began.elapsed() <= session.time_left()) {
            return Ok(());
        }
        let message = "the mutations before this one took all of the server's --max-query-seconds; send it by itself";
        Err(Error::new(Code::LimitExceeded, message))
    }

    async fn turn_at(&self, depth: usize) -> Option<MutexGuard<'_, ()>> {
        let turn = self.turns.get(depth)?;
        match turn.try_lock() {
            Ok(guard) => Some(guard),
            Err(_) => Some(Box::pin(turn.lock()).await),
        }
    }
}

/// What a field with this value adds to an answer. Its own fields count by themselves, but for `__typename`.
pub fn bytes_of_field(field: &Field, value: &Value) -> usize {
    let selections = &field.selection_set.node;
    let is_leaf = selections.items.is_empty();
    let of_text = if is_leaf { bytes(value) - size_of::<Value>() } else { 0 };
    key_bytes(field) + typename_bytes(selections) + of_text
}

fn key_bytes(field: &Field) -> usize {
    FIELD_BYTES + field.response_key().node.len()
}

/// The library answers `__typename` without telling an extension.
fn typename_bytes(set: &SelectionSet) -> usize {
    let bytes = |selection: &Selection| match selection {
        Selection::Field(field) if field.node.name.node == "__typename" => key_bytes(&field.node) + TYPENAME_BYTES,
        Selection::InlineFragment(fragment) => typename_bytes(&fragment.node.selection_set.node),
        _ => 0,
    };
    set.items.iter().map(|selection| bytes(&selection.node)).sum()
}

/// Its caller must not take this for a write that has failed.
fn after_write(refusal: &Error) -> Error {
    Error::new(
        Code::LimitExceeded,
        format_args!("the mutation was carried out, but not all of its answer, as {refusal}"),
    )
}

/// The library gives none to the errors of a dynamic schema.
fn with_path(mut error: ServerError, place: QueryPathNode) -> ServerError {
    if error.path.is_empty() {
        let segment = |node: &QueryPathNode| match node.segment {
            QueryPathSegment::Name(name) => PathSegment::Field(name.to_owned()),
            QueryPathSegment::Index(index) => PathSegment::Index(index),
        };
        error.path = std::iter::once(&place).chain(place.parents()).map(segment).collect();
        error.path.reverse();
    }
    error
}

fn bytes(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::List(items) => items.iter().map(bytes).sum(),
            Value::Object(members) => members.iter().map(|(name, member)| name.len() + bytes(member)).sum(),
            _ => 0,
        }
}
