//! The engine and the checks of a file. `tests/api/integrations.rs` has all that needs an API.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;
use stratigraph_sources::entities::Harvest;

use super::*;

const ACME: &str = include_str!("../../../examples/acme.yaml");

async fn run(steps: impl IntoIterator<Item = Step>, disabled: &[String]) -> (String, Harvest) {
    let run = Run::new(Arc::new(steps.into_iter().fold(Integration::new("a"), Integration::step)), disabled).unwrap();
    let harvest = run.execute(Consent { allows_empty: true, ..Consent::default() }).await.unwrap();
    (run.results().iter().map(|result| <&str>::from(result.status)).join(" "), harvest)
}

/// A step that makes one entity, of the type that is its ID.
fn maker(id: &'static str) -> Step {
    Step::new(id, move |job| async move { Ok(_ = job.add_entity(Entity::new(id, "1"))) }).entity(id)
}

fn load(bytes: &[u8]) -> Result<Integration, Error> {
    file::load(file::Host::Command, bytes, "a.yaml".as_ref(), Default::default())
}

fn subjects(harvest: &Harvest) -> Vec<&str> {
    harvest.payload.source_issues.iter().map(|issue| issue.subject.as_str()).collect()
}

#[tokio::test]
async fn whatever_is_not_a_success_is_kept() {
    let failing = Step::new("failing", async |_| Err("no luck".into())).entity("f").relationship("f", "HAS", "good");
    let panicking = Step::new("panicking", async |_| panic!("on purpose")).entity("p");
    let steps = [
        maker("good"),
        failing,
        maker("next").depends_on("failing"),
        panicking,
        maker("off"),
        maker("after").depends_on("off"),
    ];
    let (statuses, harvest) = run(steps, &["off".to_owned()]).await;
    assert_eq!(statuses, "SUCCESS FAILURE PARTIAL FAILURE DISABLED DISABLED");
    assert_eq!(
        harvest.payload.coverage.gaps,
        stratigraph_sources::entities::gaps(["after", "f", "f_has_good", "next", "off", "p"])
    );
    assert_eq!(subjects(&harvest), ["failing: failed", "panicking: failed"]);
}

#[tokio::test]
async fn repeats_unknown_ends_and_undeclared_types_are_only_issues() {
    let step = Step::new("s", async |job| {
        job.add_entity(Entity::new("t", "1").name("first"));
        job.add_entity(Entity::new("t", "1").name("second"));
        job.add_entity(Entity::new("u", "1"));
        job.add_relationship(("t", "1"), "HAS", ("t", "2"));
        Ok(())
    });
    let (statuses, harvest) = run([step.entity("t")], &[]).await;
    assert_eq!(statuses, "SUCCESS");
    assert_eq!(subjects(&harvest), ["repeated t/1", "s: t/1 t_has_t t/2", "s: undeclared u"]);
    assert_eq!(harvest.payload.cis[0].attributes.valid.display_name(), Some("first"));
}

#[tokio::test]
async fn a_step_sees_only_what_it_waited_for() {
    let source = Step::new("source", async |job| {
        job.set_data("n", json!(7));
        Ok(())
    })
    .entity("t");
    let reader = |id, expected: Option<i32>| {
        Step::new(id, move |job| async move {
            assert_eq!(job.data("n"), expected.map(Into::into));
            Ok(_ = job.entities("t"))
        })
    };
    let (statuses, harvest) =
        run([source, reader("patient", Some(7)).depends_on("source"), reader("hasty", None)], &[]).await;
    assert_eq!(statuses, "SUCCESS SUCCESS FAILURE");
    assert!(harvest.payload.source_issues[0].message.contains(r#"it must depend on "source""#));
}

#[tokio::test]
async fn an_entity_with_a_match_has_keys_and_reads_all_layers() {
    let step = Step::new("s", async |job| {
        job.add_entity(Entity::new("t", "1").matched_by("serial").matched_by("mac").matched_by("serial"));
        Ok(())
    });
    let (_, harvest) = run([step.entity("t")], &[]).await;
    assert_eq!(*harvest.payload.cis[0].keys, ["serial", "mac"]);
    assert_eq!(harvest.read_layers, ["a", "*"]);
}

#[test]
fn a_mistake_in_a_file_has_its_line_and_cause() {
    for (old, new, line, cause) in [
        ("id: fetch-groups", "id: fetch-users", 22, r#"two steps have the ID "fetch-users""#),
        (
            "forEach: acme_group",
            "forEach: acme_gruop",
            31,
            r#"no step makes "acme_gruop"; the types are acme_account, "#,
        ),
        (
            "id: fetch-account",
            "id: fetch-account\n    dependsOn: [fetch-users]",
            13,
            "fetch-account -> fetch-users -> fetch-account",
        ),
        ("id: fetch-devices", "id: fetch-devices\n    dependsOn: [nothing]", 27, r#""nothing", which is no step"#),
        ("key: device.id", "key: device..id", 47, "column 8 of the expression"),
        ("concurrency:", "concurency:", 11, "concurency"),
        ("style: link", "style: cursor", 7, "this style needs next"),
        ("0 * * * *", "hourly", 5, "schedule: "),
        ("layer: acme", "layer: Acme", 4, "is not a layer ID"),
        ("get: /users", "get: /users/{id}", 17, "only a step with forEach"),
        ("get: /users", "get: https://example.com/users", 19, "must start with /"),
        ("to: { type: acme_user, key: id }", "", 31, "either to or from"),
        ("type: acme_account, class: HAS", "type: acme_device, class: HAS", 17, "is no singleton"),
        (r#""${ACME_TOKEN:-demo}""#, "${ACME_TOKEN}", 8, "needs quotes"),
        ("ACME_TOKEN:-demo", "NO_SUCH_VARIABLE", 7, "NO_SUCH_VARIABLE is not set"),
    ] {
        let message = load(ACME.replacen(old, new, 1).as_bytes()).and_then(|it| it.check()).expect_err(new).to_string();
        assert!(message.contains(cause) && message.contains(&format!("line {line}")), "{new}: {message}");
    }
}

#[test]
fn a_file_reads_alike_as_windows_saves_it() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", ACME.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load(&utf16).unwrap().mermaid(), load(ACME.as_bytes()).unwrap().mermaid());
}

#[test]
fn the_scaffold_finds_acmes_seven_steps() {
    let made = scaffold::scaffold(include_bytes!("../../../examples/openapi/acme.yaml"), &Default::default()).unwrap();
    let outline = |text: &str| {
        let steps = load(text.as_bytes()).unwrap().steps.into_iter();
        steps.map(|step| (step.id, step.entity_types, step.relationship_types)).sorted().collect_vec()
    };
    // A spec cannot tell that Acme's devices are not the account's.
    let expected = ACME.replace("match: [serial] }", "}\n      parent: { type: acme_account, class: HAS }");
    assert_eq!(outline(&made), outline(&expected), "{made}");
    assert!(made.contains("paging: { style: link }") && made.contains("bearer: \"${ACME_TOKEN}\""), "{made}");
}

#[test]
fn a_specs_text_stays_text_in_the_scaffold() {
    let list = json!({"get": {"responses": {"200": {"schema": {"items": {"properties": {"id": {}, "a\nb: c": {}}}}}}}});
    let spec = json!({"info": {"title": "# x"}, "paths": {"/odd: \"things\"": list, "/a/{b}/{c}\nid: x": list}});
    let made = scaffold::scaffold(spec.to_string().as_bytes(), &Default::default()).unwrap();
    assert_eq!(load(made.as_bytes()).unwrap().steps[0].entity_types, ["x_odd_thing"]);
    assert!(made.contains("TODO: the spec shows no paging"), "{made}");
}

#[test]
fn the_scaffold_leaves_out_secrets_and_other_paths() {
    let fields = json!({"id": {}, "api_key": {}, "pin": {"format": "password"}});
    let list = json!({"get": {"responses": {"200": {"schema": {"items": {"properties": fields}}}}}});
    let spec = json!({"info": {"title": "x"}, "paths": {"/a/users": list, "/a/tokens": list, "/ab/racks": list}});
    let draft = |paths: &[&str], includes_secrets: bool| {
        let choice = scaffold::Choice { paths: paths.iter().map(|it| it.to_string()).collect(), includes_secrets };
        scaffold::scaffold(spec.to_string().as_bytes(), &choice).unwrap()
    };
    let steps = |text: &str| load(text.as_bytes()).unwrap().steps.len();
    assert_eq!([draft(&[], true), draft(&[], false), draft(&["/a"], false)].map(|it| steps(&it)), [3, 2, 1]);
    assert!(draft(&[], false).contains("omit: [api_key, pin]"), "{}", draft(&[], false));
}

#[test]
fn the_json_schema_is_current() {
    let message = "run: stratigraph schema --integration > integration.schema.json";
    assert!(
        include_str!("../../../integration.schema.json").trim().replace('\r', "") == file::json_schema(),
        "{message}"
    );
}
