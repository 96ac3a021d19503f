"""The state of an unfinished run, kept so that the same run can go on after an interruption."""

import pickle
import time
from pathlib import Path
from typing import Any

import torch

SECONDS_APART = 2.0
MOST_TIME_SPENT = 0.05  # Large models are saved less often.


class Checkpoint:
    def __init__(self, path: Path | None, run: str) -> None:
        """`run` identifies the ratings and settings. Without a path, nothing is kept."""
        self.path, self.run = path, run
        self._due = 0.0

    def load(self) -> dict[str, Any] | None:
        if not self.path:
            return None
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            return None  # Missing or damaged: starting over loses only time.
        return dict(saved["state"]) if saved["run"] == self.run else None

    def save(self, state: dict[str, Any]) -> None:
        start = time.monotonic()
        if not self.path or start < self._due:
            return
        draft = self.path.with_suffix(".draft")
        try:
            with draft.open("wb") as file:
                torch.save({"run": self.run, "state": state}, file)
            draft.replace(self.path)
        except RuntimeError as error:  # How torch reports a failed write.
            raise OSError(None, "The checkpoint could not be written", str(draft)) from error
        finally:
            draft.unlink(missing_ok=True)
        self._due = start + max(SECONDS_APART, (time.monotonic() - start) / MOST_TIME_SPENT)
