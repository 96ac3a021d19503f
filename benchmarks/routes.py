"""Every other route and command, one at a time: `python -m benchmarks.routes HOME`, on a copy of it."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.datasets import heading, row
from benchmarks.processes import DDCF, cost
from ddcf_core.artifact import load
from harness.product import Deployment

REPEATS = 15
READS = (
    "/users/{user}/recommendations?n=1000",
    "/users/{user}/recommendations?explain=true",
    "/users/{user}/recommendations?diversity=0.5",
    "/users/{user}/intents",
    "/users/{user}/ratings",
    "/users?q={user}",
    "/items/{item}",
    "/items?q=star",
    "/intents",
    "/models",
    "/metrics",
)
WRITES: tuple[tuple[str, str, Any], ...] = (
    ("PATCH", "/items/{item}", {"title": "Renamed"}),
    ("PATCH", "/intents/0", {"name": "Renamed"}),
    ("POST", "/users/{user}/intent-mix", {"weights": {"0": 1}, "save": True}),
    ("DELETE", "/items/{item}", None),
    ("DELETE", "/users/{user}", None),
)


@click.command()
@click.argument("home", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(home: Path) -> None:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        deployment = Deployment(home).copy(scratch / "home")
        heading(["Command", "Cost"])
        for command in ("--help", "models list", "export {}/export", "recommend -o {}/lists.csv"):
            row(command, cost(deployment.home, *DDCF, *(word.format(scratch) for word in command.split())))
        with deployment.store() as store:
            model = load(deployment.settings.models / store.active_model())
        visit = {"ratings": [{"item_id": item, "rating": model.scale.high} for item in model.item_ids[:20]]}
        requests = [*(("GET", path, None) for path in READS), ("POST", "/recommendations", visit), *WRITES]
        heading(["Request", "Median ms", "Slowest ms"])
        with deployment.serve() as service:
            for method, path, body in requests:
                times = []
                for user, item in zip(model.user_ids[:REPEATS], model.item_ids, strict=False):
                    start = time.perf_counter()
                    reply = service.http.request(method, path.format(user=user, item=item), json=body)
                    times.append(1000 * (time.perf_counter() - start))
                    reply.raise_for_status()
                row(f"{method} {path}", f"{median(times):.1f}", f"{max(times):.0f}")


if __name__ == "__main__":
    main()
