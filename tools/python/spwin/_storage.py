"""Arrays into the library's storage and out of it, with no copy where none is needed."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from spwin import _native
from spwin._contexts import cpu_context, device_id
from spwin._layout import (
    COMPRESSED_CLASSES,
    Array,
    Compressed,
    SparseArray,
    compressed_layout,
    coordinates,
    dense_values,
)
from spwin._loans import DenseLoan, ForeignDenseLoan, ForeignLoan, Loan
from spwin._native import Context, Storage
from spwin._tables import FLOAT16, FORMAT_CODES, PACKED, TYPE_CODES, library_dtype

_Result = TypeVar("_Result")

INDEX_TYPES: dict[int, np.dtype[Any]] = {32: np.dtype(np.int32), 64: np.dtype(np.int64)}

# SciPy's other formats become CSR, unless its offsets alone would take gigabytes.
_MOST_CSR_ROWS = 2**28


def is_pydata(source: Any) -> bool:
    """Whether it is an array of PyData/Sparse, which the caller must then have imported."""
    return isinstance(source, getattr(sys.modules.get("sparse"), "SparseArray", ()))


def is_sparse(source: Any) -> bool:
    return scipy.sparse.issparse(source) or is_pydata(source)


def load_entries(
    indices: Sequence[Array], values: Array, shape: Sequence[int], fill_value: Any
) -> Storage:
    fill = fill_bytes(fill_value, library_dtype(values.dtype))
    return _native.assemble(cpu_context(), coordinates(indices, values, shape, fill), PACKED)


def list_entries(
    storage: Storage, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> tuple[Array, Array]:
    """The coordinates of a sparse storage's entries, with a row for each axis, and their values."""
    follow_lender(storage)
    count, fill = storage.describe()
    indices = np.empty((len(shape), count), np.int32 if max(shape, default=0) < 2**31 else np.int64)
    values = np.empty(count, dtype)
    room = coordinates(list(indices), values, shape, fill)
    count = run(_native.list_entries, [storage], cpu_context(), storage, room)
    return indices[:, :count], values[:count]


def load_sparse(
    source: Any, fill_value: Any, copy: bool | None, format: str | None = None
) -> Storage:
    """`format` is the one that the caller will ask for."""
    if is_pydata(source):
        check_copy(copy, False)
        listed = source.asformat("coo")
        return load_entries(list(listed.coords), listed.data, listed.shape, listed.fill_value)
    is_compressed = isinstance(source, COMPRESSED_CLASSES)
    if source.ndim != 2 or (
        not is_compressed and (format == "packed" or source.shape[0] > _MOST_CSR_ROWS)
    ):
        check_copy(copy, False)
        listed = source.tocoo()
        return load_entries(listed.coords, listed.data, listed.shape, fill_value)
    matrix = source if is_compressed else source.tocsr(copy=True)
    fill = fill_bytes(fill_value, library_dtype(matrix.dtype))
    layout = compressed_layout(matrix, fill)
    loan = Loan(matrix, fill, layout)
    in_place = loan.is_current()
    check_copy(copy, in_place and matrix is source)
    if copy or not in_place:
        return _native.load(cpu_context(), layout, None)
    return _native.load(cpu_context(), layout, loan)


def load_dense(source: Any, copy: bool | None) -> Storage:
    if isinstance(source, np.ma.MaskedArray):
        raise TypeError("spwin would ignore the mask of a masked array; pass its .filled()")
    array = np.asarray(source, copy=False if copy is False else None)
    values = dense_values(array)
    check_copy(copy, values is array)
    lent = source if values is array and isinstance(source, np.ndarray) else values
    loan = None if copy else DenseLoan(lent, values)
    strides = tuple(stride // values.itemsize for stride in values.strides)
    return _native.load_dense(
        cpu_context(), TYPE_CODES[values.dtype], values, values.shape, strides, loan
    )


def fill_bytes(fill_value: Any, dtype: np.dtype[Any]) -> bytes:
    fill = np.array(fill_value, dtype)
    if fill.ndim != 0 or (dtype.kind in "biu" and fill != fill_value):
        raise ValueError(f"the fill value {fill_value!r} is not one value of type {dtype}")
    return fill.tobytes()


def check_copy(copy: bool | None, in_place: bool) -> None:
    if copy is False and not in_place:
        raise ValueError("this array cannot be read in place; leave copy=False out")


def check_no_fill(fill_value: Any) -> None:
    if fill_value != 0:
        raise ValueError("only a sparse matrix of SciPy, CuPy or PyTorch takes a fill value")


def _rebind_foreign(storage: Storage, loan: ForeignLoan) -> None:
    renewed = type(loan)(loan.owner, loan.fill)
    if (renewed.layout.shape, renewed.layout.type) != (loan.layout.shape, loan.layout.type):
        raise ValueError(
            "the matrix behind this tensor has changed its shape or type; call spwin.asarray on it "
            "again"
        )
    storage.rebind(storage.device or cpu_context(), renewed.layout, renewed, loan)


def _rebind(storage: Storage) -> None:
    loan = storage.lender
    if isinstance(loan, ForeignLoan):
        _rebind_foreign(storage, loan)
    if type(loan) is not Loan:
        return
    matrix = loan.matrix
    if matrix.shape != loan.shape or matrix.dtype != loan.values.dtype:
        raise ValueError(
            f"the SciPy matrix behind this tensor was {loan.shape} {loan.values.dtype} and is now "
            f"{matrix.shape} {matrix.dtype}; call spwin.asarray on it again"
        )
    layout = compressed_layout(matrix, loan.fill)
    renewed = Loan(matrix, loan.fill, layout)
    storage.rebind(cpu_context(), layout, renewed, loan)


def follow_lender(storage: Storage) -> None:
    """Catches up with what another library has done to the arrays that `storage` shares with
    it. A result that was handed to one is borrowed back at its next use."""
    loan = storage.lender
    if loan is None:
        return
    if isinstance(loan, (Loan, ForeignLoan)):
        if not loan.is_validated or not loan.is_current():
            _rebind(storage)
    elif isinstance(loan, ForeignDenseLoan) and not loan.is_current():
        raise ValueError("the array behind this tensor has moved; call spwin.asarray on it again")


def run(
    function: Callable[..., _Result], sources: Sequence[Storage], host: Context, *arguments: Any
) -> _Result:
    """Calls `function(context, *arguments)` with `sources` up to date. The context is that of
    their device, or `host`."""
    device = sources[0].device
    for storage in sources:
        if storage.device is not device:
            raise ValueError(
                f"the operands are on {device_id(device)} and on {device_id(storage.device)}; "
                "bring them together with to_device()"
            )
        if storage.lender is not None:
            follow_lender(storage)
    try:
        return function(device or host, *arguments)
    except _native.DataError:
        pass  # The lender may have sorted an operand in place. Any other cause shows again below.
    for storage in sources:
        _rebind(storage)
    return function(device or host, *arguments)


def move(storage: Storage, device: Context | None) -> Storage:
    if storage.device is not None and storage.device is not device:
        storage = run(_native.transfer, [storage], storage.device, storage)
    if device is None or storage.device is device:
        return storage
    return run(_native.transfer, [storage], device, storage)


def scipy_values(values: Array) -> Array:
    return values.astype(np.float32) if values.dtype == FLOAT16 else values


def _empty_matrix(container: Any) -> SparseArray:
    matrix: SparseArray = container((1, 1))
    matrix.has_canonical_format = True
    return matrix


_EMPTY_MATRICES = {
    FORMAT_CODES["csr"]: _empty_matrix(scipy.sparse.csr_array),
    FORMAT_CODES["csc"]: _empty_matrix(scipy.sparse.csc_array),
}


def as_scipy(storage: Storage, shape: tuple[int, ...], dtype: np.dtype[Any]) -> SparseArray:
    """A SciPy array on the arrays of a compressed host storage. It is an empty one with other
    arrays and another shape, since the constructor's checks take longer than a small sum."""
    values, indices, offsets, index_bits = storage.compressed()
    index_type, empty = INDEX_TYPES[index_bits], _EMPTY_MATRICES[storage.format]
    matrix = object.__new__(type(empty))
    matrix.__dict__.update(
        empty.__dict__,
        _shape=shape,
        data=scipy_values(np.frombuffer(values, dtype)),
        indices=np.frombuffer(indices, index_type),
        indptr=np.frombuffer(offsets, index_type),
    )
    return matrix


def as_sparse_array(matrix: Compressed) -> SparseArray:
    """The matrix, with an array's operators where it has those of SciPy's older classes."""
    if isinstance(matrix, scipy.sparse.csr_matrix):
        return scipy.sparse.csr_array(matrix)
    if isinstance(matrix, scipy.sparse.csc_matrix):
        return scipy.sparse.csc_array(matrix)
    return matrix


def as_numpy(storage: Storage, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """A NumPy array on the values of a dense host storage."""
    lender = storage.lender
    if isinstance(lender, DenseLoan):
        return np.asarray(lender)
    return np.frombuffer(storage.dense(), dtype).reshape(shape)
