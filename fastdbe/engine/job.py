"""Everything that the kernel reads, and the threads that run it."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fastdbe.engine import _kernel, isa
from fastdbe.engine.parameters import Parameters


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

    def workers(self) -> list[_kernel.Worker]:
        """Scratch space for each thread, on the active instruction set."""
        number = isa.available().index(isa.active())
        return [_kernel.Worker(self, number) for _ in range(self.threads)]


def run(job: Job, tasks: np.ndarray, report: Callable[[float], None] | None = None) -> Counter[str]:
    """Run the tasks on the job's threads, and return the sums of the workers' totals.

    The calling thread only waits and reports the tokens done, so Ctrl-C reaches it at once.
    """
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
                if report is not None:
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
