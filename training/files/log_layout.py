"""What the columns of a file of ratings or events mean, and whether that makes sense."""

import re

from ddcf_core.errors import InputError
from training.files.cells import is_amount, is_number, is_stars, mostly, shown
from training.files.item_layout import is_export
from training.files.layout import Layout, listed
from training.files.names import COOKIES, GENRES, NAMES, SCORES, VAGUE, Role, is_id, key, words
from training.files.options import ReadOptions
from training.files.table import Column, Table, extent
from training.files.times import looks_like_times
from training.files.vendors import LOGS

ROLES = [role for role in Role if role not in (Role.ID, Role.HIDDEN, Role.DESCRIPTION, Role.CREATED)]
KINDS = re.compile(  # These show a column to hold kinds, whatever its name.
    r"(page|product)?.?view(ed|.item)?|click(ed)?|purchased?|buy|(add.?to.?)?cart|play(ed)?|watch(ed)?"
    r"|(dis)?liked?|return|impression|bookmark|pv",
    re.IGNORECASE,
)
VERDICTS = re.compile(
    r"(thumbs.)?(up|down)|positive|negative|good|bad|[\d.]+ ?(/ ?\d+|of \d+|stars?)|[★☆]+", re.I
)
OTHER_TIMES = re.compile(r"birth|dob|signup|regist|release|publi|phone|total|amount|price")
CLOCK = re.compile(r"\d\d?:\d\d.{0,15}")
NOT_A_LOG = "this does not look like a file of ratings or events"
AS_ITEMS = "If it is the item file, pass it with --items"
ONE_A_ROW = "Give one row for each user and item, or else name the item's column with --item-column."


class ItemFileError(InputError):
    """The file describes items."""


def log_layout(table: Table, options: ReadOptions) -> Layout:
    if len(table.names) < 2:
        raise InputError(f"{NOT_A_LOG}: it has one column, and needs at least a user and an item.")
    layout = Layout(table, options, ROLES, LOGS)
    if table.named:
        by_header(layout)
    else:
        by_position(layout)
    layout.require([Role.USER, Role.ITEM] if layout[Role.RATING] or Role.USER not in layout else [Role.ITEM])
    item = layout.first(Role.ITEM)
    if not (Role.ITEM in options.columns or layout[Role.RATING] or layout[Role.KIND]) and holds_lists(item):
        raise InputError(f"{item} seems to hold a list of items in each row. {ONE_A_ROW}")
    return layout


def holds_amounts(column: Column) -> bool:
    return column.mostly(is_amount)


def holds_times(column: Column) -> bool:
    return looks_like_times(column.sample)


def may_be_ratings(column: Column) -> bool:
    """Whatever else the file holds."""
    named = {*words(column.name)}
    if named & {*SCORES.split(), "mark", "grade"} and not named & {"id", "avg", "average", "count"}:
        return holds_amounts(column)
    return column.mostly(VERDICTS.fullmatch) and Role.STATUS not in column.roles


def is_unknown(column: Column) -> bool:
    """Whether its name says nothing."""
    return not is_id(column.name) and column.roles.keys() <= {Role.TITLE, Role.ID, Role.STATUS, Role.KIND}


def by_header(layout: Layout) -> None:
    layout.by_name(Role.USER)
    layout.by_name(Role.ITEM)
    refuse_item_file(layout)
    layout.by_name(Role.TIME, holds_times)
    find_what_was_done(layout)
    find_user_and_item(layout)
    layout.settle(
        Role.TIME,
        layout.free(lambda it: is_unknown(it) and not OTHER_TIMES.search(key(it.name)) and holds_times(it)),
    )
    if layout[Role.TIME] and not layout.first(Role.TIME).mostly(lambda cell: ":" in cell or is_number(cell)):
        clocks = layout.free(
            lambda it: key(it.name).endswith(("time", "zeit")) and it.mostly(CLOCK.fullmatch)
        )
        layout.clock = clocks[0] if len(clocks) == 1 else None
    refuse_unknown_values(layout)
    if layout[Role.KIND] or not layout[Role.RATING]:
        find_details(layout)


def refuse_item_file(layout: Layout) -> None:
    described = layout.free(lambda it: {Role.TITLE, Role.CATEGORIES} & it.roles.keys())
    has_buyers = Role.USER in layout or any(Role.ORDER in column.roles for column in layout.table.columns)
    if described and (is_export(layout.table) or not has_buyers):
        raise ItemFileError(
            f"{NOT_A_LOG}: it has {described[0]} and no user column. {AS_ITEMS}. "
            f"Otherwise name the user with --user-column: {listed(layout.free())}."
        )


def find_what_was_done(layout: Layout) -> None:
    # `feedback` and `action` are kinds only in words; `event_type` also in numbers.
    layout.by_name(
        Role.KIND, where=lambda it: it.roles[Role.KIND] == 0 or not (holds_amounts(it) or may_be_ratings(it))
    )
    if layout[Role.ITEM]:
        layout.settle(
            Role.KIND, layout.spare(lambda it: not is_id(it.name) and it.mostly(KINDS.fullmatch))[:1]
        )
    layout.by_name(Role.RATING, holds_amounts, where=lambda it: key(it.name) not in VAGUE.split())
    if layout[Role.KIND] or not layout[Role.RATING]:
        layout.by_name(Role.ORDER)
        layout.by_name(Role.QUANTITY, holds_amounts)
    if not tells_events(layout):
        layout.by_name(Role.RATING, holds_amounts)


def tells_events(layout: Layout) -> bool:
    return any(layout[role] for role in (Role.KIND, Role.QUANTITY, Role.ORDER))


def refuse_unknown_values(layout: Layout) -> None:
    """Neither turn a column into ratings, nor ratings into likes, unasked."""
    if Role.RATING in layout or layout.options.kind:
        return
    numbers = [] if tells_events(layout) else layout.spare(lambda it: is_unknown(it) and holds_amounts(it))
    if doubtful := layout.free(may_be_ratings) or numbers:
        raise InputError(
            f"cannot tell what the values in {listed(doubtful)} are. If they are ratings, pass "
            f"--rating-column {doubtful[0]}. To read each row as an event, pass --rating-column none, "
            "or --quantity-column if they count something."
        )


def find_user_and_item(layout: Layout) -> None:
    """Where one of them is known, the one column that is left is the other."""
    ids = layout.spare(lambda it: is_id(it.name) and key(it.name) != "id")
    others = layout.spare(lambda it: is_unknown(it) and not holds_times(it))
    if not layout[Role.ITEM]:
        numbers = [*filter(holds_amounts, others)]
        is_wide = len(numbers) > (1 if Role.USER in layout and numbers == others else 3)
        if not ids and (is_wide or any(is_number(column.name) for column in numbers)):
            raise InputError(f"there seems to be a column for each item: {listed(numbers, 3)}. {ONE_A_ROW}")
        if Role.USER in layout:
            layout.settle(Role.ITEM, ids or others)
    elif layout[Role.ORDER]:
        layout.settle(Role.USER, ids)
        if all(map(holds_amounts, others)):
            layout.setdefault(Role.USER, [])  # Baskets of nobody in particular.
    elif (
        any(layout[role] for role in (Role.RATING, Role.KIND, Role.TIME)) or layout.first(Role.ITEM).repeats()
    ):
        layout.settle(Role.USER, ids or others)  # With none of these, the file may well list items.
    layout.require([role for role in (Role.USER, Role.ITEM) if role not in layout])


def find_details(layout: Layout) -> None:
    """What only a file of events has."""

    def first_free(keys: str) -> list[Column]:
        return [column for column in layout.named(keys) if column in layout.free()][:1]

    if layout[Role.USER] and Role.USER not in layout.options.columns:
        layout[Role.USER] += first_free(COOKIES)
    if layout[Role.ORDER]:
        layout.by_name(Role.STATUS)
    sold = (
        "description productdescription itemdescription"
        if layout[Role.ORDER] or layout[Role.QUANTITY]
        else ""
    )
    layout.settle(Role.TITLE, first_free(f"{NAMES} title bezeichnung {sold}"))
    layout.settle(Role.CATEGORIES, first_free(f"categories genres {GENRES}"))
    for column in first_free("eventid"):  # An id that several items share would merge their events.
        rows = [row for row in layout.table.head if len(row) >= len(layout.table.names) and row[column.at]]
        pairs = {(row[column.at], row[layout.first(Role.ITEM).at]) for row in rows}
        layout[Role.EVENT] = [column] if len(pairs) == len(dict(pairs)) else []


def by_position(layout: Layout) -> None:
    """The roles that no flag has settled take the free columns in order."""
    if not layout:
        refuse_lookalikes(layout.table, layout.spare())
    numbered = layout.first(Role.USER).at == 1 and Role.ITEM not in layout  # Column 1 is the row number.
    for role in (Role.USER, Role.ITEM):
        layout.settle(role, layout.spare(lambda it: it.at >= numbered)[:1])
    rest = layout.spare(lambda it: it.at >= numbered)
    layout.settle(Role.KIND, [column for column in rest[:2] if column.mostly(KINDS.fullmatch)][:1])
    if layout[Role.KIND] or (len(rest) == 1 and holds_times(rest[0])):
        layout.settle(Role.TIME, [*filter(holds_times, rest)])
        return
    for role in (Role.RATING, Role.TIME):
        layout.settle(role, layout.spare(lambda it: it in rest)[:1])
    if (rating := layout.first(Role.RATING)).sample and not holds_amounts(rating):
        example = next(cell for cell in rating.sample if not is_amount(cell))
        raise InputError(
            f"{NOT_A_LOG}: {rating} holds {shown(example)} where a rating should be. "
            f"{AS_ITEMS}. Otherwise give the rating's position with --rating-column, or pass it none."
        )


def refuse_lookalikes(table: Table, columns: list[Column]) -> None:
    """Files without a header that would read as ratings, wrongly. Each has one row for each user or item."""
    if not columns or columns[0].repeats():
        return
    if len(columns) == 2 and columns[1].mostly(lambda cell: " " in cell and not is_number(cell.split()[1])):
        raise InputError(
            f"{NOT_A_LOG}: it seems to hold ids and titles. {AS_ITEMS}. Otherwise pass --user-column 1."
        )
    is_wide = len(columns) > 4 and len(table.head) > 1 and all(map(holds_amounts, columns[1:]))
    if (is_wide or len({*map(extent, table.head)}) > 2) and not any(map(holds_times, columns[2:])):
        raise InputError(f"each row seems to hold a list of items, or a column for each item. {ONE_A_ROW}")
    counts = [[str(start + at) for at in range(len(table.head))] for start in (0, 1)]
    if len(columns) > 3 and columns[0].sample in counts and columns[3].mostly(is_stars):
        raise InputError(
            "column 1 may be the user or a row number. Add a header, or give the user's position "
            "with --user-column; the item, rating and time are taken from the columns after it."
        )


def holds_lists(column: Column) -> bool:
    """Brackets; separators under a name in the plural; or varying numbers of ids, of which some come back."""
    cells = [*dict.fromkeys(column.sample)]
    if re.search(r"(s|list|history|seq|sequence|basket)$", key(column.name)):
        return any(re.search(r"[|;,\[]", cell) for cell in cells) or mostly(lambda cell: " " in cell, cells)
    lists = [re.split(r"[|;,] ?|(?<=\d) (?=\w*\d)", cell) for cell in cells]
    ids = [part for parts in lists for part in parts]
    varies = len({*map(len, lists)}) > 1 and len({*ids}) < len(ids) >= 1.5 * len(cells)
    return (varies and " " not in "".join(ids)) or column.mostly(re.compile(r"\[.*\]").fullmatch)
