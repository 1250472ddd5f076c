"""Instruments that several benchmarks share."""

import re
import threading
import time
from pathlib import Path

from fastdbe import isa
from fastdbe.engine import _kernel


def peak_gflops(name=None):
    """One core's float32 multiply-adds in registers, the median of five tries."""
    number, rates = isa.available().index(name or isa.active()), []
    for _ in range(5):
        began = time.perf_counter()
        rates.append(_kernel.peak(number, 30_000_000) / (time.perf_counter() - began) / 1e9)
    return sorted(rates)[2]


def unmapped_memory():
    """The process's anonymous memory in MB (Linux)."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


class UnmappedMemory:
    """Watches the process's anonymous memory (Linux); `peak` is in MB."""

    def __enter__(self):
        self.peak, self._done = unmapped_memory(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._done.set()

    def _watch(self):
        while not self._done.wait(0.02):
            self.peak = max(self.peak, unmapped_memory())
