"""What may stand beside an expression in an operation: numbers, and other libraries' arrays."""

from typing import Any

import numpy as np

from spwin import _native
from spwin._foreign import loader_for
from spwin._layout import Array
from spwin._native import Node
from spwin._storage import as_numpy, is_sparse, load_dense, load_sparse, move
from spwin._tables import DTYPES, TYPE_CODES, library_dtype

_KINDS = (int, float, complex, np.generic, np.ndarray, list, tuple)
_SCALINGS = ("multiply", "divide")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def is_operand(value: object) -> bool:
    return isinstance(value, _KINDS) or is_sparse(value) or loader_for(type(value)) is not None


def is_chunked(kind: type) -> bool:
    """Whether it is the class of chunked expressions, without importing Dask to find out."""
    return kind.__module__.startswith("spwin.dask")


def gathered(value: Any) -> Any:
    """A chunked expression comes into memory to update, index or mask a tensor that is there."""
    return value._gathered() if is_chunked(type(value)) else value


def operand_node(value: Any, peer: Node, op: str = "") -> Node:
    """`value` as an expression that can meet `peer` in `op`, on the same device."""
    if (node := _native.number(value)) is not None:
        return node
    if type(value) is int:
        return _huge_integer(value, peer, op)
    if type(value) is np.ndarray and value.ndim > 0 and 0 not in value.strides:  # the usual case
        storage = load_dense(value, None)
    elif (load := loader_for(type(value))) is not None:
        storage = load(value, 0, None)
        node = _native.view(storage)
        if not node.shape:  # as a scalar, it keeps a result sparse
            return _scalar(as_numpy(move(storage, None), (), DTYPES[node.type]), weak=False)
    elif is_sparse(value):
        storage = load_sparse(value, 0, None)
    elif np.ndim(value) == 0:
        number = np.asarray(value)
        return _scalar(number.astype(library_dtype(number.dtype)), weak=False)
    elif op in _SCALINGS and isinstance(value, np.ndarray) and _repeats(value):
        once = value[tuple(slice(None if stride else 1) for stride in value.strides)]
        return operand_node(once, peer).broadcast_to(value.shape)
    else:
        storage = load_dense(value, None)
    return _native.view(move(storage, peer.storages[0].device))


def _repeats(array: Array) -> bool:
    """Whether it is what `np.broadcast_to` gives. Scaling by that keeps a tensor sparse."""
    return array.size > 1 and 0 in array.strides


def _huge_integer(value: int, peer: Node, op: str) -> Node:
    kind = DTYPES[peer.type].kind
    if 0 <= value < 2**64:
        return _scalar(np.uint64(value), weak=True)
    if kind in "iu" and op in _COMPARISONS:
        return _scalar(np.float64(np.inf if value > 0 else -np.inf), weak=True)
    if kind in "fc" or op == "divide":  # where it is to become a float anyway
        return _scalar(np.float64(value), weak=True)
    raise OverflowError(f"the Python integer is too large for {DTYPES[peer.type]}")


def _scalar(number: Any, *, weak: bool) -> Node:
    return _native.scalar(TYPE_CODES[number.dtype], number.tobytes(), weak)
