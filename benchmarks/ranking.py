"""Ranking quality: `python -m benchmarks.ranking peers|departures|paper DATA`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from benchmarks import ials
from benchmarks.datasets import FILES, TIMED, data_argument, heading, ratings_of, row
from training.config import PRESETS, Config
from training.evaluation.baselines import MULTI_VAE
from training.evaluation.comparison import BASELINES, Method, evaluate, learned
from training.evaluation.splits import Split

CASES = [(name, False) for name in FILES] + [(name, True) for name in TIMED]
DEPARTURES = (
    "responsibilities",
    "freeze_intents",
    "context",
    "masked_targets",
    "svd_start",
    "contrast_weight",
    "neighbours",
    "taste_factors",
    "fit_blend",
    "recency",
)


def label(name: str, by_time: bool) -> str:
    return name + ", by time" * by_time


@click.group()
def main() -> None:
    pass


@main.command()
@data_argument
@click.argument("sets", nargs=-1, type=click.Choice(list(FILES)))
def peers(data: Path, sets: tuple[str, ...]) -> None:
    """NDCG@10 of the default preset beside tuned EASE and tuned iALS, on one split."""
    methods: dict[str, Method] = {
        "ddcf": learned(Config()),
        "ease": BASELINES["ease"],
        "ials": lambda split: ials.lists(split.test, *ials.tuned_factors(split)),
        "popularity": BASELINES["popularity"],
    }
    heading(["Data", *methods, "ratio to the best peer"])
    for name, by_time in CASES:
        if name in (sets or FILES):
            split = Split.of(ratings_of(data, name), by_time, seed=0)
            ours, *theirs = (split.test.ndcg(method(split)) for method in methods.values())
            row(label(name, by_time), ours, *theirs, f"{ours / max(theirs):.3f}")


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
                replace(part, known=dataset.likes(part.known)) for part in (split.test, split.validation)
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
