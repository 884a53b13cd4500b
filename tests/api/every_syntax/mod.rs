//! Asks the same random question in every syntax, with the cache and without. All must agree with a plain model.

mod model;
mod spelling;

use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use self::model::{FIELDS, Fleet, Groups, Question};
use crate::support::*;

const TABLE: &str = "query($input: TableInput!) { table(input: $input, first: 1000) {
    rows { totalCount nodes { where cells { values } } } } }";

#[test]
fn every_syntax_gives_the_answer_of_a_plain_model() {
    let mut with_rows = 0;
    for seed in 0..3 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let fleet = Fleet::random(rng);
        let cached = Server::start();
        let uncached = cached.twin(&["--cache", "0"]);
        cached.ingest("scan", spelling::payload(&fleet, false));
        cached.ingest("watch", spelling::payload(&fleet, true));
        save(&cached, &spelling::kinds());
        for _ in 0..40 {
            let question = Question::random(rng);
            let cis = fleet.answer(&question).iter().map(usize::to_string).collect_vec();
            let groups = fleet.groups(&question);
            with_rows += usize::from(!cis.is_empty());
            save_as_kind_and_question(&cached, &question);
            for server in [&cached, &uncached] {
                for (syntax, found) in lists(server, &question) {
                    assert_eq!(found, cis, "seed {seed}, {syntax}: {question:?}");
                }
                for (syntax, found) in grouped(server, &question) {
                    assert_eq!(found, written(&groups), "seed {seed}, {syntax}: {question:?}");
                }
            }
        }
    }
    assert!(with_rows > 60, "only {with_rows} questions had an answer");
}

fn save(server: &Server, file: &Value) {
    server.graphql("mutation($file: String!) { saveKinds(file: $file) { names } }", json!({"file": file.to_string()}));
}

fn save_as_kind_and_question(server: &Server, question: &Question) {
    let mut file = json!({"questions": {"asked": listing(question)}});
    if let Some(filter) = spelling::generic(question) {
        let mut kind = spelling::kinds()["kinds"][question.kind].take();
        kind["where"] = filter;
        file["kinds"] = json!({"Asked": kind});
    }
    save(server, &file);
}

fn listing(question: &Question) -> Value {
    let mut input = spelling::table(question);
    input["fields"] = json!(["key"]);
    input["sort"] = json!([spelling::path(&question.order) + if question.is_descending { ":desc" } else { "" }]);
    input
}

fn table(server: &Server, input: &Value) -> Value {
    server.graphql(TABLE, json!({"input": input}))["table"]["rows"].take()
}

#[track_caller]
fn typed(server: &Server, query: &str, filter: Value) -> Value {
    let request = json!({"query": query, "variables": {"where": filter}});
    let mut reply = send(server.post("/graphql/kinds").json(&request)).1;
    assert_eq!(reply["errors"], Value::Null, "{query}");
    reply["data"]["it"]["nodes"].take()
}

/// The keys of the CIs, from each syntax that can ask the question.
fn lists(server: &Server, question: &Question) -> Vec<(&'static str, Vec<String>)> {
    let keys = |nodes: &Value, pointer: &str| texts(nodes, pointer).into_iter().map(str::to_owned).collect_vec();
    let of_table = |input: Value| keys(&table(server, &input)["nodes"], "/cells/0/values/0");
    let mut found = vec![("table", of_table(listing(question))), ("saved", of_table(json!({"question": "asked"})))];

    let input = listing(question);
    let lists = ["where", "not", "inLayer", "notInLayer", "sort"].into_iter();
    let mut parameters = form_urlencoded::Serializer::new(format!("format=json&field=key&kind={}", question.kind));
    parameters.extend_pairs(lists.flat_map(|name| items(&input[name]).iter().map(move |value| (name, text(value)))));
    found.push(("route", keys(&send(server.get(&format!("/api/v1/export/table?{}", parameters.finish()))).1, "/key")));

    let generic = spelling::generic(question);
    if !question.order.relations.is_empty() {
        return found;
    }
    let (kind, field, descending) = (question.kind, FIELDS[question.order.field].name, question.is_descending);
    let arguments = format!("where: $where, orderBy: {{field: {field}, descending: {descending}}}");
    let query =
        format!("query($where: {kind}Filter) {{ it: {}s({arguments}) {{ nodes {{ key }} }} }}", kind.to_lowercase());
    found.push(("typed", keys(&typed(server, &query, spelling::typed(question)), "/key")));

    if let Some(filter) = generic {
        let query = r#"query($where: CIFilter, $order: CIOrder) { cis(where: $where, orderBy: $order) {
            nodes { attribute(name: "key") { value { values } } } } }"#;
        let order = json!({"attribute": field, "descending": descending, "compareAs": spelling::compare_as(question.order.field)});
        let reply = server.graphql(query, json!({"where": filter, "order": order}));
        found.push(("generic", keys(&reply["cis"]["nodes"], "/attribute/value/values/0")));
        found.push(("kind", of_table(json!({"kind": "Asked", "fields": ["key"], "sort": input["sort"]}))));
    }
    found
}

/// Each group as a line, in order of that.
fn written(groups: &Groups) -> Vec<String> {
    groups.iter().map(|(key, (count, sum))| line(key, *count as u64, *sum)).sorted().collect()
}

fn line(key: &[Option<impl AsRef<str>>], count: u64, sum: Option<f64>) -> String {
    format!("{:?} {count} {sum:?}", key.iter().map(|item| item.as_ref().map(AsRef::as_ref)).collect_vec())
}

fn grouped(server: &Server, question: &Question) -> Vec<(&'static str, Vec<String>)> {
    let mut found = vec![("table", groups_of_table(server, question))];
    if question.keys.iter().chain([&question.sum]).any(|path| !path.relations.is_empty()) {
        return found;
    }
    let keys = question.keys.iter().map(|key| FIELDS[key.field].name).collect_vec();
    let summed = FIELDS[question.sum.field].name;
    // The typed API sums only the fields that it knows to be numbers.
    if FIELDS[question.sum.field].kind == "Int" {
        let (kind, by) = (question.kind, keys.join(" "));
        let field = format!("{}Groups(where: $where, by: [{by}])", kind.to_lowercase());
        let query = format!(
            "query($where: {kind}Filter) {{ it: {field} {{ nodes {{ key {{ {by} }} count sum {{ {summed} }} }} }} }}"
        );
        let as_line = |group: &Value| {
            let item = |name: &&str| group["key"][name].get(0).unwrap_or(&group["key"][name]).clone();
            let key =
                keys.iter().map(item).map(|it| (!it.is_null()).then(|| it.to_string().replace('"', ""))).collect_vec();
            line(&key, group["count"].as_u64().unwrap(), group["sum"][summed].as_f64())
        };
        found.push((
            "typed",
            items(&typed(server, &query, spelling::typed(question))).iter().map(as_line).sorted().collect(),
        ));
    }
    if let Some(filter) = spelling::generic(question) {
        let query = "query($where: CIFilter, $by: [AttributeSelector!]!, $of: [AttributeSelector!]!) {
            groups(where: $where, by: $by, of: $of) { nodes { key { values } count aggregates { sum } } } }";
        let by: Value = keys.iter().map(|name| json!({"attribute": name})).collect();
        let reply = server.graphql(query, json!({"where": filter, "by": by, "of": [{"attribute": summed}]}));
        let as_line = |group: &Value| {
            let key = items(&group["key"]).iter().map(|it| it["values"][0].as_str()).collect_vec();
            line(&key, group["count"].as_u64().unwrap(), group["aggregates"][0]["sum"].as_f64())
        };
        found.push(("generic", items(&reply["groups"]["nodes"]).iter().map(as_line).sorted().collect()));
    }
    found
}

/// It also opens some groups by their own conditions, which must give their counts and sums again.
fn groups_of_table(server: &Server, question: &Question) -> Vec<String> {
    let mut input = spelling::table(question);
    input["sums"] = json!([spelling::path(&question.sum)]);
    let ungrouped = input.clone();
    input["groupBy"] = question.keys.iter().map(spelling::path).collect();
    let rows = table(server, &input)["nodes"].take();
    let width = question.keys.len();
    for row in items(&rows).iter().rev().step_by(4) {
        let mut opened = ungrouped.clone();
        opened["where"] = [items(&input["where"]), items(&row["where"])].concat().into();
        assert_eq!(items(&table(server, &opened)["nodes"][0]["cells"]), &items(&row["cells"])[width..], "{opened}");
    }
    let as_line = |row: &Value| {
        let cells = items(&row["cells"]).iter().map(|cell| cell["values"][0].as_str()).collect_vec();
        line(&cells[..width], cells[width].unwrap().parse().unwrap(), cells[width + 1].map(|sum| sum.parse().unwrap()))
    };
    items(&rows).iter().map(as_line).sorted().collect()
}
