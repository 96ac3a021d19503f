"""`ddcf status`: how things stand, and what to do about each problem."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from app.cli.data import open_store
from app.cli.schedule import UNITS, spoken
from app.settings import Settings
from ddcf_core.errors import ArtifactError, DDCFError

if TYPE_CHECKING:
    from ddcf_core.db import Store

DAYS = 7
OLD_MODEL = 7 * UNITS["d"]
GRACE = 6 * UNITS["h"]  # For a run to end, beyond two of its intervals.
LEAST_TRAFFIC = 100  # Shares of less say nothing.
MOST_UNKNOWN_USERS, MOST_UNKNOWN_ITEMS, MOST_BAD_IDS = 0.5, 0.3, 0.1


class Line(NamedTuple):
    topic: str
    text: str
    remedy: str | None = None  # Set where something is wrong.


@click.command()
def status() -> None:
    """Show the data, model, training and traffic. Exits with 1 on a problem."""
    settings, lines = Settings.from_environment(), list[Line]()
    try:
        with open_store(settings) as store:
            place = f"SQLite in {settings.home}" if store.embedded else "PostgreSQL"
            lines.append(Line("Database", f"{place} answers"))
            lines += [_stored(store), *_model(store, settings), *_training(store), *_traffic(store)]
            lines += _experiment(store)
    except DDCFError as error:
        lines.append(Line("Database", "cannot be used", str(error)))
    lines.append(_redis(settings.redis_url))
    for topic, text, remedy in lines:
        click.echo(f"{topic:<11} {text}")
        if remedy:
            click.secho(f"{'':<11} ! {remedy}", fg="yellow")
    problems = sum(bool(line.remedy) for line in lines)
    click.echo(f"\n{problems} problem{'s' * (problems > 1)}, marked with !" if problems else "\nAll is well.")
    if problems:
        raise SystemExit(1)


def _stored(store: Store) -> Line:
    stock = store.stock()
    text = ", ".join(f"{count:,} {name}" for name, count in stock._asdict().items())
    remedy = "Run `ddcf train FILE`. If you have, check DDCF_HOME and DDCF_DATABASE_URL."
    return Line("Stored", text, None if stock.ratings or stock.events else remedy)


def _model(store: Store, settings: Settings) -> Iterator[Line]:
    from ddcf_core.artifact import verify

    active = store.active_model()
    if not (record := next((record for record in store.models() if record.id == active), None)):
        yield Line("Model", "none, so lists get 503", "Run `ddcf train`.")
        return
    age, remedy = time.time() - record.created_at.timestamp(), None
    try:
        verify(settings.models / record.id)
    except ArtifactError as error:
        remedy = str(error)
    hold = store.hold()
    if age > OLD_MODEL and store.revisions(())[0].news > max(record.news, 1):
        stale = f"It stays because {hold}." if hold else "Keep it fresh with `ddcf train --every 6h`."
        remedy = remedy or f"It has not learned the newer data. {stale}"
    yield Line("Model", f"{record.id}, {spoken(age)} old", remedy)
    if hold:
        yield Line("", f"training activates no other: {hold}")


def _training(store: Store) -> Iterator[Line]:
    from ddcf_core.db.runs import last_success

    if not (runs := store.runs()):
        return
    (outcome, ended_at, detail, _, every), now, remedy = runs[0], time.time(), None
    how = f"every {spoken(every)}" if every else "by hand"
    text = f"{how}; last run {spoken(now - ended_at)} ago: {outcome}"
    if (success := last_success(runs)) and success != ended_at:
        text += f"; last success {spoken(now - success)} ago"
    if every and now - ended_at > 2 * every + GRACE:
        remedy = "The schedule seems to have stopped. Start `ddcf train --every` again, and read its log."
    elif outcome == "failed" or (
        outcome == "held back" and f"{store.active_model()} is stored" not in detail
    ):
        remedy = detail
    yield Line("Training", text, remedy)


def _traffic(store: Store) -> Iterator[Line]:
    from collections import Counter

    from ddcf_core.db.results import LISTS, Traffic

    events, traffic = sum(store.results(["arm"], DAYS).values(), Counter()), store.traffic(DAYS)
    lists, bad = events.pop(LISTS, 0), traffic[Traffic.BAD_LIST_IDS]
    text = f"{lists:,} lists in {DAYS} days, answered by {events.total():,} events"
    unanswered = lists >= LEAST_TRAFFIC and not (events or bad)
    yield Line("Traffic", text + " (send a list's `list_id` with the events that it leads to)" * unanswered)
    yield from _share(
        (traffic[Traffic.UNKNOWN_USERS], traffic[Traffic.USERS], MOST_UNKNOWN_USERS),
        "of the users' lists were for unknown users",
        "Check that user ids are written as in your data, and that new users' events are sent.",
    )
    yield from _share(
        (traffic[Traffic.UNKNOWN_ITEMS], traffic[Traffic.ITEMS], MOST_UNKNOWN_ITEMS),
        "of the items named in requests were unknown to the model",
        "Check that item ids are written as in your data. If they are, train more often.",
    )
    if bad:
        yield from _share(
            (bad, bad + events.total(), MOST_BAD_IDS),
            "of the events' list ids were altered or too old",
            "Send each `list_id` exactly as it came. The events themselves are stored.",
        )


def _share(figures: tuple[int, int, float], text: str, remedy: str) -> Iterator[Line]:
    part, whole, most = figures
    if whole:
        too_many = whole >= LEAST_TRAFFIC and part > most * whole
        yield Line("", f"{part / whole:.0%} {text}", remedy if too_many else None)


def _experiment(store: Store) -> Iterator[Line]:
    from ddcf_core.results.verdicts import finding

    for each in store.experiments():
        if not each.ended_at and each.outcome:
            found = finding(*each.outcome, each.share)
            remedy = "It has a result. End it with DELETE /experiments/current." if found["winner"] else None
            yield Line(
                "Experiment", f"{each.model} for {each.share:.0%} of users: {found['verdict']}", remedy
            )


def _redis(url: str | None) -> Line:
    if not url:
        return Line("Redis", "not set; it is optional")
    import asyncio

    from app.serving.shared_cache import check

    try:
        if asyncio.run(check(url)):
            return Line("Redis", "answers")
    except DDCFError as error:
        return Line("Redis", "cannot be used", str(error))
    remedy = "Start it, or check DDCF_REDIS_URL. Lists stay right meanwhile, but the database works harder."
    return Line("Redis", "does not answer", remedy)
