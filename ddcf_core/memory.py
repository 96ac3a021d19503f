"""For work that makes millions of short-lived objects, such as reading a large catalogue."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the collector of cycles, which would stop every thread again and again to walk the heap."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def give_back() -> None:
    """Return freed memory to the system. glibc would keep all that lies between blocks still in use."""
    with suppress(AttributeError, OSError, TypeError):  # Another C library.
        ctypes.CDLL(None).malloc_trim(0)
