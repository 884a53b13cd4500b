//! Walks every field and every route as a stranger, as the holder of a token for another layer, and as a team that
//! may write all layers but owns no CI.
//!
//! All that belongs to the hidden layer has the word `hush` in it. A field or a route that is not
//! listed here fails the test.

use std::collections::BTreeSet;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use futures_util::StreamExt;
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use stratigraph_model::{CiId, Context, Edge, Given, Grants, ValueType, WebhookEvent, WebhookOrder};
use stratigraph_plan::testing::{ci, payload};
use stratigraph_plan::{Edit, Merge};
use stratigraph_service::LayerPatch;
use stratigraph_service::testing::TestService;
use stratigraph_steps::{Integration, Step};
use tower::ServiceExt;

use super::*;
use crate::graphql;

/// Each root field, with arguments that aim at the hidden layer. The admin's answer shows `hush`
/// where the last part is true, which proves that the arguments would find it.
const FIELDS: &[(&str, &str, bool)] = &[
    ("layers", "", true),
    ("layer", r#"id: "hush""#, true),
    ("cis", r#"where: {or: [{text: "hush"}, {ids: ["SHARED", "HIDDEN"]}, {relation: {}}]}"#, true),
    ("ci", r#"id: "SHARED""#, true),
    ("reach", r#"walk: {from: "SHARED"}"#, true),
    ("shortestPath", r#"walk: {from: "SHARED"}, to: "HIDDEN""#, true),
    ("impact", r#"ci: "SHARED""#, true),
    ("mermaid", r#"walk: {from: "SHARED"}"#, true),
    ("attributeNames", "", true),
    ("predicates", "", true),
    ("disagreements", r#"names: ["__name"]"#, true),
    ("duplicates", r#"attributes: ["hush_kind"]"#, true),
    ("orphans", "", false),
    ("orphanedRelations", "", false),
    ("caller", "", false),
    ("table", "input: {}", true),
    ("kindsOf", r#"ci: "SHARED""#, true),
    ("lastNames", r#"cis: ["SHARED", "HIDDEN"]"#, true),
    ("previewEdit", r#"input: {layer: "a", relate: [{from: "SHARED", predicate: "p", to: "HIDDEN"}]}"#, true),
    ("previewRevert", r#"changeset: "2", includeLater: true"#, true),
    (
        "correctField",
        r#"input: {layer: "hush_fixes", ci: "SHARED", kind: "Thing", field: "sort", action: MASK}"#,
        false,
    ),
    (
        "createCI",
        r#"input: {layer: "hush_fixes", kind: "Thing", fields: {name: "sort", values: "x"}}, dryRun: true"#,
        true,
    ),
    (
        "updateCIs",
        r#"cis: "SHARED", input: {layer: "hush_fixes", kind: "Thing", relations: {name: "links", cis: []}}, dryRun: true"#,
        true,
    ),
    ("removeCI", r#"id: "SHARED", layer: "hush_fixes", dryRun: true"#, true),
    ("editableLayers", r#"ci: "HIDDEN""#, true),
    ("mergedCIs", r#"into: "SHARED""#, true),
    ("relationMasks", r#"cis: ["SHARED", "HIDDEN"]"#, true),
    ("healthCIs", r#"kind: "Thing", field: "name", standing: FILLED"#, true),
    ("history", r#"ci: "SHARED""#, true),
    ("diff", r#"from: {layers: ["a"]}"#, true),
    ("changesets", "", true),
    ("changeset", r#"id: "2""#, true),
    ("issues", "", true),
    ("ingestRuns", "", true),
    ("contexts", "", true),
    ("previewContext", r#"expression: "{cis: `[]`, hush: `1`, relations: `[]`}", files: []"#, true),
    ("integrations", "", true),
    ("integration", r#"id: "hush""#, true),
    ("tokens", "", true),
    ("upsertLayer", r#"input: {id: "a", priority: 9}"#, false),
    (
        "ingest",
        r#"input: {writeLayer: "a", readLayers: ["*"], dryRun: true, cis: [{tempID: "t", idMethod: {byUnion: [{byID: "HIDDEN"}]}, attributes: [{name: "n", value: {values: ["1"]}}]}]}"#,
        true,
    ),
    ("ingestFiles", r#"input: {context: "c", files: [], allowEmpty: true, dryRun: true}"#, true),
    ("edit", r#"input: {layer: "a", relate: [{from: "SHARED", predicate: "p", to: "HIDDEN"}]}"#, false),
    ("revert", r#"changeset: "2", includeLater: true"#, false),
    ("mergeCIs", r#"from: "HIDDEN", into: "SHARED", prefer: INTO, dryRun: true"#, true),
    ("splitCI", r#"id: "SHARED", layer: "hush", dryRun: true"#, true),
    ("unmergeCI", r#"id: "HIDDEN", dryRun: true"#, false),
    ("groups", r#"by: [{attribute: "__name"}], of: [{attribute: "size"}]"#, true),
    ("reconcile", "", false),
    ("waitingRegroupings", "", false),
    ("kinds", "", false),
    ("webhooks", "", true),
    ("addWebhook", r#"input: {url: "http://127.0.0.1:1/"}"#, false),
    ("removeWebhook", r#"id: "x""#, false),
    ("questions", "", false),
    ("kindsFile", "", true),
    ("draftKinds", "", true),
    ("health", "", false),
    ("findings", "", true),
    ("saveKinds", r#"file: "kinds: {}""#, false),
    ("deleteKinds", r#"names: ["Thing"]"#, false),
    ("deleteQuestions", r#"names: ["q"]"#, false),
    ("reportFailedRun", r#"layer: "hush", error: "x""#, false),
    ("expire", r#"layer: "hush", days: 0, dryRun: true"#, true),
    ("deleteLayer", r#"id: "b""#, false),
    ("erase", r#"attribute: "name""#, false),
    ("resumeWebhook", r#"id: "x""#, false),
    ("prune", r#"before: "2999-01-01T00:00:00Z""#, false),
    ("upsertContext", r#"input: {id: "c", expression: "@", writeLayer: "a"}"#, false),
    ("deleteContext", r#"id: "c""#, false),
    ("runIntegration", r#"id: "hush", wait: true"#, false),
    ("createToken", r#"input: {name: "more", read: ["*"]}"#, false),
    ("revokeToken", r#"id: "TOKEN""#, false),
];

/// As [`FIELDS`], for the typed API.
const TYPED_FIELDS: &[(&str, &str, bool)] = &[
    ("kinds", "", false),
    ("thing", r#"id: "SHARED""#, true),
    ("things", r#"where: {or: [{name: {isNull: false}}, {links: {some: {}}}]}, orderBy: {field: name}"#, true),
    ("thingGroups", "by: [name, link_name]", true),
    ("updateThing", r#"id: "SHARED", layer: "hush_fixes", set: {sort: "x"}"#, false),
    ("createThing", r#"layer: "hush_fixes", set: {sort: "x"}"#, false),
];

const KINDS: &str = "kinds: { Thing: { where: { and: [] },
    fields: { name: { from: __name, layers: [hush], pattern: ^open }, sort: { from: hush_kind, unique: true } },
    relations: { links: { predicate: hush_link, kind: Thing }, link: { predicate: hush_link, kind: Thing, one: true } } } }
questions: { q: { kind: Thing, inLayer: [hush] } }";

/// The only mutation above that the token may make, and then without a trace of the hidden layer.
const ALLOWED: &str = "ingest";

/// The arguments that fields of other types need.
const INNER_ARGUMENTS: &[(&str, &str)] = &[("attribute", r#"name: "__name""#), ("origin", "field: name")];

/// Each route, with a request to it and the status that the token gets. A stranger gets 401.
const GUARDED: &[(&str, &str, &str, u16)] = &[
    ("/graphql", "POST", "", 200),
    ("/graphql/kinds", "POST", "", 200),
    ("/graphql", "GET", "?query=%7Blayers%7Bid%7D%7D", 200),
    ("/graphql/kinds", "GET", "?query=%7Bthings%7Bnodes%7Bname%7D%7D%7D", 200),
    ("/api/v1/export/table", "GET", "", 200),
    ("/api/v1/export/table", "GET", "?question=q", 403),
    ("/api/v1/export/table", "GET", "?kind=Thing&groupBy=links.name&since=1d", 200),
    ("/api/v1/export/ansible", "GET", "?kind=Thing&hostField=name&groupBy=links.name", 200),
    ("/api/v1/export/prometheus", "GET", "?kind=Thing&target=name&label=sort&label=link.name", 200),
    ("/metrics", "GET", "", 403),
    ("/api/v1/ingest/genericjson/data", "POST", "?writeLayerID=hush", 403),
    ("/api/v1/ingest/ansibleinventoryscan", "POST", "?writeLayerID=hush", 403),
    ("/api/v1/ingest/genericjson/files", "POST", "?context=c", 404),
    ("/api/v1/ingest/insight-discovery/file", "POST", "?writeLayerID=hush", 403),
    ("/api/v1/ingest/files", "POST", "?writeLayerID=hush", 403),
    ("/api/v1/ingest/genericjson/manage/context", "GET", "", 403),
    ("/api/v1/ingest/genericjson/manage/context", "POST", "", 403),
    ("/api/v1/ingest/genericjson/manage/context/{id}", "GET", "", 403),
    ("/api/v1/ingest/genericjson/manage/context/{id}", "DELETE", "", 403),
    ("/api/v1/export/layer/{id}", "GET", "", 400),
    ("/api/v1/export/view", "GET", "", 200),
    ("/api/v1/export/tables", "GET", "", 200),
    ("/mcp", "POST", "", 400),
    ("/persister/synchronization/jobs", "POST", "", 403),
    ("/persister/synchronization/jobs/{id}", "GET", "", 404),
    ("/persister/synchronization/jobs/{id}/entities", "POST", "", 404),
    ("/persister/synchronization/jobs/{id}/relationships", "POST", "", 404),
    ("/persister/synchronization/jobs/{id}/events", "POST", "", 404),
    ("/persister/synchronization/jobs/{id}/finalize", "POST", "", 404),
    ("/persister/synchronization/jobs/{id}/abort", "POST", "", 404),
];

/// These serve no data.
const OPEN: &str = r"^/(health|\.well-known/oauth-protected-resource(/mcp)?|sign-in/(offer|start|finish|renew|end)|graphiql(/start\.js|/bundles/\{\*path\})?|explorer/[\w/-]+\.(js|css)|)$";

struct Scene {
    test: TestService,
    router: Router,
    token: String,
    teams_token: String,
    job: String,
    names: [(&'static str, String); 3],
}

impl Scene {
    async fn new() -> Self {
        let test = TestService::with(vec![Integration::new("hush").step(Step::new("s", async |_| Ok(())))]).await;
        let admin = test.admin();
        admin.upsert_layer("hush", LayerPatch::default()).await.unwrap();
        test.ingest("a", &["a"], &payload([ci("t", "name=shared __name=open")], &[])).await.unwrap();
        let cis = [
            ci("t", "name=shared __name=hush1 hush_kind=k bad=#hush"),
            ci("u", "name=hush2 __name=hush2 hush_kind=k _type=hush"),
        ];
        let report = test.ingest("hush", &["hush", "a"], &payload(cis, &["t hush_link u"])).await.unwrap();
        let [shared, hidden] = [0, 1].map(|i| report.placements[i].ci.unwrap().to_string());
        add_corrections(&test, report.placements[0].ci.unwrap()).await;
        let context = Context {
            id: "c".into(),
            expression: "{cis: `[]`}".into(),
            write_layer: "hush".into(),
            read_layers: Vec::new(),
        };
        admin.save_context(context).await.unwrap();
        let events = vec![WebhookEvent::Changeset];
        let order = WebhookOrder {
            url: "http://127.0.0.1:1/hush".into(),
            layers: Vec::new(),
            attributes: Vec::new(),
            events,
            question: None,
            message: None,
        };
        admin.add_webhook(test.viewer(), order).await.unwrap();
        admin.save_kinds(KINDS.into(), false).await.unwrap();
        let grants = |layer: &str| Grants { write: vec![layer.to_owned()], ..Grants::default() };
        let (id, _) = admin.create_token("hush".into(), grants("hush"), None).await.unwrap();
        let (_, token) = admin.create_token("other".into(), grants("a"), None).await.unwrap();
        let of_team = Grants { only: vec!["Thing:name=nobody".into()], ..grants("*") };
        let (_, teams_token) = admin.create_token("team".into(), of_team, None).await.unwrap();
        let settings = Settings {
            admin_token: Some("admin".into()),
            oidc: None,
            allowed_hosts: Vec::new(),
            cors_origins: Vec::new(),
            max_body_bytes: 1 << 20,
            web_modules: PathBuf::new(),
            demo: false,
        };
        let router = routes(test.service.clone(), settings);
        let job = test.session().start_job("hush", false).await.unwrap().id;
        Self { test, router, token, teams_token, job, names: [("SHARED", shared), ("HIDDEN", hidden), ("TOKEN", id)] }
    }

    async fn call(&self, method: &str, target: &str, token: &str, body: Value) -> (u16, String) {
        let request = Request::builder().method(method).uri(target).header("authorization", format!("Bearer {token}"));
        let response = self.router.clone().oneshot(request.body(Body::from(body.to_string())).unwrap()).await.unwrap();
        (
            response.status().as_u16(),
            String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap(),
        )
    }

    async fn graphql(&self, endpoint: &str, token: &str, query: &str) -> Value {
        let query = self.names.iter().fold(query.to_owned(), |query, (name, id)| query.replace(name, id));
        serde_json::from_str(&self.call("POST", endpoint, token, json!({"query": query})).await.1).unwrap()
    }
}

/// Gives the shared CI a mask on a relation, and another CI that was merged into it, in a hidden manual layer.
async fn add_corrections(test: &TestService, shared: CiId) {
    let manual = LayerPatch { is_manual: Some(Some(true)), ..LayerPatch::default() };
    test.admin().upsert_layer("hush_fixes", manual).await.unwrap();
    let twin = CiId(-1);
    let name = Given::new("__name", ValueType::Text, false, &["hush3"]);
    let hide = vec![Edge::new(shared, "hush_mask", shared)];
    let edit = Edit { create: vec![twin], set: vec![(twin, "__name".into(), name)], hide, ..Edit::default() };
    let twin = test.editor("hush_fixes").edit(edit, false).await.unwrap().delta.created[0];
    test.admin().merge(Merge { from: twin, into: shared, prefer: None }, false).await.unwrap();
}

fn named(kind: &Value) -> &str {
    kind["name"].as_str().unwrap_or_else(|| named(&kind["ofType"]))
}

fn with_arguments(name: &str, arguments: &str) -> String {
    if arguments.is_empty() { name.to_owned() } else { format!("{name}({arguments})") }
}

/// Selects all fields of a type, and so on inwards until a type would come within itself.
fn select_all<'a>(types: &'a [Value], name: &'a str, within: &mut Vec<&'a str>) -> Option<String> {
    let kind = types.iter().find(|it| it["name"] == name).unwrap();
    if !["OBJECT", "UNION"].contains(&kind["kind"].as_str().unwrap()) {
        return Some(String::new());
    }
    // A layer and a changeset stand in many places, and a query may select only so many fields.
    let is_far_detail = within.len() > 1 && ["RecordSettings", "ChangeTally"].contains(&name);
    if within.contains(&name) || is_far_detail {
        return Some("{ __typename }".to_owned());
    }
    within.push(name);
    let mut parts = Vec::new();
    for member in kind["possibleTypes"].as_array().into_iter().flatten().map(named) {
        parts.push(format!("... on {member} {}", select_all(types, member, within)?));
    }
    for field in kind["fields"].as_array().into_iter().flatten().filter(|field| field["name"] != "edges") {
        let name = field["name"].as_str().unwrap();
        let needs_arguments = field["args"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["type"]["kind"] == "NON_NULL" && it["defaultValue"].is_null());
        let arguments = if needs_arguments { INNER_ARGUMENTS.iter().find(|it| it.0 == name)?.1 } else { "" };
        parts.push(format!(
            "{} {}",
            with_arguments(name, arguments),
            select_all(types, named(&field["type"]), within)?
        ));
    }
    within.pop();
    Some(format!("{{ {} }}", parts.join(" ")))
}

#[tokio::test]
async fn no_field_and_no_route_shows_or_changes_another_layer() {
    let scene = Scene::new().await;
    check_fields(&scene, "/graphql", FIELDS).await;
    check_fields(&scene, "/graphql/kinds", TYPED_FIELDS).await;
    check_routes(&scene).await;
    let counts = "{ cis { totalCount } changesets { totalCount } issues { totalCount } ingestRuns { totalCount } }";
    let typed = r#"{ all: things { totalCount } hidden: things(where: {or: [{sort: {eq: "k"}}, {links: {some: {}}}]}) { totalCount } }"#;
    let data = &scene.graphql("/graphql/kinds", &scene.token, typed).await["data"];
    assert_eq!(*data, json!({"all": {"totalCount": 1}, "hidden": {"totalCount": 0}}));
    let health = scene.graphql("/graphql", &scene.token, "{ health { count findings } }").await;
    assert_eq!(health["data"]["health"], json!([{"count": 1, "findings": 0}]));
    for (token, expected) in [(scene.token.as_str(), [1, 1, 0, 1]), ("admin", [2, 4, 1, 2])] {
        let data = &scene.graphql("/graphql", token, counts).await["data"];
        assert_eq!(["cis", "changesets", "issues", "ingestRuns"].map(|it| data[it]["totalCount"].clone()), expected);
    }
}

async fn check_fields(scene: &Scene, endpoint: &str, fields: &[(&str, &str, bool)]) {
    let kind = "type { kind name ofType { name ofType { name ofType { name } } } }";
    let schema = format!(
        "{{ __schema {{ types {{ kind name possibleTypes {{ name }} fields {{ name {kind} args {{ defaultValue {kind} }} }} }} }} }}"
    );
    let schema = scene.graphql(endpoint, "admin", &schema).await;
    let types = schema["data"]["__schema"]["types"].as_array().unwrap();
    let roots = types.iter().filter(|it| ["Query", "Mutation", "Subscription"].iter().any(|root| it["name"] == *root));

    for (root, field) in
        roots.flat_map(|root| root["fields"].as_array().unwrap().iter().map(|field| (named(root), field)))
    {
        let name = field["name"].as_str().unwrap();
        let (_, arguments, is_visible) =
            fields.iter().find(|it| it.0 == name).unwrap_or_else(|| panic!("{name} is not covered"));
        let selection =
            select_all(types, named(&field["type"]), &mut Vec::new()).expect("INNER_ARGUMENTS lacks a field");
        let query = format!("{} {{ {} {selection} }}", root.to_lowercase(), with_arguments(name, arguments));
        if root == "Subscription" {
            assert_eq!(name, "changesets", "{name} is not covered");
            check_subscription(&selection).await;
            continue;
        }
        assert_eq!(
            scene.graphql(endpoint, "", &query).await["errors"][0]["extensions"]["code"],
            "UNAUTHENTICATED",
            "{name}"
        );
        let reply = scene.graphql(endpoint, &scene.token, &query).await;
        let code = reply["errors"][0]["extensions"]["code"].as_str();
        assert!(code.is_none_or(|code| ["FORBIDDEN", "NOT_FOUND"].contains(&code)), "{name}: {reply}");
        assert!(root == "Query" || code.is_some() || name == ALLOWED, "{name}: {reply}");
        if root == "Mutation" {
            let refused = scene.graphql(endpoint, &scene.teams_token, &query).await;
            let code = refused["errors"][0]["extensions"]["code"].as_str();
            // A context that cannot be used does not exist.
            assert_eq!(code, Some(if name == "ingestFiles" { "NOT_FOUND" } else { "FORBIDDEN" }), "{name}: {refused}");
        }
        // An error may repeat what the caller wrote.
        let shown = if arguments.contains("hush") || ["edit", "previewEdit"].contains(&name) {
            reply["data"].to_string()
        } else {
            reply.to_string()
        };
        assert!(!shown.contains("hush") && !shown.contains(&scene.names[1].1), "{name}: {reply}");
        if *is_visible {
            let admins = scene.graphql(endpoint, "admin", &query).await;
            assert!(admins["data"].to_string().contains("hush"), "{name}: {admins}");
        }
    }
}

/// `tests/api/questions.rs` shows that a stranger cannot open a socket.
async fn check_subscription(selection: &str) {
    let other = Scene::new().await;
    let session = other.test.service.session(other.test.service.token_holder(&other.token).await.unwrap().unwrap());
    other.test.ingest("a", &["a"], &payload([ci("t", "name=shared")], &[])).await.unwrap();
    let query = json!({"query": format!(r#"subscription {{ changesets(after: "1") {selection} }}"#)});
    let request = graphql::Request::read(query.to_string().as_bytes(), session.budget()).unwrap();
    let event = Api::default().stream(session, request).next().await.unwrap().data.into_json().unwrap();
    assert!(event["changesets"]["id"] == "5" && !event.to_string().contains("hush"), "{event}");
}

async fn check_routes(scene: &Scene) {
    let listing = format!("{:?}", scene.router);
    let open = Regex::new(OPEN).unwrap();
    let paths = Regex::new(r#"RouteId\(\d+\): "(/[^"]*)""#).unwrap();
    let paths = paths
        .captures_iter(&listing)
        .map(|found| found.extract::<1>().1[0])
        .filter(|path| !path.contains("__private__"));
    let guarded: BTreeSet<&str> = paths.filter(|path| !open.is_match(path)).collect();
    assert_eq!(guarded, GUARDED.iter().map(|it| it.0).collect());

    let context = json!({"id": "c", "scope": "hush", "transformConfig": {"expression": "@"}, "loadConfig": {"writeLayerID": "a"}});
    for (path, method) in guarded.iter().cartesian_product(["GET", "POST", "PUT", "PATCH", "DELETE"]) {
        let id = if path.contains("jobs") {
            &scene.job
        } else if path.contains("context") {
            "c"
        } else {
            "hush"
        };
        let listed = GUARDED.iter().find(|it| it.0 == *path && it.1 == method);
        let target = format!("{}{}", path.replace("{id}", id), listed.map_or("", |it| it.2));
        let (status, body) = scene.call(method, &target, &scene.token, context.clone()).await;
        match listed {
            Some((.., expected)) => {
                assert_eq!(
                    (status, scene.call(method, &target, "", context.clone()).await.0),
                    (*expected, 401),
                    "{method} {target}"
                );
                if method != "GET" && !path.starts_with("/graphql") {
                    let of_team = scene.call(method, &target, &scene.teams_token, context.clone()).await;
                    assert_eq!(of_team.0, *expected, "a team: {method} {target}");
                }
                assert!(status != 200 || !body.contains("hush"), "{target}: {body}");
            }
            None => assert_eq!(status, 405, "{method} {path} is not covered"),
        }
    }
}
