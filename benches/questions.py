"""Questions about 2,000 hosts with 600 shared packages each, a month of their history, and alerts on them.

Each day ten hosts are replaced, twenty upgrade five packages, and a hundred change an attribute. Times are in
milliseconds. Each repeat of a question has another value, so that no answer is one that the server has kept.
"""

import json
import random
import sqlite3
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

from harness import Bench, Json, Server, show

HOSTS, PACKAGES_EACH, PACKAGES, FLAWS, TEAMS = 2000, 600, 3000, 500, 40
DAYS = 30
ALERTS = 20
TABLE = """query($input: TableInput!, $asOf: AsOf) {
  table(input: $input, asOf: $asOf, first: 1000) { rows { totalCount nodes { cells { values } } } } }"""


def kind(name: str, fields: Json, **relations: tuple[str, str, str]) -> Json:
    specs = {
        field: {"predicate": predicate, "direction": direction, "kind": other}
        for field, (predicate, direction, other) in relations.items()
    }
    return {"where": {"attribute": {"name": "_type", "equals": name}}, "fields": fields, "relations": specs}


KINDS = {
    "Host": kind("host", {"os": {}, "ram": {}}, packages=("has", "OUTGOING", "Package")),
    "Package": kind(
        "package",
        {"version": {"type": "Version"}},
        flaws=("suffers", "OUTGOING", "Flaw"),
        hosts=("has", "INCOMING", "Host"),
    ),
    "Flaw": kind("flaw", {"score": {}}, packages=("suffers", "INCOMING", "Package")),
    "Team": kind("team", {}, hosts=("owns", "OUTGOING", "Host")),
}


def candidate(key: str, **others: str) -> Json:
    values = {"__name": key, "_type": key.split("-")[0]} | others
    attributes = [{"name": name, "value": {"values": [value]}} for name, value in values.items()]
    return {"tempID": key, "idMethod": {"byAttribute": {"names": ["__name"]}}, "attributes": attributes}


def relation(start: str, predicate: str, end: str) -> Json:
    return {"from": start, "predicate": predicate, "to": end}


class Fleet:
    def __init__(self) -> None:
        self.random = random.Random(1)
        self.packages = {number: self.new_packages() for number in range(HOSTS)}
        self.systems = {number: number % 12 for number in self.packages}

    def new_packages(self) -> set[int]:
        return set(self.random.sample(range(PACKAGES), PACKAGES_EACH))

    def live_a_day(self) -> None:
        for number in self.random.sample(sorted(self.packages), 10):
            new = max(self.packages) + 1
            self.packages[new], self.systems[new] = self.new_packages(), self.systems.pop(number)
            del self.packages[number]
        for number in self.random.sample(sorted(self.packages), 20):
            self.packages[number] -= set(self.random.sample(sorted(self.packages[number]), 5))
            self.packages[number] |= set(self.random.sample(range(PACKAGES), 5))
        for number in self.random.sample(sorted(self.packages), 100):
            self.systems[number] = self.random.randrange(12)

    def host(self, number: int) -> Json:
        return candidate(f"host-{number}", os=f"system {self.systems[number]}", ram=str(8 << number % 5))

    def payload(self) -> Json:
        cis = [self.host(number) for number in self.packages]
        cis += [candidate(f"package-{n}", version=f"1.{n % 50}.{n % 7}") for n in range(PACKAGES)]
        cis += [candidate(f"flaw-{n}", score=f"{n % 100 / 10}") for n in range(FLAWS)]
        cis += [candidate(f"team-{n}") for n in range(TEAMS)]
        relations = [relation(f"host-{h}", "has", f"package-{p}") for h, own in self.packages.items() for p in own]
        relations += [relation(f"package-{n * 6}", "suffers", f"flaw-{n}") for n in range(FLAWS)]
        relations += [relation(f"team-{number % TEAMS}", "owns", f"host-{number}") for number in self.packages]
        return {"cis": cis, "relations": relations}


def ask(server: Server, table: Json, days_ago: int = 0) -> float:
    then = {"time": (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()} if days_ago else None
    seconds, data = server.query(TABLE, input=table, asOf=then)
    assert data["table"]["rows"]["totalCount"] > 0, table
    return 1000 * seconds


def let_a_day_pass(database: str) -> None:
    statement = "UPDATE changeset SET created_at = created_at - 86400000000"
    if database.startswith("sqlite://"):
        with closing(sqlite3.connect(database.removeprefix("sqlite://"))) as connection, connection:
            connection.execute(statement)
    else:
        subprocess.run(["psql", "-q", database, "-c", statement], check=True)


def measure_paths(server: Server) -> None:
    tables: dict[str, Callable[[int], Json]] = {
        "teams by hosts.packages.flaws": lambda n: {"kind": "Team", "where": [f"hosts.packages.flaws.score>9.{n}"]},
        "hosts by packages.flaws.packages": lambda n: {
            "kind": "Host",
            "where": [f"packages.flaws.packages.version<1.{n + 1}"],
        },
        "flaws by packages.hosts.packages": lambda n: {
            "kind": "Flaw",
            "where": [f"packages.hosts.packages.name=package-{n}"],
        },
        "hosts by count(packages)": lambda n: {"kind": "Host", "where": [f"count(packages)>{590 + n}"]},
        "hosts grouped by packages.version": lambda n: {
            "kind": "Host",
            "where": [f"ram>{n}"],
            "groupBy": ["packages.version"],
        },
    }
    for name, table in tables.items():
        ask(server, table(0))
        show(name, median=median(ask(server, table(n)) for n in range(1, 8)))


def measure_series(bench: Bench, database: str) -> None:
    """Each is the first question about the past on a server that has the present in its cache."""
    by_system = {"kind": "Host", "groupBy": ["os"]}
    for name, table in [("by system", by_system), ("with a flaw", by_system | {"where": ["packages.flaws.score>9.8"]})]:
        figures = {}
        for label, since, days_ago in [("past", None, DAYS), ("10 days", "10d", 0), ("30 days", f"{DAYS}d", 0)]:
            runs = []
            for _ in range(3):
                with bench.server_on(database) as server:
                    server.query("{ cis(first: 0) { totalCount } }")
                    runs.append((ask(server, table | {"since": since}, days_ago), server.megabytes()))
            figures[label], figures[f"{label} MB"] = sorted(runs)[1]
        show(f"hosts {name}", **figures, ratio=figures["30 days"] / figures["past"])


@contextmanager
def receiver() -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}/"
        finally:
            listener.shutdown()


def time_ingests(server: Server, fleet: Fleet) -> dict[str, list[float]]:
    """Three whole ingests, and for ten seconds one patch after another, each of which changes some answers."""
    whole, patches = [], []
    for _ in range(3):
        fleet.live_a_day()
        whole.append(1000 * server.ingest(fleet.payload())[0])
    end = time.monotonic() + 10
    while time.monotonic() < end:
        number = fleet.random.choice(sorted(fleet.packages))
        fleet.systems[number] = (fleet.systems[number] + 1) % 12
        patches.append(1000 * server.ingest({"cis": [fleet.host(number)], "patch": True})[0])
    return {"whole": whole, "patches": patches}


def measure_alerts(server: Server, fleet: Fleet) -> None:
    conditions = [[f"os=system {n % 12}", f"packages.flaws.score>{n / 2}"][: 1 + n % 2] for n in range(ALERTS)]
    questions = {f"q{n}": {"kind": "Host", "where": where} for n, where in enumerate(conditions)}
    server.query("mutation($f: String!) { saveKinds(file: $f) { names } }", f=json.dumps({"questions": questions}))
    add = "mutation($input: WebhookInput!) { addWebhook(input: $input) { id } }"
    with receiver() as url:
        for names in [[], questions] * 2:
            added = [server.query(add, input={"url": url, "question": name})[1]["addWebhook"] for name in names]
            times = time_ingests(server, fleet)
            show(
                f"ingests beside {len(added)} alerts",
                whole=median(times["whole"]),
                patch=median(times["patches"]),
                patches=len(times["patches"]),
            )
            for webhook in added:
                server.query("mutation($id: ID!) { removeWebhook(id: $id) }", id=webhook["id"])


def run(bench: Bench) -> None:
    fleet = Fleet()
    with bench.database() as database:
        with bench.server_on(database) as server:
            server.ingest(fleet.payload())
            server.query("mutation($f: String!) { saveKinds(file: $f) { names } }", f=json.dumps({"kinds": KINDS}))
            for _ in range(DAYS):
                let_a_day_pass(database)
                fleet.live_a_day()
                server.ingest(fleet.payload())
            measure_paths(server)
        measure_series(bench, database)
        with bench.server_on(database) as server:
            measure_alerts(server, fleet)
