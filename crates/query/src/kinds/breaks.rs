//! What a change of kinds takes away from the clients that were written for the old ones.

use super::{Kind, KindField, Kinds};

/// One sentence for each thing.
pub fn breaks(old: &Kinds, new: &Kinds) -> Vec<String> {
    let mut found = Vec::new();
    for before in &old.all {
        let name = &before.names.kind;
        let Some(after) = new.find(name) else {
            found.push(format!("The kind {name} goes."));
            continue;
        };
        if before.names.list != after.names.list {
            found.push(format!("The list {} becomes {}.", before.names.list, after.names.list));
        }
        let now = members(after, new);
        for (member, was) in members(before, old) {
            match now.iter().find(|(each, _)| *each == member) {
                None => found.push(format!("{name}.{member} goes.")),
                Some((_, is)) if *is != was => found.push(format!("{name}.{member} was {was}, and becomes {is}.")),
                Some(_) => {}
            }
        }
    }
    found
}

/// Each field and relation, with its type.
fn members(kind: &Kind, kinds: &Kinds) -> Vec<(String, String)> {
    let shape = |name: &str, is_list: bool| if is_list { format!("a list of {name}") } else { name.to_owned() };
    let type_of = |field: &KindField| shape(field.spec.kind.into(), field.spec.list);
    let mut members: Vec<_> = kind.fields.iter().map(|field| (field.name.clone(), type_of(field))).collect();
    for relation in &kind.relations {
        // With fields, its connection and its filter have types of their own.
        let with_fields = if relation.fields.is_empty() { "" } else { " with fields on its edges" };
        let target = shape(&kinds.all[relation.target].names.kind, !relation.is_one);
        members.push((relation.name.clone(), target + with_fields));
        members.extend(relation.fields.iter().map(|field| (relation.name_of(field), type_of(field))));
    }
    members
}
