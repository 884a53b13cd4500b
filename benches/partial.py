"""A scoped ingest into a small and a large layer, and patches of one CI from many clients."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median

import fleet
from harness import Bench, Json, Server, show, timed

ACCOUNT_SIZE = 50
CLIENTS = 16
PATCHES = 100


def accounts(size: int, restarts: int = 0) -> Json:
    """The workload's servers and ports in accounts of 50 CIs. Each CI also uses one package that all share."""
    rows = [row | {"account": str(n // ACCOUNT_SIZE), "restarts": restarts} for n, row in enumerate(fleet.rows(size))]
    keys = [str(row["key"]) for row in rows]
    relations = [{"from": key, "predicate": "uses", "to": "libc"} for key in keys]
    relations += [{"from": key.split("/")[0], "predicate": "has", "to": key} for key in keys if "/" in key]
    package = fleet.candidate({"key": "libc", "package": "libc"}, fleet.by("package"))
    return {"cis": [*map(fleet.candidate, rows), package], "relations": relations}


def send_first_account(server: Server, restarts: int) -> float:
    seconds, report = server.ingest(accounts(ACCOUNT_SIZE, restarts) | {"scope": {"attribute": "account"}})
    assert report["issueCount"] == 0 and report["counts"]["cisCreated"] == 0
    return seconds


def scopes(bench: Bench, size: int) -> None:
    with bench.database() as database:
        with bench.server_on(database) as server:
            server.ingest(accounts(size))
            indexing = send_first_account(server, 0)
        # A new server, whose peak is not that of the whole ingest.
        with bench.server_on(database) as server:
            unchanged = median(send_first_account(server, 0) for _ in range(21))
            changed = median(send_first_account(server, restarts) for restarts in range(1, 22))
            figures = {"first": indexing, "no change": unchanged, "all changed": changed, "peak MB": server.megabytes()}
            show(f"{ACCOUNT_SIZE} CIs into {size}", **figures)


def patches(bench: Bench) -> None:
    """Each client counts up an attribute of its own."""
    with bench.server() as server:
        server.ingest(accounts(bench.size))
        [first] = fleet.rows(1)

        def count_up(client: int) -> None:
            for count in range(1, PATCHES + 1):
                row = {"key": "server", "serial": first["serial"], f"client_{client}": count}
                server.ingest({"cis": [fleet.candidate(row)], "patch": True})

        with ThreadPoolExecutor(CLIENTS) as pool:
            seconds = timed(lambda: list(pool.map(count_up, range(CLIENTS))))
        query = "{ changesets { totalCount } cis(first: 1) { nodes { attributes { name value { json } } } } }"
        data = server.query(query)[1]
        counts = [it["value"]["json"] for it in data["cis"]["nodes"][0]["attributes"] if "client_" in it["name"]]
        assert counts == [PATCHES] * CLIENTS and data["changesets"]["totalCount"] == 1 + CLIENTS * PATCHES
        show(f"Patches of one CI from {CLIENTS} clients", **{"per second": CLIENTS * PATCHES / seconds})


def run(bench: Bench) -> None:
    for size in (bench.size // 100, bench.size):
        scopes(bench, size)
    patches(bench)
