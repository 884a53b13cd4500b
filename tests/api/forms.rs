//! Creating, changing and removing CIs by their kinds.

use serde_json::{Value, json};

use crate::company::{Company, with_and_without_cache};
use crate::support::*;

const WEB: &str = r#"kind: "Host", cis: @web, fields: ["hypervisor", "services", "owner"]"#;

fn update(company: &Company, arguments: &str) -> Result<Value, String> {
    company.ask_typed(
        Company::ADMIN,
        &format!(r#"mutation {{ updateHost(id: @web, layer: "fixes", {arguments}) {{ id }} }}"#),
    )
}

fn update_all(company: &Company, cis: &str, changes: &str) -> Result<Value, String> {
    let input = format!(r#"{{layer: "fixes", kind: "Host", {changes}}}"#);
    company
        .ask(Company::ADMIN, &format!("mutation {{ updateCIs(cis: {cis}, input: {input}) {{ changeset {{ id }} }} }}"))
}

#[test]
fn a_new_ci_is_of_its_kind_and_leaves_without_a_trace() {
    with_and_without_cache(|company| {
        let set = r#"{name: "mail", ramMB: 512, team: null, hypervisor: @hv2, services: [@cart]}"#;
        let fields = "ciID ramMB hypervisor { name } services { nodes { name } }";
        let create = format!(r#"mutation {{ createHost(layer: "fixes", set: {set}) {{ {fields} }} }}"#);
        let mail = company.ask_typed(Company::ADMIN, &create).unwrap();
        assert_eq!((&mail["ramMB"], &mail["hypervisor"]["name"]), (&json!(512), &json!("hv2")));
        assert_eq!(texts(&mail["services"]["nodes"], "/name"), ["cart"]);
        assert_eq!(company.admin(r#"{ health(kind: "Host") { count stale } }"#), json!([{"count": 5, "stale": 0}]));

        company
            .admin(&format!(r#"mutation {{ removeCI(id: {}, layer: "fixes") {{ departureCount }} }}"#, mail["ciID"]));
        assert_eq!(company.admin(r#"{ cis(layers: "fixes") { totalCount } }"#)["totalCount"], 0);

        let of_a_layer = r#"mutation { createScanned(layer: "fixes", set: {name: "x"}) { id } }"#;
        assert_has(&company.ask_typed(Company::ADMIN, of_a_layer).unwrap_err(), "the new CI would be no Scanned");
        let in_a_source = r#"mutation { createHost(layer: "scan", set: {name: "x"}) { id } }"#;
        assert_has(&company.ask_typed(Company::ADMIN, in_a_source).unwrap_err(), "scan is not manual");
    });
}

#[test]
fn a_relation_reads_as_it_was_set_whether_a_source_a_link_or_a_correction_gave_it() {
    with_and_without_cache(|company| {
        assert_eq!(company.table(WEB), ["hv1 reports ada"]);
        for (arguments, expected) in [
            ("set: {hypervisor: @hv2, services: [@cart, @reports], owner: @grace}", "hv2 cart,reports grace"),
            ("set: {hypervisor: null, services: [@cart], owner: null}", "- cart -"),
            ("set: {hypervisor: @hv1, services: [@reports], owner: @ada}", "hv1 reports ada"),
            ("set: {hypervisor: @hv2, services: [], owner: @grace}", "hv2 - grace"),
            ("unsetRelations: [hypervisor, services, owner]", "hv1 reports ada"),
        ] {
            update(&company, arguments).unwrap();
            assert_eq!(company.table(WEB), [expected], "{arguments}");
        }
        assert_eq!(company.admin(r#"{ cis(layers: "fixes") { totalCount } }"#)["totalCount"], 0);
        assert_eq!(company.admin("{ relationMasks(cis: @web) { predicate } }"), json!([]));
    });
}

#[test]
fn a_relation_is_set_against_the_fields_of_the_same_write() {
    with_and_without_cache(|company| {
        let other_owner = r#"set: {name: "x", ownerName: "grace", owner: @ada}"#;
        assert_has(&update(&company, other_owner).unwrap_err(), "set.owner: it would still lead to");
        let create = format!(r#"mutation {{ createHost(layer: "fixes", {other_owner}) {{ id }} }}"#);
        assert_has(&company.ask_typed(Company::ADMIN, &create).unwrap_err(), "set.owner: it would still lead to");

        update(&company, r#"set: {ownerName: "grace", owner: @grace}"#).unwrap();
        assert_eq!(company.admin("{ relationMasks(cis: @web) { predicate } }"), json!([]));
        update(&company, "set: {ownerName: null, owner: @grace}").unwrap();
        assert_eq!(company.table(WEB), ["hv1 reports grace"]);
    });
}

#[test]
fn a_dry_run_warns_of_new_findings_and_of_cis_that_leave_their_kind_or_team() {
    with_and_without_cache(|company| {
        let kinds = "kinds: {Big: {where: {attribute: {name: ram_gb, gt: 4}}, fields: {ram_gb: {type: Int, max: 32}}}}";
        company.admin(&format!("mutation {{ saveKinds(file: {}) {{ names }} }}", json!(kinds)));
        let warnings = |token: &str, kind: &str, cis: &str, field: &str| {
            let input = format!(r#"{{layer: "fixes", kind: "{kind}", fields: {{{field}}}}}"#);
            let query = format!("mutation {{ updateCIs(cis: {cis}, input: {input}, dryRun: true) {{ warnings }} }}");
            texts(&company.ask(token, &query).unwrap()["warnings"], "").join(" ")
        };
        let with_ram =
            |cis: &str, ram: u32| warnings(Company::ADMIN, "Big", cis, &format!(r#"name: "ram_gb", values: "{ram}""#));
        assert_eq!(with_ram("[@web, @db]", 16), "");
        assert_eq!(with_ram("[@web, @db]", 2), "2 CIs would be no Big afterwards.");
        // One of the two has this finding already.
        assert_has(&with_ram("[@web, @db]", 64), "1 CI would get a finding in ram_gb: ");

        let team = r#"{name: "shop", read: "*", write: "fixes", only: "Host:team=shop"}"#;
        let token = company.admin(&format!("mutation {{ createToken(input: {team}) {{ secret }} }}"));
        let mistyped = warnings(text(&token["secret"]), "Host", "@web", r#"name: "team", values: "shpo""#);
        assert_has(&mistyped, "1 CI would no longer be your team's");
    });
}

#[test]
fn one_write_adds_an_end_and_removes_another() {
    let company = Company::start(&[]);
    let both = r#"[{name: "services", action: ADD, cis: @cart}, {name: "services", action: REMOVE, cis: @reports}]"#;
    update_all(&company, "@web", &format!("relations: {both}")).unwrap();
    assert_eq!(company.table(WEB), ["hv1 cart ada"]);
}

#[test]
fn a_fault_is_named_by_its_field() {
    let company = Company::start(&[]);
    assert_has(&update(&company, r#"set: {team: "a"}, unset: team"#).unwrap_err(), "set.team: it is named twice");
    let two_values = update_all(&company, "@web", r#"fields: {name: "team", values: ["a", "b"]}"#);
    assert_has(&two_values.unwrap_err(), "set.team: it takes one value, and has 2");
}

#[test]
fn a_relation_that_would_not_read_as_it_was_set_is_refused() {
    with_and_without_cache(|company| {
        assert_has(&update(&company, "set: {hypervisor: @ada}").unwrap_err(), "set.hypervisor: there is no Host");
        update(&company, r#"set: {ownerName: "grace"}"#).unwrap();
        assert_has(&update(&company, "set: {owner: @ada}").unwrap_err(), "; change or empty ownerName too");

        company.admin(r#"mutation { upsertLayer(input: {id: "scan", priority: 2000000}) { id } }"#);
        assert_has(&update(&company, "set: {hypervisor: @hv2}").unwrap_err(), "a layer with a higher priority");
        assert_eq!(company.table(WEB), ["hv1 reports ada"]);
    });
}

#[test]
fn many_cis_change_together_or_not_at_all() {
    let company = Company::start(&[]);
    let changes = r#"fields: {name: "team", values: "core"}, relations: {name: "services", action: ADD, cis: @cart}"#;
    assert_has(&update_all(&company, "[@web, @ada]", changes).unwrap_err(), "NOT_FOUND: there is no Host");
    assert_eq!(update_all(&company, "[@web, @db]", changes).unwrap()["changeset"]["id"], "2");
    let table = r#"kind: "Host", where: "team=core", fields: ["name", "services"]"#;
    assert_eq!(company.table(table), ["web cart,reports", "db cart"]);

    update_all(&company, "[@web, @db]", r#"relations: {name: "services", action: REMOVE, cis: [@cart, @reports]}"#)
        .unwrap();
    assert_eq!(company.table(table), ["web -", "db -"]);
    // Only what a source states needs a mask.
    assert_eq!(company.admin("{ relationMasks(cis: [@web, @db]) { predicate } }"), json!([{"predicate": "runs_on"}]));
}
