"""Give roles to a table's columns, and ask rather than guess."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain

from ddcf_core.errors import InputError
from training.files.formats import File, open_sources
from training.files.names import Role, is_unrelated, key
from training.files.options import ReadOptions
from training.files.table import Column, Table
from training.files.vendors import Vendor, vendor_of

Test = Callable[[Column], object]


class Layout(dict[Role, list[Column]]):
    """Of a role's columns, the first filled one counts. A role that is settled without any is not wanted."""

    def __init__(
        self, table: Table, options: ReadOptions, roles: Sequence[Role], vendors: Sequence[Vendor]
    ) -> None:
        self.table, self.options, self.roles = table, options, roles
        self.vendor = vendor_of(table.names, vendors)
        self.attributes: dict[Column, str] = {}
        self.clock: Column | None = None  # The time of day, where it has a column of its own.
        self.notes = [f"passed over {table.title_rows} title row(s) above the table"] * bool(table.title_rows)
        for role in roles:
            if flag := options.columns.get(role):
                self[role] = self._flagged(role, flag)
            elif named := self.named(self.vendor.columns.get(role, "")):
                self[role] = named

    def __missing__(self, role: Role) -> list[Column]:
        return []

    def _flagged(self, role: Role, flag: str) -> list[Column]:
        columns = self.table.columns
        matches = [column for column in columns if column.name == flag.strip()] or self.named(key(flag))
        matches = matches or [column for column in columns if str(column.at + 1) == flag]
        if len(matches) != 1 and (matches or flag.lower() != "none"):
            cause = "names more than one column" if matches else "names no column"
            raise InputError(
                f"{role.flag} {flag!r} {cause}. Give a position from 1, or one of {listed(columns)}."
            )
        if matches and any(self[other] == matches for other in self if other in self.options.columns):
            raise InputError(f"{role.flag} names a column that another flag has taken. Give each its own.")
        return matches

    def named(self, keys: str) -> list[Column]:
        return [column for name in keys.split() for column in self.table.columns if key(column.name) == name]

    def first(self, role: Role) -> Column:
        """An empty one if the role has none."""
        return self[role][0] if self[role] else Column(0, "", [])

    def free(self, test: Test = bool) -> list[Column]:
        taken = {*chain(*self.values()), *self.attributes, self.clock}
        return [column for column in self.table.columns if column not in taken and test(column)]

    def spare(self, test: Test = bool) -> list[Column]:
        """The free columns that hold something, and whose names don't rule them out."""
        return self.free(
            lambda it: it.sample and not (self.table.named and is_unrelated(it.name)) and test(it)
        )

    def settle(self, role: Role, candidates: list[Column]) -> None:
        """Give an open role to the only candidate."""
        if role not in self and len(candidates) > 1:
            raise self._unsure(role, candidates)
        if candidates:
            self.setdefault(role, candidates)

    def by_name(self, role: Role, fits: Test = lambda column: column.sample, where: Test = bool) -> None:
        """`fits` tells columns with equally good names apart."""
        named = self.free(lambda column: role in column.roles and where(column))
        best = [column for column in named if column.roles[role] == min(other.roles[role] for other in named)]
        self.settle(role, [*filter(fits, best)] or best[:1])

    def require(self, roles: Collection[Role]) -> None:
        if missing := [role for role in roles if not self[role]]:
            raise self._unsure(
                missing[0], self.free(), "".join(f", and the {it} with {it.flag}" for it in missing[1:])
            )

    def _unsure(self, role: Role, candidates: list[Column], more: str = "") -> InputError:
        choices = listed(candidates) or "none is left"
        if role not in (Role.USER, Role.ITEM, Role.ID) or (role == Role.USER and self[Role.ORDER]):
            more += f", or pass {role.flag} none"
        return InputError(
            f"cannot tell which column is the {role}: {choices}. Name it with {role.flag}{more}."
        )

    def label(self, role: Role) -> str:
        return " or ".join(map(str, self[role]))

    def describe(self) -> str:
        text = ", ".join(f"{role} = {self.label(role)}" for role in self.roles if self[role])
        if unused := self.free(lambda column: column.sample):
            text += f"; not used: {listed(unused, 6)}"
        return f"{self.vendor.name}'s columns: {text}" if self.vendor.name else f"columns: {text}"


def listed(things: Sequence[object], most: int = 30) -> str:
    return ", ".join(map(str, things[:most])) + f" and {len(things) - most:,} more" * (len(things) > most)


def open_layout(
    file: File, options: ReadOptions, understand: Callable[[Table, ReadOptions], Layout]
) -> Layout:
    """Of several sheets, the one that makes sense is the table."""
    given = {key(flag) for flag in options.columns.values() if not flag.isdigit()} - {"", "none"}
    found, errors = [], []
    for source in open_sources(file, options.encoding):
        try:
            found.append(understand(Table(source, given), options))
        except InputError as error:
            errors.append(error)
    found = [layout for layout in found if layout.table.named] or found
    if not found:
        raise errors[0] if errors else InputError("the file is empty.")
    if len(found) > 1:
        sheets = " and ".join(layout.table.source.format for layout in found)
        raise InputError(f"{sheets} could each be the table. Save each that you mean as a file of its own.")
    return found[0]
