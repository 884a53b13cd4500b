"""Two servers under load lose their PostgreSQL, and go on with its standby, which lacks the last writes."""

import asyncio
import itertools
import json
import os
import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import BINARY, Server, call, free_port, wait_for
from websockets.sync.client import connect

CHANGESETS = "{ changesets(first: 10000) { nodes { id createdAt } } }"
TURNS = '{ cis(where: {text: "turn"}, first: 10000) { nodes { id attributes { name value { values } } } } }'


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def tool(self, name, *arguments):
        found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")) or pytest.skip("PostgreSQL is not installed")
        # PostgreSQL refuses to run as root.
        user = ["runuser", "-u", "postgres", "--"] if os.getuid() == 0 else []
        call(*user, found[-1], "-D", self.folder, *arguments, cwd="/")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder}"
        self.tool("pg_ctl", "-l", f"{self.folder}.log", "-o", options, "start")

    def kill(self):
        with suppress(AssertionError):
            self.tool("pg_ctl", "-m", "immediate", "stop")

    def sql(self, text):
        return call("psql", "-Atc", text, f"postgres://postgres@127.0.0.1:{self.port}/postgres").strip()


@pytest.fixture
def pair():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        primary, standby = Postgres(f"{folder}/primary"), Postgres(f"{folder}/standby")
        try:
            primary.tool("initdb", "-U", "postgres", "-A", "trust", "--no-sync")
            primary.start()
            source = ["-h", "127.0.0.1", "-p", str(primary.port), "-U", "postgres"]
            standby.tool("pg_basebackup", *source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
            standby.start()
            yield primary, standby
        finally:
            primary.kill()
            standby.kill()


class Address:
    """One port that leads to whichever database is the primary, as a virtual address does."""

    def __init__(self, target):
        self.target, self.port = target, free_port()
        threading.Thread(target=asyncio.run, args=[self.serve()], daemon=True).start()

    async def serve(self):
        await (await asyncio.start_server(self.forward, "127.0.0.1", self.port)).serve_forever()

    async def forward(self, from_client, to_client):
        async def copy(source, sink):
            with suppress(OSError):
                while data := await source.read(1 << 16):
                    sink.write(data)
                    await sink.drain()
            sink.close()

        with suppress(OSError):
            from_database, to_database = await asyncio.open_connection("127.0.0.1", self.target.port)
            await asyncio.gather(copy(from_client, to_database), copy(from_database, to_client))
        to_client.close()


@contextmanager
def receiver():
    """Gives its URL, and each call as its ID and its changeset."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls.append((self.headers["webhook-id"], (event["data"]["id"], moment(event["timestamp"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", calls
        server.shutdown()


@contextmanager
def subscription(server):
    """Gives a function that reads the next answer."""
    connection = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])))
    url = server.url.replace("http", "ws") + "/graphql"
    with connect(url, sock=connection, subprotocols=["graphql-transport-ws"], max_queue=None) as client:
        client.send(json.dumps({"type": "connection_init"}))
        client.recv(30)
        client.send(
            json.dumps({"type": "subscribe", "id": "1", "payload": {"query": "subscription { changesets { id } }"}})
        )
        yield lambda: json.loads(client.recv(60))["payload"]


def moment(text):
    return text.removesuffix("Z").removesuffix("+00:00")


def known(changeset):
    return changeset["id"], moment(changeset["createdAt"])


def keep_writing(server, layer, acknowledged, is_done):
    for turn in itertools.count():
        if is_done.is_set():
            return
        values = f'[{{name: "name", value: {{values: "{layer}"}}}}, {{name: "at", value: {{values: "turn {turn}"}}}}]'
        candidate = f'{{tempID: "a", idMethod: {{byAttribute: {{names: "name"}}}}, attributes: {values}}}'
        ingest = f'ingest(input: {{writeLayer: "{layer}", createLayer: true, cis: {candidate}}})'
        try:
            report = server.query(f"mutation {{ {ingest} {{ changeset {{ id createdAt }} }} }}")["ingest"]
            acknowledged.append(known(report["changeset"]))
            # This keeps the view in the server's cache.
            server.query(TURNS)
        except AssertionError as refusal:
            assert "UNAVAILABLE" in str(refusal)
        time.sleep(0.1)


def test_what_was_replicated_stays_and_all_goes_on_rightly(pair, spawn):
    primary, standby = pair
    address = Address(primary)

    def start():
        database = f"postgres://postgres@127.0.0.1:{address.port}/postgres"
        return Server(spawn(BINARY, "serve", "--listen=127.0.0.1:0", "--database", database).removesuffix("/graphql"))

    def wait_for_writes(count):
        goal = len(acknowledged) + count
        wait_for(lambda: len(acknowledged) >= goal)

    servers, acknowledged, is_done = [start(), start()], [], threading.Event()
    with receiver() as (url, calls), subscription(servers[1]) as next_answer, ThreadPoolExecutor(4) as pool:
        assert servers[0].cli("webhook", "add", url).returncode == 0
        writers = [pool.submit(keep_writing, servers[n % 2], f"layer_{n}", acknowledged, is_done) for n in range(4)]
        try:
            wait_for_writes(20)
            replicated, position = set(acknowledged), primary.sql("SELECT pg_current_wal_lsn()")
            wait_for(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{position}'") == "t")
            standby.sql("ALTER SYSTEM SET primary_conninfo = ''")
            standby.sql("SELECT pg_reload_conf()")
            wait_for_writes(30)

            primary.kill()
            standby.tool("pg_ctl", "promote")
            time.sleep(1)
            before_failover = len(acknowledged)
            address.target = standby
            wait_for_writes(50)

            # The subscriber has seen changesets that are gone, and so is told to start anew.
            while "errors" not in (answer := next_answer()):
                pass
            assert answer["errors"][0]["extensions"]["code"] in ["CONFLICT", "UNAVAILABLE"]
            with subscription(servers[1]) as next_answer:
                first, second = (int(next_answer()["data"]["changesets"]["id"]) for _ in range(2))
                assert second == first + 1
        finally:
            is_done.set()
        for writer in writers:
            writer.result()

        stored = {known(it) for it in servers[0].query(CHANGESETS)["changesets"]["nodes"]}
        assert replicated | set(acknowledged[before_failover:]) <= stored
        assert set(acknowledged[:before_failover]) - stored, "the standby was meant to lack some"
        assert servers[0].query(TURNS) == servers[1].query(TURNS) == start().query(TURNS)
        assert servers[0].count("cis") == 4

        wait_for(lambda: stored <= {changeset for _, changeset in calls})
        assert len(set(calls)) == len({webhook_id for webhook_id, _ in calls})
