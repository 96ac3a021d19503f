"""Rating and item files as people have them. Libraries parse; this package decides what columns mean."""

from training.readers.items import ItemFile, read_items
from training.readers.options import ReadOptions
from training.readers.ratings import RatingFile, read_ratings

__all__ = ["ItemFile", "RatingFile", "ReadOptions", "read_items", "read_ratings"]
