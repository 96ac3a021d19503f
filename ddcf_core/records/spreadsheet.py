"""Text in a spreadsheet's cells. Export writes with these functions, and import undoes them exactly."""

import ast
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from ddcf_core.records.items import Attribute

# Apostrophes that the text already has in front count too, or `'=1` and an escaped `=1` would look alike.
FORMULA = re.compile(r"'*[=+\-@]")
NO_CATEGORY = ("", "(no genres listed)", "\\N")
NO_ID = ("NULL", "null", "nan", "NaN", "\\N", "None", "<NA>", "(not set)")  # `NA` may well be an id.
NO_VALUE = {"", "na", "n/a", "#n/a", "#div/0!", "#value!", "#ref!", "nat", "-", *map(str.lower, NO_ID)}
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([,.'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
PLAIN_DECIMAL = re.compile(r"\W{0,3}\d(?:[\d\s]*|\d*(?:[.,]\d{3})+)([.,])\d\d?\W{0,3}")
DECIMAL_ID = re.compile(r"-?\d+\.0")  # As a data frame writes a column of integers with gaps.
ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
ITEM_FIELDS = ("item_id", "title", "categories", "hidden", "description", "created_at")
ATTRIBUTE_PREFIX = "attributes."  # Before a name that is to be taken as it stands.


def is_padded(text: str) -> bool:
    inner = text.strip("'")
    return inner != inner.strip()


def is_misleading(text: str) -> bool:
    """Whether import would take this id for a guest, an integer or a rounded number."""
    inner = text.strip("'")
    return inner in NO_ID or bool(DECIMAL_ID.fullmatch(inner) or ROUNDED_ID.fullmatch(inner))


def escape(text: str, is_id: bool = False) -> str:
    """Keep a formula from running, and spaces at either end from being taken for stray ones."""
    if is_padded(text) or ((is_id or text.startswith("'")) and is_misleading(text)):
        return f"'{text}'"
    return f"'{text}" if FORMULA.match(text) else text


def unescape(text: str) -> str:
    if not text.startswith("'"):
        return text
    if (is_padded(text) or is_misleading(text)) and text.endswith("'"):
        return text[1:-1]
    return text[1:] if FORMULA.match(text) else text


def join_categories(categories: Sequence[str]) -> str:
    """`Drama|Crime`, or a JSON list where a name could be taken for several or for none."""
    if any(re.search(r"[|;,\[]", name) or name != name.strip() or name in NO_CATEGORY for name in categories):
        return json.dumps(list(categories), ensure_ascii=False)
    return "|".join(categories)


def split_categories(text: str, separator: str = "|") -> tuple[str, ...]:
    """Also reads a list as JSON or Python writes it."""
    if text.startswith("["):
        for load in (json.loads, ast.literal_eval):
            try:
                return tuple(dict.fromkeys(leaves(load(text))))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    names = (name.strip() for name in text.split(separator))
    return tuple(dict.fromkeys(name for name in names if name not in NO_CATEGORY))


def leaves(value: object) -> list[str]:
    if isinstance(value, list):
        return [name for part in value for name in leaves(part)]
    if isinstance(value, dict):
        return leaves(value.get("name"))
    return [] if value is None else [str(value)]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The point or the comma, if the cells that leave no doubt agree on one."""
    marks = {match[1] for cell in cells if (match := PLAIN_DECIMAL.fullmatch(cell))}
    return marks.pop() if len(marks) == 1 else None


def read_number(text: str, mark: str | None = ".") -> float:
    """With a decimal point or comma, and thousands marked in any way. `mark` settles 1,250 and 1.250."""
    if grouped := GROUPED.fullmatch(text):
        if NUMBER.fullmatch(text) and mark is None:
            raise ValueError("may be a decimal or thousands; write it without a sign for thousands")
        if not NUMBER.fullmatch(text) or grouped[1] != mark:
            text = text.replace(grouped[1], "")
    if len(text) > 100 or not NUMBER.fullmatch(text):
        raise ValueError("is not a number")
    return float(text.replace(",", ".").replace("−", "-"))


def attribute_name(header: str) -> str:
    """A name that a filter can use: "In stock?" is `in_stock`."""
    if header.startswith(ATTRIBUTE_PREFIX):
        return header.removeprefix(ATTRIBUTE_PREFIX)
    name = header.partition(":")[0]
    return name if name.isidentifier() else "_".join(re.findall(r"[^\W_]+", name.lower()))


def attribute_values(cells: Sequence[str]) -> list[Attribute | None]:
    """A column is text, unless all its cells are JSON, truth values or lists, or nine in ten are numbers."""
    filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
    distinct, mark = {*filled}, decimal_mark({*filled})
    readers: list[Callable[[str], Attribute]] = [_from_json, lambda cell: TRUTH[cell.lower()]]
    if any(re.search(r"\w\|\w|^\[['\"].*\]$", cell) for cell in distinct):
        readers.append(lambda cell: list(split_categories(cell)))
    for read in readers if filled else ():
        with suppress(ValueError, KeyError, RecursionError):
            values = {cell: read(cell) for cell in distinct}
            return [values.get(cell) for cell in cells]
    values = {cell: _from_amount(cell, mark) for cell in distinct}
    is_code = any(re.match(r"[0+]\d", cell) for cell in distinct)
    if not is_code and 10 * sum(isinstance(values[cell], str) for cell in filled) < len(filled):
        return [values.get(cell) for cell in cells]
    return [None if cell in ("", *NO_ID) else cell for cell in cells]


def _from_json(cell: str) -> Attribute:
    value = json.loads(cell)
    if isinstance(value, list):
        return leaves(value)
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    if isinstance(value, str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError(cell)


def _from_amount(cell: str, mark: str | None) -> Attribute:
    """Also a price with its sign. What is no number stays text."""
    with suppress(ValueError):
        if abs(value := read_number(cell.strip("$€£¥₹ \xa0"), mark)) < 1e15:
            return int(value) if value.is_integer() else value
    return cell


def attribute_column(name: str, values: Sequence[Attribute | None]) -> tuple[str, list[str]]:
    """A header and cells that read back as these: plain where they can be, and else JSON."""
    header = name if attribute_name(name) == name and name not in ITEM_FIELDS else ATTRIBUTE_PREFIX + name
    exact = ["" if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    plain = [value if isinstance(value, str) else cell for value, cell in zip(values, exact, strict=True)]
    if attribute_values(plain) != list(values):
        return escape(header), exact
    return escape(header), [cell if NUMBER.fullmatch(cell) else escape(cell) for cell in plain]
