//! What goes down with a CI.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};
use stratigraph_model::{check_count, check_predicate};
use stratigraph_query::{self as query, Doubts, Guess, Unlinked};
use stratigraph_service::ImpactQuery as Asked;

use super::cis::{AsOf, view};
use super::filter::CiFilter;
use super::traverse::{MAX_FOLLOWED, Reached, checked_depth};
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::{FieldResult, viewer};

#[derive(Default)]
pub struct ImpactQuery;

/// The CIs to which a failure spreads, or from which it could come.
#[derive(SimpleObject)]
struct Impact {
    /// Those CIs, nearest first.
    reached: Connection<Reached>,
    /// What the server has guessed, for the relations on the way whose `impact` no kind declares.
    guesses: Vec<PredicateMeaning>,
    /// The predicates of stored relations on the way that were not followed, as kinds declare them without `impact`.
    skipped: Vec<String>,
    /// The links that it could follow, and of which some values make no relation. So some CIs may be missing.
    unlinked: Vec<UnlinkedValues>,
}

/// A link of which some values find no CI, or several. `findings` lists them.
#[derive(SimpleObject)]
pub struct UnlinkedValues {
    /// The kind that has the link.
    kind: String,
    /// The name of that relation in the kind.
    relation: String,
    /// How many such values it has in the whole view.
    count: usize,
}

/// Which end of a predicate's relations depends on the other.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "PredicateMeaningInput")]
struct PredicateMeaning {
    /// The predicate.
    predicate: String,
    /// The end that goes down with the other.
    dependent: Dependent,
}

/// One end of a relation.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "query::Dependent")]
enum Dependent {
    /// The CI at which it starts, as in `vm runs_on host`.
    Start,
    /// The CI at which it ends, as in `host has_interface port`.
    End,
    /// No failure spreads along it.
    Neither,
}

/// Which way a question about impact looks.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
enum ImpactSide {
    /// What goes down with the CI.
    #[default]
    Dependents,
    /// What the CI needs.
    Dependencies,
}

impl From<Unlinked> for UnlinkedValues {
    fn from(Unlinked { link, count }: Unlinked) -> Self {
        Self { kind: link.kind.clone(), relation: link.relation.clone(), count }
    }
}

#[Object]
impl ImpactQuery {
    /// What goes down with a CI, by the `impact` of the kinds' relations. It fails if the CI is not in the view.
    #[expect(clippy::too_many_arguments, reason = "they are the field's arguments")]
    async fn impact(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The CI's UUID.")] ci: ID,
        #[graphql(desc = "Which way to look.", default)] side: ImpactSide,
        #[graphql(desc = "The most relations in a row, up to 100. By default any number.")] depth: Option<i32>,
        #[graphql(desc = "Meanings that go before those of the kinds, and before any guess.")] assume: Option<
            Vec<PredicateMeaning>,
        >,
        #[graphql(name = "where", desc = "Only those that meet this condition. The walk goes on through the others.")]
        filter: Option<CiFilter>,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Impact> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let assume = assume.unwrap_or_default();
        let checked = check_count(assume.len(), MAX_FOLLOWED);
        let checked = checked.and_then(|()| assume.iter().try_for_each(|it| check_predicate(&it.predicate)));
        checked.map_err(|error| error.at("assume"))?;
        let asked = Asked {
            ci: ci.parse()?,
            seeks_dependencies: side == ImpactSide::Dependencies,
            depth: depth.map(checked_depth).transpose()?,
            assumed: assume.into_iter().map(|it| (it.predicate, it.dependent.into())).collect(),
            filter: filter.map(CiFilter::parse).transpose()?.unwrap_or_default(),
        };
        let walked = viewer.impact(&view(&viewer, layers, as_of).await?, asked, paging.page()).await?;
        let meaning = |Guess { predicate, dependent }| PredicateMeaning { predicate, dependent: dependent.into() };
        let Doubts { guesses, skipped, unlinked } = walked.doubts;
        Ok(Impact {
            reached: paging.numbered(walked.reached.map(Reached::from)),
            guesses: guesses.into_iter().map(meaning).collect(),
            skipped,
            unlinked: unlinked.into_iter().map(Into::into).collect(),
        })
    }
}
