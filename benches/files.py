"""Ansible facts and a context, through the command line, at one and at ten times the size."""

import json
import tempfile
from pathlib import Path

from harness import Bench, Json, compact, show, timed

FIELDS = [f"field_{n}" for n in range(12)]


def facts(number: int) -> Json:
    """About 12 KB, with two mounts and three interfaces; as in real facts, most of it is not ingested."""
    name, devices = f"host-{number}", ["lo", "eth0", "eth1"]
    interface = {
        "active": True,
        "type": "ether",
        "features": {f"offload_feature_{n}": "off [fixed]" for n in range(60)},
    }
    return {
        "ansible_hostname": name,
        "ansible_fqdn": f"{name}.example.com",
        "ansible_os_family": "Debian",
        "ansible_memtotal_mb": 4096,
        "ansible_dns": {"nameservers": ["192.0.2.53"]},
        "ansible_mounts": [{"mount": path, "device": "/dev/vda", "size_total": number} for path in ("/", "/var")],
        "ansible_interfaces": devices,
        **{
            f"ansible_{it}": interface | {"macaddress": f"{number:012x}", "ipv4": {"address": "192.0.2.1"}}
            for it in devices
        },
        **{f"ansible_other_fact_{n}": f"value {number} of fact {n}" for n in range(100)},
    }


def ansible(bench: Bench, hosts: int) -> None:
    with tempfile.TemporaryDirectory() as folder, bench.server() as server:
        paths = [Path(folder, f"host-{number}") for number in range(hosts)]
        size = sum(path.write_text(json.dumps({"ansible_facts": facts(n)})) for n, path in enumerate(paths))
        python = timed(lambda: sum(len(json.loads(path.read_bytes())) for path in paths))
        first, again = (
            server.cli("ingest", folder, "--format", "ansible", "--layer", "a", "--create-layer") for _ in "12"
        )
        show(
            f"{hosts} Ansible hosts, {size / 1e6:.0f} MB",
            python=python,
            first=first,
            again=again,
            MB=server.megabytes(),
        )


def context(bench: Bench, hosts: int) -> None:
    attributes = ", ".join(f"attribute('{name}', {name})" for name in ["name", *FIELDS])
    expression = f"{{cis: [].data[].{{tempID: name, idMethod: idMethodByData(['name']), attributes: [{attributes}]}}}}"
    with tempfile.TemporaryDirectory() as folder, bench.server() as server:
        Path(folder, "hosts.jmespath").write_text(expression)
        document = [
            {"name": f"host-{n}"} | {name: f"{n * 7919:012x}-{i}" for i, name in enumerate(FIELDS)}
            for n in range(hosts)
        ]
        size = Path(folder, "hosts.json").write_bytes(compact(document))
        del document
        server.cli("context", "save", Path(folder, "hosts.jmespath"))
        seconds = server.cli("ingest", Path(folder, "hosts.json"), "--context", "hosts", "--create-layer")
        show(f"{size / 1e6:.0f} MB through a context", seconds=seconds, MB=server.megabytes())


def run(bench: Bench) -> None:
    for times in (1, 10):
        ansible(bench, bench.size // 20 * times)
        context(bench, bench.size * 29 // 20 * times)
