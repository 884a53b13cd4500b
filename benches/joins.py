"""How well dirty sources are joined, and how fast."""

from collections import Counter
from itertools import permutations, product
from statistics import median

import dirt
import fleet
from harness import Bench, Json, Server, show

MACHINES = 3000


def payload(layer: str, records: list[Json], has_keys: bool = True) -> Json:
    def attribute(name: str, value: object) -> Json:
        if isinstance(value, list):
            return {"name": name, "value": {"isArray": True, "values": value}}
        return fleet.attribute(f"machine.{layer}" if name == "machine" else name, value)

    cis = []
    for number, record in enumerate(records):
        attributes = [attribute(name, value) for name, value in (record | {f"id.{layer}": number}).items()]
        keys = [key for key in dirt.KEYS if key in record and has_keys]
        cis.append(
            {"tempID": str(number), "idMethod": fleet.by(f"id.{layer}"), "match": keys, "attributes": attributes}
        )
    return {"cis": cis, "readLayers": [layer, "*"] if has_keys else [layer]}


def score(server: Server) -> tuple[int, float]:
    """How many CIs mix two machines, and the percentage of machines that have several CIs."""
    _, data = server.query("{ cis(first: 10000) { nodes { attributes { name value { values } } } } }")
    cis = [
        {it["value"]["values"][0] for it in ci["attributes"] if it["name"].startswith("machine.")}
        for ci in data["cis"]["nodes"]
    ]
    homes = Counter(machine for ci in cis for machine in ci)
    return sum(len(ci) > 1 for ci in cis), 100 * sum(count > 1 for count in homes.values()) / len(homes)


def accuracy(bench: Bench, has_second_day: bool) -> None:
    """The sources in each of their 24 orders, each order with a fleet of its own."""
    at_ingest, reconciled = [], []
    for seed, order in enumerate(permutations(["cloud", "agent", "purchases", "dns"])):
        days = [dirt.sources(MACHINES, seed)]
        if has_second_day:
            before, after = dirt.second_day(days[0], MACHINES, seed)
            # In one more round, the sources that came early follow what later ones have said.
            days = [before, after, after]
        with bench.server() as server:
            for day, layer in product(days, order):
                server.ingest(payload(layer, day[layer]), layer)
            at_ingest.append(score(server))
            server.cli("reconcile", "--apply")
            reconciled.append(score(server))
            for layer in order:
                assert not any(server.ingest(payload(layer, days[-1][layer]), layer)[1]["counts"].values())
    title = "Second day" if has_second_day else "First day"
    for label, scores in [("at ingest", at_ingest), ("after reconcile", reconciled)]:
        wrong, split = zip(*scores, strict=True)
        show(f"{title}, {label}: wrong CIs", least=min(wrong), median=median(wrong), most=max(wrong))
        show(f"{title}, {label}: % split", least=min(split), median=median(split), most=max(split))


def clean_records(size: int, shares_a_serial: bool = False) -> list[Json]:
    return [
        {
            "uuid": f"{n * 2_654_435_761 % 2**32:08x}-51a2-4c07-9e33-{n:012x}",
            "serial": "SN-ALL" if shares_a_serial else f"SN-{n}",
            "mac": [(0xA0 << 40 | n).to_bytes(6, "big").hex(":")],
            "fqdn": f"node{n}.example.org",
            "hostname": f"node{n}",
        }
        for n in range(size)
    ]


def speed(bench: Bench, shares_a_serial: bool) -> None:
    records = clean_records(bench.size, shares_a_serial)
    with bench.server() as server:
        for layer in "abc":
            server.ingest(payload(layer, records), layer)
        plain, _ = server.ingest(payload("plain", records, has_keys=False), "plain")
        server.cli("layer", "delete", "plain", "--with-content")
        keyed, report = server.ingest(payload("d", records), "d")
        assert report["counts"]["cisCreated"] == 0
        settled = server.cli("reconcile", "--apply")
        server.ingest(payload("apart", records) | {"readLayers": ["apart"]}, "apart")
        merging = server.cli("reconcile", "--apply")
        label = f"{bench.size} CIs" + ", one serial" * shares_a_serial
        show(label, **{"no keys": plain, "five keys": keyed})
        show(f"{label}: reconcile", **{"no change": settled, "merges all": merging, "peak MB": server.megabytes()})


def unchanged(bench: Bench) -> None:
    """A layer that is joined to three others, beside one that has no keys and reads only itself. They take turns."""
    records = clean_records(bench.size)
    with bench.server() as server:
        for layer in "abc":
            server.ingest(payload(layer, records), layer)
        both = {"plain": payload("plain", records, has_keys=False), "keyed": payload("keyed", records)}
        rounds = [[server.ingest(sent, layer)[0] for layer, sent in both.items()] for _ in range(8)]
        plain, keyed = (median(seconds[1:]) for seconds in zip(*rounds, strict=True))
        show(f"{bench.size} CIs, unchanged", **{"no keys": plain, "five keys": keyed, "ratio": keyed / plain})


def ten_candidates(bench: Bench) -> None:
    """The first small ingest reads the large layer, and has it index the keys."""
    records = clean_records(bench.size * 10)
    with bench.server() as server:
        server.ingest(payload("a", records), "a")
        first, _ = server.ingest(payload("b", records[:10]), "b")
        later = median(server.ingest(payload("b", records[n : n + 10]), "b")[0] for n in range(10, 220, 10))
        show(f"Ten candidates against {len(records)}", first=first, later=later)


def run(bench: Bench) -> None:
    for has_second_day in [False, True]:
        accuracy(bench, has_second_day)
    unchanged(bench)
    for shares_a_serial in [False, True]:
        speed(bench, shares_a_serial)
    ten_candidates(bench)
