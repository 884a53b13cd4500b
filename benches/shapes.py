"""The shapes on which matching could turn quadratic: first load and repeat, at a tenth and at the full size."""

import fleet
from harness import Bench, Json, show


def shapes(size: int) -> dict[str, Json]:
    def colliding(handling: str) -> Json:
        rows = ({"key": str(n), "name": "same", f"own_{n}": n} for n in range(size))
        return {"cis": [fleet.candidate(row, fleet.by("name")) | {"sameTargetCIHandling": handling} for row in rows]}

    wide = {"key": "wide", "name": "wide"} | {f"attribute_{n}": n for n in range(size)}
    spokes = [fleet.candidate({"key": str(n), "name": n}, fleet.by("name")) for n in range(size)]
    return {
        "evade on one value": colliding("EVADE"),
        "merge into one CI": colliding("MERGE"),
        "attributes of one CI": {"cis": [fleet.candidate(wide, fleet.by("name"))]},
        "relations of one CI": {
            "cis": spokes,
            "relations": [{"from": "0", "predicate": "has", "to": str(n)} for n in range(size)],
        },
    }


def run(bench: Bench) -> None:
    for size in (bench.size // 10, bench.size):
        for name, payload in shapes(size).items():
            with bench.server() as server:
                show(f"{size} {name}", first=server.ingest(payload)[0], again=server.ingest(payload)[0])
