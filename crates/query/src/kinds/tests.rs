use super::names::{lower_start, plural_of};
use super::*;

const DEMO: &str = include_str!("../../../../examples/demo/kinds.yaml");

fn compile(text: &str) -> stratigraph_model::Result<Arc<Kinds>> {
    KindsFile::read(text)?.compile_with(&Kinds::default())
}

/// A file with the kind `Host`, whose further lines start at the fourth.
fn host_with(lines: &str) -> String {
    format!("kinds:\n  Host:\n    where: {{ attribute: {{ name: a }} }}\n{lines}")
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("    fields:\n      a: {}\n      id: {}", "line 6", "a use of its own"),
        ("    fields:\n      and: {}", "line 5", "a use of its own"),
        ("    fields:\n      ram-mb: {}", "line 5", "only letters, digits and _"),
        ("    fields:\n      a: { type: Number }", "line 5", "Number"),
        ("    fields:\n      a: { form: [b] }", "line 5", "form"),
        ("    fields:\n      a:\n        type: Int\n        min: low", "line 7", "is no Int"),
        ("    fields:\n      a: { pattern: '(' }", "line 5", "pattern"),
        ("    fields:\n      a: { from: [{ name: b, times: 2 }] }", "line 5", "need a field of the type Int"),
        ("    fields:\n      a: { type: Int, from: [{ name: b, divide: 0 }] }", "line 5", "a factor is 0"),
        ("    relations:\n      r: { predicate: p, kind: Rack }", "line 5", "there is no kind"),
        (
            "    fields: { r: {} }\n    relations:\n      r: { predicate: p, kind: Host }",
            "line 6",
            "a field has this name",
        ),
        ("  Query:\n    where: { and: [] }", "line 4", "the API itself"),
        ("  HostFilter:\n    where: { and: [] }", "line 4", "which Host has already"),
        ("  Server:\n    plural: hosts\n    where: { and: [] }", "line 4", "the field hosts"),
        ("  Rack:\n    where: {}", "line 5", "exactly one key"),
        ("  Rack:\n    where: { text: a, inLayer: b }", "line 5", "exactly one key"),
        ("    fields:\n      a: { type: Int, min: 9, max: 1 }", "line 5", "min is more than max"),
        ("    fields:\n      a: { from: [] }", "line 5", "an empty list"),
        ("questions:\n  q: { kind: Hots }", "line 5", "the nearest are Host"),
        ("questions:\n  p: {}\n  q: { kind: Host, where: [nmae=a] }", "line 6", "the nearest are name"),
        ("questions:\n  q: { kind: Host, where: [lastSeen<soon] }", "line 5", "is no date"),
        ("questions:\n  q: { kind: Host, where: [lastSeen<now], since: 7d }", "line 5", "no history"),
        ("questions:\n  q: { kind: Host, groupby: [name] }", "line 5", "groupby"),
        ("questions:\n  a b: {}", "line 5", "only letters"),
        ("  server:\n    where: { and: [] }", "line 4", "starts with a capital"),
    ];
    for (lines, line, cause) in cases {
        let message = compile(&host_with(lines)).err().unwrap().to_string();
        assert!(message.contains(line) && message.contains(cause), "{lines}: {message}");
    }
}

#[test]
fn a_printed_file_reads_back_as_it_was() {
    let odd = r#"    description: "a, b: {c} \"d\" #e"
    fields:
      a: { from: ["x y", { name: "null", path: [p, "q.r"] }], oneOf: ["1.10", "no", "007"], pattern: '^\d{2},$' }
      b: {}
questions:
  odd-one: { title: "a: b", kind: Host, where: ['b=="x, y"'], groupBy: [a], since: 30d }"#;
    for text in [DEMO, include_str!("../../../../examples/kinds/hosts.yaml"), &host_with(odd)] {
        let file = KindsFile::read(text).unwrap();
        let printed = to_yaml(&file.specs, &file.questions).unwrap();
        let again = KindsFile::read(&printed).unwrap();
        assert_eq!(serde_json::to_value(again.specs).unwrap(), serde_json::to_value(&file.specs).unwrap(), "{printed}");
        assert_eq!(again.questions, file.questions);
    }
}

#[test]
fn only_what_clients_lose_is_a_break() {
    let breaks_of = |old: &str, new: &str| breaks(&compile(DEMO).unwrap(), &compile(&DEMO.replace(old, new)).unwrap());
    assert_eq!(breaks_of("os: {}", "os: { from: system }\n      more: {}"), [""; 0]);
    assert_eq!(breaks_of("criticality: {}", "weight: {}"), ["Service.criticality goes."]);
    assert_eq!(breaks_of("os: {}", "os: { list: true }"), ["Host.os was String, and becomes a list of String."]);
    assert_eq!(breaks_of("  Host:", "  Host:\n    plural: machines"), ["The list hosts becomes machines."]);
}

#[test]
fn lists_are_named_as_in_english() {
    let names = ["Host", "VM", "IPAddress", "Policy", "Gateway", "Switch"].map(|kind| plural_of(&lower_start(kind)));
    assert_eq!(names, ["hosts", "vms", "ipAddresses", "policies", "gateways", "switches"]);
}
