//! What a change of kinds takes away from the clients that were written for the old ones.

use super::{Kind, KindRelation, Kinds};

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
fn members<'a>(kind: &'a Kind, kinds: &Kinds) -> Vec<(&'a str, String)> {
    let shape = |name: &str, is_list: bool| if is_list { format!("a list of {name}") } else { name.to_owned() };
    let fields = kind.fields.iter().map(|field| (field.name.as_str(), shape(field.spec.kind.into(), field.spec.list)));
    let relation = |it: &'a KindRelation| (it.name.as_str(), shape(&kinds.all[it.target].names.kind, !it.is_one));
    fields.chain(kind.relations.iter().map(relation)).collect()
}
