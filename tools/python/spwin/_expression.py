"""Expressions: formulas for tensors, built with an array's operators and methods."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

import spwin  # for the names of the modules that import this one
from spwin import _native
from spwin._computable import Computable
from spwin._foreign import loader_for
from spwin._keys import Key, SparseMask, library_key
from spwin._layout import Array
from spwin._native import Node, is_basic
from spwin._operands import gathered, is_chunked, is_operand, operand_node
from spwin._reductions import REDUCTIONS, optional_type_code, outcome_of, reduce_by_ufunc
from spwin._refusals import (
    MISSING_MEMBERS,
    missing_member,
    refuse_function,
    refuse_out,
    refuse_ufunc_method,
    refuse_ufunc_option,
)
from spwin._storage import (
    is_sparse,
    load_dense,
    load_sparse,
)
from spwin._tables import type_code

_Self = TypeVar("_Self", bound="Expression")
_Operator: TypeAlias = Callable[["Expression", Any], "Expression"]


def _node_of(value: Any, peer: Node, op: str = "") -> Node:
    return value._node if isinstance(value, Expression) else operand_node(value, peer, op)


def _apply(ufunc: str, *operands: Any) -> Any:
    """The expression for a ufunc's name, or NotImplemented for an operand of an unknown class."""
    for value in reversed(operands):
        if isinstance(value, Expression):
            peer = value._node
        elif not is_operand(value):
            return NotImplemented
    return Expression(_native.apply(ufunc, *[_node_of(value, peer, ufunc) for value in operands]))


def _call(function: str, *arguments: Any, out: None = None) -> Expression:
    """The same for one of NumPy's other functions. An argument that is None takes its default."""
    refuse_out(function, out)
    peer = next(value._node for value in arguments if isinstance(value, Expression))
    nodes = (None if value is None else _node_of(value, peer) for value in arguments)
    return Expression(_native.apply(function, *nodes))


def _operator(ufunc: str) -> _Operator:
    def method(self: Expression, other: Any) -> Any:
        node = other._node if isinstance(other, Expression) else _native.number(other)
        if node is None:
            return _apply(ufunc, self, other)
        return Expression(_native.apply(ufunc, self._node, node))

    return method


def _operators(ufunc: str) -> tuple[_Operator, _Operator, Callable[[_Self, Any], _Self]]:
    """The methods for `a + b`, `b + a` and `a += b`."""

    def reflected(self: Expression, other: Any) -> Any:
        node = _native.number(other)
        if node is None:
            return _apply(ufunc, other, self)
        return Expression(_native.apply(ufunc, node, self._node))

    def augmented(self: Expression, other: Any) -> Any:
        if isinstance(self, spwin.Tensor | View):
            other = gathered(other)  # or Python would rebind the name, and update nothing
        is_known = isinstance(other, Expression) or is_operand(other)
        return self._augment(ufunc, other) if is_known else NotImplemented

    return _operator(ufunc), reflected, augmented


def _unary(ufunc: str) -> Callable[[Expression], Expression]:
    return lambda self: cast(Expression, _apply(ufunc, self))


def _integers(given: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(
        map(operator.index, given if isinstance(given, Sequence | np.ndarray) else [given])
    )


def _check_order(order: str) -> None:
    if order not in ("C", "F"):
        raise ValueError(f"the order is 'C' or 'F', not {order!r}")


def _nodes_of(*operands: Any) -> list[Node]:
    peer = next(value._node for value in operands if isinstance(value, Expression))
    return [_node_of(value, peer) for value in operands]


def _matmul(left: Any, right: Any) -> Any:
    own, other = (left, right) if isinstance(left, Expression) else (right, left)
    if not isinstance(other, Expression) and not is_operand(other):
        return NotImplemented
    return outcome_of(_node_of(left, own._node).matmul(_node_of(right, own._node)))


def _dot(a: Any, b: Any, out: None = None) -> Any:
    refuse_out("dot", out)
    if np.ndim(a) > 0 and np.ndim(b) > 0:
        return np.matmul(a, b)
    return np.multiply(*(x if hasattr(x, "dtype") else np.asarray(x) for x in (a, b)))


def _sparse_index(part: Any) -> SparseMask | Array | None:
    """An expression or a sparse array as an index is computed at once. A mask stays sparse."""
    part = gathered(part)
    if is_sparse(part) or loader_for(type(part)):
        part = spwin.asarray(part)
    if not isinstance(part, Expression):
        return None
    return SparseMask(part._true_cells(), part.shape) if part.dtype == bool else part.to_numpy()


class Expression(Computable):
    """A formula for a tensor, built with slices, operators and NumPy's ufuncs.

    Building one checks shapes and types and reads no entry. `compute` runs all of it as one pass.
    Later updates of its tensors do not change it, unless it is what NumPy would give as a view.
    """

    __slots__ = ()

    @property
    def T(self) -> Expression:
        return View(self._node.move_axes("transpose"))

    def transpose(self, *axes: Any) -> Expression:
        """Permutes the axes, given one by one or as a tuple. With none, it reverses them."""
        given = axes[0] if len(axes) == 1 else axes or None
        return self._move_axes("transpose", given)

    def swapaxes(self, axis1: int, axis2: int) -> Expression:
        return self._move_axes("swapaxes", (axis1, axis2))

    def squeeze(self, axis: int | Sequence[int] | None = None) -> Expression:
        return self._move_axes("squeeze", axis)

    def _move_axes(self, function: str, *axes: int | Sequence[int] | None) -> Expression:
        try:
            return View(
                self._node.move_axes(
                    function, *(_integers(given) for given in axes if given is not None)
                )
            )
        except IndexError as error:
            raise np.exceptions.AxisError(str(error)) from None

    def reshape(self, *shape: Any, order: str = "C") -> Expression:
        """The same cells in another shape, given side by side or as a tuple. One side may be -1."""
        sides = _integers(shape[0] if len(shape) == 1 else shape)
        _check_order(order)
        return View(self._node.reshape(sides)) if order == "C" else self.T.reshape(sides[::-1]).T

    def ravel(self, order: str = "C") -> Expression:
        _check_order(order)
        return (self if order == "C" else self.T)._move_axes("ravel")

    sum = REDUCTIONS["sum"]
    prod = REDUCTIONS["prod"]
    mean = REDUCTIONS["mean"]
    var = REDUCTIONS["var"]
    std = REDUCTIONS["std"]
    min = REDUCTIONS["min"]
    max = REDUCTIONS["max"]
    argmin = REDUCTIONS["argmin"]
    argmax = REDUCTIONS["argmax"]
    any = REDUCTIONS["any"]
    all = REDUCTIONS["all"]
    count_nonzero = REDUCTIONS["count_nonzero"]

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Expression:
        return Expression(self._band("diagonal", offset, axis1, axis2))

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: None = None,
    ) -> Any:
        refuse_out("trace", out)
        return outcome_of(
            self._band("trace", offset, axis1, axis2, optional_type_code(dtype)), False
        )

    def _band(self, function: str, *arguments: int) -> Node:
        try:
            return self._node.band(function, *arguments)
        except IndexError as error:
            raise np.exceptions.AxisError(str(error)) from None

    dot = _dot

    def __matmul__(self, other: Any) -> Any:
        return _matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return _matmul(other, self)

    def __imatmul__(self, other: Any) -> Any:
        """Python would otherwise rebind the name, and leave what it showed unchanged."""
        raise TypeError("spwin has no @=; write y = x @ m, or x[...] = x @ m to change a tensor")

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Expression:
        """`copy` is NumPy's permission to share, which makes no difference to an expression."""
        return Expression(self._node.cast(type_code(dtype)))

    def __getitem__(self, key: Any) -> Expression:
        # NumPy copies for a list or a mask, and gives a number for an integer on every axis.
        is_view = is_basic(key) or is_basic(key := library_key(key, _sparse_index))
        node = self._node.index(key)
        if is_view and (node.order or Ellipsis in key):
            return View(node, self, key)
        return Expression(node)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor of no axes has no length, and cannot be iterated over")
        return self.shape[0]

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __iter__(self) -> Iterator[Expression]:
        return map(self.__getitem__, range(len(self)))

    def _augment(self, ufunc: str, other: Any) -> Expression:
        """What `+=` and its like leave in the variable."""
        outcome: Expression = _apply(ufunc, self, other)
        if not np.can_cast(outcome.dtype, self.dtype, "same_kind"):
            raise TypeError(
                f"cannot store {outcome.dtype} values in a tensor of {self.dtype}; cast one of them"
            )
        return outcome.astype(self.dtype)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("absolute")
    __invert__ = _unary("invert")
    real = property(_unary("real"))
    imag = property(_unary("imag"))

    def conjugate(self) -> Expression:
        return _call("real" if self.dtype == bool else "conjugate", self)  # bool stays bool

    conj = conjugate

    def clip(self, min: Any = None, max: Any = None, out: None = None) -> Expression:
        return _call("clip", self, min, max, out=out)

    def round(self, decimals: int = 0, out: None = None) -> Expression:
        return _call("round", self, operator.index(decimals), out=out)

    def __round__(self, ndigits: int | None = None) -> Any:
        """As on NumPy's scalars, `round(a[i, j])` is a Python integer."""
        return (
            round(self.item()) if ndigits is None and self.ndim == 0 else self.round(ndigits or 0)
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "reduce" and inputs[0] is self:
            return reduce_by_ufunc(ufunc, self, **options)
        if method != "__call__":
            refuse_ufunc_method(ufunc.__name__, method)
        if options:
            refuse_ufunc_option(ufunc.__name__, next(iter(options)))
        return _matmul(*inputs) if ufunc is np.matmul else _apply(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if len(types) > 1 and any(map(is_chunked, types)):
            return NotImplemented  # a chunked expression takes this one as an operand
        ours = spwin._functions.FUNCTIONS.get(function)
        if ours is not None:
            return ours(*args, **kwargs)
        if all(issubclass(kind, Expression | np.ndarray) for kind in types):
            refuse_function(function)
        return NotImplemented  # another library's array may know it

    def __repr__(self) -> str:
        return f"<spwin.Expression {self.shape} {self.dtype}>"


for _name in MISSING_MEMBERS:
    setattr(Expression, _name, missing_member(_name))


class View(Expression):
    """A window or a transpose, where NumPy would give a view: `+=` must reach what it shows."""

    __slots__ = ("_base", "_key")

    def __init__(self, node: Node, base: Expression | None = None, key: Key | None = None) -> None:
        self._node = node
        self._base = base if isinstance(base, spwin.Tensor) else None
        self._key = key

    def __setitem__(self, key: Any, value: Any) -> None:
        base, window = self._writable_base(), self.compute()
        window[key] = value
        base._update(self._key or (), None, window)

    def _augment(self, ufunc: str, other: Any) -> Self:
        self._writable_base()._update(self._key or (), ufunc, other)
        return self

    def _writable_base(self) -> spwin.Tensor:
        if self._base is None:
            raise TypeError(
                "only a tensor or one window of it can be changed in place; write x[w] += y to "
                "change x, or v = v + y for a new expression"
            )
        return self._base

    def _is_window(self, base: spwin.Tensor, key: Key) -> bool:
        return self._base is base and is_basic(key) and self._key == key


def _restore(entries: Any, fill_value: Any, device: str) -> spwin.Tensor:
    """Pickles name this function and this module."""
    if isinstance(entries, np.ndarray):
        return spwin.Tensor(load_dense(entries, True)).to_device(device)
    return spwin.Tensor(load_sparse(entries, fill_value, True)).to_device(device)
