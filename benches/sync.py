"""A first load, the same again, and 1% changed: beside dlt's scd2 merge, if dlt is installed."""

import importlib.util
import os
import tempfile
import time
from functools import partial
from importlib import import_module

import fleet
from harness import INGEST, Bench, Figures, compact, timed

PHASES = {"first load": 0, "no change": 0, "1% changed": 1}
# A source does not send again at once, and the server uses a pause to prepare for its next ingest.
PAUSE_SECONDS = 1


def peer(bench: Bench) -> Figures:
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


def body(size: int, generation: int) -> bytes:
    """Written piece by piece, as a million candidates do not fit in Python's memory."""
    keys, cis = [], []
    for row in fleet.rows(size, generation):
        keys.append(row["key"])
        cis.append(compact(fleet.candidate(row)))
    given = {"writeLayer": "fleet", "createLayer": True, "cis": "CIS", "relations": list(fleet.links(keys))}
    head, tail = compact({"query": INGEST, "variables": {"input": given}}).split(b'"CIS"')
    return b"".join([head, b"[", b",".join(cis), b"]", tail])


def ours(bodies: list[bytes], bench: Bench) -> Figures:
    with bench.server() as server:
        figures = {}
        for phase, generation in PHASES.items():
            figures[phase], reply = server.post("/graphql", bodies[generation])
            report = reply["data"]["ingest"]
            assert report["counts"]["attributesChanged"] == bench.size // 100 * generation, report
            assert report["issueCount"] == 0, report
            time.sleep(PAUSE_SECONDS)
        return figures | {"peak MB": server.megabytes()}


def run(bench: Bench) -> None:
    bodies = [body(bench.size, generation) for generation in (0, 1)]
    bench.compare(partial(ours, bodies), {"dlt": partial(peer, bench)} if importlib.util.find_spec("dlt") else {})
