"""Tests against other people's clients and files.

STRATIGRAPH_BIN names the program. A test that needs something from outside the project is skipped
unless its variable is set: ACME_API (a mock of the Acme API), ACME_JUPITERONE (an installed
JupiterOne integration for it), SAMPLE_DATA (a folder of real exports) and CONDA_TOOLS (a conda
environment with the programs that `.ci/run` installs there).
"""

import csv
import json
import os
import socket
import subprocess
import time
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("STRATIGRAPH_BIN", str(ROOT / "target/debug/stratigraph"))
os.environ["no_proxy"] = "127.0.0.1"


class Server:
    def __init__(self, url):
        self.url = url

    def query(self, query):
        request = urllib.request.Request(f"{self.url}/graphql", json.dumps({"query": query}).encode())
        reply = json.load(urllib.request.urlopen(request))
        assert "errors" not in reply, reply
        return reply["data"]

    def count(self, field):
        return self.query(f"{{ all: {field} {{ totalCount }} }}")["all"]["totalCount"]

    def issues(self):
        return [issue["message"] for issue in self.query("{ issues { nodes { message } } }")["issues"]["nodes"]]

    def cis(self):
        """Each CI's attributes, with its outgoing predicates under `->`."""
        fields = (
            "attributes { name value { json } } relations(direction: OUTGOING, first: 10000) { nodes { predicate } }"
        )
        return [
            {it["name"]: it["value"]["json"] for it in ci["attributes"]}
            | {"->": [it["predicate"] for it in ci["relations"]["nodes"]]}
            for ci in self.query(f"{{ cis(first: 10000) {{ nodes {{ {fields} }} }} }}")["cis"]["nodes"]
        ]

    def cli(self, *arguments, **variables):
        environment = os.environ | variables | {"STRATIGRAPH_SERVER": self.url}
        return subprocess.run(
            [BINARY, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True, check=False
        )

    def table(self, *arguments):
        """The rows of `stratigraph query`, each as its cells with bars between them."""
        result = self.cli("query", *arguments, "--format", "csv", "--raw")
        assert result.returncode == 0, result.stderr
        return sorted("|".join(row) for row in list(csv.reader(result.stdout.splitlines()))[1:])

    def run(self, connector, *inputs, **variables):
        flags = [f"--with={each}" for each in inputs]
        return self.cli("run", "--use", connector, "--create-layer", *flags, **variables)

    def settle(self, connector, *inputs, **variables):
        """Runs a connector, and then again with its inputs in the opposite order, which must change nothing."""
        first = self.run(connector, *inputs, **variables)
        assert first.returncode == 0, first.stdout + first.stderr
        changesets = self.count("changesets")
        second = self.run(connector, *reversed(inputs), **variables)
        assert (second.returncode, self.count("changesets"), self.issues()) == (0, changesets, []), second.stdout

    def has_stored(self, text):
        return text in self.cli("export", "view").stdout + self.cli("issues").stdout


@pytest.fixture
def spawn():
    """Starts a server, and gives the URL at the end of its first line."""
    processes = []

    def start(*command):
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1].stdout.readline().split()[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def server(spawn, tmp_path):
    url = spawn(BINARY, "serve", "--listen", "127.0.0.1:0", "--database", f"sqlite://{tmp_path}/test.db")
    return Server(url.removesuffix("/graphql"))


@pytest.fixture
def company(server):
    """A server with the standard kinds."""
    assert server.cli("kind", "save", "--standard").returncode == 0
    return server


def outside(variable):
    return Path(os.environ.get(variable) or pytest.skip(f"{variable} is not set"))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(result):
    deadline = time.monotonic() + 90
    while not (found := result()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.2)
    return found


@contextmanager
def running(*command, **options):
    """Kills the program at the end, without a warning."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def postgres_database():
    """The URL of a new database on the server of STRATIGRAPH_TEST_POSTGRES."""
    outside("STRATIGRAPH_TEST_POSTGRES")
    server, name = os.environ["STRATIGRAPH_TEST_POSTGRES"], f"interop_{uuid.uuid4().hex}"
    subprocess.run(["psql", "-qc", f"CREATE DATABASE {name}", server], check=True)
    try:
        yield f"{server.rpartition('/')[0]}/{name}"
    finally:
        subprocess.run(["psql", "-qc", f"DROP DATABASE {name} WITH (FORCE)", server], check=True)


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextmanager
def serving(port, *command):
    with running(*command, stderr=subprocess.DEVNULL):
        wait_for(lambda: is_listening(port))
        yield
