"""Five links among 100,000 CIs, one of them within 5,000 networks, and what a write costs the next question.

Each figure is the median of seven rounds, in milliseconds. A round writes, and then asks. Three servers with the same
CIs take turns: one with the links, one with those relations stored instead, and one with neither.
"""

import json
import random
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from harness import Bench, Json, Server, show
from questions import Fleet as PackageFleet
from questions import candidate, kind, relation

ROUNDS = 7
SIDES = ["links", "stored", "neither"]
TABLE = (
    "query($input: TableInput!) { table(input: $input, first: 100) { rows { totalCount nodes { cells { values } } } } }"
)
QUESTIONS: dict[str, Json] = {
    "no relation": {"kind": "Host", "where": ["load>90"], "fields": ["name", "ip"]},
    "one link, within": {"kind": "Host", "where": ["network.site=site-3"], "fields": ["name", "network"]},
    "all five links": {
        "kind": "Service",
        "where": ["hosts.network.site=site-3", "hosts.release.cycle=11"],
        "fields": ["name", "owner.team", "hosts.owner.team"],
    },
}
LINKS: dict[tuple[str, str], Json] = {
    ("Host", "network"): {"from": "ip", "within": "cidr"},
    ("Host", "owner"): {"from": "ownerName", "to": ["email", "name"]},
    ("Host", "release"): {"all": {"os": "product", "major": "cycle"}},
    ("Service", "owner"): {"from": "ownerName", "to": ["email", "name"]},
    ("Service", "hosts"): {"from": "runsOn", "split": ",", "to": ["fqdn", "name"]},
}


def kinds(with_links: bool) -> str:
    def fields(*names: str) -> Json:
        return {name: {} for name in names}

    owner = ("owned_by", "OUTGOING", "Person")
    specs = {
        "Host": kind(
            "host",
            fields("fqdn", "ownerName", "os", "major") | {"ip": {"type": "IP"}, "load": {"type": "Int"}},
            network=("in_network", "OUTGOING", "Network"),
            release=("runs_os", "OUTGOING", "Release"),
            owner=owner,
        ),
        "Service": kind("service", fields("ownerName", "runsOn"), hosts=("runs_on", "OUTGOING", "Host"), owner=owner),
        "Person": kind("person", fields("email", "team")),
        "Network": kind("network", fields("cidr", "site")),
        "Release": kind("release", fields("product", "cycle")),
    }
    for (name, field), link in LINKS.items() if with_links else []:
        specs[name]["relations"][field]["link"] = link
    return json.dumps({"kinds": specs})


class Company:
    """Of its CIs, 70% are hosts, 15% services, 10% people and 5% networks."""

    def __init__(self, size: int) -> None:
        self.rng = random.Random(1)
        self.hosts, self.services, self.people, self.networks = (size * share // 100 for share in [70, 15, 10, 5])

    def host(self, n: int, with_relations: bool) -> tuple[list[Json], list[Json]]:
        """It is in another network and has another owner each time."""
        network, person, major = (self.rng.randrange(count) for count in [self.networks, self.people, 5])
        values = {"fqdn": f"host-{n}.example.com", "ip": f"10.{network // 256}.{network % 256}.{n % 250 + 1}"}
        values |= {"ownerName": f"person.{person}@example.com", "os": "Debian", "major": str(9 + major)}
        ends = {"in_network": f"network-{network}", "owned_by": f"person-{person}", "runs_os": f"release-{major}"}
        relations = [relation(f"host-{n}", predicate, end) for predicate, end in ends.items() if with_relations]
        return [candidate(f"host-{n}", load=str(self.rng.randrange(100)), **values)], relations

    def payload(self, with_relations: bool) -> Json:
        cis = [candidate(f"release-{n}", product="debian", cycle=str(9 + n)) for n in range(5)]
        cis += [
            candidate(f"person-{n}", email=f"person.{n}@example.com", team=f"t{n % 40}") for n in range(self.people)
        ]
        for n in range(self.networks):
            cis.append(candidate(f"network-{n}", cidr=f"10.{n // 256}.{n % 256}.0/24", site=f"site-{n % 20}"))
        relations: list[Json] = []
        for n in range(self.services):
            hosts, person = self.rng.sample(range(self.hosts), 3), self.rng.randrange(self.people)
            runs_on = ", ".join(f"host-{host}" for host in hosts)
            cis.append(candidate(f"service-{n}", ownerName=f"person.{person}@example.com", runsOn=runs_on))
            ends = [("owned_by", f"person-{person}")] + [("runs_on", f"host-{host}") for host in hosts]
            relations += [relation(f"service-{n}", predicate, end) for predicate, end in ends if with_relations]
        self.fixed = (cis, relations)
        self.of_hosts = {n: self.host(n, with_relations) for n in range(self.hosts)}
        return self.whole()

    def whole(self) -> Json:
        parts = [self.fixed, *self.of_hosts.values()]
        return {"cis": [ci for cis, _ in parts for ci in cis], "relations": [it for _, own in parts for it in own]}

    def changed(self, size: int, with_relations: bool) -> Json:
        """1% of the CIs differ, each in values that links read. A tenth of those are new hosts."""
        for n in self.rng.sample(range(self.hosts), size * 9 // 1000):
            self.of_hosts[n] = self.host(n, with_relations)
        for n in range(len(self.of_hosts), len(self.of_hosts) + size // 1000):
            self.of_hosts[n] = self.host(n, with_relations)
        return self.whole()


def ask(server: Server, question: Json) -> tuple[float, int]:
    seconds, reply = server.query(TABLE, input=question)
    return seconds * 1000, reply["table"]["rows"]["totalCount"]


@dataclass
class Side:
    name: str
    server: Server
    company: Company

    @property
    def is_stored(self) -> bool:
        return self.name == "stored"


def after_ingests(bench: Bench) -> None:
    with ExitStack() as stack:
        sides = [Side(name, stack.enter_context(bench.server()), Company(bench.size)) for name in SIDES]
        for side in sides:
            side.server.ingest(side.company.payload(side.is_stored))
            side.server.query("mutation($f: String!) { saveKinds(file: $f) { names } }", f=kinds(side.name == "links"))
        show("first question of all", **{it.name: ask(it.server, QUESTIONS["all five links"])[0] for it in sides})
        for name, question in QUESTIONS.items():
            times: dict[str, list[float]] = {side: [] for side in SIDES}
            for _ in range(ROUNDS):
                totals = {}
                for side in sides:
                    ask(side.server, question)
                    side.server.ingest(side.company.changed(bench.size, side.is_stored))
                    milliseconds, totals[side.name] = ask(side.server, question)
                    times[side.name].append(milliseconds)
                assert totals["links"] == totals["stored"] > 0, totals
            show(f"after a 1% ingest: {name}", **{side: median(each) for side, each in times.items()})


def growth(bench: Bench) -> None:
    """The 1% comes as a patch here, which spares the client most of its work."""
    for size in [bench.size, 10 * bench.size]:
        with bench.server() as server:
            company = Company(size)
            server.ingest(company.payload(False))
            server.query("mutation($f: String!) { saveKinds(file: $f) { names } }", f=kinds(True))
            cold = ask(server, QUESTIONS["all five links"])[0]
            times: list[float] = []
            for _ in range(ROUNDS):
                hosts = [*company.rng.sample(range(company.hosts), size // 100), len(times) + company.hosts]
                server.ingest({"cis": [company.host(n, False)[0][0] for n in hosts], "patch": True})
                times.append(ask(server, QUESTIONS["all five links"])[0])
            show(f"all five links, {size:,} CIs", cold=cold, after_one_percent=median(times))


def after_patches(bench: Bench) -> None:
    with bench.server() as server:
        server.ingest(PackageFleet().payload())
        question = {"where": ["_type=host", "os=none"], "fields": ["__name"]}
        count = '{ cis(where: { attribute: { name: "os", startsWith: "none" } }) { totalCount } }'
        ask(server, question)
        times = []
        for n in range(ROUNDS):
            server.ingest({"cis": [candidate("host-1", os=f"none-{n}")], "patch": True})
            times.append(server.query(count)[0] * 1000)
        show("1,200,000 relations, after a patch", question=median(times))


def run(bench: Bench) -> None:
    after_patches(bench)
    after_ingests(bench)
    growth(bench)
