"""From an ask, in ids and text, to a checked query in the catalogue's positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

import numpy as np

from ddcf_core.arrays import Ints, Mask
from ddcf_core.errors import InputError
from ddcf_core.lists.asks import Ask, Chart, Person, Repeating
from ddcf_core.lists.charts import chart
from ddcf_core.lists.cursors import Cursor
from ddcf_core.lists.query import Promotion, Query
from ddcf_core.lists.shelf import Shelf
from ddcf_core.lists.steering import Topic, check_weights

if TYPE_CHECKING:
    from ddcf_core.catalogue import Catalogue

REPEATING, CHARTS = get_args(Repeating), get_args(Chart)
MOST_IN_BASKET = 200  # Of a fuller basket only the last items have a say, though all are left out.


def query_for(catalogue: Catalogue, ask: Ask, person: Person | None) -> Query:
    """Raises InputError."""
    if ask.n < 1 or ask.offset < 0 or not (0 <= ask.diversity <= 1 and 0 <= ask.promote_share <= 1):
        raise InputError("Give an n from 1, an offset from 0, and a diversity and promote_share from 0 to 1.")
    if ask.repeats not in REPEATING:
        raise InputError(f"Give one of {', '.join(REPEATING)} for repeats.")
    query = Query(
        person.profile.placed(catalogue.positions) if person else None,
        n=ask.n,
        offset=ask.offset,
        diversity=ask.diversity,
        repeats=ask.repeats,
        impersonal=ask.impersonal,
    )
    # Ids first: whatever has a position is in the scene and on the shelf, also while items arrive.
    if ask.exclude:
        query.excluded = _positions(catalogue, ask.exclude)
    kin = _place_subject(catalogue, ask, query)
    among = None if ask.among is None else _positions(catalogue, ask.among)
    scene, shelf, keys = catalogue.scene, catalogue.shelf, catalogue.keys

    query.scene, allowed = scene, shelf.within(_several(ask.category)) if ask.category else shelf.visible
    if kin:
        allowed = allowed & shelf.within(kin)
    if ask.filter and _says(ask.filter):
        passing = shelf.passing(ask.filter)[:-1]
        allowed = passing if allowed is shelf.visible else allowed & passing
    if among is not None:
        allowed = _place_candidates(catalogue, shelf, ask, query, np.array(among, int), allowed)
    query.allowed = allowed
    if ask.promote and _says(ask.promote):
        try:
            query.promotion = Promotion(shelf.passing(ask.promote)[:-1], ask.promote_share)
        except InputError as error:
            raise InputError(f"promote: {error}") from None
    if ask.chart:
        query.chart, query.impersonal = chart(ask.chart, scene, shelf), True
    if ask.cursor:
        query.cursor = Cursor.read(ask.cursor)
        query.earlier = query.cursor.find(keys)

    if ask.intent is not None and ask.weights is not None:
        raise InputError("Give either an intent or weights, not both.")
    weights = ask.weights if ask.intent is None else {ask.intent: 1.0}
    if (words := ask.q) and _says(words):
        query.topic = shelf.keep((Topic, words), lambda: Topic.of(scene, words, shelf.coverage(words)))
    elif weights is None and person and person.mix and _is_own(ask):
        weights = person.mix
    if weights is not None:
        query.weights = check_weights(catalogue.model, weights)
    return query


def is_prepared(catalogue: Catalogue, ask: Ask) -> bool:
    """Whether its filters and words are at hand, so that planning it takes no time to speak of."""
    kept = catalogue.shelf.kept
    return not (
        (ask.filter and ask.filter not in kept)
        or (ask.promote and ask.promote not in kept)
        or (ask.q and (Topic, ask.q) not in kept)
    )


def _place_subject(catalogue: Catalogue, ask: Ask, query: Query) -> Sequence[str]:
    """Put the items that the list is about into the query. Returns any categories that must stand in."""
    if ask.similar_to is not None:
        anchor = catalogue.position(ask.similar_to)
        if catalogue.intent(anchor) is not None:
            query.similar_to = anchor
            return ()
        query.excluded, query.impersonal = [*query.excluded, anchor], True
        return catalogue.shelf.categories(anchor)
    if ask.together_with is not None or ask.basket:
        one = ask.together_with
        basket = _positions(catalogue, ask.basket) if one is None else [catalogue.position(one)]
        query.basket, query.excluded = [*dict.fromkeys(basket)][-MOST_IN_BASKET:], [*query.excluded, *basket]
    elif ask.chart and ask.chart not in CHARTS:
        raise InputError(f"Give one of {', '.join(CHARTS)} for chart.")
    return ()


def _place_candidates(
    catalogue: Catalogue, shelf: Shelf, ask: Ask, query: Query, known: Ints, allowed: Mask
) -> Mask:
    """An unknown id counts as an item with no category and no attribute."""
    candidates = np.zeros(len(allowed), bool)
    candidates[known] = allowed[known]
    query.ranks_all, query.n, query.offset = True, len(known), 0
    ids = _several(ask.among or ())
    if len(known) == len(ids) and shelf.present[known].all():
        return candidates
    if not ask.category and (not _says(ask.filter) or shelf.passing(ask.filter or "")[-1]):
        passed = {*_several(ask.exclude), *(catalogue.ids[at] for at in known.tolist() if shelf.present[at])}
        query.unknown = [item_id for item_id in dict.fromkeys(ids) if item_id not in passed]
    return candidates


def _is_own(ask: Ask) -> bool:
    """Whether the list is about the user alone, so that a saved mix counts."""
    stands_in = ask.impersonal  # For the user's own list, as a chart does in an experiment.
    about_items = ask.similar_to is not None or ask.together_with is not None or ask.basket
    return not about_items and (stands_in or not ask.chart)


def _says(text: str | None) -> bool:
    return bool(text and not text.isspace())


def _positions(catalogue: Catalogue, ids: Sequence[str]) -> list[int]:
    return [at for at in map(catalogue.positions.get, _several(ids)) if at is not None]


def _several(names: Sequence[str]) -> Sequence[str]:
    """A lone name is one name, not its letters."""
    return [names] if isinstance(names, str) else names
