//! A kind's CIs in groups.

use async_graphql::dynamic::{Enum, Field, FieldValue, Object, ResolverContext, Type, TypeRef};
use async_graphql::{Name, Number, Value};
use indexmap::IndexMap;
use itertools::Itertools;
use stratigraph_model::{Listing, Offset, OwnedValue, Result};
use stratigraph_query::kinds::KindField;
use stratigraph_query::question::{Groups, Order, Question, Subject};
use stratigraph_query::{self as query, Extremes, FieldType, Sum};

use super::arguments::{argument, described, list, paging, with_paging, with_view};
use super::{KindRef, TypedView, conditions, connection, later, plain_field, scalars, value};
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
    /// Its name in the table syntax.
    path: String,
}

/// What a query asks of each group.
struct Wanted<'a> {
    by: Vec<Key<'a>>,
    sums: Vec<&'a KindField>,
    extremes: Vec<&'a KindField>,
}

fn keys(kind: &KindRef) -> impl Iterator<Item = Key<'_>> {
    let own = kind.fields.iter().map(|field| Key { name: field.name.clone(), field, path: field.name.clone() });
    let related = kind.relations.iter().filter(|relation| relation.is_one).flat_map(|relation| {
        let fields = kind.kinds.all[relation.target].fields.iter();
        fields.map(move |field| Key {
            name: format!("{}_{}", relation.name, field.name),
            field,
            path: format!("{}.{}", relation.name, field.name),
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
    types.push(object(
        "Group",
        "The CIs that have the same values of some fields. With a list, a CI is in the group of each item.",
        group,
    ));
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
    let typed_view = TypedView::of(ctx, viewer(ctx), kind).await?;
    let given = argument(ctx, "by");
    let wanted = Wanted {
        by: list(&given).iter().filter_map(|name| keys(kind).find(|key| *name == key.name)).collect(),
        sums: ordered(kind).filter(|field| is_asked_for(ctx, ["sum", "avg"], field)).collect(),
        extremes: ordered(kind).filter(|field| is_asked_for(ctx, ["min", "max"], field)).collect(),
    };
    let subjects = |fields: &[&KindField]| fields.iter().map(|field| Subject::Named(field.name.clone())).collect();
    let groups = Groups {
        by: wanted.by.iter().map(|key| Subject::Named(key.path.clone())).collect(),
        sums: subjects(&wanted.sums),
        extremes: subjects(&wanted.extremes),
        order: Vec::from_iter((argument(ctx, "largestFirst") == true).then_some(Order::LARGEST_FIRST)),
    };
    let filter = conditions::filter(kind, &argument(ctx, "where"))?;
    let question = Question { groups: Some(groups), ..Question::of_kind(&kind.names.kind, filter) };
    let found = typed_view.viewer.groups(&typed_view.view, &question, paging.page()).await?;
    let items = found.items.into_iter().map(|group| Group::new(group, &wanted)).try_collect()?;
    Ok(connection::page(&paging, paging.number(Listing { items, total: found.total })))
}

/// Whether the query asks for either of these aggregates of the field.
fn is_asked_for(ctx: &ResolverContext, parts: [&str; 2], field: &KindField) -> bool {
    let places = [ctx.look_ahead().field("nodes"), ctx.look_ahead().field("edges").field("node")];
    places.iter().cartesian_product(parts).any(|(group, part)| group.field(part).field(&field.name).exists())
}

impl Group {
    fn new(found: query::Group, wanted: &Wanted) -> Result<Self> {
        let typed = |field: &KindField, found: Option<OwnedValue>| {
            found.map_or(Value::Null, |it| {
                scalars::output(field.spec.kind, field.spec.list, it.values.iter().map(String::as_str))
            })
        };
        let mut group = Self { count: found.count, ..Self::default() };
        for (key, found) in wanted.by.iter().zip(found.key) {
            group.key.insert(Name::new(&key.name), typed(key.field, found));
        }
        for (field, sum) in wanted.sums.iter().zip(found.sums) {
            let sum = sum?;
            group.sum.insert(Name::new(&field.name), all_digits(&sum).map_or(Value::Null, Value::Number));
            group.avg.insert(
                Name::new(&field.name),
                sum.average().and_then(Number::from_f64).map_or(Value::Null, Value::Number),
            );
        }
        for (field, extremes) in wanted.extremes.iter().zip(found.extremes) {
            let Extremes { min, max } = extremes?;
            group.min.insert(Name::new(&field.name), typed(field, min));
            group.max.insert(Name::new(&field.name), typed(field, max));
        }
        Ok(group)
    }
}

/// A whole number that a double would round is written as it is, for the clients that can read it.
fn all_digits(sum: &Sum) -> Option<Number> {
    let whole = sum.text()?.parse::<i64>().ok().filter(|whole| whole.unsigned_abs() > 1 << f64::MANTISSA_DIGITS);
    whole.map(Number::from).or_else(|| Number::from_f64(sum.nearest()?))
}
