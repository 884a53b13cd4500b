"""The workload as a CSV file, through the command line: beside hand-written SQL, if DuckDB is installed."""

import csv
import importlib.util
import tempfile
import time
from functools import partial
from pathlib import Path

import fleet
from harness import Bench, Figures, timed
from sync import PAUSE_SECONDS, PHASES

READ = "CREATE OR REPLACE TEMP TABLE snapshot AS SELECT hash(r) AS version, * FROM read_csv(?, all_varchar = true) r"
MERGE = """
    BEGIN;
    CREATE TABLE IF NOT EXISTS versions AS SELECT now() AS began, now() AS ended, * FROM snapshot WHERE false;
    UPDATE versions SET ended = now()
        WHERE ended IS NULL AND NOT EXISTS (FROM snapshot WHERE snapshot.version = versions.version);
    INSERT INTO versions SELECT now(), NULL, * FROM snapshot
        WHERE NOT EXISTS (FROM versions WHERE versions.version = snapshot.version AND ended IS NULL);
    COMMIT;
"""


def write_table(path: Path, size: int, generation: int) -> None:
    server, port = fleet.rows(2)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(server | port))
        writer.writeheader()
        writer.writerows(fleet.rows(size, generation))


def peer(paths: list[Path]) -> Figures:
    """It keeps each version of each row, which it knows by a hash. It is timed within its process."""
    duckdb = importlib.import_module("duckdb")
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(f"{folder}/peer.db") as database:

        def load(path: Path) -> None:
            database.execute(READ, [str(path)])
            database.execute(MERGE)

        return {phase: timed(partial(load, paths[generation])) for phase, generation in PHASES.items()}


def ours(paths: list[Path], bench: Bench) -> Figures:
    with bench.server() as server:
        figures = {}
        for phase, generation in PHASES.items():
            figures[phase] = server.cli("ingest", paths[generation], "--layer", "a", "--key", "key", "--create-layer")
            time.sleep(PAUSE_SECONDS)
        return figures | {"peak MB": server.megabytes()}


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{generation}.csv") for generation in (0, 1)]
        for generation, path in enumerate(paths):
            write_table(path, bench.size, generation)
        peers = {"DuckDB": partial(peer, paths)} if importlib.util.find_spec("duckdb") else {}
        bench.compare(partial(ours, paths), peers)
