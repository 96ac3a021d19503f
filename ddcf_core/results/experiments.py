"""An experiment: who is in which arm, and what counts as a success."""

from hashlib import blake2s
from typing import NamedTuple

from ddcf_core.records.events import NO_INTEREST

CONTROL, TEST = "control", "test"
TRENDING = "trending"  # In place of a model.
TOKENS = 2**63

Histogram = list[tuple[int, int]]  # Each number of events, and how many users have it.


class Experiment(NamedTuple):
    id: int  # The microsecond of its start, so each one draws its arms anew.
    model: str
    control: str  # The model that was active at its start.
    share: float
    goal: str | None = None  # The kind of event that counts; None for any interest.
    ended_at: int | None = None
    outcome: tuple[Histogram, Histogram] | None = None  # Of control and test, once it has ended.

    @property
    def tested_model(self) -> str | None:
        return None if self.model == TRENDING else self.model

    @property
    def edge(self) -> int:
        """Tokens below it are in the test arm."""
        return int(self.share * TOKENS)

    def draw(self, user_id: str) -> tuple[str, int]:
        """The user's arm and token."""
        token = token_of(self.id, user_id)
        return TEST if token < self.edge else CONTROL, token

    def counts(self, kind: str) -> bool:
        return kind == self.goal if self.goal else kind not in NO_INTEREST


def token_of(experiment_id: int, user_id: str) -> int:
    """Stands for the user in one experiment, and fixes their arm."""
    return int.from_bytes(blake2s(b"%d:%b" % (experiment_id, user_id.encode())).digest()[:8]) >> 1
