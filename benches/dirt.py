"""Four sources' records of one generated fleet, with the dirt that real ones have.

Each record carries its true machine, so that a join can be judged.
"""

import uuid
from copy import deepcopy
from dataclasses import dataclass, replace
from random import Random

from harness import Json

KEYS = ["uuid", "serial", "mac", "fqdn", "hostname"]


@dataclass
class Machine:
    number: int
    is_virtual: bool
    name: str
    zone: str
    board: uuid.UUID
    serial: str
    addresses: list[bytes]

    def fqdn(self) -> str:
        return f"{self.name}.{self.zone}.example.org"


def machines(count: int, rng: Random) -> list[Machine]:
    fleet: list[Machine] = []
    for number in range(count):
        name = f"build-agent-eu-{number}" if number % 12 == 0 else f"node{number}"
        addresses = [b"\xa0" + rng.randbytes(5) for _ in range(rng.choice([1, 2, 4]))]
        board, serial = uuid.UUID(bytes=rng.randbytes(16)), rng.randbytes(6).hex().upper()
        machine = Machine(number, rng.random() < 0.5, name, "live", board, serial, addresses)
        [flaw] = rng.choices(["none", "staging twin", "clone", "no-name board"], [92, 4, 2, 2])
        if flaw == "staging twin" and fleet and fleet[-1].zone == "live":
            machine = replace(machine, name=fleet[-1].name, zone="staging")
        elif flaw == "clone" and fleet and fleet[-1].is_virtual:
            machine = replace(machine, is_virtual=True, serial=fleet[-1].serial)
        elif flaw == "no-name board":
            serial = rng.choice(["Default string", "System Serial Nu", "To Be Filled By O.E.M."])
            machine = replace(machine, serial=serial, board=uuid.UUID("03000200-0400-0500-0006-000700080009"))
        fleet.append(machine)
    return fleet


def from_agent(machine: Machine, fleet: list[Machine], rng: Random) -> Json:
    is_windows = rng.random() < 0.25
    [fqdn] = rng.choices([machine.fqdn(), "localhost.localdomain", rng.choice(fleet).fqdn()], [95, 4, 1])
    docker = ["02:42:ac:11:00:02"] if rng.random() < 0.1 else []
    return {
        "uuid": str(uuid.UUID(bytes_le=machine.board.bytes) if is_windows else machine.board),
        "serial": machine.serial,
        "mac": [address.hex(":") for address in machine.addresses] + docker,
        "fqdn": fqdn,
        "hostname": machine.name[:15].upper() if is_windows else machine.name,
    }


def sources(count: int, seed: int) -> dict[str, list[Json]]:
    rng = Random(seed)
    fleet = machines(count, rng)
    records: dict[str, list[Json]] = {"cloud": [], "agent": [], "purchases": [], "dns": []}
    for machine in fleet:
        truth = {"machine": machine.number}
        if rng.random() < 0.9:
            records["agent"].append(truth | from_agent(machine, fleet, rng))
        if rng.random() < 0.8:
            records["dns"].append(truth | {"fqdn": f"{machine.fqdn()}.", "hostname": machine.name})
        if machine.is_virtual:
            addresses = [address.hex(".", 2) for address in machine.addresses]
            records["cloud"].append(truth | {"uuid": str(machine.board), "mac": addresses, "fqdn": machine.fqdn()})
            continue
        records["purchases"].append(truth | {"serial": f"{machine.serial.lower()} ", "hostname": machine.name})
        if rng.random() < 0.02:
            scrapped = {"machine": count + machine.number, "serial": rng.randbytes(6).hex(), "hostname": machine.name}
            records["purchases"].append(scrapped)
    return records


def second_day(records: dict[str, list[Json]], count: int, seed: int) -> list[dict[str, list[Json]]]:
    """The sources on two days, between which hardware is replaced, machines are renamed and typos are corrected.

    A record keeps its position in its source, which is its ID there.
    """
    rng = Random(seed)
    before, after = deepcopy(records), deepcopy(records)
    own = {source: {record["machine"]: record for record in found} for source, found in after.items()}
    bought = [number for number in own["purchases"] if number in own["agent"]]
    for number in bought:
        agent, purchase, dns = own["agent"][number], own["purchases"][number], own["dns"].get(number, {})
        [event] = rng.choices(["none", "replaced", "renamed", "typo"], [90, 5, 3, 2])
        if event == "replaced":
            successor = {"machine": 2 * count + number, "serial": rng.randbytes(6).hex()}
            board, address = uuid.UUID(bytes=rng.randbytes(16)), b"\xa4" + rng.randbytes(5)
            agent |= successor | {"uuid": str(board), "mac": [address.hex(":")]}
            dns["machine"] = successor["machine"]
            after["purchases"].append(successor)
        elif event == "renamed":
            names = {"fqdn": f"moved{number}.live.example.org", "hostname": f"moved{number}"}
            agent |= names
            dns |= names
        elif event == "typo":
            mistyped = next(it for it in before["purchases"] if it["machine"] == number)
            mistyped["serial"] = purchase["serial"][1:]
    return [before, after]
