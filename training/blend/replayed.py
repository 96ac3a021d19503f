"""The blends for users who come back and for strangers, fitted on a replay of the log's newest part."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.lists.query import Query
from ddcf_core.model.tables import Blend, Model
from ddcf_core.scores.orders import best
from ddcf_core.signals.trends import HALF_LIVES
from training.blend.softmax import ABSENT, Choices, fitted, terms_of
from training.evaluation.judging import judge
from training.evaluation.replay import Replay, Visit

LEADERS = 50  # of each of a few rankings; the rest of the catalogue is sampled
NEW_PLACES, OWN_PLACES = 260, 140
MOST_JUDGED = 750  # visits
PULL = 10.0  # towards where a fit starts, in taken items
OTHERS = 20  # What known users take counts as this many strangers' visits.
EVENNESS = 0.7  # At 1 each visit counts once, and at 0 each item.


class Sample(NamedTuple):
    """One visit's choice, or many visits' stacked. The first places hold items that are new to the user."""

    terms: Floats  # [places, terms]
    offsets: Floats  # [places] the logarithm of how many items each stands for
    wanted: Mask  # [places]
    absence: Floats  # days; NaN for a stranger

    @classmethod
    def of(cls, visit: Visit, terms: Floats, guides: Floats, rng: np.random.Generator) -> Self:
        """`guides` [rankings, terms] pick the candidates that matter most."""
        scene, profile = visit.scene, visit.profile
        new = Query(profile, repeats="never", allowed=visit.existing).eligible(scene)
        own = Query(profile, repeats="allow", allowed=visit.existing).eligible(scene) & ~new
        rankings, wanted = guides @ terms, rng.permutation(visit.wanted)

        def places(eligible: Mask, count: int, leaders: int) -> tuple[Ints, Floats]:
            rest, chosen = eligible.copy(), [wanted[eligible[wanted]][: count // 5]]
            for scores in (None, *rankings):
                chosen += [] if scores is None else [best(scores, rest, leaders)]
                rest[chosen[-1]] = False
            sure, pool = np.concatenate(chosen), np.flatnonzero(rest)
            drawn = rng.choice(pool, min(count - len(sure), len(pool)), replace=False)
            items, offsets = np.zeros(count, int), np.full(count, ABSENT, np.float32)
            items[: len(sure) + len(drawn)] = np.append(sure, drawn)
            offsets[: len(sure)] = 0
            offsets[len(sure) : len(sure) + len(drawn)] = np.log(max(len(pool), 1) / max(len(drawn), 1))
            return items, offsets

        parts = places(new, NEW_PLACES, LEADERS), places(own, OWN_PLACES, 0)
        items, offsets = np.append(parts[0][0], parts[1][0]), np.append(parts[0][1], parts[1][1])
        absence = np.array(np.nan) if profile.seen is None else scene.clock.ages(np.array([profile.seen]))[0]
        return cls(
            (terms[:, items] * (offsets > ABSENT)).T,
            offsets,
            np.isin(items, wanted) & (offsets == 0),
            absence,
        )


def starting_blends(model: Model) -> tuple[Blend, Blend]:
    blend = model.scoring.blend
    replayed = {
        name: blend[name] if t.replayed is None else t.replayed for name, t in terms_of(model).items()
    }
    return replayed, model.scoring.strangers


def guides_of(model: Model) -> Floats:
    """The starting blends, and one that follows the news closely."""
    blends = *starting_blends(model), dict.fromkeys(HALF_LIVES, 1.0) | {"hours": 0.5, "day": 0.5}
    return np.array([[blend.get(name, 0) for name in terms_of(model)] for blend in blends], np.float32)


def with_blends(model: Model, samples: Sequence[Sample], without: Collection[str] = ()) -> Model:
    """The model with blends that are fitted on these visits, and leave some terms out."""
    known, sample = terms_of(model), Sample(*map(np.array, zip(*samples, strict=True)))
    names, strangers = [*known], np.isnan(sample.absence)
    absences = np.sort(sample.absence[~strangers])
    steps = np.unique(np.geomspace(1, max(len(absences), 1), 12).astype(int))[::-1][: len(absences)]
    met = [(float(absences[-count]), int(count)) for count in steps]
    # People rate what they remember, in order of taste, but what they do belongs to the moment.
    model = model.with_scoring(absences=met[:1] if model.scoring.kinds else met)
    blend, replayed, usual = (
        {name: weight * (name not in without) for name, weight in each.items()}
        for each in (model.scoring.blend, *starting_blends(model))
    )

    def vector(blend: Blend) -> Floats:
        return np.array([blend.get(name, 0) for name in names], np.float32)

    def fit(
        start: Blend, free: Sequence[str], places: slice, emphasis: Floats, trust: Floats, base: Blend
    ) -> Blend:
        """`start` has the share `trust` of each visit's scores, and `base` the rest."""
        free = [name for name in free if name not in without and known[name].fitted != "never"]
        rows = np.flatnonzero((emphasis > 0) & sample.wanted[:, places].any(axis=1))
        if not (free and len(rows)):
            return start
        terms, wanted, shares = sample.terms[rows, places], sample.wanted[rows, places], trust[rows, None]
        fixed = {name: weight for name, weight in start.items() if name not in free}
        offsets = (
            sample.offsets[rows, places]
            + shares * (terms @ vector(fixed))
            + (1 - shares) * (terms @ vector(base))
        )
        taken = (wanted * emphasis[rows, None] / wanted.sum(axis=1, keepdims=True) ** EVENNESS).astype(
            np.float32
        )
        choices = Choices(
            terms[..., [names.index(name) for name in free]] * shares[..., None], offsets, taken
        )
        return start | fitted(choices, {name: start[name] for name in free}, known, PULL)

    new, whole, users = slice(NEW_PLACES), np.ones(len(samples), np.float32), 1.0 * ~strangers
    trust = model.trust(np.nan_to_num(sample.absence)).astype(np.float32) if len(absences) else whole
    # Some terms touch only what the user had. They are fitted last, and hold however long the user was away.
    own = [name for at, name in enumerate(names) if not sample.terms[:, new, at].any()]
    replayed = fit(replayed, [name for name in names if name not in own], new, users, trust, blend)
    # First which of those the user takes again, and then how far they all stand above the new ones.
    had, present = sample.terms[:, NEW_PLACES:], sample.offsets[:, NEW_PLACES:] > ABSENT
    levels = [name for name in own if not (np.diff(had[..., names.index(name)]) * present[:, 1:]).any()]
    found = fit(
        replayed, [name for name in own if name not in levels], slice(NEW_PLACES, None), users, whole, {}
    )
    found = fit(found, levels, slice(None), users, whole, {})
    blend |= {name: found[name] for name in own}
    usual = fit(usual, [*usual], new, np.where(strangers, 1, min(OTHERS / max(users.sum(), 1), 1)), whole, {})
    return model.with_scoring(blend=blend, replayed=found, strangers=usual)


def samples_of(model: Model, replay: Replay) -> dict[int, Sample]:
    """By the numbers of the visits in which something was taken."""
    rng, guides = np.random.default_rng(0), guides_of(model)
    return {
        number: Sample.of(visit, visit.scene.terms(visit.scene.signals, visit.profile), guides, rng)
        for number, visit in enumerate(replay.walk(model))
        if len(visit.wanted)
    }


def variants(model: Model, samples: Sequence[Sample]) -> dict[str, Model]:
    """The model with its blends fitted, and with them fitted again without each signal."""
    optional = [s for s in model.signals if any(term.fitted != "never" for term in s.terms.values())]
    lacking = {f"without {signal.name}": with_blends(model, samples, signal.terms) for signal in optional}
    return {"ddcf": with_blends(model, samples)} | lacking


def tuned(model: Model, replay: Replay) -> Model:
    """With blends from all of the replay. Its figures are of the second half, fitted on the first."""
    samples = samples_of(model, replay)
    if len(samples) < 2:
        return model
    early, late = np.array_split([*samples], 2)
    judged = {*late[:: math.ceil(len(late) / MOST_JUDGED)].tolist()}
    found = judge(
        replay, variants(model, [samples[n] for n in early[:: math.ceil(len(early) / MOST_JUDGED)]]), judged
    )
    return with_blends(model, [*samples.values()]).described(
        metrics=model.manifest.metrics | {"replay": found}
    )
