"""What a user can say about their files. Each field has a flag of the same name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name, by its position from 1, or as "none" to go without it."""

    user_column: str | None = None
    item_column: str | None = None
    rating_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None  # for `strptime`
    id_column: str | None = None  # this and the next two are about the item file
    title_column: str | None = None
    categories_column: str | None = None
    skip_bad_rows: bool = False
