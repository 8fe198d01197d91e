"""NumPy's and SciPy's arrays, described as the library's spw_arrays."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csc_matrix, csr_array, csr_matrix

from spwin._tables import DENSE, FORMAT_CODES, TYPE_CODES, widened

Array: TypeAlias = NDArray[Any]
SparseArray: TypeAlias = "csr_array[Any, tuple[int, int]] | csc_array[Any]"
Compressed: TypeAlias = "SparseArray | csr_matrix[Any] | csc_matrix[Any]"

COMPRESSED_CLASSES = (csr_array, csc_array, csr_matrix, csc_matrix)


class Layout(NamedTuple):
    format: int
    type: int
    shape: tuple[int, int]
    values: Array
    indices: Array | None = None
    offsets: Array | None = None
    index_bits: int = 0
    entries: int = 0
    fill: bytes = b""
    strides: tuple[int, int] = (0, 0)


def require_two_axes(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(f"a matrix has 2 axes, but this one has the shape {shape}")


def _require(array: Array, dtype: np.dtype[Any], flags: str) -> Array:
    """As numpy.require, which gives a new view where the dtypes are equal but not one object."""
    required: Array = np.require(array, None if array.dtype == dtype else dtype, list(flags))  # type: ignore[arg-type]
    return required


def dense_layout(array: Array) -> Layout:
    """Its `values` is `array` itself wherever the library can read that in place."""
    require_two_axes(array.shape)
    # To the library, two zero strides mean row-major, not one value repeated.
    if not any(array.strides) or any(stride % max(array.itemsize, 1) for stride in array.strides):
        array = array if array.size <= 1 else array.copy()
    values = _require(array, widened(array.dtype), "A")
    row_stride, column_stride = (stride // values.itemsize for stride in values.strides)
    type_ = TYPE_CODES[values.dtype]
    return Layout(DENSE, type_, values.shape, values, strides=(row_stride, column_stride))


def compressed_layout(matrix: Compressed, fill: bytes) -> Layout:
    """Each of its arrays is the matrix's own wherever the library can read that in place."""
    require_two_axes(matrix.shape)
    index_type = widened(np.result_type(matrix.indices, matrix.indptr))
    values = _require(matrix.data, widened(matrix.dtype), "CA")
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
