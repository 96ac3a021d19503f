"""Kernels that read the store's JSON into arrays, with a hash for each string. They trust it to be valid."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable
from numpy import uint64 as word

from ddcf_core.arrays import Ints
from ddcf_core.model.kernels import INDICES, STARTS, kernel

QUOTE, BACKSLASH, OPEN, CLOSE, COMMA, MINUS, POINT, ZERO, NINE, EXPONENT = b'"\\[],-.09e'


@register_jitable
def _decimal(text: Ints, start: Any, number: float) -> tuple[float, Any]:
    """A whole number with the fraction and the exponent that follow it, and where they end."""
    at, places, power, sign = np.int64(start), 0, 0, 1
    if text[at] == POINT:
        while ZERO <= text[at := at + 1] <= NINE:
            number, places = 10 * number + (text[at] - ZERO), places + 1
    if text[at] == EXPONENT:
        sign, at = -1 if text[at + 1] == MINUS else 1, at + (text[at + 1] < ZERO)
        while ZERO <= text[at := at + 1] <= NINE:
            power = 10 * power + (text[at] - ZERO)
    return number / 10.0 ** float(places - sign * power), word(at)


@kernel(types.Array(types.uint8, 1, "C", readonly=True), types.int64, types.int64)
def scan(text: Ints, seed: int, width: int) -> Any:
    """Read JSON values that are each an array of columns, the first of strings, as one table.

    Gives the value that each row is from, the cells [columns, rows], and where each string starts. A string's
    cell holds the bits of its hash, a missing cell is zero, and only whole numbers are exact to the last bit.
    """
    quotes = 0
    for at in range(len(text)):
        quotes += text[at] == QUOTE
    values, cells = np.empty(quotes // 2, np.int32), np.zeros((width, quotes // 2))
    words, offsets = cells.view(np.uint64), np.empty(cells.shape, np.int32)
    depth = value = column = first = row = rows = 0
    place, one = word(0), word(1)  # Unsigned, or each access checks for a negative index.
    while place < word(len(text)):
        byte, start, place = text[place], place, place + one
        if byte == QUOTE:
            mixed, escaped = word(seed), False
            while escaped or text[place] != QUOTE:
                mixed = (mixed ^ word(text[place])) * word(0x9E3779B97F4A7C15)
                mixed ^= mixed >> word(32)
                escaped, place = text[place] == BACKSLASH and not escaped, place + one
            values[row], words[column, row], offsets[column, row] = value, mixed, start
            row, place = row + 1, place + one
        elif ZERO <= byte <= NINE:
            whole = byte - ZERO
            while ZERO <= text[place] <= NINE:
                whole, place = 10 * whole + (text[place] - ZERO), place + one
            number = float(whole)
            if text[place] in (POINT, EXPONENT):
                number, place = _decimal(text, place, number)
            cells[column, row], row = -number if text[start - one] == MINUS else number, row + 1
        elif byte == COMMA:
            if depth == 1:
                column, row = column + 1, first
        elif byte == OPEN:
            depth += 1
        elif byte == CLOSE:
            depth, rows = depth - 1, max(rows, row)
            if depth == 0:
                value, column, first, row = value + 1, 0, rows, rows
    return values[:rows], cells, offsets


@register_jitable
def _slot(hashes: Ints, table: Ints, wanted: int) -> int:
    """Where the table holds a row with this hash, or would."""
    slot = wanted & (len(table) - 1)
    while table[slot] >= 0 and hashes[table[slot]] != wanted:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel(STARTS)
def distinct(hashes: Ints) -> Any:
    """A table of the first row with each hash, those rows in order, and each row's number among them."""
    size, count = 2, 0
    while size < 2 * len(hashes):
        size *= 2
    table, firsts = np.full(size, -1, np.int32), np.empty_like(hashes)
    numbers = np.empty(len(hashes), np.int32)
    for row, wanted in enumerate(hashes):
        slot = _slot(hashes, table, wanted)
        if table[slot] < 0:
            table[slot], firsts[count], numbers[row] = row, row, count
            count += 1
        numbers[row] = numbers[table[slot]]
    return table, firsts[:count], numbers


@kernel(STARTS, INDICES, STARTS)
def find(hashes: Ints, table: Ints, wanted: Ints) -> Ints:
    """The row of each wanted hash, or −1."""
    rows = np.empty(len(wanted), np.int32)
    for at in range(len(wanted)):
        rows[at] = table[_slot(hashes, table, wanted[at])]
    return rows
