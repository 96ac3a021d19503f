"""A request's query or body as checked options, at a cost that no content can raise much."""

from codecs import BOM_UTF8
from collections.abc import Collection
from typing import Any, get_origin
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from app.http.schemas.fields import check_names
from app.limits import MAX_VALUES
from ddcf_core.errors import InputError


def repeatable(options: type[BaseModel]) -> set[str]:
    """The parameters that may be given more than once."""
    return {name for name, field in options.model_fields.items() if get_origin(field.annotation) is list}


def parse_query(query: bytes, known: Collection[str], lists: Collection[str]) -> dict[str, Any]:
    """Starlette's QueryParams takes several times as long. Names such as jQuery's `_` are passed over."""
    found: dict[str, Any] = {}
    for pair in query.decode(errors="replace").split("&"):
        name, _, value = pair.partition("=")
        if "%" in value or "+" in value:
            value = unquote_to_bytes(value.replace("+", " ")).decode(errors="replace")
        if name in lists:
            found.setdefault(name, []).append(value)
        elif name in known:
            found[name] = value
        elif name and not name.startswith("_"):
            check_names([name], known, "query parameter")
    return found


def parse_body(body: bytearray, options: type[BaseModel]) -> Any:
    # Each value follows one of these. Counted first, since a parsed value can take twenty times its bytes.
    if len(body) > MAX_VALUES and sum(map(body.count, b",[{")) > MAX_VALUES:
        raise HTTPException(413, f"The body has over {MAX_VALUES:,} commas and brackets. Send it in parts.")
    try:
        content = from_json(body.removeprefix(BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"Invalid JSON: {error}. Send UTF-8, nested no deeper than /docs shows.") from None
    return options.__pydantic_validator__.validate_python(content)
