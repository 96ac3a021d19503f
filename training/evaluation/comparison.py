"""The model beside its baselines, over several splits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, pstdev

from tqdm import tqdm

from ddcf_core.arrays import Ints
from ddcf_core.errors import InputError
from ddcf_core.records.events import Log
from ddcf_core.records.items import Item
from training.config import Config
from training.dataset import Dataset
from training.evaluation import baselines
from training.evaluation.judging import Judgement, judge
from training.evaluation.replay import LEAST_VISITS, Replay, cut_of
from training.evaluation.splits import Split
from training.pipeline import train_model

Method = Callable[[Split], Ints]  # gives the test users' lists
Results = dict[str, dict[str, dict[str, float]]]  # method → metric → mean and spread


def learned(config: Config) -> Method:
    return lambda split: split.test.lists(split.learn(config))


BASELINES: dict[str, Method] = {
    "multi-vae+": learned(baselines.MULTI_VAE),
    "ease": lambda split: split.test.lists_by(baselines.tuned_ease(split)),
    "popularity": baselines.popularity,
}


def evaluate(methods: Mapping[str, Method], splits: Iterable[Split]) -> Results:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, split in enumerate(splits, 1):
        for name, method in methods.items():
            with tqdm(desc=f"Split {number}, {name}", bar_format="{desc} [{elapsed}]"):
                for metric, score in split.score(method(split)).items():
                    scores[name][metric].append(score)
    return {
        name: {
            metric: {"mean": fmean(values), "spread": pstdev(values)} for metric, values in metrics.items()
        }
        for name, metrics in scores.items()
    }


def in_replay(log: Log, config: Config, catalogue: Sequence[Item] = ()) -> dict[str, Judgement]:
    """Train once on the log's older nine tenths, as `ddcf train` would, and walk through the rest."""
    if (cut := cut_of(log)) is None:
        raise InputError(
            f"A replay needs times, and {LEAST_VISITS} visits or more in the log's newest tenth. "
            "Name their column with --time-column, or leave out --replay."
        )
    past = log.take(log.lasts < cut)
    model = train_model(past, config, catalogue=catalogue)
    return judge(Replay.of(log, cut, Dataset.of(past, model.scoring.kinds, catalogue)), {"ddcf": model})


def table(results: Results) -> str:
    """One row per metric, one column per method."""
    metrics = next(iter(results.values()))
    rows = [["", *results]] + [
        [metric, *("{mean:.4f} ± {spread:.4f}".format(**scores[metric]) for scores in results.values())]
        for metric in metrics
    ]
    return "\n".join(f"{name:<14}" + "".join(f"{cell:>18}" for cell in cells) for name, *cells in rows)
