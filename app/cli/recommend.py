"""`ddcf recommend`: many lists as one file, for mail and other batch jobs."""

from pathlib import Path
from typing import Any

import click

from app.cli.data import FILE, open_store
from app.limits import MAX_N
from app.settings import Settings

SHARE = click.FloatRange(0, 1)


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
    from app.cli.batch_lists import for_all, for_items, for_named, write_lists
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
            key, whose, plans = "for_item_id", "items", for_items(recommender, ask, similar)
        else:
            key, whose = "user_id", "users"
            plans = for_named(recommender, store, ask, users) if users else for_all(recommender, store, ask)
        count = write_lists(output, key, ask, map(recommender.answer, plans))
    click.echo(f"Wrote the lists of {count:,} {whose} to {output}")
