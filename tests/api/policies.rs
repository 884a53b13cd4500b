//! What each sort of source may remove when nobody has set anything.

use serde_json::{Value, json};

use crate::folder::*;
use crate::support::*;

const STEP: &str = "{ id: s, fetchEntities: { file: { path: list.json }, entity: { type: host, key: id ENTITY } } }";

/// An integration of the layer `a`, which reads `list.json` beside it.
fn integration(folder: &Folder, top: &str, entity: &str) -> String {
    folder.write("a.yaml", format!("id: a\n{top}\nsteps:\n  - {}\n", STEP.replace(" ENTITY", entity)))
}

fn having(server: &Server, text: &str) -> usize {
    server.rows(&["a"]).iter().filter(|row| row.contains(text)).count()
}

#[test]
fn each_policy_holds_in_a_layer_that_the_admin_made_and_says_how_to_go_on() {
    let folder = Folder::new();
    let each = "{tempID: id, idMethod: idMethodByData(['id']), attributes: [attribute('id', id)]}";
    let context = folder.write("a.jmespath", format!("{{cis: [0].data[].{each}}}"));
    let list = folder.path("list.json");
    let run = format!("run {}", integration(&folder, "", ""));
    for line in [format!("ingest {list} --key id --layer a"), format!("ingest {list} --context a"), run] {
        let server = Server::start();
        command(&server, "layer set a", "");
        command(&server, &format!("context save {context}"), "");
        let send = |count, flags: &str| {
            folder.write("list.json", records(0..count, &json!({})));
            command(&server, &format!("{line} {flags}"), "")
        };
        send(10, "");
        assert_has(&send(1, "").err, "once with --max-removal-percent 100");
        assert_eq!(server.count("cis"), 10, "{line}");
        assert_eq!((send(1, "--max-removal-percent 100").code, server.count("cis")), (0, 1), "{line}");
        assert_has(&send(10, "").out, "0 created");

        command(&server, "layer set a --remember-days 0 --max-removal-percent 100", "");
        send(1, "");
        assert_has(&send(10, "").out, "9 created");
        command(&server, "layer set a --max-removal-percent unset", "");
        assert_eq!(send(1, "").code, 1, "{line}");
    }
}

#[test]
fn a_fleet_that_is_replaced_or_emptied_on_purpose_goes_without_an_issue() {
    let (server, folder) = (Server::start(), Folder::new());
    let run = format!("run {} --create-layer", integration(&folder, "", ""));
    for (ids, flags) in [(0..10, ""), (10..20, ""), (0..0, "--allow-empty")] {
        folder.write("list.json", records(ids.clone(), &json!({})));
        let outcome = command(&server, &format!("{run} {flags}"), "");
        assert_eq!(
            (outcome.code, server.count("cis"), server.count("issues")),
            (0, ids.len() as u64, 0),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_run_on_the_server_is_confirmed_by_the_arguments_of_its_mutation() {
    let folder = Folder::new();
    integration(&folder, "", "");
    let server = Server::with(&["--integrations", &folder.path("")]);
    let run = |list: Value, arguments: &str| {
        folder.write("list.json", list);
        let mutation = format!(r#"mutation {{ runIntegration(id: "a", wait: true, {arguments}) {{ status error }} }}"#);
        server.query(&mutation)["runIntegration"].take()
    };
    run(records(0..20, &json!({"owner": "ops"})), "");
    assert_has(
        text(&run(records(0..6, &json!({"owner": "ops"})), "")["error"]),
        "run it once with `maxRemovalPercent` 100",
    );
    assert_eq!(run(records(0..6, &json!({})), "maxRemovalPercent: 100")["status"], "PARTIAL");
    assert_eq!(having(&server, "owner"), 6);
    assert_eq!(run(records(0..6, &json!({})), "removeMissingFields: true")["status"], "SUCCESS");
    assert_eq!((having(&server, "owner"), server.count("issues")), (0, 0));
}

#[test]
fn a_field_goes_if_it_is_empty_unmapped_or_confirmed_and_otherwise_stays() {
    let owned = json!({"owner": "ops", "info": {"rack": "r1"}});
    for (flags_before, again, flags, name, stays) in [
        ("", json!({"info": {}}), "", "owner=", true),
        ("--column info.rack=rack", json!({"owner": "ops", "info": {}}), "--column info.rack=rack", "rack=", true),
        ("", json!({"info": {}}), "--remove-missing-fields", "owner=", false),
        ("", json!({"owner": null, "info": {}}), "", "owner=", false),
        ("", owned.clone(), "--only --column info", "owner=", false),
        ("", owned.clone(), "--column owner=boss", "owner=", false),
        ("--column info.rack=rack", owned.clone(), "", "rack=", false),
    ] {
        let server = Server::start();
        send_records(&server, &records(0..6, &owned), flags_before);
        for _ in 0..2 {
            send_records(&server, &records(0..6, &again), flags);
        }
        let is_partial = status_of_layer(&server) == "PARTIAL";
        assert_eq!((having(&server, name) == 6, is_partial), (stays, stays), "{again} {flags}");
    }
}

#[test]
fn a_step_tells_a_vanished_field_from_one_that_its_user_took_out() {
    let owned = json!({"owner": "OPS", "rack": "r1"});
    let both = ", properties: { team: lower(owner), rack: rack }";
    for (before, again, top, after, code) in [
        (both, json!({"rack": "r1"}), "", both, 2),
        (both, json!({"rack": "r1"}), "removeMissingFields: true", both, 0),
        (both, json!({"rack": "r1", "owner": null}), "", both, 0),
        (both, json!({"rack": "r1"}), "", ", properties: { rack: rack }", 0),
        (both, json!({"rack": "r1"}), "", "", 0),
        (", class: Host", owned.clone(), "", ", omit: [owner]", 0),
    ] {
        let (server, folder) = (Server::start(), Folder::new());
        folder.write("list.json", records(0..6, &owned));
        command(&server, &format!("run {} --create-layer", integration(&folder, "", before)), "");
        folder.write("list.json", records(0..6, &again));
        let outcome = command(&server, &format!("run {}", integration(&folder, top, after)), "");
        let kept = having(&server, "team=") + having(&server, "owner=");
        assert_eq!((outcome.code, kept), (code, if code == 2 { 6 } else { 0 }), "{after} {outcome:?}");
    }
}

#[test]
fn children_and_relationships_stay_if_their_field_is_missing_in_every_parent() {
    let (server, folder) = (Server::start(), Folder::new());
    let run = |fields: Value, allows_empty: bool| {
        folder.write("list.json", records(0..2, &fields));
        let disks = format!(
            "forEach: host, items: disks, allowEmpty: {allows_empty}, class: HAS, entity: {{ type: disk, key: id }}"
        );
        let peers = "forEach: host, class: CALLS, to: { type: host, key: peer }";
        let steps = format!(
            "{}, {{ id: d, fetchChildEntities: {{ {disks} }} }}, {{ id: p, buildChildRelationships: {{ {peers} }} }}",
            STEP.replace(" ENTITY", "")
        );
        let code = command(
            &server,
            &format!("run {} --create-layer", folder.write("a.yaml", format!("id: a\nsteps: [{steps}]"))),
            "",
        )
        .code;
        let predicates = server.query("{ predicates { name } }");
        (code, texts(&predicates["predicates"], "/name").join(" "))
    };
    let full = || json!({"disks": [{"id": "sda"}], "peer": "h0"});
    assert_eq!(run(full(), false), (0, "host_calls_host host_has_disk".into()));
    assert_eq!(run(json!({}), false), (2, "host_calls_host host_has_disk".into()));
    assert_eq!(run(json!({"peer": null}), true), (0, String::new()));
    run(full(), false);
    assert_eq!(run(json!({"disks": [], "peer": "h0"}), false), (0, "host_calls_host".into()));
}

#[test]
fn a_saved_page_removes_nothing_unless_its_sign_is_ignored() {
    let server = Server::start();
    send_records(&server, &records(0..4, &json!({})), "");
    let page = json!({"hosts": records(0..3, &json!({})), "meta": {"seatCount": 50}});
    assert_has(&send_records(&server, &page, "--items hosts").out, "If meta.seatCount means something else");
    assert_eq!((server.count("cis"), status_of_layer(&server)), (4, json!("PARTIAL")));
    send_records(&server, &page, "--items hosts --ignore-sign meta.seatCount");
    assert_eq!((server.count("cis"), server.count("issues")), (3, 0));
}

#[test]
fn a_slow_run_is_refused_and_does_not_pass_for_the_latest() {
    use std::sync::{Arc, Barrier};

    use crate::integrations::{THINGS, file, run_file, things};
    use crate::mock::{Mock, ok};

    let server = Server::start();
    let turn = Arc::new(Barrier::new(2));
    let of_api = Arc::clone(&turn);
    let slow = Mock::start(move |_| {
        of_api.wait();
        of_api.wait();
        ok(json!({"items": things(0..1)}))
    });
    std::thread::scope(|scope| {
        let earlier = scope.spawn(|| run_file(&server, &file(&slow, "", THINGS)));
        turn.wait();
        run_file(&server, &file(&Mock::start(|_| ok(json!({"items": things(0..2)}))), "", THINGS));
        turn.wait();
        assert_has(&earlier.join().unwrap().err, "CONFLICT");
    });
    assert_eq!((server.count("cis"), status_of_layer(&server)), (2, json!("CHANGED")));
}
