"""Stratigraph's benchmarks. `docs/performance.md` has their method and the current figures.

cargo build --release && python3 benches/run.py sync
"""

import argparse
import importlib

from harness import Bench

SUITES = [
    "sync",
    "routes",
    "partial",
    "growth",
    "joins",
    "scale",
    "shapes",
    "ageing",
    "queries",
    "questions",
    "links",
    "connectors",
    "files",
    "tables",
    "export",
    "soak",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--binary", default="target/release/stratigraph")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to create databases; by default SQLite")
    parser.add_argument("--cis", type=int, default=100_000)
    parser.add_argument("--beside", metavar="BINARY", help="another build, for the suites sync and tables")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        importlib.import_module(suite).run(Bench(arguments.binary, arguments.postgres, arguments.cis, arguments.beside))
