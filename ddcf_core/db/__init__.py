"""Ratings, events, items and the models' records, in SQLite or PostgreSQL. The only SQL in the project."""

from ddcf_core.db.database import BusyError, DiskFullError, StorageError
from ddcf_core.db.imports import Imported
from ddcf_core.db.models import ModelRecord, UnknownModelError
from ddcf_core.db.store import Store
from ddcf_core.db.undoing import ImportRecord
from ddcf_core.db.users import State, User
from ddcf_core.ratings import Rating

__all__ = [
    "BusyError",
    "DiskFullError",
    "ImportRecord",
    "Imported",
    "ModelRecord",
    "Rating",
    "State",
    "StorageError",
    "Store",
    "UnknownModelError",
    "User",
]
