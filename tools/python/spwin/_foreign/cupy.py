"""CuPy's arrays and sparse matrices, in and out."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from spwin import _native
from spwin._contexts import cuda_context, cuda_index
from spwin._foreign.exchange import borrow_dense, borrow_matrix, check_zero_fill, hand_over
from spwin._layout import Layout
from spwin._loans import ForeignDenseLoan, ForeignLoan
from spwin._native import Context, Storage
from spwin._storage import INDEX_TYPES, check_copy, check_no_fill, load_sparse, move
from spwin._tables import DENSE, FORMAT_CODES, PACKED, TYPE_CODES, type_code

if TYPE_CHECKING:
    from spwin import Tensor

_CSC = FORMAT_CODES["csc"]


@functools.cache
def _context(index: int) -> Context:
    """From now on, its calls wait for CuPy's current stream."""
    import cupy

    context = cuda_context(index)
    context.streams.append(lambda: cupy.cuda.get_current_stream(index).ptr)
    return context


# ---- In ----


def _readable(matrix: Any) -> tuple[Any, Any, Any]:
    """Its values, indices and offsets: the matrix's own wherever the library can read those."""
    import cupy

    index_type = np.result_type(matrix.indices.dtype, matrix.indptr.dtype, np.int32)
    if index_type.kind != "i":
        raise ValueError("indptr and indices must hold integers")
    return (
        cupy.ascontiguousarray(matrix.data),
        cupy.ascontiguousarray(matrix.indices, index_type),
        cupy.ascontiguousarray(matrix.indptr, index_type),
    )


class CuPyLoan(ForeignLoan):
    """CuPy changes a pattern by giving the matrix new arrays, or else in place, which the library
    notices."""

    __slots__ = ()
    library = "cupy"

    def read(self) -> None:
        matrix = self.owner
        values, indices, offsets = self.arrays = matrix.data, matrix.indices, matrix.indptr
        index_type = offsets.dtype
        size = index_type.itemsize
        if not (
            values.strides == (values.itemsize,)
            and indices.strides == offsets.strides == (size,)
            and indices.dtype == index_type == INDEX_TYPES.get(8 * size)
        ):
            values, indices, offsets = self.arrays = _readable(matrix)
        format, shape, memory = FORMAT_CODES[matrix.format], matrix.shape, offsets.data
        if offsets.shape != (shape[format == _CSC] + 1,):
            raise ValueError(f"indptr must hold {shape[format == _CSC] + 1} integers")
        self.context = _context(memory.device_id)
        self.layout = Layout(
            format,
            TYPE_CODES.get(values.dtype) or type_code(values.dtype),
            shape,
            values.data.ptr,
            indices.data.ptr,
            memory.ptr,
            8 * offsets.itemsize,
            min(values.size, indices.size),
            self.fill,
        )

    def is_said_canonical(self) -> bool:
        """The public property would run a kernel to find out."""
        return getattr(self.owner, "_has_canonical_format", False) is True

    def is_current(self) -> bool:
        matrix = self.owner
        values, indices, offsets = self.arrays
        return (
            matrix.data is values
            and matrix.indices is indices
            and matrix.indptr is offsets
            and matrix.shape == self.layout.shape
        )


def load_matrix(source: Any, fill_value: Any, copy: bool | None) -> Storage:
    if len(source.shape) != 2:
        check_copy(copy, False)
        return move(load_sparse(source.get(), fill_value, None), _context(source.data.device.id))
    matrix = source if source.format in ("csr", "csc") else source.tocsr(copy=True)
    return borrow_matrix(CuPyLoan, matrix, matrix is source, fill_value, copy)


def load_array(source: Any, fill_value: Any, copy: bool | None) -> Storage:
    check_no_fill(fill_value)
    type, size = type_code(source.dtype), source.itemsize
    if any(stride % size for stride in source.strides):
        check_copy(copy, False)
        source = source.copy()
    strides = tuple(stride // size for stride in source.strides)
    loan = ForeignDenseLoan("cupy", source, source.data.ptr, source.shape)
    return borrow_dense(_context(source.device.id), loan, type, strides, copy)


# ---- Out ----


@functools.cache
def _empty_matrix(format: int, dtype: np.dtype[Any]) -> Any:
    """CuPy's constructor checks the arrays on the device, which takes longer than most operations.
    So a result is a shallow copy of this, with other arrays. The types depend on CuPy's version."""
    from cupyx.scipy import sparse

    try:
        empty = (sparse.csc_matrix if format == _CSC else sparse.csr_matrix)((1, 1), dtype=dtype)
    except ValueError:
        message = f"this CuPy has no sparse matrix of {dtype}; cast it, or make it dense"
        raise TypeError(message) from None
    empty.has_canonical_format = True
    return empty


def _wrap(tensor: Tensor) -> tuple[Any, int]:
    import cupy

    storage, shape, dtype = tensor._storage, tensor.shape, tensor.dtype
    index = cuda_index(storage.device)
    _context(index)
    owner, values, indices, offsets, index_bits, entries = tensor._run(_native.hand_out)
    unowned, pointer = cupy.cuda.UnownedMemory, cupy.cuda.MemoryPointer

    def array(address: int, length: int, dtype: np.dtype[Any], shape: Any = None) -> Any:
        memory = unowned(address, length * dtype.itemsize, owner, index)
        return cupy.ndarray(length if shape is None else shape, dtype, pointer(memory, 0))

    if storage.format == DENSE:
        return array(values, entries, dtype, shape), values
    empty, index_type = _empty_matrix(storage.format, dtype), INDEX_TYPES[index_bits]
    matrix = object.__new__(type(empty))
    vars(matrix).update(
        vars(empty),
        data=array(values, entries, dtype),
        indices=array(indices, entries, index_type),
        indptr=array(offsets, shape[storage.format == _CSC] + 1, index_type),
        _shape=shape,
    )
    return matrix, values


def to_cupy(tensor: Tensor, copy: bool | None, is_temporary: bool = False) -> Any:
    storage = tensor._storage
    if storage.format != DENSE:
        check_zero_fill(tensor, "CuPy")
        _empty_matrix(storage.format, tensor.dtype)
    if storage.format == PACKED:
        if tensor.ndim != 2:
            raise ValueError('CuPy\'s sparse arrays are matrices; use .asformat("dense") first')
        tensor._allow_copy(copy)
        return to_cupy(tensor.asformat("csr"), None, True)
    if cuda_index(storage.device) < 0:
        import cupy

        tensor._allow_copy(copy)
        return _wrap(tensor.to_device(f"cuda:{cupy.cuda.Device().id}"))[0]
    return _wrap(tensor)[0] if is_temporary else hand_over(tensor, copy, "cupy", _wrap, CuPyLoan)
