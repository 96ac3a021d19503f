"""Ratings, events and items as people export them. Libraries parse; this package says what columns mean."""

from training.files.options import ReadOptions
from training.files.reading import Files

__all__ = ["Files", "ReadOptions"]
