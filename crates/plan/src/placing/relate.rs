//! Turns the payload's relations between tempIDs into relations between CIs.

use stratigraph_model::{Code, DuplicateRelationHandling, Edge, Error, Relation, Result, quoted};

use super::query::{Progress, TempIdState};
use crate::covering::assertions::Assertions;
use crate::issues::{Issues, Origin, relation_subject};

/// Adds the relations to `assertions`. Gives, for each of `assertions.edges`, its position in the payload.
pub fn relate(
    relations: &[Relation],
    progress: &Progress,
    assertions: &mut Assertions,
    issues: &mut Issues,
) -> Result<Vec<usize>> {
    let mut positions = Vec::with_capacity(relations.len());
    assertions.edges.reserve(relations.len());
    for (position, (relation, ends)) in relations.iter().zip(&progress.outline.ends).enumerate() {
        let origin = Origin::of_relation(*ends);
        let edge = match ends.map(|end| progress.state_at(end)) {
            [TempIdState::Placed(from), TempIdState::Placed(to)] => relation.between(from, to),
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
        let (own, opposite) = match relation.is_removal {
            true => (&mut assertions.removed_edges, &assertions.edges),
            false => (&mut assertions.edges, &assertions.removed_edges),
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
