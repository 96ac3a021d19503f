"""Names for the array types in use, and a few operations that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
TEXT = np.dtypes.StringDType(na_object=None)  # Packed as UTF-8, with no Python object for each.


def unit(vectors: Floats) -> Floats:
    """Each at length one, or zero."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))


def padded_rows(table: Floats, rows: Ints) -> Floats:
    """Those rows of a table; zeros for any past its end."""
    return table.take(rows, axis=0, mode="clip") * (rows < len(table))[:, None]


def is_among(values: Ints, ordered: Ints) -> Mask:
    """As `np.isin`, which would sort both. `ordered` is sorted, and empty only if `values` is."""
    found: Mask = ordered.take(ordered.searchsorted(values), mode="clip") == values
    return found


def pair_keys(firsts: Ints, seconds: Ints) -> Ints:
    """One number for each pair, which sorts as the pairs do."""
    return firsts.astype(np.int64) << 32 | seconds
