"""Borrowing from CuPy, PyTorch and DLPack, and handing results over. Most of it needs a GPU."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from examples import blocks
from lenders import CuPy, Torch, to_scipy
from numpy.testing import assert_allclose, assert_array_equal

import spwin

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS. tensor support|invariant checks)")

WIDTHS = [np.int32, np.int64]


@pytest.fixture(params=["cupy", "torch-cuda", "torch-cpu"])
def lender(request):
    if request.param != "torch-cpu":
        request.getfixturevalue("cuda")
    return CuPy() if request.param == "cupy" else Torch(request.param.removeprefix("torch-"))


@pytest.fixture(params=["cupy", "torch-cuda"])
def gpu_lender(request, cuda):
    return CuPy() if request.param == "cupy" else Torch("cuda")


@pytest.fixture
def cupy(cuda):
    return CuPy().cupy


def random_matrix(seed=0, shape=(90, 70), density=0.3, format="csr", dtype=np.float64):
    rng = np.random.default_rng(seed)
    dense = rng.integers(1, 9, shape) * (rng.random(shape) < density)
    return sp.coo_array(dense.astype(dtype)).asformat(format)


def disordered(format, dtype):
    """Its lines are shuffled, most indices come several times, and some lines are empty."""
    rng = np.random.default_rng(1)
    offsets = np.cumsum([0, *rng.integers(0, 2, 60) * rng.integers(0, 200, 60)])
    values = rng.integers(1, 9, offsets[-1]) * (1 + 2j if np.dtype(dtype).kind == "c" else 1)
    arrays = values.astype(dtype), rng.integers(0, 60, offsets[-1]), offsets
    return (sp.csr_array if format == "csr" else sp.csc_array)(arrays, shape=(60, 60))


# ---- Borrowing and handing over ----


@pytest.mark.parametrize("index_type", WIDTHS)
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_sum_of_windows_goes_there_and_back(lender, format, index_type):
    hosts = [random_matrix(seed, format=format) for seed in (1, 2)]
    a, b = (spwin.asarray(lender.matrix(host, index_type), copy=False) for host in hosts)
    assert (a.device, a.format, a.nnz) == (lender.device, format, hosts[0].nnz)
    result = to_scipy(lender, lender.take(a[1:-1, ::2] + b[2:, 1::2]))
    assert result.format == format and result.has_canonical_format
    assert_array_equal(result.toarray(), (hosts[0][1:-1, ::2] + hosts[1][2:, 1::2]).toarray())


def test_nothing_is_copied_either_way(lender):
    host = random_matrix()
    matrix = lender.matrix(host)
    a = spwin.asarray(matrix)
    copied = spwin.asarray(matrix, copy=True)
    assert lender.take(a) is matrix
    lender.parts(matrix)[0][...] = 3
    assert (a.sum(), copied.sum()) == (3 * host.nnz, host.sum())

    first, second = lender.take(copied, copy=False), lender.take(copied, copy=True)
    lender.parts(first)[0][...] = 5
    assert (copied.sum(), to_scipy(lender, second).sum()) == (5 * host.nnz, host.sum())


def test_an_update_leaves_the_lender_alone(lender):
    host, values = random_matrix(), np.arange(12.0).reshape(3, 4)
    matrix, array = lender.matrix(host), lender.array(values)
    a, d = spwin.asarray(matrix), spwin.asarray(array)
    a *= 2
    d[1:] += 1
    assert (a.sum(), d.sum()) == (2 * host.sum(), values.sum() + 8)
    assert (to_scipy(lender, matrix).sum(), lender.fetch(array).sum()) == (host.sum(), values.sum())


def test_an_update_leaves_what_was_handed_over_alone(lender):
    host = random_matrix()
    a = spwin.asarray(host, device=lender.device, copy=True)
    d = a.asformat("dense")
    matrix, array = lender.take(a), lender.take(d)
    a *= 2
    d *= 2
    assert a.sum() == d.sum() == 2 * host.sum()
    assert to_scipy(lender, matrix).sum() == lender.fetch(array).sum() == host.sum()


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (5, 5), (1, 1)])
def test_matrices_with_no_entries(lender, shape):
    a = spwin.asarray(lender.matrix(sp.csr_array(shape)))
    result = to_scipy(lender, lender.take(a + a))
    assert (result.shape, result.nnz) == (shape, 0)
    empty = spwin.asarray(lender.array(np.zeros((0, 3))))
    assert lender.fetch(lender.take(empty + 1)).shape == (0, 3)


@pytest.mark.parametrize(
    ("format", "dtype", "index_type"),
    [
        ("csr", np.float64, np.int32),
        ("csc", np.complex64, np.int64),
        ("csr", np.int8, np.int32),
        ("csr", np.bool, np.int32),
    ],
)
def test_unsorted_and_repeated_indices(lender, format, dtype, index_type):
    host = disordered(format, dtype)
    matrix = lender.matrix(host, index_type)
    a = spwin.asarray(matrix)
    assert a.nnz == np.count_nonzero(host.astype(bool).toarray())
    assert_array_equal(a.to_numpy(), host.toarray())

    host.data[::3] = 1
    lender.parts(matrix)[0][::3] = 1
    assert_array_equal(a[[7, 50, 3]].to_numpy(), host.toarray()[[7, 50, 3]])
    assert_array_equal(a.to_numpy(), host.toarray())
    assert_array_equal(lender.fetch(lender.parts(matrix)[1]), host.indices)


@pytest.mark.parametrize("index_type", WIDTHS)
@pytest.mark.parametrize(
    ("array", "position", "value", "message"),
    [
        ("indices", -1, 70, "column 70 is outside"),
        ("indices", 700, -1, "column -1 is outside"),
        ("indptr", 0, 1, "first offset"),
        ("indptr", 40, 2**31 - 1, "offsets decrease"),
        ("indptr", 40, -(2**31), "offsets decrease"),
        ("indptr", -1, 10**9, "last offset"),
    ],
)
def test_invalid_arrays_are_refused(lender, array, position, value, message, index_type):
    host = random_matrix()
    valid = lender.matrix(host, index_type)
    a = spwin.asarray(valid)
    getattr(host, array)[position] = value
    with pytest.raises(spwin.DataError, match=message):
        spwin.asarray(lender.matrix(host, index_type))

    assert a.sum() == host.data.sum()
    if lender.device == "cuda":  # the host does not read every index again
        lender.parts(valid)[1 if array == "indices" else 2][position] = value
        with pytest.raises(spwin.DataError, match=message):
            (a + a[::-1]).compute()


@pytest.mark.parametrize("view", ["whole", "transposed", "strided", "scalar"])
@pytest.mark.parametrize("dtype", [np.float16, np.uint8, np.float64, np.complex128])
def test_dense_arrays_are_followed(lender, view, dtype):
    select = {
        "whole": lambda x: x,
        "transposed": lambda x: x[1].T,
        "strided": lambda x: x[:, 1::2, ::3],
        "scalar": lambda x: x[1, 2, 3, ...],
    }[view]
    values = np.arange(3 * 5 * 7).reshape(3, 5, 7).astype(dtype)
    array = lender.array(values)
    d = spwin.asarray(select(array), copy=False)
    values[1], array[1] = 9, 9
    assert d.device == lender.device
    assert_array_equal(d.to_numpy(), select(values))
    assert_array_equal(lender.fetch(lender.take(d + d)), 2 * select(values))
    assert lender.address(lender.take(d)) == lender.address(select(array))


def test_their_arrays_are_operands_and_indices(lender):
    host, vector = random_matrix(), np.arange(1.0, 71)
    a, v = spwin.asarray(lender.matrix(host)), lender.array(vector)
    assert_array_equal((a * v).to_scipy().toarray(), host.toarray() * vector)
    assert_array_equal((a * lender.array(np.array(2.0))).to_scipy().toarray(), 2 * host.toarray())
    assert_array_equal((a + lender.matrix(host)).to_numpy(), 2 * host.toarray())
    assert_array_equal((v * a).to_numpy(), host.toarray() * vector)
    assert_array_equal(np.asarray(a @ v), host @ vector)
    assert_array_equal(a[:, lender.array(vector > 9)].to_numpy(), host.toarray()[:, 9:])
    assert_array_equal(a[lender.array(np.array([5, 2]))].to_numpy(), host.toarray()[[5, 2]])


def test_every_kind_of_kernel_reads_borrowed_arrays(lender):
    host = random_matrix(shape=(70, 70))
    dense, long = host.toarray(), random_matrix(shape=(3, 30_000), density=0.9)
    a, d = spwin.asarray(lender.matrix(host)), spwin.asarray(lender.array(dense))
    for formula in (
        lambda x, y: x + x.T,
        lambda x, y: (x * x[::-1]).sum(axis=0),
        lambda x, y: x.max(axis=1),
        lambda x, y: x[:, [9, 2, 2]],
        lambda x, y: x + y.T,
        lambda x, y: x @ y,
        lambda x, y: y.sum(axis=1),
        lambda x, y: y.reshape(35, 140),
        lambda x, y: np.hstack([x, x]),
    ):
        assert_array_equal(spwin.asarray(formula(a, d)).to_numpy(), formula(dense, dense))
    assert_array_equal(d.asformat("csr").to_scipy().toarray(), dense)
    assert_array_equal(pickle.loads(pickle.dumps(a)).to_numpy(), dense)
    u = spwin.asarray(lender.matrix(long))
    assert_array_equal((u + u[::-1]).to_numpy(), long.toarray() + long.toarray()[::-1])
    a[3:9] = d[:6]
    dense[3:9] = dense[:6].copy()
    assert_array_equal(a.to_numpy(), dense)


def test_what_they_cannot_hold_is_refused(lender):
    a = spwin.asarray(lender.matrix(random_matrix()), fill_value=2)
    assert a.to_numpy().min() == 1 and a.fill_value == 2
    with pytest.raises(ValueError, match="no fill value"):
        lender.take(a)
    with pytest.raises(ValueError, match="fill value"):
        spwin.asarray(lender.array(np.ones(3)), fill_value=2)
    with pytest.raises(ValueError, match="copy=False"):
        lender.take(a * 2, copy=False)


# ---- Changed patterns and lifetimes ----


@pytest.mark.parametrize("index_type", WIDTHS)
@pytest.mark.parametrize("window", [np.s_[:], np.s_[2500:2600], np.s_[::850], [2550, 7]], ids=str)
def test_one_changed_index_is_noticed(gpu_lender, window, index_type):
    host = random_matrix(shape=(3000, 100))
    matrix = gpu_lender.matrix(host, index_type)
    a = spwin.asarray(matrix)
    plan = (a[window] * 2).plan()
    at = host.indptr[2550] + 1
    for index in (0, 99):  # out of order, and perhaps a repeat
        host.indices[at] = gpu_lender.parts(matrix)[1][at] = index
        assert_array_equal(plan.compute().to_numpy(), 2 * host.toarray()[window])
        assert_array_equal(a[window].to_numpy(), host.toarray()[window])


def test_a_result_that_was_handed_over_follows_its_matrix(lender):
    host = random_matrix()
    a = spwin.asarray(host, device=lender.device, copy=True)
    indices = lender.parts(lender.take(a))[1]
    indices[...] = lender.array(69 - host.indices.astype(np.int32))
    assert_array_equal(a.to_numpy(), host.toarray()[:, ::-1])


def test_a_plans_result_is_copied_unless_asked(lender):
    host = random_matrix()
    matrix = lender.matrix(host)
    plan = (spwin.asarray(matrix) * 2).plan()
    copied, shared = lender.take(plan.result), lender.take(plan.result, copy=False)
    lender.parts(matrix)[0][...] = 1
    plan.compute()
    assert to_scipy(lender, copied).sum() == 2 * host.sum()
    assert to_scipy(lender, shared).sum() == 2 * host.nnz


def test_arrays_live_just_as_long_as_they_are_needed(lender):
    host = random_matrix()
    matrix = lender.matrix(host)
    alive = weakref.ref(matrix)
    doubled = spwin.asarray(matrix) * 2
    del matrix
    results = [lender.take(doubled * k) for k in (1, 2, 3)]  # each tensor is gone at once
    assert alive() is not None
    del doubled
    gc.collect()
    assert alive() is None
    assert [to_scipy(lender, x).sum() for x in results] == [k * host.sum() for k in (2, 4, 6)]


def test_threads_share_a_matrix(lender):
    host = random_matrix()
    a = spwin.asarray(lender.matrix(host))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda k: to_scipy(lender, lender.take(a * k)).sum(), range(1, 40))
        assert list(results) == [k * host.sum() for k in range(1, 40)]


# ---- CuPy ----


def test_cupy_changes_patterns(cupy):
    host = disordered("csr", np.float64)
    matrix = CuPy().matrix(host).copy()  # cuSPARSE needs aligned arrays
    a = spwin.asarray(matrix)
    for change in ("sort_indices", "sum_duplicates", "eliminate_zeros"):
        matrix.data[::5] = 0
        vars(matrix).pop("_has_sorted_indices", None)
        vars(matrix).pop("_has_canonical_format", None)
        getattr(matrix, change)()
        assert_array_equal(a.to_numpy(), matrix.get().toarray())
    matrix.data = matrix.data.astype(np.float32)
    with pytest.raises(ValueError, match="shape or type"):
        a.sum()


def test_cupys_word_on_order_is_checked_before_any_use(cupy):
    def said_canonical(host):
        matrix = CuPy().matrix(host)
        matrix.has_canonical_format = True
        return spwin.asarray(matrix)

    hosts = [random_matrix(1, (60, 60)), disordered("csr", np.float64), random_matrix(2, (60, 60))]
    hosts.append(hosts[0].copy())
    hosts[-1].indptr[-1] -= 1  # so that the arrays are longer than their contents
    a, b, c, d = map(said_canonical, hosts)
    x, y, z, w = (host.toarray() for host in hosts)
    assert_array_equal((a[1:] + a[:-1] + c[1:]).to_numpy(), x[1:] + x[:-1] + z[1:])
    assert_array_equal((a + b).to_numpy(), x + y)
    assert_array_equal(d.to_numpy(), w)
    hosts[0].indices[5] = 10**9
    with pytest.raises(spwin.DataError, match="outside"):
        (said_canonical(hosts[0])[30:] + a[30:]).compute()


def test_cupy_computes_with_a_result(cupy):
    host, sparse = random_matrix(), CuPy().sparse
    result = (spwin.asarray(sparse.coo_matrix(sparse.csr_matrix(host))) * 2).to_cupy()
    assert type(result) is sparse.csr_matrix and result.nnz == host.nnz
    assert_allclose(((result + result)[1:] @ cupy.ones(70)).get(), 4 * host[1:].sum(axis=1))
    assert_array_equal(pickle.loads(pickle.dumps(result)).get().toarray(), 2 * host.toarray())
    assert_array_equal(spwin.asarray(host).to_cupy().get().toarray(), host.toarray())


@pytest.mark.parametrize("dtype", [np.int32, np.uint8, np.float16, np.bool_])
def test_to_cupy_gives_the_types_that_cupy_has(cupy, dtype):
    host = random_matrix()
    tensor = spwin.asarray(host, device="cuda").astype(dtype)
    try:
        CuPy().sparse.csr_matrix((2, 2), dtype=dtype)
    except ValueError:
        with pytest.raises(TypeError, match=f"no sparse matrix of {np.dtype(dtype)}"):
            tensor.to_cupy()
    else:
        back = spwin.asarray(tensor.to_cupy()).to_numpy()
        assert_array_equal(back, host.toarray().astype(dtype), strict=True)


def test_cupys_unusual_arrays(cupy):
    host, values = random_matrix(), np.arange(24.0).reshape(4, 6)
    matrix = CuPy().matrix(host)
    matrix.indices = matrix.indices.astype(np.int64)
    assert_array_equal(spwin.asarray(matrix).to_numpy(), host.toarray())
    with pytest.raises(ValueError, match="in place"):
        spwin.asarray(matrix, copy=False)
    reversed_view = cupy.asarray(values)[::-1, ::-2]
    assert_array_equal(spwin.asarray(reversed_view).to_numpy(), values[::-1, ::-2])
    assert spwin.asarray(values, device="cuda:0").device == "cuda"


def test_the_example_in_the_docs_runs(cupy, checkout):
    names = {}
    exec(blocks(checkout / "docs/gpu-arrays.md")[0].code, names)
    host = names["A"].get()
    assert (names["C"].get() != host[1:-1, ::2] + host[:-2, 1::2]).nnz == 0
    assert_allclose(names["totals"].get(), host @ np.arange(2000.0))


def delay(cupy):
    """Keeps the current stream busy for about a tenth of a second."""
    code = "for (long long end = clock64() + 200000000; clock64() < end;) {}"
    cupy.RawKernel(f'extern "C" __global__ void spin() {{ {code} }}', "spin")((1,), (1,), ())


def test_it_waits_for_the_current_stream(cupy, gpu_lender):
    host = random_matrix()
    matrix = gpu_lender.matrix(host)
    a, values = spwin.asarray(matrix), gpu_lender.parts(matrix)[0]
    values[...] = a.sum()  # builds the kernels, which would take longer than the delay
    cupy.cuda.Device().synchronize()
    current = stream = cupy.cuda.Stream(non_blocking=True)
    if isinstance(gpu_lender, Torch):
        current = gpu_lender.torch.cuda.stream(gpu_lender.torch.cuda.ExternalStream(stream.ptr))
    with stream:
        delay(cupy)
    with current:
        values[...] = 7
        assert not stream.done
        assert a.sum() == 7 * host.nnz


def test_a_result_is_not_reused_while_a_stream_reads_it(cupy):
    d = spwin.asarray(cupy.ones(1000))
    result, seen = (d * 2).to_cupy(), cupy.zeros(1000)
    address = result.data.ptr
    seen[...] = seen
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        delay(cupy)
        seen[...] = result
    del result
    assert (d * 3).to_cupy().data.ptr == address
    stream.synchronize()
    assert seen.get().tolist() == [2] * 1000


def test_pooled_memory_goes_to_whoever_needs_it(cupy):
    gibibyte = 2**30
    if cupy.cuda.runtime.memGetInfo()[0] < 14 * gibibyte:
        pytest.skip("the pool of this GPU is too small")
    vector = spwin.asarray(cupy.ones(2**14))
    (vector[:, None] + vector).compute()  # 2 GiB, which then wait in the pool
    all_else = cupy.cuda.runtime.malloc(cupy.cuda.runtime.memGetInfo()[0] + gibibyte)
    try:
        with pytest.raises(MemoryError, match="out of memory"):
            (vector[:, None] + vector).compute()
    finally:
        cupy.cuda.runtime.free(all_else)
    assert (vector[:, None] + vector).compute().sum() == 2**29


# ---- PyTorch ----


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_pytorchs_other_tensors(request, place):
    if place == "cuda":
        request.getfixturevalue("cuda")
    torch = Torch(place).torch
    values = np.arange(24.0).reshape(2, 3, 4) % 3
    dense = torch.from_numpy(values).to(place)
    for source in (dense.to_sparse(), dense[0].to_sparse(), (dense * 1j).conj()):
        tensor = spwin.asarray(source)
        assert tensor.device == place
        assert torch.equal((tensor * 2).to_torch().to_dense(), source.to_dense() * 2)
    matrix = dense[0].to_sparse_csr()
    a = spwin.asarray(matrix)
    assert torch.equal((a * 2).to_torch() @ dense[1].T, 2 * dense[0] @ dense[1].T)
    assert_array_equal(a.to_scipy().toarray(), values[0])
    matrix.zero_()
    assert a.nnz == 0
    with pytest.raises(ValueError, match="detach"):
        spwin.asarray(dense.clone().requires_grad_())
    with pytest.raises(TypeError, match="bfloat16"):
        spwin.asarray(dense.bfloat16())
    with pytest.raises(TypeError, match="blocks"):
        spwin.asarray(dense[0].to_sparse_bsr((1, 2)))


def test_cupy_and_pytorch_meet(cupy):
    host, theirs, others = disordered("csr", np.float64), Torch("cuda"), CuPy()
    a, b = spwin.asarray(others.matrix(host)), spwin.asarray(theirs.matrix(host, np.int64))
    assert_array_equal((a + b).to_cupy().get().toarray(), 2 * host.toarray())
    assert to_scipy(theirs, a.to_torch()).has_canonical_format
    wide = theirs.matrix(random_matrix(), np.int64)
    assert spwin.asarray(wide).to_cupy().indices.data.ptr == wide.col_indices().data_ptr()
    resized = theirs.torch.ones(5, device="cuda")
    d = spwin.asarray(resized)
    resized.resize_(10**6)
    with pytest.raises(ValueError, match="moved"):
        d.sum()


# ---- DLPack ----


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    __dlpack__ = __dlpack_device__ = None


def test_dlpack_on_the_host():
    values = np.arange(6.0).reshape(2, 3)
    d = spwin.asarray(OnlyDLPack(values), copy=False)
    values += 1
    assert_array_equal(np.from_dlpack(d * 2), 2 * values)
    result = (d * 2).compute()
    assert np.shares_memory(np.from_dlpack(result), result.to_numpy())
    with pytest.raises(BufferError, match="dense"):
        np.from_dlpack(d.asformat("csr"))


@pytest.mark.parametrize("dtype", [np.bool, np.int16, np.float32, np.complex128])
def test_dlpack_on_a_gpu(cupy, gpu_lender, dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    array = gpu_lender.array(values)
    d = spwin.asarray(OnlyDLPack(array), copy=False)
    assert cupy.from_dlpack(d).data.ptr == gpu_lender.address(array)
    assert_array_equal(spwin.asarray(OnlyDLPack(array.T)).to_numpy(), values.T)
    library = getattr(gpu_lender, "torch", cupy)
    assert_array_equal(gpu_lender.fetch(library.from_dlpack(d + d)), values + values)
    assert_array_equal(np.from_dlpack(d, device="cpu"), values)
    d.__dlpack__()  # a capsule that nobody takes


def test_without_a_driver_the_error_says_so():
    if spwin.devices("cuda"):
        pytest.skip("there is a CUDA device")
    with pytest.raises(spwin.DeviceError, match="CUDA driver"):
        spwin.asarray([1.0], device="cuda")
