"""`ddcf recommend`: many lists as one file, for mail and other batch jobs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from more_itertools import chunked

from app.cli.data import FILE, every_user, open_store
from app.limits import MAX_N
from app.settings import Settings

if TYPE_CHECKING:
    from ddcf_core.db import Store
    from ddcf_core.lists.replies import ItemList
    from ddcf_core.recommender import Ask, Plan, Recommender

BATCH = 256
SHARE = click.FloatRange(0, 1)
COLUMNS = {"rank": int, "item_id": str, "title": str, "score": float, "intent": int, "strategy": str}


def _weights(text: str) -> dict[int, float]:
    try:
        return {
            int(intent): float(weight) for intent, weight in (part.split("=") for part in text.split(","))
        }
    except ValueError:
        raise click.BadParameter("write it like 3=0.7,5=0.3") from None


@click.command()
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), required=True, help=".csv or .parquet"
)
@click.option("--users", type=FILE, help="Only these users: an id a line, or a table with a user_id column.")
@click.option("--similar", is_flag=True, help="Instead of users' lists, every item's similar items.")
@click.option("--together", is_flag=True, help="Instead of users' lists, what is taken with every item.")
@click.option("-n", type=click.IntRange(1, MAX_N), default=10, show_default=True, help="Items in each list.")
@click.option("--offset", type=click.IntRange(0), help="Skips so many.")
@click.option("--intent", type=int, help="Steers to this intent.")
@click.option("--weights", type=_weights, metavar="K=W,...", help="Shares the places out among intents.")
@click.option("--q", "-q", metavar="WORDS", help="Steers by words.")
@click.option("--category", multiple=True, help="Only items in any of these. Repeatable.")
@click.option("--exclude", multiple=True, metavar="ID", help="Leaves this item out. Repeatable.")
@click.option("--filter", help="Only items that pass, such as 'price < 5 and in_stock'.")
@click.option("--promote", metavar="FILTER", help="Gives these items a share of the places.")
@click.option("--promote-share", type=SHARE, help="That share; 0.2 by default.")
@click.option("--diversity", type=SHARE, help="Spreads each list over more intents.")
@click.option("--repeats", type=click.Choice(["auto", "never", "allow", "only"]), help="What may come back.")
@click.option("--explain", is_flag=True, help="Adds each item's reason.")
def recommend(output: Path, users: Path | None, similar: bool, together: bool, **options: Any) -> None:
    """Write every user's list, or every item's, as the service would give it."""
    from ddcf_core.recommender import Ask, Recommender

    if bool(users) + similar + together > 1:
        raise click.UsageError("Give only one of --users, --similar and --together.")
    if users and output.exists() and output.samefile(users):
        raise click.UsageError("The output would overwrite the file of users. Give it another name.")
    ask = Ask(**{name: value for name, value in options.items() if value is not None})
    settings = Settings.from_environment()
    with open_store(settings) as store:
        recommender = Recommender.load(store, settings.models)
        recommender.plan(ask)  # Refuses a bad option, also where there is no list to make.
        if similar or together:
            key, whose, plans = "for_item_id", "items", _for_items(recommender, ask, similar)
        else:
            key, whose = "user_id", "users"
            plans = _for_named(recommender, store, ask, users) if users else _for_all(recommender, store, ask)
        count = _write(output, key, ask, map(recommender.answer, plans))
    click.echo(f"Wrote the lists of {count:,} {whose} to {output}")


def _for_all(recommender: Recommender, store: Store, ask: Ask) -> Iterator[list[Plan]]:
    for users in chunked(every_user(store), BATCH):
        people = recommender.people(dict(users))
        yield [recommender.plan(replace(ask, user_id=user), person) for user, person in people.items()]


def _for_named(recommender: Recommender, store: Store, ask: Ask, path: Path) -> Iterator[list[Plan]]:
    from training.files.user_ids import read_user_ids

    unknown: list[str] = []
    for user_ids in chunked(read_user_ids(path), BATCH):
        people = recommender.people(store.users(user_ids))
        unknown += [user for user in user_ids if user not in people]
        yield [recommender.plan(replace(ask, user_id=user), people.get(user)) for user in user_ids]
    if unknown:
        click.echo(f"Unknown users get the popular list: {len(unknown):,}, such as {unknown[0]!r}", err=True)


def _for_items(recommender: Recommender, ask: Ask, similar: bool) -> Iterator[list[Plan]]:
    catalogue = recommender.catalogue
    visible = (catalogue.ids[at] for at in catalogue.shelf.visible.nonzero()[0].tolist())
    for item_ids in chunked(visible, BATCH):
        asks = (replace(ask, similar_to=at) if similar else replace(ask, together_with=at) for at in item_ids)
        yield [*map(recommender.plan, asks)]


def _write(path: Path, key: str, ask: Ask, batches: Iterable[list[ItemList]]) -> int:
    """Returns how many lists there were."""
    from app.cli.table_files import table_file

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
