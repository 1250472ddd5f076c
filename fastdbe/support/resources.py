"""The cores and the memory that this process may use."""

import gc
import os
import resource
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from fastdbe.support.errors import check_integer

MAX_THREADS = 1024
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
Item = TypeVar("Item")
Result = TypeVar("Result")


def resolve_threads(threads: int | None) -> int:
    """The `threads` option as a count: None and -1 are all that affinity and quota allow."""
    if threads is None or threads == -1:
        from joblib import cpu_count

        return int(cpu_count())
    return check_integer("threads (or -1 for all cores)", threads, 1, MAX_THREADS)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Map in order. An error or Ctrl-C cancels the items not yet begun."""
    if threads == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def together(threads: int, *jobs: Callable[[], Any]) -> list[Any]:
    """The results of unlike jobs, side by side. The first stays in this thread, for Ctrl-C."""
    if threads == 1:
        return [job() for job in jobs]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(job) for job in jobs[1:]]
        return [jobs[0](), *(other.result() for other in others)]


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector, which would walk all objects again and again while many small
    containers are made."""
    enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if enabled:
            gc.enable()


def _cgroup_limits() -> Iterator[Path]:
    """The limit files of this process's cgroup and of all above it, in either version."""
    lines = _OWN_CGROUPS.read_text().splitlines() if os.access(_OWN_CGROUPS, os.R_OK) else []
    for _, controllers, name in (line.split(":", 2) for line in lines):
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:
                yield _CGROUPS / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / group / "memory.limit_in_bytes"


def memory_limit() -> int:
    """The least of the machine's memory, the container's limit and the process's."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in _cgroup_limits():
        if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
            limits.append(int(text))
    return min(limit for limit in limits if limit > 0)
