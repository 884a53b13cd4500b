"""The workload as a CSV file, through the command line, at one and at ten times the size."""

import csv
import tempfile
from pathlib import Path

import fleet
from harness import Bench, show


def write_table(path: Path, size: int, generation: int) -> None:
    server, port = fleet.rows(2)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(server | port))
        writer.writeheader()
        writer.writerows(fleet.rows(size, generation))


def run(bench: Bench) -> None:
    for size in (bench.size, bench.size * 10):
        with tempfile.TemporaryDirectory() as folder, bench.server() as server:
            paths = [Path(folder, f"{generation}.csv") for generation in (0, 1)]
            for generation, path in enumerate(paths):
                write_table(path, size, generation)
            flags = ["--layer", "a", "--key", "key", "--create-layer"]
            first, again, changed = (server.cli("ingest", paths[generation], *flags) for generation in (0, 0, 1))
            label = f"{size} rows, {paths[0].stat().st_size / 2**20:.0f} MB"
            show(label, first=first, again=again, changed=changed, MB=server.megabytes())
