"""The connectors on other people's files and recorded replies."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import outside


@pytest.fixture
def data():
    return outside("SAMPLE_DATA")


def recorded(data, name):
    return json.loads((data / f"api-replies/{name}.json").read_text())


@contextmanager
def replaying(answer):
    """Gives the input `url` of a server that sends what `answer` makes of a request's path and query."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            target = urlsplit(self.path)
            query = {name: values[0] for name, values in parse_qs(target.query).items()}
            self.wfile.write(json.dumps(answer(target.path, query)).encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"url=http://127.0.0.1:{server.server_port}"
        server.shutdown()


def files(folder, pattern):
    return [f"file={path}" for path in sorted(folder.glob(pattern))]


def test_trivy(company, data):
    company.settle("trivy", *files(data / "trivy", "*.json"))
    reports = [json.loads(path.read_text()) for path in (data / "trivy").glob("*.json")]
    expected = [
        f"{it['Metadata']['RepoTags'][0]}|{sum(len(each.get('Vulnerabilities', [])) for each in it.get('Results', []))}"
        for it in reports
    ]
    assert company.table("Image", "--field=imageRef,count(vulnerabilities)") == sorted(expected)
    critical = company.table("Image", "--where=vulnerabilities@severity=CRITICAL", "--field=vulnerabilities")
    assert critical == ["CVE-2019-18224", "CVE-2022-22965"]


def test_cyclonedx(company, data):
    company.settle("cyclonedx", *files(data / "cyclonedx", "*.json"))
    counts = [len(json.loads(path.read_text())["components"]) for path in (data / "cyclonedx").glob("*.json")]
    assert company.table("Application", "--field=count(packages)") == sorted(map(str, counts))


def test_glpi_loses_nothing_by_a_partial_inventory(company, data):
    company.settle("glpi", *files(data / "glpi", "*.json"))
    company.settle("glpi", f"file={data}/glpi/computer_1_partial_softs.json")
    assert company.table("Host", "--field=name,serial,cpus,count(packages)") == [
        "COMP1|2FAGP34||0",
        "glpixps|640HP72|2|7",
    ]


def test_nmap(company, data):
    company.settle("nmap", *files(data / "nmap", "*.xml"))
    scans = "".join(path.read_text() for path in (data / "nmap").glob("*.xml"))
    hosts = company.cis()
    assert (len(hosts), sum(len(host["open_ports"]) for host in hosts)) == (3, scans.count('<state state="open"'))


def test_rvtools(company, data):
    company.settle("rvtools", f"file={data}/rvtools/example.xlsx")
    assert Counter(ci["_type"] for ci in company.cis()) == {"rvtools_cluster": 1, "rvtools_host": 7, "rvtools_vm": 9}
    fields = "--field=name,cpus,ramMB,uuid,cluster"
    assert company.table("Host", "--where=name=vm-1", fields) == ["vm-1|1|2224||"]
    assert company.table("Host", "--where=name=10.17.135.71", fields) == ["10.17.135.71|32|261797||Cluster"]


def test_netbox(company, data):
    devices = recorded(data, "netbox-devices")["results"]
    sites = list({it["site"]["id"]: it["site"] | {"status": it["status"]} for it in devices}.values())

    def answer(path, query):
        rows = {"devices": devices, "sites": sites}.get(path.split("/")[3], [])
        return {"count": len(rows), "next": None, "results": rows[int(query.get("offset", 0)) :]}

    with replaying(answer) as url:
        company.settle("netbox", url, NETBOX_TOKEN="abcd")
    assert len(company.table("Host", "--where=site!=")) == len(devices)
    assert company.table("Host", "--where=serial=92FLOEX1LZFKOTZIXCF0A", "--field=name,manufacturer") == ["AXA|Cisco"]


def test_vsphere(company, data):
    replies = recorded(data, "vsphere") | {"/api/session": "a-session"}

    def answer(path, query):
        return replies[f"{path}?hosts={query['hosts']}" if "hosts" in query else path]

    with replaying(answer) as url:
        company.settle("vsphere", url, "user=reader", VSPHERE_PASSWORD="hidden")
    assert len(company.table("Host", "--where=hypervisor.cluster=Cluster-1")) == 6
    assert company.table("Host", "--where=name=NSX-Manager-0", "--field=uuid,mac,cpus,ramMB,state") == [
        "564db2dc-c5ff-6db4-5929-ec0ac9c96e4d|00:0c:29:c9:6e:4d|4|24576|running"
    ]


def test_intune(company, data):
    replies = {path.split("/", 2)[2]: reply for path, reply in recorded(data, "intune").items()}
    with replaying(lambda path, _: replies.get(path.split("/", 2)[2], {"access_token": "a-token"})) as url:
        company.settle("intune", url, f"login_{url}", "tenant=t", "client_id=c", AZURE_CLIENT_SECRET="hidden")
    assert (len(company.table("Person")), len(company.table("Host"))) == (5, 2)
    assert company.table("Host", "--where=osName=iOS", "--field=owner,model") == ["User 3|iPhone 11 Pro"]


def test_fleet(company, data):
    replies = recorded(data, "fleet")
    listed = replies["/api/v1/fleet/hosts?page=0&per_page=250"]["hosts"]
    # Only the first host's details were recorded.
    replies["/api/v1/fleet/hosts/2"] = {"host": listed[1]}

    def answer(path, query):
        return replies[f"{path}?page={query['page']}&per_page={query['per_page']}" if query else path]

    with replaying(answer) as url:
        company.settle("fleet", url, FLEET_TOKEN="abcd")
    software = {(it["name"], it["version"]) for it in replies["/api/v1/fleet/hosts/1"]["host"]["software"]}
    fields = "--field=osProduct,osCycle,ramMB,count(packages)"
    assert company.table("Host", "--where=name=host0", fields) == [f"macos|13|32768|{len(software)}"]


def test_gcp(company, data, tmp_path):
    # The recordings are of single zones, and the connector asks for all at once.
    zones = {f"zones/{path.split('/')[-2]}": {"instances": it["items"]} for path, it in recorded(data, "gcp").items()}
    (tmp_path / "gcloud").write_text("#!/bin/sh\necho a-token\n")
    (tmp_path / "gcloud").chmod(0o755)
    with replaying(lambda path, _: {"items": zones} if path.endswith("/instances") else {"kind": "list"}) as url:
        company.settle("gcp", url, "project=j1-gc-integration-dev-v3", PATH=str(tmp_path))
    assert len(company.table("Host")) == sum(len(zone["instances"]) for zone in zones.values())
    assert company.table("Host", "--where=name=sonarqube", "--field=cloudId,ip,region,state") == [
        "projects/j1-gc-integration-dev-v3/zones/us-central1-a/instances/sonarqube|10.128.15.219|us-central1|running"
    ]
    assert not company.has_stored("ssh-ed25519")
