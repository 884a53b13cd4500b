"""The files for systemd, Kubernetes and Compose, checked by those programs."""

import json
import os
import shlex
import subprocess
import urllib.request

import yaml
from conftest import BINARY, ROOT, Server, call, outside, postgres_database
from kube import kubernetes

UNIT = ROOT / "deploy/stratigraph.service"
MANIFESTS = ROOT / "deploy/kubernetes"


def assert_needs_the_token(url):
    server = Server(url.removesuffix("/graphql"))
    assert "UNAUTHENTICATED" in server.cli("layers").stderr
    assert server.cli("layers", "--token=from-a-file").returncode == 0
    return server


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/local/bin/stratigraph", os.path.abspath(BINARY)))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=False)
    assert (verdict.returncode, UNIT.name in verdict.stderr) == (0, False), verdict.stderr
    # Its scale runs from 0 to 100, and a unit without hardening gets about 96.
    call("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def test_the_units_command_starts_a_server(spawn, tmp_path, monkeypatch):
    (tmp_path / "admin-token").write_text("from-a-file\n")
    [line] = [line for line in UNIT.read_text().splitlines() if line.startswith("ExecStart=")]
    arguments = shlex.split(line.replace("${CREDENTIALS_DIRECTORY}", str(tmp_path)))[1:]
    binary = os.path.abspath(BINARY)
    monkeypatch.chdir(tmp_path)
    assert_needs_the_token(spawn(binary, *arguments, "--listen=127.0.0.1:0"))


def test_kubernetes_takes_the_manifests_and_their_pod_is_restricted(tmp_path):
    with kubernetes(tmp_path) as cluster:
        kubectl = cluster.kubectl
        kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
        kubectl("apply", "--kustomize", MANIFESTS, "--validate=strict", "--warnings-as-errors")
        template = json.loads(kubectl("get", "deployment", "stratigraph", "--output=json"))["spec"]["template"]
        # No controller runs that would make the pod, and only a pod is held to the standard.
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"] | {"name": "stratigraph"}}
        kubectl("create", "--filename=-", input=json.dumps(pod | {"spec": template["spec"]}))
        selector = json.loads(kubectl("get", "service", "stratigraph", "--output=json"))["spec"]["selector"]
        assert selector.items() <= template["metadata"]["labels"].items()


def test_the_pods_arguments_start_a_server_that_answers_its_probes(spawn, tmp_path):
    [container] = yaml.safe_load((MANIFESTS / "deployment.yaml").read_text())["spec"]["template"]["spec"]["containers"]
    arguments = [it.replace("/run/secrets/stratigraph", str(tmp_path)) for it in container["args"]]
    arguments = [it.replace("0.0.0.0:8080", "127.0.0.1:0") for it in arguments]
    with postgres_database() as database:
        (tmp_path / "admin-token").write_text("from-a-file")
        (tmp_path / "database").write_text(f"{database}\r\n")
        server = assert_needs_the_token(spawn(BINARY, *arguments))
        assert call("psql", "-Atc", "SELECT count(*) FROM layer", database) == "0\n"
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"]:
            assert urllib.request.urlopen(server.url + container[probe]["httpGet"]["path"]).status == 200


def test_compose_reads_its_file():
    variables = os.environ | {"STRATIGRAPH_ADMIN_TOKEN": "token", "POSTGRES_PASSWORD": "password"}
    compose = outside("CONDA_TOOLS") / "bin/docker-compose"
    services = json.loads(call(compose, "config", "--format=json", cwd=ROOT, env=variables))["services"]
    assert services["stratigraph"]["environment"]["PGPASSWORD"] == "password"
