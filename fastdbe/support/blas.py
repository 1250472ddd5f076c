"""Hold BLAS to one thread, so that results do not depend on the number of cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import LibController, get_cached_controller

_lock = threading.RLock()
#: The thread of each block that is still open.
_blocks: dict[object, int] = {}
#: The earlier count of each limited library, by its file and by the thread that the limit binds
#: (None for the whole process). An entry is made before the limit is set and goes after it is
#: lifted, so `_settle` can be cut short anywhere and run again.
_limited: dict[tuple[str, int | None], int] = {}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS has one thread until the last block that overlaps this one ends, in whatever thread.

    Entering takes microseconds. A library that is imported inside a block is limited from
    the next entry on, so enter again after such an import.
    """
    block = object()
    try:
        _blocks[block] = threading.get_ident()
        _settle()
        yield
    finally:
        try:
            _blocks.pop(block, None)
            _settle()
        except KeyboardInterrupt:
            _blocks.pop(block, None)
            _settle()
            raise


def _settle() -> None:
    """Limit the libraries that an open block needs, and give the others their counts back."""
    controller = get_cached_controller()
    # threadpoolctl ignores all threads but the first that sets a count, until that one leaves a
    # `limit`. This empty one lets any thread be the last to leave.
    with _lock, controller.select(user_api=[]).limit():
        threads = set(_blocks.values())
        for library in controller.select(user_api="blas").lib_controllers:
            thread = threading.get_ident() if _limits_by_thread(library) else None
            key = library.filepath, thread
            if threads if thread is None else thread in threads:
                _limited.setdefault(key, library.num_threads)
                if library.num_threads != 1:
                    library.set_num_threads(1)
            elif key in _limited:
                library.set_num_threads(_limited[key])
                del _limited[key]


def _limits_by_thread(library: LibController) -> bool:
    kind = library.internal_api
    return bool(kind == "mkl" or (kind == "openblas" and library.threading_layer == "openmp"))
