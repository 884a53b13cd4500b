"""Ten minutes of 8 writers and 16 readers on two servers and one database. Any error ends it.

The writers have a layer each and race on the same hosts, of which new ones keep coming, so a fault in the
locks would show as a duplicate. SOAK_SECONDS sets another length.
"""

import os
import random
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import fleet
import queries
from harness import Bench, Server, show

LAYERS = [f"source_{n}" for n in range(8)]
HOSTS = 500
DUPLICATES = '{ duplicates(attributes: ["name"]) { totalCount } }'
QUERIES = [
    queries.PAGE,
    DUPLICATES,
    "{ cis { totalCount } layers { openIssueCount } changesets(first: 3) { nodes { changes { totalCount nodes { __typename } } } } }",
]


def write(servers: list[Server], layer: str, end: float) -> int:
    rng, count = random.Random(layer), 0
    while time.time() < end:
        first = int(time.time()) * 5
        rows = [{"key": str(n), "name": f"host-{n}", "load": rng.randrange(3)} for n in range(first, first + HOSTS)]
        links = list(fleet.links([str(row["key"]) for row in rows]))
        reads = rng.sample(LAYERS, len(LAYERS))
        rng.choice(servers).ingest(
            {"cis": [fleet.candidate(row, fleet.by("name")) for row in rows], "relations": links, "readLayers": reads},
            layer,
        )
        count += 1
    return count


def read(servers: list[Server], seed: int, end: float) -> int:
    rng, count = random.Random(seed), 0
    while time.time() < end:
        data = rng.choice(servers).query(rng.choice(QUERIES))[1]
        assert data.get("duplicates", {}).get("totalCount", 0) == 0
        count += 1
    return count


def run(bench: Bench) -> None:
    seconds = int(os.environ.get("SOAK_SECONDS", "600"))
    with (
        bench.database() as database,
        bench.server_on(database) as one,
        bench.server_on(database) as two,
        ThreadPoolExecutor(24) as pool,
    ):
        for layer in LAYERS:
            one.ingest({"cis": []}, layer)
        end = time.time() + seconds
        writers = [pool.submit(write, [one, two], layer, end) for layer in LAYERS]
        readers = [pool.submit(read, [one, two], seed, end) for seed in range(16)]
        for tenth in range(1, 11):
            for ended in wait(writers + readers, seconds / 10, FIRST_EXCEPTION).done:
                ended.result()
            show(f"after {tenth * seconds // 10} s", first_MB=one.megabytes("VmRSS"), second_MB=two.megabytes("VmRSS"))
        ingests, answers = (sum(it.result() for it in group) for group in (writers, readers))
        show(
            "in all", ingests=ingests, queries=answers, duplicates=one.query(DUPLICATES)[1]["duplicates"]["totalCount"]
        )
