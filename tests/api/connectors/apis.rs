//! The connectors that call an API or a cloud's program, against mocks with each source's own way of paging.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::*;
use crate::folder::Folder;
use crate::mock::{Call, Mock, ok, status};

fn path_of(call: &Call) -> &str {
    call.target.split('?').next().unwrap()
}

/// Runs a connector with a shell script in place of the program that it calls.
#[cfg(unix)]
fn connect_with_script(server: &Server, name: &str, script: &str, line: &str) -> Outcome {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    std::fs::set_permissions(folder.write(name, format!("#!/bin/sh\n{script}")), PermissionsExt::from_mode(0o755))
        .unwrap();
    let line = format!("run --create-layer --use {}", line.split_whitespace().join(" --with "));
    run(program().args(line.split(' ')).env("STRATIGRAPH_SERVER", &server.url).env("PATH", folder.path("")), "")
}

#[test]
#[cfg(unix)]
fn aws_has_a_scope_for_each_region_and_a_denied_call_removes_nothing() {
    let server = company();
    let instance = |id: &str, state: &str| {
        let tags = json!([{"Key": "Name", "Value": "web"}, {"Key": "OWNER", "Value": "ops"}]);
        json!({"InstanceId": id, "State": {"Name": state}, "InstanceType": "t3.micro", "Tags": tags, "ClientToken": SECRET})
    };
    let instances =
        json!({"Reservations": [{"Instances": [instance("i-REGION", "running"), instance("i-0", "terminated")]}]});
    let instances = instances.to_string().replace("REGION", "'$AWS_REGION'");
    let lists = ["Vpcs", "Subnets", "Volumes", "SecurityGroups", "SecurityGroupRules", "DBInstances", "LoadBalancers"];
    let script = format!(
        r#"case $2 in
          get-caller-identity) echo '{{"Account": "1111", "Arn": "arn:aws:iam::1111:user/reader"}}';;
          describe-instances) echo '{instances}';;
          list-buckets) echo '{{"Buckets": [{{"Name": "logs"}}]}}';;
          *) echo '{{"{}": []}}';;
        esac"#,
        lists.join(r#"": [], ""#)
    );
    let run = |script: &str, regions: &str| connect_with_script(&server, "aws", script, &format!("aws {regions}"));
    for regions in ["region=a region=b", "region=b region=a", "region=a"] {
        assert_eq!((run(&script, regions).code, server.count("changesets"), server.count("issues")), (0, 2, 0));
    }
    for denied in ["describe-instances", "get-caller-identity"] {
        let failing = format!("[ $AWS_REGION$2 != b{denied} ] || exit 254\n{script}");
        assert_eq!((run(&failing, "region=a region=b").code, server.count("changesets")), (2, 2));
    }
    assert_eq!(
        table(&server, "--where _class=Host --field _scope,cloud_id,owner"),
        ["1111/a|i-a|ops", "1111/b|i-b|ops"]
    );
    assert_eq!(table(&server, "Resource --field cloudId"), ["arn:aws:s3:::logs"]);
}

#[test]
#[cfg(unix)]
fn gcp_follows_pages_and_keeps_the_machines_of_a_zone_that_does_not_answer() {
    let is_down = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_down);
    let api = Mock::start(move |call| {
        let link = |rest: &str| format!("https://compute.example.com/compute/v1/projects/p/{rest}");
        let zone = |name: &str| {
            let instance = json!({
                "id": name, "name": name, "status": "RUNNING", "selfLink": link(&format!("zones/west1-b/instances/{name}")),
                "zone": link("zones/west1-b"), "machineType": link("e2-small"), "metadata": {"items": [{"value": SECRET}]},
                "networkInterfaces": [{"subnetwork": link("regions/west1/subnetworks/s")}],
            });
            json!({"zones/west1-b": {"instances": [instance]}, "zones/x": empty_zone()})
        };
        let subnetwork = json!({"name": "s", "selfLink": link("regions/west1/subnetworks/s"), "region": link("west1"), "network": link("n")});
        match path_of(call).rsplit('/').next().unwrap() {
            _ if call.header("authorization") != "Bearer a-token" => status(401, []),
            "instances" if !call.target.contains("pageToken=2") => {
                ok(json!({"items": zone("a"), "nextPageToken": "2"}))
            }
            "instances" if is_down.load(Ordering::Relaxed) => {
                ok(json!({"items": {}, "unreachables": ["zones/west1-b"]}))
            }
            "instances" => ok(json!({"items": zone("b")})),
            "subnetworks" => {
                ok(json!({"items": {"regions/west1": {"subnetworks": [subnetwork]}, "regions/x": empty_zone()}}))
            }
            _ => ok(json!({"kind": "compute#networkList"})),
        }
    });
    let server = company();
    let run = || connect_with_script(&server, "gcloud", "echo a-token", &format!("gcp project=p url={}", api.url));
    let outcomes = [run(), run()];
    assert_eq!((outcomes[1].code, server.count("changesets"), server.count("issues")), (0, 1, 0), "{outcomes:?}");
    switch.store(true, Ordering::Relaxed);
    assert_eq!(run().code, 2);
    let expected = ["a", "b"].map(|name| format!("projects/p/zones/west1-b/instances/{name}|west1|s"));
    assert_eq!(table(&server, "Host --field cloudId,region,networks"), expected);
}

fn empty_zone() -> Value {
    json!({"warning": {"code": "NO_RESULTS_ON_PAGE", "message": "There are no results for this scope on this page."}})
}

#[test]
fn azure_sends_its_skip_token_and_removes_nothing_after_a_truncated_result() {
    let is_truncated = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_truncated);
    let api = Mock::start(move |call| {
        let Ok(body) = serde_json::from_str::<Value>(&call.body) else { return ok(json!({"access_token": "a-token"})) };
        assert_eq!(body["subscriptions"], json!(["s"]));
        let machine = |name: &str| {
            json!([{"id": format!("/subscriptions/s/VM/{name}"), "name": name, "location": "westeurope", "size": "B1s",
                    "subnets": ["/N/Sub"], "power": "PowerState/deallocated"}])
        };
        let subnets = json!([{"id": "/n/sub", "name": "sub", "properties": {"addressPrefix": "10.0.0.0/24"}}]);
        let network = json!([{"id": "/n", "name": "n", "location": "westeurope", "subnets": subnets}]);
        let page = |data: Value, total: u32, cut: &str| json!({"data": data, "count": 1, "totalRecords": total, "resultTruncated": cut});
        ok(match body["options"]["$skipToken"].as_str() {
            _ if text(&body["query"]).contains("virtualnetworks") => page(network, 1, "false"),
            _ if is_truncated.load(Ordering::Relaxed) => page(machine("a"), 1, "true"),
            Some(_) => page(machine("b"), 2, "false"),
            None => {
                json!({"data": machine("a"), "count": 1, "totalRecords": 2, "resultTruncated": "false", "$skipToken": "x"})
            }
        })
    });
    let server = company();
    let line =
        format!("azure subscription=s tenant=t client_id=c client_secret={SECRET} url={0} login_url={0}", api.url);
    settle(&server, &line);
    switch.store(true, Ordering::Relaxed);
    assert_eq!(connect(&server, &line).code, 2);
    let expected = ["a", "b"].map(|name| format!("/subscriptions/s/vm/{name}|stopped|sub|n"));
    assert_eq!(table(&server, "Host --field cloudId,state,networks,networks.parent"), expected);
}

#[test]
fn intune_links_devices_to_their_users() {
    let api = Mock::start(|call| {
        let user = |name: &str, is_enabled: bool| json!({"id": name, "displayName": name, "userPrincipalName": format!("{name}@example.com"), "accountEnabled": is_enabled});
        let device = json!({
            "id": "d", "deviceName": "iPhone", "operatingSystem": "iOS", "osVersion": "18", "complianceState": "compliant",
            "userPrincipalName": "b@example.com", "activationLockBypassCode": SECRET,
        });
        ok(match path_of(call) {
            "/t/oauth2/v2.0/token" => json!({"access_token": "a-token"}),
            "/v1.0/users" => {
                json!({"value": [user("a", true)], "@odata.nextLink": format!("http://{}/more", call.header("host"))})
            }
            "/more" => json!({"value": [user("b", false)]}),
            _ => json!({"@odata.count": 1, "value": [device]}),
        })
    });
    let server = company();
    settle(&server, &format!("intune tenant=t client_id=c client_secret=hidden url={0} login_url={0}", api.url));
    assert_eq!(table(&server, "Person --field name,active,hosts,hosts.hostname"), ["a|true||", "b|false|iPhone|"]);
}

#[test]
fn vsphere_lists_machines_by_host_logs_in_again_and_keeps_one_that_moves() {
    let has_moved = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&has_moved);
    let api = Mock::start(move |call| {
        let home = if has_moved.load(Ordering::Relaxed) { "h2" } else { "h1" };
        match (call.target.trim_start_matches("/api/"), call.header("vmware-api-session-id")) {
            ("session", _) if call.header("authorization") == "Basic dTpwYXNz" => {
                ok(json!(format!("session-{}", call.number)))
            }
            (_, "" | "session-0") => status(401, []),
            ("vcenter/cluster", _) => ok(json!([{"cluster": "c1", "name": "Main"}])),
            ("vcenter/host" | "vcenter/host?clusters=c1", _) => {
                ok(json!([{"host": "h1", "name": "esx-1"}, {"host": "h2", "name": "esx-2"}]))
            }
            ("vcenter/vm/vm-1", _) => ok(
                json!({"name": "web-1", "power_state": "POWERED_ON", "cpu": {"count": 8}, "memory": {"size_MiB": 512}, "guest_OS": "X"}),
            ),
            (target, _) if target.ends_with(home) => ok(json!([{"vm": "vm-1"}])),
            (target, _) if target.contains("hosts=") => ok(json!([])),
            _ => status(400, []),
        }
    });
    let server = company();
    let line = format!("vsphere url={} user=u password=pass", api.url);
    settle(&server, &line);
    assert_eq!(api.calls().iter().filter(|call| call.target.ends_with("hosts=h1")).count(), 2, "once in each run");
    let id = table(&server, "Host --where name=web-1 --field ciID").remove(0);
    switch.store(true, Ordering::Relaxed);
    settle(&server, &line);
    assert_eq!(
        table(&server, "Host --where name=web-1 --field ciID,hypervisor,hypervisor.cluster"),
        [format!("{id}|esx-2|Main")]
    );

    let before = api.calls().len();
    let refused = connect(&server, &line.replace("=pass", "=wrong"));
    assert_eq!((refused.code, api.calls().len() - before), (1, 1), "a wrong password is tried once: {refused:?}");
}

#[test]
fn netbox_takes_both_sorts_of_token() {
    let api = Mock::start(|call| {
        let active = json!({"value": "active"});
        let rows = match path_of(call).trim_start_matches("/api/") {
            _ if !["Token old", "Bearer nbt_new"].contains(&call.header("authorization")) => return status(403, []),
            "dcim/sites/" => json!([{"id": 1, "name": "North", "status": active}]),
            "dcim/devices/" => {
                let device_type = json!({"model": "R650", "manufacturer": {"name": "Dell"}});
                json!([{"id": 1, "name": "hv-1", "status": active, "site": {"id": 1}, "device_type": device_type, "config_context": SECRET}])
            }
            "virtualization/virtual-machines/" => {
                json!([{"id": 1, "name": "web-1", "status": active, "vcpus": 2.0, "device": {"id": 1}, "primary_ip": {"address": "10.0.0.5/24"}}])
            }
            "dcim/interfaces/" => json!([{"id": 1, "name": "eno1", "enabled": true, "device": {"id": 1}}]),
            "virtualization/interfaces/" => {
                json!([{"id": 1, "name": "eth0", "enabled": true, "virtual_machine": {"id": 1}}])
            }
            "ipam/prefixes/" => json!([{"id": 1, "prefix": "10.0.0.0/24", "status": active, "vlan": {"vid": 7}}]),
            _ => {
                json!([{"id": 1, "address": "10.0.0.5/24", "status": active, "assigned_object_type": "virtualization.vminterface", "assigned_object_id": 1}])
            }
        };
        ok(json!({"count": 1, "results": if call.number_in("offset") == Some(0) { rows } else { json!([]) }}))
    });
    let server = company();
    settle(&server, &format!("netbox url={} token=old", api.url));
    settle(&server, &format!("netbox url={}/ token=nbt_new", api.url));
    assert_eq!((server.count("changesets"), server.count("cis")), (1, 7));
    assert_eq!(table(&server, "Host --where name=web-1 --field cpus,hypervisor.site,networks.vlan"), ["2|North|7"]);
    assert_has(&command(&server, "show 10.0.0.5/24", "").out, "eth0");
}

#[test]
fn fleet_fetches_each_host_once_and_a_host_that_fails_keeps_its_packages() {
    let is_failing = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_failing);
    let api = Mock::start(move |call| {
        let host = json!({"id": 1, "hostname": "web-1", "platform": "ubuntu", "os_version": "Ubuntu 20.04.6 LTS", "cpu_logical_cores": 2, "memory": 1 << 30});
        let package = json!({"name": "xz", "version": "5.6.0", "source": "deb_packages", "vulnerabilities": [{"cve": "CVE-2024-3094", "cvss_score": 10}]});
        match (path_of(call), call.number_in("page")) {
            (_, Some(page)) => ok(json!({"hosts": if page == 0 { json!([host]) } else { json!([]) }})),
            _ if is_failing.load(Ordering::Relaxed) => status(404, []),
            _ => ok(json!({"host": {"id": 1, "issues": {"total_issues_count": 9}, "software": [package]}})),
        }
    });
    let server = company();
    let line = format!("fleet url={} token={SECRET}", api.url);
    settle(&server, &line);
    assert_eq!(api.calls().iter().filter(|call| call.target.ends_with("hosts/1")).count(), 2, "once in each run");
    switch.store(true, Ordering::Relaxed);
    assert_eq!(connect(&server, &line).code, 2);
    assert_eq!(
        table(&server, "--question critical_hosts --field name,osCycle,ramMB,packages.purl,vulnerabilities"),
        ["web-1|20.04|1024|pkg:deb/ubuntu/xz@5.6.0|CVE-2024-3094"]
    );
}

#[test]
fn a_spreadsheets_hosts_meet_their_releases_and_their_monitoring() {
    let api = Mock::start(|call| match path_of(call) {
        "/api/v1/products/debian" => {
            let releases = json!([{"name": "99", "eolFrom": null}, {"name": "9", "eolFrom": "2022-07-01"}]);
            ok(
                json!({"schema_version": "1.2.0", "result": {"name": "debian", "label": "Debian", "releases": releases}}),
            )
        }
        "/api/v1/query" if call.header("authorization").is_empty() => {
            ok(json!({"status": "success", "data": {"result": [{"metric": {"host": "localhost", "nodename": "new"}}]}}))
        }
        _ => status(404, []),
    });
    let server = company();
    let hosts = "hostname,OS name,OS version\nold,Debian,9\nnew,Debian,99\n";
    command(
        &server,
        "ingest - --format csv --key hostname --class Host --match hostname --layer a --create-layer",
        hosts,
    );
    settle(&server, &format!("endoflife product=debian url={}", api.url));
    settle(&server, &format!("prometheus url={}", api.url));
    assert_eq!(table(&server, "--question end_of_life --field name,release,release.eol"), ["old|Debian 9|2022-07-01"]);
    assert_eq!(table(&server, "--question unmonitored --field name"), ["old"]);
    let mistyped = connect(&server, &format!("endoflife product=debain product=debian url={}", api.url));
    assert_eq!(mistyped.code, 2);
    assert_has(&mistyped.err, "product=debain");
}
