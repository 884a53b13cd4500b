//! The typed API at `/graphql/kinds`, whose schema is made from the kinds.
//!
//! It only parses. A request becomes the same `Question` as in the generic API.

mod arguments;
mod conditions;
mod connection;
mod edges;
mod groups;
mod inputs;
mod mutations;
mod node;
mod roots;
mod scalars;

use std::sync::{Arc, Mutex};

use async_graphql::Pos;
use async_graphql::dynamic::{Field, FieldFuture, FieldValue, Object, ResolverContext, Schema, Type, TypeRef};
use foldhash::HashMap;
use stratigraph_model::{Error, Result, View};
use stratigraph_query::kinds::{Kind, Kinds};
use stratigraph_query::{Binder, Related};
use stratigraph_service::Viewer;

use super::error::library_error;
use super::{metering, request};

/// One kind of a set. Resolvers hold this, as they outlive the making of their schema.
#[derive(Clone)]
struct KindRef {
    kinds: Arc<Kinds>,
    position: usize,
}

/// The view that some field of `Query` reads, for all that is below that field.
struct TypedView {
    viewer: Arc<Viewer>,
    view: Arc<View>,
    binder: Binder,
    /// What follows a CI's ID in an `id`, so that a client's cache keeps views apart. The default view has none.
    id_suffix: String,
    /// What each relation that the query names leads to, by its place in the query. All parents share that.
    relations: Mutex<HashMap<Pos, Arc<Related>>>,
}

pub fn schema(kinds: &Arc<Kinds>) -> Result<Schema> {
    let mut query =
        Object::new("Query").description("Reads CIs by their kinds. All fields of one request see the same moment.");
    let mut mutation = Object::new("Mutation").description("Writes corrections. Each field is one changeset.");
    let names: async_graphql::Value = kinds.specs.keys().map(String::as_str).collect();
    let list_kinds = Field::new("kinds", TypeRef::named_nn_list_nn(TypeRef::STRING), move |_| {
        FieldFuture::from_value(Some(names.clone()))
    });
    query = query.field(list_kinds.description("The names of the kinds."));

    let mut types: Vec<Type> = scalars::types();
    types.extend([arguments::as_of_type(), connection::page_info_type(), node::origin_type()]);
    for position in 0..kinds.all.len() {
        let kind = KindRef { kinds: Arc::clone(kinds), position };
        query = query.field(roots::one(&kind)).field(roots::list(&kind)).field(groups::root(&kind));
        mutation = mutation.field(mutations::create(&kind)).field(mutations::update(&kind));
        types.push(node::object(&kind));
        types.extend((0..kind.relations.len()).flat_map(|relation| edges::types(&kind, relation)));
        types.extend(
            connection::types(&kind.names.kind).into_iter().chain(inputs::types(&kind)).chain(groups::types(&kind)),
        );
    }
    let builder = match kinds.all.is_empty() {
        true => Schema::build("Query", None, None),
        false => Schema::build("Query", Some("Mutation"), None).register(mutation),
    };
    let builder = types.into_iter().fold(builder.register(query), |builder, each| builder.register(each));
    builder.extension(metering::Metering).limit_recursive_depth(request::MAX_NESTING).finish().map_err(Error::internal)
}

impl std::ops::Deref for KindRef {
    type Target = Kind;

    fn deref(&self) -> &Kind {
        &self.kinds.all[self.position]
    }
}

impl KindRef {
    /// Whether it has no field or relation of this name, which the API may then give a meaning.
    fn leaves_free(&self, name: &str) -> bool {
        self.field(name).is_none() && self.relation(name).is_none()
    }

    fn other(&self, position: usize) -> Self {
        Self { kinds: Arc::clone(&self.kinds), position }
    }
}

/// A field whose value is at hand in its parent, which is a `P`.
fn plain_field<P: 'static>(
    name: &str,
    kind: TypeRef,
    description: &str,
    get: impl for<'a> Fn(&'a P) -> Option<FieldValue<'a>> + Send + Sync + 'static,
) -> Field {
    Field::new(name, kind, move |ctx| FieldFuture::Value(ctx.parent_value.downcast_ref().and_then(&get)))
        .description(description)
}

fn value<'a>(value: impl Into<async_graphql::Value>) -> Option<FieldValue<'a>> {
    Some(FieldValue::value(value))
}

/// A field's value that must be waited for, and whose error has a code.
fn later<'a, T: Into<FieldValue<'a>> + Send>(
    value: impl Future<Output = Result<Option<T>>> + Send + 'a,
) -> FieldFuture<'a> {
    FieldFuture::new(async { value.await.map_err(library_error) })
}

/// For a nullable field. The library would null all of `data`, and not just this field.
fn null_on_error<'a>(ctx: &ResolverContext, outcome: Result<Option<FieldValue<'a>>>) -> Option<FieldValue<'a>> {
    outcome.unwrap_or_else(|error| {
        ctx.add_error(ctx.set_error_path(library_error(error).into_server_error(ctx.item.pos)));
        None
    })
}
