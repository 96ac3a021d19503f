"""Ranking quality: `python -m benchmarks.ranking peers|parts|departures|paper DATA`."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from benchmarks import ials
from benchmarks.datasets import FILES, TIMED, data_argument, heading, ratings_of, row
from training.config import PRESETS, Config
from training.evaluation.baselines import MULTI_VAE, best_ease, popularity
from training.evaluation.comparison import BASELINES, Method, evaluate, learned
from training.evaluation.splits import Split

T = TypeVar("T")

CASES = [(name, False) for name in FILES] + [(name, True) for name in TIMED]
DEPARTURES = (
    "responsibilities",
    "freeze_intents",
    "context",
    "masked_targets",
    "svd_start",
    "item_bias",
    "contrast_weight",
    "neighbours",
    "taste_factors",
    "fit_blend",
    "recency",
    "order",
)
NO_LINKS: dict[str, Any] = {"neighbours": 0, "taste_factors": 0, "fit_blend": False}
# A preference network that starts from nothing and never learns scores by popularity alone.
NO_NETWORKS: dict[str, Any] = {"preference_weight": 0, "svd_start": False, "epochs": 1, "taste_factors": 0}
PARTS: dict[str, Method] = {
    "Networks": learned(Config(**NO_LINKS)),
    "Networks, untailored": learned(Config(**NO_LINKS, context=1)),
    "Links": learned(Config(**NO_NETWORKS)),
    "Both": learned(Config()),
    "Both, untailored": learned(Config(context=1)),
}


def label(name: str, by_time: bool) -> str:
    return name + ", by time" * by_time


def splits_of(data: Path, sets: tuple[str, ...]) -> Iterator[tuple[str, Split]]:
    """The labelled cases of the named sets, or of all."""
    for name, by_time in CASES:
        if name in (sets or FILES):
            yield label(name, by_time), Split.of(ratings_of(data, name), by_time, seed=0)


def timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


sets_argument = click.argument("sets", nargs=-1, type=click.Choice(list(FILES)))


@click.group()
def main() -> None:
    pass


@main.command()
@data_argument
@sets_argument
def peers(data: Path, sets: tuple[str, ...]) -> None:
    """NDCG@10 of the default preset beside tuned EASE and tuned iALS, on one split, and what a fit costs."""
    heading(["Data", "DDCF", "EASE", "iALS", "Popularity", "× the better peer", "CPU seconds of each fit"])
    for name, split in splits_of(data, sets):
        test, ease, settings = split.test, best_ease(split), ials.best_settings(split)
        model, our_seconds = timed(split.learn, Config())
        weights, ease_seconds = timed(ease.weights, split.dataset, split.known)
        factors, ials_seconds = timed(ials.factors, split, split.known, settings)
        ours, *theirs = map(
            test.ndcg,
            [
                test.lists(model),
                test.lists_by(ease.scorer(split.dataset, test.known, weights)),
                ials.lists(test, *factors),
                popularity(split),
            ],
        )
        seconds = f"{our_seconds:.1f}, {ease_seconds:.1f}, {ials_seconds:.1f}"
        row(name, ours, *theirs, f"{ours / max(theirs):.3f}", seconds)


@main.command()
@data_argument
@sets_argument
def parts(data: Path, sets: tuple[str, ...]) -> None:
    """NDCG@10 of the default preset's networks and links, apart and together."""
    heading(["Data", *PARTS])
    for name, split in splits_of(data, sets):
        row(name, *(split.test.ndcg(method(split)) for method in PARTS.values()))


@main.command()
@data_argument
def departures(data: Path) -> None:
    """How NDCG@10 and the time change when one setting of the default goes back to the paper's."""
    cases = [("yahoo-r3", False), ("ml-1m", False), ("goodbooks", False), ("ml-100k", True)]
    splits = [Split.of(ratings_of(data, name), by_time, seed=0) for name, by_time in cases]

    def scores(**settings: Any) -> list[float]:
        start = time.process_time()
        ndcgs = [split.test.ndcg(learned(Config(**settings))(split)) for split in splits]
        return [*ndcgs, time.process_time() - start]

    heading(["Setting", *(label(*case) for case in cases), "CPU seconds"])
    defaults = scores()
    row("the default", *defaults)
    for name in DEPARTURES:
        value = PRESETS["paper"][name]
        changes = (
            f"{score / default - 1:+.1%}"
            for score, default in zip(scores(**{name: value}), defaults, strict=True)
        )
        row(f"`{name} = {str(value).lower()}`", *changes)


@main.command()
@data_argument
@click.option("--splits", default=5)
def paper(data: Path, splits: int) -> None:
    """The Yahoo rows of the paper's Tables 1 to 3."""

    def on_likes(method: Method) -> Method:
        """Table 1's second setting: a method that never sees low ratings, on the same test."""

        def run(split: Split) -> Any:
            dataset = split.dataset
            liked = dataset.histories.strengths >= dataset.like_strength
            test, validation = (
                replace(part, known=part.known.likes) for part in (split.test, split.validation)
            )
            fewer = replace(dataset, histories=dataset.histories.where(liked))
            return method(
                replace(split, dataset=fewer, held=split.held[liked], test=test, validation=validation)
            )

        return run

    methods = {
        "default": learned(Config()),
        "DDCF": learned(Config.of("paper")),
        "DDCF-n": learned(Config.of("paper", intents_from_likes=True)),
        "DDCF-s": learned(Config.of("paper", contrast_weight=0)),
        "Multi-VAE+": learned(MULTI_VAE),
        "Multi-VAE+, likes only": on_likes(learned(MULTI_VAE)),
        "EASE": BASELINES["ease"],
        "EASE, likes only": on_likes(BASELINES["ease"]),
    }
    ratings = ratings_of(data, "yahoo-r3")
    results = evaluate(methods, (Split.of(ratings, False, seed) for seed in range(splits)))
    metrics = [f"{metric}@{k}" for metric in ("precision", "recall", "map", "ndcg") for k in (5, 10)]
    heading(["Method", *metrics, "spread of ndcg@10"])
    for name, scores in results.items():
        row(name, *(scores[metric]["mean"] for metric in metrics), scores["ndcg@10"]["spread"])


if __name__ == "__main__":
    main()
