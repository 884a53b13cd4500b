//! Turns the payload's relations between tempIDs into relations between CIs.

use indexmap::map::Entry;
use stratigraph_model::{Code, DuplicateRelationHandling, Edge, EdgeNames, Error, Name, Relation, Result, quoted};

use super::query::{Progress, TempIdState};
use crate::covering::assertions::{Assertions, NamesOf};
use crate::issues::{Issues, Origin, relation_subject};

/// Adds the relations to `assertions`. Gives, for each of `assertions.edges`, its position in the payload.
pub fn relate(
    relations: &[Relation],
    progress: &Progress,
    assertions: &mut Assertions,
    issues: &mut Issues,
) -> Result<Vec<usize>> {
    let mut positions = Vec::with_capacity(relations.len());
    let mut names = EdgeNames::default();
    assertions.edges.reserve(relations.len());
    for (position, (relation, ends)) in relations.iter().zip(&progress.outline.ends).enumerate() {
        let origin = Origin::of_relation(*ends);
        let edge = match ends.map(|end| progress.state_at(end)) {
            [TempIdState::Placed(from), TempIdState::Placed(to)] => relation.between(from, to, &mut names),
            [TempIdState::Unknown, _] => {
                issues.unknown_temp_id_in_relation(origin, relation, &relation.from);
                continue;
            }
            [_, TempIdState::Unknown] => {
                issues.unknown_temp_id_in_relation(origin, relation, &relation.to);
                continue;
            }
            _ => continue,
        };
        if assertions.removed_cis.contains(&edge.from) || assertions.removed_cis.contains(&edge.to) {
            continue;
        }
        let is_removed_already = assertions.removed_edges.contains(&edge);
        match assertions.edges.entry(edge) {
            Entry::Vacant(new) if !is_removed_already && relation.is_removal => {
                assertions.removed_edges.insert(new.into_key());
            }
            Entry::Vacant(new) if !is_removed_already => {
                if let Some(attributes) = relation.attributes() {
                    let edge = new.key();
                    issues.relation_flaws(*ends, relation, edge);
                    note(&mut assertions.gaps.edge_attributes, edge, attributes.unknown_names());
                    note(&mut assertions.removed_edge_attributes, edge, attributes.nulls.iter().map(Name::as_str));
                }
                new.insert(relation.record());
                positions.push(position);
            }
            repeated => handle_duplicate(position, relation, repeated.key(), origin, issues)?,
        }
    }
    Ok(positions)
}

fn note<'a>(all: &mut NamesOf<Edge>, edge: &Edge, names: impl Iterator<Item = &'a str>) {
    names.for_each(|name| _ = all.entry(edge.clone()).or_default().insert(name.into()));
}

fn handle_duplicate(
    position: usize,
    relation: &Relation,
    edge: &Edge,
    origin: Origin,
    issues: &mut Issues,
) -> Result<()> {
    match relation.duplicate {
        DuplicateRelationHandling::Drop => {}
        DuplicateRelationHandling::DropAndWarn => issues.duplicate_relation(origin, relation, edge),
        DuplicateRelationHandling::Error => {
            let message = format!(
                "relations[{position}]: {} repeats an earlier relation. Remove it, give it a key, or set its \
                 duplicateRelationHandling to Drop",
                quoted(&relation_subject(relation))
            );
            return Err(Error::new(Code::DuplicateRelation, message));
        }
    }
    Ok(())
}
