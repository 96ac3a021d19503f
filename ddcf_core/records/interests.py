"""One history: all that a user has said of an item and done with it, as one row.

Any interest feeds the intent network, and its strength the preference network, as a rating does in the paper.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.clock import DAY
from ddcf_core.records.events import DISLIKE, IMPRESSION, NO_INTEREST, RATING, RETURN, Log
from ddcf_core.records.histories import Histories, Verdict
from ddcf_core.records.scale import WEAKEST, Scale

BUYING = re.compile(r"purchase|buy|bought|order(ed|s)?$|order.?(complet|plac)|transaction|rent")
LEAST_EVIDENCE = 0.05  # Any interest is worth more than none.
MOST_DOUBLINGS = 3  # A quantity further than this from the usual one says no more.


class Kind(NamedTuple):
    """What events of one kind are worth, where 1 is as much as the highest rating."""

    weight: float = 0.75
    gain: float = 0.0  # for each doubling of the quantity
    usual: float = 1.0  # quantity

    @staticmethod
    def doublings(quantities: Floats, usual: Floats | float) -> Floats:
        return np.asarray(np.log2(quantities / usual).clip(-MOST_DOUBLINGS, MOST_DOUBLINGS))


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
        return Contacts(*self.contacts).items

    def take(self, rows: Mask | Ints) -> Self:
        return type(self)._make(column[..., rows] for column in self)

    def histories(self, users: int, items: int) -> Histories:
        """What the networks read: each user's interests among the first `items`."""
        own = np.flatnonzero((self.items < items) & (self.strengths > 0))
        columns: list[Any] = [self.users, self.items, self.strengths, self.times, self.verdicts]
        return Histories.of(users, *(column[own] for column in columns))


def summed(log: Log) -> Log:
    """One row for each user, item and kind, in that order. The log must have no guests."""
    keys = (log.users.astype(np.int64) << 32 | log.items) if len(log.kinds) == 1 else _keys(log)
    order = np.argsort(keys, kind="stable")
    if np.diff(keys[order]).all():
        return log.take(order)
    order = np.lexsort((log.lasts, keys))
    rows, again = log.take(order), np.diff(keys[order], prepend=-1) == 0
    starts = np.flatnonzero(~again)
    same_day = again & (rows.firsts // DAY == np.roll(rows.lasts, 1) // DAY)
    sums = rows.take(starts)
    sums.amounts[:] = np.add.reduceat(rows.amounts, starts)
    sums.days[:] = np.add.reduceat(rows.days - same_day, starts)
    sums.lasts[:] = np.maximum.reduceat(rows.lasts, starts)
    return sums


def _keys(log: Log) -> Ints:
    return (log.users.astype(np.int64) * (int(log.items.max(initial=0)) + 1) + log.items) * len(
        log.kinds
    ) + log.kind


def interests_of(
    log: Log, scale: Scale, kinds: Mapping[str, Kind], learned_until: float = np.inf
) -> Interests:
    """Fold the rows of a `summed` log. A low rating after `learned_until` counts as a rejection."""
    begins = (np.diff(log.users, prepend=-1) != 0) | (np.diff(log.items, prepend=-1) != 0)
    pair, count = np.cumsum(begins) - 1, int(np.count_nonzero(begins))

    def of(*names: str) -> Ints:
        return np.flatnonzero(np.array([name in names for name in log.kinds], bool)[log.kind])

    def most(rows: Ints, values: Floats | Ints, otherwise: float = -np.inf) -> Floats:
        found = np.full(count, otherwise)
        np.maximum.at(found, pair[rows], values[rows].astype(float))
        return found

    ratings, contacts = of(RATING), np.zeros((len(Contacts._fields), count), np.uint32)
    items, bonds, days, firsts, lasts, shown, liked = contacts
    items[:], times = log.items[begins], most(ratings, log.lasts)
    strengths, verdicts = np.zeros(count, np.float32), np.zeros(count, np.int8)
    rated, stars = pair[ratings], log.amounts[ratings]
    bonds[rated], strengths[rated] = Bond.RATED, scale.strength(stars)
    low = np.where(log.lasts[ratings] > learned_until, Verdict.REJECTED, Verdict.LOW)
    verdicts[rated] = np.where(scale.is_low(stars), low, stars >= scale.like)
    if len(ratings) == len(log):
        liked[:] = verdicts == Verdict.LIKED
        return Interests(log.users[begins], strengths, verdicts, times, contacts)

    wanted = [name for name in log.kinds if name != RATING and name not in NO_INTEREST]
    interest, buying = of(*wanted), of(*filter(BUYING.match, wanted))
    taken_at, bought_at = most(interest, log.lasts), most(buying, log.lasts)
    # A rating says more than any deed, so only the other pairs get their strength from events.
    taken = (taken_at >= 0) & (bonds == Bond.SHOWN)
    worth = np.array([kinds.get(name, Kind()) for name in log.kinds])[log.kind[interest]].T
    each = worth[0] + worth[1] * Kind.doublings(log.amounts[interest], worth[2])
    evidence = np.bincount(pair[interest], each, count)[taken].clip(LEAST_EVIDENCE, 1)
    strengths[taken], verdicts[taken] = WEAKEST + (1 - WEAKEST) * evidence, Verdict.LIKED
    bonds[taken] = np.where(bought_at[taken] >= 0, Bond.BOUGHT, Bond.TAKEN)

    returned_at, disliked_at = most(of(RETURN), log.lasts), most(of(DISLIKE), log.lasts)
    returned = (returned_at >= bought_at.clip(0)) & (bonds < Bond.RATED)
    disliked = disliked_at >= times.clip(0)
    bonds[returned], verdicts[returned] = Bond.RETURNED, Verdict.RETURNED
    bonds[disliked], verdicts[disliked] = Bond.DISLIKED, Verdict.REJECTED
    strengths[returned | disliked] = WEAKEST
    times = np.maximum(np.maximum(times, taken_at), disliked_at)
    times = np.where(times < 0, returned_at, times)

    counted = np.concatenate([buying, interest[bought_at[pair[interest]] < 0]])
    days[:], lasts[:] = most(counted, log.days, 0), most(counted, log.lasts, 0)
    firsts[:] = np.minimum(-most(counted, -log.firsts), lasts)
    # Only the first and last impression have times, so those between are taken to be evenly spread.
    seen = of(IMPRESSION)
    span = log.lasts[seen] - log.firsts[seen] + 1e-3
    shown[pair[seen]] = np.round(
        log.amounts[seen] * ((log.lasts[seen] - times[pair[seen]]) / span).clip(0, 1)
    ).clip(0, 1e6)
    ignored = seen[bonds[pair[seen]] == Bond.SHOWN]
    lasts[pair[ignored]], liked[:] = log.lasts[ignored], verdicts == Verdict.LIKED
    return Interests(log.users[begins], strengths, verdicts, times, contacts)
