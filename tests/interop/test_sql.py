"""`stratigraph export tables`, read back by SQLite's and PostgreSQL's own clients."""

import json
import re
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import BINARY, ROOT, Server, call, postgres_database

KINDS = """kinds:
  VirtualHost:
    where: { attribute: { name: _type, equals: hosts } }
    fields:
      ramMB: { type: BigInt, from: ram }
      ram_mb: { type: Float, from: load }
      isUp: { type: Boolean, from: up }
      bought: { type: Date }
      booted: { type: DateTime }
      addresses: { type: IP, list: true }
      tags: { type: JSON }
      order: {}
      parentName: { from: parent }
    relations:
      parent: { predicate: runs_on, kind: VirtualHost, one: true, link: { from: parentName, to: name } }
  Rack:
    where: { attribute: { name: _type, equals: racks } }
"""
WEB = {"id": "web", "ram": 2**60, "load": 0.25, "up": True, "bought": "2026-01-31", "parent": "hv"}
WEB |= {"booted": "2026-02-01T12:00:00+01:00", "addresses": ["10.0.0.1", "::1"], "tags": {"a": "\0"}, "order": "it's\0"}


class Target:
    def __init__(self, place):
        self.place, self.is_sqlite = str(place), "://" not in str(place)

    def rows(self, sql):
        """Each row as its cells with bars between them."""
        if not self.is_sqlite:
            settings = "SET search_path = inventory; SET timezone = UTC"
            return call("psql", "-qAt", "-v", "ON_ERROR_STOP=1", "-c", settings, "-c", sql, self.place).splitlines()
        with closing(sqlite3.connect(self.place, isolation_level=None)) as database:
            return ["|".join("" if cell is None else str(cell) for cell in row) for row in database.execute(sql)]


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, tmp_path):
    if request.param == "sqlite":
        yield Target(tmp_path / "for dashboards?.db")
    else:
        with postgres_database() as url:
            yield Target(url)


def send(server, folder, layer, records, *flags):
    (folder / "list.json").write_text(json.dumps(records))
    done = server.cli("ingest", folder / "list.json", f"--layer={layer}", "--create-layer", "--key=id", *flags)
    assert done.returncode == 0, done.stderr


def save_kinds(server, folder, text, *flags):
    (folder / "kinds.yaml").write_text(text)
    assert server.cli("kind", "save", folder / "kinds.yaml", *flags).returncode == 0


@pytest.fixture
def export(server, target, tmp_path):
    send(server, tmp_path, "hosts", [WEB, {"id": "hv", "bought": "0000-01-01", "booted": "0001-01-01T00:00:00+05:00"}])
    save_kinds(server, tmp_path, KINDS)
    return lambda *flags: server.cli("export", "tables", target.place, *flags)


def test_each_type_arrives_as_itself_and_a_link_as_a_relation(export, target):
    assert export().stdout == "Wrote 3 tables with 3 rows.\n"
    columns = "ram_mb + 1, ram_mb_2 * 2, is_up, bought, booted, addresses, tags ->> 'a', \"order\""
    in_sqlite = '1|2026-01-31|2026-02-01T11:00:00.000000Z|["10.0.0.1","::1"]'
    in_postgres = "t|2026-01-31|2026-02-01 11:00:00+00|{10.0.0.1,::1}"
    expected = f"{2**60 + 1}|0.5|{in_sqlite if target.is_sqlite else in_postgres}|\ufffd|it's\ufffd"
    assert target.rows(f"SELECT {columns} FROM virtual_hosts WHERE last_seen IS NOT NULL ORDER BY name") == [
        "|||||||",
        expected,
    ]
    joins = "relations JOIN virtual_hosts a ON a.ci_id = from_id JOIN virtual_hosts b ON b.ci_id = to_id"
    assert target.rows(f"SELECT a.name, predicate, b.name, link FROM {joins}") == ["web|runs_on|hv|VirtualHost.parent"]


def test_it_replaces_its_own_tables_and_touches_no_other(export, server, target, tmp_path):
    export()
    target.rows("CREATE VIEW names AS SELECT name FROM virtual_hosts")
    inheritance = "(name text)" if target.is_sqlite else "() INHERITS (virtual_hosts)"
    target.rows(f"CREATE TABLE archive {inheritance}")
    target.rows("INSERT INTO archive (name) VALUES ('kept')")
    assert (export().returncode, target.rows("SELECT name FROM archive")) == (0, ["kept"])
    target.rows("DROP TABLE archive")
    target.rows("ALTER TABLE relations RENAME TO last_year")
    send(server, tmp_path, "hosts", [WEB, {"id": "hv"}, {"id": "db"}])
    assert server.cli("kind", "delete", "Rack").returncode == 0
    assert export().returncode == 0
    assert target.rows("SELECT * FROM names ORDER BY name") == ["db", "hv", "web"]
    assert target.rows("SELECT count(*) FROM last_year") == target.rows("SELECT count(*) FROM relations") == ["1"]

    # That the name is free shows that the deleted kind's table has gone.
    target.rows("CREATE TABLE racks AS SELECT 'mine' AS name")
    save_kinds(server, tmp_path, KINDS)
    assert "a racks that no export has made" in export().stderr
    assert target.rows("SELECT name FROM racks") == ["mine"]
    assert target.rows("SELECT count(*) FROM names") == ["3"]


def test_a_download_that_breaks_off_leaves_the_last_export(export, target):
    export()
    table = {"name": "virtual_hosts", "columns": [{"name": "name", "type": "text", "isList": False}], "rowCount": 2}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f'{json.dumps({"tables": [table]})}\n["only one"]\n'.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as cut:
        threading.Thread(target=cut.handle_request).start()
        assert "broke off" in export(f"--server=http://127.0.0.1:{cut.server_port}").stderr
    assert target.rows("SELECT count(ci_id) FROM virtual_hosts") == ["2"]


def test_a_token_gets_only_the_layers_that_it_may_read(spawn, tmp_path):
    flags = ["--demo", "--listen=127.0.0.1:0", "--admin-token=admin"]
    server = Server(spawn(BINARY, "serve", *flags).removesuffix("/graphql"))
    token = server.cli("token", "create", "viewer", "--read=demo_hypervisor", "--token=admin").stdout.strip()
    dumps = []
    for name, flags in [("token", [f"--token={token}"]), ("view", ["--token=admin", "--layer=demo_hypervisor"])]:
        assert server.cli("export", "tables", tmp_path / name, *flags).returncode == 0
        with closing(sqlite3.connect(tmp_path / name)) as database:
            dumps.append("\n".join(database.iterdump()))
    assert dumps[0] == dumps[1]
    assert ("web-1" in dumps[0], "grace@example.com" in dumps[0], "CVE" in dumps[0]) == (True, False, False)


def test_the_query_in_the_docs_counts_the_demos_services(spawn, target):
    server = Server(spawn(BINARY, "serve", "--demo", "--listen=127.0.0.1:0").removesuffix("/graphql"))
    assert server.cli("export", "tables", target.place).returncode == 0
    [query] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/reference/sql.md").read_text(), re.DOTALL)
    assert sorted(target.rows(query)) == server.table("Host", "--where=services!=", "--field=name,count(services)")
