"""Text in a spreadsheet's cells. Export writes with these functions, and import undoes them exactly."""

import ast
import json
import re
from collections.abc import Sequence

# Apostrophes that the text already has in front count too, or `'=1` and an escaped `=1` would look alike.
FORMULA = re.compile(r"'*[=+\-@]")
NO_CATEGORY = ("", "(no genres listed)", "\\N")


def is_padded(text: str) -> bool:
    inner = text.strip("'")
    return inner != inner.strip()


def escape(text: str) -> str:
    """Keep a formula from running, and spaces at either end from being taken for stray ones."""
    if is_padded(text):
        return f"'{text}'"
    return f"'{text}" if FORMULA.match(text) else text


def unescape(text: str) -> str:
    if not text.startswith("'"):
        return text
    if is_padded(text) and text.endswith("'"):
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
