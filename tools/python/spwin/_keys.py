"""From what stands in square brackets to the indices that the library takes and resolves."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spwin._native import is_basic


class SparseMask(NamedTuple):
    coordinates: NDArray[np.int64]  # of its true cells, with a row for each axis
    shape: tuple[int, ...]


Key: TypeAlias = tuple[Any, ...]

# Gives the index for a sparse array or an expression, and None for anything else.
SparseIndexer: TypeAlias = Callable[[Any], SparseMask | NDArray[Any] | None]

_BASIC = frozenset({slice, int, type(None), type(Ellipsis)})
_VALID_INDICES = (
    "only integers, slices, `...`, None, and arrays of integers or booleans are valid indices"
)


def library_key(key: Any, sparse_index: SparseIndexer) -> Key:
    parts = key if isinstance(key, tuple) else (key,)
    if is_basic(parts):
        return parts
    return tuple(part if type(part) in _BASIC else _index(part, sparse_index) for part in parts)


def _index(part: Any, sparse_index: SparseIndexer) -> Any:
    if isinstance(part, int | np.integer) and not isinstance(part, bool):
        return operator.index(part)
    found = None if isinstance(part, np.ndarray) else sparse_index(part)
    if isinstance(found, SparseMask):
        return found
    items = np.asarray(part if found is None else found)
    if items.dtype.kind == "b":
        return np.asarray(items, order="C")
    if items.dtype.kind not in "iu" and not (
        items.size == 0 and isinstance(part, list | tuple | range)
    ):
        raise IndexError(_VALID_INDICES)
    if items.dtype == np.uint64 and items.size > 0 and items.max() >= 2**63:
        raise IndexError(f"index {items.max()} is out of bounds")
    return np.asarray(items, np.int64, order="C")
