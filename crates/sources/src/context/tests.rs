use super::*;

fn result(expression: &str) -> Result<Value> {
    let data = json!({"hosts": [{"n": "a", "big": i64::MAX, "disks": [1, 2]}, {"n": "b", "disks": [3]}], "o": {"x": 1, "y": 2}});
    let files = [File::new("f.json", data)];
    let budget = Budget::of(16 << 20);
    Ok(serde_json::from_slice(&evaluate(expression, &documents(&files, &budget.scratch())?, &budget)?).unwrap())
}

#[test]
fn each_function_gives_what_omnikeeper_documents() {
    let valued = |kind: &str, is_array: bool, values: &[&str]| json!({"name": "a", "value": {"type": kind, "isArray": is_array, "values": values}});
    for (expression, expected) in [
        ("[ciid(), ciid('a', `1`, `true`)]", json!(["tempCIID", "tempCIID>a>1>true"])),
        ("attribute('a', missing)", json!({"name": "a", "value": null})),
        ("attribute('a', hosts[0].big, 'integer')", valued("Integer", false, &["9223372036854775807"])),
        ("attribute('a', [`1`, missing, 'b'])", valued("Text", true, &["1", "b"])),
        ("attribute('a', o, 'JSON')", valued("JSON", false, &[r#"{"x":1,"y":2}"#])),
        (
            "relation('a', 'p', `2`, 'Drop')",
            json!({"from": "a", "predicate": "p", "to": "2", "duplicateRelationHandling": "Drop"}),
        ),
        (
            "[regexIsMatch('^(?!b)', 'a'), regexMatch('(\\d)(x)?', 'a1'), regexMatch('z', missing)]",
            json!([true, ["1", "1", ""], [""]]),
        ),
        ("[filterHashKeys(['x', 'z'], o), stringReplace('a.b.c', '.', '_')]", json!([{"x": 1}, "a_b_c"])),
        (
            "hosts[].{\r\n\tz: store('host', n), a: disks[].ciid(retrieve('host'), idx('disk'))}",
            json!([{"z": "a", "a": ["tempCIID>a>0", "tempCIID>a>1"]}, {"z": "b", "a": ["tempCIID>b>2"]}]),
        ),
    ] {
        assert_eq!(result(&format!("[0].data | {expression}")).unwrap(), expected, "{expression}");
    }
}

#[test]
fn the_id_methods_are_read_as_a_payloads() {
    let methods = "idMethodByData(['a']), idMethodByAttribute(attribute('a', 'b'), {caseInsensitive: `true`}),
        idMethodByIntersect([idMethodByAttributeExists(['a']), idMethodByTempID('t'), idMethodByRelatedTempID(['<', 'has'], 't')])";
    let expression = format!("{{cis: [{{tempID: 'x', idMethod: idMethodByUnion([{methods}])}}]}}");
    let shown =
        format!("{:?}", convert(&expression, Format::Payload, &[], &Budget::default()).unwrap().cis[0].id_method);
    for part in [
        "Union([Attribute([\"a\"]",
        "Data([(\"a\"",
        "case_insensitive: true",
        "Intersect([AttributeExists",
        "TempId(\"t\")",
        "Incoming",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
}

#[test]
fn finishing_attributes_early_cannot_be_seen() {
    for shape in [
        "[[A], [[A]]][] | []",
        "[A][?value != `null`]",
        "[A][].name",
        "{a: A}.a.value",
        "A || 'x'",
        "[A, missing][*]",
        "length(A)",
        "[A] | [0]",
    ] {
        let with = |call| result(&shape.replace('A', call)).unwrap();
        assert_eq!(with("attribute('a', 'b')"), with("not_null(attribute('a', 'b'))"), "{shape}");
    }
}

#[test]
fn an_error_has_its_place_in_the_expression_the_file_or_the_result() {
    for (expression, text, expected) in [
        (
            "{cis:\n [retrieve('x')]}",
            "1",
            r#"at line 2, column 11 of the expression: retrieve: nothing is stored as "x""#,
        ),
        ("attribute('a')", "1", "attribute: it takes 2 or 3 arguments"),
        ("regexIsMatch('(', 'a')", "1", "regexIsMatch: \"(\": "),
        (
            "{cis: [{tempID: 'a', idMethod: idMethodByData('a')}, {tempID: 'b'}]}",
            "1",
            "in the expression's result: cis[1]: missing field `idMethod`",
        ),
        ("@", "{\n,}", r#""f.json": key must be a string at line 2"#),
    ] {
        let message = convert(expression, Format::Payload, &[File::new("f.json", text)], &Budget::default())
            .unwrap_err()
            .to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_error_names_the_file_that_causes_it() {
    let files = [File::new("good", r#"{"a": {}}"#), File::new("bad", "{}")];
    let message = convert("{cis: [], x: map(&keys(data.a), @)}", Format::Payload, &files, &Budget::default())
        .unwrap_err()
        .to_string();
    assert!(message.starts_with(r#""bad": "#), "{message}");
}

#[test]
fn an_attribute_that_is_always_null_is_reported() {
    let expression = "{cis: [].data.{tempID: a, idMethod: idMethodByData('a'), attributes: [attribute('a', a), attribute('b', typo)]}}";
    let files = ["1", "2"].map(|name| File::new(name, format!(r#"{{"a": "{name}"}}"#)));
    let issues = always_null(&convert(expression, Format::Payload, &files, &Budget::default()).unwrap());
    assert_eq!(issues.iter().map(|issue| &issue.subject).collect_vec(), ["null b"]);
}

#[test]
fn a_sum_of_whole_numbers_is_whole() {
    assert_eq!(result("to_string(sum(`[1, 2]`))").unwrap(), "3");
}

#[test]
fn facter_tells_hosts_without_a_uuid_apart() {
    let host = |fqdn: &str| {
        let facts = serde_json::json!({"networking": {"fqdn": fqdn, "interfaces": {}}, "kernel": "Linux",
            "os": {"name": "Debian", "release": {"full": "12"}}});
        File::new(fqdn, facts)
    };
    let payload = convert(
        include_str!("../../../../examples/facter.jmespath"),
        Format::Payload,
        &[host("a"), host("b")],
        &Budget::default(),
    )
    .unwrap();
    let mut world = stratigraph_plan::testing::World::default();
    assert_eq!(world.ingest(&payload).delta.created.len(), 3);
    assert!(world.ingest(&payload).delta.is_empty());
}
