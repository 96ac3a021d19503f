"""A list's id carries all that its events are credited to, so that serving a list stores nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache, partial
from hashlib import blake2s
from typing import NamedTuple
from zlib import crc32

from ddcf_core.results.experiments import TOKENS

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
    """The label is sealed, so no client can make one up. The rest has a checksum, which costs less."""

    def __init__(self, secret: str) -> None:
        self._sealed = lru_cache(4096)(partial(_sealed, secret))

    def write(self, label: Fields, serial: int, token: int = 0) -> str:
        body = f"{self._sealed(label)}.{serial}.{token}"
        return f"{body}.{crc32(body.encode())}"

    def read(self, list_id: str, today: int) -> Origin | None:
        """None for an id that is altered, stale or another deployment's."""
        try:
            packed, _, serial, token, _ = list_id.split(".")
            origin = Origin(_unpacked(packed), int(token))
            genuine = list_id == self.write(origin.label, int(serial), origin.token)
        except ValueError:
            return None
        counts = genuine and 0 <= origin.token < TOKENS and today - origin.label.day <= LIFETIME
        return origin if counts else None


def _sealed(secret: str, label: Fields) -> str:
    packed = urlsafe_b64encode("\n".join(map(str, label)).encode()).rstrip(b"=").decode()
    return f"{packed}.{blake2s(f'{secret}:{packed}'.encode(), digest_size=SEAL_BYTES).hexdigest()}"


@lru_cache(4096)
def _unpacked(text: str) -> Label:
    day, scenario, strategy, model, arm, experiment = urlsafe_b64decode(text + "==").decode().split("\n")
    return Label(int(day), scenario, strategy, model, arm, int(experiment))
