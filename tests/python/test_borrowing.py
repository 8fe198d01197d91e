"""A tensor follows whatever SciPy does to the matrix that it shares arrays with."""

import gc
import itertools
import subprocess
import sys
import weakref

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import spwin

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

SIDE = 6


def remove_an_entry(matrix):
    matrix.data[1] = 0
    matrix.eliminate_zeros()


def remove_one_and_add_one(matrix):
    remove_an_entry(matrix)
    matrix[tuple(np.argwhere(matrix.toarray() == 0)[-1])] = 8


def shrink_and_grow(matrix):
    matrix.resize(SIDE - 1, SIDE - 2)
    matrix.resize(SIDE, SIDE)


def widen_the_indices(matrix):
    matrix.indptr = matrix.indptr.astype(np.int64)
    matrix.indices = matrix.indices.astype(np.int64)


CHANGES = {
    "overwrite": lambda m: m.__setitem__((0, 0), 7),
    "insert": lambda m: m.__setitem__((1, 5), 7),
    "assign a block": lambda m: m.__setitem__(np.s_[2:4, 1:3], sp.eye_array(2)),
    "scale": lambda m: m.__imul__(3),
    "setdiag": lambda m: m.setdiag(4, 1),
    "sort_indices": lambda m: m.sort_indices(),
    "sum_duplicates": lambda m: m.sum_duplicates(),
    "prune": lambda m: m.prune(),
    "eliminate_zeros": remove_an_entry,
    "the same count again": remove_one_and_add_one,
    "resize and back": shrink_and_grow,
    "new values": lambda m: setattr(m, "data", m.data + 1),
    "strided values": lambda m: setattr(m, "data", np.repeat(m.data, 2)[::2]),
    "wider indices": widen_the_indices,
    "sort through the transpose": lambda m: m.T.sort_indices(),
    "eliminate through the transpose": lambda m: remove_an_entry(m.T),
}


def make(container, indices):
    offsets = np.array([0, 3, 3, 6, 8, 9, 12], np.int32)
    return container((np.arange(1.0, 13), np.array(indices, np.int32), offsets), (SIDE, SIDE))


def canonical(container):
    matrix = make(container, [0, 2, 5, 0, 1, 4, 2, 3, 5, 1, 3, 4])
    return matrix, spwin.asarray(matrix)


def unsorted(container):
    matrix = make(container, [5, 0, 2, 4, 1, 0, 2, 3, 5, 4, 3, 1])
    return matrix, spwin.asarray(matrix)


def repeated(container):
    matrix = make(container, [5, 0, 5, 1, 1, 1, 3, 2, 5, 4, 3, 4])
    return matrix, spwin.asarray(matrix)


def handed_over(container):
    result = (canonical(container)[1] * 2).compute()
    return result.to_scipy(), result


def formula(x):
    return x[1:, ::-1] + x[:-1] * x.T[1:]


@pytest.mark.parametrize("container", [sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize("start", [canonical, unsorted, repeated, handed_over])
@pytest.mark.parametrize("computes_between", [False, True])
def test_every_pair_of_changes_is_followed(start, container, computes_between):
    for names in itertools.product(CHANGES, repeat=2):
        matrix, tensor = start(container)
        expression = formula(tensor)
        plan = expression.plan()
        CHANGES[names[0]](matrix)
        if computes_between:
            plan.compute()
        CHANGES[names[1]](matrix)
        expected = formula(matrix.toarray())
        assert np.array_equal(plan.compute().to_numpy(), expected), names
        assert np.array_equal(expression.to_numpy(), expected), names


def written(tensor, folder):
    tensor.write(folder / "a.npz")
    return sp.load_npz(folder / "a.npz").toarray()


def updated(tensor, _):
    tensor[:1, :1] += 0
    return tensor.to_numpy()


USES = {
    "to_numpy": lambda t, _: t.to_numpy(),
    "to_scipy": lambda t, _: t.to_scipy().toarray(),
    "copy": lambda t, _: t.copy().to_numpy(),
    "asformat": lambda t, _: t.asformat("csc").to_numpy(),
    "drop_zeros": lambda t, _: t.drop_zeros().to_numpy(),
    "stored_entries": lambda t, _: t.stored_entries().toarray(),
    "write": written,
    "update": updated,
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("change", ["sort_indices", "eliminate_zeros", "insert"])
def test_every_use_sees_a_change(use, change, tmp_path):
    matrix, tensor = unsorted(sp.csr_array)
    CHANGES[change](matrix)
    assert_array_equal(USES[use](tensor, tmp_path), matrix.toarray())
    assert tensor.nnz == matrix.nnz


@pytest.mark.parametrize("change", ["sort_indices", "eliminate_zeros"])
def test_an_upload_sees_a_change(change, opencl):
    matrix, tensor = unsorted(sp.csr_array)
    CHANGES[change](matrix)
    assert_array_equal(tensor.to_device(opencl).to_numpy(), matrix.toarray())


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.resize(SIDE, SIDE + 1),
        lambda m: m.resize(2, 2),
        lambda m: setattr(m, "data", m.data.astype(np.float32)),
        lambda m: setattr(m, "indptr", m.indptr[:-1]),
        lambda m: setattr(m, "data", m.data[:3]),
        lambda m: setattr(m, "indices", m.indices + SIDE),
    ],
)
def test_another_shape_or_type_or_broken_arrays_are_errors(change):
    matrix, tensor = canonical(sp.csr_array)
    plan = (tensor + tensor).plan()
    change(matrix)
    for use in (plan.compute, tensor.to_numpy, tensor.to_scipy):
        with pytest.raises(ValueError):
            use()


@pytest.mark.parametrize("start", [canonical, unsorted, handed_over])
@pytest.mark.parametrize("eliminate", [False, True])
def test_shrinking_a_matrix_on_the_same_arrays_is_noticed(start, eliminate):
    """SciPy leaves the first matrix with other values, or with offsets that decrease."""
    matrix, tensor = start(sp.csr_array)
    matrix.data[::3] = 0
    other = matrix.T
    other.resize(SIDE if eliminate else 2, SIDE - 1)
    if eliminate:
        other.eliminate_zeros()
    if (np.diff(matrix.indptr) < 0).any():
        with pytest.raises(ValueError, match="offsets decrease"):
            formula(tensor).compute("csc")
    else:
        assert_array_equal(formula(tensor).compute("csc").to_numpy(), formula(matrix.toarray()))


@pytest.mark.parametrize(
    ("module", "step"), [(spwin._tensor, "as_scipy"), (spwin._storage, "compressed_layout")]
)
def test_an_update_outlasts_a_loan_in_progress(module, step, monkeypatch):
    """As from another thread, it comes while the arrays are handed over, or borrowed back."""
    tensor, original = spwin.generate(SIDE, 0.5), getattr(module, step)

    def interrupted(*arguments):
        monkeypatch.undo()
        outcome = original(*arguments)
        tensor[...] = 7
        return outcome

    monkeypatch.setattr(module, step, interrupted)
    tensor.to_scipy()
    assert_array_equal(tensor.to_scipy().toarray(), 7)


def test_the_borrowed_arrays_are_never_written():
    matrix, tensor = repeated(sp.csr_array)
    before = [array.copy() for array in (matrix.data, matrix.indices, matrix.indptr)]
    tensor[1:] += formula(tensor)
    for array, original in zip((matrix.data, matrix.indices, matrix.indptr), before, strict=True):
        assert_array_equal(array, original)


@pytest.mark.parametrize("key", [np.s_[:0], np.s_[:1]])
def test_an_update_ends_the_loan(key):
    matrix, tensor = canonical(sp.csr_array)
    expected = matrix.toarray()
    tensor[key] = expected[key] = 0
    remove_an_entry(matrix)
    matrix.data[:] = -1
    assert_array_equal(tensor.to_numpy(), expected)


@pytest.mark.parametrize("derive", [lambda t: t, lambda t: t.T, lambda t: t[:, :] + 0])
def test_a_result_shares_nothing_with_its_operand(derive):
    matrix, tensor = canonical(sp.csr_array)
    expected = matrix.toarray()
    remove_an_entry(derive(tensor).compute().to_scipy())
    assert_array_equal(matrix.toarray(), expected)


def test_repeated_indices_that_are_sorted_in_place():
    matrix = sp.csr_array(([10.0, 1, 20], [2, 1, 2], [0, 3]), shape=(1, 3))
    tensor = spwin.asarray(matrix)
    matrix.T.sort_indices()  # behind the back of the matrix's own flags
    assert tensor[:, 2:].to_numpy() == 30


RELABELLED_USES = {
    "window": lambda a: a[:, 100:200].to_numpy(),
    "converted window": lambda a: a[:, 100:200].compute("csc").to_numpy(),
    "conversion": lambda a: a.asformat("csc").to_numpy(),
    "sum": lambda a: (a[1:, ::2] + a[:-1, ::-2]).compute().to_numpy(),
    "list": lambda a: a[:, [7, 3, 3, 250, *range(20, 280, 2)]].compute().to_numpy(),
}


@pytest.mark.parametrize("tells_scipy", [True, False])
@pytest.mark.parametrize("use", RELABELLED_USES)
def test_columns_relabelled_in_place(use, tells_scipy):
    matrix = spwin.generate(300, 0.2).to_scipy().copy()
    tensor = spwin.asarray(matrix)
    plan = (tensor + tensor[::-1]).plan()
    matrix.indices[:] = np.random.default_rng(0).permutation(300)[matrix.indices]
    if tells_scipy:
        matrix.has_sorted_indices = False
    dense = matrix.toarray()
    assert_array_equal(RELABELLED_USES[use](tensor), RELABELLED_USES[use](spwin.asarray(dense)))
    assert_array_equal(plan.compute().to_numpy(), dense + dense[::-1])


def test_a_plan_heeds_scipys_flags_where_one_index_has_changed():
    matrix = sp.csr_array(sp.eye_array(100))
    plan = (-spwin.asarray(matrix)).plan()
    matrix.indices[0] = 5
    matrix.has_sorted_indices = False
    assert_array_equal(plan.compute().to_numpy(), -matrix.toarray())


def test_nnz_and_fill_value_do_not_read_unsorted_arrays():
    script = """
import ctypes, mmap, numpy as np, scipy.sparse as sp, spwin
page = mmap.mmap(-1, 4096)
values = np.frombuffer(page, count=3)
matrix = sp.csr_array((values, [2, 1, 2], [0, 3]), shape=(1, 3))
tensor = spwin.asarray(matrix)
assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(matrix.data.ctypes.data), 4096, 0) == 0
assert (tensor.nnz, tensor.fill_value) == (2, 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_arrays_between_unmapped_pages_are_read_within_their_bounds():
    """Kernels read a little before and after the values that they are given."""
    script = """
import ctypes, mmap, numpy as np, scipy.sparse as sp, spwin
def fenced(array, ends_at_fence):
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for fence in memory, memory[-page:]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), page, 0) == 0
    copy = memory[page + ends_at_fence * (room - array.nbytes) :][: array.nbytes].view(array.dtype)
    copy[:] = array
    return copy
def borrowed(dense, ends_at_fence):
    matrix = sp.csr_array(dense)
    for name in "data", "indices", "indptr":
        setattr(matrix, name, fenced(getattr(matrix, name), ends_at_fence))
    return spwin.asarray(matrix, copy=False)
rng = np.random.default_rng(0)
for shape, dtype in ((8000, 20), "f8"), ((40, 4000), "f4"), ((400, 400), "i2"):
    dense = ((rng.random((2, *shape)) < 0.25) * rng.integers(1, 9, shape)).astype(dtype)
    dense[0, 0, :10], dense[1, 0, :10] = 0, 1  # so the first vector takes none of A's values
    for ends_at_fence in False, True:
        a, b = (borrowed(each, ends_at_fence) for each in dense)
        for window in np.s_[:], np.s_[:, 1:-1], np.s_[:, ::2], np.s_[:, rng.permutation(shape[1])]:
            for op in np.add, np.multiply, np.maximum:
                right = op(dense[0][window], dense[1][window])
                assert np.array_equal(op(a[window], b[window]).compute().to_numpy(), right)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("name", "value"), [("shape", (4, 2)), ("dtype", np.complex128)])
def test_a_dense_tensor_keeps_the_shape_and_type_that_its_array_had(name, value):
    array = np.arange(8.0).reshape(2, 4)
    expected = array.copy()
    tensor = spwin.asarray(array)
    setattr(array, name, value)
    assert_array_equal(tensor.to_numpy(), expected, strict=True)
    assert np.shares_memory(tensor.to_numpy(), array)


class Attributed(np.ndarray):
    pass


@pytest.mark.parametrize(
    "make_source", [lambda: sp.csr_array(np.eye(3)), lambda: Attributed((3, 3), np.int32)]
)
@pytest.mark.parametrize("keep", [lambda a: a, lambda a: a[1:] * 2, lambda a: (a + a).plan()])
def test_a_matrix_that_keeps_its_own_tensor_is_collected(make_source, keep):
    source = make_source()
    source.kept = keep(spwin.asarray(source))
    alive = weakref.ref(source)
    del source
    gc.collect()
    assert alive() is None


def test_a_forked_child_reads_unsorted_arrays_that_a_thread_was_reading():
    script = """
import os, signal, threading, time, spwin
matrix = spwin.generate(3000, 0.003).to_scipy()
tensor = spwin.asarray(matrix @ matrix)  # SciPy leaves a product unsorted
def work():
    while True:
        tensor.compute(threads=1)
threading.Thread(target=work, daemon=True).start()
for _ in range(20):
    time.sleep(0.005)
    if (child := os.fork()) == 0:
        signal.alarm(20)
        os._exit(tensor[:2].compute().shape != (2, 3000))
    if os.waitpid(child, 0)[1] != 0:
        os._exit(1)
os._exit(0)
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_result_is_the_matrix_that_scipys_constructor_makes(format):
    found = spwin.asarray(np.eye(3, 4)).compute(format).to_scipy()
    right = getattr(sp, f"{format}_array")(np.eye(3, 4))
    right.has_canonical_format = True
    assert type(found) is type(right)
    np.testing.assert_equal(vars(found), vars(right))
