"""Completing baskets and ranking, on a shop's newest orders: `python -m benchmarks.baskets DATA`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

import click
import numpy as np
import scipy.sparse

from benchmarks.datasets import data_argument, heading, row
from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.tables import Model
from ddcf_core.profiles import profiles_with_contacts
from ddcf_core.records.events import GUEST, Log
from ddcf_core.records.items import Item
from ddcf_core.records.times import DAY
from harness.baskets import taken_with
from training.config import Config
from training.dataset import Dataset, pairs_of
from training.evaluation.metrics import ndcg_of
from training.files import Files
from training.logs import news_of
from training.pipeline import train_model
from training.signals.neighbours import ease, gram

OTHERS = 200  # Random items that an order's own are ranked among.


class Orders(NamedTuple):
    """Oldest first."""

    items: scipy.sparse.csr_array  # ones [orders, catalogue]
    users: Ints
    times: Floats

    @classmethod
    def of(cls, log: Log) -> Self:
        log = log.take(log.kind == log.kinds.index("purchase"))
        assert log.orders is not None
        _, firsts, numbers = np.unique(log.orders, return_index=True, return_inverse=True)
        shape, order = (len(firsts), len(log.item_ids)), np.argsort(log.lasts[firsts], kind="stable")
        items = scipy.sparse.csr_array((np.ones(len(log), np.float32), (numbers, log.items)), shape)
        items.data[:] = 1
        return cls(items[order], log.users[firsts[order]], log.lasts[firsts[order]])

    def cut(self, share: float) -> float:
        return float(np.quantile(self.times, share))

    def faded(self, time: float, half_life: float) -> Floats:
        """Each order's weight at that time: none for those to come."""
        return np.asarray(np.exp2((self.times - time) / DAY / half_life) * (self.times < time), np.float32)


class Cases(NamedTuple):
    """Orders of two items or more, each with a random one hidden, and what any method may know by then."""

    baskets: scipy.sparse.csr_array
    hidden: Ints
    users: Ints
    times: Floats
    week: Floats  # [cases, catalogue] everyone's orders, with a half-life of a week
    own: Floats  # the same of the customer's own, with one of 90 days

    @classmethod
    def of(cls, orders: Orders, start: float, end: float) -> Self:
        sizes = np.diff(orders.items.indptr)
        rows = np.flatnonzero((orders.times >= start) & (orders.times < end) & (sizes > 1))
        baskets, users, times = orders.items[rows], orders.users[rows], orders.times[rows]
        places = baskets.indptr[:-1] + np.random.default_rng(0).integers(sizes[rows])
        hidden, baskets.data[places] = baskets.indices[places], 0
        baskets.eliminate_zeros()
        week = np.array([orders.faded(time, 7) @ orders.items for time in times])
        theirs = (
            orders.faded(time, 90) * (orders.users == user) * (user != GUEST)
            for user, time in zip(users, times, strict=True)
        )
        own = np.array([weights @ orders.items / (weights.sum() + 1) for weights in theirs])
        return cls(baskets, hidden, users, times, week, own)

    def gains(self, scores: Floats) -> Floats:
        """Each case's NDCG@10. Ties count against the hidden item."""
        others = np.where(self.baskets.toarray(), -np.inf, scores)
        places = (others >= scores[np.arange(len(scores)), self.hidden, None]).sum(axis=1)
        return np.asarray((places <= 10) / np.log2(places + 1))


def solved(orders: Orders, until: float, half_life: float, power: float) -> Floats:
    """The Gram matrix's lower triangle, of orders weighed by their age and a power of their size."""
    weights = orders.faded(until, half_life) * np.diff(orders.items.indptr) ** -power
    scaled = orders.items * np.sqrt(weights / weights[weights > 0].mean(), dtype=np.float32)[:, None]
    return gram(scaled.tocsr(), orders.items.shape[1])


def cosines(lower: Floats, power: float) -> Floats:
    norms = np.sqrt(lower.diagonal() + 1)
    return np.asarray(((lower + lower.T) / norms / norms[:, None]) ** power)


def peer(
    orders: Orders, known: Cases, cases: Cases, links: Callable[[Floats, float], Floats], values: list[float]
) -> list[Floats]:
    """A peer's scores alone, with live trends, and with the customer's history too. Tuned on `known`."""

    def linked(own: Cases, half_life: float, power: float, value: float) -> Floats:
        return np.asarray(own.baskets @ links(solved(orders, own.times[0], half_life, power), value))

    def informed(own: Cases, scores: Floats, trend: float = 0, history: float = 0) -> Floats:
        before = orders.faded(own.times[0], 90) @ orders.items
        return np.asarray(scores * ((own.week + 1) / (before + 8)) ** trend * (1 + history * own.own**0.5))

    def best(tried: Iterable[tuple[float, ...]], scores: Callable[..., Floats]) -> tuple[float, ...]:
        return max(tried, key=lambda settings: known.gains(scores(known, *settings)).mean())

    settings = best(product((60, 240, np.inf), (0.0, 0.5), values), linked)
    tuning, scores = linked(known, *settings), linked(cases, *settings)
    trend = best(product((0, 0.1, 0.2, 0.3, 0.5)), lambda own, *more: informed(own, tuning, *more))
    both = best(product(trend, (0, 1, 2, 4, 8)), lambda own, *more: informed(own, tuning, *more))
    return [scores, informed(cases, scores, *trend), informed(cases, scores, *both)]


def walk(model: Model, log: Log, cases: Cases, cut: float) -> Iterator[tuple[Floats, ...]]:
    """For each case, as the service would score it: the basket alone, with its owner, and the owner alone."""
    (told, news), scene = news_of(log), model.scene
    heard = int(told.searchsorted(cut))
    for number, (user, time) in enumerate(zip(cases.users, cases.times, strict=True)):
        if (until := int(told.searchsorted(time))) > heard:
            scene, heard = scene.heard(news.take(slice(heard, until))), until
        basket, personal = cases.baskets[[number]].indices.tolist(), None
        if user != GUEST and len(past := log.take(np.flatnonzero((log.users == user) & (log.lasts < time)))):
            interests = pairs_of(replace(past, users=past.users * 0), model.scale, model.scoring.kinds)
            personal = scene.scores(profiles_with_contacts(model, interests, [None]), [None])[0]
        alone = taken_with(scene, basket)
        yield alone, taken_with(scene, basket, personal), scene.popular if personal is None else personal


def completing(cases: Cases, methods: dict[str, list[Floats]], counts: Floats) -> None:
    heading(["NDCG@10", "The basket", "With live trends", "And the customer's history"])
    for name, found in methods.items():
        row(name, *(float(cases.gains(scores).mean()) for scores in found))
    ranks = np.argsort(np.argsort(-counts))

    def shares(items: Ints) -> list[str]:
        return [f"{np.mean(ranks[items] < 100):.0%}", f"{np.mean(counts[items] < 10):.1%}"]

    heading(["With live trends", "Places of the 100 best sellers", "Of items in under 10 orders"])
    row("The hidden items", *shares(cases.hidden))
    for name, found in methods.items():
        scores = np.where(cases.baskets.toarray(), -np.inf, found[1])
        row(name, *shares(np.argpartition(scores, -10)[:, -10:]))


def ranking(cases: Cases, methods: dict[str, Floats]) -> None:
    """Each order's items, shuffled among others that were ordered lately."""
    rng, gains = np.random.default_rng(0), []
    for number, hidden in enumerate(cases.hidden):
        wanted = {hidden, *cases.baskets[[number]].indices}
        others = rng.choice(np.flatnonzero(cases.week[number] > 0.1), OTHERS, replace=False)
        items = rng.permutation(np.union1d([*wanted], others))
        lists = (items[np.argsort(-scores[number, items], kind="stable")] for scores in methods.values())
        gains.append([ndcg_of(ranked.tolist(), wanted) for ranked in lists])
    heading(["NDCG@10 of `rank`", "Customers", "Guests"])
    for name, own in zip(methods, np.transpose(gains), strict=True):
        row(name, float(own[cases.users != GUEST].mean()), float(own[cases.users == GUEST].mean()))


@click.command()
@data_argument
def main(data: Path) -> None:
    files = Files([data / "online-retail" / "orders"])
    log = files.log()
    catalogue, cut = [Item(edit.id).edited(edit) for edit in files.items()], Orders.of(log).cut(0.9)
    past = log.take(log.lasts < cut)
    model = train_model(past, Config(), catalogue=catalogue)
    log = Dataset.of(past, model.scoring.kinds, catalogue).placed(log)
    orders = Orders.of(log)
    known, cases = Cases.of(orders, orders.cut(0.8), cut), Cases.of(orders, cut, np.inf)
    click.echo(f"{len(cases.hidden):,} orders, {np.mean(cases.users == GUEST):.0%} of them by guests")

    baskets = np.split(cases.baskets.indices, cases.baskets.indptr[1:-1])
    frozen = np.array([taken_with(model.scene, basket.tolist()) for basket in baskets])
    live, informed, personal = map(np.array, zip(*walk(model, log, cases, cut), strict=True))
    methods = {
        "DDCF": [frozen, live, informed],
        "EASE": peer(orders, known, cases, ease, [30, 80, 200]),
        "Co-occurrence": peer(orders, known, cases, cosines, [1, 2, 3]),
    }
    counts = orders.faded(cut, np.inf) @ orders.items
    completing(cases, methods, counts)
    ever = np.broadcast_to(counts, personal.shape)
    ranking(cases, {"DDCF": personal, "Popularity, live": cases.week, "Popularity": ever})


if __name__ == "__main__":
    main()
