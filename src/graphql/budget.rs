//! Stops a request whose answer grows too large.
//!
//! The cost is counted while fields are resolved. An estimate from the query would have to assume
//! that every page is full, and would refuse ordinary requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use async_graphql::extensions::{Extension, ExtensionContext, ExtensionFactory, NextResolve, ResolveInfo};
use async_graphql::{PathSegment, QueryPathNode, QueryPathSegment, ServerError, ServerResult, Value};
use stratigraph_model::{Code, Error, Result};

/// A field or list item costs 1, and text 1 more for each [`BYTES_PER_UNIT`].
const MAX_COST: i64 = 2_000_000;
const BYTES_PER_UNIT: usize = 256;

/// What one request may still spend.
#[derive(Clone)]
pub struct Budget(Arc<AtomicI64>);

pub struct Metering;

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(AtomicI64::new(MAX_COST)))
    }
}

impl Budget {
    /// Makes room for items whose number the caller's own payload has set.
    pub fn allow_items(&self, count: usize) {
        self.0.fetch_add(count as i64 * 16, Ordering::Relaxed);
    }

    /// Ends one answer. The next, of a subscription, starts afresh.
    pub fn settle(&self) -> Result<()> {
        let outcome = self.check();
        self.0.store(MAX_COST, Ordering::Relaxed);
        outcome
    }

    fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) >= 0 {
            return Ok(());
        }
        let message = "the answer would have more than 2,000,000 fields; ask for smaller pages or less nesting";
        Err(Error::new(Code::LimitExceeded, message))
    }

    fn spend(&self, cost: usize) -> ServerResult<()> {
        self.0.fetch_sub(cost as i64, Ordering::Relaxed);
        self.check().map_err(|error| ServerError::new(error.to_string(), None))
    }
}

impl ExtensionFactory for Metering {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Self)
    }
}

#[async_graphql::async_trait::async_trait]
impl Extension for Metering {
    async fn resolve(
        &self,
        ctx: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let budget = ctx.data_unchecked::<Budget>();
        let field = info.field;
        budget.spend(1)?;
        let place = *info.path_node;
        let value = next.run(ctx, info).await.map_err(|error| with_path(error, place))?;
        if let Some(leaf) = value.as_ref().filter(|_| field.selection_set.node.items.is_empty()) {
            budget.spend(bytes(leaf) / BYTES_PER_UNIT)?;
        }
        Ok(value)
    }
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
