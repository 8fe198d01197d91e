"""Times reading and writing a file against SciPy, and measures the peak memory.

    PYTHONPATH=build/tools/python python3 bench/file_speed.py mtx npz --entries 20e6

Each timing runs in a fresh process, the two libraries by turns, and every result is checked.
"""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import spwin

DENSITY = 0.01


def scipy_read(path: Path) -> Any:
    return scipy.io.mmread(path) if path.suffix == ".mtx" else scipy.sparse.load_npz(path)


def scipy_write(matrix: Any, path: Path) -> None:
    if path.suffix == ".mtx":
        scipy.io.mmwrite(path, matrix, symmetry="general")
    else:
        scipy.sparse.save_npz(path, matrix, compressed="compressed" in path.name)


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(library: str, action: str, path: Path, original: Path) -> tuple[float, float]:
    """Seconds, and the peak memory as a multiple of the matrix's, the matrix included."""
    before = memory("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    if action == "write":
        matrix: Any = scipy.sparse.load_npz(original)
        path.unlink(missing_ok=True)
        tensor = spwin.asarray(matrix)
        start = time.perf_counter()
        tensor.write(path) if library == "spwin" else scipy_write(matrix, path)
    else:
        start = time.perf_counter()
        result: Any = spwin.read(path) if library == "spwin" else scipy_read(path)
    seconds = time.perf_counter() - start
    peak = memory("VmHWM") - before

    if action == "read":
        matrix = scipy.sparse.load_npz(original)
        result = result.to_scipy() if library == "spwin" else result.tocsr()
        for name in "indptr", "indices", "data":
            assert np.array_equal(getattr(result, name), getattr(matrix, name))
    return seconds, peak / (matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)


def in_fresh_process(function: Callable[..., Any], *arguments: object) -> Any:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def generate(side: int, path: Path) -> None:
    spwin.generate(side, DENSITY, seed=1).write(path)


def compare(ending: str, original: Path, rounds: int) -> None:
    """Each library reads what the other wrote, which checks the writing too."""
    paths = {name: original.with_name(f"{name}.{ending}") for name in ("spwin", "SciPy")}
    for action in "write", "read":
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in paths}
        for _ in range(rounds):
            for name, other in zip(paths, reversed(paths), strict=True):
                path = paths[name if action == "write" else other]
                runs[name].append(in_fresh_process(measure, name, action, path, original))
        cells = [
            f"{name} {statistics.median(run[0] for run in runs[name]):.3f} s "
            f"(best {min(runs[name])[0]:.3f}), peak {max(run[1] for run in runs[name]):.2f}x"
            for name in runs
        ]
        print(f"{action} .{ending}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("endings", nargs="+", choices=["mtx", "npz", "compressed.npz"])
    parser.add_argument("--entries", type=float, default=20e6)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "original.npz")
        in_fresh_process(generate, round((options.entries / DENSITY) ** 0.5), source)
        for each in options.endings:
            compare(each, source, options.rounds)
