"""What the intents are worth, on MovieLens 1M: `python -m benchmarks.intents DATA`."""

from pathlib import Path

import click
import numpy as np

from benchmarks import ials
from benchmarks.datasets import data_argument, genres_of_ml_1m, heading, ratings_of, row
from ddcf_core.arrays import Floats, Ints
from ddcf_core.lists.query import Query
from ddcf_core.model.tables import Model
from ddcf_core.records.events import Log
from ddcf_core.strategies import recommend
from training.config import Config
from training.evaluation.baselines import tuned_ease
from training.evaluation.metrics import padded, ranking_metrics
from training.evaluation.splits import Split
from training.pipeline import train_model


def steering(model: Model, split: Split) -> None:
    """Each user asks for the channel of one held-out like; only likes in that channel are hits."""
    test, rng = split.test, np.random.default_rng(0)
    channel_of = np.append(model.item_intents, -1)[np.minimum(test.wanted.items, len(model.item_ids))]
    asked = channel_of[test.wanted.starts[:-1] + rng.integers(test.wanted.lengths)].clip(0)
    wanted = test.wanted.where(channel_of == asked[test.wanted.users])
    queries = [
        Query(profile, {int(asked[user]): 1.0}, excluded=test.excluded.items_of(user))
        for user, profile in enumerate(test.profiles(model))
    ]

    def within(rows: Ints, scores: Floats) -> Floats:
        return np.where(model.item_intents == asked[rows, None], scores, -np.inf)

    ease, judged = tuned_ease(split), np.flatnonzero(wanted.lengths)
    heading(["Single-intent list", "NDCG@10 within the channel"])
    for name, lists in {
        "DDCF": padded(listing.items for listing in recommend(model, queries)),
        "EASE, filtered to the channel": test.lists_by(lambda rows: within(rows, ease(rows))),
        "The channel's most liked items": test.lists_by(lambda rows: within(rows, model.tables.likes)),
    }.items():
        row(name, ranking_metrics(lists[judged], wanted.rows(judged))["ndcg@10"])


def diversity(model: Model, split: Split) -> None:
    heading(["diversity", "NDCG@10", "Intents in a list of ten"])
    for level in (0, 0.25, 0.5, 0.75, 1):
        lists = split.test.lists(model, diversity=level)
        distinct = np.mean([len(set(intents)) for intents in model.item_intents[lists]])
        row(str(level), split.test.ndcg(lists), f"{distinct:.1f}")


def similar_items(model: Model, split: Split, genres: Floats) -> None:
    """For the 2,000 most rated items."""
    anchors = np.arange(2000)
    factors = ials.tuned_factors(split)[1]
    factors = factors / (np.linalg.norm(factors, axis=1, keepdims=True) + 1e-12)
    cosines = factors[anchors] @ factors.T
    cosines[anchors, anchors] = -1
    heading(["Ten most similar items", "Genre Jaccard", "Places with under 20 ratings"])
    for name, lists in {
        "DDCF": padded(
            found.items for found in recommend(model, [Query(similar_to=int(a)) for a in anchors])
        ),
        "iALS, cosine of the item factors": np.argsort(-cosines, axis=1)[:, :10],
    }.items():
        own, theirs = genres[anchors, None], genres[lists]
        jaccard = np.minimum(own, theirs).sum(axis=2) / np.maximum(own, theirs).sum(axis=2)
        row(name, f"{jaccard.mean():.3f}", f"{(model.tables.counts[lists] < 20).mean():.1%}")


def channels(ratings: Log, genres: dict[str, set[str]]) -> None:
    """Section 4.5's co-occurrence rate, and how many items keep their intent through a retraining."""

    def share_a_genre(model: Model, groups: list[Ints]) -> str:
        table = genre_table(model, genres)
        shared = sum(np.count_nonzero(table[group] @ table[group].T) - len(group) for group in groups)
        return f"{shared / sum(len(group) * (len(group) - 1) for group in groups):.1%}"

    heading(["Model", "Channels in use", "Pairs in a channel that share a genre"])
    for name, config in {
        "default": Config(),
        "default without `responsibilities`": Config(responsibilities=False),
        "paper": Config.of("paper"),
    }.items():
        model = train_model(ratings, config)
        in_use = f"{model.manifest.metrics['channels_in_use']:.1f} of {model.channels}"
        row(name, in_use, share_a_genre(model, model.members))
    row("any two items", "", share_a_genre(model, [np.arange(len(model.item_ids))]))

    before = train_model(ratings.take(ratings.users % 6 > 0), Config(seed=1))
    after = train_model(ratings, Config(seed=2), before)
    earlier = before.item_intents[[before.item_index[item] for item in after.item_ids[:1000]]]
    kept = np.mean(earlier == after.item_intents[:1000])
    print(f"\nOf the 1,000 most rated items, {kept:.1%} kept their intent.")


def genre_table(model: Model, genres: dict[str, set[str]]) -> Floats:
    names = sorted(set().union(*genres.values()))
    return np.array([[name in genres[item] for name in names] for item in model.item_ids], np.float32)


@click.command()
@data_argument
def main(data: Path) -> None:
    ratings, genres = ratings_of(data, "ml-1m"), genres_of_ml_1m(data)
    split = Split.of(ratings, by_time=False, seed=0)
    model = split.learn(Config())
    steering(model, split)
    diversity(model, split)
    similar_items(model, split, genre_table(model, genres))
    channels(ratings, genres)


if __name__ == "__main__":
    main()
