"""From what stands in square brackets to one index for each axis. The library resolves them."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

AxisIndex: TypeAlias = slice | int | NDArray[np.int64] | NDArray[np.bool]
Key: TypeAlias = tuple[AxisIndex, AxisIndex]

_WHOLE = slice(None)
_VALID_INDICES = (
    "only integers, slices, `...`, lists of integers and one-dimensional boolean masks are valid "
    "indices; to select by a condition, use numpy.where"
)


def split_key(key: Any) -> Key:
    if type(key) is tuple and len(key) == 2 and type(key[0]) is type(key[1]) is slice:
        return key
    rows, columns = map(_axis_index, _two_parts(key))
    if isinstance(rows, np.ndarray) and isinstance(columns, np.ndarray):
        return _crossed(rows, columns)
    if np.ndim(rows) > 1 or np.ndim(columns) > 1:  # type: ignore[arg-type]
        raise IndexError("an index list or a mask must have one dimension")
    return rows, columns


def gives_a_view(rows: AxisIndex, columns: AxisIndex) -> bool:
    """NumPy copies for a list or a mask, and gives a number for two integers."""
    return (type(rows), type(columns)) in ((slice, slice), (slice, int), (int, slice))


def _two_parts(key: Any) -> list[Any]:
    parts = list(key) if isinstance(key, tuple) else [key]
    gaps = [place for place, part in enumerate(parts) if part is Ellipsis]
    if len(gaps) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    given = len(parts) - len(gaps)
    if given > 2:
        raise IndexError(f"too many indices: a matrix has 2 axes, but {given} were indexed")
    gap = gaps[0] if gaps else given
    parts[gap : gap + 1] = [_WHOLE] * (2 - given)
    return parts


def _axis_index(part: Any) -> AxisIndex:
    if isinstance(part, slice):
        return part
    if isinstance(part, int | np.integer) and not isinstance(part, bool):
        return operator.index(part)
    if isinstance(part, list | tuple | range) and len(part) == 0:
        return np.empty(0, np.int64)
    try:
        items = np.asarray(part)
    except TypeError:  # an expression, which does not become an array unasked
        raise IndexError(_VALID_INDICES) from None
    if items.dtype.kind in "iu":
        return int(items) if items.ndim == 0 else np.ascontiguousarray(items, np.int64)
    if items.dtype.kind == "b" and items.ndim == 1:
        return np.ascontiguousarray(items)
    raise IndexError(_VALID_INDICES)


def _crossed(rows: NDArray[Any], columns: NDArray[Any]) -> Key:
    """The lists of a key that NumPy would cross: a column of rows, and a row of columns."""
    if rows.shape[1:] == (1,) and columns.shape[:-1] in ((), (1,)):
        return rows.ravel(), columns.ravel()
    raise IndexError(
        "NumPy would pair the two index lists, which gives no matrix; to take those rows and "
        "columns, write a[spwin.ix_(rows, columns)]"
    )
