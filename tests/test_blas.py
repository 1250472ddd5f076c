import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastdbe.evaluate.lanes import run_lanes
from fastdbe.support import blas
from fastdbe.support.blas import one_blas_thread


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    import_module("sklearn")  # as the lanes do
    before = threadpool_limits(3, "blas")
    with threadpool_limits():  # Leaving it lets other threads set counts again.
        if counts() != {3}:
            pytest.skip("this BLAS has no threads to limit")
    yield
    with threadpool_limits():
        pass
    before.restore_original_limits()


def test_the_limit_lasts_until_the_last_of_two_threads_leaves():
    first, second = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        meanwhile = other.submit(counts).result()
        other.submit(second.__exit__, None, None, None).result()
    assert (meanwhile, counts()) == ({1}, {3})


def is_interrupted(step):
    """Enter and leave a block, with a Ctrl-C before the `step`th line that sets limits."""
    steps = itertools.count()

    def interrupt(frame, event, _):
        if event == "line" and next(steps) == step:
            raise KeyboardInterrupt
        return interrupt if frame.f_code is blas._settle.__code__ else None

    sys.settrace(interrupt)
    try:
        with one_blas_thread():
            return False
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)


def test_ctrl_c_at_any_step_gives_the_threads_back():
    interrupted = []
    while all(interrupted):
        with ThreadPoolExecutor(1) as other:
            interrupted.append(other.submit(is_interrupted, len(interrupted)).result())
        assert counts() == {3}
    assert len(interrupted) > 10


def test_a_library_that_loads_later_is_limited():
    program = """
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from fastdbe.support.blas import one_blas_thread
with one_blas_thread():
    import scipy.linalg
threadpool_limits(3)
with one_blas_thread():
    assert {each["num_threads"] for each in threadpool_info()} == {1}
assert {each["num_threads"] for each in threadpool_info()} == {3}
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_lane_that_outlasts_an_error_gives_the_threads_back():
    started, failed, seen = threading.Event(), threading.Event(), []

    def slow(_):
        started.set()
        failed.wait(10)
        seen.append(counts())
        yield

    def failing(_):
        started.wait(10)
        raise KeyError
        yield

    with pytest.raises(KeyError):
        run_lanes([slow, failing], 2)
    failed.set()
    deadline = time.monotonic() + 10
    while (not seen or counts() != {3}) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (seen, counts()) == ([{1}], {3})
