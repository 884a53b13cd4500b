use itertools::Itertools;
use rand::prelude::*;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use stratigraph_model::{Code, Flaw};

use super::*;
use crate::known::tests::{known_from, recognized, without_hashes};

/// Flags are parted by ` --`, so that their values may have spaces.
fn options(flags: &str) -> Options {
    let mut options = Options::default();
    for flag in format!(" {flags}").split(" --").skip(1) {
        let (name, value) = flag.split_once(' ').unwrap_or((flag, ""));
        let value = value.to_owned();
        match name {
            "key" => options.key.push(value),
            "name" => options.name = Some(value),
            "match" => options.matches.push(value),
            "column" => options.columns.push(value),
            "only" => options.only = true,
            "sheet" => options.reading.sheet = Some(value),
            "items" => options.reading.items = Some(value),
            "encoding" => options.reading.encoding = Some(value),
            "delimiter" => options.reading.delimiter = Some(value),
            other => panic!("no flag {other}"),
        }
    }
    options
}

fn ingest(name: &str, bytes: impl Into<Vec<u8>>, flags: &str) -> Result<Payload> {
    let file = File { name: name.to_owned(), bytes: bytes.into().into() };
    convert(
        &[file],
        None,
        &options(flags),
        &[],
        &Destination { layer: "a".into(), ..Destination::default() },
        &Budget::default(),
    )
    .map(without_hashes)
}

/// Each candidate as its key and its properties.
fn rows(payload: &Payload) -> Vec<String> {
    let row = |candidate: &stratigraph_model::Candidate| {
        let properties = candidate.attributes.valid.iter().filter(|(name, _)| !name.starts_with('_'));
        let properties = properties.map(|(name, value)| format!("{name}={}", value.items().join("+"))).join(" ");
        format!("{}: {properties}", candidate.attributes.valid.scalar("_key").unwrap())
    };
    payload.cis.iter().map(row).collect()
}

fn problems(payload: &Payload) -> Vec<&str> {
    let flaws = payload.cis.iter().flat_map(|candidate| &candidate.attributes.flaws);
    let causes = flaws.map(|flaw| if let Flaw::Invalid { cause, .. } = flaw { cause.as_str() } else { "repeated" });
    payload.source_issues.iter().map(|issue| issue.message.as_str()).chain(causes).collect()
}

#[track_caller]
fn assert_refused(outcome: Result<Payload>, cause: &str) {
    let message = outcome.expect_err(cause).to_string();
    assert!(message.contains(cause), "{message}");
}

fn workbook(sheets: &[(&str, &[&[&str]])]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, rows) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        sheet.write_row_matrix(0, 0, rows.iter().map(|row| row.iter().copied())).unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let clean = "Asset tag,Serial No.,Room\n00123,1E5,\"Café, left\"\n7,,B\n";
    let expected = ingest("a.csv", clean, "--key asset tag").unwrap();
    assert_eq!(rows(&expected), ["00123: asset_tag=00123 room=Café, left serial_no=1E5", "7: asset_tag=7 room=B"]);
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into(),
        clean.trim_end().into(),
        format!("\u{feff}sep=,\n#TYPE Object\nAssets, as of March\n,,\n{clean},,\n\n").into(),
        format!("{clean}\u{feff}{clean}").into(),
        "ASSET TAG; Serial No. ;Room;\n 00123;1E5\u{a0}; \"Café, left\" ;\n7;;B;\n".into(),
        "Room\tAsset tag\tSerial No.\nCafé, left\t00123\t1E5\nB\t7\n".into(),
        "asset_tag|serial_no|room\n00123|1E5|Café, left\n7||B\n".into(),
        utf16,
    ] {
        assert_eq!(ingest("A.CSV", saved.clone(), "--key Asset tag"), Ok(expected.clone()), "{}", saved.escape_ascii());
    }
    let western = encoding_rs::WINDOWS_1252.encode(clean).0.into_owned();
    assert_refused(ingest("a.csv", western.clone(), "--key Asset tag"), "line 2 is not valid UTF-8");
    assert_eq!(ingest("a.csv", western, "--key Asset tag --encoding latin1"), Ok(expected));
}

#[test]
fn a_table_that_may_lack_rows_is_refused() {
    for (text, cause) in [
        ("", "it is empty"),
        ("id,a\n", "no records; if that is right, use `allowEmpty`"),
        ("id,a\n,1\n", "no row has a value in the key's column"),
        ("Title\nname,a\nx,1\n", r#"the headings seem to be "name", "a""#),
        ("id~a\n1~2\n", "`delimiter`"),
        ("id,a\r\n\r\n1,\"x\r\n2,y\r\n", "line 3, column B: a quote is not closed"),
        ("id,a\n1,\"x\n2,\"y\"\n3,z\n", "line 2, column B: a quote is not closed"),
        ("id,a\n1,\"x\ny\"\n2,b,c\n", "line 4, column C: a value stands beyond the last heading"),
        ("id,a\n1,\"\n2,\"\n3,z\n", "line 2, column B: a quote is not closed"),
        ("id,a,b\n1,x,y\n2,x", "line 3 has 2 of 3 cells and no line end"),
    ] {
        assert_refused(ingest("a.csv", text, "--key id"), cause);
    }
}

#[test]
fn rows_without_a_key_of_their_own_raise_issues() {
    let payload = ingest("a.csv", "id,n\n1,a\n,sum\n1,a\n1,b\ntotal,0\nTotal:,9\n", "--key id").unwrap();
    assert_eq!(rows(&payload), ["1: id=1 n=a", "total: id=total n=0"]);
    let expected = [
        r#"The key "1" is in "a.csv", line 2 and in "a.csv", line 5, with different values. The first counts."#,
        r#"In "a.csv", lines 3, 7 have no key, so no CI was made of that."#,
    ];
    assert_eq!(problems(&payload), expected);
    assert_eq!(payload.shortfall(), None);
}

#[test]
fn flags_name_and_choose_columns() {
    let text = "Host,VLAN,Serial,Serial No.,CPU %,cpu-%,,Größe\na/b,,x,y,1,2,3,4\n";
    let all = ingest("a.csv", text, "--key Host --key vlan --match serial=Serial No.").unwrap();
    assert_eq!(rows(&all), ["a%2Fb/: column_g=3 cpu_percent=1 cpu_percent_2=2 größe=4 host=a/b serial=y serial_2=x"]);
    assert_eq!((&*all.cis[0].keys, problems(&all).len()), (&["serial".into()][..], 2));
    let few = ingest("a.csv", text, "--key host --only --column cpu-%=load:Integer --match Serial No.").unwrap();
    assert_eq!((rows(&few), problems(&few)), (vec!["a/b: host=a/b load=2 serial_no=y".to_owned()], vec![]));
    assert_eq!(*few.cis[0].keys, ["serial_no"]);
    for (flags, cause) in [
        ("--name Nmae", r#"there is no column "Nmae"; the headings are "Host", "VLAN""#),
        ("--match sn", r#"`match`: there is no column "sn""#),
        ("--column name=Host", "`column` takes COLUMN=NAME"),
        ("--match Serial=sn", "`match` NAME=COLUMN"),
        ("--column Host=_key", "cannot be stored as"),
        ("--column Host=a --column VLAN=a", "two fields are to be stored as"),
        ("--column Host:Number", "is not one of Text"),
        ("--sheet one", "only for workbooks"),
    ] {
        assert_refused(ingest("a.csv", text, &format!("--key Host {flags}")), cause);
    }
}

#[test]
fn a_type_takes_what_people_write_and_guesses_nothing() {
    for (kind, text, expected) in [
        ("Integer", "8.00", Ok("8")),
        ("Integer", "1 500", Ok("1500")),
        ("Integer(.)", "1,500", Ok("1500")),
        ("Integer", "1,500", Err("give the decimal mark as :Integer(.) or :Integer(,)")),
        ("Integer", "1.000", Err("give the decimal mark")),
        ("Integer", "8 GB", Err(r#""a.tsv", line 2, column B ("v"): "8 GB" is no Integer"#)),
        ("Double", "1,5", Ok("1.5")),
        ("Boolean", "Yes", Ok("true")),
        ("Date", "1.3.2027", Ok("2027-03-01")),
        ("Date", "03/01/2027", Err(":Date(%m/%d/%Y)")),
        ("Date(%m/%d/%Y)", "03/01/2027", Ok("2027-03-01")),
        ("Date(%m/%d/%Y)", "03/01/27", Err("does not fit the format")),
        ("DateTimeWithOffset", "2027-03-01 08:30:00+01", Ok("2027-03-01T08:30:00+01:00")),
    ] {
        let payload = ingest("a.tsv", format!("id\tv\n1\t{text}\n"), &format!("--key id --column v:{kind}")).unwrap();
        match expected {
            Ok(stored) => assert_eq!(payload.cis[0].attributes.valid.scalar("v"), Some(stored), "{text}"),
            Err(cause) => assert!(problems(&payload)[0].contains(cause), "{:?}", problems(&payload)),
        }
    }
    let german = ingest("a.csv", "id;v\n1;1.500\n", "--key id --column v:Double").unwrap();
    assert!(problems(&german)[0].contains("give the decimal mark"));
}

#[test]
fn a_workbook_gives_the_layer_of_its_csv_twin() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    let shown = |format: &str| Format::new().set_num_format(format);
    let time = |text: &str| ExcelDateTime::parse_from_str(text).unwrap();
    sheet.write(0, 1, "Assets").unwrap().write_row(2, 1, ["id", "a", "b", "c", "d", "e", "f", "g"]).unwrap();
    sheet
        .write_with_format(3, 1, 123, &shown("00000"))
        .unwrap()
        .write(3, 2, 8.0)
        .unwrap()
        .write(3, 3, 0.1 + 0.2)
        .unwrap();
    sheet.write_with_format(3, 4, time("2027-03-01"), &shown("m/d/yy")).unwrap();
    sheet.write_with_format(3, 5, time("2027-03-01 08:30:00"), &shown("m/d/yy h:mm")).unwrap();
    sheet.write(3, 6, true).unwrap().write_with_format(3, 7, 0.07, &shown("0%")).unwrap();
    sheet
        .write(3, 8, Formula::new("=1+1").set_result("2"))
        .unwrap()
        .write_blank(1_048_575, 16_383, &shown("0"))
        .unwrap();
    let twin = "id,a,b,c,d,e,f,g\n00123,8,0.3,2027-03-01,2027-03-01 08:30:00,TRUE,7%,2\n";
    let flags = "--key id --column c:Date(%d/%m/%Y)";
    let [book, text] =
        [ingest("a.xlsx", workbook.save_to_buffer().unwrap(), flags), ingest("a.csv", twin, flags)].map(Result::unwrap);
    assert_eq!((book.cis, book.source_issues), (text.cis, text.source_issues));
}

#[test]
fn an_error_cell_is_unknown() {
    let mut workbook = Workbook::new();
    let error = || Formula::new("=NA()").set_result("#N/A");
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["id", "RAM"]).unwrap().write(1, 0, "a").unwrap();
    sheet.write(1, 1, error()).unwrap().write(2, 0, error()).unwrap();
    let payload = ingest("a.xlsx", workbook.save_to_buffer().unwrap(), "--key id").unwrap();
    let expected = [
        r#"In "a.xlsx", sheet "Sheet1", row 3 has no readable key, so this ingest removed no CI."#,
        r#""a.xlsx", sheet "Sheet1", row 2, column B ("RAM"): the cell shows the error #N/A"#,
    ];
    assert_eq!((problems(&payload), payload.shortfall().is_some()), (expected.to_vec(), true));
}

#[test]
fn a_merged_cell_counts_in_each_of_its_rows() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["site", "id", "rack"]).unwrap().write_column(1, 1, ["a", "b", "c"]).unwrap();
    sheet.merge_range(1, 0, 2, 0, "x", &Format::new()).unwrap().merge_range(2, 2, 3, 2, "r", &Format::new()).unwrap();
    let expected = ["a: id=a site=x", "b: id=b rack=r site=x", "c: id=c rack=r"];
    assert_eq!(rows(&ingest("a.xlsx", workbook.save_to_buffer().unwrap(), "--key id").unwrap()), expected);
}

#[test]
fn yaml_keeps_what_only_looks_like_a_number() {
    let text =
        "- {é: é, id: 00123, a: 1.10, b: 1E5, c: +49123, d: 5e71234, e: 123456789012345678901234, f: -1.5, g: no}";
    let payload = ingest("a.yaml", text, "--key id").unwrap();
    assert_eq!(
        rows(&payload),
        ["00123: a=1.10 b=1E5 c=+49123 d=5e71234 e=123456789012345678901234 f=-1.5 g=no id=00123 é=é"]
    );
    assert_eq!(payload.cis[0].attributes.valid.get("f").unwrap().kind, stratigraph_model::ValueType::Double);
}

#[test]
fn the_sheet_is_the_only_one_with_the_key() {
    let bytes =
        workbook(&[("Notes", &[&["hello"]]), ("Old", &[&["id", "n"], &["1"]]), ("New", &[&["id", "m"], &["2", "x"]])]);
    let read = |flags| ingest("a.xlsx", bytes.clone(), flags);
    assert_eq!(rows(&read("--key m").unwrap()), ["x: id=2 m=x"]);
    assert_eq!(rows(&read("--key id --sheet old").unwrap()), ["1: id=1"]);
    assert_refused(read("--key id"), r#"the sheets "Old", "New" all have the key's column; choose one with `sheet`"#);
    assert_refused(read("--key id --sheet Notes"), r#"sheet "Notes": no row has the key's column "id""#);
    assert_refused(read("--key id --sheet Nwe"), r#"the sheets are "Notes", "Old", "New""#);
    assert_refused(ingest("a.xlsx", &bytes[..bytes.len() / 2], "--key m"), "it may be cut");
}

#[test]
fn a_workbook_past_its_limits_is_refused() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 16_000, "id").unwrap();
    for row in 1..700 {
        sheet.write(row, 16_000, "x").unwrap();
    }
    assert_eq!(ingest("a.xlsx", workbook.save_to_buffer().unwrap(), "--key id").unwrap_err().code, Code::LimitExceeded);

    let mut bytes = self::workbook(&[("A", &[&["id"], &["1"]])]);
    let directory = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    let stated_size = directory + 24..directory + 28;
    bytes[stated_size].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    assert_refused(ingest("a.xlsx", bytes, "--key id"), "unpacks to more than 512 MiB");
}

#[test]
fn nested_formats_give_the_same_records() {
    let flags = "--key meta.uid --column meta.name=host --column os-name=os --only";
    let first = r#"{"meta": {"uid": 1, "name": "a"}, "os-name": "x"}"#;
    let second = r#"{"meta": {"uid": "2"}}"#;
    let expected = ingest("a.json", format!("[{first}, {second}]"), flags).unwrap();
    assert_eq!(rows(&expected), ["1: host=a os=x", "2: "]);
    for (name, text, more) in [
        ("a.json", format!(r#"{{"items": [{first}, {second}]}}"#), " --items items"),
        ("a.jsonl", format!("\u{feff}{first}\r\n\r\n{second}"), ""),
        ("a.yaml", format!("- {first}\n- {second}"), ""),
        ("a.yml", format!("---\n{first}\n---\n{second}\n---\n"), ""),
    ] {
        assert_eq!(ingest(name, text, &format!("{flags}{more}")), Ok(expected.clone()), "{name}");
    }
}

#[test]
fn a_nested_file_that_may_lack_records_removes_nothing() {
    for (name, text, flags, cause) in [
        ("a.json", "[{\"id\": 1}, {\"i", "", "EOF while parsing"),
        ("a.json", "{\"id\": 1}\n{\"id\": 2}", "", "`format` jsonl"),
        ("a.json", "[]", "", "`allowEmpty`"),
        ("a.json", "{\"items\": [{\"id\": 1}]}", "", "name it with `items`"),
        (
            "a.json",
            "{\"error\": 1}",
            " --items items",
            r#"gives null, not a list; the document has the fields "error""#,
        ),
        ("a.jsonl", "{\"id\": 1}\n\n{\"id\": ", "", "the record on line 3"),
        ("a.xml", "<a><b id='1'/>", " --items b", "it is cut"),
        ("a.xml", "<!DOCTYPE a [<!ENTITY e 'x'>]><a id='&e;'/>", "", "declares entities"),
        ("a.txt", "id\n1\n", "", "give `format`"),
    ] {
        assert_refused(ingest(name, text, &format!("--key id{flags}")), cause);
    }
    let payload = ingest("a.jsonl", "{\"id\": 1}\n{\"di\": 2}\n", "--key id --name nmae").unwrap();
    assert_eq!((payload.shortfall().is_some(), problems(&payload).len()), (true, 2));
}

#[test]
fn xml_has_its_children_as_lists() {
    let text = r#"<?xml version="1.0"?><!DOCTYPE scan><scan xmlns:n="x">
        <host up="a&amp;b"><name> one </name><n:port id="22">ssh</n:port></host>
        <host name="own"><name><![CDATA[t<]]>&#111;</name></host></scan>"#;
    let expected = [r#"one: name=one port=[{"id":"22","text":"ssh"}] up=a&b"#, "t<o: @name=own name=t<o"];
    assert_eq!(rows(&ingest("a.xml", text, "--items host --key name").unwrap()), expected);
    assert_refused(ingest("a.xml", text, "--items host --key port.id"), "children are always lists");
}

#[test]
fn a_badly_quoted_cell_is_refused_before_it_can_shift_its_row() {
    for model in [r#""24"""#, r#""24", black""#, r#""24\", black""#, "24, black", r#""a "spare" one""#] {
        let file = format!("Tag,Model,Serial,Notes\n\"1\",{model},\"CN1\",\"\"\n\"2\",\"Dock\",\"CN2\",\"\"\n");
        assert_refused(ingest("a.csv", file, "--key tag"), "line 2");
    }
    assert_refused(ingest("a.csv", "Tag,Model,Serial,Notes\n1,\"24\", black\",CN1\n", "--key tag"), "line 2");
    assert_refused(ingest("a.csv", "Tag,Model,Notes\n1,a,b,\n2,a,b,\n3,c,\n", "--key tag"), "line 2");
    let every_row_is_longer = ingest("a.csv", "Tag,Model\n1,a,\n2,b,\n", "--key tag").unwrap();
    assert_eq!(rows(&every_row_is_longer), ["1: model=a tag=1", "2: model=b tag=2"]);
}

#[test]
fn three_digits_behind_a_point_need_the_decimal_mark() {
    let file = "id\twatts\na\t2,5\nb\t1.500\n";
    let unsure = ingest("a.tsv", file, "--key id --column watts:Double").unwrap();
    assert_eq!(rows(&unsure), ["a: id=a watts=2.5", "b: id=b"]);
    assert!(problems(&unsure)[0].contains("give the decimal mark"));
    assert_eq!(rows(&ingest("a.tsv", file, "--key id --column watts:Double(,)").unwrap())[1], "b: id=b watts=1500");
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let file = b"<?xml version='1.0' encoding='ISO-8859-1'?><all><host id='a' site='Z\xfcrich'/></all>";
    assert_eq!(rows(&ingest("a.xml", file, "--key id --items host").unwrap()), ["a: id=a site=Zürich"]);
}

#[test]
fn a_formatted_number_is_stored_as_shown_unless_its_column_has_a_type() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["id", "price"]).unwrap();
    sheet.write_with_format(1, 0, 117, &Format::new().set_num_format(r#""AT-"00000"#)).unwrap();
    sheet.write_with_format(1, 1, 1234.5, &Format::new().set_num_format(r#"#,##0.00 "€""#)).unwrap();
    let file = workbook.save_to_buffer().unwrap();
    assert_eq!(rows(&ingest("a.xlsx", file.clone(), "--key id").unwrap()), ["AT-00117: id=AT-00117 price=1234.50 €"]);
    let typed = ingest("a.xlsx", file, "--key id --column price:Double").unwrap();
    assert_eq!(rows(&typed), ["AT-00117: id=AT-00117 price=1234.5"]);
}

#[test]
fn a_workbooks_number_that_would_be_ambiguous_as_text_keeps_its_type() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_row(0, 0, ["id", "a", "b"]).unwrap().write_row(1, 0, [1.0, 2.125, 2.5]).unwrap();
    let payload = ingest("a.xlsx", workbook.save_to_buffer().unwrap(), "--key id").unwrap();
    let kinds = ["a", "b"].map(|name| payload.cis[0].attributes.valid.get(name).unwrap().kind);
    assert_eq!(kinds, [stratigraph_model::ValueType::Double, stratigraph_model::ValueType::Text]);
}

/// LibreOffice has saved this file, with formats of its cells and a merged cell.
#[test]
fn an_ods_shows_its_numbers_as_a_workbook_would() {
    let payload = ingest("a.ods", include_bytes!("table/formats.ods"), "--key tag").unwrap();
    let expected = [
        "00117: code=AT-00117 load=14% phone=(555) 123-4567 price=1234.50 € release=22.10 room=B2 size=1500000 tag=00117 zip=02134-5678",
        "00118: code=AT-00118 load=14.25% phone=123-4567 price=-5.00 € release=22.125 room=B2 size=2000 tag=00118 zip=02134",
    ];
    assert_eq!(rows(&payload), expected);
}

#[test]
fn known_rows_change_no_result_and_no_message() {
    let row = |rng: &mut StdRng| {
        let key = rng.random_range(0..30).to_string();
        let cells = [0; 3].map(|_| *["", "1", "12", "n/a", "\"1,2\"", "hunter22"].choose(rng).unwrap());
        format!("{key},{}\n", cells.join(","))
    };
    let mut count = 0;
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut lines = (0..20).map(|_| row(rng)).collect_vec();
        let mut choice = [0; 4];
        let mut last = Payload::default();
        for _ in 0..8 {
            // The same rows are read now by the same rules, and now by others.
            if rng.random() {
                choice[rng.random_range(0..4)] = rng.random_range(0..6);
            }
            let header = ["id,a,b,password", "id,b,a,password", "id,a,b,c"][choice[0] % 3];
            let flags = ["", "--name a", "--match b", "--column a:Integer", "--column a=x", "--only"][choice[1]];
            let file = File::new("a.csv", format!("{header}\n{}", lines.concat()));
            let read = |known| {
                let layer = ["a", "b"][choice[2] % 2].to_owned();
                let destination = Destination { layer, is_patch: choice[3] % 2 == 1, allows_empty: false, known };
                let options = options(format!("--key id {flags}").trim());
                convert(std::slice::from_ref(&file), None, &options, &[], &destination, &Budget::default()).unwrap()
            };
            let payload = read(known_from(&last));
            assert_eq!(without_hashes(payload.clone()), without_hashes(read(KnownItems::default())), "seed {seed}");
            count += recognized(&payload, &last);
            last = payload;
            lines.insert(rng.random_range(0..20), row(rng));
            lines.swap_remove(rng.random_range(0..20));
        }
    }
    assert!(count > 3000, "{count}");
}
