"""The arguments, results and errors of reductions and products. test_property_reductions.py covers
their values at large."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import spwin

A = np.array([[1, 0, 2, 0, 3], [0, 0, 0, 0, 0], [4, 5, 0, 6, 0], [0, 7, 8, 0, 9]], float)
WITH_NAN = np.where((A == 5) | (A == 1), np.nan, A)
NAMES = {"np": np, "v": np.arange(5.0), "u": np.arange(4), "X": A.T + 1, "mask": A % 2 == 0}
NAMES["inf"], NAMES["nan"] = np.inf, np.nan

METHODS = ["sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all"]
FUNCTIONS = [*METHODS, *(f"nan{name}" for name in METHODS[:-2]), "amin", "amax", "count_nonzero"]
UFUNCS = ["add", "multiply", "minimum", "maximum", "fmin", "fmax", "logical_and", "logical_or"]
AXES = ["", "axis=0", "-1", "None, keepdims=True", "np.int64(1), keepdims=True"]


@pytest.fixture(params=["csr", "csc", "dense", "packed"])
def format(request):
    return request.param


def assert_as_numpy(text, dense, format):
    with warnings.catch_warnings(action="ignore"):
        expected = eval(text, NAMES | {"a": dense})
    actual = eval(text, NAMES | {"a": spwin.asarray(dense, format=format)})
    if isinstance(actual, spwin.Expression):
        actual = actual.compute().to_numpy()
    if isinstance(expected, int) and "count_nonzero" in text:  # before NumPy 2.3
        expected = np.intp(expected)
    assert type(actual) is type(expected), text
    assert_allclose(actual, expected, 1e-6, strict=True, err_msg=text)


@pytest.mark.parametrize(
    "dense", [WITH_NAN, A.astype(np.int32) - 4, A > 4], ids=["nan", "int", "bool"]
)
def test_each_reduction_in_each_form(dense, format):
    forms = [f"a.{name}(" for name in METHODS] + [f"np.{name}(a, " for name in FUNCTIONS]
    for form in forms:
        for axis in AXES:
            assert_as_numpy(f"{form}{axis})", dense, format)
    for name in UFUNCS:
        for axis in [*AXES, "(0, 1)", "()", "1, initial=1", "0, initial=0, where=mask"]:
            assert_as_numpy(f"np.{name}.reduce(a, {axis})", dense, format)


@pytest.mark.parametrize(
    "text",
    [
        "a.sum(1, np.float32, None, True)",
        "a.sum(1, int, initial=2.5)",
        "np.prod(a + 1, 0, None, None, False, 2, mask)",
        "np.nansum(a, where=[True, False, True, True, False])",
        "a.sum(0, where=a > 2)",
        "a.mean((0, 1), np.float32, None, True)",
        "a.var(0, None, None, 1, True)",
        "np.std(a, axis=1, correction=1)",
        "np.nanstd(a / (a != 0), 0, ddof=1)",
        "a.max(1, None, True, 4)",
        "np.nanmin(a / (a != 0), 1, initial=3)",
        "a.min(1, initial=inf, where=a > 0)",
        "a[:0].max(0, initial=-1)",
        "a[:0].min(initial=3)",
        "a[:0].sum(0)",
        "a[:, :0].mean(1)",
        "a[:0].max(1)",
        "np.all(a, 0, None, True, where=a > 0)",
        "a.any(1, where=~mask)",
        "a[2, 3].sum(0)",
        "a[2, 3].argmax(-1)",
        "np.maximum.reduce(a, 1, np.float32)",
        "a.trace()",
        "np.trace(a, 1, 1, 0, np.float32)",
        "np.trace(a.reshape(2, 2, 5), axis1=1, axis2=2)",
        "a.diagonal(-1)",
        "np.linalg.norm(a)",
        "np.linalg.norm(a.reshape(2, 2, 5))",
        "np.linalg.norm(a * 1j, 'fro', keepdims=True)",
        "np.linalg.norm(a.astype(int), axis=1)",
        *(f"np.linalg.norm(a - 1, {order}, 0)" for order in (0, 1, 2, 3, 0.5, -1, np.inf, -np.inf)),
        *(f"np.linalg.norm(a, {order}, (1, 0), True)" for order in (1, -1, np.inf, -np.inf)),
        "np.linalg.norm(a[2], 1)",
        "np.allclose(a, a + 1e-9)",
        "np.allclose(X.T, a + 1.1)",
        "np.allclose(X.T, a + 1.1, atol=0.2)",
        "np.allclose(a / a, a / a, 0, 0, True)",
        "np.allclose(a - a, 0)",
        "np.array_equal(a, a.T.T)",
        "np.array_equal(a, a.T)",
        "np.array_equal(X.T - 1, a)",
        "np.array_equal(a * 0, 0)",
        "np.array_equal(a / a, a / a)",
        "np.array_equal(a / a, a / a, equal_nan=True)",
        "np.matmul(a, v)",
        "np.matmul(u, a)",
        "np.dot(a, X)",
        "np.dot(X, a)",
        "a.dot([1, 2, 3, 4, 5])",
        "a[2].dot(a[3])",
        "a.astype(np.float32).dot(2)",
        "np.dot(2.5, a)",
        "np.broadcast_to(a, (3, 4, 5))",
        "np.broadcast_to(a[2], (2, 5)) * 2",
        "np.broadcast_to(a[:, 1:2], (4, 3)).sum(0)",
        "np.broadcast_to(a[0, 0], 3)",
        "a[np.ix_(a.sum(1) > 0, a[0] > 0)]",
        "np.array(np.where(a > 4))",
        "np.astype(np.matrix_transpose(a), int, copy=False)",
        "round(a[2, 1] / 3)",
        "7 in a",
        "-7 in a",
    ],
)
def test_arguments_are_numpys(text, format):
    assert_as_numpy(text, A, format)


@pytest.mark.parametrize(
    ("error", "text"),
    [
        *((np.exceptions.AxisError, f"np.{name}(a, 2)") for name in FUNCTIONS),
        (np.exceptions.AxisError, "a.sum((0, -3))"),
        (np.exceptions.AxisError, "a[0, 0].mean(0)"),
        (np.exceptions.AxisError, "np.linalg.norm(a, 1, 2)"),
        (np.exceptions.AxisError, "a.trace(0, 0, 2)"),
        (np.exceptions.AxisError, "a.diagonal(0, 2)"),
        (ValueError, "a.sum((0, 0))"),
        (ValueError, "a[:0].max()"),
        (ValueError, "a[:0].argmin(0)"),
        (ValueError, "np.nanargmax(a / a, 1)"),
        (ValueError, "np.nanargmin(a * nan)"),
        (ValueError, "a.max(where=mask)"),
        (ValueError, "a[0].sum(where=mask)"),
        (ValueError, "np.var(a, ddof=1, correction=1)"),
        (ValueError, "a[0].trace()"),
        (ValueError, "np.linalg.norm(a[0], 'fro')"),
        (ValueError, "np.linalg.norm(a, 3)"),
        (ValueError, "np.linalg.norm(a[None], axis=(0, 1, 2))"),
        (ValueError, "np.allclose(a, a.T)"),
        (ValueError, "np.broadcast_to(a, (4, 6))"),
        (ValueError, "np.broadcast_to(a[:1], 5)"),
        (ValueError, "np.broadcast_to(a, (-1, 4, 5))"),
        (ValueError, "a @ u"),
        (ValueError, "a @ 2"),
        (TypeError, "a.sum(1.0)"),
        (TypeError, "a.argmax((0, 1))"),
        (TypeError, "a.sum(ddof=1)"),
        (TypeError, "a.max(dtype=int)"),
        (TypeError, "a.sum(where=X.T)"),
    ],
)
def test_errors_are_numpys(error, text):
    for a in A, spwin.asarray(sp.csr_array(A)):
        with pytest.raises(error), np.errstate(all="ignore"):
            eval(text, NAMES | {"a": a})


@pytest.mark.parametrize(
    ("text", "instead"),
    [
        ("a @ a.T", "SciPy or GraphBLAS"),
        ("a.dot(a.T.to_scipy())", "SciPy or GraphBLAS"),
        ("a.sum(0, out=v)", "assign"),
        ("a.mean(where=mask)", "np.nanmean"),
        ("a.var(mean=1)", "abs"),
        ("np.linalg.norm(a, 2)", "scipy.sparse.linalg"),
        ("np.linalg.norm(a, 'nuc')", "scipy.sparse.linalg"),
        ("np.linalg.solve(a[:, :4], u)", "scipy.sparse.linalg"),
        ("np.subtract.reduce(a)", "add, multiply"),
        ("np.add.accumulate(a)", "to_numpy"),
        ("np.multiply.outer(a[0], v)", "broadcast"),
        ("np.add(a, a, dtype=np.float32)", "astype"),
        ("np.cumsum(a)", "to_numpy"),
        ("np.diff(a)", "windows"),
        ("a.toarray()", "to_numpy"),
        ("a[1:].data", "to_scipy"),
        ("np.asarray(a * 2)", "to_numpy"),
    ],
)
def test_a_refusal_says_what_to_use(text, instead):
    with pytest.raises((TypeError, ValueError, AttributeError), match=instead):
        eval(text, NAMES | {"a": spwin.asarray(sp.csr_array(A))})


@pytest.mark.parametrize(
    ("format", "device"),
    [("csr", "cpu"), ("csc", "cpu"), ("dense", "cpu"), ("packed", "cpu"), ("csr", "opencl")],
    indirect=["device"],
)
def test_what_comes_back(format, device):
    a = spwin.asarray(A, format=format, device=device)
    is_array = format != "packed" and device == "cpu"
    for outcome in a.sum(0), a.argmax(1, keepdims=True), a @ NAMES["v"]:
        assert type(outcome) is (np.ndarray if is_array else spwin.Tensor)
        assert outcome.flags.writeable if is_array else outcome.device == device
    assert type(a.sum()) is type(a.trace()) is np.float64
    assert not np.array_equal(a, a.T)


@pytest.mark.parametrize("format", ["dense", "packed"])
def test_other_orders_give_tensors(format):
    t = spwin.asarray(A.reshape(2, 2, 5), format=format)
    assert (type(t.sum(0)), t.sum(0).format) == (spwin.Tensor, format)


def test_a_result_shares_nothing_with_its_source():
    source = A.copy()
    spwin.asarray(source).max(())[:] = 0
    assert_array_equal(source, A)


def test_broadcast_to_gives_a_view():
    a = spwin.asarray(sp.csr_array(A))
    repeated = np.broadcast_to(a[0], (2, 5))
    a[0] = 1
    assert_array_equal(repeated.to_numpy(), np.ones((2, 5)))


@pytest.mark.parametrize("place", [np.asarray, spwin.asarray])
def test_scaling_through_broadcast_to_costs_the_entries(place):
    side = 2**20  # which has too many cells to visit
    matrix, scales = sp.eye_array(side, format="csr"), np.arange(1.0, side + 1)
    scaled = spwin.asarray(matrix) * np.broadcast_to(place(scales)[:, None], (side, side))
    assert_array_equal(scaled.to_scipy().data, scales)


@pytest.mark.parametrize("op", [np.multiply, np.divide])
@pytest.mark.parametrize("once", [2.0, np.arange(5.0), -np.arange(4.0)[:, None]])
def test_numpys_broadcast_arrays_give_what_scipy_can_take(op, once):
    a, repeated = spwin.asarray(sp.csr_array(A)), np.broadcast_to(once, A.shape)
    with np.errstate(all="ignore"):
        assert_array_equal(op(a, repeated).to_scipy().toarray(), op(A, repeated))
        assert_array_equal(op(repeated, a).to_scipy().toarray(), op(repeated, A))
        assert_array_equal(op(a + 1, repeated).to_scipy().toarray(), op(A + 1, repeated))


@pytest.mark.parametrize(("function", "sign"), [(np.nanmin, 1), (np.nanmax, -1)])
def test_a_skipped_nan_loses_to_any_complex_infinity(function, sign):
    wanted = complex(sign * np.inf, sign * 0.75)
    assert function(spwin.asarray(np.array([[np.nan, wanted]]))) == wanted


def test_a_costly_vector_is_computed_apart_and_changes_nothing():
    """A side of 20 is enough repeats for that. The product must not make its matrix dense."""
    dense = np.random.default_rng(0).integers(0, 2, (20, 20)).astype(float)
    a, v = spwin.asarray(sp.csr_array(dense)), spwin.asarray(np.linspace(-1, 1, 20))
    scaled = a * np.exp(v)[:, None] / np.cos(v)
    plan = scaled.plan()
    for _ in range(2):
        values = v.to_numpy()
        wanted = dense * np.exp(values)[:, None] / np.cos(values)
        assert plan.compute().format == "csr"
        assert_allclose(plan.result.to_numpy(), wanted, rtol=1e-14)
        v[...] = v * 0.5
    assert_array_equal(
        (a / np.sin(v * -0.0)).to_numpy()[dense > 0] > 0, v.to_numpy()[dense.nonzero()[1]] < 0
    )
    with pytest.raises(TypeError, match="two sparse"):
        a @ scaled


@pytest.mark.parametrize("shape", [(3, 300, 400), (70, 1, 50, 90), (2, 3, 150_000)])
def test_trailing_axes_of_a_tensor_are_folded_in_parts_that_split_no_line(shape):
    rng = np.random.default_rng(0)
    dense = (
        rng.integers(-9, 9, shape)
        * (rng.random(shape) < 0.6)
        * (rng.random(shape[:-1]) < 0.9)[..., None]
    )
    x = spwin.asarray(dense, format="packed")
    for window in (..., np.s_[1:, ..., 2::3], np.s_[..., :1]):
        for name in ("sum", "max", "argmin"):
            got = getattr(x[window], name)(axis=-1)
            assert_array_equal(got.to_numpy(), getattr(dense[window], name)(axis=-1))
