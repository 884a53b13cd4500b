//! Feeds damaged input to all that we parse ourselves. PROPTEST_CASES sets how long it runs.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;
use stratigraph_model::{AttributesBuilder, CiId, Code, Record, ValueType};
use stratigraph_query::CiCursor;
use stratigraph_service::ChangeCursor;
use stratigraph_sources::{Conversion, File, Format, context, raw, records};
use strum::VariantArray;

use super::Request;

fn destination() -> records::Destination {
    records::Destination { layer: "a".to_owned(), is_patch: false, allows_empty: false }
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

const QUERY: &str = r#"mutation($i: IngestInput!, $b: Boolean) { ingest(input: $i) { ...f @include(if: $b) } # [[
    edit(input: {layer: """a \""" [""", set: [{ci: "\"[", name: "n", value: {values: ["1"]}}]}) { id } } fragment f on IngestReport { issueCount }"#;

/// One of the samples, with a few spans replaced by pieces of syntax.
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

fn reads_back<C: FromStr<Err: Debug> + Display>(text: &str) -> bool {
    text.parse::<C>().ok().map(|it| it.to_string()).is_none_or(|shown| shown.parse::<C>().unwrap().to_string() == shown)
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
            Record::from_packed(text.as_str().into(), 1);
        }
    }

    #[test]
    fn a_raw_payload_that_is_taken_can_be_written_and_read_again(text in damaged(&[include_str!("../../examples/demo/manual.json")])) {
        if let Ok(payload) = raw::read(&text) {
            prop_assert_eq!(raw::read_bytes(&raw::write(&payload).unwrap()).unwrap().check().is_ok(), payload.check().is_ok());
        }
    }

    #[test]
    fn a_damaged_request_is_the_senders_fault(query in damaged(&[QUERY]), variables in damaged(&[r#"{"i": {"cis": [{"tempID": "a",
        "idMethod": {"byUnion": {"byAttribute": {"names": "n"}}}, "attributes": [{"name": "n", "value": {"values": ["1"]}}]}]}}"#])) {
        for query in [&query, QUERY] {
            let outcome = Request::read(format!(r#"{{"query": {}, "variables": {variables}}}"#, json!(query)).as_bytes());
            prop_assert!(outcome.err().is_none_or(|error| error.code == Code::InvalidInput));
        }
    }

    /// If the check were fooled, the parser would overflow its stack.
    #[test]
    fn no_text_hides_deep_nesting_from_the_check(before in damaged(&["{ a(b: \"x\", c: \"\"\"y\"\"\" # z\n d: "])) {
        let query = format!("{before}\n{}1{}) }}", "[".repeat(20_000), "]".repeat(20_000));
        let outcome = Request::read(json!({"query": query}).to_string().as_bytes());
        prop_assert!(outcome.is_err());
    }

    #[test]
    fn a_cursor_that_is_taken_reads_back(text in damaged(&["12", "12.3", "r.4", "1-has-2", "7:n:-5", "7:s:a:b", r#"7:[null,"n:1"]"#, "018bcfe5-687b-7abc-b780-000000000000"])) {
        prop_assert!(reads_back::<CiCursor>(&text) && reads_back::<ChangeCursor>(&text) && reads_back::<CiId>(&text));
        prop_assert!(reads_back::<super::reading::cis::EdgeCursor>(&text) && reads_back::<stratigraph_service::HistoryCursor>(&text));
    }

    #[test]
    fn a_damaged_scan_gives_a_sound_payload_or_none(
        text in damaged(&[include_str!("../../examples/insight.xml"), include_str!("../../examples/ansible/web-1")])
    ) {
        for format in [Format::Insight, Format::Ansible] {
            let conversion = Conversion { format, ..Conversion::default() };
            prop_assert_eq!(conversion.convert(&[File::new("f", &text)], &destination()).ok().and_then(|payload| payload.check().err()), None);
        }
    }

    #[test]
    fn damaged_records_give_a_sound_payload_or_none(
        text in damaged(&[include_str!("../../examples/assets.csv"), "<a><b Hostname='é'>&#9;</b></a>", "{\"Hostname\": [1]}\n"])
    ) {
        for format in [Format::Csv, Format::Xml, Format::Jsonl, Format::Yaml] {
            let columns = vec!["Room=a:Date".to_owned(), "Room=b:Double".to_owned()];
            let records = records::Options { key: vec!["Hostname".to_owned()], columns, ..Default::default() };
            let outcome = Conversion { format, records, ..Conversion::default() }.convert(&[File::new("f", &text)], &destination());
            prop_assert_eq!(outcome.ok().and_then(|payload| payload.check().err()), None);
        }
    }

    #[test]
    fn a_damaged_expression_is_its_authors_fault(text in damaged(&[include_str!("../../examples/facter.jmespath"), "[0].data.*[-1:0:2] | [?a > `1`]"])) {
        let outcome = context::convert(&text, Format::Payload, &[File::new("f", include_str!("../../examples/facter/app-1.json"))]);
        prop_assert!(outcome.err().is_none_or(|error| error.code == Code::InvalidInput));
    }
}
