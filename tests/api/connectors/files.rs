//! The connectors that read files.

use serde_json::{Value, json};

use super::*;
use crate::folder::Folder;

const SOURCES: [&str; 7] = [
    "terraform file=examples/connectors/prod.tfstate",
    "kubernetes cluster=prod file=examples/connectors/cluster.json",
    "trivy file=examples/connectors/scans/web-1.json file=examples/connectors/scans/cart.json",
    "cyclonedx file=examples/connectors/cart.cdx.json",
    "ldap file=examples/connectors/directory.ldif",
    "glpi file=examples/connectors/inventory.json",
    "nmap file=examples/connectors/nmap.xml",
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("examples/connectors/{name}")).unwrap()
}

fn json_sample(name: &str) -> Value {
    serde_json::from_str(&sample(name)).unwrap()
}

#[test]
fn the_samples_join_into_one_company_in_either_order() {
    for order in [SOURCES.iter().collect_vec(), SOURCES.iter().rev().collect()] {
        let server = company();
        order.iter().for_each(|line| settle(&server, line));
        // The directory and the scan share no key, and only the inventory links them.
        command(&server, "reconcile --apply", "");
        assert_eq!(
            table(&server, "Host --field cloudId,serial,osProduct,osCycle,ramMB,owner,count(packages)"),
            ["i-0a01||debian|12||Grace|1", "i-0a02||ubuntu|22.04|15948||0", "|7B5QN72|windows-server|2012-r2|16384||2"]
        );
        assert_eq!(
            table(
                &server,
                "--question critical_workloads --field name,controller.controller,host.cloudId,images.vulnerabilities"
            ),
            ["cart-7d-x1|cart|i-0a02|CVE-2021-44228"]
        );
        assert_eq!(
            table(&server, "Package --where images.workloads.namespace=shop --field purl"),
            [
                "pkg:generic/cart@2.0",
                "pkg:golang/example.com/tools@v1.0.0#a",
                "pkg:golang/example.com/tools@v1.0.0#b",
                "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"
            ]
        );
        assert_eq!(table(&server, "Person --field username,active,groups"), ["ada|true|Staff", "grace|false|Staff"]);
        assert_eq!(
            table(&server, "Resource --field address,cloudId"),
            [
                r#"aws_s3_bucket.all["logs"]|arn:aws:s3:::example-logs"#,
                "aws_s3_bucket_policy.logs|",
                "random_string.salt|"
            ]
        );
        assert_eq!(table(&server, "--in-layer nmap --field serial,open_ports"), ["7B5QN72|3389/tcp"]);
    }
}

#[test]
fn a_cut_file_or_one_of_another_sort_changes_nothing() {
    let (server, folder) = (company(), Folder::new());
    for line in SOURCES {
        settle(&server, line);
        let (start, path) = line.split_once("file=").unwrap();
        let whole = std::fs::read_to_string(path.split(' ').next().unwrap()).unwrap();
        let changesets = server.count("changesets");
        for content in [&whole[..whole.len() * 2 / 3], "", r#"{"items": [{"id": 1}]}"#] {
            let outcome = connect(&server, &format!("{start} file={}", folder.write("file", content)));
            assert_ne!(outcome.code, 0, "{line}: {content}");
        }
        assert_eq!(server.count("changesets"), changesets, "{line}");
        settle(&server, line);
    }
}

#[test]
fn a_report_that_fails_costs_the_others_nothing_and_a_clean_scan_clears_its_own() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, "trivy file=examples/connectors/scans");
    let mut clean = json_sample("scans/web-1.json");
    clean.as_object_mut().unwrap().remove("Results");
    folder.write("any name.json", clean);
    folder.write("broken.json", "{");
    let outcome = connect(&server, &format!("trivy file={}", folder.path("*.json")));
    assert_eq!(outcome.code, 2);
    assert_has(&outcome.err, "broken.json");
    assert_eq!(table(&server, "Vulnerability --field name,images"), ["CVE-2021-44228|registry.example.com/cart:2"]);
}

#[test]
fn a_pod_keeps_the_findings_of_its_own_image_when_the_tag_moves() {
    let (server, folder) = (company(), Folder::new());
    SOURCES[1..3].iter().for_each(|line| settle(&server, line));
    let rebuilt = sample("scans/cart.json").replace("a1a1", "b2b2").replace("2021-44228", "2025-1");
    settle(&server, &format!("trivy file={}", folder.write("cart.json", rebuilt)));
    let findings = || table(&server, "Workload --where workloadType=Pod --field images.vulnerabilities");
    assert_eq!(findings(), ["CVE-2021-44228"]);
    let restarted = folder.write("cluster.json", sample("cluster.json").replace("a1a1", "b2b2"));
    settle(&server, &format!("kubernetes cluster=prod file={restarted}"));
    assert_eq!(findings(), ["CVE-2025-1"]);
}

#[test]
fn of_a_state_and_its_backup_the_later_counts() {
    let (server, folder) = (company(), Folder::new());
    folder.write(
        "a.tfstate",
        sample("prod.tfstate").replace("i-0a02", "i-0a03").replace(r#""serial": 12"#, r#""serial": 100"#),
    );
    folder.write("a.tfstate.backup", sample("prod.tfstate"));
    folder.write("other.tfstate", sample("prod.tfstate").replace("0b6f", "1111").replace("i-0a", "i-0b"));
    settle(&server, &format!("terraform file={}", folder.path("")));
    assert_eq!(table(&server, "Host --field cloudId"), ["i-0a01", "i-0a03", "i-0b01", "i-0b02"]);
    folder.write("a.tfstate", "");
    let outcome = connect(&server, &format!("terraform file={}", folder.path("")));
    assert_eq!((outcome.code, server.count("changesets")), (2, 2), "its backup does not undo a broken state");
}

#[test]
fn show_json_removes_nothing_until_it_has_a_name() {
    let (server, folder) = (company(), Folder::new());
    let show = |id: &str| {
        let instance = json!({"address": "module.a.aws_instance.x", "mode": "managed", "type": "aws_instance", "values": {"id": id}});
        let root = json!({"child_modules": [{"child_modules": [{"resources": [instance]}]}]});
        format!(
            "terraform file={}",
            folder.write("show.json", json!({"format_version": "1.0", "values": {"root_module": root}}))
        )
    };
    ["i-01", "i-02"].iter().for_each(|id| settle(&server, &show(id)));
    ["i-03", "i-04"].iter().for_each(|id| settle(&server, &format!("{} name=prod", show(id))));
    assert_eq!(table(&server, "Host --field cloudId"), ["i-01", "i-02", "i-04"]);
}

#[test]
fn a_partial_inventory_removes_nothing_and_the_next_whole_one_does() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, SOURCES[5]);
    let softwares = json!([{"name": "7-Zip", "version": "25.01"}]);
    let partial = json!({"deviceid": "pc-7-2024-05-02-10-00-00", "partial": true, "content": {"softwares": softwares}});
    settle(&server, &format!("glpi file={}", folder.write("partial.json", partial)));
    assert_eq!(table(&server, "Host --field name,serial,count(packages)"), ["PC-7|7B5QN72|3"]);
    settle(&server, SOURCES[5]);
    assert_eq!(table(&server, "Package --field version"), ["24.08", "8.7"]);
}

#[test]
fn a_group_that_the_directory_has_cut_keeps_its_members() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, SOURCES[4]);
    let without_back_links = folder.write("a.ldif", sample("directory.ldif").replace("memberOf", "seeAlso"));
    let outcome = connect(&server, &format!("ldap file={without_back_links}"));
    assert_eq!((outcome.code, table(&server, "Group --field count(members)")), (2, vec!["2".to_owned()]));
    assert_has(&outcome.out, "export memberOf too");
}

#[test]
fn a_list_without_nodes_is_not_all_of_a_cluster() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, SOURCES[1]);
    let mut list = json_sample("cluster.json");
    let node = list["items"].as_array_mut().unwrap().remove(0);
    let outcome = connect(&server, &format!("kubernetes cluster=prod file={}", folder.write("rest.json", list)));
    assert_eq!((outcome.code, server.count("changesets")), (2, 1));
    folder.write("nodes.json", json!({"items": [node]}));
    settle(&server, &format!("kubernetes cluster=prod file={}", folder.path("*.json")));
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn rvtools_has_machines_on_hosts_in_clusters() {
    let (server, folder) = (company(), Folder::new());
    let machines = "VM,Template,Powerstate,CPUs,Memory,Host,VM UUID,SMBIOS UUID,DNS Name,VI SDK UUID\n\
                    web-1,False,poweredOn,4,8192,esx-1.example.com,5001,4201,web-1.example.com,9f01\n\
                    gold,True,poweredOff,1,512,esx-1.example.com,5002,4202,,9f01";
    let hosts =
        "Host,Datacenter,Cluster,# Cores,VI SDK UUID\nesx-1.example.com,North,Main,64,9f01\nesx-2,North,,8,9f01";
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for (name, text) in [("vInfo", machines), ("vHost", hosts)] {
        let rows = text.lines().map(|line| line.split(','));
        workbook.add_worksheet().set_name(name).unwrap().write_row_matrix(0, 0, rows).unwrap();
    }
    workbook.save(folder.path("export.xlsx")).unwrap();
    settle(&server, &format!("rvtools file={}", folder.path("export.xlsx")));
    assert_eq!(
        table(&server, "Host --field name,uuid,cpus,state,hypervisor.cluster"),
        ["esx-1.example.com||64||", "esx-2||8||", "web-1|4201|4|running|Main"]
    );
}

#[test]
fn ansible_joins_other_layers_and_a_host_that_is_down_keeps_its_packages() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, SOURCES[0]);
    let write = |host: &str, tag: &str, names: &[&str]| {
        let package =
            |name: &&str| (name.to_string(), json!([{"version": "1.0", "release": "2", "epoch": 1, "source": "rpm"}]));
        let packages: serde_json::Map<_, _> = names.iter().map(package).collect();
        let facts = json!({"distribution": "Rocky", "distribution_version": "9.4", "board_asset_tag": tag, "packages": packages});
        folder.write(host, json!({"ansible_facts": facts}))
    };
    let ingest =
        |path: &str| command(&server, &format!("ingest {path} --format ansible --layer ansible --create-layer"), "");
    write("a", "i-0a01", &["bash", "nginx"]);
    write("b", "NA", &["bash", "redis"]);
    ingest(&folder.path(""));
    assert_eq!(
        table(&server, "Host --in-layer ansible --field cloudId,osProduct,osCycle"),
        ["i-0a01|rocky-linux|9", "|rocky-linux|9"]
    );
    let packages = || table(&server, "Package --field purl,version,count(hosts)");

    let expected = ["pkg:rpm/rocky/bash@1.0-2|1:1.0-2|1", "pkg:rpm/rocky/redis@1.0-2|1:1.0-2|1"];
    ingest(&write("a", "i-0a01", &[]));
    assert_eq!(packages(), expected);
    folder.write("b", json!({"unreachable": true}));
    ingest(&folder.path(""));
    assert_eq!(packages(), expected);
    folder.write("b", json!({"ansible_facts": {"hostname": "b"}}));
    ingest(&folder.path(""));
    assert_eq!(packages(), expected);
    ingest(&format!("{} --remove-missing-hosts", folder.path("a")));
    assert_eq!(packages(), [""; 0]);
}

#[test]
fn an_equal_cloud_id_joins_whatever_the_names_say() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, SOURCES[0]);
    // The cloud calls the machine ip-10-0-1-11, and its scan has another record under its own name.
    settle(
        &server,
        &format!(
            "trivy file={}",
            folder.write("scan.json", sample("scans/web-1.json").replace("ip-10-0-1-11", "web-1"))
        ),
    );
    let facts =
        json!({"ansible_hostname": "web-1", "ansible_fqdn": "web-1.example.com", "ansible_board_asset_tag": "i-0a01"});
    command(
        &server,
        &format!("ingest {} --format ansible --layer ansible --create-layer", folder.write("web-1", facts)),
        "",
    );
    assert_eq!(table(&server, "Host --in-layer ansible --in-layer terraform --field cloudId"), ["i-0a01"]);
    command(&server, "reconcile --apply", "");
    assert_eq!(table(&server, "--question critical_hosts --field cloudId,fqdn"), ["i-0a01|web-1.example.com"]);
}

#[test]
fn an_answer_says_that_a_service_names_an_unknown_host_and_a_group_can_own() {
    let server = company();
    [0, 2, 4].into_iter().for_each(|source| settle(&server, SOURCES[source]));
    let list = "Service,Owner,Runs on\nshop,Staff,10.0.1.11\nbooks,ada,mainframe\n";
    command(&server, "ingest - --format csv --key Service --class service --layer services --create-layer", list);
    let answer = command(&server, "query --question exposed_services --field name,owner.members --format csv", "");
    assert_eq!(answer.out.lines().nth(1), Some(r#"shop,"Ada, Grace""#));
    assert_has(&answer.err, "Service.hosts has 1 unlinked value");
}

#[test]
fn what_a_scanner_was_given_is_not_stored() {
    let (server, folder) = (company(), Folder::new());
    let scan = sample("nmap.xml").replace("nmap -oX", &format!("nmap --script-args smbpassword={SECRET} -oX"));
    settle(&server, &format!("nmap file={}", folder.write("a.xml", scan)));
    let url = format!("https://ci:{SECRET}@git.example.com/shop.git");
    let report =
        json!({"SchemaVersion": 2, "ArtifactName": ".", "ArtifactType": "repository", "Metadata": {"RepoURL": url}});
    settle(&server, &format!("trivy file={}", folder.write("a.json", report)));
    let bom = json!({"bomFormat": "CycloneDX", "metadata": {"component": {"type": "application", "name": url}}});
    settle(&server, &format!("cyclonedx file={}", folder.write("a.json", bom)));
    let state = sample("prod.tfstate")
        .replace(r#""tags":"#, r#""labels":"#)
        .replace(r#""value": "tags""#, r#""value": "labels""#);
    settle(&server, &format!("terraform file={}", folder.write("a.json", state)));
    assert_eq!(
        table(&server, "--not-in-layer terraform --field _scope"),
        ["192.0.2.0/24", "git.example.com/shop.git", "git.example.com/shop.git"]
    );
}

#[test]
fn different_things_with_the_same_label_do_not_replace_each_other() {
    let (server, folder) = (company(), Folder::new());
    for id in ["a", "b"] {
        let report = json!({"SchemaVersion": 2, "ArtifactName": "image.tar", "ArtifactType": "container_image", "Metadata": {"ImageID": id}});
        settle(&server, &format!("trivy file={}", folder.write("a.json", report)));
        let state = sample("prod.tfstate").replace("i-0a", &format!("i-{id}"));
        settle(&server, &format!("terraform name={id} file={}", folder.write("a.json", state)));
        settle(&server, &format!("nmap name={id} file=examples/connectors/nmap.xml"));
    }
    assert_eq!(
        (table(&server, "Image --field name,imageRef"), table(&server, "Host").len()),
        (vec!["image.tar|".to_owned(); 2], 6)
    );
    let bom = json!({"bomFormat": "CycloneDX", "metadata": {"component": {"type": "container", "name": "image.tar"}}});
    let from_list = sample("nmap.xml").replace("192.0.2.0/24", "-iL -");
    for line in [
        format!("cyclonedx file={}", folder.write("a.json", bom)),
        format!("nmap file={}", folder.write("a.xml", from_list)),
        "kubernetes context=default".to_owned(),
    ] {
        assert_has(&connect(&server, &line).err, "so give the input");
    }
}

#[test]
fn the_latest_report_counts_in_whichever_zone_it_was_made() {
    let (server, folder) = (company(), Folder::new());
    folder.write("a.json", sample("scans/web-1.json"));
    folder.write("b.json", sample("scans/web-1.json").replace("03:00:00Z", "08:00:00+09:00").replace("45491", "1"));
    settle(&server, &format!("trivy file={}", folder.path("")));
    assert_eq!(table(&server, "Vulnerability --field name"), ["CVE-2024-45491"]);
}
