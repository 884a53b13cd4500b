use stratigraph_plan::testing::World;

use super::*;

fn scan(hosts: &[&str]) -> Result<Payload> {
    let hosts = hosts.iter().map(|host| format!("<HostInfo>{host}</HostInfo>\n")).join("");
    convert(&[File::new("scan.xml", format!("<ArrayOfHostInfo>\n{hosts}</ArrayOfHostInfo>"))], &Budget::default())
}

fn show(world: &World) -> Vec<String> {
    world.show("a").iter().map(|row| row.replace("insight_discovery", "")).collect()
}

#[test]
fn fields_get_plain_names_and_terminal_codes_stop_nothing() {
    let mut world = World::default();
    let host = "<Hostname>h</Hostname><Vendor>\x1b[0m&#x1B;&#0;&lt;<![CDATA[&]]></Vendor><CPUCount>2</CPUCount>
        <SystemUpTime>2d</SystemUpTime><OS><OSName>Linux</OSName></OS><CPUs><CPUInfo><MaxCPUSpeed>9</MaxCPUSpeed></CPUInfo></CPUs>";
    world.ingest(&scan(&[host]).unwrap());
    assert_eq!(
        show(&world),
        [
            "1: __name=h hostname=h .cpu_count=2 .hostname=h .identity=hostname:h .os.name=Linux .type=host .vendor=\x1b[0m\x1b\0<&",
            "2: __name=h:cpu .identity=cpu .max_cpu_speed=9 .type=cpu",
            "1 has_cpu 2",
        ]
    );
}

#[test]
fn a_guest_is_one_ci_with_its_own_scan_and_a_patch_one_for_all() {
    let patch = "<Patches><P><HotFixID>KB1</HotFixID></P></Patches>";
    let hypervisor =
        format!("<FQDN>hv.x</FQDN><VirtualGuests><G><Name>vm</Name><UUID>AB-12</UUID></G></VirtualGuests>{patch}");
    let mut world = World::default();
    world.ingest(&scan(&[&hypervisor]).unwrap());
    let both = scan(&[&hypervisor, &format!("<FQDN>vm.x</FQDN><UUID>ab-12</UUID>{patch}")]).unwrap();
    assert_eq!(world.ingest(&both).delta.created, []);
    assert!(world.ingest(&both).delta.is_empty());
    assert_eq!(show(&world)[3..], ["1 has_patch_installed 3", "2 has_patch_installed 3", "2 runs_on 1"]);
}

#[test]
fn clones_stay_apart_and_settle() {
    let clone = "<FQDN>localhost.localdomain</FQDN><Hostname>localhost</Hostname><UUID>12-34</UUID><CPUs><C><DeviceID>0</DeviceID></C></CPUs>";
    let mut world = World::default();
    let payload = scan(&[clone; 7]).unwrap();
    assert_eq!(world.ingest(&payload).delta.created.len(), 14);
    assert!(world.ingest(&payload).delta.is_empty());
}

#[test]
fn a_file_that_is_no_whole_scan_is_refused_with_its_line() {
    for (text, cause) in [
        ("<ArrayOfHostInfo>\n<HostInfo><Hostname>h</Hostname>".to_owned(), r#""f": line 2: it ends within "HostInfo""#),
        ("<html/>".to_owned(), r#"expected ArrayOfHostInfo, and found "html""#),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><HostInfo/>".to_owned(), "no DOCTYPE"),
        ("<HostInfo>\n\n<A>&b;</A></HostInfo>".to_owned(), r#"line 3: the entity "b" is unknown"#),
        (format!("<HostInfo>{}", "<A>".repeat(100_000)), "nested more than 32 deep"),
        (String::new(), "no ArrayOfHostInfo"),
    ] {
        let message = convert(&[File::new("f", text)], &Budget::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_context_gets_lists_however_many_entries_they_have() {
    let hosts = documents(
        &[File::new("f", "<HostInfo><CPUs><C><ID>0</ID></C></CPUs><Users/></HostInfo>")],
        &Budget::default().scratch(),
    )
    .unwrap();
    let host = serde_json::to_value(hosts.get_index(0)).unwrap();
    assert_eq!(["CPUs", "Users", "Patches"].map(|list| host[list].to_string()), [r#"[{"ID":"0"}]"#, "[]", "[]"]);
}

#[test]
fn a_host_that_is_scanned_twice_is_one_and_a_reused_name_is_another() {
    let host = |fqdn, uuid| format!("<FQDN>{fqdn}</FQDN><UUID>{uuid}</UUID><CPUs><C/></CPUs>");
    let mut world = World::default();
    assert_eq!(world.ingest(&scan(&[&host("db.x", "u1"), &host("db.x", "u1")]).unwrap()).delta.created.len(), 2);
    let renamed = scan(&[&host("old.x", "u1"), &host("db.x", "u2")]).unwrap();
    assert_eq!(world.ingest(&renamed).delta.created.len(), 2);
    let again = world.ingest(&renamed);
    assert!(again.delta.is_empty() && again.issues.is_empty());
}
