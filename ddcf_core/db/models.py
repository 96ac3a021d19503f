"""The models' records, and the names given to their intents."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from ddcf_core.db.database import MICROSECONDS, Queries, new_revision, now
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


class ModelQueries(Queries):
    def add_model(
        self, model_id: str, users: int, items: int, metrics: dict[str, Any], rejected: str | None = None
    ) -> None:
        with self._db.writing(patient=True) as connection:
            connection.execute(insert(models).values((model_id, now(), users, items, metrics, rejected)))

    def models(self) -> list[ModelRecord]:
        """Newest first."""
        with self._db.reading() as connection:
            rows = connection.execute(select(models).order_by(models.c.created_at.desc())).all()
        return [
            ModelRecord(model_id, datetime.fromtimestamp(created / MICROSECONDS, UTC), *rest)
            for model_id, created, *rest in rows
        ]

    def active_model(self) -> str | None:
        with self._db.reading() as connection:
            active: str | None = connection.scalar(select(state.c.active_model))
        return active

    def activate_model(self, model_id: str) -> None:
        with self._db.writing() as connection:
            if not connection.scalar(select(models.c.id).where(models.c.id == model_id)):
                raise UnknownModelError(model_id)
            connection.execute(update(state).values(active_model=model_id))

    def remove_model(self, model_id: str) -> bool:
        """Remove the record, unless the model is active. Only then may its folder go."""
        with self._db.writing() as connection:
            if connection.scalar(select(state.c.active_model)) == model_id:
                return False
            connection.execute(delete(models).where(models.c.id == model_id))
        return True

    def intent_names(self) -> dict[str, str]:
        with self._db.reading() as connection:
            return {row.intent_key: row.name for row in connection.execute(select(intent_names))}

    def rename_intent(self, key: str, name: str | None) -> None:
        """Name the intent with this lasting key, or go back to its generated name with None."""
        with self._db.writing() as connection:
            connection.execute(delete(intent_names).where(intent_names.c.intent_key == key))
            if name is not None:
                connection.execute(insert(intent_names).values((key, name)))
            connection.execute(update(state).values(names=new_revision()))
