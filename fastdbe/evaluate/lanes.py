"""Run lists of studies side by side, each on its share of the threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module

import joblib
from threadpoolctl import get_cached_controller

from fastdbe.support.blas import one_blas_thread

#: Takes its number of threads, and yields wherever it may be stopped.
Lane = Callable[[int], Iterator[None]]


def run_lanes(lanes: Sequence[Lane], threads: int) -> None:
    """Start the lanes in order. An error or Ctrl-C returns at once, and stops the others soon."""
    ended, at_once = threading.Event(), min(len(lanes), threads)
    import_module("sklearn")  # Its OpenMP and SciPy's BLAS can be limited only once they load.
    openmp = get_cached_controller().select(user_api="openmp")

    def run(lane: Lane) -> None:
        # A lane that has had to wait until last finds the others ending.
        share = threads if lane is lanes[-1] and len(lanes) > at_once else threads // at_once
        # Each lane holds the limit too, since it may outlast this call.
        with one_blas_thread(), openmp.limit(limits=1):
            for _ in lane(share):
                if ended.is_set():
                    return

    try:
        with one_blas_thread():
            if len(lanes) == 1:
                run(lanes[0])
            else:
                joblib.Parallel(at_once, backend="threading")(map(joblib.delayed(run), lanes))
    finally:
        ended.set()
