//! Resolves the objects of which a long page has thousands, without the library's machinery for each field.
//!
//! The library boxes every field, looks its type up by name for the extensions, and joins the results. That takes
//! several times as long as most of our resolvers. Nothing is lost by going in order, as [`metering`](super::metering)
//! lets only one object at each depth run anyway.
//!
//! To the schema and in an answer, each wrapper here is the type that it wraps. It leaves to the library any selection
//! that has a directive or a field twice, and the answer to a write, which is metered by rules of its own.

use std::borrow::Cow;

use async_graphql::indexmap::IndexMap;
use async_graphql::parser::types::{Field, OperationType, Selection, SelectionSet};
use async_graphql::registry::Registry;
use async_graphql::resolver_utils::ContainerType;
use async_graphql::{ContextSelectionSet, Name, OutputType, Positioned, ServerResult, Value};
use futures_util::future::BoxFuture;
use smallvec::SmallVec;
use stratigraph_model::Budget;

use super::handles::Handles;
use super::library_error;
use super::metering::bytes_of_field;

const TYPENAME: &str = "__typename";

/// Runs the resolvers of its fields one after another.
pub struct InOrder<T>(pub T);

/// Runs no resolver at all, if each selected field is [`InMemory`].
pub struct AtOnce<T>(pub T);

pub trait InMemory: OutputType {
    /// What the field's resolver would give, or `None` if that has to run. It adds its inner fields' size to `bytes`.
    fn field(&self, field: &Field, bytes: &mut usize) -> Option<Value>;
}

/// What a selection asks of an object.
struct Selected<'a> {
    fields: Fields<'a>,
    /// One for each field, which is null at first.
    members: IndexMap<Name, Value>,
}

type Fields<'a> = SmallVec<[&'a Positioned<Field>; 8]>;

impl<T: ContainerType> OutputType for InOrder<T> {
    fn type_name() -> Cow<'static, str> {
        T::type_name()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        T::create_type_info(registry)
    }

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        match budget_of_query(ctx).zip(Selected::of::<T>(&ctx.item.node)) {
            Some((budget, selected)) => self.fill(selected, ctx, budget).await,
            None => by_the_library(&self.0, ctx, field).await,
        }
    }
}

impl<T: ContainerType> InOrder<T> {
    /// It is boxed because types lead to each other, as a CI and a relation do.
    fn fill<'a, 'q: 'a>(
        &'a self,
        Selected { fields, mut members }: Selected<'q>,
        ctx: &'a ContextSelectionSet<'_>,
        budget: &'a Budget,
    ) -> BoxFuture<'a, ServerResult<Value>> {
        Box::pin(async move {
            for (field, value) in fields.iter().zip(members.values_mut()) {
                if field.node.name.node == TYPENAME {
                    *value = T::type_name().into_owned().into();
                    continue;
                }
                *value = self.0.resolve_field(&ctx.with_field(field)).await?.unwrap_or_default();
                spend(budget, bytes_of_field(&field.node, value), field)?;
            }
            Ok(Value::Object(members))
        })
    }
}

impl<T: InMemory> OutputType for AtOnce<T> {
    fn type_name() -> Cow<'static, str> {
        T::type_name()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        T::create_type_info(registry)
    }

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        let mut bytes = 0;
        if let Some(budget) = budget_of_query(ctx)
            && let Some(object) = object_at_once(&self.0, &ctx.item.node, &mut bytes)
        {
            return spend(budget, bytes, field).map(|()| object);
        }
        by_the_library(&self.0, ctx, field).await
    }
}

/// Adds the size of the object's fields to `bytes`.
pub fn object_at_once<T: InMemory>(object: &T, set: &SelectionSet, bytes: &mut usize) -> Option<Value> {
    let Selected { fields, mut members } = Selected::of::<T>(set)?;
    for (field, value) in fields.iter().zip(members.values_mut()) {
        if field.node.name.node == TYPENAME {
            *value = T::type_name().into_owned().into();
            continue;
        }
        *value = object.field(&field.node, bytes)?;
        *bytes += bytes_of_field(&field.node, value);
    }
    Some(Value::Object(members))
}

/// It is boxed, so that the usual way does not pay for the size of its future.
fn by_the_library<'a>(
    object: &'a impl OutputType,
    ctx: &'a ContextSelectionSet<'_>,
    field: &'a Positioned<Field>,
) -> BoxFuture<'a, ServerResult<Value>> {
    Box::pin(object.resolve(ctx, field))
}

fn budget_of_query<'a>(ctx: &ContextSelectionSet<'a>) -> Option<&'a Budget> {
    let handles = ctx.data_unchecked::<Handles>();
    (handles.kind == OperationType::Query).then(|| handles.session().budget())
}

fn spend(budget: &Budget, bytes: usize, field: &Positioned<Field>) -> ServerResult<()> {
    budget.spend(bytes).map_err(|refusal| {
        // A field that may be null would swallow the error, and the others would go on.
        budget.end(refusal.clone());
        library_error(refusal).into_server_error(field.pos)
    })
}

impl<'a> Selected<'a> {
    /// `None` if it is left to the library.
    fn of<T: OutputType>(set: &'a SelectionSet) -> Option<Self> {
        let mut fields = Fields::new();
        gather(set, &T::type_name(), &mut fields)?;
        let keys = fields.iter().map(|field| field.node.response_key().node.clone());
        let members: IndexMap<Name, Value> = keys.map(|key| (key, Value::Null)).collect();
        (members.len() == fields.len()).then_some(Self { fields, members })
    }
}

fn gather<'a>(set: &'a SelectionSet, type_name: &str, fields: &mut Fields<'a>) -> Option<()> {
    for selection in set.items.iter().map(|selection| &selection.node) {
        match selection {
            _ if !selection.directives().is_empty() => return None,
            Selection::Field(field) => fields.push(field),
            Selection::InlineFragment(Positioned { node: fragment, .. })
                if fragment.type_condition.as_ref().is_none_or(|it| it.node.on.node == type_name) =>
            {
                gather(&fragment.selection_set.node, type_name, fields)?;
            }
            Selection::InlineFragment(_) | Selection::FragmentSpread(_) => return None,
        }
    }
    Some(())
}
