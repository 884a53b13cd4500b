//! A hash of all in a payload that decides what is written. It is stored, to know a repeat by.

use stratigraph_model::{
    Candidate, Comparison, Coverage, Digest, Extent, Given, IdMethod, Kept, Layer, Mapping, Mappings, Payload,
    Relation, Unread,
};

#[derive(Clone, Copy, Default)]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn of(payload: &Payload) -> Self {
        let mut digest = Digest::default();
        digest.list(payload.cis.iter(), add_candidate);
        digest.list(payload.relations.iter(), add_relation);
        add_coverage(&mut digest, &payload.coverage);
        add_mappings(&mut digest, &payload.mappings);
        Self(digest.finish())
    }

    /// Ties the payload to the revisions of its layers. Among `read_layers`, the write layer may be out of date.
    pub fn on(self, write_layer: &Layer, read_layers: &[Layer]) -> u128 {
        let mut digest = Digest::default();
        digest.number((self.0 >> 64) as u64).number(self.0 as u64);
        let read_layers = read_layers.iter().map(|each| if each.key == write_layer.key { write_layer } else { each });
        for layer in [write_layer].into_iter().chain(read_layers) {
            digest.number(layer.key as u64).number(layer.revision as u64);
        }
        digest.finish()
    }
}

fn add_candidate(digest: &mut Digest, candidate: &Candidate) {
    // Naming every field makes the compiler ask about a new one.
    let Candidate {
        temp_id,
        id_method,
        keys,
        same_temp_id,
        same_target,
        no_target,
        attributes,
        is_removal,
        seen_at: _,
        read_from: _,
    } = candidate;
    digest.text(temp_id);
    add_method(digest, id_method);
    digest.texts(keys);
    digest.tag(*same_temp_id as u8).tag(*same_target as u8).tag(*no_target as u8).tag((*is_removal).into());
    digest.text(attributes.valid.as_packed());
    digest.texts(attributes.invalid_names()).texts(&attributes.nulls);
    let Kept { attributes, relations, children, is_intended: _ } = attributes.kept();
    digest.texts(attributes).texts(relations).texts(children);
}

fn add_method(digest: &mut Digest, method: &IdMethod) {
    let bits = |how: &Comparison| u8::from(how.case_insensitive) | u8::from(how.ignore_placeholders) << 1;
    match method {
        IdMethod::Attribute(names, how) => digest.tag(0).texts(names).tag(bits(how)),
        IdMethod::Data(values, how) => {
            digest.tag(1).list(values, |digest, (name, given)| add_given(digest.text(name), given)).tag(bits(how))
        }
        IdMethod::AttributeExists(names) => digest.tag(2).texts(names),
        IdMethod::Related { temp_id, predicate, direction } => {
            digest.tag(3).text(temp_id).text(predicate).tag(*direction as u8)
        }
        IdMethod::TempId(temp_id) => digest.tag(4).text(temp_id),
        IdMethod::Ci(id) => digest.tag(5).text(id),
        IdMethod::Union(_) => digest.tag(6),
        IdMethod::Intersect(_) => digest.tag(7),
        IdMethod::InOtherLayers(_) => digest.tag(8),
        IdMethod::Except(_) => digest.tag(9),
        IdMethod::OnlyIfUnique(_) => digest.tag(10),
        IdMethod::HasItem { name, item } => digest.tag(11).text(name).text(item),
    };
    if let Some(inner) = method.inner() {
        digest.list(inner, add_method);
    }
}

fn add_given(digest: &mut Digest, given: &Given) {
    match given {
        Given::Null => digest.tag(0),
        Given::Invalid(_) => digest.tag(1),
        Given::Valid(record) => digest.tag(2).text(record.as_packed()),
    };
}

fn add_relation(digest: &mut Digest, relation: &Relation) {
    let Relation { from, predicate, to, duplicate, is_mask, is_removal, details: _ } = relation;
    digest.text(from).text(predicate).text(to);
    digest.tag(*duplicate as u8).tag((*is_mask).into()).tag((*is_removal).into());
    if let Some(attributes) = relation.attributes() {
        // A list goes on with 0 or 1, so this cannot be taken for the next relation.
        digest.tag(2).text(relation.key().unwrap_or_default()).text(attributes.valid.as_packed());
        digest.texts(attributes.unknown_names()).texts(&attributes.nulls);
    }
}

fn add_coverage(digest: &mut Digest, Coverage { extent, gaps }: &Coverage) {
    match extent {
        Extent::Whole => digest.tag(0),
        Extent::Scope(scope) => digest.tag(1).text(&scope.attribute).texts(scope.labels()),
        Extent::Patch => digest.tag(2),
    };
    let parts = || gaps.iter().map(|gap| &gap.part);
    digest
        .list(parts().filter_map(Unread::cis), |digest, (attribute, values)| _ = digest.text(attribute).texts(values));
    digest.texts(parts().filter_map(Unread::predicate));
    for part in parts() {
        match part {
            Unread::AnyCi => _ = digest.tag(0),
            Unread::Unlisted { attribute } => _ = digest.tag(1).text(attribute),
            // These are in the digest already.
            Unread::Cis { .. } | Unread::Predicate(_) => {}
            Unread::Attribute { .. } | Unread::Relations { .. } | Unread::Children { .. } => {}
        }
    }
}

fn add_mappings(digest: &mut Digest, mappings: &Mappings) {
    for (kind, Mapping { takes_all, missing, accounted, coined }) in &mappings.by_type {
        digest.text(kind).tag((*takes_all).into()).texts(missing).texts(accounted).texts(coined);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{CandidateBuilder, by_data, ci, payload};

    #[test]
    fn the_stored_fingerprint_does_not_change() {
        let hosts = payload([ci("a", "name=a cores=#8"), ci("b", "tags=[p,q]").by(by_data("name", "b"))], &["a has b"]);
        let layer = Layer { key: 3, revision: 7, ..Layer::default() };
        assert_eq!(Fingerprint::of(&hosts).on(&layer, &[]), 0xb618d51c6c5ab910249bdd8f739b6bf8);
    }
}
