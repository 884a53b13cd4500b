"""The sync at ten times the size, and a small ingest against a small and a large layer."""

from statistics import median

import fleet
from harness import Bench, Server, show
from sync import PHASES, body


def ten(server: Server) -> float:
    cis = [fleet.candidate(row) for row in fleet.rows(10)]
    runs = [server.ingest({"cis": cis, "readLayers": ["small", "fleet"]}, "small") for _ in range(21)]
    assert runs[0][1]["counts"]["cisCreated"] == 0
    return median(seconds for seconds, _ in runs)


def run(bench: Bench) -> None:
    for size in (bench.size // 10, bench.size, bench.size * 10):
        with bench.server() as server:
            figures = {
                phase: server.post("/graphql", body(size, generation))[0] for phase, generation in PHASES.items()
            }
            show(f"{size} CIs", **figures, **{"peak MB": server.megabytes(), "10 CIs against it": ten(server)})
