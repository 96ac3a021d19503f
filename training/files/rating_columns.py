"""Which columns of a rating file hold the user, the item, the rating and the time."""

from functools import partial

from ddcf_core.errors import InputError
from training.files.cells import is_stars, mostly, read_rating, reads, repeats, shown
from training.files.columns import Columns
from training.files.names import CATEGORIES, ITEM, RATING, TIME, TITLE, USER, is_id, words
from training.files.options import ReadOptions
from training.files.table import Table
from training.files.times import looks_like_times

ROLES = (USER, ITEM, RATING, TIME)
NOT_RATINGS = "this does not look like a file of ratings"
AS_ITEMS = "If it is the item file, pass it with --items"


def flags_of(options: ReadOptions) -> list[str | None]:
    return [options.user_column, options.item_column, options.rating_column, options.time_column]


def rating_columns(table: Table, options: ReadOptions) -> Columns:
    if len(table.names) < 2:
        raise InputError(f"{NOT_RATINGS}: it has one column, and needs at least a user and an item.")
    columns = Columns(table, dict(zip(ROLES, flags_of(options), strict=True)), required=(USER, ITEM))
    if table.has_header:
        by_header(table, columns)
    else:
        by_position(table, columns)
    columns.require()
    return columns


def holds_ratings(table: Table, column: int) -> bool:
    return mostly(partial(reads, read_rating), table.sample(column))


def by_header(table: Table, columns: Columns) -> None:
    names = table.names
    columns.by_name(USER)
    described = [name for name in names if TITLE.knows(name) or CATEGORIES.knows(name)]
    if described and USER not in columns.found:
        raise InputError(
            f"{NOT_RATINGS}: it has {shown(described[0])} and no user column. {AS_ITEMS}. "
            f"Otherwise name the user with --user-column: {columns.listed(columns.free())}."
        )
    columns.by_name(ITEM)
    columns.by_name(RATING, lambda at: holds_ratings(table, at))
    columns.by_name(TIME, lambda at: looks_like_times(table.sample(at)))

    def ids() -> list[int]:
        found = [at for at in columns.spare() if is_id(names[at])]
        return [at for at in found if names[at].lower() != "id"]

    def others() -> list[int]:
        roles = (*ROLES, CATEGORIES)
        return [at for at in columns.spare() if not any(role.knows(names[at]) for role in roles)]

    if USER in columns.found:
        columns.settle(ITEM, ids() or [at for at in others() if "review" not in words(names[at])])
    elif (item := columns.get(ITEM)) is not None and (RATING in columns.found or repeats(table.sample(item))):
        columns.settle(USER, ids() or others())  # With neither, this may well be a list of items.
    columns.require()
    plain = [at for at in others() if not is_id(names[at])]
    times = [at for at in plain if looks_like_times(table.sample(at))]
    columns.settle(RATING, [at for at in plain if at not in times and holds_ratings(table, at)])
    if len(times) == 1:
        columns.settle(TIME, times)


def by_position(table: Table, columns: Columns) -> None:
    """The roles that no flag has settled take the free columns in order."""
    free = [at for at in columns.free() if table.sample(at)]
    if not columns.found:
        refuse_lookalikes([table.sample(at) for at in free])
    elif columns.get(USER) == 1 and ITEM not in columns.found:
        free = [at for at in free if at > 1]  # Column 1 is the row number.
    for role in ROLES:
        only_times = role == RATING and len(free) == 1 and looks_like_times(table.sample(free[0]))
        if free and role not in columns.found and not only_times:
            columns.settle(role, [free.pop(0)])
    if (at := columns.get(RATING)) is not None and table.sample(at) and not holds_ratings(table, at):
        example = next(cell for cell in table.sample(at) if not reads(read_rating, cell))
        raise InputError(
            f"{NOT_RATINGS}: {table.label(at)} holds {shown(example)} where a rating should be. "
            f"{AS_ITEMS}. Otherwise give the rating's position with --rating-column, or pass it none."
        )


def refuse_lookalikes(samples: list[list[str]]) -> None:
    """Two kinds of file without a header that would read as ratings, wrongly."""
    if len(samples) == 2 and not repeats(samples[0]) and mostly(lambda cell: " " in cell, samples[1]):
        raise InputError(
            f"{NOT_RATINGS}: it seems to hold ids and titles. {AS_ITEMS}. Otherwise pass --user-column 1."
        )
    if len(samples) > 3 and counts_rows(samples[0]) and mostly(is_stars, samples[3]):
        raise InputError(
            "column 1 may be the user or a row number. Add a header, or give the user's position "
            "with --user-column; the item, rating and time are taken from the columns after it."
        )


def counts_rows(cells: list[str]) -> bool:
    return any(cells == [str(start + at) for at in range(len(cells))] for start in (0, 1))
