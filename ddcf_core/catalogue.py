"""The items as one model sees them: the bridge between ids and the positions that ranking works on."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Protocol, Self

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.errors import InputError
from ddcf_core.events import News
from ddcf_core.items import Item
from ddcf_core.lists.cursors import Cursor, keys_of
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile
from ddcf_core.scene import Scene
from ddcf_core.signals.base import Marks
from ddcf_core.signals.trends import Trends
from ddcf_core.strategies import Listing, Query, Repeating, check_weights

KEPT_MASKS = 64
MARKS_AT_A_TIME = 200_000
NEWS_SHARE = 0.05  # Of the time, at most, goes to hearing news as it comes.
MOST_LAG = 30  # Seconds, by the wall's clock or the log's.


class UnknownItemError(InputError):
    def __init__(self, item_id: str) -> None:
        super().__init__(f"There is no item {item_id!r}. Ids are compared exactly as written.")


class Source(Protocol):
    """What a catalogue needs of the store."""

    def items(self, since: int = 0) -> tuple[int, list[Item]]: ...

    def news(self, since: int) -> Iterable[tuple[int, News]]: ...


class Catalogue:
    """The model's items come first; the others follow in the order of their creation.

    Positions never move and the scene and masks are replaced, not changed, so a query outlives any news.
    """

    def __init__(self, model: Model) -> None:
        size = model.size
        self.model, self.scene = model, model.scene
        self.revision, self.heard = 0, model.manifest.news
        self.ids = [*model.item_ids, *model.outside_ids]
        self.positions = dict(model.positions)
        self.titles: list[str | None] = [None] * size
        self.categories: list[tuple[str, ...]] = [()] * size
        self._keys = keys_of(self.ids)
        self._present: Mask = np.full(size, True)  # Until the store's items say otherwise.
        self._visible = self._present
        self._listen_at = 0.0
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._masks: dict[frozenset[str], Mask] = {}

    @classmethod
    def load(cls, store: Source, model: Model) -> Self:
        catalogue = cls(model)
        catalogue._present = catalogue._visible = np.full(model.size, False)
        catalogue.apply(*store.items())
        catalogue.hear(store.news(catalogue.heard) if catalogue.scene.signal(Trends) else ())
        return catalogue

    def scene_after(self, changed: Sequence[Item]) -> Scene:
        """The slow part of `apply`, which reads text. It changes nothing, so it may run beside queries."""
        added: dict[str, int] = {}
        outside = {}
        for item in changed:
            if (at := self.positions.get(item.id)) is None:
                at = added.setdefault(item.id, len(self.ids) + len(added))
            if at >= len(self.model.item_ids):
                outside[at] = item
        return self.scene.met(len(self.ids) + len(added), outside) if outside else self.scene

    def apply(self, revision: int, changed: Sequence[Item], scene: Scene | None = None) -> None:
        """Take in what `Store.items` returned. `scene` is its `scene_after`, if that is at hand."""
        scene = scene or self.scene_after(changed)
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # Many items have the same categories.
        places = [
            self._describe(item, shared.setdefault(item.categories, item.categories)) for item in changed
        ]
        growth = (0, len(self.ids) - len(self._present))
        present, visible = np.pad(self._present, growth), np.pad(self._visible, growth)
        present[places] = [not item.deleted for item in changed]
        visible[places] = [not (item.deleted or item.hidden) for item in changed]
        self._keys = np.append(self._keys, keys_of(self.ids[len(self._keys) :]))
        self.revision, self.scene, self._present, self._visible, self._masks = (
            revision,
            scene,
            present,
            visible,
            {},
        )

    def is_behind(self, revision: int, latest: float) -> bool:
        """Whether it is time to `hear` the news up to this revision, whose newest mark is of that time."""
        if revision <= self.heard or not self.scene.signal(Trends):
            return False
        return (
            time.monotonic() >= self._listen_at or min(latest, time.time()) > self.scene.clock.now + MOST_LAG
        )

    def hear(self, rows: Iterable[tuple[int, News]]) -> None:
        """Take in what `Store.news` gives. It stops before news of an item that `apply` has yet to bring."""
        started, scene, heard, pending, count = time.thread_time(), self.scene, self.heard, [], 0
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
        self.scene, self.heard = scene.heard(_joined(pending)) if pending else scene, heard
        # Time that was not used in the last second may be spent at once, so a quiet service never lags.
        rested, rest = max(self._listen_at, time.monotonic() - 1), (time.thread_time() - started) / NEWS_SHARE
        self._listen_at = min(rested + rest, time.monotonic() + MOST_LAG)

    def _describe(self, item: Item, categories: tuple[str, ...]) -> int:
        position = self.positions.setdefault(item.id, len(self.ids))
        if position == len(self.ids):
            self.ids.append(item.id)
            self.titles.append(None)
            self.categories.append(())
        for category in self.categories[position]:
            self._members[category].discard(position)
        for category in categories:
            self._members[category].add(position)
        self.titles[position], self.categories[position] = item.title or None, categories
        return position

    def name(self, position: int) -> str:
        return self.titles[position] or self.ids[position]

    def intent(self, position: int) -> int | None:
        """The item's main intent, if it has one."""
        intents = self.scene.channels.intents
        intent = int(intents[position]) if position < len(intents) else -1
        return None if intent < 0 else intent

    def allowed(self, categories: Iterable[str] = ()) -> Mask:
        """The items that may be listed: in any of the categories, if some are given."""
        if not categories:
            return self._visible
        wanted = frozenset(self._members.keys() & categories)
        if wanted not in self._masks:
            mask = np.zeros_like(self._visible)
            for category in wanted:
                mask[np.fromiter(self._members.get(category, ()), np.intp)] = True
            if len(self._masks) >= KEPT_MASKS:
                self._masks.clear()
            self._masks[wanted] = mask & self._visible
        return self._masks[wanted]

    def query(
        self,
        profile: Profile | None = None,
        weights: Mapping[int, float] | None = None,
        *,
        similar_to: str | None = None,
        n: int = 10,
        offset: int = 0,
        categories: Sequence[str] = (),
        exclude: Sequence[str] = (),
        diversity: float = 0.0,
        repeats: Repeating = "auto",
        cursor: str | None = None,
    ) -> Query:
        """A checked query for `strategies.recommend`, from ids. Raises InputError."""
        query = Query(
            profile=profile and profile.placed(self.positions),
            weights=None if weights is None else check_weights(self.model, weights),
            n=n,
            offset=offset,
            diversity=diversity,
            allowed=self.allowed(categories),
            excluded=[at for item_id in exclude if (at := self.positions.get(item_id)) is not None],
            repeats=repeats,
            scene=self.scene,
        )
        if cursor:
            query.cursor = Cursor.read(cursor)
            query.earlier = query.cursor.find(self._keys)
        if similar_to is not None:
            anchor = self.position(similar_to)
            if self.intent(anchor) is None:  # Nothing is known of it, so its categories' trends stand in.
                query.allowed = self.allowed(categories) & self.allowed(self.categories[anchor])
                query.excluded, query.impersonal = [*query.excluded, anchor], True
            else:
                query.similar_to = anchor
        return query

    def cursor_after(self, query: Query, listing: Listing) -> str | None:
        """The cursor of the next page, if there is one."""
        return None if listing.passed is None else query.cursor.after(self._keys.take(listing.passed))

    def position(self, item_id: str) -> int:
        position = self.positions.get(item_id)
        if position is None or not self._present[position]:
            raise UnknownItemError(item_id)
        return position


def _joined(rows: Sequence[Marks]) -> Marks:
    """The marks end to end, less those of items that the catalogue never had."""
    marks = Marks(*map(np.concatenate, zip(*rows, strict=True)))
    return marks.take(marks.items >= 0)
