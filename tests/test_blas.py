import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastdbe.support import blas
from fastdbe.support.blas import one_blas_thread


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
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


def test_ctrl_c_at_any_step_gives_the_threads_back():
    def interrupt(frame, event, _):
        if frame.f_code is not blas._settle.__code__:
            return None
        if event == "line" and next(steps) == step:
            raise KeyboardInterrupt
        return interrupt

    for step in itertools.count():  # noqa: B007
        steps, tracer = itertools.count(), sys.gettrace()
        sys.settrace(interrupt)
        try:
            with one_blas_thread():
                pass
            break
        except KeyboardInterrupt:
            assert counts() == {3}
        finally:
            sys.settrace(tracer)
    assert step > 10 and counts() == {3}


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
