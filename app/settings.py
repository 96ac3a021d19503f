"""Settings, read from `DDCF_*` environment variables.

pydantic-settings would take every command's start from 0.05 s to 0.13 s, and save no line here.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    redis_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    read_key: str | None = field(default=None, repr=False)
    access_log: bool = False
    scratch: Path | None = None  # A folder that `ddcf serve` gives its workers, if there are several.

    @classmethod
    def from_environment(cls) -> Self:
        def read(name: str) -> str | None:
            return os.environ.get(f"DDCF_{name}", "").strip() or None

        home = Path(read("HOME") or "ddcf-data").expanduser().absolute()
        access_log = (read("ACCESS_LOG") or "").lower() in ("1", "true", "yes", "on")
        urls, keys = (read("DATABASE_URL"), read("REDIS_URL")), (read("API_KEY"), read("READ_KEY"))
        return cls(home, *urls, *keys, access_log, Path(scratch) if (scratch := read("SCRATCH")) else None)

    def to_environment(self) -> None:
        """Hand these settings on to worker processes."""
        for name, value in vars(self).items():
            os.environ[f"DDCF_{name.upper()}"] = str(value or "")

    @property
    def models(self) -> Path:
        """The folder that holds one artifact per model id."""
        return self.home / "models"
