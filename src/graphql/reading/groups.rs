//! Counts and sums of CIs, in groups.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use itertools::izip;
use stratigraph_model::Result;
use stratigraph_query::question::{Groups, Order, Question, Subject};
use stratigraph_query::{self as query, Extremes, Sum};

use super::cis::{AsOf, view};
use super::filter::{CiFilter, subject};
use super::values::Value;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::enums::CompareAs;
use crate::graphql::{FieldResult, Nullable, viewer};

#[derive(Default)]
pub struct GroupQuery;

/// An attribute, or a part of its value.
#[derive(Clone, InputObject)]
struct AttributeSelector {
    /// The attribute's name.
    attribute: String,
    /// The fields that lead into a JSON value.
    path: Option<Vec<String>>,
    /// How its values compare, for the order of groups and for `min` and `max`. By default each compares by its type.
    compare_as: Option<CompareAs>,
}

/// The CIs that have the same values of some attributes. A CI with an array is in the group of each item.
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

struct Aggregate {
    attribute: String,
    sum: Result<Sum>,
    extremes: Result<Extremes>,
}

/// The values that a group's CIs have for one attribute. Numbers may be texts that hold one. If any value is no number,
/// each field that needs numbers is an error which names it.
#[Object]
impl Aggregate {
    /// The attribute's name.
    async fn attribute(&self) -> &str {
        &self.attribute
    }

    /// How many numbers `sum` and `avg` are of, with each item of an array. It is 0 if those are an error.
    async fn numbers(&self) -> usize {
        self.sum.as_ref().map_or(0, |sum| sum.count)
    }

    /// Null if there is no value.
    async fn sum(&self) -> Nullable<f64> {
        part_of(&self.sum, Sum::nearest)
    }

    /// The sum with all its digits, which a `Float` does not have beyond 2^53.
    async fn exact_sum(&self) -> Nullable<String> {
        part_of(&self.sum, Sum::text)
    }

    /// Null if there is no value.
    async fn avg(&self) -> Nullable<f64> {
        part_of(&self.sum, Sum::average)
    }

    /// The value that `orderBy` would put first.
    async fn min(&self) -> Nullable<Value> {
        part_of(&self.extremes, |it| it.min.clone().map(Value))
    }

    /// The value that `orderBy` would put first when it is descending.
    async fn max(&self) -> Nullable<Value> {
        part_of(&self.extremes, |it| it.max.clone().map(Value))
    }
}

fn part_of<Whole, Part>(whole: &Result<Whole>, get: fn(&Whole) -> Option<Part>) -> Nullable<Part> {
    whole.as_ref().map(get).map_err(|error| error.clone().into()).transpose()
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
        let groups = Groups {
            by: subjects(&by),
            sums: subjects(&of),
            extremes: subjects(&of),
            order: Vec::from_iter(largest_first.then_some(Order::LARGEST_FIRST)),
        };
        let filter = filter.map(CiFilter::parse).transpose()?.unwrap_or_default();
        let question = Question { groups: Some(groups), ..Question::of(filter) };
        let view = view(&viewer, layers, as_of).await?;
        let found = viewer.groups(&view, &question, paging.page()).await?;
        Ok(paging.numbered(found.map(|group| Group::new(group, &of))))
    }
}

fn subjects(given: &[AttributeSelector]) -> Vec<Subject> {
    given.iter().cloned().map(|it| subject(it.attribute, it.path, it.compare_as)).collect()
}

impl Group {
    fn new(query::Group { key, count, sums, extremes }: query::Group, of: &[AttributeSelector]) -> Self {
        let aggregate = |(of, sum, extremes): (&AttributeSelector, _, _)| Aggregate {
            attribute: of.attribute.clone(),
            sum,
            extremes,
        };
        let key = key.into_iter().map(|value| value.map(Value)).collect();
        Self { key, count, aggregates: izip!(of, sums, extremes).map(aggregate).collect() }
    }
}
