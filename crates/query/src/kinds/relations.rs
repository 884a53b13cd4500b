//! Checks a kind's relations, with their links and their fields.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Direction, check_predicate, quoted};

use super::compile::{Checked, Patterns, check_name, compile_field, fault};
use super::names::RESERVED_EDGE_FIELDS;
use super::spec::{FieldSpec, KindSpec, LinkSpec, PredicateSpec, RelationSpec, Specs};
use super::{Kind, KindField, KindLink, KindRelation};
use crate::bind::unknown;
use crate::links::Matching;
use crate::question::Way;
use crate::{FieldType, Follow};

/// On each side.
const MAX_LINK_FIELDS: usize = 16;

/// The kind at one end of a link.
#[derive(Clone, Copy)]
struct End<'a> {
    name: &'a str,
    spec: &'a KindSpec,
}

/// `kind` is the name of the one that has it.
pub(super) fn compile_relation(
    kind: &str,
    name: &str,
    spec: &RelationSpec,
    specs: &Specs,
    patterns: &mut Patterns,
) -> Checked<KindRelation> {
    check_name(name)?;
    if spec.predicate.all().is_empty() {
        return Err(fault("it has no predicate"));
    }
    let unknown = || fault(format_args!("there is no kind {}", quoted(&spec.kind))).within("kind");
    let (target, _, other) = specs.get_full(&spec.kind).ok_or_else(unknown)?;
    let directed = |predicate: &PredicateSpec| {
        let (predicate, direction) = match predicate {
            PredicateSpec::Name(name) => (name, spec.direction.unwrap_or(Way::Outgoing)),
            PredicateSpec::Directed { name, direction } => (name, *direction),
        };
        check_predicate(predicate).map_err(|error| fault(error).within("predicate"))?;
        Ok((predicate.clone(), Direction::from(direction)))
    };
    let predicates: Vec<(String, Direction)> = spec.predicate.all().iter().map(directed).try_collect()?;

    let ends = [End { name: kind, spec: &specs[kind] }, End { name: &spec.kind, spec: other }];
    let link = spec.link.as_ref().map(|link| compile_link(link, &predicates[0], ends));
    let field = |(name, spec): (&String, &FieldSpec)| {
        compile_edge_field(name, spec, patterns).map_err(|it| it.within(name).within("fields"))
    };
    let follow = |(predicate, direction)| Follow { predicate: Some(predicate), direction: Some(direction) };
    Ok(KindRelation {
        name: name.to_owned(),
        description: spec.description.clone(),
        link: link.transpose().map_err(|fault| fault.within("link"))?,
        follow: predicates.into_iter().map(follow).collect(),
        target,
        is_one: spec.one,
        is_required: spec.required,
        impact: spec.impact,
        fields: spec.fields.iter().map(field).try_collect()?,
    })
}

/// Two relations that are one from both sides must not each say that their own kind depends. A failure would spread
/// up and down, to nearly everything.
pub(super) fn check_impacts(kinds: &[Kind]) -> Checked<()> {
    let mut declared: HashMap<_, (bool, &Kind, &KindRelation)> = HashMap::default();
    for (kind, relation) in kinds.iter().flat_map(|kind| kind.relations.iter().map(move |it| (kind, it))) {
        let Some(impact) = relation.impact else { continue };
        for Follow { predicate, direction } in &relation.follow {
            let is_start = *direction == Some(Direction::Outgoing);
            let ends = if is_start { [kind.position, relation.target] } else { [relation.target, kind.position] };
            let start_depends = impact.start_depends(is_start);
            let (said, other_kind, other) =
                *declared.entry((predicate, ends)).or_insert((start_depends, kind, relation));
            if said != start_depends && !std::ptr::eq(other, relation) {
                let cause =
                    format!("it contradicts that of {}.{}; leave one of them out", other_kind.names.kind, other.name);
                return Err(fault(cause)
                    .within("impact")
                    .within(&relation.name)
                    .within("relations")
                    .within(&kind.names.kind));
            }
        }
    }
    Ok(())
}

fn compile_edge_field(name: &str, spec: &FieldSpec, patterns: &mut Patterns) -> Checked<KindField> {
    if RESERVED_EDGE_FIELDS.contains(&name) {
        return Err(fault(
            "the API has a use of its own for this name; choose another, and name the attribute in from",
        ));
    }
    if spec.unique {
        return Err(fault("a relation's field cannot be unique").within("unique"));
    }
    compile_field(name, spec, patterns)
}

/// Its relations get the first of the relation's predicates.
fn compile_link(
    spec: &LinkSpec,
    (predicate, direction): &(String, Direction),
    [own, other]: [End; 2],
) -> Checked<KindLink> {
    let LinkSpec { from, split, to, within, all } = spec;
    let (matching, own_fields, other_fields, other_key) = match (from, to, within, all.is_empty()) {
        (Some(from), Some(to), None, true) => (Matching::Any, vec![from.clone()], to.all().to_vec(), "to"),
        (Some(from), None, Some(within), true) => {
            (Matching::Within, vec![from.clone()], vec![within.clone()], "within")
        }
        (None, None, None, false) => {
            (Matching::All, all.keys().cloned().collect(), all.values().cloned().collect(), "all")
        }
        _ => return Err(fault("a link has from and to, or from and within, or all alone")),
    };
    if !(1..=MAX_LINK_FIELDS).contains(&other_fields.len()) {
        return Err(fault(format_args!("name between 1 and {MAX_LINK_FIELDS} fields")).within(other_key));
    }
    let own_key = if matching == Matching::All { "all" } else { "from" };
    own_fields.iter().try_for_each(|name| own.check_field(name, matching)).map_err(|it| it.within(own_key))?;
    other_fields.iter().try_for_each(|name| other.check_field(name, matching)).map_err(|it| it.within(other_key))?;

    let is_text = |name: &String| own.spec.fields.get(name).is_none_or(|field| field.kind == FieldType::String);
    if split.as_ref().is_some_and(|split| split.is_empty() || !from.as_ref().is_some_and(is_text)) {
        return Err(fault("it needs at least one character, and a from of the type String").within("split"));
    }
    let split = split.iter().flat_map(|split| split.chars()).unique().collect();
    Ok(KindLink { predicate: predicate.clone(), direction: *direction, matching, split, own_fields, other_fields })
}

impl End<'_> {
    fn check_field(self, name: &str, matching: Matching) -> Checked<()> {
        let implied = FieldSpec::default();
        let Some(field) = self.spec.fields.get(name).or((name == "name").then_some(&implied)) else {
            let known = ["name"].into_iter().chain(self.spec.fields.keys().map(String::as_str)).unique();
            return Err(fault(unknown(&format!("field of {} called", self.name), name, known)));
        };
        let misfit = match (matching, field.kind) {
            (_, FieldType::Json) => "is JSON; add a field with a path to the value",
            (Matching::All, _) if field.list => "is a list, and all compares single values",
            (Matching::Any | Matching::All, _) | (Matching::Within, FieldType::String | FieldType::Ip) => return Ok(()),
            (Matching::Within, _) => "is neither a String nor an IP, which within needs",
        };
        Err(fault(format_args!("{}.{name} {misfit}", self.name)))
    }
}
