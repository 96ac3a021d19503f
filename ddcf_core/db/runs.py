"""The record of training runs, from which a schedule knows what is new and a user how it fares."""

from typing import Literal, NamedTuple

from sqlalchemy import delete, insert, select

from ddcf_core.db.database import Queries
from ddcf_core.db.news import LAST_IMPORT
from ddcf_core.db.tables import runs

Outcome = Literal["activated", "stored", "held back", "nothing new", "failed"]
SUCCESSES = ("activated", "stored", "nothing new")
# Dislikes, returns and impressions make no news, but they add to a user's size.
CONTENTS = f"""
    SELECT CASE news WHEN 0 THEN {LAST_IMPORT} ELSE news END, catalogue,
        (SELECT count(*) FROM users), (SELECT sum(size) FROM users)
    FROM state"""


class Run(NamedTuple):
    outcome: Outcome
    ended_at: float
    detail: str
    inputs: str = ""  # A digest of all that it trained on.
    every: float | None = None  # Seconds, if it was one of a schedule.


class RunQueries(Queries):
    def note_run(self, run: Run) -> None:
        """Only the latest of each outcome is kept."""
        with self._db.writing(patient=True) as session:
            session.run(delete(runs).where(runs.c.outcome == run.outcome))
            session.run(insert(runs).values(run._asdict()))

    def runs(self) -> list[Run]:
        """The latest of each outcome, newest first."""
        with self._db.reading() as session:
            return [Run(*row) for row in session.run(select(runs).order_by(runs.c.ended_at.desc()))]

    def contents(self) -> str:
        """Differs once there is something new to learn from."""
        with self._db.reading(patient=True) as session:
            return str(session.run(CONTENTS).one())


def last_success(runs: list[Run]) -> float | None:
    return next((run.ended_at for run in runs if run.outcome in SUCCESSES), None)


def schedule(runs: list[Run]) -> float | None:
    """The seconds between scheduled runs, unless a run by hand has come since."""
    return runs[0].every if runs else None
