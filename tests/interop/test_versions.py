"""The order of versions, against dpkg and rpm, on the packages that apt knows and those in real scans."""

import itertools
import json
import os
import random
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["dpkg", "apt-cache", "rpm"])), reason="needs Debian and rpm")

# Here Stratigraph follows SemVer, and departs from both tools.
PRE_RELEASE = re.compile(r"-(alpha|beta|dev|pre|preview|rc|snapshot)(?![a-z])", re.IGNORECASE)
RPM_COMPARES = """%{lua: for line in io.lines(os.getenv("PAIRS")) do
  local a, b = line:match("(%S+) (%S+)"); a, b = rpm.ver(a), rpm.ver(b)
  io.write(a < b and "-1" or b < a and "1" or "0", " ") end}"""


def by_dpkg(pairs):
    def holds(a, operator, b):
        return subprocess.run(["dpkg", "--compare-versions", a, operator, b], check=False).returncode == 0

    return [-1 if holds(a, "lt", b) else int(holds(a, "gt", b)) for a, b in pairs]


def by_rpm(pairs, folder):
    (folder / "pairs").write_text("".join(f"{a} {b}\n" for a, b in pairs))
    printed = subprocess.check_output(["rpm", "--eval", RPM_COMPARES], env=os.environ | {"PAIRS": folder / "pairs"})
    return [int(word) for word in printed.split()]


def ranks_in(server, versions, folder):
    """For each version, its place among the distinct ones."""
    (folder / "versions.json").write_text(json.dumps([{"id": n, "v": it} for n, it in enumerate(versions)]))
    kind = {"where": {"inLayer": "a"}, "fields": {"v": {"type": "Version"}}}
    (folder / "kinds.json").write_text(json.dumps({"kinds": {"Package": kind}}))
    assert server.cli("ingest", folder / "versions.json", "--layer", "a", "--create-layer", "--key", "id").stderr == ""
    assert server.cli("kind", "save", folder / "kinds.json").stderr == ""
    up, down = (
        [row["v"] for row in json.loads(server.cli("query", "Package", "--sort", order, "--format", "json").stdout)]
        for order in ["v", "v:desc"]
    )
    # Equal versions keep their order in both directions.
    place_down = {version: place for place, version in enumerate(down)}
    steps = (place_down[a] > place_down[b] for a, b in itertools.pairwise(up))
    return dict(zip(up, itertools.accumulate(steps, initial=0), strict=True))


def compared(ranks, pairs):
    return [(ranks[a] > ranks[b]) - (ranks[a] < ranks[b]) for a, b in pairs]


def debian_packages():
    """Each package's versions: in the release, in its updates, and as installed."""
    listed = subprocess.check_output(["apt-cache", "dump"], text=True)
    packages = defaultdict(set)
    for field, value in re.findall(r"^(Package| Version): (\S+)$", listed, re.MULTILINE):
        if field == "Package":
            name = value
        elif value[0].isdigit():
            packages[name].add(value)
    return packages


def test_an_update_of_a_debian_package_is_newer_as_dpkg_says(server, tmp_path):
    packages = debian_packages()
    pairs = sorted({pair for versions in packages.values() for pair in itertools.combinations(sorted(versions), 2)})
    assert len(pairs) > 20
    ranks = ranks_in(server, sorted({version for pair in pairs for version in pair}), tmp_path)
    assert list(zip(pairs, compared(ranks, pairs), strict=True)) == list(zip(pairs, by_dpkg(pairs), strict=True))


def test_where_dpkg_and_rpm_agree_so_do_we(server, tmp_path):
    """Neighbours in our order are the closest pairs that there are."""
    versions = sorted({it for versions in debian_packages().values() for it in versions if not PRE_RELEASE.search(it)})
    ranks = ranks_in(server, versions, tmp_path)
    pairs = list(itertools.pairwise(ranks))
    assert len(pairs) > 10_000
    ours = dict(zip(pairs, compared(ranks, pairs), strict=True))
    not_as_rpm = [pair for pair, theirs in zip(pairs, by_rpm(pairs, tmp_path), strict=True) if theirs != ours[pair]]
    assert len(not_as_rpm) < len(pairs) / 100
    assert [pair for pair, theirs in zip(not_as_rpm, by_dpkg(not_as_rpm), strict=True) if theirs != ours[pair]] == []

    sample = random.Random(1).sample(pairs, 2000)
    assert sum(theirs != ours[pair] for pair, theirs in zip(sample, by_dpkg(sample), strict=True)) < len(sample) / 10


def test_the_packages_of_rpm_systems_sort_as_rpm_says(server, tmp_path):
    versions = {
        f"{start}{release}.{system}{ending}"
        for start in ["4.18.0-", "5.14.0-", "1:1.1.1k-", "2.0~rc1-", "2.0^20270301git1-"]
        for release in ["9", "553", "553.5.1", "553.16.1"]
        for system in ["el8", "el8_9", "el8_10", "el8_10.2", "fc41", "module+el8.10.0+1234+a1b2"]
        for ending in ["", ".x86_64"]
    }
    if folder := os.environ.get("SAMPLE_DATA"):
        scans = [path.read_text() for name in ["trivy", "glpi", "facter"] for path in Path(folder, name).glob("*.json")]
        versions |= set(re.findall(r'"(\d[\w.:+~]*-[\w.+]*\.(?:el|fc)\d[\w.]*)"', "".join(scans)))
    ranks = ranks_in(server, sorted(versions), tmp_path)
    pairs = list(itertools.combinations(sorted(versions), 2))
    theirs = by_rpm(pairs, tmp_path)
    assert [pair for pair, a, b in zip(pairs, compared(ranks, pairs), theirs, strict=True) if a != b] == []
