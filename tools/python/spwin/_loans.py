"""Arrays that the library and another one share."""

from typing import Any

from spwin._layout import Array, Compressed, Layout
from spwin._native import Context


class DenseLoan:
    """Keeps a NumPy array alive, and remembers the shape and type that it had: `np.asarray(loan)`
    shows it so. A view of it would do both, but would hide it from the garbage collector."""

    __slots__ = ("__array_interface__", "owner")

    def __init__(self, owner: Array, values: Array) -> None:
        """`values` is `owner`, or a plain array on its memory."""
        self.owner = owner
        self.__array_interface__ = values.__array_interface__

    @property
    def address(self) -> Any:
        return self.__array_interface__["data"][0]


def _order_flags(matrix: Compressed) -> tuple[bool | None, bool | None]:
    """What SciPy knows of the indices' order. Its public properties would scan them to find out."""
    known = matrix.__dict__
    return known.get("_has_sorted_indices"), known.get("_has_canonical_format")


class Loan:
    """Keeps a SciPy matrix's arrays alive, and notices when SciPy has changed its pattern.

    SciPy adds entries by giving the matrix new arrays. It removes them in place, which lowers the
    last offset, also when it works through another matrix with the same arrays. Holding the old
    arrays keeps a new one from taking their identity. The third thing it does, sorting in place,
    changes only a matrix that the library reads through a sorted copy, and the library notices.

    Shrinking another matrix on the same arrays, such as the transpose, overwrites offsets in the
    middle. The library notices that too, in the lines that it reads.

    Whoever writes indices in place has to tell SciPy, through `has_sorted_indices` or
    `has_canonical_format`. So any change of those flags counts as a change of the pattern.
    """

    __slots__ = (
        "count",
        "fill",
        "flags",
        "indices",
        "is_validated",
        "matrix",
        "offsets",
        "shape",
        "values",
    )

    def __init__(self, matrix: Compressed, fill: bytes, layout: Layout | None = None) -> None:
        """Without a `layout`, the library reads the arrays that the matrix has now."""
        self.matrix = matrix
        self.fill = fill
        self.shape = matrix.shape
        self.values = matrix.data
        self.indices = matrix.indices
        self.offsets = matrix.indptr
        if layout is not None:
            self.values, self.indices, self.offsets = layout.values, layout.indices, layout.offsets
        self.count = self.offsets.item(-1)
        self.flags = _order_flags(matrix)
        self.is_validated = layout is not None

    def is_current(self) -> bool:
        matrix = self.matrix
        return (
            matrix.data is self.values
            and matrix.indices is self.indices
            and matrix.indptr is self.offsets
            and self.offsets.item(-1) == self.count
            and matrix.shape == self.shape
            and _order_flags(matrix) == self.flags
        )

    @property
    def address(self) -> int:
        """Of the values."""
        return self.values.ctypes.data


class ForeignLoan:
    """As `Loan`, for a CSR or CSC matrix of another library. `read` looks at its arrays."""

    __slots__ = ("arrays", "context", "fill", "is_validated", "layout", "owner")

    library: str
    arrays: tuple[Any, ...]  # which the layout's addresses point into
    context: Context | None  # None for the host
    layout: Layout

    def __init__(self, owner: Any, fill: bytes, is_validated: bool = True) -> None:
        self.owner = owner
        self.fill = fill
        self.is_validated = is_validated
        self.read()

    def read(self) -> None:
        raise NotImplementedError

    def is_current(self) -> bool:
        raise NotImplementedError

    def is_said_canonical(self) -> bool:
        return False

    @property
    def address(self) -> Any:
        return self.layout.values


class ForeignDenseLoan:
    """Keeps a dense array on a GPU alive."""

    __slots__ = ("address", "library", "owner", "shape")

    def __init__(self, library: str, owner: Any, address: int, shape: tuple[int, ...]) -> None:
        self.library = library
        self.owner = owner
        self.address = address
        self.shape = shape

    def is_current(self) -> bool:
        return True
