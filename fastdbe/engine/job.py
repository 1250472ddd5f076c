"""Everything that the kernel reads, and the threads that run it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fastdbe.engine import _kernel, isa
from fastdbe.engine.parameters import CELL, Chains, Parameters
from fastdbe.engine.stretches import Stretches
from fastdbe.support.resources import in_threads

#: The kernel reads a dense table of cells. Past this size, it gets some periods at a time.
SHOWN_CELLS = 16_000_000


@dataclass(kw_only=True)
class Job:
    """The Python side of `fdb_job`; csrc/fastdbe.h describes the fields."""

    parameters: Parameters
    tokens: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    pieces: np.ndarray
    noise: np.ndarray
    window: int
    negatives: int
    block: int
    context_rate: np.ndarray
    target_rate: np.ndarray
    learn_bias: bool = True
    step_cap: float = 1e30
    gradient_cap: float = 1e30
    keep: np.ndarray | None = None
    context_shrink: float = 0
    target_links: np.ndarray | None = None  # rows × (walk, shrink) × (vector, bias)
    slots: np.ndarray | None = None
    offset_rate: np.ndarray | None = None
    offset_links: np.ndarray | None = None
    attention: str = "sum"
    side: str = "context"
    codes: list[np.ndarray] = field(default_factory=list)
    value_rates: list[np.ndarray | None] = field(default_factory=list)
    projection_rate: float = 0
    attention_rate: float = 0
    feature_cap: float = 1e30
    value_cap: float = 1e30
    threads: int = 1
    max_hot: int = 0
    curvature: np.ndarray | None = None
    _whole: "Job | None" = field(default=None, init=False)

    @property
    def periods_at_once(self) -> int:
        """How many periods the tasks of one pass of the kernel may have."""
        target, offsets = self.parameters.target, self.parameters.offsets
        if not isinstance(target, Stretches):
            return target.periods
        # The kernel's scratch space has room for a chain with a row in each period that it sees.
        rows = max(chains.sizes.max(initial=0) for chains in (target, offsets))
        return int(min(max(SHOWN_CELLS // len(target.firsts), rows), target.periods))

    def passes(self, tasks: np.ndarray) -> Iterator[tuple["Job", np.ndarray]]:
        """The tasks in runs, each with a job whose dense cells have the periods that it needs."""
        most, n = self.periods_at_once, self.parameters.target.periods
        if not isinstance(self.parameters.target, Stretches):
            yield self, tasks
        elif most == n:
            self._whole = self._whole or self._showing(np.arange(n))
            yield self._whole, tasks
        else:
            while len(tasks):
                firsts = np.sort(np.unique(tasks["period"], return_index=True)[1])
                own, tasks = np.split(tasks, [firsts[most] if most < len(firsts) else len(tasks)])
                # The first and the last period tell the kernel where a chain begins and ends.
                shown = np.union1d(own["period"], [0, n - 1])
                shown = np.pad(shown, (0, max(most - len(shown), 0)), "edge")
                own = own.copy()
                own["period"] = np.searchsorted(shown, own["period"])
                yield self._showing(shown), own

    def _showing(self, periods: np.ndarray) -> "Job":
        def dense(chains: Chains) -> Chains:
            cells = np.empty((len(periods), len(chains.firsts)), CELL)
            places, plain = range(len(periods)), cells.view(np.int64)
            in_threads(
                lambda k: np.copyto(plain[k], chains.layer(periods[k]).view(np.int64)),
                places,
                self.threads if cells.size > SHOWN_CELLS // 16 else 1,
            )
            return Chains(chains.rows, cells, chains.persistence, chains.scale)

        own = self.parameters
        return replace(
            self, parameters=replace(own, target=dense(own.target), offsets=dense(own.offsets))
        )

    def workers(self) -> list[_kernel.Worker]:
        """Scratch space for each thread, on the active instruction set."""
        number = isa.available().index(isa.active())
        return [_kernel.Worker(self, number) for _ in range(self.threads)]


def run(job: Job, tasks: np.ndarray, report: Callable[[float], None] | None = None) -> Counter[str]:
    """Run the tasks on the job's threads, and return the sums of the workers' totals.

    The calling thread only waits and reports the tokens done, so Ctrl-C reaches it at once.
    """
    totals: Counter[str] = Counter()
    for part, own in job.passes(tasks):
        totals.update(_run(part, own, lambda done: report and report(totals["tokens"] + done)))
        del part  # before the next one's cells are made
    return totals


def _run(job: Job, tasks: np.ndarray, report: Callable[[float], object]) -> Counter[str]:
    workers = job.workers()
    cursor = np.zeros(1, np.int64)
    errors: list[BaseException] = []

    def work(worker: _kernel.Worker) -> None:
        try:
            while worker.run(tasks, cursor, 1 << 20):
                pass
        except BaseException as error:
            errors.append(error)
            cursor[0] = len(tasks)

    threads = [threading.Thread(target=work, args=(worker,), daemon=True) for worker in workers]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.1)
                report(sum(worker.totals["tokens"] for worker in workers))
    finally:
        cursor[0] = len(tasks)  # whatever stopped this thread, no worker starts another task
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]
    totals: Counter[str] = Counter()
    for worker in workers:
        totals.update(worker.totals)
    return totals
