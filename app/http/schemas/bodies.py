"""What every JSON body has in common."""

from collections.abc import Collection
from functools import cache, partial
from typing import Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app.http.schemas.fields import check_names
from app.limits import MAX_BODY


class Body(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")
    limit: ClassVar[int] = MAX_BODY

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: object) -> object:
        return _only(_names(cls), given)

    @property
    def stores(self) -> bool:
        """Whether sending this needs the full key."""
        return True


def example(body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


def known_fields(row: type) -> BeforeValidator:
    """For rows that are TypedDicts, which are quicker than models: what Body does for itself."""
    return BeforeValidator(partial(_only, row.__annotations__))


def at_most(rows: int) -> Any:
    """For a list: its limit, and an end to checking at its first fault."""
    return Field(max_length=rows, fail_fast=True)


@cache
def _names(body: type[Body]) -> Collection[str]:
    return dict.fromkeys(field.alias or name for name, field in body.model_fields.items())


def _only(known: Collection[str], given: object) -> object:
    if isinstance(given, dict):
        check_names(given, known)
    return given
