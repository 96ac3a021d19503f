"""JSON Lines and JSON documents as grids, both streamed. A key of an inner object is "outer.inner"."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import ijson
import orjson
import pyarrow as pa

from ddcf_core.errors import InputError
from training.files.sources import Block, Source, as_text, block_of, lines_of

Decoder = Callable[[str], object]

DEEPEST = 100
MOST_INNER_KEYS = 100  # An inner object with more is a free-form one, and stays in one cell.
DOCUMENT = re.compile(r'\s*(\[|\{\s*\n|\{\s*"(ratings|events|items)"\s*:\s*\[)')


class Digits(str):
    """A JSON number, as it was written."""


def open_json(text: Callable[..., Iterator[str]], start: str, encoding: str) -> list[Source]:
    is_one_line = "\n" not in start.strip()
    if not (DOCUMENT.match(start) or (is_one_line and re.search(r":\s*\[\s*\{", start))):
        return [json_source(f"JSON Lines, {encoding}", "line", partial(json_lines, text))]

    def stream() -> Any:
        """In small pieces: ijson parses each whole, in memory that grows with the square of the nesting."""
        data = (chunk.encode() for chunk in text(whole_lines=False))
        return ijson.from_iter(chunk[at : at + 1024] for chunk in data for at in range(0, len(chunk), 1024))

    def records(array: str, _: Decoder) -> Iterator[tuple[int, object]]:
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


def json_lines(text: Callable[[], Iterator[str]], decode: Decoder) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines_of(text()), 1):
        try:
            yield number, decode(line)
        except (ValueError, RecursionError):
            if line.strip():
                yield number, None


def quick_loads(line: str) -> object:
    try:
        return orjson.loads(line)
    except ValueError:  # Such as the NaN that Python writes.
        return json.loads(line)


def paths_of(records: Iterable[tuple[int, object]]) -> list[tuple[str, ...]]:
    """The keys of all the records, since one may first appear anywhere."""
    outer, inner = dict[str, object](), dict[tuple[str, ...], None]()
    for _, record in records:
        if isinstance(record, dict):
            outer |= record
            if dict in map(type, record.values()):
                inner |= {(name, key): None for name, it in record.items() if type(it) is dict for key in it}
    sizes = Counter(path[0] for path in inner)
    split = {name for name, size in sizes.items() if size <= MOST_INNER_KEYS or name == "attributes"}
    return [*((name,) for name in outer if name not in split), *(path for path in inner if path[0] in split)]


def json_source(
    described: str, unit: str, records: Callable[[Decoder], Iterator[tuple[int, object]]]
) -> Source:
    paths = paths_of(records(quick_loads))
    if not paths:
        raise InputError("the JSON holds no records. Give a list of objects, or one object a line.")
    number = Digits if any(path[0] == "attributes" for path in paths) else str  # Numbers keep their digits.

    def blocks(wanted: Collection[int] | None) -> Iterator[Block]:
        stream = records(json.JSONDecoder(parse_int=number, parse_float=number).decode)
        while part := dict(islice(stream, 5000)):
            broken = {at: "not a JSON object" for at, it in enumerate(part.values()) if type(it) is not dict}
            yield block_of([*part], paths, wanted, partial(cells, part.values()))._replace(broken=broken)

    return Source(described, blocks, [as_text(".".join(path)) for path in paths], unit)


def cells(values: Iterable[Any], path: tuple[str, ...]) -> pa.Array:
    for key in path:
        values = [value.get(key) if type(value) is dict else None for value in values]
    if path[0] == "attributes":  # The API's "12" is not its 12.
        values = [json.dumps(value) if type(value) is str else value for value in values]
    try:
        return pa.array(values, pa.string()).fill_null("")
    except (pa.ArrowException, UnicodeError):
        return pa.array(map(as_text, values), pa.string())
