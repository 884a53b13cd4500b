"""All CIs of a table go out as CSV. Use `--cis 1000000` for the figures in the docs."""

import tempfile
from pathlib import Path

from harness import Bench, show

COLUMNS = 10


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder, bench.database() as database:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        with source.open("w") as file:
            print("key", *(f"column_{column}" for column in range(COLUMNS)), sep=",", file=file)
            for row in range(bench.size):
                print(row, *(f"value {row % (10 + 997 * column)}" for column in range(COLUMNS)), sep=",", file=file)
        with bench.server_on(database) as server:
            server.cli("ingest", source, "--layer", "table", "--create-layer", "--key", "key")

        # A new server has not had the ingest in its memory.
        with bench.server_on(database) as server:
            loading, _ = server.query("{ cis { totalCount } }")
            cached = server.megabytes()
            seconds = server.cli("query", "--output", target)
            show(
                f"{bench.size:,} rows as CSV",
                loading_s=loading,
                export_s=seconds,
                file_mb=target.stat().st_size / 2**20,
                peak_before_mb=cached,
                peak_after_mb=server.megabytes(),
            )
