"""What can be asked for, and what is known of whom it is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ddcf_core.profiles import Profile
from ddcf_core.ratings import History

Repeating = Literal["auto", "never", "allow", "only"]
Chart = Literal["trending", "new"]


@dataclass(slots=True)
class Ask:
    """One list: for whom, of what kind, and the options that docs/api.md describes."""

    user_id: str | None = None
    history: History | None = None  # Stands in for what is stored of the user.
    impersonal: bool = False  # The user's history only says what to leave out.

    # At most one of these; with none, the list is the user's own.
    similar_to: str | None = None
    together_with: str | None = None
    basket: Sequence[str] = ()
    chart: Chart | None = None
    among: Sequence[str] | None = None  # Ranks all of these, and nothing else.
    rows: int = 0  # A page of so many rows, for `Recommender.page`.

    intent: int | None = None
    weights: Mapping[int, float] | None = None
    q: str | None = None
    n: int = 10
    offset: int = 0
    cursor: str | None = None
    category: Sequence[str] = ()
    exclude: Sequence[str] = ()
    filter: str | None = None
    promote: str | None = None
    promote_share: float = 0.2
    diversity: float = 0.0
    repeats: Repeating = "auto"
    explain: bool = False
    scenario: str | None = None  # Where the list is shown, for the service's statistics.


class Person(NamedTuple):
    """All that lists need of someone. It is true for one model and one revision of the user."""

    profile: Profile
    mix: dict[int, float] | None = None
    revision: int = 0
