"""A home page: titled rows with no item twice, all from one scoring of the user."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from more_itertools import unique_everseen

from ddcf_core.arrays import Mask
from ddcf_core.catalogue import Catalogue
from ddcf_core.lists.asks import Ask
from ddcf_core.lists.charts import trending
from ddcf_core.lists.query import Listing, Query
from ddcf_core.lists.reasons import deed
from ddcf_core.model.scene import Scene
from ddcf_core.records.histories import Verdict
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.scores.orders import Scores
from ddcf_core.signals.repeats import Repeats
from ddcf_core.strategies import list_of, own_scores, scores_of

LEADERS = 200  # After the user's top intents come those of their best items.


class Row(NamedTuple):
    title: str
    query: Query
    intent: int | None = None
    strategy: str | None = None  # if not the query's


def rows_of(catalogue: Catalogue, ask: Ask, query: Query, names: Sequence[str]) -> list[tuple[Row, Listing]]:
    """Rows choose their items from the top down. One that would be empty gives way to the next."""
    scene = query.scene or catalogue.scene
    [own] = own_scores(scene, [query])
    free = np.full(scene.size, True) if query.allowed is None else query.allowed.copy()
    steered = ask.intent is not None or ask.weights is not None  # A saved mix only picks the intents' rows.
    base = replace(query, allowed=free, weights=query.weights if steered else None)
    again = _again(scene, base)
    if again and base.repeats == "auto":  # What the user had keeps to its own row.
        base = replace(base, repeats="never")

    def intent_rows() -> Iterator[Row]:
        for intent in unique_everseen(_intents(scene, query, own, only_steered=steered)):
            left = len(base.eligibility(scene).among(scene.channels.members[intent]))
            if left >= query.n / 2 or steered:  # Or other intents' items would fill it, under its name.
                yield Row(names[intent], replace(base, weights={intent: 1.0}), intent)

    intents = intent_rows()
    hot = Row("Trending", replace(base, chart=trending(scene), impersonal=True))
    if query.scored or steered or query.topic:
        rows = chain(islice(intents, 1), again, _because(catalogue, base), islice(intents, 1), [hot], intents)
    else:
        rows = chain([hot], intents)

    page = []
    for row in rows:
        listing = list_of(scene, row.query, *scores_of(scene, [row.query], [own]))
        if listing.items:
            free[listing.items] = False
            page.append((row, listing._replace(strategy=row.strategy or listing.strategy)))
        if len(page) == ask.rows:
            break
    return page


def _intents(scene: Scene, query: Query, own: Scores, only_steered: bool) -> Iterator[int]:
    """In the order in which they get rows."""
    yield from query.weights or ()
    if only_steered:
        return
    if query.topic:
        yield from (intent for intent, _ in query.topic.intents)
    elif query.scored and len(query.scored.items):
        yield from (intent for intent, _ in query.scored.intents)
    leading = scene.channels.intents[own.best(query.eligibility(scene), LEADERS)]
    yield from leading[leading >= 0].tolist()
    yield from np.argsort(-scene.model.shares).tolist()


def _again(scene: Scene, query: Query) -> list[Row]:
    """Where the log shows that people come back, or the caller allows it."""
    if not query.scored or query.repeats in ("never", "only"):
        return []
    if not scene.signal(Repeats) and query.repeats == "auto":
        return []
    barred: Mask = replace(query, repeats="only").eligible(scene) & ~query.eligible(scene)
    only = replace(query, repeats="only", excluded=[*query.excluded, *np.flatnonzero(barred).tolist()])
    if not only.eligible(scene).any():
        return []
    bought = Bond.BOUGHT in Contacts(*query.scored.contacts).bonds
    return [Row("Buy again" if bought else "Back for more", only, strategy="buy_again")]


def _because(catalogue: Catalogue, query: Query) -> list[Row]:
    """About the latest item that the user liked: what goes with a purchase, else what is like it."""
    if not (profile := query.scored):
        return []
    liked = profile.items[(profile.rated.verdicts == Verdict.LIKED) & catalogue.shelf.visible[profile.items]]
    if not len(liked):
        return []
    anchor = int(liked[0])
    did = deed(profile, anchor)
    about = replace(query, basket=[anchor]) if did == "bought" else replace(query, similar_to=anchor)
    about.excluded = [*query.excluded, anchor]
    return [Row(f"Because you {did} {catalogue.name(anchor)}", about)]
