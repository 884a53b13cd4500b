"""A no-change ingest through each route; the best of three."""

import tempfile
from pathlib import Path

import fleet
from harness import INGEST, Bench, compact, show

ROUTE = "/api/v1/ingest/genericJSON/data?writeLayerID=fleet"


def run(bench: Bench) -> None:
    payload = fleet.payload(bench.size)
    typed = compact({"query": INGEST, "variables": {"input": {"writeLayer": "fleet", "createLayer": True} | payload}})
    for ci in payload["cis"]:
        ci["idMethod"] = fleet.as_raw(ci["idMethod"])
    raw = compact(payload)
    with bench.server() as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "fleet.json").write_bytes(raw)
        server.post("/graphql", typed)
        show(
            "no change",
            mutation=min(server.post("/graphql", typed)[0] for _ in range(3)),
            route=min(server.post(ROUTE, raw)[0] for _ in range(3)),
            command=min(server.cli("ingest", Path(folder, "fleet.json"), "--layer", "fleet") for _ in range(3)),
        )
