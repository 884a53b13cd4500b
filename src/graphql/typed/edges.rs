//! A relation that has fields: they stand on its edges, and in their filter.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;

use async_graphql::dynamic::{Field, FieldValue, InputObject, Type, TypeRef};
use stratigraph_query::StatedRelation;
use stratigraph_query::kinds::KindRelation;
use stratigraph_query::question::NODE;

use super::arguments::described;
use super::connection::{self, Edge};
use super::node::Node;
use super::{KindRef, inputs, plain_field, scalars, value};

pub const SOME_EDGE: &str = "someEdge";
pub const NO_EDGE: &str = "noEdge";
pub const WHERE_EDGE: &str = "whereEdge";

/// A place among the ends of a relation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EndCursor {
    pub ci: i64,
    /// How many earlier edges lead to the same CI.
    pub repeat: usize,
}

/// Those of one relation, if it has fields.
pub fn types(kind: &KindRef, position: usize) -> Vec<Type> {
    let relation = &kind.relations[position];
    if relation.fields.is_empty() {
        return Vec::new();
    }
    let name = |suffix: &str| kind.names.of_relation(&relation.name, suffix);
    let target = kind.other(relation.target);

    let key =
        plain_field("key", TypeRef::named(TypeRef::STRING), "What tells it from others to that CI.", |it: &Edge| {
            value(it.relation.as_ref()?.edge.key()?)
        });
    let fields = (0..relation.fields.len()).map(|field| edge_field(kind, position, field));
    let edge =
        fields.fold(connection::edge_type(&name("Edge"), &target.names.kind).field(key), |it, each| it.field(each));

    let edge_filter = || TypeRef::named(name("EdgeFilter"));
    let relation_filter = inputs::relation_filter(&name("RelationFilter"), &target)
        .field(described(SOME_EDGE, edge_filter(), "At least one of the relations meets this."))
        .field(described(NO_EDGE, edge_filter(), "None of the relations meets this."));

    let connection = (!relation.is_one).then(|| connection::list_type(&name("Connection"), &edge, &target.names.kind));
    let always = [edge.into(), filter(&name("EdgeFilter"), relation, &target).into(), relation_filter.into()];
    always.into_iter().chain(connection.map(Type::from)).collect()
}

fn edge_field(kind: &KindRef, relation: usize, position: usize) -> Field {
    let own = &kind.relations[relation].fields[position];
    let owner = kind.clone();
    let read = move |edge: &Edge| -> Option<FieldValue<'static>> {
        let stated: &Arc<StatedRelation> = edge.relation.as_ref()?;
        edge.node.downcast_ref::<Node>()?.read(&owner.relations[relation].fields[position], &stated.state)
    };
    let description = own.spec.description.as_deref().unwrap_or("A field of the relation.");
    plain_field(&own.name, scalars::type_of(own), description, move |edge: &Edge| read(edge))
}

fn filter(name: &str, relation: &KindRelation, target: &KindRef) -> InputObject {
    let node = described(NODE, TypeRef::named(target.names.with("Filter")), "A condition on the CI to which it leads.");
    inputs::filter_of_fields(name, &relation.fields).field(node)
}

/// The first edge to a CI has the cursor that the CI has in any other list.
impl fmt::Display for EndCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.repeat == 0 { write!(f, "{}", self.ci) } else { write!(f, "{}.{}", self.ci, self.repeat) }
    }
}

impl FromStr for EndCursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (ci, repeat) = text.split_once('.').unwrap_or((text, "0"));
        Ok(Self { ci: ci.parse()?, repeat: repeat.parse()? })
    }
}
