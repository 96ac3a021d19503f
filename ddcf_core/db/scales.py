"""The range for new ratings, judged by the stored ones and kept in the state, where a request finds it."""

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.db.database import Session
from ddcf_core.errors import InputError
from ddcf_core.records.scale import Scale

SAMPLE = 50_000
ENOUGH_TO_JUDGE = 50  # Fewer ratings than this do not show their scale.
CLASHING_SHARE = 0.2

Range = tuple[float, float]


def range_of(
    session: Session, table: str, known: Range | None = None, fewest: int = ENOUGH_TO_JUDGE
) -> Range | None:
    """The range that holds a known one and the table's ratings, but for far strays, such as a 55 for a 5."""
    if known is None:
        if len(sample := _sample(session, table)) < fewest:
            return None
        known = Scale.of(sample).accepted
    low, high = known
    outside = _sample(session, table, "rating < :low OR rating > :high", low=low, high=high)
    margin = (high - low) / 2
    held = [*known, *outside[(outside >= low - margin) & (outside <= high + margin)].tolist()]
    if len(outside) >= ENOUGH_TO_JUDGE:
        held += Scale.of(outside).accepted
    return Scale(min(held), max(held), like=max(held)).accepted


def stored_range(session: Session) -> Range | None:
    low, high = session.run("SELECT low, high FROM state").one()
    return None if low is None else (low, high)


def set_range(session: Session, accepted: Range | None) -> None:
    low, high = accepted or (None, None)
    session.run("UPDATE state SET low = :low, high = :high", low=low, high=high)


def judge_anew(session: Session) -> None:
    """Once a model has been trained on them, even a few ratings are a scale."""
    fewest = 1 if session.has_any("models") else ENOUGH_TO_JUDGE
    set_range(session, range_of(session, "ratings", fewest=fewest))


def check_scale(session: Session, table: str) -> None:
    """Refuse a file on another scale than the stored ratings, where 4 of 10 would pass for a like."""
    stored = _sample(session, "ratings")
    if len(stored) < ENOUGH_TO_JUDGE:
        return
    new = _sample(session, table)
    if len(new) and (_clashes(new, stored) or (len(new) >= ENOUGH_TO_JUDGE and _clashes(stored, new))):
        ours, theirs = Scale.of(stored), Scale.of(new)
        raise InputError(
            f"The file's ratings run from {theirs.low:g} to {theirs.high:g}, but the stored ones from "
            f"{ours.low:g} to {ours.high:g}, so nothing was imported. Convert the file to that scale, or "
            "give it another DDCF_HOME. To import it as it is, run `ddcf import --any-scale`."
        )


def _sample(session: Session, table: str, where: str = "rating IS NOT NULL", **given: float) -> Floats:
    query = f"SELECT rating FROM {table} WHERE {where} LIMIT {SAMPLE}"
    return np.array(session.run(query, **given).scalars().all(), dtype=float)


def _clashes(values: Floats, others: Floats) -> bool:
    low, high = Scale.of(others).accepted
    return bool(np.mean((values < low) | (values > high)) > CLASHING_SHARE)
