"""Running whole processes with default settings, and measuring them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

DDCF = [sys.executable, "-m", "app"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak
    busy: float  # seconds of CPU

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.busy:.0f} s of CPU), {self.megabytes:,.0f} MB"


def environment(home: Path) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("DDCF_")} | {"DDCF_HOME": str(home)}


def cost(home: Path, *command: str | Path, may_fail: bool = False) -> Cost:
    started = time.perf_counter()
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status and not may_fail:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def apart(function: Callable[..., None], *arguments: object) -> None:
    """Call in another process, because a child's peak memory starts at that of its parent."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()
