//! The fields for clients that, like the explorer, know neither the kinds nor the caller in advance.

use serde_json::json;

use crate::support::*;

fn id_of(server: &Server, name: &str) -> String {
    let found =
        server.query(&format!(r#"{{ table(input: {{ where: "name={name}" }}) {{ rows {{ nodes {{ ciID }} }} }} }}"#));
    text(&found["table"]["rows"]["nodes"][0]["ciID"]).to_owned()
}

#[test]
fn the_pages_of_a_table_are_the_rows_of_its_download() {
    let server = Server::with(&["--demo"]);
    let query = r#"query($after: String) {
        table(input: { kind: "Host", text: "DEBIAN example", fields: "name", sort: "name:desc" }, first: 2, after: $after) {
            rows { totalCount pageInfo { endCursor } nodes { cells { values } } } } }"#;
    let first = server.graphql(query, json!({}))["table"]["rows"].take();
    let second = server.graphql(query, json!({"after": first["pageInfo"]["endCursor"]}))["table"]["rows"].take();
    let names = [&first, &second].map(|page| texts(&page["nodes"], "/cells/0/values/0"));
    assert_eq!(names, [vec!["web-2", "web-1"], vec!["db-1"]]);
    assert_eq!(second["totalCount"], 3);

    let download = server.get("/api/v1/export/table?kind=Host&text=DEBIAN+example&field=name&sort=name:desc");
    assert_eq!(
        download.send().unwrap().text().unwrap().lines().collect::<Vec<_>>(),
        ["name", "web-2", "web-1", "db-1"]
    );
}

#[test]
fn previews_store_nothing_and_show_what_the_write_then_does() {
    let server = Server::with(&["--demo"]);
    let ci = id_of(&server, "db-1");
    let edit = format!(r#"input: {{ layer: "demo_manual", unset: {{ ci: "{ci}", name: "owner" }} }}"#);
    let counts = "counts { attributesAdded attributesRemoved }";
    for (preview, write, arguments) in [("previewEdit", "edit", &*edit), ("previewRevert", "revert", "changeset: 14")] {
        let before = server.count("changesets");
        let shown = server.query(&format!("mutation {{ it: {preview}({arguments}) {{ {counts} }} }}"));
        assert_eq!(server.count("changesets"), before);
        assert_eq!(server.query(&format!("mutation {{ it: {write}({arguments}) {{ {counts} }} }}")), shown);
    }
}

#[test]
fn a_masked_field_shows_its_mask_and_what_that_hides() {
    let server = Server::with(&["--demo"]);
    let ci = id_of(&server, "db-1");
    let input = format!(r#"{{ layer: "demo_manual", ci: "{ci}", kind: "Host", field: "cores", action: MASK }}"#);
    server.query(&format!("mutation {{ correctField(input: {input}) {{ layer {{ id }} }} }}"));

    let data = server.query(&format!(
        r#"{{ ci(id: "{ci}") {{ masks {{ name overridden {{ value {{ json }} }} }} }}
              kindsOf(ci: "{ci}") {{ kind fields {{ name value {{ json }} origins {{ layer {{ id }} }} }} }} }}"#
    ));
    assert_eq!(data["ci"]["masks"], json!([{"name": "cores", "overridden": [{"value": {"json": 16}}]}]));
    assert_eq!(texts(&data["kindsOf"], "/kind"), ["Host"]);
    let cores = items(&data["kindsOf"][0]["fields"]).iter().find(|field| field["name"] == "cores").unwrap();
    assert_eq!(cores["value"], json!(null));
    assert_eq!(texts(&cores["origins"], "/layer/id"), ["demo_manual", "demo_hypervisor"]);
}
