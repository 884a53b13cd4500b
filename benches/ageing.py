"""Whether the present pays for its past: 100 ingests that each change one attribute on every CI."""

from statistics import median

import fleet
import queries
from harness import INGEST, Bench, Server, compact, show


def measure(label: str, server: Server, body: bytes) -> None:
    show(
        label,
        no_change=min(server.post("/graphql", body)[0] for _ in range(3)),
        page=median(server.query(queries.PAGE)[0] for _ in range(21)),
    )


def run(bench: Bench) -> None:
    given = {"writeLayer": "fleet", "createLayer": True} | fleet.payload(bench.size)
    body = compact({"query": INGEST, "variables": {"input": given}})
    with bench.server() as server:
        server.post("/graphql", body)
        measure("at first", server, body)
        for year in range(2026, 2126):
            body = body.replace(b'"%d-03-' % year, b'"%d-03-' % (year + 1))
            assert server.post("/graphql", body)[1]["data"]["ingest"]["counts"]["attributesChanged"] == bench.size
        measure("after 100 ingests", server, body)
