"""A real kube-apiserver on loopback, without any node."""

import json
import os
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from conftest import call, free_port, outside, serving, wait_for


@contextmanager
def kubernetes(folder):
    tools = outside("CONDA_TOOLS") / "bin"
    etcd, peer, port = free_port(), free_port(), free_port()
    call("openssl", "genrsa", "-out", folder / "key.pem", "2048")
    (folder / "tokens.csv").write_text("test-token,admin,1,system:masters\n")
    etcd_url = f"http://127.0.0.1:{etcd}"
    etcd_flags = [f"--listen-client-urls={etcd_url}", f"--advertise-client-urls={etcd_url}"]
    etcd_flags += [f"--listen-peer-urls=http://127.0.0.1:{peer}", f"--data-dir={folder}/etcd"]
    flags = [f"--etcd-servers={etcd_url}", f"--secure-port={port}", f"--cert-dir={folder}", "--bind-address=127.0.0.1"]
    flags += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-account-issuer=test"]
    flags += [f"--service-account-{name}-file={folder}/key.pem" for name in ["key", "signing-key"]]
    flags += [f"--token-auth-file={folder}/tokens.csv", "--disable-admission-plugins=ServiceAccount"]
    config = {
        "clusters": [
            {"name": "c", "cluster": {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}}
        ],
        "users": [{"name": "u", "user": {"token": "test-token"}}],
        "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u"}}],
    }
    (folder / "config").write_text(json.dumps(config))
    variables = {"KUBECONFIG": str(folder / "config"), "KUBECACHEDIR": str(folder / "cache")}

    def kubectl(*arguments, **options):
        return call(tools / "kubectl", "--context=prod", *arguments, env=os.environ | variables, **options)

    def is_ready():
        with suppress(AssertionError):
            return kubectl("get", "namespace", "default")

    with serving(etcd, tools / "etcd", *etcd_flags), serving(port, tools / "kube-apiserver", *flags):
        wait_for(is_ready)
        yield SimpleNamespace(variables=variables, kubectl=kubectl)
