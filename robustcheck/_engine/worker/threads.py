"""The thread pools of numeric libraries: keeps them to one thread, and makes them safe to fork."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

# A library reads these once, as it is loaded.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def pools() -> Any:
    """Return the controller of the libraries that are loaded."""
    return _pools(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _pools(modules: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()


@contextlib.contextmanager
def plain_arithmetic() -> Iterator[None]:
    """Compute on one thread, and with NumPy's default handling of errors, whatever the user set.

    Threads only slow arrays this small, and their number could change a rounding. A library that
    is loaded within the block, as SciPy's BLAS is, gets its threads at the end.
    """
    before = {pool.filepath: pool.num_threads for pool in pools().lib_controllers}
    unset = [name for name in ONE_THREAD if name not in os.environ]
    os.environ.update({name: ONE_THREAD[name] for name in unset})
    try:
        with pools().limit(limits=1), np.errstate(all="warn", under="ignore"):
            yield
    finally:
        for name in unset:
            os.environ.pop(name, None)
        for pool in pools().lib_controllers:
            if pool.filepath not in before and "OMP_NUM_THREADS" in unset:
                pool.set_num_threads(max(before.values(), default=1))


def release_openmp() -> None:
    """End the idle threads of GNU OpenMP, for which a forked child would wait for ever.

    It starts new ones when it next needs them. OpenBLAS and LLVM's OpenMP see to this themselves.
    """
    for pool in pools().select(prefix="libgomp").lib_controllers:
        if pause := getattr(pool.dynlib, "omp_pause_resource_all", None):
            pause(1)


def keep_to_one_thread() -> None:
    """Limit this process, and those that it starts, for good."""
    os.environ.update(ONE_THREAD)
    for pool in pools().lib_controllers:
        if pool.num_threads != 1:  # to set it makes OpenBLAS start its threads again
            pool.set_num_threads(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
