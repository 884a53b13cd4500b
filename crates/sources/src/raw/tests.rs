use rand::prelude::*;
use serde_json::{Value, json};
use stratigraph_model::{
    Candidate, Comparison, Direction, IdMethod, NoTargetHandling, Payload, SameTargetHandling, SameTempIdHandling,
};
use stratigraph_plan::testing::{CandidateBuilder, by, by_data, ci, payload, related};

use super::{RawPayload, read, read_bytes};
use crate::known::tests::{known_from, recognized, without_hashes};
use crate::skim::{assert_like_whole, read_in_blocks};

fn with(fields: Value) -> String {
    let mut candidate =
        json!({"tempID": "t", "idMethod": {"type": "ByData", "attributes": ["name"]}, "attributes": []});
    candidate.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"cis": [candidate], "relations": null}).to_string()
}

#[track_caller]
fn refusal(text: &str) -> String {
    read(text).unwrap_err().to_string()
}

#[test]
fn every_id_method_is_read_by_its_fields() {
    let name = json!({"name": "name", "value": {"type": "Text", "values": ["a"]}});
    let own = json!({"attributes": ["name"], "$type": "byattribute"});
    let full = |name| format!("OKPluginGenericJSONIngest.InboundIDMethod{name}, OKPluginGenericJSONIngest");
    let loose = Comparison { case_insensitive: true, ignore_placeholders: true };
    for (given, method) in [
        (json!({"type": full("ByData"), "attributes": ["name"], "modifiers": null}), by("name")),
        (json!({"type": full("ByAttribute"), "attribute": name}), by_data("name", "a")),
        (json!({"type": "ByData", "attributes": [name]}), by_data("name", "a")),
        (
            json!({"type": "ByData", "attributes": ["n"], "modifiers": {"caseInsensitive": true, "ignorePlaceholders": true}}),
            IdMethod::Attribute(vec!["n".into()], loose),
        ),
        (json!({"type": "ByAttributeExists", "attributes": ["n"]}), IdMethod::AttributeExists(vec!["n".into()])),
        (
            json!({"type": full("ByRelatedTempID"), "tempID": "h", "predicateID": "has", "outgoingRelation": false}),
            related("h", "has", Direction::Incoming),
        ),
        (json!({"type": full("ByTemporaryCIID"), "tempID": "h"}), IdMethod::TempId("h".into())),
        (json!({"type": "ByTempID", "tempID": "h"}), IdMethod::TempId("h".into())),
        (json!({"type": "ByUnion", "inner": [own]}), IdMethod::Union(vec![by("name")])),
        (json!({"type": "ByIntersect", "inner": [own]}), IdMethod::Intersect(vec![by("name")])),
        (json!({"type": "InOtherLayers", "inner": own}), IdMethod::InOtherLayers(Box::new(by("name")))),
    ] {
        assert_eq!(read(&with(json!({"idMethod": given}))), Ok(payload([ci("t", "").by(method)], &[])));
    }
}

#[test]
fn enum_values_take_any_letter_case() {
    for word in ["EvadeAndWarn", "evadeandwarn", "EVADE_AND_WARN"] {
        let Payload { cis, .. } = read(&with(json!({"sameTargetCIHandling": word}))).unwrap();
        assert_eq!(cis[0].same_target, SameTargetHandling::EvadeAndWarn);
    }
}

#[test]
fn dotnets_spellings_give_the_same_payload() {
    let dotnet = json!({"CIs": [{
        "TempID": "t", "IDMethod": {"Type": "ByData", "Attributes": ["name"]},
        "SameTempIDHandling": 1, "SameTargetCIHandling": 5, "NoFoundTargetCIHandling": 3,
        "Attributes": [{"Name": "name", "Value": {"Values": ["04"]}}, {"Name": "n", "Value": {"Type": 2, "Values": [8]}}],
    }]});
    let expected = ci("t", "name=04 n=#8").same(SameTargetHandling::Merge).missing(NoTargetHandling::Drop);
    let expected = Candidate { same_temp_id: SameTempIdHandling::Drop, ..expected };
    assert_eq!(read(&dotnet.to_string()), Ok(payload([expected], &[])));
    assert!(refusal(&with(json!({"sameTargetCIHandling": 6}))).contains("expected one of Error,"));
}

#[test]
fn unquoted_values_lose_no_digit() {
    let text = with(json!({"attributes": [{"name": "n", "value": {"type": "text", "isArray": true, "values": "X"}}]}));
    let Payload { cis, .. } =
        read(&text.replace(r#""X""#, r#"[123456789012345678901234567890, 1.10, true, "\u00e9"]"#)).unwrap();
    let items: Vec<_> = cis[0].attributes.valid.get("n").unwrap().items().collect();
    assert_eq!(items, ["123456789012345678901234567890", "1.10", "true", "é"]);
}

#[test]
fn byte_order_marks_are_honoured_and_other_encodings_named() {
    let text = with(json!({"tempID": "Zürich"}));
    let marked = format!("\u{feff}{text}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_bytes(marked.as_bytes()), read(&text));
    assert_eq!(read_bytes(&utf16), read(&text));
    assert_eq!(
        read_bytes(b"{\n\"Z\xfcrich\"").unwrap_err().to_string(),
        "line 2 is not valid UTF-8; save the file as UTF-8"
    );
}

#[test]
fn an_unknown_field_is_one_issue_and_a_comment_none() {
    let attribute = json!({"name": "n", "value": null, "colour": 1});
    let payload = read(&with(json!({"colour": [1], "// why": 1, "attributes": [attribute]}))).unwrap();
    assert_eq!(payload.source_issues.iter().map(|issue| &issue.subject).collect::<Vec<_>>(), ["colour"]);
}

#[test]
fn a_typo_that_would_delete_data_is_refused_by_name() {
    assert!(refusal(r#"{"cis": [], "realtions": []}"#).contains("realtions"));
    assert!(refusal(r#"{"hosts": []}"#).contains(r#""cis" is missing, but there is "hosts""#));
    assert!(refusal(&with(json!({})).replace(r#""attributes":[]"#, r#""atributes":[]"#)).contains("atributes"));
    assert!(refusal(&with(json!({"attributes": [{"name": "n", "valeu": {}}]}))).contains("valeu"));
    assert!(refusal(&with(json!({"attributes": [{"name": "n", "value": {"typ": 2, "values": []}}]}))).contains("typ"));
    assert!(refusal(r#"{"cis": [], "CIs": []}"#).contains("duplicate field"));
    assert!(refusal(r#"{"cis": [], "keep": {"predicate": ["has"]}}"#).contains("keep.predicate"));
    assert!(refusal(r#"{"cis": [], "cis": []}"#).contains("duplicate field"));
}

#[test]
fn an_error_names_its_place() {
    let bad_type = json!({"attributes": [{"name": "n", "value": {"type": "Colour", "values": []}}]});
    assert!(refusal(&with(bad_type)).starts_with(r#"cis[0].attributes[0].value.type: "Colour" is not one of Text,"#));
    assert!(refusal(&with(json!({"idMethod": {"type": "ByGuess"}}))).starts_with("cis[0].idMethod: "));
    assert!(refusal("{\n  \"cis\": [,]}").ends_with("line 2 column 11"));
    assert!(refusal("[[]]").contains(r#"expected an object with "cis""#));
    assert!(
        refusal(&with(json!({"idMethod": "X"})).replace(r#""X""#, &r#"{"inner":"#.repeat(500)))
            .contains("nested more than 127 deep")
    );
}

#[test]
fn a_written_payload_reads_back() {
    use rand::SeedableRng;
    let mut rng = rand::rngs::StdRng::seed_from_u64(7);
    for _ in 0..200 {
        let payload = stratigraph_plan::testing::random_partial_payload(&mut rng);
        let read = super::read_bytes(&super::write(&payload).unwrap()).unwrap();
        // An invalid value stays invalid, for another cause.
        let outline = |it: &stratigraph_model::Candidate| {
            let invalid: Vec<String> = it.attributes.invalid_names().map(str::to_owned).collect();
            (
                it.temp_id.clone(),
                it.id_method.clone(),
                it.same_target,
                it.no_target,
                it.attributes.valid.clone(),
                invalid,
                (it.attributes.nulls.clone(), it.attributes.kept().clone(), it.is_removal),
            )
        };
        assert!(read.cis.iter().map(outline).eq(payload.cis.iter().map(outline)));
        let of_relation = |it: &stratigraph_model::Relation| {
            let attributes = it.attributes().cloned().unwrap_or_default();
            let unknown: Vec<String> = attributes.unknown_names().map(str::to_owned).collect();
            let plain = stratigraph_model::Relation { details: None, ..it.clone() };
            (plain, it.key().map(str::to_owned), attributes.valid, attributes.nulls, unknown)
        };
        assert!(read.relations.iter().map(of_relation).eq(payload.relations.iter().map(of_relation)));
        assert_eq!(read.coverage, payload.coverage);
    }
}

#[test]
fn skimming_changes_no_result_and_no_message() {
    let skimmed = |bytes: &[u8]| assert_like_whole::<RawPayload, _>(bytes, |payload| payload);
    let candidate = |n: usize| json!({"tempID": format!("é{n}"), "idMethod": {"type": "ByID", "id": ""}});
    let list: Value = (0..200).map(candidate).collect();
    for text in [
        format!("{{\"cis\": {list}}}"),
        format!("\u{feff}{{\"relations\": [], \"cis\":\r\n{list:#} , \"//\": {list}}}"),
        format!("{{\"cis\": {list}, \"cis\": {list}}}"),
    ] {
        assert!(skimmed(text.as_bytes()) > 100);
        for at in (0..text.len()).step_by(997) {
            let (before, after) = text.as_bytes().split_at(at);
            skimmed(before);
            for damage in [&b"\xff"[..], b",", b"\"", b"]"] {
                skimmed(&[before, damage, after].concat());
            }
        }
    }

    assert_eq!(skimmed(format!("{{\"//\": {list}, \"cis\": [{}]}}", candidate(0)).as_bytes()), 0);
    let nested = format!("{{\"tempID\": \"t\", \"idMethod\": {}, \"//\": {list}}}", candidate(0)["idMethod"]);
    skimmed(format!("{{\"cis\": [{}, {nested}, {nested}]}}", candidate(0)).as_bytes());
}

#[test]
fn known_items_change_no_result_and_no_message() {
    let item = |rng: &mut StdRng, id: u32| {
        let value = ["1", "12", "x\"},{", "é"].choose(rng).unwrap();
        let attributes = json!([{"name": "n", "value": {"type": "Integer", "values": [value]}}]);
        let mut item =
            json!({"tempID": id.to_string(), "idMethod": {"type": "ByID", "id": ""}, "attributes": attributes});
        if rng.random_bool(0.05) {
            item["stray"] = id.into();
        }
        if rng.random_bool(0.1) { format!("{item:#}") } else { item.to_string() }
    };
    let mut count = 0;
    for seed in 0..30 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut items = Vec::from_iter((0..120).map(|id| item(rng, id)));
        let mut last = Payload::default();
        for _ in 0..5 {
            let text = format!("{{\"cis\": [{}]}}", items.join(", "));
            let payload = read_in_blocks::<RawPayload>(text.as_bytes(), 4001, known_from(&last));
            assert_eq!(payload.clone().map(without_hashes), read(&text), "seed {seed}");
            let Ok(payload) = payload else { break };
            count += recognized(&payload, &last);
            last = payload;
            for _ in 0..5 {
                let at = rng.random_range(0..items.len());
                match rng.random_range(0..40) {
                    0 => items[at].push('}'),
                    1..10 => items.swap(0, at),
                    10..20 => drop(items.remove(at)),
                    20..30 => items.insert(at, item(rng, 200)),
                    _ => items[at] = item(rng, at as u32),
                }
            }
        }
    }
    assert!(count > 3000, "{count}");
}
