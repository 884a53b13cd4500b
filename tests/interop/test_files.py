"""Real files, and omnikeeper's Python client."""

import importlib.metadata
import importlib.util
import io
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, outside


def ingest_twice(server, *arguments):
    for _ in range(2):
        result = server.cli("ingest", *arguments, "--create-layer", "--strict")
        assert result.returncode == 0, result.stderr
    assert server.count("changesets") == 1
    return server.cis()


def test_an_insight_scan(server):
    host, *parts = ingest_twice(
        server, outside("SAMPLE_DATA") / "insight/hosts.xml", "--format", "insight", "--layer", "a"
    )
    assert (host["hostname"], host["insight_discovery.cpu_count"], len(parts)) == ("openssh-server", 1, 5)


def test_facter_dumps(server):
    server.cli("context", "save", "examples/facter.jmespath")
    cis = ingest_twice(server, *(outside("SAMPLE_DATA") / "facter").glob("*.json"), "--context", "facter")
    assert sorted(ci["os"].split()[0] for ci in cis if ci["->"]) == ["Debian", "FreeBSD", "Rocky", "Ubuntu", "windows"]


@pytest.mark.skipif(not shutil.which("ansible"), reason="ansible-core is not installed")
def test_ansibles_tree_and_cache_say_the_same(server, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_CACHE_PLUGIN", "jsonfile")
    monkeypatch.setenv("ANSIBLE_CACHE_PLUGIN_CONNECTION", str(tmp_path / "cache"))
    command = ["ansible", "localhost", "-m", "setup", "--tree", tmp_path / "tree"]
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    for folder in ("tree", "cache"):
        host = ingest_twice(server, tmp_path / folder, "--format", "ansible", "--layer", "a")[0]
        assert host["__name"] == "localhost" and host["memtotal_mb"] > 0 and "has_network_interface" in host["->"]


@pytest.mark.skipif(not shutil.which("ansible"), reason="ansible-core is not installed")
def test_two_limited_ansible_scans_share_a_layer(server, tmp_path):
    def send(folder):
        flags = ["--format", "ansible", "--layer", "a", "--scope", "ansible.host", "--create-layer", "--strict"]
        result = server.cli("ingest", tmp_path / folder, *flags)
        assert result.returncode == 0, result.stderr

    for host in ("web-1", "web-2"):
        inventory = ["-i", "web-1,web-2", "-c", "local", "-e", f"ansible_python_interpreter={sys.executable}"]
        command = ["ansible", "all", *inventory, "--limit", host, "-m", "setup", "--tree", tmp_path / host]
        subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
        send(host)
    for host in ("web-1", "web-2"):
        send(host)

    assert [ci["__name"] for ci in server.cis() if ci["ansible.type"] == "host"] == ["web-1", "web-2"]
    assert server.count("changesets") == 2


@pytest.fixture
def omnikeeper():
    """The module alone, as its package imports another that is not published."""
    files = [it for package in importlib.metadata.distributions(name="omnikeeper-client") for it in package.files]
    path = next((it.locate() for it in files if it.name == "ingest.py"), None) or pytest.skip("it is not installed")
    spec = importlib.util.spec_from_file_location("ingest", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_omnikeepers_ingest_data(server, omnikeeper):
    ok, host = omnikeeper, omnikeeper.build_temp_id("host", "web-1")
    name, port = ok.build_attribute("hostname", "web-1"), ok.build_attribute("ports", ["22", "443"], "Integer", True)
    by_name = ok.build_id_method_union(
        [ok.build_id_method_attribute(name, True), ok.build_id_method_data(["hostname"])]
    )
    of_host = [ok.build_id_method_related_temp_id(host, False, "has"), ok.build_id_method_data(["ports"])]
    data = {
        "cis": [
            {"tempID": host, "idMethod": by_name, "attributes": [name]},
            {"tempID": "nic", "idMethod": ok.build_id_method_intersect(of_host), "attributes": [port]},
        ],
        "relations": [{"from": host, "predicate": "has", "to": "nic"}],
    }
    server.query('mutation { upsertLayer(input: { id: "a" }) { id } }')
    for _ in range(2):
        ok.ingest_data(
            {"url": server.url, "read_layer_ids": ["a"], "write_layer_id": "a", "timeout_seconds": 60}, data, "any"
        )
    assert server.cis() == [{"hostname": "web-1", "->": ["has"]}, {"ports": [22, 443], "->": []}]
    assert (server.count("changesets"), server.issues()) == (1, [])


def test_omnikeepers_ingest_files(server, omnikeeper):
    server.cli("context", "save", "examples/facter.jmespath")
    server.query('mutation { upsertLayer(input: { id: "facter" }) { id } }')
    file = io.StringIO((ROOT / "examples/facter/app-1.json").read_text())
    omnikeeper.ingest_files({"url": server.url, "ingest_context": "facter", "timeout_seconds": 60}, [file], "any")
    assert [ci["__name"] for ci in server.cis()] == ["app-1.example.com", "Linux"]
