//! A kind's CIs in groups.

use async_graphql::dynamic::{Enum, Field, FieldValue, Object, ResolverContext, Type, TypeRef};
use async_graphql::{Name, Number, Value};
use indexmap::IndexMap;
use itertools::Itertools;
use stratigraph_model::{Code, Error, Offset, OwnedValue, Result};
use stratigraph_query::kinds::{KindField, KindRelation};
use stratigraph_query::{self as query, FieldType, GroupKey, Grouping};

use super::arguments::{argument, described, list, paging, with_paging, with_view};
use super::{KindRef, TypedView, conditions, connection, later, plain_field, scalars, value};
use crate::graphql::reading::filter::MAX_SELECTORS;
use crate::graphql::viewer;

/// The values of some fields, by name.
type Values = IndexMap<Name, Value>;

#[derive(Default)]
struct Group {
    key: Values,
    count: usize,
    sum: Values,
    avg: Values,
    min: Values,
    max: Values,
}

/// A field by which CIs can be grouped: one of their own, or one of the CI to which a `one` relation leads.
struct Key<'a> {
    name: String,
    field: &'a KindField,
    through: Option<&'a KindRelation>,
}

fn keys(kind: &KindRef) -> impl Iterator<Item = Key<'_>> {
    let own = kind.fields.iter().map(|field| Key { name: field.name.clone(), field, through: None });
    let related = kind.relations.iter().filter(|relation| relation.is_one).flat_map(|relation| {
        let fields = kind.kinds.all[relation.target].fields.iter();
        fields.map(move |field| Key {
            name: format!("{}_{}", relation.name, field.name),
            field,
            through: Some(relation),
        })
    });
    own.chain(related)
}

/// The fields that have a least and a greatest value.
fn ordered(kind: &KindRef) -> impl Iterator<Item = &KindField> {
    kind.fields
        .iter()
        .filter(|field| !field.spec.list && !matches!(field.spec.kind, FieldType::Boolean | FieldType::Json))
}

pub fn types(kind: &KindRef) -> Vec<Type> {
    let names = &kind.names;
    let of_values = |name: &str, output: TypeRef| {
        let key = Name::new(name);
        plain_field(name, output, "The value for this field.", move |values: &Values| {
            value(values.get(&key).filter(|it| **it != Value::Null)?.clone())
        })
    };
    let object = |suffix: &str, description: &str, fields: Vec<Field>| -> Type {
        fields.into_iter().fold(Object::new(names.with(suffix)).description(description), Object::field).into()
    };
    let part = |name: &str, suffix: &str, description: &str, get: fn(&Group) -> &Values| {
        plain_field(name, TypeRef::named_nn(names.with(suffix)), description, move |group: &Group| {
            Some(FieldValue::borrowed_any(get(group)))
        })
    };
    let mut group = vec![
        part("key", "GroupKey", "What its CIs share. The fields that are not in `by` are null.", |group| &group.key),
        plain_field("count", TypeRef::named_nn(TypeRef::INT), "How many CIs it has.", |group: &Group| {
            value(group.count)
        }),
        part("min", "Extremes", "The least values.", |group| &group.min),
        part("max", "Extremes", "The greatest values.", |group| &group.max),
    ];
    let mut types = vec![
        Enum::new(names.with("GroupBy"))
            .description("A field, or after `_` that of a related CI.")
            .items(keys(kind).map(|key| key.name))
            .into(),
        object(
            "GroupKey",
            "What a group's CIs share.",
            keys(kind).map(|key| of_values(&key.name, scalars::type_of(key.field))).collect(),
        ),
        object(
            "Extremes",
            "One value of each field.",
            ordered(kind).map(|it| of_values(&it.name, scalars::type_of(it))).collect(),
        ),
    ];
    let numbers = ordered(kind).filter(|field| field.spec.kind.is_number());
    let numbers = numbers.map(|field| of_values(&field.name, TypeRef::named(TypeRef::FLOAT))).collect_vec();
    if !numbers.is_empty() {
        types.push(object("Sums", "One number for each field.", numbers));
        group.push(part("sum", "Sums", "The sums.", |group| &group.sum));
        group.push(part("avg", "Sums", "The averages, over the CIs that have a value.", |group| &group.avg));
    }
    types.push(object("Group", "The CIs that have the same values of some fields.", group));
    types.extend(connection::types(&names.with("Group")));
    types
}

pub fn root(kind: &KindRef) -> Field {
    let owner = kind.clone();
    let field = Field::new(&kind.names.groups, TypeRef::named_nn(kind.names.with("GroupConnection")), move |ctx| {
        let kind = owner.clone();
        later(async move { Ok(Some(resolve(&ctx, &kind).await?)) })
    });
    let field = field
        .argument(described(
            "by",
            TypeRef::named_nn_list(kind.names.with("GroupBy")),
            "Without any, all CIs are one group.",
        ))
        .argument(described("where", TypeRef::named(kind.names.with("Filter")), "Only the CIs that meet this."))
        .argument(described(
            "largestFirst",
            TypeRef::named(TypeRef::BOOLEAN),
            "Puts the groups with the most CIs first.",
        ));
    with_paging(with_view(field)).description("The CIs of this kind in groups, by default in the order of their keys.")
}

async fn resolve<'a>(ctx: &ResolverContext<'_>, kind: &KindRef) -> Result<FieldValue<'a>> {
    let paging = paging::<Offset>(ctx)?;
    let typed_view = TypedView::of(ctx, viewer(ctx)).await?;
    let given = argument(ctx, "by");
    if list(&given).len() > MAX_SELECTORS {
        return Err(Error::new(Code::LimitExceeded, format_args!("it has more than {MAX_SELECTORS} fields")).at("by"));
    }
    let by = list(&given).iter().filter_map(|name| keys(kind).find(|key| *name == key.name)).collect_vec();
    let of = ordered(kind).filter(|field| is_summed_up(ctx, &field.name)).collect_vec();
    let group_key = |key: &Key| GroupKey {
        selector: key.field.selector(&typed_view.layers),
        through: key.through.map(|relation| kind.kinds.related(relation, &typed_view.layers)),
    };
    let grouping = Grouping {
        filter: Some(conditions::filter(kind, &argument(ctx, "where"), &typed_view)?),
        by: by.iter().map(group_key).collect(),
        of: of.iter().map(|field| field.selector(&typed_view.layers)).collect(),
        is_largest_first: argument(ctx, "largestFirst") == true,
    };
    let found = typed_view.viewer.groups(&typed_view.view, grouping, paging.page()).await?;
    let groups = found.map(|group| Group::new(group, &by, &of));
    Ok(connection::page(&paging, paging.number(groups)))
}

/// Whether the query asks for any aggregate of the field.
fn is_summed_up(ctx: &ResolverContext, field: &str) -> bool {
    let places = [ctx.look_ahead().field("nodes"), ctx.look_ahead().field("edges").field("node")];
    places
        .iter()
        .cartesian_product(["sum", "avg", "min", "max"])
        .any(|(group, part)| group.field(part).field(field).exists())
}

impl Group {
    fn new(found: query::Group<OwnedValue>, by: &[Key], of: &[&KindField]) -> Self {
        let typed = |field: &KindField, found: Option<OwnedValue>| {
            found.map_or(Value::Null, |it| {
                scalars::output(field.spec.kind, it.is_array, it.values.iter().map(String::as_str))
            })
        };
        let mut group = Self { count: found.count, ..Self::default() };
        group.key =
            by.iter().zip(found.key).map(|(key, found)| (Name::new(&key.name), typed(key.field, found))).collect();
        for (field, aggregate) in of.iter().zip(found.aggregates) {
            let name = Name::new(&field.name);
            let number = |number: f64| {
                Number::from_f64(number).filter(|_| aggregate.numbers > 0).map_or(Value::Null, Value::Number)
            };
            group.sum.insert(name.clone(), number(aggregate.sum));
            group.avg.insert(name.clone(), number(aggregate.sum / aggregate.numbers as f64));
            group.min.insert(name.clone(), typed(field, aggregate.min));
            group.max.insert(name, typed(field, aggregate.max));
        }
        group
    }
}
