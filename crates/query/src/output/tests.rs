use serde_json::json;
use stratigraph_model::{Budget, OwnedValue, ValueType};

use super::*;

/// Each cell is a text, or JSON if it starts with `json:`.
fn table(headings: &[&str], rows: &[&[&str]]) -> Table {
    let cell = |text: &&str| {
        let (kind, text) = text.strip_prefix("json:").map_or((ValueType::Text, *text), |json| (ValueType::Json, json));
        (!text.is_empty()).then(|| OwnedValue { kind, is_array: false, values: vec![text.to_owned()] })
    };
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(cell).collect()).collect();
    let headings = headings.iter().map(|it| it.to_string()).collect();
    Table {
        headings,
        cis: Vec::new(),
        keys: None,
        unlinked: Vec::new(),
        total: rows.len(),
        rows: Box::new(rows.into_iter()),
    }
}

fn written(format: Format, table: Table, is_raw: bool) -> String {
    String::from_utf8(format.write(table, is_raw, Budget::default()).flat_map(Result::unwrap).collect()).unwrap()
}

#[test]
fn no_text_in_a_csv_is_a_formula() {
    let cells: &[&[&str]] = &[&["=1+1"], &[" +x"], &["-5"], &["-5+A1"], &["@a"], &["a;=b"], &["say \"a\""], &[""]];
    let expected = "'=h\n'=1+1\n' +x\n-5\n'-5+A1\n'@a\n\"a;=b\"\n\"say \"\"a\"\"\"\n\"\"\n";
    assert_eq!(written(Format::Csv, table(&["=h"], cells), false), expected);
    assert_eq!(written(Format::Csv, table(&["=h"], cells), true), expected.replace('\'', ""));
}

#[test]
fn a_table_for_people_has_nothing_that_a_terminal_acts_on() {
    let text = written(Format::Table, table(&["a", "b"], &[&["x\u{1b}[2J", "1\n2"]]), false);
    assert_eq!(text, "a           b\nx\\u{1b}[2J  1\\n2\n");
}

#[test]
fn json_is_whole_with_any_number_of_rows() {
    for count in [0, 1, 50_000] {
        let text = written(Format::Json, table(&["a"], &vec![&["some text"][..]; count]), false);
        assert_eq!(
            serde_json::from_str::<Vec<serde_json::Value>>(&text).unwrap(),
            vec![json!({"a": "some text"}); count]
        );
    }
}

#[test]
fn nothing_that_a_machine_says_steers_ansible() {
    let inventory = ansible::Inventory { host_field: "host".into(), address_field: None, group_by: vec!["os".into()] };
    let headings = ["host", "os", "ansible_connection", "data", "id"];
    let row: &[&str] = &["a", "Debian 12", "local", r#"json:[{"k": "{{ 7*7 }}"}, {"__ansible_vault": "x"}]"#, "1"];
    let written =
        inventory.write(table(&headings, &[row, &["", "nameless", "", "", "2"]]), 4, &Budget::default()).unwrap();
    let data = json!([{"k": {"__ansible_unsafe": "{{ 7*7 }}"}}, {"__ansible_unsafe": r#"{"__ansible_vault":"x"}"#}]);
    let hostvars = json!({"a": {"host": "a", "os": "Debian 12", "cmdb_ansible_connection": "local", "data": data}});
    assert_eq!(
        written,
        json!({"all": {"hosts": ["a"]}, "os_Debian_12": {"hosts": ["a"]}, "_meta": {"hostvars": hostvars}})
    );

    let refusal = |name: &str| {
        inventory
            .write(table(&headings, &[row, &[name, "", "", "", "2"]]), 4, &Budget::default())
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal("a"), "the CIs 1 and 2 are both called \"a\"");
    assert!(["all", "os_Debian_12"].iter().all(|name| refusal(name).ends_with("as a group is")));
    let alike =
        inventory.write(table(&headings, &[row, &["b", "Debian-12", "", "", "2"]]), 4, &Budget::default()).unwrap_err();
    assert!(alike.to_string().ends_with("would both be the group os_Debian_12"));
    assert!(["{{ x }}", "-oProxyCommand"].iter().all(|name| refusal(name).starts_with("the CI 2 has")));
}

#[test]
fn targets_have_brackets_and_harmless_labels() {
    let discovery = prometheus::Discovery { target: "at".into(), port: Some(9100), labels: vec!["__scheme__".into()] };
    let rows: &[&[&str]] = &[
        &["2001:db8::1", "x"],
        &["", "y"],
        &["web:80", ""],
        &["web", ""],
        &["10.0.0.2/24", ""],
        &["web/admin?x=", ""],
    ];
    let expected = json!([
        {"targets": ["[2001:db8::1]:9100"], "labels": {"scheme__": "x"}},
        {"targets": ["web:80"], "labels": {}},
        {"targets": ["web:9100"], "labels": {}},
        {"targets": ["10.0.0.2:9100"], "labels": {}},
    ]);
    assert_eq!(discovery.write(table(&["at", "__scheme__"], rows), &Budget::default()), Ok(expected));
}
