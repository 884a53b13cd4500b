"""An API and a server whose certificates OpenSSL made."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        body = b'[{"id": 1}]'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = b'{"errors": [{"message": "reached", "extensions": {"code": "INTERNAL"}}]}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def private_url(tmp_path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for command in [
        f"{request} -subj /CN=ca -keyout ca.key -out ca.pem",
        f"{request} -subj /CN=api -keyout api.key -out api.pem -CA ca.pem -CAkey ca.key {leaf}",
    ]:
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "api.pem", tmp_path / "api.key")
    api = HTTPServer(("127.0.0.1", 0), Answer)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    yield f"https://127.0.0.1:{api.server_port}"
    api.shutdown()
    api.server_close()


def test_an_integration_trusts_a_private_ca_only_if_told(server, private_url, tmp_path):
    def run(setting):
        step = "{ id: s, fetchEntities: { get: /, entity: { type: t, key: id } } }"
        file = tmp_path / "a.yaml"
        file.write_text(f"id: a\napi: {{ baseUrl: '{private_url}', retries: 0, {setting} }}\nsteps: [{step}]")
        return server.cli("run", str(file), "--create-layer")

    assert "caFile" in run("").stdout
    assert server.count("cis") == 0
    assert run(f"caFile: '{tmp_path}/ca.pem'").returncode == 0
    assert run("insecure: true").returncode == 0


def test_a_command_trusts_a_private_ca_only_if_told(server, private_url, tmp_path):
    def error(*flags):
        return server.cli("orphans", "--server", private_url, *flags).stderr

    assert "--ca-file" in error()
    assert "reached" in error("--ca-file", str(tmp_path / "ca.pem"))
    assert "reached" in error("--insecure")
