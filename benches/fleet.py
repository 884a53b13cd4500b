"""The workload: servers with four ports each; 20 attributes and two relations for each CI.

A server is matched by its serial number or its name, and a port by its server and its own name. In each
generation after the first, one value differs on 1% of the CIs, and 0.1% of the servers are replaced.
"""

from collections.abc import Iterator
from hashlib import blake2b

from harness import Json

KINDS = {str: "TEXT", int: "INTEGER", float: "DOUBLE", bool: "BOOLEAN"}


def rows(size: int, generation: int = 0) -> Iterator[Json]:
    for n in range(size):
        server, port = divmod(n, 5)
        name = f"server-{server:07}-{generation if server % 1000 == 500 else 0}"
        noise = blake2b(str(n).encode()).hexdigest()
        own = {"port": f"eth{port}", "mac": noise[:12]} if port else {"hostname": name, "serial": name.upper()}
        yield {
            "key": f"{name}/{port}" if port else name,
            **own,
            **{f"label_{i}": noise[12 * i + 12 : 12 * i + 24] for i in range(5)},
            **{f"group_{i}": f"group-{int(noise[80 + i], 16)}" for i in range(5)},
            **{f"number_{i}": int(noise[90 + 4 * i : 94 + 4 * i], 16) for i in range(3)},
            "restarts": generation if n % 100 == 7 else 0,
            "load": int(noise[110:113], 16) / 16,
            "is_up": noise[113] > "1",
            "is_managed": noise[114] > "7",
            "checked_at": f"2026-03-{n % 28 + 1:02}T06:15:00+02:00",
        }


def links(keys: list[str]) -> Iterator[Json]:
    for n, key in enumerate(keys):
        parent = keys[n - n % 5] if n % 5 else keys[n - n % 400]
        yield {"from": parent, "predicate": "has" if n % 5 else "hosts", "to": key}
        yield {"from": key, "predicate": "calls", "to": keys[(n * 31_337 + 7) % len(keys)]}


def attribute(name: str, value: object) -> Json:
    kind = "DATE_TIME_WITH_OFFSET" if name == "checked_at" else KINDS[type(value)]
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return {"name": name, "value": {"type": kind, "isArray": False, "values": [text]}}


def by(name: str) -> Json:
    return {"byAttribute": {"names": [name]}}


def candidate(row: Json, method: Json | None = None) -> Json:
    if method is None and "port" in row:
        of_server = {"tempID": row["key"].split("/")[0], "predicate": "has", "direction": "INCOMING"}
        method = {"byIntersect": [{"byRelatedTempID": of_server}, by("port")]}
    attributes = [attribute(name, value) for name, value in row.items() if name != "key"]
    return {
        "tempID": row["key"],
        "idMethod": method or {"byUnion": [by("serial"), by("hostname")]},
        "attributes": attributes,
    }


def payload(size: int, generation: int = 0) -> Json:
    cis = [candidate(row) for row in rows(size, generation)]
    return {"cis": cis, "relations": list(links([ci["tempID"] for ci in cis]))}


def as_raw(method: Json) -> Json:
    """One of the ID methods above, in the spelling of the raw JSON route."""
    [(kind, body)] = method.items()
    if kind == "byAttribute":
        return {"type": "ByData", "attributes": body["names"]}
    if kind == "byRelatedTempID":
        return {"type": kind, "tempID": body["tempID"], "predicateID": body["predicate"], "outgoingRelation": False}
    return {"type": kind, "inner": [as_raw(inner) for inner in body]}
