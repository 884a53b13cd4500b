//! The rules of `docs/reference/ingest.md` as a slow, plain model. It shares no code with the planner: it scans where that
//! has indexes, and follows the page sentence by sentence.

use std::collections::{BTreeMap, BTreeSet};

use stratigraph_model::*;

use crate::Outcome;

#[derive(Clone, Debug, PartialEq)]
pub struct Plain {
    kind: ValueType,
    is_array: bool,
    items: Vec<String>,
}

type Named = BTreeMap<String, Plain>;
/// From, predicate, to, whether it is a mask, and its key.
type Link = (i64, String, i64, bool, String);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    cis: BTreeMap<i64, Named>,
    links: BTreeMap<Link, Named>,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub layer: Graph,
    pub placements: Vec<(Outcome, Option<i64>)>,
    pub issues: BTreeSet<(&'static str, String)>,
}

struct Unusable;

fn named(record: &Record) -> Named {
    let plain = |it: Value| Plain { kind: it.kind, is_array: it.is_array, items: it.items().map(Into::into).collect() };
    record.attributes().map(|(name, value)| (name.to_owned(), plain(value))).collect()
}

fn link_of(relation: &Relation, from: i64, to: i64) -> Link {
    (from, relation.predicate.to_string(), to, relation.is_mask, relation.key().unwrap_or("").to_owned())
}

impl Graph {
    pub fn of(content: &Content) -> Self {
        Self {
            cis: content.records.iter().map(|(ci, record)| (ci.0, named(record))).collect(),
            links: content
                .edges
                .iter()
                .map(|(it, record)| {
                    (
                        (it.from.0, it.predicate().into(), it.to.0, it.is_mask(), it.key().unwrap_or("").into()),
                        named(record),
                    )
                })
                .collect(),
        }
    }

    /// Layers read as one: the first value wins, and a mask hides what is below it.
    fn view(layers: &[&Self]) -> Self {
        let mut view = Self::default();
        for layer in layers.iter().rev() {
            for (ci, attributes) in &layer.cis {
                view.cis.entry(*ci).or_default().extend(attributes.clone());
            }
            let has_mask = |(from, predicate, to, ..): &Link, key: &str| {
                layer.links.contains_key(&(*from, predicate.clone(), *to, true, key.to_owned()))
            };
            view.links.retain(|link, _| !has_mask(link, "") && !has_mask(link, &link.4));
            view.links.extend(layer.links.keys().filter(|link| !link.3).map(|link| (link.clone(), Named::new())));
        }
        view.cis.values_mut().for_each(|attributes| attributes.retain(|_, value| value.kind != ValueType::Mask));
        view
    }

    fn has_attributes(&self, ci: i64) -> bool {
        self.cis.get(&ci).is_some_and(|attributes| !attributes.is_empty())
    }

    fn label(&self, ci: i64, scope: &Scope) -> Option<&str> {
        let value = self.cis.get(&ci)?.get(scope.attribute.as_str()).filter(|value| !value.is_array)?;
        value.items.first().map(String::as_str)
    }
}

struct Ingest<'a> {
    payload: &'a Payload,
    stored: &'a Graph,
    next_ci: i64,
    /// For each tempID so far, its CI if it was not dropped.
    targets: BTreeMap<&'a str, Option<i64>>,
    /// What the candidates have placed.
    placed: Graph,
    removed: BTreeSet<i64>,
    unknown: BTreeSet<(i64, String)>,
    unknown_relations: BTreeSet<(i64, String)>,
    unknown_children: BTreeSet<(i64, String)>,
    nulls: BTreeSet<(i64, String)>,
    identity_was_invalid: bool,
    issues: BTreeSet<(&'static str, String)>,
}

/// `reads` has `None` for the write layer. New CIs are numbered from `next_ci`.
pub fn ingest(stored: &Graph, reads: &[Option<&Graph>], payload: &Payload, next_ci: i64) -> Result<Answer, Code> {
    let view = Graph::view(&reads.iter().map(|layer| layer.unwrap_or(stored)).collect::<Vec<_>>());
    let mut ingest = Ingest {
        payload,
        stored,
        next_ci,
        targets: BTreeMap::new(),
        placed: Graph::default(),
        removed: BTreeSet::new(),
        unknown: BTreeSet::new(),
        unknown_relations: BTreeSet::new(),
        unknown_children: BTreeSet::new(),
        nulls: BTreeSet::new(),
        identity_was_invalid: false,
        issues: BTreeSet::new(),
    };
    let mut placements = Vec::new();
    for candidate in payload.cis.iter() {
        placements.push(ingest.place(candidate, &view, reads.contains(&None))?);
    }
    let layer = ingest.new_layer()?;
    let is_stored = |ci: &i64| layer.cis.contains_key(ci) || layer.links.keys().any(|it| it.0 == *ci || it.2 == *ci);
    for (_, ci) in &mut placements {
        ci.take_if(|ci| *ci >= next_ci && !is_stored(ci));
    }
    Ok(Answer { layer, placements, issues: ingest.issues })
}

impl<'a> Ingest<'a> {
    fn raise(&mut self, kind: IssueKind, subject: &str) {
        self.issues.insert((kind.into(), subject.to_owned()));
    }

    fn target(&self, temp_id: &str) -> Result<Option<i64>, Unusable> {
        self.targets.get(temp_id).map(|ci| ci.ok_or(Unusable)).transpose()
    }

    fn find(&self, method: &IdMethod, own: &Named, graph: &Graph) -> Result<Vec<i64>, Unusable> {
        let inner = |method: &IdMethod| self.find(method, own, graph);
        Ok(match method {
            IdMethod::Attribute(names, how) => {
                let wanted =
                    names.iter().map(|name| Ok((name.as_str(), own.get(name.as_str()).ok_or(Unusable)?.clone())));
                having(&wanted.collect::<Result<Vec<_>, _>>()?, *how, graph)?
            }
            IdMethod::Data(given, how) => {
                let mut wanted = Vec::new();
                for (name, value) in given {
                    match value {
                        Given::Valid(record) => wanted.push((name.as_str(), named(record)[name.as_str()].clone())),
                        Given::Invalid(_) => return Err(Unusable),
                        Given::Null => {}
                    }
                }
                Some(having(&wanted, *how, graph)?).filter(|_| wanted.len() == given.len()).unwrap_or_default()
            }
            IdMethod::AttributeExists(names) => {
                let has_all = |has: &Named| !names.is_empty() && names.iter().all(|it| has.contains_key(it.as_str()));
                graph.cis.iter().filter(|(_, has)| has_all(has)).map(|(ci, _)| *ci).collect()
            }
            IdMethod::HasItem { name, item } => {
                let has_item =
                    |has: &Named| has.get(name.as_str()).is_some_and(|it| it.items.contains(&item.to_string()));
                graph.cis.iter().filter(|(_, has)| has_item(has)).map(|(ci, _)| *ci).collect()
            }
            IdMethod::Related { temp_id, predicate, direction } => {
                let other = self.target(temp_id)?;
                let links = graph.links.keys().filter(|link| link.1 == predicate.as_str());
                let ends = links.map(|it| if *direction == Direction::Outgoing { (it.0, it.2) } else { (it.2, it.0) });
                Vec::from_iter(BTreeSet::from_iter(ends.filter(|ends| Some(ends.1) == other).map(|ends| ends.0)))
            }
            IdMethod::TempId(temp_id) => Vec::from_iter(self.target(temp_id)?),
            IdMethod::Ci(_) => Vec::new(),
            IdMethod::Union(parts) => {
                let usable: Vec<Vec<i64>> = parts.iter().filter_map(|part| inner(part).ok()).collect();
                if usable.is_empty() && !parts.is_empty() {
                    return Err(Unusable);
                }
                let mut seen = BTreeSet::new();
                usable.into_iter().flatten().filter(|ci| seen.insert(*ci)).collect()
            }
            IdMethod::Intersect(parts) => {
                let lists = parts.iter().map(inner).collect::<Result<Vec<_>, _>>()?;
                let first = lists.first().into_iter().flatten().copied();
                first.filter(|ci| lists.iter().all(|list| list.contains(ci))).collect()
            }
            IdMethod::InOtherLayers(method) => {
                let is_own = |ci: i64| self.stored.has_attributes(ci) || self.placed.has_attributes(ci);
                inner(method)?.into_iter().filter(|ci| !is_own(*ci)).collect()
            }
            IdMethod::Except(pair) => {
                let found = inner(&pair[0])?;
                let excluded = inner(&pair[1])?;
                BTreeSet::from_iter(found).into_iter().filter(|ci| !excluded.contains(ci)).collect()
            }
            IdMethod::OnlyIfUnique(method) => Some(inner(method)?).filter(|found| found.len() == 1).unwrap_or_default(),
        })
    }

    fn place(
        &mut self,
        candidate: &'a Candidate,
        view: &Graph,
        reads_itself: bool,
    ) -> Result<(Outcome, Option<i64>), Code> {
        let temp_id = candidate.temp_id.as_str();
        if self.targets.contains_key(temp_id) {
            if candidate.same_temp_id == SameTempIdHandling::DropAndWarn {
                self.raise(IssueKind::SameTempId, temp_id);
            }
            return Ok((Outcome::Dropped, None));
        }
        let mut leaves = Vec::new();
        candidate.id_method.for_each_leaf(&mut |leaf| leaves.push(leaf));
        if leaves.iter().filter_map(|leaf| leaf.temp_id()).any(|other| !self.targets.contains_key(other)) {
            self.raise(IssueKind::UnknownTempId, temp_id);
        }
        for name in candidate.attributes.invalid_names() {
            self.raise(IssueKind::InvalidValue, &format!("{temp_id}/{name}"));
        }

        let own = named(&candidate.attributes.valid);
        let mut graphs = vec![view.clone()];
        if candidate.is_removal || reads_itself || !candidate.no_target.drops() {
            graphs.push(Graph::view(&[self.stored]));
            graphs.extend((!candidate.is_removal).then(|| self.placed_so_far()));
        }
        let lists: Result<Vec<_>, _> =
            graphs.iter().map(|graph| self.find(&candidate.id_method, &own, graph)).collect();
        let (outcome, ci) = match lists {
            Ok(lists) if candidate.is_removal => self.choose_to_remove(candidate, lists)?,
            Ok(lists) => {
                self.choose(candidate, &lists.into_iter().find(|found| !found.is_empty()).unwrap_or_default())?
            }
            Err(Unusable) => {
                self.raise(IssueKind::Unidentifiable, temp_id);
                let is_invalid = |name: &str| candidate.attributes.unknown_names().any(|each| each == name);
                let by_own_values = leaves.iter().filter(|leaf| matches!(leaf, IdMethod::Attribute(..)));
                self.identity_was_invalid |= by_own_values.flat_map(|leaf| leaf.names()).any(is_invalid);
                (Outcome::Dropped, None)
            }
        };
        self.targets.insert(temp_id, ci);
        match ci {
            Some(ci) if candidate.is_removal => _ = self.removed.insert(ci),
            Some(ci) => {
                self.removed.remove(&ci);
                let earlier = self.placed.cis.insert(ci, own).unwrap_or_default();
                self.placed.cis.entry(ci).or_default().extend(earlier);
                self.unknown.extend(candidate.attributes.unknown_names().map(|name| (ci, name.to_owned())));
                let unread = candidate.attributes.kept();
                self.unknown_relations
                    .extend(unread.relations.iter().chain(&unread.children).map(|it| (ci, it.to_string())));
                self.unknown_children.extend(unread.children.iter().map(|it| (ci, it.to_string())));
                self.nulls.extend(candidate.attributes.nulls.iter().map(|name| (ci, name.to_string())));
            }
            None => {}
        }
        Ok((outcome, ci))
    }

    fn placed_so_far(&self) -> Graph {
        let links = self.payload.relations.iter().filter(|it| !it.is_removal).filter_map(|it| {
            Some((link_of(it, self.target(&it.from).ok()??, self.target(&it.to).ok()??), Named::new()))
        });
        Graph::view(&[&Graph { cis: self.placed.cis.clone(), links: links.collect() }])
    }

    fn is_taken(&self, ci: i64) -> bool {
        self.placed.cis.contains_key(&ci) || self.removed.contains(&ci)
    }

    fn choose(&mut self, candidate: &Candidate, found: &[i64]) -> Result<(Outcome, Option<i64>), Code> {
        use NoTargetHandling as Missing;
        use SameTargetHandling as Same;
        let Some(&first) = found.first() else {
            if matches!(candidate.no_target, Missing::CreateNewAndWarn | Missing::DropAndWarn) {
                self.raise(IssueKind::NoTargetCi, &candidate.temp_id);
            }
            return Ok(if candidate.no_target.drops() { (Outcome::Dropped, None) } else { self.create() });
        };
        if !self.is_taken(first) {
            if found.len() > 1 {
                self.raise(IssueKind::MultipleTargetCis, &candidate.temp_id);
            }
            return Ok((Outcome::Matched, Some(first)));
        }
        if matches!(candidate.same_target, Same::DropAndWarn | Same::EvadeAndWarn) {
            self.raise(IssueKind::SameTargetCi, &candidate.temp_id);
        }
        let free = found.iter().copied().find(|ci| !self.is_taken(*ci) && self.stored.has_attributes(*ci));
        match candidate.same_target {
            Same::Error => Err(Code::SameTargetCi),
            Same::Drop | Same::DropAndWarn => Ok((Outcome::Dropped, None)),
            Same::Merge => Ok((Outcome::Merged, Some(first))),
            Same::Evade | Same::EvadeAndWarn if free.is_some() => Ok((Outcome::Matched, free)),
            Same::Evade | Same::EvadeAndWarn => Ok(self.create()),
        }
    }

    fn choose_to_remove(
        &mut self,
        candidate: &Candidate,
        lists: Vec<Vec<i64>>,
    ) -> Result<(Outcome, Option<i64>), Code> {
        for mut found in lists {
            if (2..=10).contains(&found.len()) {
                found.retain(|ci| self.stored.has_attributes(*ci));
            }
            match found[..] {
                [] => continue,
                [ci] if !self.is_taken(ci) => return Ok((Outcome::Matched, Some(ci))),
                [_] if candidate.same_target == SameTargetHandling::Error => return Err(Code::SameTargetCi),
                [_] => {}
                _ => self.raise(IssueKind::MultipleTargetCis, &candidate.temp_id),
            }
            break;
        }
        Ok((Outcome::Dropped, None))
    }

    fn create(&mut self) -> (Outcome, Option<i64>) {
        self.next_ci += 1;
        (Outcome::Created, Some(self.next_ci - 1))
    }

    /// Each relation that counts, with its subject.
    fn relations(&mut self) -> BTreeMap<Link, (String, &'a Relation)> {
        let mut links = BTreeMap::new();
        for it in self.payload.relations.iter() {
            let subject = format!("{} {} {}", it.from, it.predicate, it.to)
                + &it.key().map_or(String::new(), |key| format!(" [{key}]"));
            match [&it.from, &it.to].map(|end| self.targets.get(end.as_str()).copied()) {
                [None, _] | [_, None] => self.raise(IssueKind::UnknownTempId, &subject),
                [Some(Some(from)), Some(Some(to))] if !self.removed.contains(&from) && !self.removed.contains(&to) => {
                    let link = link_of(it, from, to);
                    if links.contains_key(&link) {
                        self.raise(IssueKind::DuplicateRelation, &subject);
                        continue;
                    }
                    for name in
                        it.attributes().filter(|_| !it.is_removal).into_iter().flat_map(Attributes::invalid_names)
                    {
                        self.raise(IssueKind::InvalidValue, &format!("{subject}/{name}"));
                    }
                    links.insert(link, (subject, it));
                }
                _ => {}
            }
        }
        links
    }

    fn unread_children(&self, would_go: &dyn Fn(i64) -> bool) -> BTreeSet<i64> {
        let mut children = BTreeSet::new();
        for &(parent, _) in &self.unknown_children {
            let mut family = BTreeSet::from([parent]);
            for _ in 0..self.stored.links.len() {
                for (from, predicate, to, is_mask, _) in self.stored.links.keys() {
                    let leads_on = !is_mask && self.unknown_children.contains(&(parent, predicate.clone()));
                    if leads_on && family.contains(from) && would_go(*to) {
                        family.insert(*to);
                        children.insert(*to);
                    }
                }
            }
        }
        children
    }

    fn new_layer(&mut self) -> Result<Graph, Code> {
        let relations = self.relations();
        let (old, Coverage { extent, gaps }) = (self.stored, &self.payload.coverage);
        let is_target = |ci: i64| self.placed.cis.contains_key(&ci);
        let is_kept = |ci: i64| {
            let value = |name: &str| old.cis.get(&ci).and_then(|attributes| attributes.get(name));
            let has = |(name, values): (&str, &[Name])| {
                value(name).is_some_and(|it| values.iter().any(|v| it.items.contains(&v.to_string())))
            };
            gaps.iter().filter_map(|gap| gap.part.cis()).any(has)
        };
        let is_spared = |ci: i64| self.identity_was_invalid && *extent != Extent::Patch && !is_target(ci);
        let in_scope =
            |graph: &Graph, ci: i64, scope: &Scope| graph.label(ci, scope).is_some_and(|it| scope.contains(it));

        let would_go = |ci: i64| match extent {
            Extent::Whole => !is_target(ci),
            Extent::Scope(scope) => !is_target(ci) && in_scope(old, ci, scope),
            Extent::Patch => false,
        };
        let children = self.unread_children(&would_go);

        let mut new = Graph { cis: self.placed.cis.clone(), links: BTreeMap::new() };
        for (&ci, attributes) in &old.cis {
            for (name, value) in attributes {
                let is_covered = match extent {
                    Extent::Whole => true,
                    Extent::Scope(scope) => in_scope(if is_target(ci) { &self.placed } else { old }, ci, scope),
                    Extent::Patch => self.removed.contains(&ci) || self.nulls.contains(&(ci, name.clone())),
                };
                if !is_covered
                    || is_kept(ci)
                    || is_spared(ci)
                    || children.contains(&ci)
                    || self.unknown.contains(&(ci, name.clone()))
                {
                    new.cis.entry(ci).or_default().entry(name.clone()).or_insert_with(|| value.clone());
                }
            }
        }
        new.cis.retain(|_, attributes| !attributes.is_empty());

        let after = new.clone();
        let is_emptied = |ci: i64| old.has_attributes(ci) && !after.has_attributes(ci);
        let owner =
            |link: &Link, scope: &Scope| after.label(link.0, scope).or(after.label(link.2, scope)).map(str::to_owned);
        let mut skipped = Vec::new();
        for (link, (subject, relation)) in &relations {
            match extent {
                Extent::Scope(scope) if owner(link, scope).is_some_and(|it| !scope.contains(&it)) => {
                    skipped.push(subject)
                }
                _ if relation.is_removal => {}
                _ => _ = new.links.insert(link.clone(), named(&relation.record())),
            }
        }
        for (link, attributes) in &old.links {
            let ends = [link.0, link.2];
            let is_covered = match extent {
                Extent::Whole => true,
                Extent::Scope(scope) => {
                    owner(link, scope).is_some_and(|it| scope.contains(&it))
                        || ends.iter().any(|ci| in_scope(old, *ci, scope) && !is_target(*ci) && is_emptied(*ci))
                }
                Extent::Patch => {
                    relations.get(link).is_some_and(|(_, relation)| relation.is_removal)
                        || ends.iter().any(|ci| self.removed.contains(ci) && !is_kept(*ci))
                }
            };
            let is_unread_at =
                |ci: i64| children.contains(&ci) || self.unknown_relations.contains(&(ci, link.1.clone()));
            let is_unread =
                gaps.iter().any(|gap| gap.part.predicate() == Some(&link.1)) || ends.into_iter().any(is_unread_at);
            let by_predicate = is_unread && !ends.into_iter().any(is_emptied);
            let is_protected = by_predicate || ends.into_iter().all(is_kept) || ends.into_iter().any(is_spared);
            let Some(sent) = new.links.get_mut(link) else {
                if !is_covered || is_protected {
                    new.links.insert(link.clone(), attributes.clone());
                }
                continue;
            };
            let given = relations[link].1.attributes().cloned().unwrap_or_default();
            for (name, value) in attributes {
                let stays = if is_covered { is_protected } else { !given.nulls.iter().any(|null| null == name) };
                if stays || given.unknown_names().any(|unknown| unknown == name) {
                    sent.entry(name.clone()).or_insert_with(|| value.clone());
                }
            }
        }

        let Extent::Scope(scope) = extent else { return Ok(new) };
        let has_links = |graph: &Graph, ci: i64| graph.links.keys().any(|link| link.0 == ci || link.2 == ci);
        for &ci in old.cis.keys() {
            let lost_its_last = has_links(old, ci) && !has_links(&new, ci);
            if lost_its_last && after.label(ci, scope).is_none() && !is_target(ci) && !is_kept(ci) {
                new.cis.remove(&ci);
            }
        }
        let lists_a_label = |graph: &Graph, ci: &i64| {
            let value = graph.cis.get(ci).and_then(|attributes| attributes.get(scope.attribute.as_str()));
            value.is_some_and(|value| value.is_array && value.items.iter().any(|item| scope.contains(item)))
        };
        if old.cis.keys().any(|ci| lists_a_label(old, ci) && lists_a_label(&new, ci)) {
            return Err(Code::InvalidInput);
        }
        skipped.into_iter().for_each(|subject| self.raise(IssueKind::OutsideScope, subject));
        if scope.labels().next().is_none() && !self.payload.cis.is_empty() {
            self.raise(IssueKind::OutsideScope, &scope.attribute);
        }
        Ok(new)
    }
}

fn having(wanted: &[(&str, Plain)], how: Comparison, graph: &Graph) -> Result<Vec<i64>, Unusable> {
    let is_useless = |value: &Plain| {
        value.items.is_empty() || how.ignore_placeholders && value.items.iter().any(|it| is_placeholder(it))
    };
    if wanted.iter().any(|(_, value)| is_useless(value)) {
        return Err(Unusable);
    }
    let key = |value: &Plain| {
        let items =
            value.items.iter().map(|item| if how.case_insensitive { item.to_lowercase() } else { item.clone() });
        (value.is_array, items.collect::<Vec<_>>())
    };
    let fits = |has: &Named| wanted.iter().all(|(name, value)| has.get(*name).is_some_and(|it| key(it) == key(value)));
    Ok(graph.cis.iter().filter(|(_, has)| !wanted.is_empty() && fits(has)).map(|(ci, _)| *ci).collect())
}
