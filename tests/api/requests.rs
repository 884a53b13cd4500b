//! How requests are read: the direct path, the specification's fine points, and limits.

use serde_json::{Value, json};

use crate::support::*;

/// JSON as a GraphQL literal: keys lose their quotes, and so do the values of enums.
fn literal(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            format!(
                "{{{}}}",
                fields.iter().map(|(key, it)| format!("{key}: {}", literal(it))).collect::<Vec<_>>().join(" ")
            )
        }
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(" ")),
        Value::String(word) if word.len() > 3 && *word == word.to_uppercase() => word.clone(),
        other => other.to_string(),
    }
}

#[test]
fn variables_are_read_as_the_library_reads_literals() {
    let server = Server::start();
    let by_name = json!({"byAttribute": {"names": "name"}});
    let with = |field: &str, value: Value| {
        let mut candidate = host("x", "os=1");
        candidate[field] = value;
        json!([candidate])
    };
    let valid = [
        host("x", "os=1"),
        with("idMethod", json!({"byUnion": {"inOtherLayers": {"byIntersect": [by_name, {"byTempID": "u"}]}}})),
        with("idMethod", json!({"byData": {"attributes": {"name": "n"}, "caseInsensitive": true}})),
        with("idMethod", json!({"byRelatedTempID": {"tempID": "u", "predicate": "has", "direction": "INCOMING"}})),
        with("idMethod", json!({"byAttributeExists": {"names": []}})),
        with("noFoundTargetCIHandling", json!("DROP_AND_WARN")),
        with("attributes", json!({"name": "name", "value": {"type": "INTEGER", "isArray": true, "values": "07"}})),
    ];
    let invalid = [
        Value::Null,
        json!([null]),
        json!([["x", by_name]]),
        with("extra", json!(1)),
        with("tempID", json!(1)),
        with("idMethod", json!({})),
        with("idMethod", json!({"byTempID": "u", "byUnion": []})),
        with("idMethod", json!({"byTempID": null})),
        with("sameTargetCIHandling", Value::Null),
        with("sameTargetCIHandling", json!("SHARE")),
        with("attributes", Value::Null),
        with("attributes", json!({"name": "n", "value": {"values": [1]}})),
        with("attributes", json!({"name": "n", "value": {"values": [["a"]]}})),
    ];
    let run = |header: &str, input: &str, variables: Value| {
        let report =
            "placements { outcome } issues { message } changes { ... on AttributeChange { name after { json } } }";
        let reply = server.request(&format!("mutation{header} {{ ingest(input: {input}) {{ {report} }} }}"), variables);
        (reply["data"].clone(), reply["errors"][0]["extensions"]["code"].clone())
    };
    for (cis, code) in
        valid.iter().map(|it| (it, Value::Null)).chain(invalid.iter().map(|it| (it, json!("INVALID_INPUT"))))
    {
        let input = json!({"writeLayer": "a", "createLayer": true, "dryRun": true, "cis": cis});
        let expected = run("", &literal(&input), json!({}));
        assert_eq!(expected.1, code, "{cis}");
        assert_eq!(run("($i: IngestInput!)", "$i", json!({"i": input})), expected, "{cis}");
        let apart = r#"{writeLayer: "a", createLayer: true, dryRun: true, cis: $c}"#;
        assert_eq!(run("($c: [CandidateInput!]!)", apart, json!({"c": cis})), expected, "{cis}");
    }
}

#[test]
fn an_error_in_a_variable_names_its_path() {
    let input = json!({"cis": [host("x", ""), {"tempID": "y", "idMethod": {"byAttribute": {"name": "n"}}}]});
    assert_has(
        &Server::start().refusal(INGEST, ingest_variables("a", input)),
        "variables.input.cis[1].idMethod.byAttribute.name",
    );
}

#[test]
fn a_variable_may_come_before_the_query_and_be_used_twice() {
    let server = Server::start();
    let query = r#"query Other { layers { id } } mutation Both($c: [CandidateInput!]!, $r: [RelationInput!]) {
        a: ingest(input: {writeLayer: "a", createLayer: true, cis: $c, relations: $r}) { counts { relationsAdded } }
        b: ingest(input: {writeLayer: "b", createLayer: true, cis: $c}) { counts { relationsAdded } } }"#;
    let variables = json!({"c": [host("x", "")], "r": [relation("x", "has", "x")]});
    let body = format!(r#"{{"variables": {variables}, "query": {}, "operationName": "Both"}}"#, json!(query));
    let added = |count: u8| json!({"counts": {"relationsAdded": count}});
    assert_eq!(send(server.post("/graphql").body(body)).1, json!({"data": {"a": added(1), "b": added(0)}}));
    assert_eq!(server.rows(&["a", "b"]), ["name=x", "name=x"]);
}

#[test]
fn an_omitted_variable_is_absent_and_does_not_switch_validation_off() {
    let server = Server::start();
    let upsert = r#"mutation($p: Int) { upsertLayer(input: {id: "a", priority: $p}) { priority } }"#;
    server.graphql(upsert, json!({"p": 7}));
    assert_eq!(server.query(upsert)["upsertLayer"]["priority"], 7);

    let ingest = |header: &str, fields: &str| {
        format!(r#"mutation{header} {{ ingest(input: {{writeLayer: "a", cis: [], {fields}}}) {{ issueCount }} }}"#)
    };
    assert_has(&server.refusal(&ingest("($m: Float)", "maxRemovalPercent: $m, dryrun: true"), json!({})), "dryrun");
    assert_has(&server.refusal(&ingest("($m: Float = 5)", "maxRemovalPercent: $m, dryrun: true"), json!({})), "dryrun");
    assert_has(&server.refusal(&ingest("($d: Boolean!)", "dryRun: $d"), json!({})), "$d");
    assert_has(&server.refusal(&ingest("($d: Boolean)", ""), json!({"d": true})), "is not used");
    assert_eq!(server.count("ingestRuns"), 0);
}

#[test]
fn a_mutation_field_that_is_selected_twice_runs_once() {
    let server = Server::start();
    let query = "mutation($input: IngestInput!, $more: Boolean = true) { ingest(input: $input) { issueCount }
        ...again @include(if: $more) skipped: ingest(input: $input) @skip(if: $more) { issueCount } }
        fragment again on Mutation { ingest(input: $input) { counts { cisCreated } } }";
    let reply = server.graphql(query, ingest_variables("a", json!({"cis": [host("x", "")]})));
    assert_eq!(reply, json!({"ingest": {"issueCount": 0, "counts": {"cisCreated": 1}}}));
    assert_eq!(server.count("ingestRuns"), 1);
}

#[test]
fn requests_past_a_limit_are_refused_and_the_server_goes_on() {
    let server = Server::start();
    let doubling: String = (0..40).map(|i| format!("fragment f{i} on Query {{ ...f{0} ...f{0} }} ", i + 1)).collect();
    for query in [
        format!("{{ cis(layers: {}{}) {{ totalCount }} }}", "[".repeat(5000), "]".repeat(5000)),
        "{ ...a } fragment a on Query { ...a }".to_owned(),
        format!("{{ ...f0 }} {doubling} fragment f40 on Query {{ __typename }}"),
        format!("{{ __typename }} #{}", "x".repeat(1 << 20)),
    ] {
        assert_has(&server.refusal(&query, json!({})), "LIMIT_EXCEEDED");
    }
    let deep =
        format!(r#"{{"query": "{{ __typename }}", "variables": {{"v": {}{}}}}}"#, "[".repeat(5000), "]".repeat(5000));
    assert_eq!(send(server.post("/graphql").body(deep)).1["errors"][0]["extensions"]["code"], "LIMIT_EXCEEDED");
    for body in ["", "[]", "{}", "{\"query\": 1}", "{\"query\": \"{\"}"] {
        assert_eq!(
            send(server.post("/graphql").body(body.to_owned())).1["errors"][0]["extensions"]["code"],
            "INVALID_INPUT"
        );
    }
}

#[test]
fn the_deepest_query_that_is_allowed_runs() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("x", "")], "relations": [relation("x", "has", "x")]}));
    let query =
        format!("{{ cis {{ nodes {{ {} id {} }} }} }}", "relations { nodes { to { ".repeat(15), "} } } ".repeat(15));
    assert_eq!(server.query(&query).to_string().matches("relations").count(), 15);
}

#[test]
fn an_answer_that_grows_too_large_is_refused() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host(&"x".repeat(4 << 20), "")]}));
    let copies: String = (0..200).map(|i| format!("v{i}: values ")).collect();
    let query = format!("{{ cis {{ nodes {{ attributes {{ value {{ {copies} }} }} }} }} }}");
    assert_has(&server.refusal(&query, json!({})), "LIMIT_EXCEEDED");
}
