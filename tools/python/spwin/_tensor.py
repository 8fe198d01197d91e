"""Tensors in memory, and the plans that refill one."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from spwin import _native
from spwin._contexts import cpu_context, device_context
from spwin._expression import Expression, View, _node_of, _restore, _sparse_index
from spwin._foreign import cupy, dlpack, torch
from spwin._keys import Key, library_key
from spwin._layout import Array
from spwin._loans import ForeignLoan, Loan
from spwin._native import Context, Node, Storage
from spwin._operands import gathered
from spwin._paths import library_path
from spwin._storage import (
    as_numpy,
    as_scipy,
    as_sparse_array,
    follow_lender,
    list_entries,
    load_entries,
    move,
    run,
    scipy_values,
)
from spwin._tables import DENSE, FLOAT16, PACKED, Format, format_code

_Result = TypeVar("_Result")


class Tensor(Expression):
    """A tensor in memory: CSR, CSC, packed or dense, on the host or on a device."""

    __slots__ = ("_storage",)

    def __init__(self, storage: Storage) -> None:
        self._node = _native.view(storage)
        self._storage = storage

    @property
    def format(self) -> Format:
        return cast(Format, _native.FORMATS[self._storage.format])

    @property
    def nnz(self) -> int:
        """How many entries are stored, after repeated ones are summed."""
        follow_lender(self._storage)
        return self._storage.describe()[0]

    @property
    def fill_value(self) -> Any:
        """The value of every entry that is not stored."""
        return np.frombuffer(self._storage.describe()[1], self.dtype)[0]

    def to_device(self, device: str) -> Tensor:
        """A copy on that device, or this tensor if it is there already."""
        moved = move(self._storage, device_context(device))
        return self if moved is self._storage else Tensor(moved)

    def asformat(self, format: Format) -> Tensor:
        """A copy in that format, or this tensor if it has that format already."""
        if format == self.format:
            return self
        return Tensor(self._run(_native.convert, format_code(format)))

    def copy(self) -> Tensor:
        return self.compute(self.format)

    def drop_zeros(self) -> Tensor:
        """A copy without the stored entries that equal the fill value."""
        return Tensor(self._run(_native.drop_zeros))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes the file format that the path's ending names, whole or not at all."""
        with library_path(path) as encoded:
            self._run(_native.write, encoded)

    def to_scipy(self, *, copy: bool | None = None) -> Any:
        """A `csr_array` or `csc_array` that shares this tensor's arrays, or for a packed tensor or
        one that is not a matrix, a new `coo_array`. SciPy has no float16, and gets float32.

        A plan overwrites its result, so that is copied, unless `copy=False` asks for a read-only
        view of it.
        """
        storage = self._storage
        follow_lender(storage)
        dtype, (_, fill) = self.dtype, storage.describe()
        if any(fill) and self.fill_value != 0:
            raise ValueError(
                f"SciPy has no fill value, and this tensor's is {self.fill_value}; "
                "use .to_numpy(), or .stored_entries() for the rest"
            )
        if (
            storage.format in (DENSE, PACKED)
            or storage.device is not None
            or dtype == FLOAT16
            or isinstance(storage.lender, ForeignLoan)
        ):
            self._allow_copy(copy)
            return self.stored_entries()
        if copy or (copy is None and storage.plan is not None):
            return self.stored_entries()
        loan = storage.lender
        if isinstance(loan, Loan):
            return as_sparse_array(loan.matrix)
        matrix = as_scipy(storage, self.shape, dtype)
        if storage.plan is None:
            storage.lend(Loan(matrix, fill), matrix.indptr)
        return matrix

    def stored_entries(self) -> Any:
        """A SciPy array with a copy of the stored entries, whatever the fill value is."""
        if self.ndim == 0:
            raise ValueError("SciPy has no sparse array of no axes; use .item() or .to_numpy()")
        if self.format == "packed" or self.ndim != 2:
            indices, values = self.coordinates()
            listed = scipy.sparse.coo_array(
                (scipy_values(values), tuple(indices)), shape=self.shape
            )
            listed.has_canonical_format = True
            return listed
        format = "csr" if self.format == "dense" else self.format
        on_host = self._storage.device is None
        copied = self.compute(format) if on_host else self.asformat(format).to_device("cpu")
        return as_scipy(copied._storage, self.shape, self.dtype)

    def coordinates(self) -> tuple[Array, Array]:
        """The stored entries in row-major order: their indices, with a row for each axis, and their
        values. Of a dense tensor, those that are not zero."""
        by_rows = self if self.format == "csr" else self.asformat("packed")
        return list_entries(by_rows._storage, self.shape, self.dtype)

    def to_cupy(self, *, copy: bool | None = None) -> Any:
        """A CuPy `csr_matrix`, `csc_matrix` or array. It shares the arrays of a tensor on a CUDA
        device, on the terms of `to_scipy`. Any other tensor is copied to CuPy's current device."""
        return cupy.to_cupy(self, copy)

    def to_torch(self, *, copy: bool | None = None) -> Any:
        """A PyTorch tensor that shares this one's arrays on the CPU or a CUDA device, on the terms
        of `to_scipy`. A packed tensor gives a new COO tensor, and one on OpenCL is downloaded."""
        return torch.to_torch(self, copy)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack.to_capsule(self, max_version, dl_device, copy)

    def to_pydata(self) -> Any:
        """A PyData/Sparse `COO` with a copy of the entries, and the fill value."""
        import sparse

        indices, values = self.coordinates()
        return sparse.COO(
            indices.astype(np.intp),
            values,
            self.shape,
            has_duplicates=False,
            sorted=True,
            fill_value=self.fill_value,
        )

    def to_numpy(self, *, copy: bool | None = None) -> Array:
        """A NumPy array. It shares a dense host tensor's values, on the terms of `to_scipy`."""
        storage = self._storage
        if storage.format != DENSE or storage.device is not None:
            self._allow_copy(copy)
            return self.to_device("cpu").asformat("dense").to_numpy()
        if copy or (copy is None and storage.plan is not None):
            return self.copy().to_numpy()
        return as_numpy(storage, self.shape, self.dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.format != "dense" and self.ndim > 0:
            raise TypeError(
                "spwin does not densify a sparse tensor unasked; call .to_numpy(), or for an "
                "operator with a SciPy matrix on its left, pass that matrix through spwin.asarray"
            )
        return np.asarray(self.to_numpy(copy=copy), dtype, copy=False if copy is False else None)

    def __setitem__(self, key: Any, value: Any) -> None:
        """A borrowed matrix is never written: the tensor gets storage of its own."""
        if self._storage.set_entry(key, value):
            return
        if (
            isinstance(key, Expression)
            and key.dtype == bool
            and key._node.storages[0].device is self._storage.device
        ):
            self._update(key._node, None, value)
            return
        key = library_key(key, _sparse_index)
        # Python ends `x[w] += y` by assigning the updated window to itself.
        is_same = isinstance(value, View) and value._is_window(self, key)
        if not is_same or self._storage.lender is not None or self._storage.plan is not None:
            self._update(key, None, value)

    def _augment(self, ufunc: str, other: Any) -> Self:
        self._update((), ufunc, other)
        return self

    def _update(self, selection: Key | Node, ufunc: str | None, value: Any) -> None:
        """The library applies the ufunc, because an expression for its outcome would hold the
        tensor's values, which could then not be written in place."""
        storage = self._storage
        if storage.plan is not None:
            raise ValueError("a plan's result is read-only; update a .copy() of it")
        if ufunc is None and isinstance(value, list | tuple):
            value = np.array(value, self.dtype)  # which refuses numbers that do not fit
        source = _node_of(gathered(value), self._node, ufunc or "")
        masks = selection.storages if isinstance(selection, Node) else ()
        sources = (storage, *source.storages, *masks)
        run(_native.update, sources, cpu_context(), storage, selection, ufunc, source)

    def _run(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        return run(function, self._node.storages, cpu_context(), self._storage, *arguments)

    def _allow_copy(self, copy: bool | None) -> None:
        if copy is False:
            raise ValueError(f"this takes a copy of a {self.format} tensor on {self.device}")

    def __reduce__(self) -> tuple[Any, ...]:
        if self.format == "packed" or (self.format != "dense" and self.dtype == np.float16):
            state = self.shape, self.fill_value, self.device, self.format
            return _restore_listed, (*self.coordinates(), *state)
        entries = self.to_numpy() if self.format == "dense" else self.stored_entries()
        return _restore, (entries, self.fill_value, self.device)

    def __repr__(self) -> str:
        return f"<spwin.Tensor {self.shape} {self.dtype} {self.format} on {self.device}>"


def _restore_listed(
    indices: Array,
    values: Array,
    shape: tuple[int, ...],
    fill_value: Any,
    device: str,
    format: Format,
) -> Tensor:
    listed = Tensor(load_entries(list(indices), values, shape, fill_value))
    return listed.asformat(format).to_device(device)


class Plan:
    """An expression with its result's pattern assembled. Make one with `Expression.plan`."""

    __slots__ = ("_context", "_node", "_result", "_storages")

    def __init__(self, context: Context, node: Node, format: int) -> None:
        self._context = context
        self._node = node
        # Taken once: the plan follows later updates, so it never reads what they replace.
        self._storages = node.storages
        self._result = Tensor(run(_native.plan, self._storages, context, node, format))

    @property
    def result(self) -> Tensor:
        """The same read-only tensor for the plan's whole life."""
        return self._result

    def compute(self) -> Tensor:
        """Refills `result` from the operands' present values, and returns it. Where an operand's
        pattern has changed, it assembles again."""
        run(_native.refill, self._storages, self._context, self._node, self._result._storage)
        return self._result
