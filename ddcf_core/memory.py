"""For work that makes millions of short-lived objects, such as reading a large catalogue."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress

M_ARENA_MAX = -8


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
    _ask_glibc("malloc_trim", 0)


def share_one_heap() -> None:
    """Or each thread would get a heap of its own, which stays as large as the largest thing made in it."""
    _ask_glibc("mallopt", M_ARENA_MAX, 1)


def _ask_glibc(function: str, *arguments: int) -> None:
    with suppress(AttributeError, OSError, TypeError):  # Another C library.
        getattr(ctypes.CDLL(None), function)(*arguments)
