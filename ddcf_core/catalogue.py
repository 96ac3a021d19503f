"""The items as one model sees them: the bridge between ids and the positions that ranking works on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, Self

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.errors import InputError
from ddcf_core.items import Item
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile
from ddcf_core.strategies import Query, check_weights

KEPT_MASKS = 64


class UnknownItemError(InputError):
    def __init__(self, item_id: str) -> None:
        super().__init__(f"There is no item {item_id!r}. Ids are compared exactly as written.")


class Source(Protocol):
    """What a catalogue needs of the store."""

    def items(self, since: int = 0) -> tuple[int, list[Item]]: ...


class Catalogue:
    """The model's items come first; the others follow in the order of their creation.

    Positions never move and masks are replaced, not changed, so a query outlives any `apply`.
    """

    def __init__(self, model: Model) -> None:
        size = len(model.item_ids)
        self.model = model
        self.revision = 0
        self.ids = list(model.item_ids)
        self.positions = dict(model.item_index)
        self.titles: list[str | None] = [None] * size
        self.categories: list[tuple[str, ...]] = [()] * size
        self.intents: list[int | None] = model.item_intents.tolist()
        self._present: Mask = np.zeros(size, dtype=bool)
        self._visible: Mask = np.zeros(size, dtype=bool)
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._masks: dict[frozenset[str], Mask] = {}

    @classmethod
    def load(cls, store: Source, model: Model) -> Self:
        catalogue = cls(model)
        catalogue.apply(*store.items())
        return catalogue

    def apply(self, revision: int, changed: Sequence[Item]) -> None:
        """Take in what `Store.items` returned."""
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # Many items have the same categories.
        places = [
            self._describe(item, shared.setdefault(item.categories, item.categories)) for item in changed
        ]
        growth = (0, len(self.ids) - len(self._present))
        present, visible = np.pad(self._present, growth), np.pad(self._visible, growth)
        present[places] = [not item.deleted for item in changed]
        visible[places] = [not (item.deleted or item.hidden) for item in changed]
        self.revision, self._present, self._visible, self._masks = revision, present, visible, {}

    def _describe(self, item: Item, categories: tuple[str, ...]) -> int:
        position = self.positions.setdefault(item.id, len(self.ids))
        if position == len(self.ids):
            self.ids.append(item.id)
            self.titles.append(None)
            self.categories.append(())
            self.intents.append(None)
        for category in self.categories[position]:
            self._members[category].discard(position)
        for category in categories:
            self._members[category].add(position)
        self.titles[position], self.categories[position] = item.title or None, categories
        return position

    def allowed(self, categories: Iterable[str] = ()) -> Mask:
        """The items that may be listed: in any of the categories, if some are given."""
        if not categories:
            return self._visible
        wanted = frozenset(categories)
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
    ) -> Query:
        """A checked query for `strategies.recommend`, from ids. Raises InputError."""
        allowed = self.allowed(categories)
        unwanted = [*exclude, *profile.outside] if profile else exclude
        excluded = [at for item_id in unwanted if (at := self.positions.get(item_id)) is not None]
        anchor = None if similar_to is None else self.position(similar_to)
        if anchor is not None and self.intents[anchor] is None:
            # The model knows nothing of this item, so the popular items of its categories stand in.
            allowed = allowed & self.allowed(self.categories[anchor])
            excluded += [anchor, *(profile.items.tolist() if profile else ())]
            anchor = profile = None
        return Query(
            profile=profile,
            weights=None if weights is None else check_weights(self.model, weights),
            similar_to=anchor,
            n=n,
            offset=offset,
            diversity=diversity,
            allowed=allowed,
            excluded=excluded,
        )

    def position(self, item_id: str) -> int:
        position = self.positions.get(item_id)
        if position is None or not self._present[position]:
            raise UnknownItemError(item_id)
        return position
