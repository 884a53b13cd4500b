//! Feeds damaged input to all that we parse ourselves. PROPTEST_CASES sets how long it runs.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;
use stratigraph_model::{AttributesBuilder, Budget, CiId, Code, Record, ValueType};
use stratigraph_query::CiCursor;
use stratigraph_service::ChangeCursor;
use stratigraph_sources::{Conversion, File, Format, context, raw, records};
use strum::VariantArray;

use super::Request;

fn destination() -> records::Destination {
    records::Destination { layer: "a".to_owned(), ..Default::default() }
}

const PIECES: &[&str] = &[
    "",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "\"\"\"",
    "'",
    "`",
    "\\",
    "\\u",
    ",",
    ":",
    "#",
    "\n",
    "\r",
    "\0",
    " ",
    "-",
    "+",
    ".",
    "0",
    "9",
    "e",
    "Z",
    "é",
    "😀",
    "$",
    "&",
    ";",
    "<",
    ">",
    "null",
    "true",
    "[]",
    "{}",
    "...",
    "99999999999999999999",
    "-2147483648",
    "\u{feff}",
];

const VALUES: &[&str] = &[
    "-12",
    "1.5e3",
    "TRUE",
    "2024-02-29 08:30:00.120+0100",
    r#"{"b": [1.0, "\u00e9"], "a": null}"#,
    "a: [b, !c d]",
    "iVBORw0KGgoAAAANSUhEUg==",
    "data:image/png;base64,AAAA",
];

const PAYLOAD: &str = include_str!("../../examples/demo/manual.json");
const INSIGHT: &str = include_str!("../../examples/insight.xml");
const FACTS: &str = include_str!("../../examples/ansible/web-1");
const CSV: &str = include_str!("../../examples/assets.csv");
const XML: &str = "<a><b Hostname='é'>&#9;</b></a>";
const LINE: &str = "{\"Hostname\": [1]}\n";
const EXPRESSION: &str = include_str!("../../examples/facter.jmespath");
const CURSORS: &[&str] = &["12", "12.3", "r.4", "1-has-2", "7:n:-5", "7:s:a:b", r#"7:[null,"n:1"]"#, CI_ID];
const CI_ID: &str = "01a2c498-0277-7825-af89-54bdca58615b";
const VARIABLES: &str = r#"{"i": {"cis": [{"tempID": "a", "idMethod": {"byUnion": {"byAttribute": {"names": "n"}}},
    "attributes": [{"name": "n", "value": {"values": ["1"]}}]}]}}"#;

const BEFORE_A_VALUE: &str = "{ a(b: \"x\", c: \"\"\"y\"\"\" # z\n d: ";
const QUERY: &str = r#"mutation($i: IngestInput!, $b: Boolean) { ingest(input: $i) { ...f @include(if: $b) } # [[
    edit(input: {layer: """a \""" [""", set: [{ci: "\"[", name: "n", value: {values: ["1"]}}]}) { id } } fragment f on IngestReport { issueCount }"#;

/// One of the samples, with a few spans replaced by pieces of syntax. About one in four stays whole.
fn damaged(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    (select(samples), prop::collection::vec((any::<Index>(), 0..4_usize, select(PIECES)), 0..4)).prop_map(
        |(sample, cuts)| {
            let mut text = sample.to_owned();
            for (at, length, piece) in cuts {
                let start = text.floor_char_boundary(at.index(text.len() + 1));
                text.replace_range(start..text.floor_char_boundary(start + length), piece);
            }
            text
        },
    )
}

/// Whether the text is a cursor of this type. If it is, it must read back.
fn is_taken_as<C: FromStr<Err: Debug> + Display>(text: &str) -> bool {
    let Ok(cursor) = text.parse::<C>() else { return false };
    let shown = cursor.to_string();
    assert_eq!(shown.parse::<C>().unwrap().to_string(), shown);
    true
}

/// A reader that refused everything would pass all other checks, so it must take the text that is `whole`.
fn check_converted(conversion: &Conversion, text: &str, whole: &str) {
    match conversion.convert(&[File::new("f", text)], &destination(), &Budget::default()) {
        Ok(payload) => {
            assert_eq!(payload.check(), Ok(()));
            assert!(text != whole || !payload.cis.is_empty());
        }
        Err(error) => assert!(text != whole, "{error}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_canonical_value_is_its_own_canonical_form(text in damaged(VALUES)) {
        for kind in ValueType::VARIANTS {
            let record = |text: &str| {
                let mut builder = AttributesBuilder::default();
                builder.add("a", *kind, true, &[text]);
                builder.finish().valid
            };
            let first = record(&text);
            for item in first.get("a").into_iter().flat_map(|value| value.items()) {
                prop_assert_eq!(&record(item), &first);
            }
            prop_assert!(*kind != ValueType::Text || !first.is_empty());
        }
        if let Some(record) = Record::from_packed(text.as_str().into(), 1) {
            prop_assert_eq!(record.iter().count(), 1);
        }
    }

    #[test]
    fn a_raw_payload_that_is_taken_can_be_written_and_read_again(text in damaged(&[PAYLOAD])) {
        match raw::read(&text) {
            Ok(payload) => {
                let again = raw::read_bytes(&raw::write(&payload).unwrap()).unwrap();
                prop_assert_eq!(again.check().is_ok(), payload.check().is_ok());
            }
            Err(error) => prop_assert!(text != PAYLOAD, "{error}"),
        }
    }

    #[test]
    fn a_damaged_request_is_the_senders_fault(query in damaged(&[QUERY]), variables in damaged(&[VARIABLES])) {
        for query in [&query, QUERY] {
            let body = format!(r#"{{"query": {}, "variables": {variables}}}"#, json!(query));
            if let Err(error) = Request::read(body.as_bytes(), &Budget::default()) {
                prop_assert_eq!(error.code, Code::InvalidInput);
                prop_assert!(query != QUERY || variables != VARIABLES, "{error}");
            }
        }
    }

    /// If the check were fooled, the parser would overflow its stack.
    #[test]
    fn no_text_hides_deep_nesting_from_the_check(before in damaged(&[BEFORE_A_VALUE])) {
        let read = |depth: usize| {
            let query = format!("{before}\n{}1{}) }}", "[".repeat(depth), "]".repeat(depth));
            Request::read(json!({"query": query}).to_string().as_bytes(), &Budget::default())
        };
        prop_assert!(read(20_000).is_err());
        prop_assert!(before != BEFORE_A_VALUE || read(2).is_ok());
    }

    #[test]
    fn a_cursor_that_is_taken_reads_back(text in damaged(CURSORS)) {
        let takers = [
            is_taken_as::<CiCursor>(&text),
            is_taken_as::<ChangeCursor>(&text),
            is_taken_as::<CiId>(&text),
            is_taken_as::<super::reading::relations::EdgeCursor>(&text),
            is_taken_as::<stratigraph_service::HistoryCursor>(&text),
        ];
        prop_assert!(takers.contains(&true) || !CURSORS.contains(&text.as_str()));
    }

    #[test]
    fn a_damaged_scan_gives_a_sound_payload_or_none(text in damaged(&[INSIGHT, FACTS])) {
        for (format, whole) in [(Format::Insight, INSIGHT), (Format::Ansible, FACTS)] {
            check_converted(&Conversion { format, ..Conversion::default() }, &text, whole);
        }
    }

    #[test]
    fn damaged_records_give_a_sound_payload_or_none(text in damaged(&[CSV, XML, LINE])) {
        for (format, whole) in [(Format::Csv, CSV), (Format::Xml, XML), (Format::Jsonl, LINE), (Format::Yaml, LINE)] {
            let mut records = records::Options { key: vec!["Hostname".to_owned()], ..Default::default() };
            records.columns = vec!["Room=a:Date".to_owned(), "Room=b:Double".to_owned()];
            records.reading.items = (format == Format::Xml).then(|| "b".to_owned());
            check_converted(&Conversion { format, records, ..Conversion::default() }, &text, whole);
        }
    }

    #[test]
    fn a_damaged_expression_is_its_authors_fault(text in damaged(&[EXPRESSION, "[0].data.*[-1:0:2] | [?a > `1`]"])) {
        let file = File::new("f", include_str!("../../examples/facter/app-1.json"));
        if let Err(error) = context::convert(&text, Format::Payload, &[file], &Budget::default()) {
            prop_assert_eq!(error.code, Code::InvalidInput);
            prop_assert!(text != EXPRESSION, "{error}");
        }
    }
}
