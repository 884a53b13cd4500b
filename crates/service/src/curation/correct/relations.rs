//! Turns the correction of a kind's relation into relations and masks.
//!
//! An end that is to come gets a relation with the first predicate. One that is to go loses the relations that the manual
//! layer states, and gets a mask for those that other layers state or that a link derives.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{Attributes, CiId, Code, Delta, Direction, Edge, Error, Result, check_count, message};
use stratigraph_query::kinds::KindRelation;
use stratigraph_query::question::Where;
use stratigraph_query::{After, EndsOf, Probe};
use stratigraph_store::StatedEdge;

use super::{Draft, NEW_CI};

/// The most ends that one correction names, or changes.
const MAX_ENDS: usize = 1000;
/// The most pairs of a CI and such an end.
const MAX_PAIRS: usize = 100_000;
/// The relations of so many CIs are read at a time.
const STEP: usize = 100;

/// A change of one relation in a manual layer.
pub enum RelationCorrection {
    /// It is to lead to exactly these CIs.
    Set(Vec<CiId>),
    /// It is to lead to these too.
    Add(Vec<CiId>),
    /// It is no longer to lead to these.
    Remove(Vec<CiId>),
    /// Takes the layer's relations and masks away.
    Unset,
}

/// How a relation must read afterwards, for one of its ends.
pub(super) struct Expected<'a> {
    relation: &'a KindRelation,
    end: CiId,
    cis: Vec<CiId>,
    leads_there: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    ci: CiId,
    end: CiId,
}

impl RelationCorrection {
    pub(super) fn ends_mut(&mut self) -> Option<&mut Vec<CiId>> {
        match self {
            Self::Set(ends) | Self::Add(ends) | Self::Remove(ends) => Some(ends),
            Self::Unset => None,
        }
    }

    /// Whether an end that the relation has now is to go. Its own ends are sorted.
    fn drops(&self, end: CiId) -> bool {
        match self {
            Self::Set(ends) => ends.binary_search(&end).is_err(),
            Self::Remove(ends) => ends.binary_search(&end).is_ok(),
            Self::Add(_) | Self::Unset => false,
        }
    }

    /// `cis` is how many CIs get it.
    pub(super) fn check(&self, relation: &KindRelation, cis: usize) -> Result<()> {
        let checked = match self {
            Self::Set(ends) if relation.is_one && ends.len() > 1 => Err(Error::invalid("it leads to only one CI")),
            Self::Add(_) if relation.is_one => Err(Error::invalid("it leads to only one CI, so set that")),
            Self::Set(ends) | Self::Add(ends) | Self::Remove(ends) => check_size(ends.len(), ends.len() * cis),
            Self::Unset => Ok(()),
        };
        checked.map_err(|error| in_relation(error, relation))
    }
}

impl<'a> Draft<'a> {
    /// `of_fields` is what the same write does to the fields.
    pub(super) async fn correct_relation(
        &mut self,
        relation: &'a KindRelation,
        correction: RelationCorrection,
        of_fields: &Delta,
    ) -> Result<()> {
        let wanted = match &correction {
            RelationCorrection::Set(ends) | RelationCorrection::Add(ends) => ends.as_slice(),
            RelationCorrection::Remove(_) => &[],
            RelationCorrection::Unset => return self.unset(relation).await,
        };
        let kind = self.kind.target_of(relation);
        let strangers = self.not_of_kind(kind, wanted).await?;
        if let Some(stranger) = strangers.first() {
            let fault = message![format!("there is no {kind} "), *stranger];
            return Err(in_relation(Error::saying(Code::NotFound, fault), relation));
        }

        let mut coming = Vec::new();
        let mut going = Vec::new();
        for (ci, present) in self.cis.iter().copied().zip(self.present_ends(relation, of_fields).await?) {
            coming.extend(
                wanted.iter().filter(|end| present.binary_search(end).is_err()).map(|end| Pair { ci, end: *end }),
            );
            going.extend(present.into_iter().filter(|end| correction.drops(*end)).map(|end| Pair { ci, end }));
        }
        let going_ends = going.iter().map(|pair| pair.end).unique().count();
        let too_many = |error: Error| in_relation(error.at("the list of the ends that would go"), relation);
        check_size(going_ends, going.len()).map_err(too_many)?;

        let first_way = ways(relation).take(1).collect_vec();
        let edges = coming.iter().flat_map(|pair| pair.edges(&first_way));
        self.edit.relate.extend(edges.map(|edge| (edge, Attributes::default())));
        self.part(relation, &going).await?;
        self.expect(relation, coming, true);
        self.expect(relation, going, false);
        Ok(())
    }

    /// Masks the ends that are to go and that the delta would leave, as a link gives them.
    pub(super) async fn mask_linked_ends(&mut self, delta: &Delta) -> Result<()> {
        let going = self.expected.iter().filter(|it| !it.leads_there).collect_vec();
        let mut masks = Vec::new();
        for (Expected { relation, end, .. }, staying) in going.iter().zip(self.leading_after(delta, &going).await?) {
            let all_ways = ways(relation).collect_vec();
            let staying = staying.into_iter().map(|ci| if self.is_new() { NEW_CI } else { ci });
            masks.extend(staying.flat_map(|ci| Pair { ci, end: *end }.edges(&all_ways)));
        }
        // A mask takes the place of the layer's own relation of that name.
        let masked: HashSet<&Edge> = masks.iter().collect();
        self.edit.unrelate.retain(|edge| !masked.contains(edge));
        self.edit.hide.retain(|edge| !masked.contains(edge));
        self.edit.hide.extend(masks);
        Ok(())
    }

    /// Refuses a delta after which some relation would not read as it was set.
    pub(super) async fn check_relations(&self, delta: &Delta) -> Result<()> {
        let all = self.expected.iter().collect_vec();
        for (expected, leading) in all.iter().zip(self.leading_after(delta, &all).await?) {
            let fault = match expected.leads_there {
                true if leading.len() < expected.cis.len() => {
                    message!["it would not lead to ", expected.end, ", as a layer with a higher priority hides that"]
                }
                false if !leading.is_empty() => {
                    let cause = match &expected.relation.link {
                        Some(link) => format!("; change or empty {} too", link.own_fields.join(" and ")),
                        None => ", as a layer with a higher priority says so, or a corrected field links to it".into(),
                    };
                    message!["it would still lead to ", expected.end, cause]
                }
                _ => continue,
            };
            return Err(in_relation(Error::saying(Code::Conflict, fault), expected.relation));
        }
        Ok(())
    }

    /// For each expectation, those of its CIs whose relation would lead to its end.
    async fn leading_after(&self, delta: &Delta, expected: &[&Expected<'_>]) -> Result<Vec<Vec<CiId>>> {
        if expected.is_empty() {
            return Ok(Vec::new());
        }
        let mut tests = Vec::new();
        for Expected { relation, end, cis, .. } in expected {
            let leads_there =
                Where::Related { relation: relation.name.clone(), other: Box::new(Where::Ids(vec![*end])) };
            let cis = if self.is_new() { &delta.created } else { cis };
            tests.push(self.test(&self.kind.names.kind, leads_there, cis.clone()).await?);
        }
        self.viewer.probe(&self.view, Probe::after(tests, self.layer.key, delta)).await
    }

    /// Takes away what the layers state about these pairs.
    async fn part(&mut self, relation: &KindRelation, going: &[Pair]) -> Result<()> {
        let cis = going.iter().map(|pair| pair.ci).dedup().collect_vec();
        let stated = self.stated(relation, &cis).await?;
        for pair in going {
            let statements = stated.get(pair).into_iter().flatten().filter(|it| !it.edge.is_mask());
            let (own, others): (Vec<_>, Vec<_>) = statements.partition(|it| it.layer == self.layer.key);
            // A mask without a key hides the relations of all keys.
            let without_key = |it: &&StatedEdge| Edge::new(it.edge.from, it.edge.predicate(), it.edge.to);
            let hidden = others.iter().map(without_key).collect_vec();
            // A mask takes the place of the layer's own relation of that name.
            let own = own.into_iter().map(|it| it.edge.clone());
            self.edit.unrelate.extend(own.filter(|edge| !hidden.contains(edge)));
            self.edit.hide.extend(hidden);
        }
        Ok(())
    }

    async fn unset(&mut self, relation: &KindRelation) -> Result<()> {
        let mut stated = self.stated(relation, &self.cis).await?;
        stated.retain(|_, statements| statements.iter().any(|it| it.layer == self.layer.key));
        // Another relation of the kind may have the same predicate, and lead to another kind.
        let ends = stated.keys().map(|pair| pair.end).collect_vec();
        let strangers = self.not_of_kind(self.kind.target_of(relation), &ends).await?;
        stated.retain(|pair, _| strangers.binary_search(&pair.end).is_err());
        let own = stated.values().flatten().filter(|it| it.layer == self.layer.key);
        self.edit.unrelate.extend(own.map(|it| it.edge.unmasked()));
        Ok(())
    }

    /// For each of its CIs, those to which the relation leads once the fields have changed, in order.
    async fn present_ends(&self, relation: &KindRelation, of_fields: &Delta) -> Result<Vec<Vec<CiId>>> {
        let binder = self.viewer.binder(&self.view, self.viewer.kinds().await?).await?;
        let related = Arc::new(binder.bind_relation(relation, &Where::default())?);
        let ends = if related.ways.links.is_empty() || of_fields.records.is_empty() {
            self.viewer.answer(&self.view, EndsOf { cis: self.cis.clone(), related }, EndsOf::run).await?.value
        } else {
            let cis = if self.is_new() { of_fields.created.clone() } else { self.cis.clone() };
            let task = After::new(EndsOf { cis, related }, self.layer.key, of_fields);
            self.viewer.answer(&self.view, task, |task, before| task.run(before, EndsOf::run)).await?.value
        };
        Ok(ends.into_iter().map(|of_one| of_one.into_iter().map(|end| end.ci).collect()).collect())
    }

    /// What each layer says with the relation's predicates about these CIs, masks too.
    async fn stated(&self, relation: &KindRelation, cis: &[CiId]) -> Result<HashMap<Pair, Vec<StatedEdge>>> {
        let mut by_pair: HashMap<Pair, Vec<StatedEdge>> = HashMap::default();
        let reads = ways(relation).cartesian_product(cis.chunks(STEP)).collect_vec();
        for (Way { predicate, direction }, some) in reads {
            let stated = self.viewer.reader().await?.stated_edges(&self.view, Some((some, direction))).await?;
            for statement in stated.into_iter().filter(|it| it.edge.predicate() == predicate) {
                self.viewer.budget().spend(size_of::<StatedEdge>())?;
                let (ci, end) = statement.edge.ends(direction);
                by_pair.entry(Pair { ci, end }).or_default().push(statement);
            }
        }
        Ok(by_pair)
    }

    fn expect(&mut self, relation: &'a KindRelation, pairs: Vec<Pair>, leads_there: bool) {
        let mut by_end: BTreeMap<CiId, Vec<CiId>> = BTreeMap::new();
        pairs.into_iter().for_each(|Pair { ci, end }| by_end.entry(end).or_default().push(ci));
        self.expected.extend(by_end.into_iter().map(|(end, cis)| Expected { relation, end, cis, leads_there }));
    }
}

/// One of a relation's predicates.
#[derive(Clone, Copy)]
struct Way<'a> {
    predicate: &'a str,
    direction: Direction,
}

fn ways(relation: &KindRelation) -> impl Iterator<Item = Way<'_>> {
    let follows = relation.follow.iter();
    follows.filter_map(|follow| Some(Way { predicate: follow.predicate.as_deref()?, direction: follow.direction? }))
}

impl Pair {
    fn edges(self, ways: &[Way]) -> impl Iterator<Item = Edge> {
        ways.iter().map(move |way| match way.direction {
            Direction::Outgoing => Edge::new(self.ci, way.predicate, self.end),
            Direction::Incoming => Edge::new(self.end, way.predicate, self.ci),
        })
    }
}

fn check_size(ends: usize, pairs: usize) -> Result<()> {
    check_count(ends, MAX_ENDS).and_then(|()| check_count(pairs, MAX_PAIRS))
}

fn in_relation(error: Error, relation: &KindRelation) -> Error {
    error.at(format_args!("set.{}", relation.name))
}
