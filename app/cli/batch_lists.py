"""The jobs that write many lists as one file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from more_itertools import chunked

from app.cli.data import every_user
from app.cli.table_files import table_file
from ddcf_core.db import Store
from ddcf_core.lists.replies import ItemList
from ddcf_core.recommender import Ask, Plan, Recommender

BATCH = 256
COLUMNS = {"rank": int, "item_id": str, "title": str, "score": float, "intent": int, "strategy": str}


def for_all(recommender: Recommender, store: Store, ask: Ask) -> Iterator[list[Plan]]:
    for users in chunked(every_user(store), BATCH):
        people = recommender.people(dict(users))
        yield [recommender.plan(replace(ask, user_id=user), person) for user, person in people.items()]


def for_named(recommender: Recommender, store: Store, ask: Ask, path: Path) -> Iterator[list[Plan]]:
    from training.files.user_ids import read_user_ids

    unknown: list[str] = []
    for user_ids in chunked(read_user_ids(path), BATCH):
        people = recommender.people(store.users(user_ids))
        unknown += [user for user in user_ids if user not in people]
        yield [recommender.plan(replace(ask, user_id=user), people.get(user)) for user in user_ids]
    if unknown:
        click.echo(f"Unknown users get the popular list: {len(unknown):,}, such as {unknown[0]!r}", err=True)


def for_items(recommender: Recommender, ask: Ask, similar: bool) -> Iterator[list[Plan]]:
    catalogue = recommender.catalogue
    visible = (catalogue.ids[at] for at in catalogue.shelf.visible.nonzero()[0].tolist())
    for item_ids in chunked(visible, BATCH):
        asks = (replace(ask, similar_to=at) if similar else replace(ask, together_with=at) for at in item_ids)
        yield [*map(recommender.plan, asks)]


def write_lists(path: Path, key: str, ask: Ask, batches: Iterable[list[ItemList]]) -> int:
    """Returns how many lists there were."""
    columns: dict[str, type] = {key: str, **COLUMNS}
    columns |= ({"promoted": bool} if ask.promote else {}) | ({"reason": str} if ask.explain else {})
    count = 0
    with table_file(path, columns) as write:
        for replies in batches:
            if rows := [row for reply in replies for row in _rows(reply, ask)]:
                write([*zip(*rows, strict=True)])
            count += len(replies)
    return count


def _rows(reply: ItemList, ask: Ask) -> Iterator[tuple[Any, ...]]:
    whose = reply.get("item_id", reply["user_id"])
    for rank, item in enumerate(reply["items"], 1):
        promoted = [item.get("promoted", False)] if ask.promote else []
        reason = [item["reason"]["text"]] if ask.explain else []
        usual = item["item_id"], item["title"], item["score"], item["intent"], reply["strategy"]
        yield whose, rank, *usual, *promoted, *reason
