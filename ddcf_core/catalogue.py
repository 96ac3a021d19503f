"""The items as one model sees them: the bridge between ids and the positions that ranking works on."""

import time
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ddcf_core.arrays import Ints
from ddcf_core.errors import InputError
from ddcf_core.lists.asks import Ask, Person
from ddcf_core.lists.cursors import keys_of
from ddcf_core.lists.planning import query_for
from ddcf_core.lists.query import Query
from ddcf_core.lists.shelf import Shelf
from ddcf_core.model.scene import Scene
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.records.events import News
from ddcf_core.records.items import Item
from ddcf_core.signals.base import Marks
from ddcf_core.signals.trends import Trends
from ddcf_core.text.index import WordIndex
from ddcf_core.text.words import MOST_CHARACTERS

MARKS_AT_A_TIME = 200_000
NEWS_SHARE = 0.05  # Of the time, at most, goes to copying a large catalogue's trends as news comes.
FREE_SECONDS = 0.002  # A copy that takes less is made at once.
MOST_LAG = 30  # Seconds, by the wall's clock or the log's.


class UnknownItemError(InputError):
    def __init__(self, item_id: str) -> None:
        super().__init__(f"There is no item {item_id!r}. Ids are compared exactly as written.")


class Source(Protocol):
    """What a catalogue needs of the store."""

    def items(self, since: int = 0) -> tuple[int, list[Item]]: ...

    def news(self, since: int) -> Iterable[tuple[int, News]]: ...


class Change(NamedTuple):
    """Changed items, with all that is slow to work out from them."""

    items: dict[int, Item]
    scene: Scene
    shelf: Shelf
    keys: Ints


class Catalogue:
    """The model's items come first; the others follow in the order of their creation.

    Positions never move and the scene and shelf are replaced, not changed, so a query outlives any news.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.scene = model, model.scene
        self.revision, self.heard = 0, model.manifest.news
        self.ids = [*model.item_ids, *model.outside_ids]
        self.positions = dict(model.positions)
        self.titles: list[str | None] = [None] * model.size
        self.keys = keys_of(self.ids)
        self.shelf = Shelf(*np.full((2, model.size), True))  # Until the store's items say otherwise.
        self._items: list[Item | None] = [None] * model.size
        self.words = WordIndex(self._items)
        self._listen_at = 0.0

    @classmethod
    def load(cls, store: Source, model: Model) -> Self:
        catalogue = cls(model)
        catalogue.shelf = Shelf(*np.full((2, model.size), False))
        catalogue.apply(*store.items())
        catalogue.hear(store.news(catalogue.heard) if catalogue.scene.signal(Trends) else ())
        return catalogue

    def apply(self, revision: int, changed: Sequence[Item]) -> None:
        """Take in what `Store.items` returned."""
        self.commit(revision, self.prepare(changed))

    def prepare(self, changed: Sequence[Item]) -> Change:
        """The slow half of `apply`. It changes nothing, so it may run beside queries."""
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # Many items have the same categories.
        known, added, items = len(self.ids), dict[str, int](), {}
        for item in changed:
            if (at := self.positions.get(item.id)) is None:
                at = added.setdefault(item.id, known + len(added))
            categories = shared.setdefault(item.categories, item.categories)
            items[at] = item._replace(categories=categories, description=item.description[:MOST_CHARACTERS])
        size, first = known + len(added), len(self.model.item_ids)
        outside = {at: item for at, item in items.items() if at >= first}
        pairs = {at: (self._items[at] if at < known else None, item) for at, item in items.items()}
        scene = self.scene.met(size, outside) if outside else self.scene
        return Change(items, scene, self.shelf.after(size, pairs), np.append(self.keys, keys_of(added)))

    def commit(self, revision: int, change: Change) -> None:
        """The quick half. No other change or news may have come since its `prepare`."""
        known = len(self.ids)
        for at, item in change.items.items():
            if at < known:
                self.titles[at], self._items[at] = item.title or None, item
            else:
                self.ids.append(item.id)
                self.titles.append(item.title or None)
                self._items.append(item)
        self.words.changed(change.items)
        self.revision, self.scene, self.shelf, self.keys = revision, change.scene, change.shelf, change.keys
        self.positions.update(zip(self.ids[known:], range(known, len(self.ids)), strict=True))

    def is_behind(self, revision: int, latest: float) -> bool:
        """Whether it is time to `hear` the news up to this revision, whose newest mark is of that time."""
        if revision <= self.heard or not self.scene.signal(Trends):
            return False
        return (
            time.monotonic() >= self._listen_at or min(latest, time.time()) > self.scene.clock.now + MOST_LAG
        )

    def hear(self, rows: Iterable[tuple[int, News]]) -> None:
        """Take in what `Store.news` gives. It stops before news of an item that `apply` has yet to bring."""
        scene, heard, pending, count = self.scene, self.heard, [], 0
        for revision, news in rows:
            items = np.fromiter(map(self.positions.get, news.item_ids, repeat(-1)), int, len(news.item_ids))
            if (items < 0).any() and revision > self.revision:
                break
            # Nothing happens later than it is told, or one wrong clock would age every trend.
            marks = Marks(items, np.minimum(news.times, revision / 1e6), news.ratings, news.signs)
            pending.append(marks.take(np.argsort(marks.times, kind="stable")))
            heard, count = revision, count + len(items)
            if count >= MARKS_AT_A_TIME:
                scene, pending, count = scene.heard(_joined(pending)), [], 0
        started = time.thread_time()
        self.scene, self.heard = scene.heard(_joined(pending)) if pending else scene, heard
        # Waiting would save only what goes with the catalogue's size, not what goes with the news'.
        saved = (time.thread_time() - started) * scene.size / (scene.size + 10 * count)
        self._listen_at = time.monotonic() + min(max(saved - FREE_SECONDS, 0) / NEWS_SHARE, MOST_LAG)

    def item(self, position: int) -> Item:
        """With only the start of a long description."""
        return self._items[position] or Item(self.ids[position])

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


def _joined(rows: Sequence[Marks]) -> Marks:
    """The marks end to end, less those of items that the catalogue never had."""
    marks = Marks(*map(np.concatenate, zip(*rows, strict=True)))
    return marks.take(marks.items >= 0)
