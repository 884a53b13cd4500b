"""Starts a server on an empty database, and times requests to it."""

import json
import os
import subprocess
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

Json = dict[str, Any]
Figures = dict[str, float]
ROUNDS = 5
COUNTS = "counts { cisCreated attributesAdded attributesChanged relationsAdded }"
INGEST = f"mutation($input: IngestInput!) {{ ingest(input: $input) {{ issueCount {COUNTS} }} }}"
os.environ["no_proxy"] = "127.0.0.1"


@dataclass
class Server:
    binary: str
    url: str
    pid: int

    def post(self, path: str, body: bytes) -> tuple[float, Json]:
        """The seconds from the first byte sent to the last byte received, and the reply."""
        start = time.perf_counter()
        with urllib.request.urlopen(urllib.request.Request(self.url + path, body)) as response:
            text = response.read()
        seconds, reply = time.perf_counter() - start, json.loads(text)
        assert "errors" not in reply, reply["errors"]
        return seconds, reply

    def get(self, path: str) -> float:
        return timed(lambda: urllib.request.urlopen(self.url + path).read())

    def query(self, query: str, **variables: object) -> tuple[float, Json]:
        seconds, reply = self.post("/graphql", compact({"query": query, "variables": variables}))
        return seconds, reply["data"]

    def ingest(self, payload: Json, layer: str = "fleet") -> tuple[float, Json]:
        seconds, data = self.query(INGEST, input={"writeLayer": layer, "createLayer": True} | payload)
        return seconds, data["ingest"]

    def cli(self, *arguments: str | Path) -> float:
        command = [self.binary, *arguments, "--server", self.url]
        return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))

    def megabytes(self, figure: str = "VmHWM") -> float:
        """By default, the peak of its resident memory."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{figure}:")[1].split()[0]) / 1024


@dataclass
class Bench:
    binary: str
    postgres: str | None
    size: int
    beside: str | None = None

    @contextmanager
    def database(self) -> Iterator[str]:
        if self.postgres is None:
            with tempfile.TemporaryDirectory() as folder:
                yield f"sqlite://{folder}/bench.db"
            return
        name = f"bench_{uuid.uuid4().hex}"
        subprocess.run(["psql", "-q", self.postgres, "-c", f"CREATE DATABASE {name}"], check=True)
        try:
            yield f"{self.postgres.rsplit('/', 1)[0]}/{name}"
        finally:
            subprocess.run(["psql", "-q", self.postgres, "-c", f"DROP DATABASE {name} WITH (FORCE)"], check=True)

    @contextmanager
    def server_on(self, database: str) -> Iterator[Server]:
        flags = ["--listen", "127.0.0.1:0", "--log", "error", "--max-body", "4GiB", "--database", database]
        with subprocess.Popen([self.binary, "serve", *flags], stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                yield Server(self.binary, process.stdout.readline().split()[-1].removesuffix("/graphql"), process.pid)
            finally:
                process.kill()

    @contextmanager
    def server(self) -> Iterator[Server]:
        with self.database() as database, self.server_on(database) as server:
            yield server

    def compare(self, ours: Callable[["Bench"], Figures], peers: Mapping[str, Callable[[], Figures]]) -> None:
        """Shows medians. The contestants take turns, so that a slow minute of the machine hits them all."""
        contestants: dict[str, Callable[[], Figures]] = {**peers, "Stratigraph": partial(ours, self)}
        if self.beside:
            contestants[self.beside] = partial(ours, replace(self, binary=self.beside))
        rounds = [{name: measure() for name, measure in contestants.items()} for _ in range(ROUNDS)]
        for name, first in rounds[0].items():
            show(name, **{figure: median(each[name][figure] for each in rounds) for figure in first})


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show(label: str, **figures: float) -> None:
    print(f"{label:42}", "  ".join(f"{name} {value:.5g}" for name, value in figures.items()), flush=True)
