//! What an error carries beside its words, and how each client words it.

use serde_json::json;

use crate::support::*;

#[test]
fn a_setting_has_its_name_in_the_api_and_its_flag_in_a_command() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("h", "")]}));

    let reply = server.request(r#"mutation { deleteLayer(id: "a") }"#, json!({}));
    let error = &reply["errors"][0];
    assert_eq!(error["message"], "the layer a is not empty; `withContent` deletes it all the same, for good");
    assert_eq!(texts(&error["extensions"]["parts"], "/text").concat(), text(&error["message"]));
    assert_eq!(error["extensions"]["parts"][1]["setting"], "withContent");
    assert_has(&server.cli(&["layer", "delete", "a"], "").err, "empty; --with-content deletes it");
}

#[test]
fn a_users_text_that_looks_like_advice_stays_as_it_is() {
    let server = Server::start();
    let heading = "set allowEmpty; withContent `key` x";
    let flags = ["ingest", "-", "--format", "csv", "--layer", "a", "--create-layer", "--key", "id", "--match", "sn"];
    let refusal = server.cli(&flags, &format!("id,{heading}\n1,2\n")).err;
    assert_has(&refusal, r#"--match: there is no column "sn""#);
    assert_has(&refusal, heading);
}

#[test]
fn a_route_names_the_place_of_a_fault_step_by_step() {
    let server = Server::start();
    let file = reqwest::blocking::multipart::Part::text("id\n1\n").file_name("a.csv");
    let form = reqwest::blocking::multipart::Form::new().part("files", file);
    let (_, reply) =
        send(server.post("/api/v1/ingest/files?writeLayerID=a&createLayer&key=id&match=sn").multipart(form));
    assert_eq!(reply["error"]["place"], json!(["a.csv", "match"]));
}
