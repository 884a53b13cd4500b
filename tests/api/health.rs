//! Each figure of a kind's health has its rows, and only real suspects count as duplicates.

use serde_json::json;

use crate::company::{Company, with_and_without_cache};
use crate::support::*;

#[test]
fn each_figure_counts_the_cis_that_it_leads_to() {
    with_and_without_cache(|company| {
        let cis = [host("web", "ram_mb=8192"), host("db", "ram_mb=131072")];
        company.ingest("agent", json!({"cis": cis, "readLayers": ["scan"]}));
        let health = &company.admin(r#"{ health(kind: "Host") { count fields { name filled agreed disputed } } }"#)[0];
        for field in items(&health["fields"]) {
            let missing = json!(health["count"].as_u64().unwrap() - field["filled"].as_u64().unwrap());
            let figures = [
                ("MISSING", &missing),
                ("FILLED", &field["filled"]),
                ("AGREED", &field["agreed"]),
                ("DISPUTED", &field["disputed"]),
            ];
            for (standing, count) in figures {
                let query = format!(
                    r#"{{ healthCIs(kind: "Host", field: {}, standing: {standing}) {{ totalCount }} }}"#,
                    field["name"]
                );
                assert_eq!(&company.admin(&query)["totalCount"], count, "{query}");
            }
        }
        let disputed = r#"{ healthCIs(kind: "Host", field: "ramMB", standing: DISPUTED) { nodes { field { originValues { json } } } } }"#;
        let in_one_unit = json!([{"field": {"originValues": [{"json": 131_072}, {"json": 65_536}]}}]);
        assert_eq!(company.admin(disputed)["nodes"], in_one_unit);
    });
}

#[test]
fn namesakes_that_are_plainly_different_things_are_no_suspects() {
    let company = Company::start(&[]);
    let first = [
        ("a1", "n=eth0"),
        ("a2", "n=eth0"),
        ("a3", "n=zlib version=1"),
        ("a4", "n=mail _class=Host"),
        ("a5", "n=twin"),
    ];
    let second =
        [("b1", "n=eth0"), ("b3", "n=zlib version=2"), ("b4", "n=mail _class=Service"), ("b5", "n=Twin version=3")];
    company.ingest("a", json!({"cis": first.map(|(name, others)| host(name, others))}));
    company.ingest("b", json!({"cis": second.map(|(name, others)| host(name, others))}));
    for (only_suspects, expected) in [(false, vec!["eth0", "mail", "twin", "zlib"]), (true, vec!["twin"])] {
        let found = company.admin(&format!(
            r#"{{ duplicates(attributes: "n", onlySuspects: {only_suspects}) {{ nodes {{ values }} }} }}"#
        ));
        assert_eq!(texts(&found["nodes"], "/values/0"), expected);
    }
}

#[test]
fn a_search_for_words_does_not_look_into_images() {
    let company = Company::start(&[]);
    let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let set = format!(
        r#"[{{ci: @web, name: "logo", value: {{type: IMAGE, values: "{pixel}"}}}}, {{ci: @db, name: "note", value: {{values: "{pixel}"}}}}]"#
    );
    company.admin(&format!(r#"mutation {{ edit(input: {{layer: "fixes", set: {set}}}) {{ id }} }}"#));
    assert_eq!(company.table(r#"text: "ErkJ", fields: "name""#), ["db"]);
}
