"""Redis and PostgreSQL on free loopback ports, with their files in a given folder."""

import os
import secrets
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from harness.processes import Server, free_port, program


class Redis(Server):
    """It saves only when told to (`client.save()`), and a restart brings back what was saved."""

    def __init__(self, folder, *options):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url, socket_timeout=5)
        settings = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        super().__init__([program("redis-server"), *settings, *options], folder / "redis.log")

    def is_ready(self):
        with suppress(redis.RedisError):
            return self.client.ping()

    def stop(self):
        self.client.close()
        super().stop()


class Postgres(Server):
    stop_signal = signal.SIGINT  # Does not wait for clients to leave.
    password = "s3cret-of-the-tests"

    def __init__(self, folder):
        """The folder's parents must be open to all, as root has to run the server under another user."""
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb, postgres = program("initdb", *versions), program("postgres", *versions)
        options = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        (folder / "password").write_text(self.password)
        (folder / "password").chmod(0o644)
        login = ["--username=ddcf", "--auth=password", "--pwfile=password"]
        created = [initdb, "data", *login, "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(created, check=True, capture_output=True, **options)
        self.port = free_port()
        command = [postgres, "-D", "data", "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        command += ["-c", "fsync=off"]  # No test cuts the power.
        super().__init__(command, folder / "postgres.log", **options)

    def url(self, database="postgres"):
        return f"postgresql://ddcf:{self.password}@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url(), connect_timeout=2):
            return True

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def signal(self, number):
        # Each connection's process leads a group of its own.
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True).stdout
        super().signal(number)
        for child, parent in (map(int, line.split()) for line in listing.splitlines()):
            if parent == self.process.pid:
                with suppress(ProcessLookupError):
                    os.kill(child, number)
