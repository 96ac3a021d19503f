"""Learning from what people do: `python -m benchmarks.events replay|kinds|manners DATA`."""

import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.datasets import data_argument, heading, ratings_of, row
from ddcf_core.catalogue import Catalogue
from ddcf_core.ratings import History
from ddcf_core.recommender import Recommender
from ddcf_core.records.events import Activity, Event, Log
from ddcf_core.records.interests import Kind
from ddcf_core.records.items import Item
from training.blend import history, replayed
from training.config import Config
from training.dataset import Dataset, pairs_of
from training.evaluation.judging import PEERS, judge
from training.evaluation.replay import Replay, cut_of
from training.evaluation.splits import Split
from training.files import Files
from training.kinds import weighed
from training.pipeline import TUNED, learn, relearn, train_model

LOGS = {  # with their item files
    "online-retail": (["log.csv"], ["items.csv"]),
    "deskdrop": (["log.csv"], []),
    "ml-latest-small": (["ratings.csv"], ["movies.csv"]),
    "ml-100k": (["u.data"], []),
    "steam": (["game_purchase.dat", "game_play.dat"], []),
}
ABLATED = ("preference", "neighbours", "sequels", "taste", "popularity", "trends", "repeats", "text")


def read(data: Path, name: str) -> tuple[Log, list[Item]]:
    logs, items = ([data / name / file for file in files] for files in LOGS[name])
    files = Files(logs, items)
    return files.log(), [Item(edit.id).edited(edit) for edit in files.items()]


@click.group()
def main() -> None:
    pass


@main.command()
@data_argument
@click.argument("sets", nargs=-1)
def replay(data: Path, sets: tuple[str, ...]) -> None:
    """As `ddcf evaluate --replay`, and again with the blends fitted without each signal."""
    heading(["Log", "Visits", "DDCF", *PEERS, "× the best", *(f"without {name}" for name in ABLATED)])
    for name in sets or [*LOGS][:-1]:
        (log, items), config = read(data, name), Config()
        cut = cut_of(log) or 0
        past = log.take(log.lasts < cut)
        inner = cut_of(past) or 0
        older = weighed(past.take(past.lasts < inner), config, items)
        trial = learn(older, older.hold_out(older.ordered, 0), config, last_pass=False)
        blends = replayed.variants(
            trial, [*replayed.samples_of(trial, Replay.of(past, inner, older)).values()]
        )
        dataset = Dataset.of(past, older.kinds, items)
        model = relearn(dataset, blends["ddcf"], config)
        models = {
            label: history.with_usual_weights(
                model.with_scoring(**{key: getattr(each.scoring, key) for key in TUNED})
            )
            for label, each in blends.items()
        }
        for mode, judgement in judge(Replay.of(log, cut, dataset), models).items():
            ndcg = judgement["ndcg"]
            ours, theirs = ndcg["ddcf"], [ndcg.get(peer, 0.0) for peer in PEERS]
            losses = [
                f"{ndcg[key] / ours - 1:+.1%}" if (key := f"without {signal}") in ndcg else ""
                for signal in ABLATED
            ]
            row(f"{name}, {mode}", judgement["visits"], ours, *theirs, f"{ours / max(theirs):.2f}", *losses)


@main.command()
@data_argument
@click.option("--splits", default=3)
def kinds(data: Path, splits: int) -> None:
    """NDCG@10 on a random 30% of each user's items, with the events of the rest weighed in three ways."""

    def quality(split: Split, worths: dict[str, Kind]) -> float:
        whole = split.dataset
        log = whole.log.take(np.array([kind in worths for kind in whole.log.kinds])[whole.log.kind])
        histories = pairs_of(log, whole.scale, worths).histories(len(whole.user_ids), len(whole.item_ids))
        dataset = replace(whole, histories=histories, kinds=worths, log=log)
        model = learn(dataset, dataset.hold_out(False, split.seed), Config(seed=split.seed), last_pass=True)
        return split.test.ndcg(replace(split.test, known=histories.rows(split.test.users)).lists(model))

    heading(["Log", "Learned", "All alike", "The strongest kind alone", "Which is"])
    for name in ("deskdrop", "steam"):
        log, figures = read(data, name)[0], []
        for split in (Split.of(log, False, seed) for seed in range(splits)):
            learned = dict(split.dataset.kinds)
            strongest = max(learned, key=lambda kind: learned[kind].weight)
            ways = learned, dict.fromkeys(learned, Kind(1)), {strongest: Kind(1)}
            figures.append([quality(split, worths) for worths in ways])
        row(name, *np.mean(figures, axis=0).tolist(), strongest)


@main.command()
@data_argument
def manners(data: Path) -> None:
    """Whether a dislike drives an item's nearest away, and whether a best seller brings up rare junk."""

    def top(door: Recommender, **ask: object) -> list[str]:
        return [item["item_id"] for item in door.recommend(None, **ask)["items"]]

    heading(["After the lowest rating for their top item", "Fewer of its ten nearest", "More", "None before"])
    for name in ("ml-100k", "ml-1m", "yahoo-r3"):
        log = ratings_of(data, name)
        door, counts = Recommender(Catalogue(train_model(log, Config()))), []
        for user in np.random.default_rng(0).permutation(len(log.user_ids))[:500]:
            own = log.take(log.users == user)
            items, values, times = [log.item_ids[item] for item in own.items], [*own.amounts], [*own.lasts]
            before = top(door, history=History(items, values, times))
            after = top(
                door,
                history=History([*items, before[0]], [*values, door.model.scale.low], [*times, time.time()]),
            )
            nearest = {*top(door, similar_to=before[0], exclude=items)}
            counts.append([len(nearest & {*listed}) for listed in (before, after)])
        had, has = np.array(counts).T
        row(name, *(f"{share.mean():.1%}" for share in (has < had, has > had, had == 0)))

    log, catalogue = read(data, "online-retail")
    model = train_model(log, Config(), catalogue=catalogue)
    door, rare = (
        Recommender(Catalogue(model)),
        {item for item, at in model.item_index.items() if model.tables.counts[at] <= 5},
    )
    visitors = (
        History((), (), activity=Activity.of([Event(None, item, "purchase")]))
        for item in model.item_ids[:100]
    )
    junk = sum(not rare.isdisjoint(top(door, history=visitor)) for visitor in visitors)
    print(f"\nFor {junk} of online-retail's 100 best sellers, a list holds an item of up to five buyers.")


if __name__ == "__main__":
    main()
