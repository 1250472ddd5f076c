"""One pool of threads for all the steps of reading, which hands results back in order."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def has_backend() -> bool:
    """Whether the user has set joblib to work in other processes."""
    if (joblib := sys.modules.get("joblib")) is None:
        return False
    backend, n_jobs = joblib.parallel.get_active_backend()
    here = getattr(backend, "supports_sharedmem", False)
    return not here and (n_jobs or backend.default_n_jobs) != 1


class Workers:
    """Runs jobs on `threads` threads. With one, each job runs when its result is asked for."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self._drivers: set[int] = set()
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], at_hand: bool = False
    ) -> Iterator[Result]:
        """Map lazily, about one item ahead for each thread. Errors too come in the items' order.

        A result that is ready comes before more items are fetched, unless those are `at_hand`.
        """
        if self._pool is None:
            yield from map(work, items)
            return
        pending, source = deque[Future[Result]](), iter(items)
        while True:
            if self._stopped:
                raise CancelledError
            try:
                pending.append(self._pool.submit(work, next(source)))
            except StopIteration:
                break
            except Exception:
                while pending:
                    yield pending.popleft().result()
                raise
            ahead = self.threads // max(len(self._drivers), 1) + 1
            while pending and (len(pending) > ahead or (pending[0].done() and not at_hand)):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def later(self, job: Callable[[], Result]) -> Callable[[], Result]:
        """Begin a job if there is a thread for it. Returns a function that gives its result."""
        return job if self._pool is None else self._pool.submit(job).result

    def side_by_side(self, drivers: Sequence[Callable[[], Result]], most: int) -> Iterator[Result]:
        """The results of functions that call `map`. Up to `most` run at a time, each on a thread
        outside the pool or, if that is one, on this thread."""
        if (most := min(most, self.threads, len(drivers))) < 2:
            yield from (driver() for driver in drivers)
            return

        def drive(driver: Callable[[], Result]) -> Result:
            self._drivers.add(threading.get_ident())
            try:
                return driver()
            finally:
                self._drivers.discard(threading.get_ident())

        outer = ThreadPoolExecutor(most)
        try:
            pending = deque(outer.submit(drive, driver) for driver in drivers)
            while pending:
                yield pending.popleft().result()
        finally:
            self._stopped |= bool(self._drivers)
            outer.shutdown(cancel_futures=True)
