//! Binds relations: a kind's own, the links among them, and what they say about impact.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Direction, Result};

use super::{Binder, check_size};
use crate::impact::Declared;
use crate::kinds::{Kind, KindLink, KindRelation};
use crate::links::{Matching, Side};
use crate::question::Where;
use crate::{Dependent, Field, Filter, Follow, Impact, Leg, Link, Related, Walk, Ways};

/// One step of a path.
#[derive(Clone, Copy)]
pub(super) struct Hop<'a> {
    pub relation: &'a KindRelation,
    pub leg: Leg,
}

impl<'a> Hop<'a> {
    pub fn whole(relation: &'a KindRelation) -> Self {
        Self { relation, leg: Leg::Whole }
    }

    /// It tells two steps from the same place apart.
    pub fn name(&self) -> (&'a str, Leg) {
        (&self.relation.name, self.leg)
    }
}

impl Binder {
    /// The CIs to which a relation of a kind leads, as far as they pass.
    pub fn bind_relation(&self, relation: &KindRelation, filter: &Where) -> Result<Related> {
        check_size(filter, 0)?;
        let other = self.filter(Some(self.target(relation)), filter).map_err(|error| error.at("where"))?;
        self.related(Hop::whole(relation), other)
    }

    /// As [`Self::bind_relation`], but it leads to the relations themselves, and the condition is on those.
    pub fn bind_edges(&self, relation: &KindRelation, filter: &Where) -> Result<Related> {
        check_size(filter, 0)?;
        let own = self.filter_on_edges(relation, filter).map_err(|error| error.at("where"))?;
        self.related(Hop { relation, leg: Leg::ToRelation }, own)
    }

    /// The stored relations that are followed, and the links that may give such relations.
    pub fn ways(&self, follow: Vec<Follow>) -> Result<Ways> {
        let is_followed = |link: &&Arc<Link>| {
            follow.iter().any(|it| it.predicate.as_ref().is_none_or(|predicate| *predicate == link.predicate))
        };
        Ok(Ways { links: self.links()?.iter().filter(is_followed).cloned().collect(), follow })
    }

    /// The walk to all that depends on a CI, or to all that it depends on.
    pub fn impact(&self, start: CiId, seeks_dependencies: bool, assumed: BTreeMap<String, Dependent>) -> Result<Walk> {
        let mut declared = Vec::new();
        for kind in &self.kinds.all {
            for (relation, follow) in kind.relations.iter().flat_map(|it| it.follow.iter().map(move |each| (it, each)))
            {
                declared.push(self.declared(kind, relation, follow)?);
            }
        }
        if declared.iter().all(|it| it.dependent == Dependent::Neither) {
            declared.clear();
        }
        // A link along which nothing spreads need not be derived.
        let may_spread = |predicate: &String| {
            let mut meanings =
                declared.iter().filter(|it| it.predicate == *predicate).map(|it| it.dependent).peekable();
            assumed.contains_key(predicate) || meanings.peek().is_none() || meanings.any(|it| it != Dependent::Neither)
        };
        let mut ways = self.ways(vec![Follow::default()])?;
        ways.links.retain(|link| may_spread(&link.predicate));
        Ok(Walk { start, ways, depth: usize::MAX, impact: Some(Impact { seeks_dependencies, declared, assumed }) })
    }

    /// `None` unless the relation of that kind is a link.
    pub(crate) fn link_of(&self, kind: &Kind, relation: &KindRelation) -> Result<Option<Arc<Link>>> {
        Ok(self.links()?.iter().find(|link| link.kind == kind.names.kind && link.relation == relation.name).cloned())
    }

    pub(super) fn target(&self, relation: &KindRelation) -> &Kind {
        &self.kinds.all[relation.target]
    }

    /// `other` is for where the hop leads.
    pub(super) fn related(&self, Hop { relation, leg }: Hop, other: Filter) -> Result<Related> {
        let of_kind = || self.members(self.target(relation)).map(Filter::Shared);
        let (ways, other) = match leg {
            Leg::Whole => (self.ways(relation.follow.clone())?, Filter::And(vec![of_kind()?, other])),
            Leg::ToRelation => {
                let end = self.related(Hop { relation, leg: Leg::ToEnd }, of_kind()?)?;
                (self.ways(relation.follow.clone())?, Filter::And(vec![Filter::Relation(Box::new(end)), other]))
            }
            Leg::ToEnd => (Ways::default(), other),
        };
        Ok(Related { name: relation.name.clone(), leg, ways, other, is_one: relation.is_one || leg == Leg::ToEnd })
    }

    /// The CIs from which these hops lead to something that passes.
    pub(super) fn through(&self, hops: &[Hop], last: Filter) -> Result<Filter> {
        hops.iter().rev().try_fold(last, |other, hop| Ok(Filter::Relation(Box::new(self.related(*hop, other)?))))
    }

    fn links(&self) -> Result<&[Arc<Link>]> {
        let bind_all = || {
            let relations = self.kinds.all.iter().flat_map(|kind| kind.relations.iter().map(move |it| (kind, it)));
            let links =
                relations.filter_map(|(kind, relation)| Some(self.link(kind, relation, relation.link.as_ref()?)));
            links.map_ok(Arc::new).collect()
        };
        self.links.get_or_init(bind_all).as_deref().map_err(Clone::clone)
    }

    fn link(&self, kind: &Kind, relation: &KindRelation, link: &KindLink) -> Result<Link> {
        let as_written = |field: Arc<Field>| match link.matching {
            Matching::Within => Arc::new(field.as_text()),
            Matching::Any | Matching::All => field,
        };
        let side = |kind: &Kind, names: &[String]| -> Result<Side> {
            let fields = names.iter().filter_map(|name| kind.field(name)).map(|it| it.bound(&self.setting.layers));
            Ok(Side { members: self.members(kind)?, fields: fields.map(as_written).collect() })
        };
        Ok(Link {
            kind: kind.names.kind.clone(),
            relation: relation.name.clone(),
            predicate: link.predicate.clone(),
            direction: link.direction,
            matching: link.matching,
            split: link.split.clone(),
            own: side(kind, &link.own_fields)?,
            other: side(self.target(relation), &link.other_fields)?,
        })
    }

    fn declared(&self, kind: &Kind, relation: &KindRelation, follow: &Follow) -> Result<Declared> {
        let (own, other) = (self.members(kind)?, self.members(self.target(relation))?);
        let is_start = follow.direction == Some(Direction::Outgoing);
        let (start, end) = if is_start { (own, other) } else { (other, own) };
        let dependent = match relation.impact.map(|impact| impact.start_depends(is_start)) {
            Some(true) => Dependent::Start,
            Some(false) => Dependent::End,
            None => Dependent::Neither,
        };
        Ok(Declared { predicate: follow.predicate.clone().unwrap_or_default(), start, end, dependent })
    }
}
