"""Rating and item files as people have them. Libraries parse; this package decides what columns mean."""

from training.files.items import ItemFile, read_items
from training.files.options import ReadOptions
from training.files.ratings import RatingFile, read_ratings

__all__ = ["ItemFile", "RatingFile", "ReadOptions", "read_items", "read_ratings"]
