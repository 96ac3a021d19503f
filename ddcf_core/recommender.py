"""The one door to the lists, for Python programs, the service, the command line and evaluation.

with Recommender.open("ddcf-data") as recommender:
    print(recommender.recommend("42", n=5)["items"])
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Store, User
from ddcf_core.errors import DDCFError, InputError
from ddcf_core.lists.asks import Ask, Person
from ddcf_core.lists.planning import query_for
from ddcf_core.lists.query import Listing, Query
from ddcf_core.lists.replies import ItemList, ItemRow, RowPage, SimilarUsers, listed
from ddcf_core.lists.rows import rows_of
from ddcf_core.lists.similar_users import similar_users
from ddcf_core.model.mixes import located
from ddcf_core.model.names import name_intents
from ddcf_core.profiles import fold_in, fold_log
from ddcf_core.records.unpacking import Unpacker
from ddcf_core.strategies import recommend

__all__ = ["NO_MODEL", "Ask", "NoModelError", "Person", "Plan", "Recommender"]

NO_MODEL = "There is no model yet. Run `ddcf train` with the same DDCF_HOME; a running server picks it up."


class NoModelError(DDCFError):
    """Nothing can be recommended until a model is trained or repaired."""


class Plan(NamedTuple):
    ask: Ask
    query: Query


class Recommender:
    """Lists from one catalogue and its model. Users are read at each call; with no store, all are unknown."""

    def __init__(self, catalogue: Catalogue, store: Store | None = None) -> None:
        self.catalogue, self.model, self.store = catalogue, catalogue.model, store
        self._unpacker = Unpacker(self.model.positions)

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

    def rows(self, user_id: str | None = None, rows: int = 5, **options: Any) -> RowPage:
        """A home page: titled lists with no item twice."""
        if rows < 1:
            raise InputError("Ask for one row or more.")
        return self.page(*self.plan_all([Ask(user_id, rows=rows, **options)]))

    def similar_users(self, user_id: str, n: int = 10, offset: int = 0) -> SimilarUsers:
        """The users whose present histories are most like this user's."""
        found = similar_users(self.model, self.store, user_id)[offset : offset + n] if self.store else []
        return {
            "user_id": user_id,
            "model": self.model.id,
            "users": [{"user_id": other, "score": round(score, 4)} for other, score in found],
        }

    def intent_names(self) -> list[str]:
        """A given name where there is one, else one made from the items."""
        made = self.catalogue.shelf.keep(
            name_intents, lambda: name_intents(self.model, self.catalogue.leader)
        )
        given = self.store.intent_names() if self.store else {}
        return [given.get(key, name) for key, name in zip(self.model.intent_keys, made, strict=True)]

    # The steps, for callers that keep people between calls or want positions instead of replies.

    def people(self, users: Mapping[str, User], earlier: Mapping[str, Person] = {}) -> dict[str, Person]:
        """Profile users as the store gave them, also those that it gave as changes to `earlier` people."""
        packed = [user.packed for user in users.values()]
        bases = {at: earlier[id].profile for at, (id, user) in enumerate(users.items()) if user.partial}
        lasting = {at for at, user in enumerate(users.values()) if user.lasting}
        profiles = fold_log(self.model, self._unpacker.log_of(packed), bases, lasting) if users else []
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
        return Plan(ask, query_for(self.catalogue, ask, person))

    def rank(self, plans: Sequence[Plan]) -> list[Listing]:
        """The lists as positions in the catalogue, with exact scores."""
        return recommend(self.model, [plan.query for plan in plans])

    def answer(self, plans: Sequence[Plan]) -> list[ItemList]:
        """The lists as replies."""
        return [self._reply(*plan, listing) for plan, listing in zip(plans, self.rank(plans), strict=True)]

    def page(self, plan: Plan) -> RowPage:
        """The reply to an ask for rows."""
        ask, catalogue = plan.ask, self.catalogue
        rows: list[ItemRow] = [
            {
                "title": row.title,
                "strategy": listing.strategy,
                "intent": row.intent,
                "items": listed(catalogue, row.query, listing, ask.explain),
            }
            for row, listing in rows_of(catalogue, ask, plan.query, self.intent_names())
        ]
        return {"user_id": ask.user_id, "model": self.model.id, "strategy": "rows", "rows": rows}

    def _reply(self, ask: Ask, query: Query, listing: Listing) -> ItemList:
        mix_of_one = listing.strategy == "single_intent" and ask.intent is None
        passed = listing.passed
        reply: ItemList = {
            "user_id": ask.user_id,
            "model": self.model.id,
            "strategy": "intent_mix" if mix_of_one else listing.strategy,
            "intents": [{"intent": intent, "weight": weight} for intent, weight in listing.intents],
            "items": listed(self.catalogue, query, listing, ask.explain),
            "next": None if passed is None else query.cursor.after(self.catalogue.keys.take(passed)),
        }
        if (anchor := ask.similar_to or ask.together_with) is not None:
            reply["item_id"] = anchor
        return reply
