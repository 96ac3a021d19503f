"""Imports, exports and durable writes, through the command line with its default settings.

    python -m benchmarks.writes [--large ROWS]

Needs Linux, `wrk` and `taskset`. Ratings and events are generated in no order, the hardest for a
database, and the live writes go to random users and items of them, beside a trained model.
It runs on the embedded database, in a temporary home.
"""

import argparse
import http.client
import json
import os
import random
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import DDCF, apart, cost, environment

ROWS = 1_000_000
RATINGS_PER_USER = 145  # As in MovieLens 20M.
USERS, ITEMS = ROWS // RATINGS_PER_USER, 3_700
SECONDS = 5
KINDS = ["view"] * 6 + ["click", "click", "cart", "purchase"]
PUTS = f"""
request = function()
  local path = "/users/" .. math.random({USERS}) .. "/ratings/" .. math.random({ITEMS})
  return wrk.format("PUT", path, {{["Content-Type"] = "application/json"}},
    '{{"rating": ' .. math.random(5) .. '}}')
end
"""


def generate(path: Path, sort: str, rows: int, items: int) -> None:
    import numpy as np
    import pyarrow.csv

    rng = np.random.default_rng(0)
    columns = {
        "user_id": rng.integers(1, rows // RATINGS_PER_USER + 1, rows),
        "item_id": rng.integers(1, items + 1, rows),
        **({"rating": rng.integers(1, 6, rows)} if sort == "ratings" else {"kind": rng.choice(KINDS, rows)}),
        "timestamp": rng.integers(10**9, 16 * 10**8, rows),
    }
    pyarrow.csv.write_csv(pyarrow.table(columns), path)


def generated(folder: Path, sort: str, rows: int = ROWS, items: int = ITEMS) -> Path:
    apart(generate, path := folder / f"{sort}-{rows}.csv", sort, rows, items)
    return path


def measure(label: str, home: Path, *arguments: str | Path) -> None:
    print(f"{label:<44}{cost(home, *DDCF, *arguments)}", flush=True)


@contextmanager
def serving(home: Path, core: int) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["taskset", "-c", str(core), *DDCF, "serve", "--port", str(port)]
    with subprocess.Popen(command, env=environment(home), stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError):
                    if call(port, "GET", "/readyz")[0] == 200:
                        break
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def call(port: int, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        return reply.status, reply.read()


def single_writes(port: int, core: int, script: Path) -> None:
    script.write_text(PUTS)
    load = ["wrk", "-t1", "-c32", f"-d{SECONDS}s", "--latency", f"-s{script}", f"http://127.0.0.1:{port}"]
    report = subprocess.check_output(["taskset", "-c", str(core), *load], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"some writes failed:\n{report}")
    [(p99, rate)] = re.findall(r"99%\s+(\S+).*Requests/sec:\s+(\S+)", report, re.DOTALL)
    print(f"{'single ratings, 32 clients':<44}{float(rate):8,.0f} /s, p99 {p99}", flush=True)


def bulk_writes(port: int, sort: str, size: int, total: int = 200_000, clients: int = 4) -> None:
    rng = random.Random(size)

    def row() -> dict[str, object]:
        pair = {"user_id": str(rng.randint(1, USERS)), "item_id": str(rng.randint(1, ITEMS))}
        event = {"kind": rng.choice(KINDS), "timestamp": time.time()}
        return {**pair, **({"rating": rng.randint(1, 5)} if sort == "ratings" else event)}

    bodies = [json.dumps({sort: [row() for _ in range(size)]}) for _ in range(total // size)]
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        replies = list(pool.map(lambda body: call(port, "POST", f"/{sort}", body.encode()), bodies))
    rate = total / (time.perf_counter() - started)
    if failed := [reply for reply in replies if reply[0] >= 300]:
        sys.exit(f"some writes failed: {failed[0]}")
    print(f"{f'{sort} in requests of {size:,}, {clients} clients':<44}{rate:8,.0f} /s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--large", type=int, default=20 * ROWS, help="rows of the large import; 0 skips it")
    large = parser.parse_args().large
    cores = sorted(os.sched_getaffinity(0))
    with TemporaryDirectory() as name:
        folder = Path(name)
        for sort in ("events", "ratings"):
            home, file = folder / sort, generated(folder, sort)
            measure(f"import {ROWS:,} {sort}", home, "import", file)
            measure("import them again", home, "import", file)
            measure("export them", home, "export", folder / "export")
            subprocess.run([*DDCF, "train"], env=environment(home), check=True, capture_output=True)
            measure("back them up, with the model", home, "backup", folder / "backup")
            measure("restore them", folder / f"restored {sort}", "restore", folder / "backup")
            if sort == "ratings":
                for output in ("lists.csv", "lists.parquet"):
                    measure(
                        f"recommend for {USERS:,} users, {output}", home, "recommend", "-o", folder / output
                    )
            with serving(home, cores[0]) as port:
                if sort == "ratings":
                    single_writes(port, cores[-1], folder / "puts.lua")
                for size in (1_000, 10_000):
                    bulk_writes(port, sort, size)
        if large:
            file = generated(folder, "ratings", large, 27_000)
            measure(f"import {large:,} ratings", folder / "large", "import", file)


if __name__ == "__main__":
    main()
