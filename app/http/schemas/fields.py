"""The kinds of value that requests hold."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StringConstraints, WithJsonSchema

from app.limits import MAX_CATEGORIES
from ddcf_core.errors import InputError
from ddcf_core.records import items
from ddcf_core.records.limits import MAX_DESCRIPTION, MAX_ID, MAX_KIND, MAX_QUANTITY, MAX_TITLE
from ddcf_core.records.times import parse_time
from ddcf_core.results.list_ids import MAX_SCENARIO

EXACT_FLOATS = 2**53
LARGEST_NUMBER = 2**63


def check_names(given: Iterable[str], known: Collection[str], what: str = "field") -> None:
    """Refuse the first unknown name, with the nearest known one. Pydantic would describe every single one."""
    for name in given:
        if name not in known:
            nearest = get_close_matches(name[:60].lower(), known, 1)
            remedy = (
                f"Did you mean {nearest[0]!r}?" if nearest else f"Known here: {', '.join(known) or 'none'}."
            )
            raise InputError(f"There is no {what} {name[:60]!r}. {remedy}")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold the NUL character")
    return text


def _digits(value: object) -> object:
    """A JSON number given as an id means its digits."""
    if type(value) is int:
        return str(value)
    if type(value) is float:
        if not (value.is_integer() and abs(value) < EXACT_FLOATS):
            raise ValueError("this number has no exact digits; send the id as a string")
        return str(int(value))
    return value


def _all_digits(values: Any) -> object:
    try:
        "".join(values)  # The quickest test that all are text.
    except TypeError:
        if isinstance(values, list):
            return [*map(_digits, values)]
    return values


def _unescape(segment: str) -> str:
    try:
        return unquote(segment, errors="strict")
    except UnicodeDecodeError:
        raise ValueError("percent-encode the id as UTF-8, and a % in it as %25") from None


def _attribute(value: object) -> object:
    """By hand, as a union would give an error for each of its members."""
    if isinstance(value, int | float):
        if not abs(value) < LARGEST_NUMBER:
            raise ValueError("give a finite number under 2⁶³, or text")
    elif value is not None:
        for text in value if isinstance(value, list) else [value]:
            if not isinstance(text, str) or len(_storable(text)) > MAX_TITLE:
                raise ValueError(
                    f"give a number, a boolean, text up to {MAX_TITLE:,} long, or a list of texts"
                )
    return value


@lru_cache(256)
def _scenario(text: str) -> str:
    if not text.isprintable() or len(text.encode()) > MAX_SCENARIO:
        raise ValueError(f"give a label such as 'home', of up to {MAX_SCENARIO} bytes")
    return text


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [] if value is None else [value]


Storable = AfterValidator(_storable)
OneOrMany = BeforeValidator(_as_list)
Numbered = BeforeValidator(_all_digits)  # One call for a list, not one for each id.

Name = Annotated[str, Field(min_length=1, max_length=MAX_ID), Storable]
Words = Annotated[str, Field(max_length=MAX_ID), Storable]
Description = Annotated[str, Field(max_length=MAX_DESCRIPTION), Storable]
Categories = Annotated[list[Name], Field(max_length=MAX_CATEGORIES, fail_fast=True), OneOrMany]
Attribute = Annotated[items.Attribute | None, PlainValidator(_attribute, items.Attribute | None)]
Kind = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=MAX_KIND),
    Storable,
    Field(description="dislike, return and impression count against an item; any other is interest"),
]
Scenario = Annotated[str, Field(max_length=MAX_SCENARIO), AfterValidator(_scenario)]
SeenModel = Annotated[
    Name | None, Field(description="The model whose intents are meant: 409 if their numbers have moved since")
]
Title = Annotated[str, Field(max_length=MAX_TITLE), Storable]
Id = Annotated[Name, BeforeValidator(_digits, json_schema_input_type=Name | int)]
# Only compared with known ids, so any text is harmless. A list of them takes `Numbered` after its limit.
LooseId = Annotated[str, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "integer"}]})]
# Routing sees the path still escaped, or "a%2Fb" would be two segments.
PathId = Annotated[Name, BeforeValidator(_unescape)]

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Stars = Annotated[Number, Field(ge=-1e9, le=1e9)]
Quantity = Annotated[Number, Field(gt=0, le=MAX_QUANTITY)]
Timestamp = Annotated[
    float,
    BeforeValidator(parse_time),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "string", "format": "date-time"}]}),
    Field(description="Epoch seconds or milliseconds, or ISO 8601"),
]
