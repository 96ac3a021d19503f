"""Why an item was recommended: the signal that sets it apart, and the user's own items behind it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from ddcf_core.arrays import Floats
from ddcf_core.lists.query import Query
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile
from ddcf_core.records.histories import Verdict
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.signals.base import Batch
from ddcf_core.signals.together import companions

MOST_CANDIDATES = 2000  # Of a longer history, only the weightiest items are tried as reasons.
RIVALS = 200  # A signal's part in a score is measured against its mean over this many leading items.
AT_A_TIME = 1000  # listed items, which bounds the memory of their lifts
DEEDS = {Bond.TAKEN: "showed interest in", Bond.BOUGHT: "bought"}


class Reason(NamedTuple):
    signal: str
    text: str
    because: Sequence[int] = ()  # the user's items that raised it most


NEW, TRENDING = Reason("new", "new"), Reason("trends", "trending")
UNKNOWN = Reason("unknown", "not in the catalogue")


def reasons(
    model: Model, query: Query, items: Sequence[int], title: Callable[[int], str] = str, count: int = 3
) -> list[Reason]:
    """One for each listed item. `title` names an item by its position."""
    if query.similar_to is not None:
        found = [Reason("similar", f"like {title(query.similar_to)}")] * len(items)
    elif query.basket:
        found = [
            TRENDING if at is None else Reason("together", f"often taken with {title(at)}")
            for at in companions(query.scene or model.scene, query.basket, items)
        ]
    elif query.chart:
        found = [NEW if query.strategy == "new" else TRENDING] * len(items)
    else:
        parts = chunked(items, AT_A_TIME)
        found = [reason for part in parts for reason in _from_signals(model, query, part, title, count)]
    if topic := query.topic:
        for place in np.flatnonzero(topic.matched.take(items)).tolist():
            found[place] = Reason("words", f"matches “{topic.words}”", found[place].because)
    return found


def _from_signals(
    model: Model, query: Query, items: Sequence[int], title: Callable[[int], str], count: int
) -> list[Reason]:
    scene, profile, listed = query.scene or model.scene, query.scored or model.stranger, np.array(items, int)
    batch, rated = Batch(scene, [profile], [query.weights]), profile.rated
    tried = np.argsort(-rated.weights, kind="stable")
    tried = tried[rated.verdicts[tried] >= Verdict.NEUTRAL][:MOST_CANDIDATES]
    signals, [own] = scene.weights(batch.shares), scene.personal([profile], [query.weights])
    rivals = own.best(query.eligibility(scene), RIVALS)
    distinct, columns = np.unique(np.append(listed, rivals), return_inverse=True)
    parts = scene.contributions(batch, distinct)[:, columns]
    leads = parts[:, : len(listed)] - parts[:, len(listed) :].sum(axis=1, keepdims=True) / max(len(rivals), 1)
    lifts = np.zeros((len(signals), len(tried), len(items)), np.float32)
    for lift, (signal, weights) in zip(lifts, signals, strict=True) if lifts.size else ():
        lift += signal.lifts(batch, weights[0], tried, listed)

    lifts *= rated.items[tried, None] != listed  # An item that comes back is not its own reason.

    def sources(lift: Floats) -> list[int]:
        strongest = np.argsort(-lift, kind="stable")[:count]
        return [*map(int, rated.items[tried[strongest[lift[strongest] > 0]]])]

    def reason(place: int, item: int) -> Reason:
        because = sources(lifts[:, :, place].sum(axis=0))
        for number in np.argsort(-leads[:, place], kind="stable") if scene.knows(item) else ():
            signal, own = signals[number][0], lifts[number, :, place]
            source = next((at for at in because if own[rated.items[tried] == at].sum() > 0), None)
            named = (None, "") if source is None else (title(source), deed(profile, source))
            if parts[number].any() and (text := signal.reason(batch, item, *named)):
                return Reason(signal.name, text, because)
        return Reason("popularity", "popular", because) if scene.knows(item) else NEW

    return [reason(*pair) for pair in enumerate(items)]


def deed(profile: Profile, item: int) -> str:
    """What the user did with an item of theirs, as in "because you bought"."""
    contacts = Contacts(*profile.contacts)
    if len(bonds := contacts.bonds[contacts.items == item]):
        return DEEDS.get(bonds[0], "rated")
    return "liked" if profile.rated.verdicts[profile.items == item][0] == Verdict.LIKED else "rated"
