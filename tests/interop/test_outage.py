"""A restart of PostgreSQL. POSTGRES_RESTART is a command that restarts the server of STRATIGRAPH_TEST_POSTGRES."""

import json
import os
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from conftest import BINARY, Server, outside


def test_an_ingest_is_cut_off_whole_and_the_server_recovers(spawn, tmp_path):
    outside("POSTGRES_RESTART")
    postgres, name = os.environ["STRATIGRAPH_TEST_POSTGRES"], f"outage_{uuid.uuid4().hex}"

    def sql(text):
        return subprocess.check_output(["psql", "-Atc", text, postgres], text=True).strip()

    def ingest(hosts):
        method = {"type": "ByData", "attributes": ["n"]}
        cis = [
            {
                "tempID": str(n),
                "idMethod": method,
                "attributes": [{"name": "n", "value": {"type": "Text", "values": [n]}}],
            }
            for n in range(hosts)
        ]
        (tmp_path / "hosts.json").write_text(json.dumps({"cis": cis}))
        return server.cli("ingest", tmp_path / "hosts.json", "--layer", "a", "--create-layer")

    sql(f"CREATE DATABASE {name}")
    database = f"{postgres.rsplit('/', 1)[0]}/{name}"
    url = spawn(BINARY, "serve", "--listen", "127.0.0.1:0", "--database", database)
    server = Server(url.removesuffix("/graphql"))
    ingest(10)
    # The changeset is written after the CIs, so this lock stops the ingest halfway, however fast it is.
    lock = ["psql", "-qc", "BEGIN; LOCK TABLE changeset IN SHARE MODE; SELECT pg_sleep(60)", database]
    sessions = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{name}'"
    with subprocess.Popen(lock, stderr=subprocess.DEVNULL) as locking, ThreadPoolExecutor() as pool:
        while not sql(f"{sessions} AND wait_event = 'PgSleep'"):
            assert locking.poll() is None
            time.sleep(0.01)
        running = pool.submit(ingest, 1000)
        while not sql(f"{sessions} AND backend_xid IS NOT NULL AND wait_event_type = 'Lock'"):
            assert not running.done(), running.result()
            time.sleep(0.01)
        subprocess.run(os.environ["POSTGRES_RESTART"], shell=True, check=True)
        assert "UNAVAILABLE" in running.result().stderr
    assert (server.count("cis"), server.count("changesets")) == (10, 1)
    assert ingest(20).returncode == 0
    assert server.count("cis") == 20
    sql(f"DROP DATABASE {name} WITH (FORCE)")
