//! Turns the payload's relations between tempIDs into relations between CIs.

use super::issues::{Issues, relation_subject};
use super::query::{Fate, Roster};
use crate::model::{Code, DuplicateRelationHandling, Edges, Error, Relation, Result, quoted};

pub fn relate(relations: &[Relation], roster: &Roster, issues: &mut Issues) -> Result<Edges> {
    let mut edges = Edges::with_capacity_and_hasher(relations.len(), Default::default());
    for (position, (relation, [from, to])) in relations.iter().zip(&roster.ends).enumerate() {
        let edge = match (roster.fate_at(*from), roster.fate_at(*to)) {
            (Fate::Placed(from), Fate::Placed(to)) => relation.between(from, to),
            (Fate::Unknown, _) => {
                issues.unknown_temp_id_in_relation(relation, &relation.from);
                continue;
            }
            (_, Fate::Unknown) => {
                issues.unknown_temp_id_in_relation(relation, &relation.to);
                continue;
            }
            _ => continue,
        };
        let Some(repeated) = edges.replace(edge) else { continue };
        match relation.duplicate {
            DuplicateRelationHandling::Drop => {}
            DuplicateRelationHandling::DropAndWarn => issues.duplicate_relation(relation, &repeated),
            DuplicateRelationHandling::Error => {
                let message = format!(
                    "relations[{position}]: {} repeats an earlier relation. Remove it, or set its \
                     duplicateRelationHandling to Drop",
                    quoted(&relation_subject(relation))
                );
                return Err(Error::new(Code::DuplicateRelation, message));
            }
        }
    }
    Ok(edges)
}
