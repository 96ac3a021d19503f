"""`ddcf serve`."""

from __future__ import annotations

import os
import signal
import socket
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TYPE_CHECKING, Any

import click

from app.limits import SHUTDOWN_SECONDS
from app.settings import Settings
from ddcf_core.errors import DDCFError, InputError

if TYPE_CHECKING:
    from uvicorn import Config

METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs DDCF_API_KEY.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="One for each core."
)
def serve(host: str, port: int, workers: int) -> None:
    """Serve recommendations over HTTP."""
    run(Settings.from_environment(), host, port, workers)


def run(settings: Settings, host: str = "127.0.0.1", port: int = 8000, workers: int = 1) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests under way."""
    # Before NumPy loads. A worker is one core's work: more threads would only spin against the others.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in (METRICS_FOLDER, METRICS_FOLDER.lower()):  # Before prometheus_client loads: it is another's.
        os.environ.pop(name, None)
    import logging.config

    import uvicorn

    from app.http.connections import HttpProtocol
    from app.logs import LOG_CONFIG, log

    _check(settings, host, port)
    logging.config.dictConfig(LOG_CONFIG)
    os.environ["PYTHONSAFEPATH"] = "1"  # No module in the current folder may pass for one of a worker's.
    settings.to_environment()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Being stopped is no failure.
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    log.info("Starting", extra={"address": address, "workers": workers, "home": settings.home})
    config = uvicorn.Config(
        f"{__name__}:{worker.__name__}",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        lifespan="on",
        http=HttpProtocol,
        ws="none",
        log_config=LOG_CONFIG,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with suppress(KeyboardInterrupt):
        if not (_serve_alone if workers == 1 else _supervise)(config):
            raise DDCFError("The server could not start. The log above has the cause.")


def _serve_alone(config: Config) -> bool:
    """Serve in this process. Says whether it started."""
    from uvicorn import Server

    (server := Server(config)).run()
    return server.started


def _supervise(config: Config) -> bool:
    """Keep the workers running. Says whether they started, which `uvicorn.run` does not."""
    from uvicorn.config import STARTUP_FAILURE
    from uvicorn.supervisors import Multiprocess

    with TemporaryDirectory(prefix="ddcf-") as os.environ[METRICS_FOLDER], config.bind_socket() as listener:
        os.environ["DDCF_SCRATCH"] = os.environ[METRICS_FOLDER]
        (supervisor := Multiprocess(config, [listener])).run()
    return all(process.exitcode != STARTUP_FAILURE for process in supervisor.processes)


def worker() -> Any:
    """The application, in each worker's process."""
    from multiprocessing import parent_process

    from uvicorn.config import STARTUP_FAILURE

    from app.logs import log

    def stop_after(parent: Any) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if parent := parent_process():  # Even after `kill -9` of the parent, no worker may keep the port.
        Thread(target=stop_after, args=[parent], daemon=True).start()
    # Numba loads SciPy's linear algebra wherever it is installed. Serving never uses it, and it is large.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    try:
        from app.main import create_app

        return create_app(Settings.from_environment())
    except Exception:  # With any other status, the worker would be started again and again.
        log.exception("A worker could not start")
        sys.exit(STARTUP_FAILURE)


def _check(settings: Settings, host: str, port: int) -> None:
    """Find here, where a message is possible, what would make a worker die with a traceback."""
    from app.http.keys import is_loopback
    from ddcf_core.db import Store

    if not (settings.api_key or settings.read_key or is_loopback(host)):
        raise InputError(
            f"Serving on {host!r} without a key would let anyone read and change the data. "
            "Set DDCF_API_KEY, for example to the output of `openssl rand -hex 24`, or use 127.0.0.1."
        )
    if settings.read_key and settings.read_key == settings.api_key:
        raise InputError("DDCF_READ_KEY equals DDCF_API_KEY, so it could write. Give it a value of its own.")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(
            f"Cannot listen on {host}:{port} ({cause}). Choose another --port or --host."
        ) from None
    if settings.redis_url:
        import asyncio

        from app.serving.shared_cache import check

        asyncio.run(check(settings.redis_url))
    Store.open(settings.home, settings.database_url).close()
