"""The examples for records, on real exports and a real database."""

import shutil
import subprocess
import uuid
from urllib.parse import urlsplit

import pytest
from conftest import ROOT, outside


def run_twice(server, example, folder, **variables):
    shutil.copy(ROOT / "examples" / example, folder)
    for _ in range(2):
        result = server.cli("run", folder / example, "--create-layer", **variables)
        assert result.returncode == 0, result.stdout + result.stderr
    assert server.count("changesets") == 1
    return server.cis()


def of_type(cis, kind):
    return [ci for ci in cis if ci["_type"] == kind]


def test_rvtools_has_vms_under_their_hosts(server, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    path = shutil.copy(outside("SAMPLE_DATA") / "rvtools/example.xlsx", tmp_path)
    header, *rows = openpyxl.load_workbook(path, read_only=True)["vInfo"].iter_rows(values_only=True, max_row=5000)
    expected = {row[header.index("VM UUID")]: row[header.index("Memory")] for row in reversed(rows) if row[0]}
    # One VM has no UUID.
    del expected[None]

    cis = run_twice(server, "rvtools.yaml", tmp_path)
    assert {vm["_key"]: vm["ram_mb"] for vm in of_type(cis, "vm")} == expected
    # This sample's hosts were renamed differently on its two sheets, so only those of vInfo have VMs.
    assert sum('there is no "esx_host/' in issue for issue in server.issues()) == len(expected)
    example = tmp_path / "rvtools.yaml"
    example.write_text(example.read_text().replace("sheet: vHost", "sheet: vInfo").replace(", model: model", ""))
    for _ in range(2):
        assert server.cli("run", example, "--max-removal-percent", "100").returncode == 0
    assert sum(len(host["->"]) for host in of_type(server.cis(), "esx_host")) == len(expected)
    assert server.count("changesets") == 2


@pytest.mark.parametrize("name", ["scan.xml", "one-host.xml"])
def test_nmap_has_open_ports(server, tmp_path, name):
    scan = (outside("SAMPLE_DATA") / "nmap" / name).read_text()
    (tmp_path / "scan.xml").write_text(scan)
    cis = run_twice(server, "nmap.yaml", tmp_path)
    ports = of_type(cis, "nmap_port")
    assert len(ports) == sum(len(host["->"]) for host in cis) == scan.count('<state state="open"') > 0
    assert server.issues() == []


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
