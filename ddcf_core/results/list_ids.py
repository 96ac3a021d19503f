"""A list's id carries all that its events are credited to, so that serving a list stores nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from hashlib import blake2s
from typing import NamedTuple

MAX_SCENARIO = 64  # Bytes, with which an id stays under the limit of all ids.
LIFETIME = 30  # Days, for which a list is credited with events.
SEAL_BYTES = 6


class Label(NamedTuple):
    """What lists are counted by. Text that does not apply is empty."""

    day: int  # UTC, since 1970
    scenario: str
    strategy: str
    model: str
    arm: str = ""
    experiment: int = 0


Fields = tuple[int, str, str, str, str, int]  # A Label's: a plain tuple is made in a tenth of the time.


class Origin(NamedTuple):
    label: Label
    token: int  # In an experiment, of the user who got the list.


class ListIds:
    """Ids are sealed, so one that was altered, or is another deployment's, counts for nothing."""

    def __init__(self, secret: str) -> None:
        self._sealer = blake2s(secret.encode(), digest_size=SEAL_BYTES)

    def write(self, label: Fields, serial: int, token: int = 0) -> str:
        body = f"{_packed(label)}.{serial:x}.{token:x}"
        return f"{body}.{self._seal(body)}"

    def read(self, list_id: str, today: int) -> Origin | None:
        """None for an id that is forged or stale."""
        body, _, seal = list_id.rpartition(".")
        if seal != self._seal(body):
            return None
        packed, _, token = body.split(".")
        label = _unpacked(packed)
        return Origin(label, int(token, 16)) if today - label.day <= LIFETIME else None

    def _seal(self, body: str) -> str:
        sealer = self._sealer.copy()
        sealer.update(body.encode())
        return sealer.hexdigest()


@lru_cache(4096)
def _packed(label: Fields) -> str:
    return urlsafe_b64encode("\n".join(map(str, label)).encode()).rstrip(b"=").decode()


@lru_cache(4096)
def _unpacked(text: str) -> Label:
    day, scenario, strategy, model, arm, experiment = urlsafe_b64decode(text + "==").decode().split("\n")
    return Label(int(day), scenario, strategy, model, arm, int(experiment))
