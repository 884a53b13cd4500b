//! Which part of the read layers a payload's ID methods can reach.
//!
//! A small payload needs little of a large layer. The part that is loaded may be too large, as the
//! planner checks every CI, but never too small.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{Attributes, Candidate, CiId, Direction, IdMethod, Name, SameTargetHandling, key_index_name};

use super::query::wanted_values;

/// An attribute's name, and one item of its value.
pub type Probe<'a> = (&'a str, &'a str);

pub struct Reach<'a> {
    /// One for each candidate.
    needs: Vec<Need<'a>>,
    /// The positions of the candidates from whose CIs relations are followed.
    anchors: Vec<usize>,
    /// The relations that ID methods follow, with their direction for the CI that is already known.
    pub hops: BTreeSet<(&'a str, Direction)>,
    /// The longest chain of such hops.
    pub depth: usize,
}

/// What must be loaded for one method to find all its CIs.
enum Need<'a> {
    /// Only what hops reach.
    Nothing,
    Probe(Probe<'a>),
    Each(Vec<Need<'a>>),
    /// Any one of these is enough; with none, only a scan is.
    Cheapest(Vec<Need<'a>>),
}

#[derive(Clone, Copy)]
enum Hops {
    AreTaken,
    AreNotTaken,
}

impl<'a> Reach<'a> {
    pub fn of(candidates: &'a [Candidate]) -> Self {
        let mut reach = Self { needs: Vec::new(), anchors: anchors(candidates), hops: BTreeSet::new(), depth: 0 };
        let mut depths: HashMap<&str, usize> = HashMap::default();
        for candidate in candidates {
            let mut depth = 0;
            candidate.id_method.for_each_leaf(&mut |leaf| {
                let Some(&base) = leaf.temp_id().and_then(|other| depths.get(other)) else { return };
                depth = depth.max(base);
                if let IdMethod::Related { predicate, direction, .. } = leaf {
                    depth = depth.max(base + 1);
                    reach.hops.insert((predicate, direction.reversed()));
                }
            });
            depths.entry(&candidate.temp_id).or_insert(depth);
            reach.depth = reach.depth.max(depth);
            reach.needs.push(Need::of(&candidate.id_method, &candidate.attributes, Hops::AreTaken));
        }
        reach
    }

    /// For CIs that are not loaded by following relations, or by their IDs.
    pub fn by_values_alone(candidates: &'a [Candidate]) -> Self {
        let needs = candidates.iter().map(|it| Need::of(&it.id_method, &it.attributes, Hops::AreNotTaken));
        Self { needs: needs.collect(), anchors: Vec::new(), hops: BTreeSet::new(), depth: 0 }
    }

    /// Every probe that [`Self::choose`] might pick.
    pub fn probes(&self) -> HashSet<Probe<'a>> {
        let mut probes = HashSet::default();
        let mut open: Vec<&Need> = self.needs.iter().collect();
        while let Some(need) = open.pop() {
            match need {
                Need::Nothing => {}
                Need::Probe(probe) => _ = probes.insert(*probe),
                Need::Each(inner) | Need::Cheapest(inner) => open.extend(inner),
            }
        }
        probes
    }

    /// The probes that find every reachable CI most cheaply, or `None` if it takes a scan. `cost` is
    /// `None` for a probe that cannot be looked up.
    pub fn choose(&self, cost: &impl Fn(Probe) -> Option<usize>) -> Option<Vec<Probe<'a>>> {
        Need::choose_each(&self.needs, cost).map(|(_, probes)| probes)
    }

    /// As [`Self::choose`], for the CIs from which relations are followed. The others may have very many.
    pub fn choose_anchors(&self, cost: &impl Fn(Probe) -> Option<usize>) -> Option<Vec<Probe<'a>>> {
        Need::choose_each(self.anchors.iter().map(|position| &self.needs[*position]), cost).map(|(_, probes)| probes)
    }
}

impl<'a> Need<'a> {
    fn of(method: &'a IdMethod, own: &'a Attributes, hops: Hops) -> Self {
        let inner = |parts: &'a [IdMethod]| parts.iter().map(|part| Self::of(part, own, hops)).collect::<Vec<_>>();
        match method {
            IdMethod::Attribute(..) | IdMethod::Data(..) => match wanted_values(method, own) {
                Ok(wanted) if !wanted.is_empty() => Self::Cheapest(
                    wanted
                        .iter()
                        .filter_map(|(name, value)| Some(Self::Probe((name, (*value)?.items().next()?))))
                        .collect(),
                ),
                _ => Self::Nothing,
            },
            IdMethod::HasItem { name, item } => Self::Probe((name, item)),
            IdMethod::AttributeExists(_) => Self::Cheapest(Vec::new()),
            IdMethod::Related { .. } | IdMethod::TempId(_) | IdMethod::Ci(_) => match hops {
                Hops::AreTaken => Self::Nothing,
                Hops::AreNotTaken => Self::Cheapest(Vec::new()),
            },
            IdMethod::Union(parts) => Self::Each(inner(parts)),
            IdMethod::Intersect(parts) => match inner(parts) {
                needs if counts_cis(method) => Self::Each(needs),
                needs if needs.iter().any(|need| matches!(need, Self::Nothing)) => Self::Nothing,
                needs => Self::Cheapest(needs),
            },
            IdMethod::InOtherLayers(method) | IdMethod::OnlyIfUnique(method) => Self::of(method, own, hops),
            IdMethod::Except(pair) if counts_cis(&pair[1]) => Self::Each(inner(pair.as_slice())),
            IdMethod::Except(pair) => Self::of(&pair[0], own, hops),
        }
    }

    fn choose(&self, cost: &impl Fn(Probe) -> Option<usize>) -> Option<(usize, Vec<Probe<'a>>)> {
        match self {
            Self::Nothing => Some((0, Vec::new())),
            Self::Probe(probe) => Some((cost(*probe)?, vec![*probe])),
            Self::Each(needs) => Self::choose_each(needs, cost),
            Self::Cheapest(needs) => needs.iter().filter_map(|need| need.choose(cost)).min_by_key(|(cost, _)| *cost),
        }
    }

    fn choose_each<'n>(
        needs: impl IntoIterator<Item = &'n Self>,
        cost: &impl Fn(Probe) -> Option<usize>,
    ) -> Option<(usize, Vec<Probe<'a>>)>
    where
        'a: 'n,
    {
        needs.into_iter().try_fold((0, Vec::new()), |(total, mut all), need| {
            let (cost, probes) = need.choose(cost)?;
            all.extend(probes);
            Some((total + cost, all))
        })
    }
}

/// The positions of the candidates that other candidates' ID methods name.
fn anchors(candidates: &[Candidate]) -> Vec<usize> {
    let mut named: HashSet<&str> = HashSet::default();
    for candidate in candidates {
        candidate.id_method.for_each_leaf(&mut |leaf| named.extend(leaf.temp_id()));
    }
    let is_named = |candidate: &Candidate| named.contains(candidate.temp_id.as_str());
    // One that merges may share the CI of any earlier candidate, by a value which that one has only just placed.
    let may_be_any = candidates.iter().any(|it| is_named(it) && it.same_target == SameTargetHandling::Merge);
    (0..candidates.len()).filter(|position| may_be_any || is_named(&candidates[*position])).collect()
}

/// Whether a CI is the only one depends also on those that the rest of the method rules out.
fn counts_cis(method: &IdMethod) -> bool {
    matches!(method, IdMethod::OnlyIfUnique(_)) || method.inner().into_iter().flatten().any(counts_cis)
}

/// Whether the method finds a CI only by a value of one of these attributes, or by its ID.
pub fn needs_one_of(method: &IdMethod, names: &BTreeSet<String>) -> bool {
    match method {
        IdMethod::Ci(_) | IdMethod::TempId(_) => true,
        IdMethod::Intersect(parts) if !counts_cis(method) => parts.iter().any(|part| needs_one_of(part, names)),
        _ => match method.inner() {
            Some(parts) => parts.iter().all(|part| needs_one_of(part, names)),
            None => method.names().any(|name| names.contains(name)),
        },
    }
}

/// All that the candidates' ID methods may look for in the attribute, if that is only a few of their own values.
pub fn few_sought_values<'a>(candidates: &'a [Candidate], name: &str) -> Option<HashSet<&'a str>> {
    const FEW: usize = 16;
    let mut is_given_apart = false;
    for method in candidates.iter().map(|candidate| &candidate.id_method).dedup() {
        method.for_each_leaf(&mut |leaf| {
            is_given_apart |= !matches!(leaf, IdMethod::Attribute(..)) && leaf.names().any(|each| each == name);
        });
    }
    let mut values = HashSet::default();
    for value in candidates.iter().filter_map(|candidate| candidate.attributes.valid.get(name)) {
        values.extend(value.items());
        if values.len() > FEW {
            return None;
        }
    }
    (!is_given_apart).then_some(values)
}

/// What a layer must index for these candidates: the attributes that their ID methods compare.
pub fn identity_names(candidates: &[Candidate]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for method in candidates.iter().map(|candidate| &candidate.id_method).dedup() {
        method.for_each_leaf(&mut |leaf| {
            if !matches!(leaf, IdMethod::AttributeExists(_)) {
                names.extend(leaf.names());
            }
        });
    }
    names.into_iter().map(str::to_owned).collect()
}

/// What a layer must index so that these candidates' keys can be looked up in it.
pub fn key_names(candidates: &[Candidate]) -> Vec<String> {
    let keys: BTreeSet<&str> = candidates.iter().flat_map(|candidate| &candidate.keys).map(Name::as_str).collect();
    keys.into_iter().flat_map(|key| [key.to_owned(), key_index_name(key)]).collect()
}

/// The predicates of the relations that the candidates' ID methods follow.
pub fn followed_predicates(candidates: &[Candidate]) -> HashSet<&str> {
    let mut predicates = HashSet::default();
    for candidate in candidates {
        candidate.id_method.for_each_leaf(&mut |leaf| {
            if let IdMethod::Related { predicate, .. } = leaf {
                predicates.insert(predicate.as_str());
            }
        });
    }
    predicates
}

/// The CIs that ID methods name outright.
pub fn named_cis(candidates: &[Candidate]) -> Vec<(&Name, CiId)> {
    let mut named = Vec::new();
    for candidate in candidates {
        candidate.id_method.for_each_leaf(&mut |leaf| {
            if let IdMethod::Ci(text) = leaf {
                named.extend(text.parse().ok().map(|ci| (text, ci)));
            }
        });
    }
    named
}
