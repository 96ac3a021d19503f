"""Models with different items, met through ids alone, as the service would load and ask them."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.catalogue import Catalogue
from ddcf_core.model.tables import Model
from ddcf_core.profiles import fold_in
from ddcf_core.ratings import History
from ddcf_core.recommender import Ask, Recommender
from ddcf_core.records.events import GUEST, Activity, Log, News
from ddcf_core.records.items import Item
from training.evaluation.metrics import ndcg_of
from training.evaluation.replay import visits_of
from training.logs import interested, news_of, rated

MOST_VISITS = 1000
MOST_USERS, PAIRS_OF_EACH = 600, 5
LONGEST_HISTORY = 20_000  # rows
USERS_AT_A_TIME = 50
TOLD_LATE = 2**62  # A revision that moves no mark's time.


class Visit(NamedTuple):
    start: float
    history: History
    wanted: set[str]


def seen_until(model: Model) -> float:
    """The time of the last thing that it learned from. Format 1 kept no clock."""
    return model.scoring.clock.now or model.manifest.created_at.timestamp()


def duel(log: Log, items: Sequence[Item], trial: Model, active: Model) -> Floats:
    """NDCG@10 [trial and active, visits] on the visits that came after both had learned.

    The trial is the staler one, so items that the active model alone has learned are left out for both.
    """
    unfair = active.item_index.keys() - trial.item_index.keys()
    visits = [*_visits_after(log, max(seen_until(trial), seen_until(active)), active, unfair)]
    if not visits:
        return np.zeros((2, 0))
    items = [item._replace(hidden=item.id in unfair) for item in items]
    told, marks = news_of(log, min(seen_until(trial), seen_until(active)))
    gains = np.zeros((2, len(visits)))
    for row, model in enumerate((trial, active)):
        recommender = Recommender(catalogue := Catalogue(model))
        catalogue.apply(TOLD_LATE, items)
        heard = told.searchsorted(seen_until(model), "right")
        for column, visit in enumerate(visits):
            if (until := told.searchsorted(visit.start)) > heard:
                moved, heard = marks.take(slice(heard, until)), until
                ids = [log.item_ids[at] for at in moved.items.tolist()]
                catalogue.hear([(TOLD_LATE, News(ids, moved.times, moved.ratings, moved.signs))])
            [listing] = recommender.rank(recommender.plan_all([Ask(history=visit.history)]))
            gains[row, column] = ndcg_of(
                listing.items, {catalogue.positions.get(i, -1) for i in visit.wanted}
            )
    return gains


def fits(log: Log, rows: Mask, model: Model) -> Floats:
    """How well the items in these rows suit their users, for each of some users. Chance is 0.5.

    A few such items are hidden from each user. An item's fit is the share of the other users for whom the
    model scores it lower, so popularity has no say.
    """
    rng, positions = np.random.default_rng(0), np.array([model.item_index.get(i, -1) for i in log.item_ids])
    rows = rows & _liked(log, model) & (positions[log.items] >= 0)
    hidden, had, histories = [], [], []
    for user in rng.permutation(np.unique(log.users[rows])).tolist():
        own = _rows_of(log, user)
        known = np.unique(log.items[own][positions[log.items[own]] >= 0])
        if len(known) > 1:
            most = min(PAIRS_OF_EACH, len(known) // 2)
            chosen = rng.permutation(np.unique(log.items[own[rows[own]]]))[:most]
            hidden.append(positions[chosen])
            had.append(positions[np.setdiff1d(known, chosen)])
            histories.append(_history(log, own[~np.isin(log.items[own], chosen)]))
        if len(histories) == MOST_USERS:
            break
    if len(histories) < 2:
        return np.zeros(0)
    columns, parts = np.unique(np.concatenate(hidden)), []
    for some in chunked(histories, USERS_AT_A_TIME):
        placed = [profile.placed(model.positions) for profile in fold_in(model, some)]
        parts.append(model.scene.scores(placed, [None] * len(placed))[:, columns])
    scores = np.concatenate(parts)
    scores[[np.isin(columns, theirs) for theirs in had]] = np.nan
    scores -= np.nanmean(scores, axis=1, keepdims=True)
    scores /= np.nanstd(scores, axis=1, keepdims=True) + 1e-9

    def fit(user: int) -> float:
        theirs = scores[:, columns.searchsorted(hidden[user])]
        return float(np.nanmean(np.sign(theirs[user] - theirs)) + 1) / 2

    return np.array([*map(fit, range(len(hidden)))])


def _visits_after(log: Log, horizon: float, model: Model, unwanted: Container[str]) -> Iterator[Visit]:
    rows = np.flatnonzero((log.lasts > horizon) & _liked(log, model))
    users, starts, visit_of = visits_of(log.users[rows], log.lasts[rows])
    chosen = np.random.default_rng(0).permutation(len(starts))[:MOST_VISITS]
    for visit in chosen[np.argsort(starts[chosen], kind="stable")].tolist():
        taken = (log.item_ids[item] for item in log.items[rows[visit_of == visit]].tolist())
        if wanted := {item for item in taken if item not in unwanted}:
            own = _rows_of(log, users[visit])
            yield Visit(starts[visit], _history(log, own[log.lasts[own] < starts[visit]]), wanted)


def _liked(log: Log, model: Model) -> Mask:
    """The rows in which a known user shows interest."""
    return np.asarray(
        interested(log) & (log.users != GUEST) & (~rated(log) | (log.amounts >= model.scale.like))
    )


def _rows_of(log: Log, user: int) -> Ints:
    return np.arange(*log.users.searchsorted(np.array([user, user + 1], log.users.dtype)))[:LONGEST_HISTORY]


def _history(log: Log, rows: Ints) -> History:
    own = log.take(rows)
    stars, done = own.take(rated(own)), own.take(~rated(own))
    rated_ids, done_ids = ([log.item_ids[at] for at in part.items.tolist()] for part in (stars, done))
    columns = (column.tolist() for column in (done.days, done.amounts, done.firsts, done.lasts))
    activity = Activity(done_ids, [log.kinds[at] for at in done.kind.tolist()], *columns)
    return History(rated_ids, stars.amounts.tolist(), stars.lasts.tolist(), None, activity)
