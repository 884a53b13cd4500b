"""A first load, the same again, and 1% changed: beside dlt's scd2 merge, if dlt is installed."""

import importlib.util
import os
import tempfile
from functools import partial
from importlib import import_module

import fleet
from harness import Bench, show, timed

PHASES = {"first load": 0, "no change": 0, "1% changed": 1}


def peer(bench: Bench) -> dict[str, float]:
    """dlt's fastest path: it is handed keys, and flat records that are already in its memory."""
    with tempfile.TemporaryDirectory() as folder, bench.database() as database:
        os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", RUNTIME__LOG_LEVEL="ERROR", DLT_DATA_DIR=folder)
        dlt, pandas, transform = map(import_module, ["dlt", "pandas", "dlt.sources.helpers.transform"])
        target = dlt.destinations.postgres(database) if bench.postgres else dlt.destinations.duckdb(f"{folder}/peer.db")
        pipeline = dlt.pipeline("bench", folder, destination=target, dataset_name="fleet")
        scd2 = {"disposition": "merge", "strategy": "scd2", "row_version_column_name": "version"}

        def load(**tables: object) -> None:
            frames = [
                dlt.resource([pandas.DataFrame(it)], name=name, write_disposition=scd2) for name, it in tables.items()
            ]
            hashed = [frame.add_map(transform.add_row_hash_to_table("version")) for frame in frames]
            pipeline.run(hashed, loader_file_format="csv" if bench.postgres else "parquet")

        seconds = {}
        for phase, generation in PHASES.items():
            rows = list(fleet.rows(bench.size, generation))
            seconds[phase] = timed(partial(load, cis=rows, links=list(fleet.links([row["key"] for row in rows]))))
        return seconds


def ours(bench: Bench, size: int, remember_days: int = 0) -> dict[str, float]:
    with bench.server() as server:
        server.query(f'mutation {{ upsertLayer(input: {{ id: "fleet", rememberDays: {remember_days} }}) {{ id }} }}')
        figures = {}
        for phase, generation in PHASES.items():
            figures[phase], report = server.ingest(fleet.payload(size, generation))
            assert report["counts"]["attributesChanged"] == size // 100 * generation, report
            assert report["issueCount"] == 0, report
        return figures | {"peak MB": server.megabytes()}


def run(bench: Bench) -> None:
    theirs = peer(bench) if importlib.util.find_spec("dlt") else {}
    show("dlt", **theirs)
    show("Stratigraph", **ours(bench, bench.size))
    show("Stratigraph, with rememberDays 30", **ours(bench, bench.size, 30))
