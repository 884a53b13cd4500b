"""The example for a command, on a real database."""

import shutil
import subprocess
import uuid
from urllib.parse import urlsplit

from conftest import ROOT, outside


def run_twice(server, example, folder, **variables):
    shutil.copy(ROOT / "examples" / example, folder)
    for _ in range(2):
        result = server.cli("run", folder / example, "--create-layer", **variables)
        assert result.returncode == 0, result.stdout + result.stderr
    assert server.count("changesets") == 1
    return server.cis()


def test_a_table_of_postgresql(server, tmp_path):
    url = urlsplit(str(outside("STRATIGRAPH_TEST_POSTGRES")).replace(":/", "://"))
    schema = f"racks_{uuid.uuid4().hex}"
    rows = "(1, E'A \"1\",\\nleft', 42, true), (2, 'B', NULL, false)"
    create = f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.rack (id, name, units, is_full) AS VALUES {rows}"
    subprocess.run(["psql", "-q", url.geturl(), "-c", create], check=True)
    variables = {"PGHOST": url.hostname, "PGPORT": str(url.port or 5432), "PGUSER": url.username}
    variables |= {"PGDATABASE": url.path[1:], "PGOPTIONS": f"-c search_path={schema}"}
    try:
        racks = run_twice(server, "racks.yaml", tmp_path, **variables)
    finally:
        subprocess.run(["psql", "-q", url.geturl(), "-c", f"DROP SCHEMA {schema} CASCADE"], check=True)
    assert [(it["name"], it.get("units"), it["is_full"]) for it in racks] == [
        ('A "1",\nleft', 42, True),
        ("B", None, False),
    ]

    gone = server.cli("run", tmp_path / "racks.yaml", **variables)
    assert (gone.returncode, server.count("cis")) == (2, 2)
    assert "does not exist" in gone.stdout
