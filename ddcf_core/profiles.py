"""Folding histories into profiles."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.model.encoders import embed_rows, infer_intents
from ddcf_core.model.profile import Profile as Profile
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History
from ddcf_core.records.events import Log
from ddcf_core.records.histories import Histories
from ddcf_core.records.interests import FIELDS, Interests, interests_of, summed
from ddcf_core.records.unpacking import log_of
from ddcf_core.sparse import row_norms, split_rows

Weights = Mapping[int, float]  # of intents


def fold_in(model: Model, histories: Sequence[History]) -> list[Profile]:
    """Profile any ratings and events, whether or not the model has seen their owners."""
    return fold_log(model, _log_of(model, histories)) if histories else []


def fold_log(
    model: Model, log: Log, earlier: Mapping[int, Profile] = {}, lasting: Container[int] = ()
) -> list[Profile]:
    """Profile the users of a log from `records.unpacking`.

    Of a user with an `earlier` profile, it need hold only the items that have changed since, each in full.
    Only the profile of a `lasting` user can serve as an earlier one, which takes more memory.
    """
    interests, outside = _interests(model, log), log.item_ids
    if earlier:
        numbers = {item: at for at, item in enumerate(outside, model.size)}
        parts = [profile.interests(user) for user, profile in earlier.items()]
        for part, profile in zip(parts, earlier.values(), strict=True):
            for at, item in enumerate(profile.outside, -len(profile.outside)):
                part.items[at] = numbers.setdefault(item, model.size + len(numbers))
        interests, outside = interests.over(parts), [*numbers]
    return profiles_with_contacts(model, interests, log.user_ids, outside, lasting)


def profiles_with_contacts(
    model: Model,
    interests: Interests,
    user_ids: Sequence[str | None],
    outside: Sequence[str] = (),
    lasting: Container[int] = (),
) -> list[Profile]:
    """The profiles of interests in the model's positions. Those after its last have the `outside` ids."""
    indexed = interests.histories(len(user_ids), len(model.item_ids))
    starts, latest, met, contacts = interests.by_user(len(user_ids), len(model.item_ids))
    details = []
    for user, (seen, own) in enumerate(zip(latest.tolist(), split_rows(contacts, met), strict=True)):
        times = interests.times[starts[user] : starts[user + 1]].view(np.float32) if user in lasting else b""
        named = []
        if outside and len(own) and (items := own[: len(own) // FIELDS])[-1] >= model.size:
            named = [outside[at - model.size] for at in items[items >= model.size].tolist()]
        details.append((times, own, named, seen if seen >= 0 else None))
    return profiles_of(model, indexed, _intents(model, indexed, user_ids), details)


def profiles_of(
    model: Model, histories: Histories, gamma: Floats, details: Iterable[tuple[Any, ...]] | None = None
) -> list[Profile]:
    """What the networks and the signals make. `details` has each one's times, contacts, outside and seen."""
    recencies = model.recencies(histories)
    weights, norms = histories.strengths * recencies, row_norms(recencies, histories.starts)
    channels = (-gamma).argsort(axis=1, kind="stable")[:, : model.scoring.top_channels]
    shares = gamma[np.arange(len(gamma))[:, None], channels]
    shares /= shares.sum(axis=1, keepdims=True)
    rows, own = (histories.starts, histories.items, weights, norms), channels.astype(np.int32).ravel()
    embeddings = embed_rows(model, *rows, own).reshape(*channels.shape, -1)
    blended = (shares[:, None] @ embeddings)[:, 0]
    noted = {signal.name: each for signal in model.signals if (each := signal.note(model, histories))}

    names = dict.fromkeys(noted)  # As keys in JSON, they are read back without a copy for each profile.
    weights = weights if model.scoring.half_life else weights[:0]  # Else they are the strengths.
    items, strengths, ago, verdicts = (column.data for column in histories.columns)
    users = zip(
        pairwise(histories.starts.tolist()),
        embeddings,
        blended,
        norms.tolist(),
        map(zip, channels.tolist(), shares.tolist()),
        details or repeat((b"", b"", (), 0.0)),
        *noted.values(),
        strict=False,
    )
    profiles = []
    for (i, j), u, mean, norm, top, (times, contacts, outside, seen), *notes in users:
        words = times, contacts, items[i:j], strengths[i:j], ago[i:j], weights[i:j], mean, *notes
        profiles.append(Profile.packed(words, verdicts[i:j], u, names, norm, [*top], outside, seen))
    return profiles


def intents_of(model: Model, history: History) -> list[tuple[int, float, list[str]]]:
    """γ in descending order: each channel, its weight, and the user's items behind it, strongest first."""
    indexed = _interests(model, _log_of(model, [history])).histories(1, len(model.item_ids))
    if not len(indexed.items):
        return []
    gamma = _intents(model, indexed, [history.user_id])[0]
    phi = model.tables.phi[indexed.items]
    # An item stands behind its own channel, and behind any other that it largely belongs to.
    behind = (phi >= phi.max(axis=1, keepdims=True) / 2) * phi
    behind *= model.recencies(indexed)[:, None]

    def items_behind(channel: int) -> list[str]:
        order = np.argsort(-behind[:, channel], kind="stable")[: np.count_nonzero(behind[:, channel])]
        return [model.item_ids[item] for item in indexed.items[order].tolist()]

    return [(k, float(gamma[k]), items_behind(k)) for k in np.argsort(-gamma, kind="stable").tolist()]


def _log_of(model: Model, histories: Sequence[History]) -> Log:
    """Ratings without times are later than all that the model has seen."""
    return log_of(histories, model.positions, model.scoring.clock.now + 1)


def _interests(model: Model, log: Log) -> Interests:
    return interests_of(summed(log), model.scale, model.scoring.kinds, model.scoring.clock.now)


def _intents(model: Model, indexed: Histories, user_ids: Sequence[str | None]) -> Floats:
    """γ from the table while a user's history is what the model learned from, and afresh otherwise."""
    rows = np.array([model.user_index.get(user_id or "", -1) for user_id in user_ids])
    gamma: Floats = model.tables.gamma[rows]
    changed = ((rows < 0) | (model.tables.fingerprints[rows] != indexed.fingerprints())).nonzero()[0]
    if len(changed):
        gamma[changed] = infer_intents(model, indexed if len(changed) == len(rows) else indexed.rows(changed))
    return gamma
