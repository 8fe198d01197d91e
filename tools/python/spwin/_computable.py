"""The members of an expression that compute it, or tell of its result."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import spwin  # for the names of the modules that import this one
from spwin import _native
from spwin._contexts import cpu_context, device_id, private_cpu_context
from spwin._foreign import cupy, dlpack
from spwin._layout import Array
from spwin._native import Node
from spwin._storage import run
from spwin._tables import DTYPES, Format, format_code


class Computable:
    """The base of `Expression`, which adds the members that build other expressions."""

    __slots__ = ("_node",)

    def __init__(self, node: Node) -> None:
        self._node = node

    @property
    def shape(self) -> tuple[int, ...]:
        return self._node.shape

    @property
    def ndim(self) -> int:
        return self._node.order

    @property
    def size(self) -> int:
        """How many cells it has, stored or not."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self._node.type]

    @property
    def device(self) -> str:
        return device_id(self._node.storages[0].device)

    def compute(self, format: Format | None = None, *, threads: int | None = None) -> spwin.Tensor:
        """A new tensor, where the operands are. By default it is dense if any operand is, and
        else has the first operand's format, or is packed if it is not a matrix."""
        node = self._node
        code = format_code(format)
        return spwin.Tensor(run(_native.compute, node.storages, cpu_context(threads), node, code))

    def plan(self, format: Format | None = None, *, threads: int | None = None) -> spwin.Plan:
        """Computes the expression, and keeps its pattern so as to refill the values quickly."""
        node = self._node
        context = node.storages[0].device or private_cpu_context(threads)
        return spwin.Plan(context, node, format_code(format))

    # What a tensor does with its storage, an expression does with its result.

    @property
    def format(self) -> Format:
        return self.compute().format

    @property
    def nnz(self) -> int:
        return self.compute().nnz

    @property
    def fill_value(self) -> Any:
        return self.compute().fill_value

    def to_scipy(self, *, copy: bool | None = None) -> Any:
        self._allow_copy(copy)
        return self.compute().to_scipy()

    def to_cupy(self, *, copy: bool | None = None) -> Any:
        self._allow_copy(copy)
        return cupy.to_cupy(self.compute(), None, is_temporary=True)

    def to_torch(self, *, copy: bool | None = None) -> Any:
        self._allow_copy(copy)
        return self.compute().to_torch()

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(self._node.storages[0].device)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        self._allow_copy(copy)
        return dlpack.to_capsule(self.compute(), max_version, dl_device, None)

    def to_pydata(self) -> Any:
        return self.compute().to_pydata()

    def to_numpy(self, *, copy: bool | None = None) -> Array:
        self._allow_copy(copy)
        return self.compute("dense").to_numpy()

    def to_dask(self, format: Format | None = None) -> Any:
        """A Dask array with a copy of the entries as its one chunk."""
        from spwin.dask._arrays import as_one_chunk

        return as_one_chunk(self.compute(format).to_device("cpu"))

    def to_device(self, device: str) -> spwin.Tensor:
        return self.compute().to_device(device)

    def asformat(self, format: Format) -> spwin.Tensor:
        return self.compute(format)

    def copy(self) -> spwin.Tensor:
        return self.compute()

    def drop_zeros(self) -> spwin.Tensor:
        return self.compute().drop_zeros()

    def stored_entries(self) -> Any:
        return self.compute().stored_entries()

    def coordinates(self) -> tuple[Array, Array]:
        return self.compute().coordinates()

    def write(self, path: str | os.PathLike[str]) -> None:
        self.compute().write(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.compute().__reduce__()

    def _allow_copy(self, copy: bool | None) -> None:
        if copy is False:
            raise ValueError("an expression has no arrays to share; leave copy=False out")

    def nonzero(self) -> tuple[Array, ...]:
        """The coordinates of the cells that are not zero, in row-major order."""
        if self.ndim == 0:
            raise ValueError("a tensor of no axes has no coordinates; call .ravel() first")
        return tuple(self._true_cells())

    def _true_cells(self) -> Array:
        return spwin.Tensor(
            run(_native.nonzero, self._node.storages, cpu_context(), self._node)
        ).to_numpy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        self._allow_copy(copy)
        return self.compute().__array__(dtype)

    def __bool__(self) -> bool:
        if any(side != 1 for side in self.shape):
            raise ValueError(f"the truth value of a tensor of shape {self.shape} is ambiguous")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.ndim != 0 or self.dtype.kind not in "iu":
            raise TypeError("only a tensor of no axes and an integer type is an integer")
        return int(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec and self.ndim == 0 else super().__format__(spec)

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def item(self) -> Any:
        """The value of a tensor of one cell, such as `a[i, j]`, as a Python number."""
        if any(side != 1 for side in self.shape):
            raise ValueError(f"only a tensor of one cell is one number, and this is {self.shape}")
        return self.to_numpy().item()
