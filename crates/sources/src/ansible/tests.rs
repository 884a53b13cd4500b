use serde_json::{Value, json};
use stratigraph_plan::testing::World;

use super::*;

fn show(payload: &Payload) -> Vec<String> {
    let mut world = World::default();
    world.ingest(payload);
    assert!(world.ingest(payload).delta.is_empty());
    world.show("a")
}

fn convert(files: &[File]) -> Result<Payload> {
    super::convert(files, &Options::default(), &Budget::default())
}

fn tree(facts: Value) -> Value {
    json!({"ansible_facts": facts, "changed": false})
}

#[test]
fn each_system_gives_what_it_has() {
    let linux = json!({"ansible_hostname": "l", "ansible_interfaces": ["br-0"], "ansible_br_0": {"ipv4": {"address": "a"},
        "ipv4_secondaries": [{"address": "b"}]}, "ansible_mounts": [{"mount": "/", "size_total": "N/A"}, {"mount": "/", "size_total": 1}]});
    let bsd = json!({"hostname": "b", "processor_count": "2", "interfaces": ["em0"], "em0": {"ipv4": [{"address": "c"}], "ipv6": []}});
    let windows =
        json!({"ansible_os_family": "Windows", "ansible_interfaces": [{"connection_name": "LAN", "macaddress": "m"}]});
    let cached = json!({"__payload__": windows.to_string()});
    let files = [File::new("l", tree(linux)), File::new("b.json", bsd), File::new("s1_w", cached)];
    let rows = show(&convert(&files).unwrap());
    assert_eq!(
        rows[..8],
        [
            "1: __name=b ansible.host=b ansible.type=host hostname=b interfaces=em0 processor_count=2",
            "2: __name=l ansible.host=l ansible.type=host hostname=l interfaces=br-0",
            "3: __name=w ansible.host=w ansible.type=host interfaces=LAN mac=m os_family=Windows",
            "4: __name=b:em0 ansible.host=b ansible.type=interface device=em0 ipv4_addresses=c",
            "5: __name=l:/ ansible.host=l ansible.type=mount mount=/",
            "6: __name=l:/ ansible.host=l ansible.type=mount mount=/ size_total=1",
            "7: __name=l:br-0 ansible.host=l ansible.type=interface device=br-0 ipv4_addresses=a,b",
            "8: __name=w:LAN ansible.host=w ansible.type=interface device=LAN macaddress=m",
        ]
    );
}

#[test]
fn one_fact_is_copied_to_few_interfaces_and_none_of_them_is_dropped() {
    let names = ["a-b-c", "a-b:c", "a:b-c", "a:b:c", "a_b-c", "a_b:c"];
    let facts = json!({"ansible_interfaces": names, "ansible_a_b_c": {"type": "ether"}});
    let rows = show(&convert(&[File::new("h", tree(facts))]).unwrap());
    let count = |part: &str| rows.iter().filter(|row| row.contains(part)).count();
    assert_eq!((count("ansible.type=interface"), count("type=ether")), (6, 4));
}

#[test]
fn a_host_that_cannot_be_read_loses_nothing() {
    let good = File::new("h", include_str!("../../../../examples/ansible/web-1"));
    for (text, cause) in [
        (r#"{"unreachable": true, "msg": "no route"}"#, "no route"),
        ("{\n\"a\": ", "line 2"),
        ("", "line 1"),
        ("{}", "no facts"),
    ] {
        let mut world = World::default();
        world.ingest(&convert(std::slice::from_ref(&good)).unwrap());
        let plan = world.ingest(&convert(&[File::new(if text.is_empty() { "s1_h" } else { "h" }, text)]).unwrap());
        assert!(plan.delta.is_empty() && plan.issues[0].message.text().contains(cause), "{plan:?}");
    }
}

#[test]
fn the_routes_body_has_outputs_as_strings_or_objects() {
    let facts = tree(json!({"ansible_hostname": "h"}));
    let body = |installed: Value| {
        json!({"setupFacts": {"h.json": facts.to_string()}, "yumInstalled": {"h": installed}}).to_string()
    };
    let mut world = World::default();
    world.ingest(
        &convert_body(body(json!({"results": [{"name": "vim"}]})).as_bytes(), &Options::default(), &Budget::default())
            .unwrap(),
    );
    let plan = world.ingest(&convert(&[File::new("scan", body(json!({"failed": true})))]).unwrap());
    assert_eq!(plan.issues.len(), 1);
    assert_eq!(
        world.show("a"),
        [r#"1: __name=h ansible.host=h ansible.type=host hostname=h yum.installed={"name":"vim"}"#]
    );
}

#[test]
fn a_short_name_joins_only_the_one_ci_that_no_other_domain_claims() {
    use stratigraph_plan::testing::{ci, payload};
    for (others, joins) in [
        (&["hostname=db"][..], true),
        (&["hostname=DB fqdn=db"], true),
        (&["hostname=db fqdn=localhost"], true),
        (&["hostname=db fqdn=db.prod.example"], false),
        (&["hostname=db", "hostname=db"], false),
    ] {
        let mut world = World::default();
        let cis = others.iter().enumerate().map(|(n, it)| ci(&n.to_string(), &format!("name={n} {it}")));
        world.ingest_into("b", &["b"], &payload(cis, &[]), Default::default()).unwrap();
        let scan = convert(&[File::new("h", json!({"hostname": "db", "fqdn": "db.test.example"}))]).unwrap();
        let plan = world.ingest_into("a", &["a", "b"], &scan, Default::default()).unwrap();
        assert_eq!((plan.delta.created.is_empty(), plan.issues.len()), (joins, 0), "{others:?}");
    }
}

#[test]
fn a_fact_that_was_not_gathered_stays_and_an_empty_one_goes() {
    let full = json!({"hostname": "h", "kernel": "6", "memtotal_mb": 8, "mounts": [{"mount": "/"}]});
    let later = |facts: Value, remove_missing_facts: bool| {
        let mut world = World::default();
        let options = Options { remove_missing_facts, ..Options::default() };
        world.ingest(&convert(&[File::new("h", &full)]).unwrap());
        world.ingest(&super::convert(&[File::new("h", facts)], &options, &Budget::default()).unwrap());
        world.show("a").join("\n").replace("ansible.host=h ansible.type=", "")
    };
    assert_eq!(later(json!({"hostname": "h"}), false), later(full.clone(), false));
    let stalled = json!({"hostname": "h", "kernel": "N/A", "mounts": {"error": "timeout"}, "interfaces": "N/A"});
    assert_eq!(later(stalled, false), later(full.clone(), false));
    assert_eq!(later(json!({"hostname": "h"}), true), "1: __name=h host hostname=h");
    assert_eq!(
        later(json!({"hostname": "h", "kernel": null, "mounts": []}), false),
        "1: __name=h host hostname=h memtotal_mb=8"
    );
}

#[test]
fn a_cache_reads_alike_in_each_layout() {
    let wrapped = json!({"__payload__": json!({"ansible_kernel": "new"}).to_string()});
    let read = |files: &[File], prefix: Option<&str>| {
        show(
            &super::convert(
                files,
                &Options { cache_prefix: prefix.map(str::to_owned), ..Options::default() },
                &Budget::default(),
            )
            .unwrap(),
        )
    };
    let expected = ["1: __name=h ansible.host=h ansible.type=host kernel=new"];
    assert_eq!(read(&[File::new("h", "ansible_kernel: new\n")], None), expected);
    assert!(convert(&[File::new("dns1_s1_h", &wrapped)]).unwrap_err().to_string().contains("`cachePrefix`"));
    assert_eq!(read(&[File::new("dns1_s1_h", &wrapped)], Some("dns1_")), expected);
    assert_eq!(read(&[File::new("facts_h", json!({"ansible_kernel": "new"}))], Some("facts_")), expected);
    assert_eq!(
        read(&[File::new("facts_s1_h", &wrapped), File::new("facts_h", json!({"kernel": "old"}))], None),
        expected
    );
}

#[test]
fn hosts_of_two_inventories_join_with_their_parts_only_if_their_hardware_agrees() {
    let scan = |uuid: &str| {
        let facts = json!({"hostname": "h", "product_uuid": uuid, "product_serial": "NA", "mounts": [{"mount": "/"}]});
        convert(&[File::new("h", facts)]).unwrap()
    };
    for (uuid, created) in [("u-1", 0), ("u-2", 2)] {
        let mut world = World::default();
        world.ingest(&scan("u-1"));
        let plan = world.ingest_into("b", &["b", "a"], &scan(uuid), Default::default()).unwrap();
        assert_eq!(plan.delta.created.len(), created);
    }
}

#[test]
fn a_host_without_a_file_stays_until_another_has_its_machine() {
    let host = |name: &str, serial: &str, mounts: &[&str]| {
        let mounts: Vec<Value> = mounts.iter().map(|path| json!({"mount": path})).collect();
        File::new(name, json!({"product_serial": serial, "mounts": mounts}))
    };
    let mut world = World::default();
    world.ingest(&convert(&[host("web", "S1", &["/", "/old"]), host("db", "S2", &["/"])]).unwrap());
    let plan = world.ingest(&convert(&[host("web", "S1", &["/", "/old"])]).unwrap());
    assert!(plan.delta.is_empty() && plan.shortfall.is_none());

    let renamed = [host("shop", "S1", &["/"])];
    assert_eq!(world.ingest(&convert(&renamed).unwrap()).counts.cis_created, 0);
    let has = |world: &World, text: &str| world.show("a").iter().filter(|row| row.contains(text)).count();
    assert_eq!([has(&world, "=shop"), has(&world, "=web"), has(&world, "=db"), has(&world, " has_")], [2, 0, 2, 2]);

    world.ingest(
        &super::convert(&renamed, &Options { remove_missing_hosts: true, ..Options::default() }, &Budget::default())
            .unwrap(),
    );
    assert_eq!(has(&world, "=db"), 0);
}
