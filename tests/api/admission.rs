//! Starting and stopping, and who gets in.

use serde_json::json;
use stratigraph_store::testing::execute;

use crate::support::*;

fn statuses(server: &Server, header: &str, value: &str) -> [u16; 2] {
    let graphql = server.post("/graphql").json(&json!({"query": "{ layers { id } }"}));
    let rest = server.post(&format!("{RAW_ROUTE}?writeLayerID=a&createLayer")).body(r#"{"cis": []}"#);
    [graphql, rest].map(|request| send(request.header(header, value)).0)
}

#[test]
fn a_page_from_elsewhere_can_neither_read_nor_write() {
    let server = Server::with(&["--allow-host", "cmdb.example"]);
    for (header, value, status) in [
        ("Origin", "https://elsewhere.example", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Origin", &server.url, 200),
        ("Host", "rebound.example:8080", 403),
        ("Host", "CMDB.example:8080", 200),
        ("Host", "localhost:8080", 200),
        ("Host", "[::1]:8080", 200),
    ] {
        assert_eq!(statuses(&server, header, value), [status; 2], "{header}: {value}");
    }
}

#[test]
fn with_an_admin_token_only_that_gets_in() {
    let server = Server::with(&["--admin-token", "secret"]);
    for (value, status) in [("", 401), ("Bearer wrong", 401), ("Basic secret", 401), ("bearer secret", 200)] {
        assert_eq!(statuses(&server, "Authorization", value), [status; 2], "{value}");
    }
    assert_eq!(send(server.get("/health")), (200, json!({"status": "ok"})));
}

#[test]
fn the_server_refuses_to_start_unsafely_or_on_a_database_that_it_cannot_use() {
    let server = Server::start();
    execute(&server.database.url, "INSERT INTO seaql_migrations VALUES ('m9999_future', 0)");
    for (listen, database, expected) in [
        ("0.0.0.0:0", server.database.url.as_str(), "--allow-anonymous"),
        ("127.0.0.1:0", &server.database.url, "a newer version of Stratigraph wrote it"),
        ("127.0.0.1:0", "mysql://localhost/db", "sqlite://FILE or postgres://"),
        ("127.0.0.1:0", "sqlite:///no/such/folder/x.db", "cannot open"),
    ] {
        let outcome = run(program().args(["serve", "--listen", listen, "--database", database]), "");
        assert_eq!(outcome.code, 1);
        assert_has(&outcome.err, expected);
    }
}

#[test]
#[cfg(unix)]
fn sigterm_stops_the_server_cleanly() {
    let mut server = Server::start();
    assert_eq!(server.count("cis"), 0);
    run(std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", server.process.id())]), "");
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}

#[test]
fn graphiql_comes_from_a_cdn_unless_its_packages_are_there() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::with(&["--web-modules", folder.path().to_str().unwrap()]);
    let page = || server.get("/graphiql").send().unwrap().text().unwrap();
    let pinned: serde_json::Value = serde_json::from_str(include_str!("../../web/package.json")).unwrap();
    let from_cdn = page();
    assert_eq!(from_cdn.matches("integrity=\"sha384-").count(), 4);
    for url in from_cdn.split("https://cdn.jsdelivr.net/npm/").skip(1) {
        let (package, rest) = url.split_once('@').unwrap();
        let (version, file) = rest.split('"').next().unwrap().split_once('/').unwrap();
        assert_eq!(pinned["dependencies"][package], version);
        let path = folder.path().join(package).join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, package).unwrap();
    }
    assert!(!page().contains("https://"));
    assert_eq!(server.get("/graphiql/bundles/graphiql/graphiql.min.js").send().unwrap().text().unwrap(), "graphiql");
    assert_eq!(send(server.get("/graphiql/bundles/graphiql/package.json")).0, 404);
}
