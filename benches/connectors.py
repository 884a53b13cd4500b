"""The connectors `kubernetes` and `trivy` on a large cluster and on many reports, each at two sizes."""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import Bench, Json, Server, show

PACKAGES_IN_A_REPORT = 600
# A child's peak of memory starts at its parent's, so a small process starts the command, and reports on it.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def digest(number: int) -> str:
    return f"sha256:{number:064x}"


def pod(number: int, nodes: int) -> Json:
    app = number // 10
    image = f"registry.example.com/app-{app}:1.0"
    time = "2025-01-10T03:00:00Z"
    container = {
        "name": "app",
        "image": image,
        "env": [{"name": f"SETTING_{each}", "value": f"value-{each}"} for each in range(8)],
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "resources": {"limits": {"cpu": "1", "memory": "512Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
        "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "kube-api-access"}],
    }
    status = {"name": "app", "image": image, "imageID": f"registry.example.com/app-{app}@{digest(app)}", "ready": True}
    conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"app-{app}-{number}",
            "namespace": f"team-{app % 50}",
            "creationTimestamp": time,
            "labels": {"app": f"app-{app}", "pod-template-hash": "7d9f8c6b5"},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"app-{app}"}],
        },
        "spec": {"nodeName": f"node-{number % nodes}", "containers": [container], "restartPolicy": "Always"},
        "status": {
            "phase": "Running",
            "conditions": [{"type": each, "status": "True", "lastTransitionTime": time} for each in conditions],
            "containerStatuses": [status | {"state": {"running": {"startedAt": time}}}],
        },
    }


def write_cluster(folder: Path, pods: int) -> list[str]:
    nodes = pods // 40
    items: list[Json] = [{"kind": "Node", "metadata": {"name": f"node-{each}"}} for each in range(nodes)]
    for app in range(pods // 10):
        items.append({"kind": "ReplicaSet", "metadata": {"name": f"app-{app}", "namespace": f"team-{app % 50}"}})
    items += [pod(number, nodes) for number in range(pods)]
    # kubectl indents by four.
    (folder / "cluster.json").write_text(json.dumps({"kind": "List", "items": items}, indent=4))
    return ["--use=kubernetes", "--with=cluster=bench", f"--with=file={folder}"]


def report(image: int) -> Json:
    """Half of its packages are those of one of five base images, and the rest are drawn from 20,000."""
    own = random.Random(image).sample(range(20_000), PACKAGES_IN_A_REPORT // 2)
    names = [f"base{image % 5}-{each}" for each in range(PACKAGES_IN_A_REPORT // 2)] + [f"lib-{each}" for each in own]
    layer = {"Digest": digest(image), "DiffID": digest(image + 1)}
    packages = [
        {
            "Name": name,
            "Version": "1.0",
            "Identifier": {"PURL": f"pkg:deb/debian/{name}@1.0?arch=amd64"},
            "Layer": layer,
        }
        for name in names
    ]
    finding = {"InstalledVersion": "1.0", "FixedVersion": "1.1", "Severity": "HIGH", "Description": "A flaw. " * 40}
    findings = [finding | {"VulnerabilityID": f"TEST-{name}", "PkgName": name} for name in names[::20]]
    return {
        "SchemaVersion": 2,
        "ArtifactName": f"registry.example.com/app-{image}:1.0",
        "ArtifactType": "container_image",
        "Metadata": {"RepoDigests": [f"registry.example.com/app-{image}@{digest(image)}"]},
        "Results": [{"Packages": packages, "Vulnerabilities": findings}],
    }


def write_reports(folder: Path, count: int) -> list[str]:
    for image in range(count):
        (folder / f"{image}.json").write_text(json.dumps(report(image), indent=2))
    return ["--use=trivy", f"--with=file={folder}"]


def measure(server: Server, flags: list[str]) -> tuple[float, float]:
    """The seconds of a run, and the peak of the command's memory in MB."""
    command = [server.binary, "run", *flags, "--create-layer", "--server", server.url]
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", MEASURE, *command], text=True).split()
    return float(seconds), float(megabytes)


def load(bench: Bench, label: str, write: Callable[[Path, int], list[str]], size: int) -> None:
    with tempfile.TemporaryDirectory() as name, bench.server() as server:
        flags = write(Path(name), size)
        input_mb = sum(path.stat().st_size for path in Path(name).iterdir()) / 2**20
        first, command_mb = measure(server, flags)
        again, _ = measure(server, flags)
        figures = {"input_mb": input_mb, "first_s": first, "again_s": again, "command_mb": command_mb}
        show(f"{size} {label}", **figures, server_mb=server.megabytes())


def run(bench: Bench) -> None:
    for pods in [5_000, 20_000]:
        load(bench, "pods", write_cluster, pods)
    for reports in [125, 500]:
        load(bench, "reports", write_reports, reports)
