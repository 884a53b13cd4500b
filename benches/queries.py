"""Queries on the fleet, in milliseconds: the first after a start, the median of 11, and the first after a 1% ingest.

If a question has values, each of the 11 has others, so that its answer is not one that the server has kept.
"""

from collections.abc import Callable
from statistics import median

from harness import Bench, Server, show
from sync import body

Question = Callable[[int], str]
NAMED = 'nodes { id attribute(name: "hostname") { value { json } } }'
PAGE = "{ cis { nodes { attributes { name } relations(first: 10) { nodes { from { name } to { name } } } } } }"


def attribute(name: str, condition: str) -> str:
    return f'{{attribute: {{name: "{name}", {condition}}}}}'


def questions(root: str, has_groups: bool) -> dict[str, Question]:
    def group(n: int) -> str:
        return attribute("group_0", f'equals: "group-{n}"')

    def host(n: int) -> str:
        return attribute("hostname", f'equals: "server-{n:07}-0"')

    def above(n: int) -> str:
        return attribute("number_1", f'gt: "{n}"')

    then = '{changeset: "1"}'
    found: dict[str, Question] = {
        "one by identity": lambda n: f"{{ cis(where: {host(n)}) {{ {NAMED} }} }}",
        "page with neighbours": lambda _: PAGE,
        "totalCount": lambda _: "{ cis(first: 0) { totalCount } }",
        "filter": lambda n: f"{{ cis(where: {above(60_000 + n)}) {{ totalCount {NAMED} }} }}",
        "orderBy": lambda n: f'{{ cis(where: {above(n)}, orderBy: {{attribute: "number_0"}}) {{ {NAMED} }} }}',
        "relation filter": lambda n: (
            f'{{ cis(where: {{relation: {{predicate: "calls", other: {group(n)}}}}}) {{ totalCount }} }}'
        ),
        "text": lambda n: f'{{ cis(where: {{text: "abc{n}"}}) {{ totalCount }} }}',
        "reach": lambda n: f'{{ reach(walk: {{from: "{root}", depth: {10 + n}}}) {{ totalCount }} }}',
        "diff": lambda _: f"{{ diff(from: {{asOf: {then}}}) {{ totalCount }} }}",
        "count under asOf": lambda _: f"{{ cis(asOf: {then}, first: 0) {{ totalCount }} }}",
    }
    if has_groups:
        sums = 'by: {attribute: "group_0"}, of: {attribute: "number_0"}'
        found["groups"] = lambda n: f"{{ groups({sums}, where: {above(n)}) {{ nodes {{ aggregates {{ sum }} }} }} }}"
    return found


def milliseconds(server: Server, query: str) -> float:
    return 1000 * server.query(query)[0]


def run(bench: Bench) -> None:
    with bench.database() as database:
        with bench.server_on(database) as server:
            first_load, _ = server.post("/graphql", body(bench.size, 0))
            changed, _ = server.post("/graphql", body(bench.size, 1))
            show(f"Loading {bench.size} CIs, in seconds", first=first_load, changed=changed, MB=server.megabytes())
            root = server.query("{ cis(first: 1) { nodes { id } } }")[1]["cis"]["nodes"][0]["id"]
            asked = questions(root, server.query('{ __type(name: "CIGroup") { name } }')[1]["__type"] is not None)
        first = {}
        for name, question in asked.items():
            with bench.server_on(database) as server:
                first[name] = milliseconds(server, question(0))
        with bench.server_on(database) as server:
            usual = {name: median(milliseconds(server, ask(n)) for n in range(1, 12)) for name, ask in asked.items()}
            show(f"{bench.size} CIs", MB=server.megabytes())
            with bench.server_on(database) as writer:
                writer.post("/graphql", body(bench.size, 2))
            for name, question in asked.items():
                show(name, first=first[name], median=usual[name], after_ingest=milliseconds(server, question(12)))
