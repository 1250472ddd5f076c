"""A progress bar on a terminal or in a notebook, and silence elsewhere."""

import sys
import time
from importlib import import_module
from typing import Any, Self

_REDRAW_SECONDS = 0.1


class Progress:
    """Shows a rate and the time left on standard error.

    `show=None` shows the bar only on a terminal. `total=None` means an unknown amount of work.
    """

    def __init__(
        self, label: str, total: float | None, *, show: bool | None = None, unit: str = "tokens"
    ) -> None:
        self.done, self._unit = 0.0, unit
        self._began = time.perf_counter()
        self._bar: Any = None
        self._cell: Any = None  # the bar's place in a notebook
        self._drawn = self._began
        if show or (show is None and sys.stderr is not None and sys.stderr.isatty()):
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[rate]}"),
                progress.TimeRemainingColumn(elapsed_when_finished=True),
                console=Console(stderr=True),
            )
            self._task = self._bar.add_task(label, total=total, rate="")

    def __enter__(self) -> Self:
        if self._bar is not None and self._bar.console.is_jupyter:
            # Rich's own live display needs ipywidgets there, which a kernel may lack.
            self._cell = import_module("IPython.display").display(self._bar, display_id=True)
        elif self._bar is not None:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._cell is not None:
            self._cell.update(self._bar)
        elif self._bar is not None:
            self._bar.stop()

    def update(self, done: float) -> None:
        """Report the work done since the start."""
        self.done = done
        if self._bar is not None:
            rate = done / max(time.perf_counter() - self._began, 1e-9)
            figure = f"{rate / 1e6:.1f}M" if rate >= 1e6 else f"{rate:,.0f}"
            self._bar.update(self._task, completed=done, rate=f"{figure} {self._unit}/s")
        if self._cell is not None and time.perf_counter() - self._drawn > _REDRAW_SECONDS:
            self._cell.update(self._bar)
            self._drawn = time.perf_counter()
