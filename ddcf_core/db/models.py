"""The models' records, and the names given to their intents."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from ddcf_core.db.database import MICROSECONDS, Queries, Session, new_revision, now
from ddcf_core.db.experiments import end, running
from ddcf_core.db.news import listen
from ddcf_core.db.scales import range_of, set_range
from ddcf_core.db.tables import intent_names, models, state
from ddcf_core.errors import InputError


class UnknownModelError(InputError):
    def __init__(self, model_id: str) -> None:
        super().__init__(f"There is no model {model_id!r}. `ddcf models list` shows the ids.")


class ModelRecord(NamedTuple):
    id: str
    created_at: datetime
    users: int
    items: int
    metrics: dict[str, Any]
    rejected: str | None  # Why training did not activate it.
    news: int = 0


class ModelQueries(Queries):
    def add_model(
        self,
        model_id: str,
        users: int,
        items: int,
        metrics: dict[str, Any],
        rejected: str | None = None,
        news: int = 0,
    ) -> None:
        """`news` is the last revision that the model holds."""
        with self._db.reading(patient=True) as session:
            scale = range_of(session, "ratings", fewest=1)
        with self._db.writing(patient=True) as session:
            session.run(insert(models).values((model_id, now(), users, items, metrics, rejected, news)))
            listen(session, news)
            set_range(session, scale)

    def models(self) -> list[ModelRecord]:
        """Newest first."""
        with self._db.reading() as session:
            rows = session.run(select(models).order_by(models.c.created_at.desc())).all()
        return [
            ModelRecord(model_id, datetime.fromtimestamp(created / MICROSECONDS, UTC), *rest)
            for model_id, created, *rest in rows
        ]

    def active_model(self) -> str | None:
        with self._db.reading() as session:
            active: str | None = session.value(select(state.c.active_model))
        return active

    def activate_model(self, model_id: str) -> None:
        """By hand. Going back to an older model pins it, and any change ends a test of two models."""
        with self._db.writing() as session:
            active = session.value(select(state.c.active_model))
            created = dict(session.run(select(models.c.id, models.c.created_at)).all())
            if model_id not in created:
                raise UnknownModelError(model_id)
            if model_id != active:
                pinned = created[model_id] < created.get(active, 0)
                session.run(update(state).values(active_model=model_id, pinned=pinned))
                if (experiment := running(session)) and experiment.tested_model:
                    end(session, experiment)

    def promote_model(self, model_id: str) -> str | None:
        """After training: activate the model, or give the reason why the active one stays."""
        with self._db.writing(patient=True) as session:
            if not (reason := _hold(session)):
                session.run(update(state).values(active_model=model_id))
        return reason

    def hold(self) -> str | None:
        """Why training would leave the active model in place, if it would."""
        with self._db.reading() as session:
            return _hold(session)

    def is_pinned(self) -> bool:
        return bool(self._db.fetch("SELECT pinned FROM state")[0][0])

    def unpin(self) -> None:
        with self._db.writing() as session:
            session.run(update(state).values(pinned=False))

    def remove_models(self, model_ids: Sequence[str], delete_files: Callable[[str], object]) -> None:
        """Remove all but the active one and one under test. Nothing can activate a model while its files go.

        They go before the records do, since on a full disk that makes the room for the commit.
        """
        with self._db.writing(patient=True) as session:
            active, experiment = session.value(select(state.c.active_model)), running(session)
            in_use = active, experiment and experiment.tested_model
            doomed = [model_id for model_id in model_ids if model_id not in in_use]
            for model_id in doomed:
                delete_files(model_id)
            session.run(delete(models).where(models.c.id.in_(doomed)))

    def intent_names(self) -> dict[str, str]:
        with self._db.reading() as session:
            return {row.intent_key: row.name for row in session.run(select(intent_names))}

    def rename_intent(self, key: str, name: str | None) -> None:
        """Name the intent with this lasting key, or go back to its generated name with None."""
        with self._db.writing() as session:
            session.run(delete(intent_names).where(intent_names.c.intent_key == key))
            if name is not None:
                session.run(insert(intent_names).values((key, name)))
            session.run(update(state).values(names=new_revision()))


def _hold(session: Session) -> str | None:
    active, pinned = session.run(select(state.c.active_model, state.c.pinned)).one()
    if pinned:
        return f"{active} is pinned by a rollback; activate a newer model, or run `ddcf models unpin`"
    if (experiment := running(session)) and experiment.tested_model:
        return f"an experiment compares {active} with {experiment.model}; DELETE /experiments/current ends it"
    return None
