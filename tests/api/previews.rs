//! A write that names its dry run does what that has shown, or nothing.

use reqwest::blocking::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::company::Company;
use crate::support::*;

fn set_note(company: &Company, ci: &str, note: &str) {
    let set = format!(r#"{{ci: {ci}, name: "note", value: {{values: "{note}"}}}}"#);
    company.admin(&format!(r#"mutation {{ edit(input: {{layer: "fixes", set: {set}}}) {{ id }} }}"#));
}

/// The only `previewID` in an answer, however deep it is.
fn preview_in(answer: &Value) -> String {
    answer.to_string().split("\"previewID\":").nth(1).unwrap()[..34].to_owned()
}

fn upload(company: &Company, parameters: &str, csv: &str) -> (u16, Value) {
    let form = Form::new().part("file", Part::text(csv.to_owned()).file_name("assets.csv"));
    let route = format!("/api/v1/ingest/files?writeLayerID=assets&createLayer&key=tag&{parameters}");
    send(company.server.post(&route).bearer_auth(Company::ADMIN).multipart(form))
}

#[test]
fn each_write_by_hand_is_held_to_its_dry_run() {
    let edit = r#"input: {layer: "fixes", create: "new", unset: {ci: @web, name: "note"}, relate: {from: @web, predicate: "p", to: "new"}}"#;
    let update = r#"updateCIs(cis: @web, input: {layer: "fixes", kind: "Host", fields: {name: "team", values: "a"}}"#;
    let with_flag = |call: &str, selection: &str| (format!("{call}, dryRun: true) {selection}"), call.to_owned());
    let writes = [
        (format!("previewEdit({edit}) {{ previewID }}"), format!("edit({edit}")),
        (
            "previewRevert(changeset: 2, includeLater: true) { previewID }".into(),
            "revert(changeset: 2, includeLater: true".into(),
        ),
        with_flag(update, "{ previewID }"),
        with_flag(
            r#"correctField(input: {layer: "fixes", ci: @web, kind: "Host", field: "team", action: MASK}"#,
            "{ previewID }",
        ),
        with_flag(r#"removeCI(id: @web, layer: "fixes""#, "{ previewID }"),
        with_flag(r#"splitCI(id: @web, layer: "fixes""#, "{ change { previewID } }"),
        with_flag("mergeCIs(from: @web, into: @hv2, prefer: INTO", "{ previewID }"),
    ];
    for (dry_run, write) in writes {
        let company = Company::start(&[]);
        let preview = || preview_in(&company.admin(&format!("mutation {{ {dry_run} }}")));
        let store = |id: &str| {
            company.ask(Company::ADMIN, &format!("mutation {{ {write}, previewID: {id}) {{ __typename }} }}"))
        };
        set_note(&company, "@web", "first");
        let outdated = preview();
        set_note(&company, "@web", "second");
        assert_has(&store(&outdated).unwrap_err(), "CONFLICT: previewID: the data has changed");
        assert_eq!(company.admin("{ changesets { totalCount } }")["totalCount"], 3);

        let current = preview();
        // New CIs elsewhere take the IDs that the dry run has shown, and make no difference.
        company.ingest("other", json!({"cis": [host("elsewhere", "")]}));
        assert!(store(&current).is_ok(), "{write}");
    }
}

#[test]
fn an_upload_is_held_to_its_dry_run_and_its_layer_remembers_the_settings() {
    let company = Company::start(&[]);
    let preview = |csv: &str| text(&upload(&company, "dryRun", csv).1["previewID"]).to_owned();
    let outdated = preview("tag,room\n1,a\n2,b\n");
    assert_eq!(upload(&company, "name=room&column=room=place", "tag,room\n1,c\n").0, 200);
    let settings = company.admin(r#"{ layer(id: "assets") { recordSettings { key name column patch } } }"#);
    assert_eq!(
        settings["recordSettings"],
        json!({"key": ["tag"], "name": "room", "column": ["room=place"], "patch": false})
    );

    let (status, reply) = upload(&company, &format!("previewID={outdated}"), "tag,room\n1,a\n2,b\n");
    assert_eq!((status, &reply["error"]["place"]), (409, &json!(["previewID"])));
    assert_eq!(company.admin(r#"{ ingestRuns(onlyFaulty: true) { totalCount } }"#)["totalCount"], 0);
    let current = preview("tag,room\n1,a\n2,b\n");
    assert_eq!(upload(&company, &format!("previewID={current}"), "tag,room\n1,a\n2,b\n").0, 200);
}

#[test]
fn a_report_has_its_removals_first_and_can_be_read_in_parts() {
    let company = Company::start(&[]);
    upload(&company, "", "tag,room\n1,a\n2,b\n3,c\n");
    let part =
        |parameters: &str| upload(&company, &format!("dryRun&removalsFirst&{parameters}"), "tag,room\n1,z\n2,b\n").1;
    let whole = part("first=100");
    let changes = items(&whole["changes"]);
    let (last, removals) = changes.split_last().unwrap();
    assert!(removals.iter().all(|it| it["kind"] == "REMOVED") && last["kind"] == "CHANGED", "{whole}");
    assert_eq!((&whole["departureCount"], texts(&whole["departures"], "/name")), (&json!(1), vec!["3"]));
    assert_eq!(items(&part("skip=2&first=3")["changes"]), &changes[2..5]);
}

#[test]
fn a_changeset_is_tallied_and_filtered() {
    let company = Company::start(&[]);
    company.ingest("a", json!({"cis": [host("x", "os=1 rack=1"), host("y", "os=1")]}));
    company.ingest(
        "a",
        json!({"cis": [host("x", "os=2"), host("y", "os=2 rack=1")], "relations": [relation("x", "uses", "y")]}),
    );
    let tallies = company.admin("{ changeset(id: 3) { tallies { attribute predicate kind count } } }");
    let line = |it: &Value| format!("{} {} {} {}", it["attribute"], it["predicate"], text(&it["kind"]), it["count"]);
    let expected =
        [r#""os" null CHANGED 2"#, r#""rack" null ADDED 1"#, r#""rack" null REMOVED 1"#, r#"null "uses" ADDED 1"#];
    assert_eq!(items(&tallies["tallies"]).iter().map(line).collect::<Vec<_>>(), expected);

    for (filter, count) in
        [("kinds: ADDED", 2), (r#"kinds: ADDED, attributes: "rack""#, 1), (r#"predicates: "uses""#, 1)]
    {
        let found = company
            .admin(&format!("{{ changeset(id: 3) {{ changes({filter}) {{ totalCount nodes {{ __typename }} }} }} }}"));
        assert_eq!((&found["changes"]["totalCount"], items(&found["changes"]["nodes"]).len()), (&json!(count), count));
    }
}
