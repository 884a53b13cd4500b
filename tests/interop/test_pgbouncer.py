"""Behind PgBouncer the server either works, or says at its start which setting it needs."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import BINARY, Server, free_port, is_listening, postgres_database, running, wait_for

IGNORE = "ignore_startup_parameters = extra_float_digits, options"


@contextmanager
def pooled(*settings):
    with postgres_database() as database, tempfile.TemporaryDirectory() as folder:
        real, port, file = urlsplit(database), free_port(), Path(folder, "pgbouncer.ini")
        lines = [
            "[databases]",
            f"pooled = host={real.hostname} port={real.port} user={real.username} dbname={real.path[1:]}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {port}",
            "unix_socket_dir =",
            "auth_type = any",
            "default_pool_size = 30",
        ]
        file.write_text("\n".join([*lines, *settings, ""]))
        # PgBouncer refuses to run as root.
        user = ["--user", "nobody"] if os.getuid() == 0 else []
        with running("/usr/sbin/pgbouncer", "--quiet", *user, file):
            wait_for(lambda: is_listening(port))
            yield f"postgres://{real.username}@127.0.0.1:{port}/pooled"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [(["pool_mode = session"], IGNORE), (["pool_mode = transaction", IGNORE], "set pool_mode = session")],
)
def test_the_server_names_the_setting_that_it_needs(settings, advice):
    version = subprocess.check_output(["/usr/sbin/pgbouncer", "--version"], text=True).split()[1]
    if tuple(map(int, version.split(".")[:2])) >= (1, 21) and IGNORE in settings:
        settings = [*settings, "max_prepared_statements = 0"]
    with pooled(*settings) as database:
        command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--database", database]
        assert advice in subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stderr


def test_it_works_in_session_mode(spawn):
    with pooled("pool_mode = session", IGNORE) as database:
        url = spawn(BINARY, "serve", "--demo", "--listen", "127.0.0.1:0", "--database", database)
        assert Server(url.removesuffix("/graphql")).count("cis") == 19
