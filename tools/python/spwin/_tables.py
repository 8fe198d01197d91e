"""The library's formats and value types, by their names in Python."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from spwin import _native

Format: TypeAlias = Literal["csr", "csc", "dense", "packed"]

TYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(name): code for code, name in enumerate(_native.TYPES) if name
}
DTYPES = {code: dtype for dtype, code in TYPE_CODES.items()}
FORMAT_CODES = {name: code for code, name in enumerate(_native.FORMATS)}
FLOAT16 = np.dtype(np.float16)
DENSE = FORMAT_CODES["dense"]
PACKED = FORMAT_CODES["packed"]


def format_code(name: str | None) -> int:
    try:
        return FORMAT_CODES[name]
    except KeyError:
        known = ", ".join(filter(None, FORMAT_CODES))
        raise ValueError(f"there is no format {name!r}; use one of {known}") from None


def type_code(dtype: DTypeLike) -> int:
    try:
        return TYPE_CODES[np.dtype(dtype)]
    except KeyError:
        raise _unsupported(np.dtype(dtype)) from None


def library_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The library's type for `dtype`: the same in this machine's byte order."""
    return DTYPES[type_code(dtype if dtype.isnative else dtype.newbyteorder("="))]


def _unsupported(dtype: np.dtype[Any]) -> TypeError:
    return TypeError(f"spwin has no type for {dtype}; use one of {', '.join(map(str, TYPE_CODES))}")
