"""One history: all that a user has said of an item and done with it, as one row.

Any interest feeds the intent network, and its strength the preference network, as a rating does in the paper.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.extending import register_jitable

from ddcf_core.arrays import Floats, Ints, Mask, pair_keys
from ddcf_core.model.kernels import DOUBLES, FLOATS, INDICES, STARTS, kernel
from ddcf_core.records.events import DISLIKE, IMPRESSION, RATING, RETURN, Log
from ddcf_core.records.histories import Histories, Verdict
from ddcf_core.records.scale import WEAKEST, Scale
from ddcf_core.records.times import DAY

BUYING = re.compile(r"purchase|buy|bought|order(ed|s)?$|order.?(complet|plac)|transaction|rent")
LEAST_EVIDENCE = 0.05  # Any interest is worth more than none.
MOST_DOUBLINGS = 3  # A quantity further than this from the usual one says no more.

# What the rows of a kind are to the rules.
RATES, TAKES, BUYS, RETURNS, DISLIKES, SEES = range(6)
ROLES = {RATING: RATES, RETURN: RETURNS, DISLIKE: DISLIKES, IMPRESSION: SEES}


class Kind(NamedTuple):
    """What events of one kind are worth, where 1 is as much as the highest rating."""

    weight: float = 0.75
    gain: float = 0.0  # for each doubling of the quantity
    usual: float = 1.0  # quantity

    @staticmethod
    def doublings(quantities: Any, usual: Any) -> Any:
        return np.minimum(np.maximum(np.log2(quantities / usual), -MOST_DOUBLINGS), MOST_DOUBLINGS)


class Bond:
    """How a user stands to an item. From RETURNED on, it is never listed for them.

    Plain integers: NumPy takes microseconds over each member of an enum.
    """

    SHOWN = 0
    TAKEN = 1
    BOUGHT = 2
    RETURNED = 3
    RATED = 4
    DISLIKED = 5


class Contacts(NamedTuple):
    """What lists need of the pairs beside their strengths, all in whole numbers."""

    items: Ints
    bonds: Ints
    days: Ints  # On how many it was taken. Where it was bought, this and the next two count purchases alone.
    firsts: Ints
    lasts: Ints
    shown: Ints  # How often since it was last taken.
    liked: Ints  # 1 or 0


class Interests(NamedTuple):
    """A row for each pair of user and item, in their order."""

    users: Ints
    strengths: Floats  # in [WEAKEST, 1]; zero for an item that was only shown
    verdicts: Ints
    times: Floats
    contacts: Ints  # [fields of Contacts, pairs]

    @property
    def items(self) -> Ints:
        return self.contacts[0]  # type: ignore[no-any-return]

    def take(self, rows: Mask | Ints) -> Self:
        return type(self)._make(column[..., rows] for column in self)

    def over(self, earlier: Sequence[Self]) -> Self:
        """These, and the earlier ones of all other pairs."""
        joined = type(self)._make(np.concatenate(column, -1) for column in zip(self, *earlier, strict=True))
        keys = pair_keys(joined.users, joined.items)
        order = keys.argsort(kind="stable")
        return joined.take(order[np.diff(keys[order], prepend=-1) != 0])

    def by_user(self, users: int, items: int) -> tuple[Ints, Floats, Ints, Ints]:
        """Where each user's rows start, and their latest time; where their contacts start, and those.

        Each user's contacts are a flat [fields, pairs], without the rated ones among the first `items`.
        """
        return _by_user(self.users, self.times, np.ascontiguousarray(self.contacts), users, items)

    def histories(self, users: int, items: int) -> Histories:
        """What the networks read: each user's interests among the first `items`."""
        columns: list[Any] = [self.users, self.items, self.strengths, self.times, self.verdicts]
        if not (own := (self.items < items) & (self.strengths > 0)).all():
            columns = [column[own] for column in columns]
        return Histories.of(users, *columns)


def summed(log: Log) -> Log:
    """One row for each user, item and kind, in that order. The log must have no guests."""
    keys = _keys(log.users, log.items, log.kind, len(log.kinds))
    rows, *sums = _sums(keys, keys.argsort(), log.amounts, log.days, log.firsts, log.lasts)
    return Log(log.user_ids, log.item_ids, log.kinds, log.users[rows], log.items[rows], log.kind[rows], *sums)


@kernel(INDICES, INDICES, INDICES, types.int64)
def _keys(users: Ints, items: Ints, kind: Ints, kinds: int) -> Ints:
    keys: Ints = (users * np.int64(items.max() + 1 if len(items) else 0) + items) * kinds + kind
    return keys


@kernel(STARTS, STARTS, FLOATS, INDICES, DOUBLES, DOUBLES)
def _sums(keys: Ints, order: Ints, amounts: Floats, days: Ints, firsts: Floats, lasts: Floats) -> Any:
    """For each key: one of its rows, and the sums of them all."""
    sums = np.empty_like(amounts), np.empty_like(days), np.empty_like(firsts), np.empty_like(lasts)
    rows, count, start = np.empty_like(order), 0, 0
    while start < len(order):
        row, end = order[start], start + 1
        while end < len(order) and keys[order[end]] == keys[row]:
            end += 1
        amount, distinct, first, last = np.float64(amounts[row]), days[row], firsts[row], lasts[row]
        if end > start + 1:
            amount, distinct, last = np.float64(0), 0, -DAY
            for place in lasts[order[start:end]].argsort():
                own = order[start + place]
                amount += amounts[own]
                distinct += days[own] - (int(firsts[own] / DAY) == int(last / DAY))
                first, last = min(first, firsts[own]), lasts[own]
        rows[count], sums[0][count], sums[1][count] = row, amount, distinct
        sums[2][count], sums[3][count] = first, last
        count, start = count + 1, end
    return rows[:count], sums[0][:count], sums[1][:count], sums[2][:count], sums[3][:count]


def interests_of(
    log: Log, scale: Scale, kinds: Mapping[str, Kind], learned_until: float = np.inf
) -> Interests:
    """Fold the rows of a `summed` log. A low rating after `learned_until` counts as a rejection."""
    roles = (ROLES.get(name, BUYS if BUYING.match(name) else TAKES) for name in log.kinds)
    table = [(role, *kinds.get(name, Kind())) for name, role in zip(log.kinds, roles, strict=True)]
    strengths, verdicts = log.amounts, log.kind  # They are read only in the rows of ratings.
    if RATING in log.kinds:
        strengths, verdicts = scale.strength(log.amounts), (log.amounts >= scale.like).astype(np.int32)
        low = scale.is_low(log.amounts).nonzero()[0]
        verdicts[low] = np.where(log.lasts[low] > learned_until, Verdict.REJECTED, Verdict.LOW)
    rows = log.users, log.items, log.kind, log.amounts, log.days, log.firsts, log.lasts
    return Interests(*_pairs(*rows, strengths, verdicts, np.array(table, float).reshape(-1, 4)))


# Numba reads constants and functions, but not those of a class.
doublings = register_jitable(Kind.doublings)
SHOWN, TAKEN, BOUGHT = Bond.SHOWN, Bond.TAKEN, Bond.BOUGHT
RETURNED, RATED, DISLIKED = Bond.RETURNED, Bond.RATED, Bond.DISLIKED
NEUTRAL, LIKED, SENT_BACK, REJECTED = Verdict.NEUTRAL, Verdict.LIKED, Verdict.RETURNED, Verdict.REJECTED
FIELDS = len(Contacts._fields)


@kernel(INDICES, INDICES, INDICES, FLOATS, INDICES, DOUBLES, DOUBLES, FLOATS, INDICES, types.float64[:, ::1])
def _pairs(
    users: Ints,
    items: Ints,
    kind: Ints,
    amounts: Floats,
    days: Ints,
    firsts: Floats,
    lasts: Floats,
    rated_strengths: Floats,
    rated_verdicts: Ints,
    kinds: Floats,
) -> Any:
    """The columns of Interests. `kinds` has a row for each: its role, and the fields of its Kind."""
    starts, count = np.zeros(len(users) + 1, np.int64), 0
    for row in range(len(users)):
        count += row == 0 or items[row] != items[row - 1] or users[row] != users[row - 1]
        starts[count] = row + 1
    owners, strengths, times = np.empty(count, np.int32), np.empty(count, np.float32), np.empty(count)
    verdicts, contacts = np.empty(count, np.int8), np.empty((FIELDS, count), np.uint32)

    for pair in range(count):
        rows, rating, seen, worth = range(starts[pair], starts[pair + 1]), -1, -1, 0.0
        taken_at = bought_at = returned_at = disliked_at = -np.inf
        for row in rows:
            role = kinds[kind[row], 0]
            if role == RATES:
                rating = row
            elif role == SEES:
                seen = row
            elif role == RETURNS:
                returned_at = lasts[row]
            elif role == DISLIKES:
                disliked_at = lasts[row]
            else:
                weight, gain, usual = kinds[kind[row], 1], kinds[kind[row], 2], kinds[kind[row], 3]
                worth += weight + (gain * doublings(amounts[row], usual) if gain else 0)
                taken_at = max(taken_at, lasts[row])
                bought_at = max(bought_at, lasts[row]) if role == BUYS else bought_at

        rated_at = lasts[rating] if rating >= 0 else -np.inf
        if disliked_at >= max(rated_at, 0):
            bond, strength, verdict = DISLIKED, WEAKEST, REJECTED
        elif rating >= 0:  # A rating says more than any deed.
            bond, strength, verdict = RATED, rated_strengths[rating], rated_verdicts[rating]
        elif returned_at >= max(bought_at, 0):
            bond, strength, verdict = RETURNED, WEAKEST, SENT_BACK
        elif taken_at >= 0:
            bond, verdict = BOUGHT if bought_at >= 0 else TAKEN, LIKED
            strength = WEAKEST + (1 - WEAKEST) * min(max(worth, LEAST_EVIDENCE), 1)
        else:
            bond, strength, verdict = SHOWN, 0.0, NEUTRAL
        time = max(rated_at, taken_at, disliked_at)
        time = returned_at if time < 0 else time

        often, first, last, shown = 0, np.inf, 0.0, 0.0
        for row in rows:
            if kinds[kind[row], 0] == (BUYS if bought_at >= 0 else TAKES):
                often, first, last = max(often, days[row]), min(first, firsts[row]), max(last, lasts[row])
        first = min(first, last)
        if seen >= 0:
            # Only the first and last impression have times, so those between are taken to be evenly spread.
            share = (lasts[seen] - time) / (lasts[seen] - firsts[seen] + 1e-3)
            shown = min(np.rint(amounts[seen] * min(max(share, 0), 1)), 1e6)
            last = lasts[seen] if bond == SHOWN else last

        owners[pair], times[pair] = users[rows.start], time
        strengths[pair], verdicts[pair] = strength, verdict
        contacts[0, pair], contacts[1, pair], contacts[2, pair] = items[rows.start], bond, often
        contacts[3, pair], contacts[4, pair], contacts[5, pair] = first, last, shown
        contacts[6, pair] = verdict == LIKED
    return owners, strengths, verdicts, times, contacts


@kernel(INDICES, DOUBLES, types.Array(types.uint32, 2, "C", readonly=True), types.int64, types.int64)
def _by_user(
    users: Ints, times: Floats, contacts: Ints, count: int, items: int
) -> tuple[Ints, Floats, Ints, Ints]:
    starts, met, latest = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64), np.full(count, -1.0)
    flat, kept, row = np.empty(contacts.size, np.uint32), np.empty(len(users), np.int64), 0
    for user in range(count):
        pairs = 0
        while row < len(users) and users[row] == user:
            kept[pairs], latest[user] = row, max(latest[user], times[row])
            pairs, row = pairs + (contacts[1, row] != RATED or contacts[0, row] >= items), row + 1
        starts[user + 1], met[user + 1] = row, met[user] + FIELDS * pairs
        for field in range(FIELDS):
            for pair in range(pairs):
                flat[met[user] + field * pairs + pair] = contacts[field, kept[pair]]
    return starts, latest, met, flat
