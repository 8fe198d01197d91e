"""Updates by list and by mask, and what an update does to all that was made before it."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components

import spwin

SAMPLE = np.array([[1.0, 0, 2, 0, 3], [0, 0, 0, 0, 0], [4, 5, 0, 6, 0], [0, 7, 8, 0, 9]])
DEVICES = ["cpu", *(["opencl"] if spwin.devices() else [])]

TAKEN_BEFORE = {
    "product": lambda x: x * 2,
    "cast": lambda x: x.astype(np.float64),
    "list": lambda x: x[[0]],
    "mask": lambda x: x[:, [True, False, True, False, True]],
    "entry": lambda x: x[0, 2],
    "window of a sum": lambda x: (x + x)[1:].T,
    "list of a view": lambda x: x[:3][[2, 0]],
    "view": lambda x: x[:3, ::2],
    "transposed view": lambda x: x.T[1:],
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("format", ["csr", "csc", "dense", "packed"])
@pytest.mark.parametrize("take", TAKEN_BEFORE)
def test_only_a_view_shows_an_update(take, format, device):
    x, array = spwin.asarray(SAMPLE, format=format, device=device), SAMPLE.copy()
    taken, expected = TAKEN_BEFORE[take](x), TAKEN_BEFORE[take](array)
    for target in x, array:
        target[:1] = target[2:3]
    assert_array_equal(taken.to_numpy(), expected)


@pytest.mark.parametrize("format", ["csr", "csc", "dense", "packed"])
def test_two_rows_can_be_swapped(format):
    x = spwin.asarray(SAMPLE, format=format)
    row = x[[0]]
    x[0:1] = x[2:3]
    x[2:3] = row
    assert_array_equal(x.to_numpy(), SAMPLE[[2, 1, 0, 3]])


def test_a_plan_starts_from_the_values_held_and_follows_later_updates():
    x = spwin.asarray(SAMPLE, format="csr")
    doubled = x * 2
    x += 1
    plan = doubled.plan()
    assert_array_equal(plan.compute().to_numpy(), SAMPLE * 2)
    x += 1
    assert_array_equal(plan.compute().to_numpy(), (SAMPLE + 2) * 2)
    assert_array_equal(doubled.to_numpy(), SAMPLE * 2)


def test_a_plan_no_longer_follows_the_matrix_that_an_update_has_replaced():
    matrix = sp.csr_array(SAMPLE)
    x = spwin.asarray(matrix)
    plan = (x * 2).plan()
    x += 1
    matrix.resize((9, 9))
    assert_array_equal(plan.compute().to_numpy(), (SAMPLE + 1) * 2)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_an_expression_goes_on_following_the_matrix_that_was_borrowed():
    matrix = sp.csr_array(SAMPLE)
    x = spwin.asarray(matrix)
    doubled = x * 2
    x[:] = 1
    matrix.data[0] = 10
    assert_array_equal(doubled.to_numpy(), matrix.toarray() * 2)
    matrix[1, 1] = 5
    assert_array_equal(doubled.to_numpy(), matrix.toarray() * 2)
    assert_array_equal(x.to_numpy(), np.ones_like(SAMPLE))


@pytest.mark.parametrize("container", [sp.csr_array, np.array])
def test_an_expression_keeps_borrowed_arrays_alive_through_an_update(container):
    large = np.tile(SAMPLE, (300, 100))
    x = spwin.asarray(container(large))
    doubled = x * 2
    x[:] = 0
    gc.collect()
    assert_array_equal(doubled.to_numpy(), large * 2)


def test_scipy_sees_only_the_true_entries_of_a_comparison():
    a = spwin.generate(1000, 0.01)
    edges = (a > 0.95).to_scipy()
    assert edges.data.all()
    assert connected_components(edges)[0] == connected_components(a.to_scipy() > 0.95)[0]
    symmetric = (a + a.T).compute()
    assert (symmetric - symmetric.T).compute().nnz == 0


UPDATES = {
    "repeated rows": (lambda x: [2, 0, 2], np.arange(15.0).reshape(3, 5)),
    "columns": (lambda x: np.s_[:, [4, 1]], [[1], [0], [3], [4]]),
    "crossed": (lambda x: np.ix_([0, 2], [0]), 0),
    "repeated pairs": (lambda x: ([3, 1, 3, 0], [1, 1, 1, 0]), [10, 20, 30, 0]),
    "dense mask": (lambda x: SAMPLE > 6, [1, 0, 3]),
    "expression": (lambda x: x > 6, 0),
    "expression that is true where nothing is stored": (lambda x: x < 3, -1),
}


@pytest.mark.parametrize("format", ["csr", "csc", "dense", "packed"])
@pytest.mark.parametrize("update", UPDATES)
def test_lists_and_masks_update_as_in_numpy(update, format, device):
    x, array = spwin.asarray(SAMPLE, format=format, device=device), SAMPLE.copy()
    key, value = UPDATES[update]
    for target in x, array:
        target[key(target)] = value
    assert_array_equal(x.to_numpy(), array)
    assert x.format == format and x.device.startswith(device)
    assert format == "dense" or x.nnz == np.count_nonzero(array)


def test_a_repeated_index_is_augmented_once():
    x, array = spwin.asarray(SAMPLE, format="csr"), SAMPLE.copy()
    for target in x, array:
        target[[0, 0, 1], [2, 2, 1]] += [1, 2, 3]
        target[target > 6] *= 2
    assert_array_equal(x.to_numpy(), array)


def test_a_mask_leaves_the_stored_zeros_outside_it():
    x = spwin.asarray(sp.csr_array(([0.0, 2, 7], [0, 1, 2], [0, 3]), shape=(1, 4)))
    x[x > 6] = 0
    assert x.to_scipy().data.tolist() == [0, 2]


def test_updates_of_a_vast_tensor_follow_its_entries():
    side = 2**40
    x = spwin.from_coordinates([[0, 5, side - 1], [1, 5, 7]], [0.5, 2.0, 3.0], (side, side))
    x[x < 1] = 0
    x[[9, side - 1], :] = 0
    x[[9, 2], [side - 1, 2]] = [4, 5]
    indices, values = x.coordinates()
    assert (indices.tolist(), values.tolist()) == ([[2, 5, 9], [2, 5, side - 1]], [5, 2, 4])


def test_boundary_rows_of_a_large_matrix_are_set_as_in_scipy():
    matrix = spwin.generate(200_000, 5e-5, structure="banded").to_scipy()
    boundary = np.random.default_rng(1).integers(0, 200_000, 5000)
    inside = np.ones(200_000)
    inside[boundary] = 0
    x = spwin.asarray(matrix)
    x[boundary, :] = 0
    x[:, boundary] = 0
    x[boundary, boundary] = 1
    keep = sp.diags_array(inside)
    expected = (keep @ matrix @ keep + sp.diags_array(1 - inside)).tocsr()
    assert x.nnz == expected.count_nonzero() and (x.to_scipy() != expected).nnz == 0


def test_an_update_writes_in_place_only_while_nothing_shares_the_values():
    x = spwin.asarray(SAMPLE, copy=True)
    address = x.to_numpy().ctypes.data
    x *= 2
    x[1, 1] = 5
    x[:2] += x[2:]
    shared = x.to_numpy()
    assert shared.ctypes.data == address
    before = shared.copy()
    x *= 2
    assert_array_equal(shared, before)
    assert_array_equal(x.to_numpy(), before * 2)


@pytest.mark.parametrize("format", ["csr", "csc", "packed", "dense"])
def test_setting_single_entries_is_as_in_numpy(format):
    right = np.array([[1, 0, 2], [3, 4, 0]], np.int8)
    x = spwin.asarray(right).compute(format)
    for key, value in [((0, 2), 7), ((-1, np.int32(-3)), 8.9), ((1, 1), True), ((0, 0), 0)]:
        held, before = -x, right.copy()
        x[key] = right[key] = value
        assert np.array_equal(held.to_numpy(), -before)
        del held
        x[key] = right[key] = value * 2  # now nothing else holds the values
        assert np.array_equal(x.to_numpy(), right)
    x[1, 0] = 0
    assert x.nnz == (6 if format == "dense" else 2)
    for key, value, error in [
        ((0, 3), 1, IndexError),
        ((-3, 2), 1, IndexError),
        ((0, 2), 300, OverflowError),
        ((0, 2), 1j, TypeError),
    ]:
        with pytest.raises(error):
            x[key] = value
    assert x[0, 2].item() == 14


def test_a_scipy_matrix_that_was_handed_out_is_left_alone():
    x = spwin.asarray(SAMPLE, format="csr")
    matrix = x.to_scipy()
    x *= 2
    x[0, 0] = 7
    assert_array_equal(matrix.toarray(), SAMPLE)


@pytest.mark.parametrize(
    ("dtype", "values", "error"),
    [
        ("u1", [300, 1], OverflowError),
        ("u1", (1, -1), OverflowError),
        ("i4", [np.nan, 1], ValueError),
    ],
)
def test_a_list_of_numbers_that_do_not_fit_is_refused(dtype, values, error):
    x = spwin.asarray(SAMPLE.astype(dtype), format="csr")
    with pytest.raises(error):
        x[0, :2] = values
    assert_array_equal(x.to_numpy(), SAMPLE)


@pytest.mark.parametrize("format", ["csr", "csc", "packed", "dense"])
def test_assigning_to_a_view_reaches_its_tensor(format):
    expected = SAMPLE.copy()
    x = spwin.asarray(SAMPLE, format=format)
    for each in (x, expected):
        each[0][1] = 3
        window = each[1:, ::2]
        window[window > 5] = -1
        each[...][3] = 0
    assert_array_equal(x.to_numpy(), expected)
    assert SAMPLE[0, 1] == 0
    with pytest.raises(TypeError, match="one window"):
        x[1:][1:][0] = 1


def test_a_product_in_place_is_refused():
    row = spwin.asarray(SAMPLE, format="csr")[0]
    with pytest.raises(TypeError, match="no @="):
        row @= np.eye(5)


def test_a_plan_follows_sums_that_are_written_anew():
    matrix = sp.csr_array(SAMPLE[2:])
    a = spwin.asarray(matrix)
    sums = a.sum(axis=1, keepdims=True)
    plan = (a / sums).plan()
    matrix.data *= 2
    sums[...] = a.sum(axis=1, keepdims=True)
    assert_array_equal(plan.compute().to_numpy(), SAMPLE[2:] / SAMPLE[2:].sum(1, keepdims=True))


@pytest.mark.parametrize(
    ("dtype", "fill", "method", "number"),
    [
        ("f8", 0, "__imul__", 1e-200),
        ("f4", np.nan, "__isub__", np.inf),
        ("i4", 0, "__imul__", 2**16),
    ],
)
def test_an_op_in_place_drops_an_entry_that_becomes_the_fill(dtype, fill, method, number):
    right = np.arange(1, 1501, dtype=dtype).reshape(3, 500)
    right[1, 200] = number
    x = spwin.asarray(sp.csr_array(right), fill_value=fill, copy=True)
    with np.errstate(all="ignore"):
        getattr(right, method)(number)
    getattr(x, method)(number)
    assert x.nnz == right.size - 1
    np.testing.assert_array_equal(x.to_numpy(), right)
