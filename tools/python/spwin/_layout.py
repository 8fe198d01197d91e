"""NumPy's and SciPy's arrays, described as the library takes them."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csc_matrix, csr_array, csr_matrix

from spwin._tables import FORMAT_CODES, TYPE_CODES, library_dtype

Array: TypeAlias = NDArray[Any]
SparseArray: TypeAlias = "csr_array[Any, tuple[int, int]] | csc_array[Any]"
Compressed: TypeAlias = "SparseArray | csr_matrix[Any] | csc_matrix[Any]"

COMPRESSED_CLASSES = (csr_array, csc_array, csr_matrix, csc_matrix)


class Layout(NamedTuple):
    format: int
    type: int
    shape: tuple[int, int]
    values: Any  # each of these three is a NumPy array or an address
    indices: Any
    offsets: Any
    index_bits: int
    entries: int
    fill: bytes


class Coordinates(NamedTuple):
    type: int
    shape: tuple[int, ...]
    entries: int
    index_bits: int
    indices: tuple[Array, ...]
    values: Array
    fill: bytes


def _require(array: Array, dtype: np.dtype[Any], flags: str) -> Array:
    """As numpy.require, which is slower, and gives a new view where the dtypes are equal but not
    one object."""
    if array.dtype == dtype and array.flags["A"] and (flags == "A" or array.flags["C"]):
        return array
    required: Array = np.require(array, dtype, list(flags))  # type: ignore[arg-type]
    return required


def dense_values(array: Array) -> Array:
    """`array` itself, wherever the library can read that in place."""
    if math.gcd(*array.strides) % max(array.itemsize, 1):
        array = array.copy()
    return _require(array, library_dtype(array.dtype), "A")


def coordinates(
    indices: Sequence[Array], values: Array, shape: Sequence[int], fill: bytes
) -> Coordinates:
    """Each of its arrays is the given one wherever the library can read that in place."""
    if (
        len(indices) != len(shape)
        or values.ndim != 1
        or any(axis.shape != values.shape for axis in indices)
    ):
        raise ValueError(
            f"the shape {shape} needs {len(shape)} arrays of indices, as long as the values"
        )
    if values.size > 0 and any(axis.dtype.kind not in "iu" for axis in indices):
        raise TypeError("the coordinates must be integers")
    is_narrow = all(np.can_cast(axis.dtype, np.int32) for axis in indices)
    index_type = np.dtype(np.int32 if is_narrow else np.int64)
    values = _require(values, library_dtype(values.dtype), "CA")
    return Coordinates(
        type=TYPE_CODES[values.dtype],
        shape=tuple(map(operator.index, shape)),
        entries=values.size,
        index_bits=8 * index_type.itemsize,
        indices=tuple(_require(axis, index_type, "CA") for axis in indices),
        values=values,
        fill=fill,
    )


def compressed_layout(matrix: Compressed, fill: bytes) -> Layout:
    """Each of its arrays is the matrix's own wherever the library can read that in place."""
    index_type = np.result_type(matrix.indices, matrix.indptr, np.int32)
    values = _require(matrix.data, library_dtype(matrix.dtype), "CA")
    indices = _require(matrix.indices, index_type, "CA")
    offsets = _require(matrix.indptr, index_type, "CA")
    lines = matrix.shape[matrix.format == "csc"]
    if offsets.shape != (lines + 1,) or index_type.kind != "i":
        raise ValueError(f"indptr must hold {lines + 1} integers, and indices integers too")
    return Layout(
        format=FORMAT_CODES[matrix.format],
        type=TYPE_CODES[values.dtype],
        shape=matrix.shape,
        values=values,
        indices=indices,
        offsets=offsets,
        index_bits=8 * index_type.itemsize,
        entries=min(values.size, indices.size),
        fill=fill,
    )
