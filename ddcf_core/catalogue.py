"""The items as one model sees them: the bridge between ids and the positions that ranking works on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import repeat
from threading import Lock
from typing import Any, Protocol, Self

import numpy as np
from more_itertools import chunked

from ddcf_core.arrays import Ints
from ddcf_core.errors import InputError
from ddcf_core.lists.asks import Ask, Person
from ddcf_core.lists.columns import BLOCK
from ddcf_core.lists.cursors import keys_of
from ddcf_core.lists.planning import query_for
from ddcf_core.lists.query import Query
from ddcf_core.lists.shelf import Shelf
from ddcf_core.memory import give_back, uncollected
from ddcf_core.model.scene import Scene
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.records.events import News
from ddcf_core.records.items import Item
from ddcf_core.scores.index import SMALL
from ddcf_core.signals.base import Marks
from ddcf_core.signals.text import MOST_READ
from ddcf_core.signals.trends import Trends
from ddcf_core.vocabulary import joined, positions_of

MARKS_AT_A_TIME = 200_000
ROOM = 4_096  # A larger catalogue grows by so many positions, so that few new items need a new scene.


class UnknownItemError(InputError):
    def __init__(self, item_id: str) -> None:
        super().__init__(f"There is no item {item_id!r}. Ids are compared exactly as written.")


class Source(Protocol):
    """What a catalogue needs of the store."""

    def changed_items(self, since: int = 0) -> tuple[int, Iterable[Item]]: ...

    def news(self, since: int) -> Iterable[tuple[int, News]]: ...


class Catalogue:
    """The model's items come first; the others follow in the order of their creation.

    Positions never move and the scene and shelf are replaced, not changed, so a query outlives any news.
    One thread may `apply` and one may `hear`, beside any number of queries.
    """

    def __init__(self, model: Model) -> None:
        # Copies, or the model would hold on to what its signals cached for the first scene.
        self.model, self.scene = model, replace(model.scene, signals=[*map(copy, model.scene.signals)])
        self.revision, self.heard = 0, model.manifest.news
        self.ids, self.positions = joined(model.item_ids, model.outside_ids), model.positions
        self.titles = joined(list[str | None]([None]) * model.size)
        self.keys = keys_of(self.ids)
        self.shelf = Shelf.bare(model.size, present=True)  # Until the store's items say otherwise.
        self._leaders: dict[int, Item] = {}  # No other item is kept whole.
        self._unmet: dict[int, Item] = {}  # Changed items outside the model, which the scene has yet to meet.
        self._changing_scene = Lock()

    @classmethod
    def load(cls, store: Source, model: Model) -> Self:
        catalogue = cls(model)
        catalogue.shelf = Shelf.bare(model.size, present=False)
        catalogue.apply(*store.changed_items(), hurried=True)
        catalogue.hear(store.news(catalogue.heard))
        return catalogue

    @property
    def is_small(self) -> bool:
        """Whether a new scene takes no time to speak of."""
        return self.scene.size <= SMALL

    @uncollected()
    def apply(self, revision: int, changed: Iterable[Item], hurried: bool = False) -> None:
        """Take in what `Store.changed_items` gives, which has each item once.

        If `hurried`, a large catalogue leaves what new text says of an item's scores to the next `hear`.
        """
        ids, titles, shelf, outside = self.ids, self.titles, self.shelf, dict[int, Item]()
        known, size, first = len(ids), self.scene.size, len(self.model.item_ids)
        leaders = {at for own in self.model.leaders for at in own}
        for items in chunked(changed, BLOCK):
            places = _places(self.positions, [item.id for item in items])
            if added := [items[number] for number in np.flatnonzero(places < 0).tolist()]:
                places[places < 0] = len(ids) + np.arange(len(added))
                ids = joined(ids, [item.id for item in added])
                titles = joined(titles, [item.title or None for item in added])
                size = len(ids) if len(ids) <= SMALL else math.ceil(len(ids) / ROOM) * ROOM
            shelf, oldest = shelf.after(size, places, items), max(first, size - MOST_READ)
            outside = {at: item for at, item in outside.items() if at >= oldest}
            for at, item in zip(places.tolist(), items, strict=True):
                if at < known:
                    titles[at] = item.title or None
                if at in leaders:
                    self._leaders[at] = item
                if at >= oldest:
                    outside[at] = item
        keys = np.append(self.keys, keys_of(ids[known:])) if len(ids) > known else self.keys
        positions, self.ids, self.titles = positions_of(ids, self.positions), ids, titles
        self._unmet |= outside
        if size > self.scene.size or (outside and (self.is_small or not hurried)):
            with self._changing_scene:
                self.scene, self.shelf, self.keys = self._met(self.scene, size).warmed(), shelf, keys
        self.shelf, self.keys = shelf, keys
        self.positions, self.revision = positions, revision

    def is_behind(self, revision: int) -> bool:
        """Whether there is anything to `hear`, up to this revision of the news."""
        return bool(self._unmet) or (revision > self.heard and self.scene.signal(Trends) is not None)

    def hear(self, rows: Iterable[tuple[int, News]]) -> None:
        """Take in what `Store.news` gives. It stops before news of an item that `apply` has yet to bring."""
        with self._changing_scene:
            applied, positions = self.revision, self.positions
            scene, heard, pending, count = self.scene, self.heard, [], 0
            for revision, news in rows if scene.signal(Trends) else ():
                items = _places(positions, news.item_ids)
                if revision > applied and (items < 0).any():
                    break
                # Nothing happens later than it is told, or one wrong clock would age every trend.
                marks = Marks(items, np.minimum(news.times, revision / 1e6), news.ratings, news.signs)
                pending.append(marks.take(marks.times.argsort(kind="stable")) if len(items) > 1 else marks)
                heard, count = revision, count + len(items)
                if count >= MARKS_AT_A_TIME:
                    scene, pending, count = scene.heard(_joined(pending)), [], 0
            scene = scene.heard(_joined(pending)) if pending else scene
            met = self._met(scene, scene.size) if self._unmet else scene
            self.scene, self.heard = met.warmed(), heard
        if met is not scene:
            self.shelf.kept.clear()  # What words ask for depends on the items' intents.
        if not self.is_small:
            give_back()

    def _met(self, scene: Scene, size: int) -> Scene:
        """Items are taken one by one, and only if they fit, since `apply` may be adding more."""
        return scene.met(size, {at: self._unmet.pop(at) for at in [*self._unmet] if at < size})

    def leader(self, position: int) -> Item:
        """One of the items that an intent is named after."""
        return self._leaders.get(position) or Item(self.ids[position])

    def name(self, position: int) -> str:
        return self.titles[position] or self.ids[position]

    def intent(self, position: int) -> int | None:
        """The item's main intent, if it has one."""
        intents = self.scene.channels.intents
        intent = int(intents[position]) if position < len(intents) else -1
        return None if intent < 0 else intent

    def query(
        self,
        profile: Profile | None = None,
        weights: Weights | None = None,
        *,
        categories: Sequence[str] = (),
        **options: Any,
    ) -> Query:
        """A checked query for `strategies.recommend`. The options are fields of `Ask`. Raises InputError."""
        ask = Ask(weights=weights, **{"category": categories, **options})
        return query_for(self, ask, Person(profile) if profile else None)

    def position(self, item_id: str) -> int:
        position = self.positions.get(item_id)
        if position is None or not self.shelf.present[position]:
            raise UnknownItemError(item_id)
        return position


def _places(positions: Mapping[str, int], ids: Sequence[str]) -> Ints:
    """-1 for an unknown id."""
    return np.fromiter(map(positions.get, ids, repeat(-1)), int, len(ids))


def _joined(rows: Sequence[Marks]) -> Marks:
    """The marks end to end, less those of items that the catalogue never had."""
    marks = Marks(*map(np.concatenate, zip(*rows, strict=True))) if len(rows) > 1 else rows[0]
    return marks.take(marks.items >= 0)
