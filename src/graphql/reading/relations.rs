//! Relations, whether layers state them or links derive them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use async_graphql::{Object, SimpleObject};
use futures_util::future::try_join_all;
use stratigraph_model::{CiId, Edge, EdgeName};
use stratigraph_query::Derivation;
use stratigraph_service::RelationView;

use super::attributes::{Attribute, Holder};
use super::cis::Ci;
use crate::graphql::in_order::{AtOnce, InOrder};
use crate::graphql::objects::Layer;
use crate::graphql::{FieldResult, Nullable, nullable};

pub struct Relation(pub RelationView);

/// How a kind has derived a relation from a value.
#[derive(SimpleObject)]
struct Link {
    /// The kind that has the link.
    kind: String,
    /// The name of that relation in the kind.
    relation: String,
    /// The value that has found the other CI.
    value: String,
    /// The layer of that value.
    layer: Layer,
}

/// A directed tie between two CIs.
#[Object]
impl Relation {
    /// The CI at which it starts.
    async fn from(&self) -> InOrder<Ci> {
        InOrder(Ci(self.0.from.clone()))
    }

    /// What it says, such as `runs_on`.
    async fn predicate(&self) -> &str {
        self.0.found().edge.predicate()
    }

    /// The CI at which it ends.
    async fn to(&self) -> InOrder<Ci> {
        InOrder(Ci(self.0.to.clone()))
    }

    /// What tells it from other relations with the same ends and predicate. Most have none.
    async fn key(&self) -> Option<&str> {
        self.0.found().edge.key()
    }

    /// The layers of the view that state it. There are none if only a link gives it.
    async fn layers(&self) -> FieldResult<Vec<Layer>> {
        let keys = self.0.found().state().layered_records().map(|(key, _)| key);
        Ok(try_join_all(keys.map(|key| Layer::by_key(&self.0.from.batch.viewer, key))).await?)
    }

    /// Null unless a kind derives it from a value.
    async fn link(&self) -> Nullable<Link> {
        let Derivation { link, value, layer } = self.0.found().derivation.clone()?;
        nullable(async {
            let layer = Layer::by_key(&self.0.from.batch.viewer, layer).await?;
            Ok(Some(Link { kind: link.kind.clone(), relation: link.relation.clone(), value, layer }))
        })
        .await
    }

    /// Its visible attributes, in order of name.
    async fn attributes(
        &self,
        #[graphql(desc = "Only these.")] names: Option<Vec<String>>,
    ) -> FieldResult<Vec<AtOnce<Attribute>>> {
        Ok(self.holder().visible_attributes(names).await?)
    }

    /// One attribute, or null if it is missing or masked.
    async fn attribute(&self, #[graphql(desc = "The attribute's name.")] name: String) -> Nullable<AtOnce<Attribute>> {
        nullable(self.holder().visible_attribute(&name)).await
    }
}

impl Relation {
    fn holder(&self) -> Holder {
        Holder::Relation(Arc::new(self.0.clone()))
    }
}

#[derive(Clone)]
pub struct EdgeCursor(pub Edge);

impl fmt::Display for EdgeCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.0.from.0, self.0.name, self.0.to.0)
    }
}

impl FromStr for EdgeCursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (from, rest) = text.split_once('-').unwrap_or_default();
        let (name, to) = rest.rsplit_once('-').unwrap_or_default();
        Ok(Self(Edge { from: CiId(from.parse()?), name: EdgeName::read(name), to: CiId(to.parse()?) }))
    }
}
