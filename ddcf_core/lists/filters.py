"""Filters, such as `price < 5 and in_stock`. Python's parser reads one; nothing ever runs it."""

import ast
import operator
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise
from threading import Lock

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.errors import InputError
from ddcf_core.lists.columns import Attribute, Order, Value
from ddcf_core.records.times import parse_time

MAX_FILTER = 10_000  # characters
MAX_DEPTH = 20
MAX_COMPARISONS = 100
EXAMPLE = 'price < 5 and in_stock and brand in ["Acme", "Zed"]'
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep. Write it more simply"
TRUTHS = {"true": 1.0, "false": 0.0}
ORDERS: dict[type[ast.cmpop], Order] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
}

# What the parser would only warn of, such as "\d", is a mistake to report, not a line for the log.
warnings.filterwarnings("error", module="<filter>")
_parsing = Lock()  # Some releases of Python count the parser's depth for all threads together.


def matching(text: str, attributes: Mapping[str, Attribute], fields: Mapping[str, Attribute]) -> Mask:
    """The items that pass. An attribute hides a field of the same name. Raises InputError."""
    if len(text) > MAX_FILTER:
        raise InputError(f"The filter has over {MAX_FILTER:,} characters. Shorten it, or use an attribute.")
    return _Filter(text, attributes, fields).mask()


class _Filter:
    def __init__(self, text: str, attributes: Mapping[str, Attribute], fields: Mapping[str, Attribute]):
        self._text = text.replace("\n", " ").replace("\r", " ").lstrip()
        self._indent = len(text) - len(self._text)
        self._attributes, self._fields = attributes, fields
        self._comparisons = 0

    def mask(self) -> Mask:
        try:
            with _parsing:
                tree = ast.parse(self._text, "<filter>", "eval")
        except (SyntaxError, ValueError) as error:
            place = (getattr(error, "offset", None) or len(self._text) + 1) - 1
            raise self._mistake(place, f"it cannot be read. Write it like: {EXAMPLE}") from None
        except (RecursionError, MemoryError):
            raise self._mistake(0, TOO_DEEP) from None
        return self._passing(tree.body, 0)

    def _passing(self, node: ast.expr, depth: int) -> Mask:
        if depth > MAX_DEPTH:
            raise self._mistake(node, TOO_DEEP)
        match node:
            case ast.BoolOp(joint, parts):
                join = operator.and_ if isinstance(joint, ast.And) else operator.or_
                return reduce(join, (self._passing(part, depth + 1) for part in parts))
            case ast.UnaryOp(ast.Not(), part):
                return ~self._passing(part, depth + 1)
            case ast.Compare(first, signs, others):
                links = zip(signs, pairwise([first, *others]), strict=True)
                return reduce(operator.and_, (self._compared(type(sign), *sides) for sign, sides in links))
        self._count(node)
        column = self._column(node)
        if not column.can_hold(1):
            raise self._mistake(node, 'this attribute holds text. Compare it, as in brand == "Acme"')
        return column.holders([float]) & ~column.among([0.0])

    def _compared(self, sign: type[ast.cmpop], left: ast.expr, right: ast.expr) -> Mask:
        self._count(left)
        if sign in (ast.Is, ast.IsNot):
            raise self._mistake(left, "there is no `is`. Write == or !=")
        if _name(left) is None and _name(right) is not None:
            sign, left, right = MIRRORED.get(sign, sign), right, left
        elif sign in (ast.In, ast.NotIn) and not isinstance(right, ast.List | ast.Tuple | ast.Constant):
            raise self._mistake(right, 'a list is expected after `in`, such as ["Acme", "Zed"]')
        column = self._column(left)
        if _name(right) is not None:
            return self._between(column, ORDERS[sign], right)
        several = sign in (ast.In, ast.NotIn) and isinstance(right, ast.List | ast.Tuple)
        values = self._values(column, getattr(right, "elts", []) if several else [right])
        if sign in MIRRORED:
            return column.compared(ORDERS[sign], values[0])
        found = column.among(values)
        return found if sign in (ast.Eq, ast.In) else column.holders() & ~found

    def _between(self, column: Attribute, order: Order, node: ast.expr) -> Mask:
        """A comparison of two attributes."""
        if _name(node) not in self._attributes and not column.can_hold(1):
            raise self._mistake(node, "text must stand in quotes")
        other = self._column(node)
        if not (column.can_hold(1) and other.can_hold(1)):
            raise self._mistake(node, "two attributes can be compared only if both hold numbers")
        left, right = column.numbers(), other.numbers()
        return np.asarray(order(left, right) & ~np.isnan(left) & ~np.isnan(right))

    def _column(self, node: ast.expr) -> Attribute:
        if (name := _name(node)) is None:
            raise self._mistake(node, f"an attribute's name is expected. Write it like: {EXAMPLE}")
        for columns in self._attributes, self._fields:
            if name in columns:
                return columns[name]
        known = [*sorted(self._attributes), *self._fields]
        nearest = get_close_matches(name[:60], known[:5000], 1)
        remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Known are: {', '.join(known[:30])}"
        raise self._mistake(node, f"no item has the attribute {name[:60]!r}. {remedy}")

    def _values(self, column: Attribute, nodes: Sequence[ast.expr]) -> list[Value]:
        values = [self._value(node, timed=column is self._fields.get("created_at")) for node in nodes]
        one_of_each_type = {type(value): (value, node) for value, node in zip(values, nodes, strict=True)}
        for value, node in one_of_each_type.values():
            if not column.can_hold(value):
                held = (
                    "no text. Leave out the quotes" if isinstance(value, str) else "text. Put this in quotes"
                )
                raise self._mistake(node, f"the attribute holds {held}")
        return values

    def _value(self, node: ast.expr, timed: bool) -> Value:
        try:
            match node:
                case ast.Constant(str(value) | int(value) | float(value)) if timed:
                    return parse_time(value)
                case ast.Constant(str(text)):
                    return text
                case ast.Constant(int(number) | float(number)):
                    return float(number)
                case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                    return -float(number)
                case ast.Name(name) if name in TRUTHS:
                    return TRUTHS[name]
        except (ValueError, OverflowError) as error:
            raise self._mistake(node, str(error)) from None
        raise self._mistake(node, "a number, a text in quotes, true or false is expected")

    def _count(self, node: ast.expr) -> None:
        self._comparisons += 1
        if self._comparisons > MAX_COMPARISONS:
            raise self._mistake(node, f"it has over {MAX_COMPARISONS} comparisons. Join some with `in`")

    def _mistake(self, place: ast.expr | int, cause: str) -> InputError:
        if not isinstance(place, int):  # A node counts in bytes.
            place = len(self._text.encode()[: place.col_offset].decode(errors="ignore"))
        near = repr(rest[:20]) if (rest := self._text[place:]) else "its end"
        stop = "" if cause.endswith(("?", ".", "]")) else "."
        return InputError(f"The filter fails at character {self._indent + place + 1} ({near}): {cause}{stop}")


def _name(node: ast.expr) -> str | None:
    """The attribute that a node names: as `price`, or as `attributes["unit price"]`."""
    match node:
        case ast.Name(name) if name not in TRUTHS:
            return name
        case ast.Subscript(ast.Name("attributes"), ast.Constant(str(name))):
            return name
    return None
