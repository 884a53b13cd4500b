//! Finds the CIs of a view that pass a filter, and puts them in order.
//!
//! Filters are evaluated as sets. What an index or a list of IDs can answer goes first, and narrows
//! what the rest must look at. Anything else shares one scan of the view.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use tokio::sync::OnceCell;

use super::layers::find;
use super::{Ci, Session};
use crate::model::{
    AttributeFilter, CiId, Direction, Error, Filter, Layer, Record, Records, Result, SortKey, Time, ValueType, View,
    fold_case, quoted,
};
use crate::store::Reader;

/// Up to this many CIs are read by their IDs. For more, a scan is faster.
const FEW: usize = 5000;

type Cis = BTreeSet<CiId>;

pub struct Search {
    pub filter: Option<Filter>,
    pub order: Option<Order>,
}

pub struct Order {
    pub attribute: String,
    pub is_descending: bool,
}

/// A CI's place in a list. It has the value too, so that it holds when the CI changes or goes.
#[derive(Clone, Debug, PartialEq)]
pub struct CiCursor {
    pub key: Option<SortKey>,
    pub ci: CiId,
}

struct Evaluation<'a> {
    session: &'a Session,
    reader: &'a Reader,
    view: &'a View,
    layers: Vec<&'a Layer>,
    /// What a scan must keep of each CI.
    names: Option<BTreeSet<&'a str>>,
    scanned: OnceCell<Records>,
}

impl Session {
    /// Up to `limit` CIs that follow the cursor, and the number of all that pass.
    pub async fn search(
        self: &Arc<Self>,
        view: Arc<View>,
        search: &Search,
        after: Option<&CiCursor>,
        limit: usize,
    ) -> Result<(Vec<(CiCursor, Ci)>, usize)> {
        let everything = Filter::And(Vec::new());
        let (filter, sorted_by) =
            (search.filter.as_ref().unwrap_or(&everything), search.order.as_ref().map(|it| it.attribute.as_str()));
        let evaluation = Evaluation {
            session: self,
            reader: self.reader().await?,
            view: &view,
            layers: self
                .layers()
                .await?
                .iter()
                .map(Arc::as_ref)
                .filter(|layer| view.keys().contains(&layer.key))
                .collect(),
            names: filter.names().map(|names| names.into_iter().chain(sorted_by).collect()),
            scanned: OnceCell::new(),
        };
        let passing = evaluation.passing(filter, None).await?;
        let mut keys = HashMap::default();
        if let Some(name) = sorted_by {
            evaluation
                .visit(Some(&passing), |ci, record| {
                    keys.extend(record.get(name).and_then(SortKey::of).map(|key| (ci, key)))
                })
                .await?;
        }
        let mut all = passing.into_iter().map(|ci| CiCursor { key: keys.remove(&ci), ci }).collect_vec();
        let is_descending = search.order.as_ref().is_some_and(|order| order.is_descending);
        all.sort_by(|a, b| a.rank(is_descending).cmp(&b.rank(is_descending)));

        let total = all.len();
        let is_earlier = |it: &CiCursor| after.is_some_and(|after| it.rank(is_descending) <= after.rank(is_descending));
        let page = all.into_iter().skip_while(is_earlier).take(limit).collect_vec();
        let cis = self.batch(Arc::clone(&view), page.iter().map(|it| it.ci).collect(), None);
        Ok((page.into_iter().zip(cis).collect(), total))
    }
}

impl CiCursor {
    /// CIs without a value come last, in either direction.
    fn rank(&self, is_descending: bool) -> impl Ord {
        let key = self.key.as_ref();
        (key.is_none(), key.filter(|_| !is_descending), Reverse(key), self.ci)
    }
}

impl Evaluation<'_> {
    /// The view's CIs that pass: of all, or of those `among`.
    fn passing<'a>(&'a self, filter: &'a Filter, among: Option<&'a Cis>) -> BoxFuture<'a, Result<Cis>> {
        async move {
            match filter {
                Filter::And(parts) => {
                    let mut left = None;
                    for part in parts.iter().sorted_by_key(|part| self.cost(part)) {
                        left = Some(self.passing(part, left.as_ref().or(among)).await?);
                    }
                    if let Some(left) = left { Ok(left) } else { self.all(among).await }
                }
                Filter::Or(parts) => {
                    let mut found = Cis::new();
                    for part in parts {
                        found.extend(self.passing(part, among).await?);
                    }
                    Ok(found)
                }
                Filter::Not(inner) => Ok(&self.all(among).await? - &self.passing(inner, among).await?),
                Filter::Ids(ids) => {
                    let ids = self.session.current_ids(self.view, ids.clone()).await?;
                    let ids = ids
                        .into_iter()
                        .filter(|ci| among.is_none_or(|among| among.contains(ci)))
                        .unique()
                        .collect_vec();
                    Ok(self.reader.members_among(self.view, &ids).await?.into_iter().map(|(ci, _)| ci).collect())
                }
                Filter::Attribute(filter) => self.with_attribute(filter, among).await,
                Filter::InLayer(id) => self.in_layer(id, among).await,
                Filter::NotSeenSince(time) => self.not_seen_since(*time, among).await,
                Filter::Text(part) => {
                    let has = |record: &Record| {
                        record.iter().flat_map(|(_, value)| value.items()).any(|item| fold_case(item).contains(part))
                    };
                    self.having(among, has).await
                }
                Filter::Relation { predicate, direction, other } => {
                    self.related(predicate.as_deref(), *direction, other.as_deref(), among).await
                }
            }
        }
        .boxed()
    }

    async fn with_attribute(&self, filter: &AttributeFilter, among: Option<&Cis>) -> Result<Cis> {
        let indexed = if among.is_none() { self.look_up(filter).await? } else { None };
        let among = indexed.as_ref().or(among);
        let found = self.having(among, |record| filter.matches(record)).await?;
        // `gt: "8 GB"` on numbers finds nothing, which would pass for an answer.
        let may_be_unfit = found.is_empty() && filter.has_bounds();
        if may_be_unfit
            && filter.unfit_bound(&self.types_of(&filter.name, among).await?).is_some()
            && let Some(bound) = filter.unfit_bound(&self.types_of(&filter.name, None).await?)
        {
            return Err(Error::invalid(format_args!(
                "where: {} cannot be compared with any value of {}, as those are numbers or times and it is not",
                quoted(bound),
                quoted(&filter.name)
            )));
        }
        Ok(found)
    }

    /// The types that the attribute has.
    async fn types_of(&self, name: &str, among: Option<&Cis>) -> Result<Vec<ValueType>> {
        let mut kinds = Vec::new();
        self.visit(among, |_, record| {
            let new = record.get(name).map(|value| value.kind).filter(|kind| !kinds.contains(kind));
            kinds.extend(new);
        })
        .await?;
        Ok(kinds)
    }

    async fn in_layer(&self, id: &str, among: Option<&Cis>) -> Result<Cis> {
        let key = find(self.session.layers().await?, id)?.key;
        let Some(layer) = self.view.layers.iter().find(|layer| layer.key == key) else {
            return Err(Error::invalid(format_args!(
                "where: inLayer names {id}, which is not among the view's layers"
            )));
        };
        let alone = View { layers: vec![*layer], as_of: self.view.as_of };
        let cis = Vec::from_iter(self.all(among).await?);
        Ok(self.reader.described_then(&alone, &cis).await?.into_iter().collect())
    }

    async fn not_seen_since(&self, time: Time, among: Option<&Cis>) -> Result<Cis> {
        if self.view.as_of.is_some() {
            return Err(Error::invalid(
                "where: notSeenSince cannot be used with asOf, as last-seen times have no history",
            ));
        }
        let Some(few) = among.filter(|cis| cis.len() <= FEW) else {
            return Ok(&self.all(among).await? - &self.session.seen_since(&self.layers, time).await?);
        };
        let sources = self.session.sources(self.view, &Vec::from_iter(few.clone())).await?;
        let is_seen = |ci: &CiId| sources.get(ci).into_iter().flatten().any(|source| source.last_seen >= Some(time));
        Ok(few.iter().copied().filter(|ci| !is_seen(ci)).collect())
    }

    async fn related(
        &self,
        predicate: Option<&str>,
        direction: Option<Direction>,
        other: Option<&Filter>,
        among: Option<&Cis>,
    ) -> Result<Cis> {
        // Relations are followed from whichever end is known.
        let others =
            if let (Some(other), None) = (other, among) { Some(self.passing(other, None).await?) } else { None };
        let mut pairs = Vec::new();
        for way in Direction::each(direction) {
            let edges = match (among, &others) {
                (Some(cis), _) => self.reader.edges(self.view, &Vec::from_iter(cis.clone()), way).await?,
                (_, Some(cis)) => self.reader.edges(self.view, &Vec::from_iter(cis.clone()), way.reversed()).await?,
                _ => self.reader.all_edges(self.view).await?,
            };
            let wanted = edges.iter().filter(|(edge, _)| predicate.is_none_or(|wanted| edge.predicate == wanted));
            pairs.extend(wanted.map(|(edge, _)| edge.ends(way)));
        }
        if let (Some(other), Some(_)) = (other, among) {
            let others = self.passing(other, Some(&pairs.iter().map(|(_, other)| *other).collect())).await?;
            pairs.retain(|(_, other)| others.contains(other));
        }
        Ok(pairs.into_iter().map(|(ci, _)| ci).collect())
    }

    fn cost(&self, filter: &Filter) -> u8 {
        let is_indexed = |name: &String| self.layers.iter().any(|layer| layer.indexed_names.contains(name));
        match filter {
            Filter::Ids(_) => 0,
            Filter::Attribute(it) if it.wanted_texts().is_some() && is_indexed(&it.name) => 1,
            Filter::And(parts) => parts.iter().map(|part| self.cost(part)).min().unwrap_or(u8::MAX),
            Filter::Or(parts) => parts.iter().map(|part| self.cost(part)).max().unwrap_or(0),
            Filter::Relation { other: Some(other), .. } => self.cost(other).saturating_add(1),
            Filter::Attribute(_) | Filter::Text(_) => 100,
            Filter::Not(_) | Filter::Relation { .. } | Filter::InLayer(_) | Filter::NotSeenSince(_) => u8::MAX,
        }
    }

    /// Some CIs, among which are all that pass. The index knows only the present.
    async fn look_up(&self, filter: &AttributeFilter) -> Result<Option<Cis>> {
        let Some(texts) = filter.wanted_texts().filter(|_| self.view.is_present()) else { return Ok(None) };
        Ok(self.reader.cis_that_may_have(&self.layers, &filter.name, &texts).await?.map(Cis::from_iter))
    }

    async fn having(&self, among: Option<&Cis>, test: impl Fn(&Record) -> bool) -> Result<Cis> {
        let mut found = Vec::new();
        self.visit(among, |ci, record| found.extend(test(record).then_some(ci))).await?;
        Ok(found.into_iter().collect())
    }

    /// Shows each CI's visible attributes, or at least those in `names`.
    async fn visit(&self, among: Option<&Cis>, mut visit: impl FnMut(CiId, &Record)) -> Result<()> {
        if let Some(few) = among.filter(|cis| cis.len() <= FEW && !self.scanned.initialized()) {
            let states = self.reader.states(self.view, &Vec::from_iter(few.clone())).await?;
            few.iter().zip(states).for_each(|(ci, state)| visit(*ci, &state.visible()));
        } else {
            let scanned =
                self.scanned.get_or_try_init(|| self.reader.visible_records(self.view, self.names.as_ref())).await?;
            let wanted = scanned.iter().filter(|(ci, _)| among.is_none_or(|among| among.contains(ci)));
            wanted.for_each(|(ci, record)| visit(*ci, record));
        }
        Ok(())
    }

    async fn all(&self, among: Option<&Cis>) -> Result<Cis> {
        if let Some(cis) = among { Ok(cis.clone()) } else { self.reader.all_members(self.view).await }
    }
}
