"""JSON Lines and JSON documents as grids, both streamed. A key of an inner object is "outer.inner"."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any

import ijson

from ddcf_core.errors import InputError
from training.files.sources import Block, Source, as_text, blocks_of, lines_of

Records = Callable[[], Iterable[tuple[int, object]]]

DEEPEST = 100
DOCUMENT = re.compile(r'\s*(\[|\{\s*\n|\{\s*"(ratings|events|items)"\s*:\s*\[)')


class Digits(str):
    """A JSON number, as it was written."""


def open_json(text: Callable[..., Iterator[str]], start: str, encoding: str) -> list[Source]:
    is_one_line = "\n" not in start.strip()
    if not (DOCUMENT.match(start) or (is_one_line and re.search(r":\s*\[\s*\{", start))):
        return [json_source(f"JSON Lines, {encoding}", "line", lambda: json_lines(text()))]

    def stream() -> Any:
        """In small pieces: ijson parses each whole, in memory that grows with the square of the nesting."""
        data = (chunk.encode() for chunk in text(whole_lines=False))
        return ijson.from_iter(chunk[at : at + 1024] for chunk in data for at in range(0, len(chunk), 1024))

    def records(array: str) -> Iterable[tuple[int, object]]:
        return enumerate(ijson.items(stream(), array, multiple_values=True), 1)

    arrays: dict[str, None] = {}
    for path, event, _ in ijson.parse(stream(), multiple_values=True):
        if event in ("start_map", "start_array"):
            if path.count(".") > DEEPEST:
                raise InputError(f"the JSON is nested deeper than the limit of {DEEPEST}.")
            if event == "start_map" and (steps := path.split("."))[-1] == "item" and "item" not in steps[:-1]:
                arrays[path] = None
    return [
        json_source(f"JSON {array[:-5] or 'records'}, {encoding}", "record", partial(records, array))
        for array in arrays or [""]
    ]


def json_lines(text: Iterator[str]) -> Iterator[tuple[int, object]]:
    decode = json.JSONDecoder(parse_int=Digits, parse_float=Digits).decode
    for number, line in enumerate(lines_of(text), 1):
        try:
            yield number, decode(line)
        except (ValueError, RecursionError):
            if line.strip():
                yield number, None


def json_source(described: str, unit: str, records: Records) -> Source:
    keys: dict[str, dict[str, object]] = {}
    for _, record in records():  # All of them, since a key may first appear anywhere.
        for name, value in record.items() if isinstance(record, dict) else ():
            inner = keys.get(name) or keys.setdefault(name, {})
            if value is not None:
                inner |= value if isinstance(value, dict) else {"": None}
    paths = [(name, part) for name, inner in keys.items() for part in inner or [""]]

    def cell(record: dict[str, Any], name: str, part: str) -> str:
        value = record.get(name)
        if part or isinstance(value, dict):
            value = value.get(part) if isinstance(value, dict) else None
        is_text = name == "attributes" and type(value) is str  # The API's "12" is not its 12.
        return json.dumps(value) if is_text else as_text(value)

    def blocks(wanted: Collection[int] | None) -> Iterator[Block]:
        chosen = [path if not wanted or at in wanted else None for at, path in enumerate(paths)]
        return blocks_of(
            (number, [cell(record, *path) if path else "" for path in chosen])
            if isinstance(record, dict)
            else (number, "not a JSON object")
            for number, record in records()
        )

    return Source(
        described, blocks, [as_text(f"{name}.{part}".removesuffix(".")) for name, part in paths], unit
    )
