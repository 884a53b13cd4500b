//! Turns the payload's relations between tempIDs into relations between CIs.

use super::cover::Assertions;
use super::issues::{Issues, Origin, relation_subject};
use super::query::{Fate, Roster};
use crate::model::{Code, DuplicateRelationHandling, Edge, Error, Relation, Result, quoted};

/// Adds the relations to `said`. Gives, for each of `said.edges`, its position in the payload.
pub fn relate(
    relations: &[Relation],
    roster: &Roster,
    said: &mut Assertions,
    issues: &mut Issues,
) -> Result<Vec<usize>> {
    let mut positions = Vec::with_capacity(relations.len());
    said.edges.reserve(relations.len());
    for (position, (relation, ends)) in relations.iter().zip(&roster.outline.ends).enumerate() {
        let origin = Origin::of_relation(*ends);
        let edge = match ends.map(|end| roster.fate_at(end)) {
            [Fate::Placed(from), Fate::Placed(to)] => relation.between(from, to),
            [Fate::Unknown, _] => {
                issues.unknown_temp_id_in_relation(origin, relation, &relation.from);
                continue;
            }
            [_, Fate::Unknown] => {
                issues.unknown_temp_id_in_relation(origin, relation, &relation.to);
                continue;
            }
            _ => continue,
        };
        if said.removed_cis.contains(&edge.from) || said.removed_cis.contains(&edge.to) {
            continue;
        }
        let (own, opposite) = match relation.is_removal {
            true => (&mut said.removed_edges, &said.edges),
            false => (&mut said.edges, &said.removed_edges),
        };
        let repeated = if opposite.contains(&edge) { Some(edge) } else { own.replace(edge) };
        match repeated {
            Some(edge) => handle_duplicate(position, relation, &edge, origin, issues)?,
            None if relation.is_removal => {}
            None => positions.push(position),
        }
    }
    Ok(positions)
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
                "relations[{position}]: {} repeats an earlier relation. Remove it, or set its \
                 duplicateRelationHandling to Drop",
                quoted(&relation_subject(relation))
            );
            return Err(Error::new(Code::DuplicateRelation, message));
        }
    }
    Ok(())
}
