"""Every operation on a fleet of agents, at two sizes. A small job should take no longer in the larger fleet.

Each host is a scope, and has 600 of 3,000 shared packages. The times are medians, in milliseconds.
"""

import json
import random
from collections.abc import Callable
from itertools import count
from statistics import median

from harness import Bench, Json, Server, show
from questions import KINDS, PACKAGES, PACKAGES_EACH, candidate, relation

SIZES = (200, 2000)
REPEATS = 5
SCOPED = {"scope": {"attribute": "agent"}}
CHANGES = "counts { relationsAdded } changes { nodes { __typename } }"

Operation = Callable[[int], float]


def host(name: str, **others: str) -> Json:
    return candidate(name, **{"agent": name, "os": "linux", "ram": "16"} | others)


def packages_of(name: str, how_many: int = PACKAGES_EACH) -> list[str]:
    return [f"package-{n}" for n in random.Random(name).sample(range(PACKAGES), how_many)]


def report(name: str, packages: list[str], *others: Json) -> Json:
    """What one agent sends."""
    cis = [host(name), *map(candidate, packages), *others]
    return {"cis": cis, "relations": [relation(name, "has", package) for package in packages]} | SCOPED


class Fleet:
    def __init__(self, server: Server, size: int) -> None:
        self.server = server
        self.names = [f"host-{n}" for n in range(size)]
        self.serials = count()
        self.ask('mutation { upsertLayer(input: { id: "fleet", rememberDays: 30 }) { id } }')
        self.ask('mutation { upsertLayer(input: { id: "fixes", manual: true, priority: -1 }) { id } }')
        self.ask("mutation($f: String!) { saveKinds(file: $f) { names } }", f=json.dumps({"kinds": KINDS}))

        # For each host, twenty containers have come and gone.
        gone = [candidate(f"container-old-{n}", agent="past") for n in range(20 * size)]
        cis = [*map(host, self.names), *(candidate(f"package-{n}") for n in range(PACKAGES)), *gone]
        relations = [relation(name, "has", package) for name in self.names for package in packages_of(name)]
        server.ingest({"cis": cis, "relations": relations} | SCOPED)
        server.ingest({"cis": [], "scope": {"attribute": "agent", "values": ["past"]}})
        hosts = '{ cis(where: {attribute: {name: "_type", equals: "host"}}) { nodes { id } } }'
        self.ids = [node["id"] for node in server.query(hosts)[1]["cis"]["nodes"]]

    def ask(self, query: str, **variables: object) -> float:
        return self.server.query(query, **variables)[0]

    def send(self, payload: Json, layer: str = "fleet") -> float:
        return self.server.ingest(payload, layer)[0]

    def upgrade(self) -> float:
        """One agent replaces five of its packages."""
        new = [f"package-new-{next(self.serials)}" for _ in range(5)]
        return self.send(report("host-0", packages_of("host-0")[5:] + new))

    def after_upgrade(self, query: str) -> Operation:
        """In the query, $last is the upgrade's changeset, and $before the one before it."""

        def run(_: int) -> float:
            self.upgrade()
            last, before = self.server.query("{ changesets(first: 2) { nodes { id } } }")[1]["changesets"]["nodes"]
            return self.ask(query.replace("$last", last["id"]).replace("$before", before["id"]))

        return run

    def about_a_host(self, query: str, first: int = 10) -> Operation:
        """In the query, $ci and $other are hosts. Each repeat has others."""
        return lambda n: self.ask(query.replace("$ci", self.ids[first + n]).replace("$other", self.ids[-1 - n]))

    def ingests(self) -> dict[str, Operation]:
        assets = [candidate(name, owner="ops") for name in self.names[:100]]

        def with_container(_: int) -> float:
            container = candidate(f"container-{next(self.serials)}", agent="host-3")
            return self.send(report("host-3", packages_of("host-3"), container))

        return {
            "an agent, unchanged": lambda _: self.send(report("host-1", packages_of("host-1"))),
            "an agent with 1,100 packages": lambda _: self.send(report("host-2", packages_of("host-2", 1100))),
            "an agent with five new packages": lambda _: self.upgrade(),
            "an agent with a new container": with_container,
            "a patch of one host": lambda n: self.send({"cis": [host("host-4", ram=str(n))], "patch": True}),
            "100 assets matched by name": lambda _: self.send({"cis": assets, "readLayers": ["*"]}, "assets"),
        }

    def corrections(self) -> dict[str, Operation]:
        note = '{ci: "$ci", name: "note", value: {values: ["x"]}}'
        layers = "{ layer { id } }"
        return {
            "edit": self.about_a_host(f'mutation {{ edit(input: {{layer: "fixes", set: [{note}]}}) {{ id }} }}'),
            "previewRevert": self.after_upgrade(f'mutation {{ previewRevert(changeset: "$last") {layers} }}'),
            "revert": self.after_upgrade('mutation { revert(changeset: "$last") { id } }'),
            "mergeCIs": self.about_a_host(
                f'mutation {{ mergeCIs(from: "$ci", into: "$other", prefer: INTO) {layers} }}', 20
            ),
            "unmergeCI": self.about_a_host(f'mutation {{ unmergeCI(id: "$ci") {layers} }}', 20),
            "splitCI": self.about_a_host('mutation { splitCI(id: "$ci", layer: "assets") { __typename } }', 30),
            "erase, of one CI": self.about_a_host('mutation { erase(attribute: "ram", ci: "$ci") { __typename } }', 40),
        }

    def small_questions(self) -> dict[str, Operation]:
        return {
            "a host with its packages": self.about_a_host(
                '{ ci(id: "$ci") { sources { lastSeen } relations { nodes { to { name } } } } }'
            ),
            "a host's history": self.about_a_host('{ history(ci: "$ci") { nodes { __typename } } }'),
            "a changeset's changes": self.after_upgrade(f'{{ changeset(id: "$last") {{ {CHANGES} }} }}'),
            "a walk of one step": self.about_a_host('{ reach(walk: {from: "$ci", depth: 1}) { totalCount } }'),
            "layers, runs and issues": lambda _: self.ask(
                "{ layers { silent ciCount } ingestRuns { nodes { id } } issues { nodes { kind } } }"
            ),
        }

    def whole_fleet(self) -> dict[str, Operation]:
        """These look at every host, or come first after a write and so renew the view."""
        with_package = '{relation: {predicate: "has", other: {attribute: {name: "__name", startsWith: "package-1"}}}}'
        return {
            "a count, after a write": self.after_upgrade("{ cis(first: 0) { totalCount } }"),
            "a filter on relations, after a write": self.after_upgrade(
                f"{{ cis(where: {with_package}) {{ totalCount }} }}"
            ),
            "diff, after a write": self.after_upgrade('{ diff(from: {asOf: {changeset: "$before"}}) { totalCount } }'),
            "a walk through all": self.about_a_host('{ reach(walk: {from: "$ci"}) { totalCount } }'),
            "impact": self.about_a_host('{ impact(ci: "$ci") { __typename } }'),
            "health": lambda _: self.ask("{ health { count } }"),
            "orphans": lambda _: self.ask("{ orphans { totalCount } }"),
            "reconcile": lambda _: self.ask("mutation { reconcile { regroupingCount } }"),
            "expire": lambda _: self.ask('mutation { expire(layer: "fleet", days: 1) { __typename } }'),
            "prune": lambda _: self.ask('mutation { prune(before: "2020-01-01T00:00:00Z") { __typename } }'),
            "metrics": lambda _: self.server.get("/metrics"),
        }


def measure(bench: Bench, size: int) -> dict[str, float]:
    with bench.server() as server:
        fleet = Fleet(server, size)
        operations = fleet.ingests() | fleet.corrections() | fleet.small_questions() | fleet.whole_fleet()
        return {name: 1000 * median(map(operation, range(REPEATS))) for name, operation in operations.items()}


def run(bench: Bench) -> None:
    small, large = (measure(bench, size) for size in SIZES)
    for name in small:
        figures = {f"{SIZES[0]} hosts": small[name], f"{SIZES[1]} hosts": large[name]}
        show(name, **figures, ratio=large[name] / small[name])
