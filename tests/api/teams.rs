//! A team's token changes its own CIs, and no others.

use serde_json::{Value, json};

use crate::company::{Company, with_and_without_cache};
use crate::support::*;

fn create_token(company: &Company, flags: &[&str]) -> Outcome {
    company.server.cli(&[&["token", "create", "shop", "--token", Company::ADMIN], flags].concat(), "")
}

fn shops_token(company: &Company, read: &str) -> String {
    let flags = ["--read", read, "--write", "fixes", "--only", "Host:team=shop", "--only", "Service:team=shop"];
    create_token(company, &flags).out.trim().to_owned()
}

fn edit(company: &Company, token: &str, changes: &str) -> Result<Value, String> {
    company.ask(token, &format!(r#"mutation {{ edit(input: {{layer: "fixes", {changes}}}) {{ id }} }}"#))
}

fn set(ci: &str, name: &str, value: &str) -> String {
    format!(r#"{{ci: {ci}, name: "{name}", value: {{values: "{value}"}}}}"#)
}

fn revert(company: &Company, token: &str, changeset: &Value) -> Result<Value, String> {
    company.ask(token, &format!("mutation {{ revert(changeset: {}, includeLater: true) {{ id }} }}", changeset["id"]))
}

#[track_caller]
fn assert_forbidden(outcome: Result<Value, String>) {
    assert_has(&outcome.unwrap_err(), "FORBIDDEN");
}

#[test]
fn a_ci_must_be_the_teams_before_the_write() {
    with_and_without_cache(|company| {
        let token = shops_token(&company, "*");
        let write = |changes: &str| edit(&company, &token, changes);
        write(&format!("set: {}", set("@web", "note", "ours"))).unwrap();
        assert_forbidden(write(r#"set: {ci: @db, name: "_class", value: {type: MASK, values: []}}"#));
        assert_forbidden(write(&format!("set: {}", set("@db", "team", "shop"))));
        assert_forbidden(write(&format!("set: [{}, {}]", set("@web", "note", "b"), set("@db", "note", "b"))));
        assert_forbidden(
            company.ask_typed(&token, r#"mutation { updateHost(id: @db, layer: "fixes", set: {ramMB: 1}) { id } }"#),
        );
        assert_eq!(texts(&company.ask(&token, "{ editableLayers(ci: @web) { id } }").unwrap(), "/id"), ["fixes"]);
        assert_eq!(company.ask(&token, "{ editableLayers(ci: @db) { id } }").unwrap(), json!([]));

        // A team can hand a host over, and then cannot take it back.
        let handed_over = write(&format!("set: {}", set("@web", "team", "data"))).unwrap();
        assert_forbidden(revert(&company, &token, &handed_over));
        assert_eq!(company.table(r#"fields: ["name", "note"], where: "note!=""#), ["web ours"]);
    });
}

#[test]
fn a_relation_belongs_to_its_start() {
    with_and_without_cache(|company| {
        let token = shops_token(&company, "*");
        let write = |changes: &str| edit(&company, &token, changes);
        write(r#"relate: {from: @cart, predicate: "runs_on", to: @db}"#).unwrap();
        write(r#"hide: {from: @web, predicate: "runs_on", to: @hv1}"#).unwrap();
        assert_forbidden(write(r#"relate: {from: @db, predicate: "runs_on", to: @web}"#));
        assert_forbidden(write(r#"hide: {from: @reports, predicate: "runs_on", to: @web}"#));
        let update = r#"mutation { updateHost(id: @web, layer: "fixes", set: {services: []}) { id } }"#;
        assert_forbidden(company.ask_typed(&token, update));
    });
}

#[test]
fn a_new_ci_must_be_the_teams_afterwards() {
    with_and_without_cache(|company| {
        let token = shops_token(&company, "*");
        let create = |team: &str| {
            let set = format!(r#"{{name: "search", team: "{team}", hosts: [@db]}}"#);
            company
                .ask_typed(&token, &format!(r#"mutation {{ createService(layer: "fixes", set: {set}) {{ ciID }} }}"#))
        };
        assert_forbidden(create("data"));
        assert_forbidden(edit(&company, &token, r#"create: "new", relate: {from: @web, predicate: "p", to: "new"}"#));
        let id = &create("shop").unwrap()["ciID"];

        let remove = format!(r#"mutation {{ removeCI(id: {id}, layer: "fixes") {{ changeset {{ id }} }} }}"#);
        let removal = company.ask(&token, &remove).unwrap();
        let id = id.to_string();
        assert_forbidden(edit(
            &company,
            &token,
            &format!("set: [{}, {}]", set(&id, "_class", "Host"), set(&id, "team", "shop")),
        ));
        revert(&company, &token, &removal["changeset"]).unwrap();
        assert_eq!(company.table(r#"kind: "Service", where: "name=search", fields: "hosts""#), ["db"]);
    });
}

#[test]
fn a_namesake_cannot_take_a_link_from_another_teams_ci() {
    with_and_without_cache(|company| {
        let flags = ["--read", "*", "--write", "fixes", "--only", "Person:name~a"];
        let token = create_token(&company, &flags).out.trim().to_owned();
        let create = |name: &str| {
            let set = format!(r#"{{name: "{name}"}}"#);
            company.ask_typed(&token, &format!(r#"mutation {{ createPerson(layer: "fixes", set: {set}) {{ id }} }}"#))
        };
        assert_has(&create("Ada").unwrap_err(), "FORBIDDEN: a CI that is not this token's would lose a relation");
        assert_forbidden(edit(&company, &token, &format!("set: {}", set("@grace", "name", "ada"))));
        create("alan").unwrap();
        assert_eq!(company.table(r#"kind: "Host", cis: @web, fields: "owner""#), ["ada"]);

        // The end of a link is its own team's to rename.
        edit(&company, &token, &format!("set: {}", set("@ada", "name", "ada.l"))).unwrap();
    });
}

#[test]
fn no_ci_gets_the_value_by_which_sources_find_another_teams() {
    with_and_without_cache(|company| {
        let token = shops_token(&company, "*");
        let rename = |name: &str| edit(&company, &token, &format!("set: {}", set("@web", "name", name)));
        assert_has(&rename(" DB").unwrap_err(), r#"FORBIDDEN: sources find CIs by "name", and "db" is that of"#);
        rename("cart").unwrap();
        rename("www").unwrap();
        edit(&company, &token, &format!("set: {}", set("@web", "ram_gb", "64"))).unwrap();
    });
}

#[test]
fn a_relation_neither_hides_nor_takes_over_the_ci_at_its_end() {
    with_and_without_cache(|company| {
        let kinds = "kinds:
  Current: {where: {not: {relation: {predicate: replaces, direction: INCOMING}}}}
  Backup: {where: {relation: {predicate: saves_to, direction: INCOMING}}, fields: {team: {}}}";
        company.admin(&format!("mutation {{ saveKinds(file: {}) {{ names }} }}", json!(kinds)));
        let flags = ["--read", "*", "--write", "fixes", "--only", "Host:team=shop", "--only", "Backup:team!="];
        let token = create_token(&company, &flags).out.trim().to_owned();
        let relate = |predicate: &str| {
            edit(&company, &token, &format!(r#"relate: {{from: @web, predicate: "{predicate}", to: @db}}"#))
        };
        assert_has(&relate("replaces").unwrap_err(), "would be no Current any more");
        assert_has(&relate("saves_to").unwrap_err(), "would make the CI at its other end this token's");
        relate("uses").unwrap();
    });
}

#[test]
fn a_revert_cannot_take_another_teams_later_work_along() {
    let company = Company::start(&[]);
    let token = shops_token(&company, "*");
    let own = edit(&company, &token, &format!("set: {}", set("@web", "note", "ours"))).unwrap();
    let others = edit(&company, Company::ADMIN, &format!("set: {}", set("@db", "note", "theirs"))).unwrap();
    assert_forbidden(revert(&company, &token, &own));
    assert_forbidden(revert(&company, &token, &others));
    revert(&company, Company::ADMIN, &others).unwrap();
    revert(&company, &token, &own).unwrap();
    assert_eq!(company.admin(r#"{ layer(id: "fixes") { ciCount } }"#)["ciCount"], 0);
}

#[test]
fn a_layer_that_the_token_cannot_read_still_says_whose_a_ci_is() {
    let company = Company::start(&[]);
    let token = shops_token(&company, "scan");
    company.ingest("assets", json!({"cis": [host("web", "team=hush")], "readLayers": ["scan"]}));
    let refusal = edit(&company, &token, &format!("set: {}", set("@web", "note", "ours"))).unwrap_err();
    assert!(refusal.starts_with("FORBIDDEN") && !refusal.contains("hush"), "{refusal}");
}

#[test]
fn a_condition_is_on_a_field_of_a_kind_and_allows_nothing_once_that_is_gone() {
    let company = Company::start(&[]);
    for (condition, cause) in [
        ("team=shop", "names no kind"),
        ("Hots:team=shop", "the nearest are Host"),
        ("Host:taem=shop", "the nearest are team"),
        ("Host:hypervisor.team=shop", "is a relation"),
        ("Host:count(services)>0", "there is no field"),
        ("Host:lastSeen>now-1d", "there is no field"),
        ("Host:ramMB>much", "much"),
    ] {
        assert_has(&create_token(&company, &["--write", "fixes", "--only", condition]).err, cause);
    }
    assert_has(&create_token(&company, &["--read", "*", "--only", "Host:team=shop"]).err, "name a layer to write");
    assert_eq!(create_token(&company, &["--write", "fixes", "--only", "Host:tags.Team=shop"]).code, 0);

    let token = shops_token(&company, "*");
    assert_has(
        &company.server.cli(&["token", "list", "--token", Company::ADMIN], "").out,
        "Host:team=shop, Service:team=shop",
    );
    company.admin(r#"mutation { saveKinds(file: "kinds: {Host: {where: {and: []}}}") { names } }"#);
    assert_forbidden(edit(&company, &token, &format!("set: {}", set("@web", "note", "ours"))));
    edit(&company, &token, &format!("set: {}", set("@cart", "note", "ours"))).unwrap();
    company.admin(r#"mutation { saveKinds(file: "kinds: {Service: {where: {and: []}}}") { names } }"#);
    let refusal = edit(&company, &token, &format!("set: {}", set("@cart", "note", "still ours"))).unwrap_err();
    assert_has(
        &refusal,
        r#"FORBIDDEN: this token can change nothing: the condition "Host:team=shop": Host: there is no field"#,
    );
}
