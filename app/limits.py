"""The stated limits of the HTTP service."""

from ddcf_core.errors import DDCFError

MIB = 1 << 20

MAX_CATEGORIES = 100
MAX_N = 1_000
MAX_OFFSET = 2**31 - 1
MAX_SCENARIOS = 100  # In a week; lists of any others are counted together.
MAX_DAYS = 3_660
MAX_EXCLUDED = 5_000
MAX_CANDIDATES = 5_000
MAX_ROWS, MAX_ROW = 50, 100  # Of a home page.
MAX_VISITOR_ROWS = 20_000
MAX_BULK_ROWS = 100_000
MAX_BULK_ITEMS = 20_000  # An item takes several times the memory of a rating or an event.
MAX_EVENT_KEY = 2_600  # Bytes of an event's ids and kind together; PostgreSQL can index no more.

MAX_HEAD = MIB
MAX_BODY = 2 * MIB
MAX_BULK_BODY = 16 * MIB
MAX_VALUES = 1_000_000  # In one body.
ARRIVAL_SECONDS = 30
IDLE_SECONDS = 75  # Longer than the usual proxies keep a connection, so that they are the ones to close it.
WRITE_SECONDS = 60  # That a write waits for its turn; the last step of an import may take long.
SHUTDOWN_SECONDS = 20

# What one worker holds at a time; anything more gets 503.
MAX_REQUESTS = 512
MAX_NON_GETS = 384  # Writes that wait for an import leave room for reads.
MAX_SLOW_LISTS = 256  # So do the lists that wait for a thread.
MAX_HELD_BYTES = 128 * MIB

CACHE_BYTES = 64 * MIB  # In each worker.
CACHE_SECONDS = 3600


class OverloadedError(DDCFError):
    def __init__(self) -> None:
        super().__init__("The service is overloaded. Try again in a second, or add workers.")
