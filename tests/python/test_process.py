"""Threads, forks and memory."""

import gc
import multiprocessing
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import spwin

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_the_gil_is_released_while_computing():
    """With no forced switches, the other thread runs only if the computing one lets go."""
    a = spwin.generate(2000, 0.05)
    started = threading.Event()
    seen = []
    watcher = threading.Thread(target=lambda: seen.append(started.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        started.set()
        for _ in range(1000):
            if not seen:
                (a + a.T).compute()
        assert seen
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


def test_threads_never_see_half_an_update(device):
    x = spwin.asarray(sp.csr_array(np.ones((150, 150))), device=device)
    step = x.copy()
    plan = (x + step).plan()

    def update():
        for _ in range(15):
            x[:, :] += step

    def read():
        for _ in range(15):
            plan.compute()
            for result in ((x + step).compute(), plan.result):
                assert np.ptp(result.to_scipy().data) == 0

    with ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(work) for work in (update, update, read, read)]:
            job.result()
    assert x[3, 4].item() == 31


def in_a_forked_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(120)
    status = child.exitcode
    child.kill()
    assert status == 0


def test_a_child_forked_after_a_call_computes():
    a = spwin.generate(2000, 0.05)
    expected = (a[1:] + a[:-1]).compute(threads=2).to_scipy()

    def work():
        assert ((a[1:] + a[:-1]).compute(threads=2).to_scipy() != expected).nnz == 0

    in_a_forked_child(work)
    work()


def test_a_forked_child_is_told_that_the_device_is_gone(opencl):
    a = spwin.generate(10, 0.5).to_device(opencl)

    def work():
        for use in (a.to_numpy, lambda: spwin.asarray([[1.0]], device="opencl:0")):
            with pytest.raises(spwin.DeviceError, match="spawn"):
                use()

    in_a_forked_child(work)


def test_a_borrowed_matrix_lives_just_as_long_as_it_is_needed():
    matrix = sp.csr_array(np.eye(3))
    alive = weakref.ref(matrix.data)
    gc.disable()
    try:
        plan = spwin.asarray(matrix)[1:].plan()
        del matrix
        assert plan.compute().nnz == 2 and alive() is not None
        del plan
        assert alive() is None
    finally:
        gc.enable()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer holds freed memory back")
def test_a_hundred_thousand_calls_leave_memory_flat():
    matrix = sp.random_array((20, 20), density=0.2, format="csr", random_state=1)
    a, x = spwin.asarray(matrix), spwin.asarray(matrix)

    def run(calls):
        for call in range(calls):
            (a[1:-1, ::2] + a[2:, 1::2]).compute().to_scipy()
            if call % 10 == 0:
                x[:2] = (spwin.asarray(matrix)[[3, 1]] * 2.0).plan().compute()
                x.to_numpy()
                with pytest.raises(ValueError):
                    a + a[1:]

    run(5000)
    before = resident_bytes()
    run(100_000)
    assert resident_bytes() - before < 300_000  # one 32-byte block in every tenth call is more
