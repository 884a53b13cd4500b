//! Tokens, JWTs and browsers. `src/http/tests.rs` walks every field and route for leaks.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use crate::mock::{Mock, ok};
use crate::socket::Socket;
use crate::support::*;

fn cli(server: &Server, token: &str, line: &str) -> String {
    let outcome = server.cli(&[line.split(' ').collect(), vec!["--token", token]].concat(), "");
    (outcome.out + &outcome.err).trim().to_owned()
}

#[test]
fn a_token_writes_its_own_layer_until_it_is_revoked() {
    let server = Server::with(&["--admin-token", "admin"]);
    let token = cli(&server, "admin", "token create scanner --write a --read b");
    assert_has(&cli(&server, &token, "ingest examples/hosts.json --layer a --create-layer"), "only the admin");
    ["a", "b"].iter().for_each(|id| _ = cli(&server, "admin", &format!("layer set {id}")));
    assert_has(&cli(&server, &token, "ingest examples/hosts.json --layer a --read-layer b"), "changeset 1");
    assert_has(&cli(&server, &token, "ingest examples/hosts.json --layer b"), "FORBIDDEN");
    assert_has(&cli(&server, &token, "changesets"), "scanner");

    let mut socket = Socket::open(&server, &[], json!({"authorization": format!("Bearer {token}")})).unwrap();
    socket.subscribe("1", r#"subscription { changesets(after: "0") { id } }"#);
    assert_eq!(socket.receive()["payload"]["data"]["changesets"]["id"], "1");
    let listed: Value = serde_json::from_str(&cli(&server, "admin", "token list --json")).unwrap();
    assert!(!listed.to_string().contains(&token));
    assert_eq!(cli(&server, "admin", &format!("token revoke {}", text(&listed[0]["id"]))), "Revoked.");
    assert_has(&cli(&server, &token, "layers"), "UNAUTHENTICATED");
    cli(&server, "admin", "revert 1");
    assert_eq!(socket.receive()["payload"]["errors"][0]["extensions"]["code"], "UNAUTHENTICATED");

    let expired = cli(&server, "admin", "token create old --read * --expires 2020-01-01");
    assert_has(&cli(&server, &expired, "layers"), "UNAUTHENTICATED");
}

#[test]
fn a_picture_does_not_follow_a_merge_to_a_hidden_ci() {
    let server = Server::start();
    let first_ci = |report: Value| text(&report["placements"][0]["ci"]).to_owned();
    let public = first_ci(server.ingest("public", json!({"cis": [host("x", "")]})));
    let note = json!({"tempID": "x", "idMethod": {"byID": public}, "attributes": [{"name": "note", "value": {"values": ["1"]}}]});
    let hidden = first_ci(server.ingest("hidden", json!({"cis": [host("y", ""), note]})));
    server.ingest("public", json!({"cis": []}));
    assert_eq!(server.cli(&["merge", &public, &hidden], "").err, "");

    let guarded = server.twin(&["--admin-token", "admin"]);
    let token = cli(&guarded, "admin", "token create reader --read public");
    let query = json!({"query": format!(r#"{{ mermaid(walk: {{from: "{public}"}}) }}"#)});
    let picture = |token: &str| send(guarded.post("/graphql").bearer_auth(token).json(&query)).1["data"].to_string();
    assert!(!picture(&token).contains(&hidden) && picture("admin").contains(&hidden));
}

fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn jwt(signer: u8, header: Value, claims: &Value) -> String {
    let message = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    format!("{message}.{}", BASE64.encode(key(signer).sign(message.as_bytes())))
}

#[test]
fn an_issuers_jwts_are_checked_and_its_new_keys_are_found() {
    let published = Arc::new(Mutex::new(1));
    let current = Arc::clone(&published);
    let issuer = Mock::start(move |call| {
        let (url, seed) = (format!("http://{}/realm", call.header("host")), *current.lock().unwrap());
        let key = json!({"kty": "OKP", "crv": "Ed25519", "kid": seed.to_string(), "x": BASE64.encode(key(seed).public_key())});
        ok(if call.target == "/realm/keys" {
            json!({"keys": [{"kty": "new"}, key]})
        } else {
            json!({"issuer": url, "jwks_uri": url + "/keys"})
        })
    });
    let url = format!("{}/realm", issuer.url);
    let server = Server::with(&["--oidc-issuer", &url, "--oidc-audience", "cmdb"]);
    let claims = |changes: Value| {
        let mut claims =
            json!({"iss": url, "aud": ["cmdb", "account"], "exp": 4_000_000_000_u32, "preferred_username": "importer"});
        changes.as_object().unwrap().iter().for_each(|(name, value)| claims[name] = value.clone());
        claims
    };
    let signed = |seed: u8, changes| jwt(seed, json!({"alg": "EdDSA", "kid": seed.to_string()}), &claims(changes));

    cli(&server, &signed(1, json!({"realm_access": {"roles": ["stratigraph:admin"]}})), "layer set a");
    let writer = json!({"resource_access": {"cmdb": {"roles": ["stratigraph:write:a"]}}});
    assert_has(&cli(&server, &signed(1, writer), "ingest examples/hosts.json --layer a"), "changeset 1");
    assert_has(&cli(&server, &signed(1, json!({"roles": ["stratigraph:read:*"]})), "changesets"), "importer");
    assert_eq!(cli(&server, &signed(1, json!({})), "changesets"), "There are no changesets.");
    assert_eq!(issuer.calls().len(), 2);

    let bad_claims = [
        json!({"aud": "other"}),
        json!({"iss": "other"}),
        json!({"exp": 1}),
        json!({"exp": null}),
        json!({"nbf": 3_999_999_999_u32}),
    ];
    let bad_headers = [(2, "EdDSA"), (1, "HS256"), (1, "none")]
        .map(|(seed, alg)| jwt(seed, json!({"alg": alg, "kid": "1"}), &claims(json!({}))));
    for token in bad_claims.map(|changes| signed(1, changes)).iter().chain(&bad_headers) {
        assert_has(&cli(&server, token, "layers"), "UNAUTHENTICATED");
    }
    *published.lock().unwrap() = 2;
    assert_has(&cli(&server, &signed(2, json!({})), "layers"), "Layer");
    assert_has(&cli(&server, &signed(1, json!({})), "layers"), "UNAUTHENTICATED");
}

#[test]
fn only_listed_sites_and_the_servers_public_name_pass() {
    let server = Server::with(&["--cors-origin", "https://Portal.example.com/", "--allow-host", "cmdb.example.com"]);
    let ask = |name: &str, value: &str| {
        let response =
            server.post("/graphql").header(name, value).json(&json!({"query": "{ __typename }"})).send().unwrap();
        (response.status().as_u16(), response.headers().contains_key("access-control-allow-origin"))
    };
    assert_eq!(ask("origin", "https://portal.example.com"), (200, true));
    assert_eq!(ask("origin", "https://cmdb.example.com"), (200, false));
    assert_eq!(ask("x-forwarded-host", "cmdb.example.com"), (200, false));
    for (name, value) in
        [("origin", "https://cmdb.example.com:8443"), ("origin", "null"), ("x-forwarded-host", "example.com")]
    {
        assert_eq!(ask(name, value), (403, false), "{value}");
    }
    let form = reqwest::blocking::multipart::Form::new().text("file", "<HostInfo/>");
    assert_eq!(
        send(
            server.post("/api/v1/ingest/files?writeLayerID=a").header("origin", "https://example.com").multipart(form)
        )
        .0,
        403
    );
}
