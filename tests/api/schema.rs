//! `schema.graphql` is the schema, and all of it is described.

use crate::support::*;

#[test]
fn the_schema_file_has_not_drifted() {
    let schema = run(program().arg("schema"), "").out;
    assert!(schema == include_str!("../../schema.graphql"), "run: cargo run -- schema > schema.graphql");
}

#[test]
fn the_files_about_kinds_have_not_drifted() {
    let schema = run(program().args(["schema", "--kinds"]), "").out;
    assert!(schema == include_str!("../../kinds.schema.json"), "run: cargo run -- schema --kinds > kinds.schema.json");
    let typed = run(program().args(["kind", "schema", "examples/demo/kinds.yaml"]), "").out;
    let advice = "run: cargo run -- kind schema examples/demo/kinds.yaml > examples/demo/kinds.graphql";
    assert!(typed == include_str!("../../examples/demo/kinds.graphql"), "{advice}");
}

#[test]
fn every_type_field_argument_and_enum_value_is_described() {
    let query = "{ __schema { types { ...t } } } fragment t on __Type { name description
        fields { name description args { name description } } inputFields { name description } enumValues { name description } }";
    let schema = Server::start().query(query);
    let types = items(&schema["__schema"]["types"]).iter().filter(|it| !text(&it["name"]).starts_with("__"));
    let (mut open, mut undescribed): (Vec<_>, Vec<_>) = (types.map(|it| (String::new(), it)).collect(), Vec::new());
    while let Some((parent, part)) = open.pop() {
        let path = format!("{parent}/{}", text(&part["name"]));
        for inner in ["fields", "args", "inputFields", "enumValues"].iter().filter_map(|key| part[key].as_array()) {
            open.extend(inner.iter().map(|it| (path.clone(), it)));
        }
        undescribed.extend((part["description"].is_null() && path != "/ID").then_some(path));
    }
    assert_eq!(undescribed, [""; 0]);
}
