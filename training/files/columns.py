"""Give roles to a table's columns, and ask rather than guess."""

from collections.abc import Callable, Mapping, Sequence

from ddcf_core.errors import InputError
from training.files.names import Role, is_unrelated, key
from training.files.table import Table


class Columns:
    """A role maps to its column's position, or to None where the user wants none."""

    def __init__(self, table: Table, flags: Mapping[Role, str | None], required: Sequence[Role]) -> None:
        self.table, self.required = table, required
        self.found: dict[Role, int | None] = {}
        for role, flag in flags.items():
            if flag is not None:
                self.found[role] = self._flagged(role, flag)

    def _flagged(self, role: Role, flag: str) -> int | None:
        names = self.table.names
        matches = [at for at, name in enumerate(names) if name == flag.strip() != ""]
        matches = matches or [at for at, name in enumerate(names) if key(name) == key(flag) != ""]
        matches = matches or [at for at in range(len(names)) if str(at + 1) == flag]
        if not matches and flag.lower() == "none" and role not in self.required:
            return None
        if len(matches) != 1:
            cause = "names more than one column" if matches else "names no column"
            choices = self.listed(range(len(names)))
            raise InputError(f"{role.flag} {flag!r} {cause}. Give a position from 1, or one of {choices}.")
        if matches[0] in self.found.values():
            raise InputError(f"{role.flag} names a column that another flag has taken. Give each its own.")
        return matches[0]

    def get(self, role: Role) -> int | None:
        return self.found.get(role)

    def free(self) -> list[int]:
        return [at for at in range(len(self.table.names)) if at not in self.found.values()]

    def spare(self) -> list[int]:
        """The free columns that hold something and whose names don't rule them out."""
        return [at for at in self.free() if not is_unrelated(self.table.names[at]) and self.table.sample(at)]

    def settle(self, role: Role, candidates: Sequence[int]) -> None:
        """Give an open role to the only candidate."""
        if role in self.found or not candidates:
            return
        if len(candidates) > 1:
            raise self.unsure(role, candidates)
        self.found[role] = candidates[0]

    def by_name(self, role: Role, fits: Callable[[int], bool] = lambda _: True) -> None:
        """`fits` tells columns with equally good names apart."""
        for tier in role.tiers:
            named = [at for at in self.free() if key(self.table.names[at]) in tier]
            self.settle(role, list(filter(fits, named)) or named[:1])

    def require(self) -> None:
        for role in self.required:
            if role not in self.found:
                raise self.unsure(role, self.free())

    def unsure(self, role: Role, candidates: Sequence[int]) -> InputError:
        if not candidates:
            return InputError(f"no column is left for the {role.name}. Add one, or name it with {role.flag}.")
        message = f"cannot tell which column is the {role.name}: {self.listed(candidates)}."
        if role not in self.required:
            return InputError(f"{message} Name it with {role.flag}, or pass {role.flag} none.")
        others = [other for other in self.required if other != role and other not in self.found]
        also = "".join(f", and the {other.name} with {other.flag}" for other in others)
        return InputError(f"{message} Name it with {role.flag}{also}.")

    def listed(self, columns: Sequence[int]) -> str:
        return ", ".join(map(self.table.label, columns[:30]))

    def describe(self, roles: Sequence[Role]) -> str:
        taken = [(role, at) for role in roles if (at := self.get(role)) is not None]
        text = "columns: " + ", ".join(f"{role.name} = {self.table.label(at)}" for role, at in taken)
        unused = [at for at in self.free() if self.table.sample(at)]
        more = f" and {len(unused) - 6} more" if len(unused) > 6 else ""
        return f"{text}; not used: {self.listed(unused[:6])}{more}" if unused else text
