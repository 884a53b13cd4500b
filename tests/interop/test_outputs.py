"""The programs that run on our data: Ansible, Prometheus, spreadsheets and a receiver of webhooks."""

import csv
import datetime
import io
import json
import shlex
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openpyxl
from conftest import BINARY, Server, free_port, is_listening, postgres_database, running, wait_for
from standardwebhooks import Webhook

NOTES = ["{{ 7*7 }}", "=1+1", "-5", 'é "a",\nb', "@x", "007"]
KINDS = """kinds:
  Host:
    where: { inLayer: a }
    fields: { host: {}, note: {}, stage: {}, ram: { type: Int }, bought: { type: Date } }"""


def load(server, folder, ram=8):
    rows = [
        {"host": f"h{n}", "note": note, "stage": "pre-prod", "ram": ram, "bought": "2026-01-31"}
        for n, note in enumerate(NOTES)
    ]
    (folder / "hosts.json").write_text(json.dumps(rows))
    (folder / "kinds.yaml").write_text(KINDS)
    assert server.cli("ingest", folder / "hosts.json", "--layer", "a", "--create-layer", "--key", "host").stderr == ""
    assert server.cli("kind", "save", folder / "kinds.yaml").stderr == ""


def test_ansible_reads_the_inventory_and_runs_no_value(server, tmp_path):
    load(server, tmp_path)
    script = tmp_path / "inventory"
    command = f"{shlex.quote(BINARY)} export ansible Host --host-field host --group-by stage --server {server.url}"
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    listed = subprocess.check_output(["ansible-inventory", "-i", script, "--list"], stdin=subprocess.DEVNULL)
    assert len(json.loads(listed)["stage_pre_prod"]["hosts"]) == len(NOTES)

    task = {"ansible.builtin.debug": {"msg": "note is {{ note }}, ram is {{ ram + 1 }}"}}
    (tmp_path / "play.json").write_text(
        json.dumps([{"hosts": "h0", "connection": "local", "gather_facts": False, "tasks": [task]}])
    )
    played = subprocess.check_output(
        ["ansible-playbook", "-i", script, tmp_path / "play.json"], stdin=subprocess.DEVNULL
    )
    assert b"note is {{ 7*7 }}, ram is 9" in played


def test_a_workbook_and_a_csv_read_back_and_have_no_formula(server, tmp_path):
    load(server, tmp_path)
    query = ["query", "Host", "--field", "note,ram,bought", "--sort", "host"]
    assert server.cli(*query, "--output", tmp_path / "hosts.xlsx").returncode == 0
    rows = list(openpyxl.load_workbook(tmp_path / "hosts.xlsx").active.iter_rows(min_row=2))
    bought = datetime.datetime.fromisoformat("2026-01-31")
    assert [[cell.value for cell in row] for row in rows] == [[note, 8, bought] for note in NOTES]
    assert {row[0].data_type for row in rows} == {"s"}

    def notes(*flags):
        return [
            row["note"] for row in csv.DictReader(io.StringIO(server.cli(*query, "--format", "csv", *flags).stdout))
        ]

    assert notes("--raw") == NOTES
    assert notes() == [f"'{note}" if note[0] in "=@" else note for note in NOTES]


def test_a_closed_pipe_ends_a_query_quietly(server, tmp_path):
    (tmp_path / "many.csv").write_text("key,text\n" + "".join(f"{n},{'x' * 500}\n" for n in range(2000)))
    server.cli("ingest", tmp_path / "many.csv", "--layer", "a", "--create-layer", "--key", "key")
    pipe = (
        f"set -o pipefail; {shlex.quote(BINARY)} query --server {server.url} --field key,text --format csv | head -n 1"
    )
    outcome = subprocess.run(["bash", "-c", pipe], capture_output=True, text=True, check=False)
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (0, "key,text\n", "")


def test_prometheus_finds_the_demos_targets_and_keeps_them_through_an_error(spawn, tmp_path):
    server = Server(spawn(BINARY, "serve", "--demo", "--listen", "127.0.0.1:0").removesuffix("/graphql"))
    discovery = f"{server.url}/api/v1/export/prometheus?kind=Host&target=addresses&port=9100&label=name"
    job = {
        "job_name": "hosts",
        "http_sd_configs": [{"url": discovery, "refresh_interval": "1s"}],
        # The demo's addresses are made up, so the scrapes go to our own server.
        "relabel_configs": [
            {"target_label": "instance", "source_labels": ["__address__"]},
            {"target_label": "__address__", "replacement": server.url.removeprefix("http://")},
        ],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"

    def get(path):
        with suppress(OSError), urllib.request.urlopen(f"http://{address}{path}") as reply:
            return reply.read().decode()
        return ""

    def targets():
        found = json.loads(get("/api/v1/targets") or "{}").get("data", {}).get("activeTargets", [])
        return {it["labels"]["name"]: it["labels"]["instance"] for it in found}

    def failures():
        lines = [line for line in get("/metrics").splitlines() if line.startswith("prometheus_sd_http_failures_total")]
        return sum(float(line.split()[-1]) for line in lines)

    flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    with running("prometheus", *flags, f"--web.listen-address={address}"):
        found = wait_for(targets)
        assert found["web-1"] == "192.0.2.11:9100"
        questions = ["exposed_services", "critical_hosts", "unowned", "unmonitored", "end_of_life"]
        questions += ["critical_trend", "hosts_by_system"]
        assert server.cli("question", "delete", *questions).returncode == 0
        assert server.cli("kind", "delete", "Host", "Service").returncode == 0
        # Prometheus passes a new list on after up to five seconds.
        wait_for(lambda: failures() > 6)
        assert targets() == found


@contextmanager
def receiver(port, secret, received):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append(int(Webhook(secret).verify(body, dict(self.headers))["data"]["id"]))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield
        finally:
            listener.shutdown()


def test_every_changeset_arrives_in_order_through_an_outage_and_a_kill(tmp_path):
    ports, received = [free_port() for _ in range(3)], []
    first, second = (Server(f"http://127.0.0.1:{port}") for port in ports[:2])

    @contextmanager
    def serving(port):
        with running(BINARY, "serve", "--listen", f"127.0.0.1:{port}", "--database", database):
            wait_for(lambda: is_listening(port))
            yield

    with postgres_database() as database, serving(ports[1]):
        with serving(ports[0]):
            secret = first.cli("webhook", "add", f"http://127.0.0.1:{ports[2]}/").stdout.strip()
            with receiver(ports[2], secret, received):
                load(first, tmp_path, 1)
                wait_for(lambda: received)
            for ram in range(2, 8):
                load([first, second][ram % 2], tmp_path, ram)
            wait_for(lambda: "no connection" in second.cli("webhook", "list").stdout)
        load(second, tmp_path, 8)
        with serving(ports[0]), receiver(ports[2], secret, received):
            wait_for(lambda: 8 in received)
            time.sleep(1)
    assert received == sorted(received) and set(received) == set(range(1, 9))
