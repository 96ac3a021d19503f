"""The one door to the lists, for Python programs, the service, the command line and evaluation.

with Recommender.open("ddcf-data") as recommender:
    print(recommender.recommend("42", n=5)["items"])
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Store, User
from ddcf_core.errors import DDCFError, InputError
from ddcf_core.lists.reasons import reasons
from ddcf_core.model.mixes import located
from ddcf_core.profiles import Profile, fold_in
from ddcf_core.ratings import History
from ddcf_core.replies import ItemList, listed, mention
from ddcf_core.strategies import Listing, Query, Repeating, recommend

REPEATING = get_args(Repeating)
NO_MODEL = "There is no model yet. Run `ddcf train` with the same DDCF_HOME; a running server picks it up."


class NoModelError(DDCFError):
    """Nothing can be recommended until a model is trained or repaired."""


@dataclass(slots=True)
class Ask:
    """One list: for whom, of what kind, and the options that docs/api.md describes."""

    user_id: str | None = None
    history: History | None = None  # Stands in for what is stored of the user.
    intent: int | None = None
    weights: Mapping[int, float] | None = None
    similar_to: str | None = None
    n: int = 10
    offset: int = 0
    category: Sequence[str] = ()
    exclude: Sequence[str] = ()
    diversity: float = 0.0
    explain: bool = False
    repeats: Repeating = "auto"
    cursor: str | None = None
    scenario: str | None = None  # Only the service counts by it.


class Person(NamedTuple):
    """All that lists need of someone. It is true for one model and one revision of the user."""

    profile: Profile
    mix: dict[int, float] | None = None
    revision: int = 0


class Plan(NamedTuple):
    ask: Ask
    query: Query


class Recommender:
    """Lists from one catalogue and its model. Users are read at each call; with no store, all are unknown."""

    def __init__(self, catalogue: Catalogue, store: Store | None = None) -> None:
        self.catalogue, self.model, self.store = catalogue, catalogue.model, store

    @classmethod
    @contextmanager
    def open(cls, home: Path | str, database_url: str | None = None) -> Iterator[Self]:
        """For use in `with`: the home's active model and its items, as they are now."""
        with Store.open(Path(home), database_url) as store:
            yield cls.load(store, Path(home, "models"))

    @classmethod
    def load(cls, store: Store, models: Path) -> Self:
        """As `open`, on a store that is open already."""
        if (model_id := store.active_model()) is None:
            raise NoModelError(NO_MODEL)
        return cls(Catalogue.load(store, load(models / model_id)), store)

    def recommend(self, user_id: str | None = None, **options: Any) -> ItemList:
        """One list. The options are the fields of `Ask`."""
        return self.recommend_all([Ask(user_id, **options)])[0]

    def recommend_all(self, asks: Sequence[Ask]) -> list[ItemList]:
        """Many lists, which share their reads and their matrix products."""
        return self.answer(self.plan_all(asks))

    # The steps, for callers that keep people between calls or want positions instead of replies.

    def people(self, users: Mapping[str, User]) -> dict[str, Person]:
        """Profile users as the store gave them."""
        profiles = fold_in(self.model, [user.history for user in users.values()])
        return {
            user_id: Person(profile, located(self.model, user.mix), user.revision)
            for (user_id, user), profile in zip(users.items(), profiles, strict=True)
        }

    def plan_all(self, asks: Sequence[Ask]) -> list[Plan]:
        """Profile whoever is asked for, from the history given or else from the store, and plan each list."""
        user_ids = {ask.user_id for ask in asks if ask.user_id is not None and ask.history is None}
        stored = self.people(self.store.users(user_ids)) if self.store and user_ids else {}
        given = map(Person, fold_in(self.model, [ask.history for ask in asks if ask.history is not None]))
        return [
            self.plan(ask, stored.get(ask.user_id or "") if ask.history is None else next(given))
            for ask in asks
        ]

    def plan(self, ask: Ask, person: Person | None = None) -> Plan:
        """Check the ask, and put it in the model's terms. Raises InputError."""
        if ask.n < 1 or ask.offset < 0 or not 0 <= ask.diversity <= 1:
            raise InputError("Give an n from 1, an offset from 0 and a diversity from 0 to 1.")
        if ask.repeats not in REPEATING:
            raise InputError(f"Give one of {', '.join(REPEATING)} for repeats.")
        weights = ask.weights if ask.intent is None else {ask.intent: 1.0}
        if person and weights is None and ask.similar_to is None:
            weights = person.mix
        query = self.catalogue.query(
            person.profile if person else None,
            weights,
            similar_to=ask.similar_to,
            n=ask.n,
            offset=ask.offset,
            categories=_several(ask.category),
            exclude=_several(ask.exclude),
            diversity=ask.diversity,
            repeats=ask.repeats,
            cursor=ask.cursor,
        )
        return Plan(ask, query)

    def rank(self, plans: Sequence[Plan]) -> list[Listing]:
        """The lists as positions in the catalogue, with exact scores."""
        return recommend(self.model, [plan.query for plan in plans])

    def answer(self, plans: Sequence[Plan]) -> list[ItemList]:
        """The lists as replies."""
        return [self._reply(*plan, listing) for plan, listing in zip(plans, self.rank(plans), strict=True)]

    def _reply(self, ask: Ask, query: Query, listing: Listing) -> ItemList:
        items = listed(self.catalogue, listing)
        if ask.explain:
            found = reasons(self.model, query, listing.items, self.catalogue.name)
            for item, (signal, text, because) in zip(items, found, strict=True):
                item["because"] = [mention(self.catalogue, at) for at in because]
                item["reason"] = {"signal": signal, "text": text}
        mix_of_one = listing.strategy == "single_intent" and ask.intent is None
        reply: ItemList = {
            "user_id": ask.user_id,
            "model": self.model.id,
            "strategy": "intent_mix" if mix_of_one else listing.strategy,
            "intents": [{"intent": intent, "weight": weight} for intent, weight in listing.intents],
            "items": items,
            "next": self.catalogue.cursor_after(query, listing),
        }
        if ask.similar_to is not None:
            reply["item_id"] = ask.similar_to
        return reply


def _several(names: Sequence[str]) -> Sequence[str]:
    """A lone name is one name, not its letters."""
    return [names] if isinstance(names, str) else names
