"""Queries on a tenth of the fleet and on all of it; the median of 21."""

from statistics import median

import fleet
from harness import Bench, Server, show

CI = "attributes { name value { values } }"
FIND = f"query($where: CIFilter) {{ cis(where: $where) {{ totalCount nodes {{ id {CI} }} }} }}"
PAGE = f"{{ cis {{ nodes {{ {CI} relations(first: 10) {{ nodes {{ from {{ name }} to {{ name }} }} }} }} }} }}"


def time(server: Server, query: str, **variables: object) -> float:
    return median(server.query(query, **variables)[0] for _ in range(21))


def run(bench: Bench) -> None:
    for size in (bench.size // 10, bench.size):
        with bench.server() as server:
            payload = fleet.payload(size)
            server.ingest(payload)
            identity = {"attribute": {"name": "hostname", "equals": "server-0000007-0"}}
            [found] = server.query(FIND, where=identity)[1]["cis"]["nodes"]
            show(
                f"{size} CIs",
                by_id=time(server, f'{{ ci(id: "{found["id"]}") {{ {CI} }} }}'),
                by_identity=time(server, FIND, where=identity),
                page=time(server, PAGE),
                other_filter=time(server, FIND, where={"attribute": {"name": "number_1", "gt": "65000"}}),
                no_change=server.ingest(payload)[0],
            )
