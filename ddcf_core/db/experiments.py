"""Experiments, and the users in the one that is running.

Each id that got a list is a participant, known by its token. Merging ids leaves them apart, since each drew
its own arm: to drop or move those who sign in would favour the larger arm.
"""

from collections.abc import Mapping

from sqlalchemy import insert, select, update

from ddcf_core.db.database import Queries, Session, now
from ddcf_core.db.tables import experiments, models, state
from ddcf_core.errors import ConflictError
from ddcf_core.results.experiments import Experiment, Histogram, token_of

ENTER = """
    INSERT INTO participants (token, listed, events) SELECT token, 1, events FROM {} AS source WHERE TRUE
    ON CONFLICT (token) DO UPDATE SET listed = 1, events = participants.events + excluded.events
    WHERE participants.events IS NOT NULL AND (participants.listed = 0 OR excluded.events > 0)"""
HAVE_ROW = "INSERT INTO participants (token, listed, events) VALUES (:token, 0, 0) ON CONFLICT DO NOTHING"
THEIRS = "token = :token OR heir = :token"
HISTOGRAMS = """
    SELECT token < :edge, events, count(*) FROM participants WHERE listed = 1 GROUP BY 1, 2 ORDER BY 2"""


def running(session: Session) -> Experiment | None:
    row = session.run(select(experiments).where(experiments.c.id == state.c.experiment)).first()
    return Experiment(*row) if row else None


def enter(session: Session, events: Mapping[int, int]) -> None:
    """Note that these tokens got a list, and add to their events."""
    if events:
        shape = {"token": "int8", "events": "int8"}
        session.run(ENTER.format(session.load("entering", shape, sorted(events.items()))))


def withdraw(session: Session, user_id: str) -> None:
    """Forget the user, and the ids merged into them. Empty rows keep out what is still on its way."""
    if experiment := running(session):
        token = token_of(experiment.id, user_id)
        session.run(HAVE_ROW, token=token)
        session.run(
            f"UPDATE participants SET listed = 0, events = NULL, heir = NULL WHERE {THEIRS}", token=token
        )


def bequeath(session: Session, from_id: str, heir: str) -> None:
    """Have one id forgotten with another."""
    if experiment := running(session):
        token, heirs = token_of(experiment.id, from_id), token_of(experiment.id, heir)
        session.run(HAVE_ROW, token=token)
        session.run(f"UPDATE participants SET heir = :heirs WHERE {THEIRS}", token=token, heirs=heirs)


def end(session: Session, experiment: Experiment) -> Experiment:
    """Keep its outcome, and nothing of its users."""
    final = {"ended_at": now(), "outcome": _histograms(session, experiment)}
    session.run(update(experiments).where(experiments.c.id == experiment.id).values(final))
    session.run(update(state).values(experiment=0))
    session.run("DELETE FROM participants")
    return experiment._replace(**final)  # type: ignore[arg-type]


def _histograms(session: Session, experiment: Experiment) -> tuple[Histogram, Histogram]:
    arms: tuple[Histogram, Histogram] = [], []
    for is_test, events, users in session.run(HISTOGRAMS, edge=experiment.edge):
        arms[is_test].append((events, users))
    return arms


class ExperimentQueries(Queries):
    def start_experiment(self, model: str, share: float, goal: str | None = None) -> Experiment:
        """Against the active model. `model` is an id, or TRENDING."""
        with self._db.writing() as session:
            if running(session):
                raise ConflictError("An experiment is running. End it first: DELETE /experiments/current.")
            experiment = Experiment(now(), model, session.value(select(state.c.active_model)), share, goal)
            if experiment.tested_model and not session.value(select(models.c.id).where(models.c.id == model)):
                raise ConflictError(f"Model {model} has just been pruned. Choose another.")
            session.run(insert(experiments).values(experiment._asdict()))
            session.run(update(state).values(experiment=experiment.id))
        return experiment

    def end_experiment(self) -> Experiment | None:
        """End the one that is running, if any."""
        with self._db.writing() as session:
            return end(session, experiment) if (experiment := running(session)) else None

    def running_experiment(self) -> Experiment | None:
        with self._db.reading() as session:
            return running(session)

    def experiments(self) -> list[Experiment]:
        """Newest first, each with its outcome so far."""
        with self._db.snapshot() as session:
            found = [
                Experiment(*row) for row in session.run(select(experiments).order_by(experiments.c.id.desc()))
            ]
            return [
                each if each.ended_at else each._replace(outcome=_histograms(session, each)) for each in found
            ]
