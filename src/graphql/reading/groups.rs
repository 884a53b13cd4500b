//! Counts and sums of CIs, in groups.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use stratigraph_model::{Code, Error, OwnedValue, Result};
use stratigraph_query::{self as query, GroupKey, Grouping, Selector};

use super::cis::{AsOf, view};
use super::filter::{CiFilter, MAX_SELECTORS, selector};
use super::values::Value;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::enums::CompareAs;
use crate::graphql::{FieldResult, viewer};

#[derive(Default)]
pub struct GroupQuery;

/// An attribute, or a part of its value.
#[derive(InputObject)]
struct AttributeSelector {
    /// The attribute's name.
    attribute: String,
    /// The fields that lead into a JSON value.
    path: Option<Vec<String>>,
    /// How its values compare, for the order of groups and for `min` and `max`. By default each compares by its type.
    compare_as: Option<CompareAs>,
}

/// The CIs that have the same values of some attributes.
#[derive(SimpleObject)]
#[graphql(name = "CIGroup")]
struct Group {
    /// Those values, in the order of `by`. Null stands for a missing attribute.
    key: Vec<Option<Value>>,
    /// How many CIs it has.
    count: usize,
    /// One for each attribute in `of`, in that order.
    aggregates: Vec<Aggregate>,
}

/// The values that a group's CIs have for one attribute. An array goes by its first item.
#[derive(SimpleObject)]
struct Aggregate {
    /// The attribute's name.
    attribute: String,
    /// How many of the values are numbers, or texts that hold one. `sum` and `avg` are of those.
    numbers: usize,
    /// Null if there is no number.
    sum: Option<f64>,
    /// Null if there is no number.
    avg: Option<f64>,
    /// The value that `orderBy` would put first.
    min: Option<Value>,
    /// The value that `orderBy` would put last.
    max: Option<Value>,
}

#[Object]
impl GroupQuery {
    /// The CIs of a view in groups, each with its count and its sums, by default in the order of their keys.
    async fn groups(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "What the CIs of a group share. Without any, all are one group.", default)] by: Vec<
            AttributeSelector,
        >,
        #[graphql(desc = "What is summed up for each group.", default)] of: Vec<AttributeSelector>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(name = "where", desc = "Only the CIs that meet this condition.")] filter: Option<CiFilter>,
        #[graphql(desc = "Puts the groups with the most CIs first.", default)] largest_first: bool,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Group>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let grouping = Grouping {
            filter: filter.map(CiFilter::into_filter).transpose()?,
            by: selectors("by", by)?.into_iter().map(|selector| GroupKey { selector, through: None }).collect(),
            of: selectors("of", of)?,
            is_largest_first: largest_first,
        };
        let of = grouping.of.clone();
        let view = view(&viewer, layers, as_of).await?;
        let found = viewer.groups(&view, grouping, paging.page()).await?;
        Ok(paging.numbered(found.map(|group| Group::new(group, &of))))
    }
}

fn selectors(argument: &str, given: Vec<AttributeSelector>) -> Result<Vec<Selector>> {
    if given.len() > MAX_SELECTORS {
        return Err(Error::new(
            Code::LimitExceeded,
            format_args!("{argument}: it has more than {MAX_SELECTORS} attributes"),
        ));
    }
    Ok(given.into_iter().map(|it| selector(it.attribute, it.path, it.compare_as)).collect())
}

impl Group {
    fn new(group: query::Group<OwnedValue>, of: &[Selector]) -> Self {
        let aggregate = |(query::Aggregate { numbers, sum, min, max }, selector): (query::Aggregate<_>, &Selector)| {
            let sum = Some(sum).filter(|sum| numbers > 0 && sum.is_finite());
            let avg = sum.map(|sum| sum / numbers as f64);
            Aggregate { attribute: selector.name.clone(), numbers, sum, avg, min: min.map(Value), max: max.map(Value) }
        };
        Self {
            key: group.key.into_iter().map(|value| value.map(Value)).collect(),
            count: group.count,
            aggregates: group.aggregates.into_iter().zip(of).map(aggregate).collect(),
        }
    }
}
