"""Users like a user. The model only proposes them: each is judged by what is stored now."""

import numpy as np

from ddcf_core.arrays import Floats, Ints, unit
from ddcf_core.db import Store
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, fold_in
from ddcf_core.records.histories import Verdict
from ddcf_core.scores.orders import best

SHORTLIST = 200
LONGEST_HISTORY = 10_000  # Ratings and events. Whoever has more is like everyone, and slow to read.


def similar_users(model: Model, store: Store, user_id: str) -> list[tuple[str, float]]:
    """The likest first, scored up to 1 by the direction of their tastes and by the items that both like."""
    user = store.users([user_id]).get(user_id)
    profile = user and fold_in(model, [user.history])[0]
    if not profile or not len(own := _liked(profile)):
        return []
    intents, weights = zip(*profile.intents, strict=True)
    nearness = np.sqrt(model.tables.gamma[:, intents]) @ np.sqrt(weights)
    nearest = best(nearness.astype(np.float32), np.full(len(nearness), True), SHORTLIST + 1)
    proposed = [model.user_ids[row] for row in nearest.tolist()]
    others = store.users({*proposed} - {user_id}, LONGEST_HISTORY)

    taste, scores = _taste(model, own), {}
    for other, theirs in zip(others, fold_in(model, [each.history for each in others.values()]), strict=True):
        if len(liked := _liked(theirs)):
            shared = np.isin(liked, own).sum() / np.sqrt(len(liked) * len(own))
            scores[other] = float(taste @ _taste(model, liked) + shared) / 2
    return sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:SHORTLIST]


def _liked(profile: Profile) -> Ints:
    return profile.items[profile.rated.verdicts >= Verdict.NEUTRAL]


def _taste(model: Model, items: Ints) -> Floats:
    return unit(model.tables.likeness[items].sum(axis=0))
