"""The jobs that turn the whole database into files."""

from collections.abc import Iterable
from itertools import islice
from operator import itemgetter
from pathlib import Path

from app.cli.table_files import table_file
from ddcf_core.db import Store, User
from ddcf_core.errors import InputError
from ddcf_core.spreadsheet import join_categories

RATING_COLUMNS = {"user_id": str, "item_id": str, "rating": float, "timestamp": float}
ITEM_COLUMNS = {"item_id": str, "title": str, "categories": str, "hidden": bool}
LIST_COLUMNS = {
    "user_id": str,
    "rank": int,
    "item_id": str,
    "title": str,
    "score": float,
    "intent": int,
    "strategy": str,
}
LISTED = itemgetter("item_id", "title", "score", "intent")
USERS_PER_BATCH = 256


def export(store: Store, users: Iterable[tuple[str, User]], folder: Path) -> tuple[int, int]:
    """Write ratings.csv and items.csv, and count their rows."""
    ratings_path, items_path = folder / "ratings.csv", folder / "items.csv"
    empty = not store.search_items("", 1, hidden=True)
    for path, columns in ((ratings_path, RATING_COLUMNS), (items_path, ITEM_COLUMNS)):
        _check_replaceable(path, columns, empty)
    count = 0
    with table_file(ratings_path, RATING_COLUMNS) as ratings, table_file(items_path, ITEM_COLUMNS) as items:
        for user_id, user in users:
            item_ids, values, times = user.history[:3]
            seconds = [int(time) if time.is_integer() else time for time in times or ()]
            ratings([[user_id] * len(item_ids), item_ids, values, seconds])
            count += len(item_ids)
        present = [item for item in store.items()[1] if not item.deleted]
        rows = [(item.id, item.title, join_categories(item.categories), item.hidden) for item in present]
        if rows:
            items(list(zip(*rows, strict=True)))
    return count, len(rows)


def _check_replaceable(path: Path, columns: Iterable[str], with_nothing: bool) -> None:
    """People keep their own data under these very names."""
    if not path.exists():
        return
    with path.open("rb") as file:
        header, has_rows = file.readline(1000).rstrip(), bool(file.read(1))
    if header != ",".join(columns).encode():
        raise InputError(f"{path} is not an earlier export, so it was left alone. Choose another folder.")
    if has_rows and with_nothing:
        raise InputError(f"The database is empty, so {path} was left alone. Check DDCF_HOME.")


def recommend_all(store: Store, users: Iterable[tuple[str, User]], models: Path, path: Path, n: int) -> int:
    """Write the list that the service would give each user, and count the users."""
    from ddcf_core.recommender import Ask, Recommender

    recommender = Recommender.load(store, models)
    count, remaining = 0, iter(users)
    with table_file(path, LIST_COLUMNS) as write:
        while people := recommender.people(dict(islice(remaining, USERS_PER_BATCH))):
            plans = [recommender.plan(Ask(user_id, n=n), person) for user_id, person in people.items()]
            rows = [
                (reply["user_id"], rank, *LISTED(item), reply["strategy"])
                for reply in recommender.answer(plans)
                for rank, item in enumerate(reply["items"], 1)
            ]
            if rows:
                write(list(zip(*rows, strict=True)))
            count += len(people)
    return count
