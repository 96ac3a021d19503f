"""The index beside scoring every item: `python -m benchmarks.recall HOME`, on a large catalogue."""

import random
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.datasets import heading, row
from ddcf_core.lists.query import Query
from ddcf_core.recommender import Ask, Recommender
from ddcf_core.strategies import recommend

LISTS = 300


def queries(recommender: Recommender) -> dict[str, list[Query]]:
    """For random users and items. A filter lets a random share of the items pass."""
    model, catalogue, rng = recommender.model, recommender.catalogue, random.Random(1)
    users, items = rng.choices(model.user_ids, k=LISTS), rng.choices(model.item_ids, k=LISTS)
    pairs = [*zip(users, items, strict=True)]
    asks = {
        "Blended": [Ask(user) for user in users],
        "Single intent": [Ask(user, intent=rng.randrange(model.channels)) for user in users],
        "Places 101 to 110": [Ask(user, offset=100) for user in users],
        "Similar items": [Ask(similar_to=item) for item in items],
        "Together": [Ask(together_with=item) for item in items],
        "A user's basket": [Ask(user, basket=[item]) for user, item in pairs],
    }
    if any(catalogue.titles[:LISTS]):
        words = [catalogue.name(catalogue.position(item)).split()[-2:][0] for item in items[:10]]
        asks["Steered by a word"] = [Ask(user, q=rng.choice(words)) for user in users]
    found = {name: [plan.query for plan in recommender.plan_all(own)] for name, own in asks.items()}
    for share in (0.1, 0.02, 0.001):
        allowed = np.random.default_rng(0).random(catalogue.scene.size) < share
        found[f"A filter that {share:.1%} pass"] = [
            replace(query, allowed=allowed) for query in found["Blended"]
        ]
    return found


@click.command(help=__doc__)
@click.argument("home", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(home: Path) -> None:
    with Recommender.open(home) as recommender:
        model, exact = recommender.model, replace(recommender.catalogue.scene, indexes=None)
        heading(["List", "Of the exact ten", "In the same place", "µs", "µs for all items"])
        for name, own in queries(recommender).items():
            listings, times = [], []
            for each in own, [replace(query, scene=exact) for query in own]:
                started = time.thread_time()
                listings.append([listing.items for listing in recommend(model, each)])
                times.append(f"{(time.thread_time() - started) / LISTS * 1e6:,.0f}")
            lists = [*zip(*listings, strict=True)]
            held = np.mean([item in wanted for found, wanted in lists for item in found])
            placed = np.mean([a == b for pair in lists for a, b in zip(*pair, strict=True)])
            row(name, f"{held:.1%}", f"{placed:.1%}", *times)


if __name__ == "__main__":
    main()
