"""Prepares the test of change beside the warm-up, and its table beside the main phase.

Most of that is serial and needs no vectors, so it would otherwise leave the other cores idle.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Self

from fastdbe.corpus import Corpus
from fastdbe.corpus.kinds import word_kinds
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.support.blas import one_blas_thread
from fastdbe.training.evidence import tests_words
from fastdbe.usage import Material, Space, Usage, find_copies

#: From this many threads on, waiting for a table costs more than making one that nobody asks for.
MANY_THREADS = 3


class HeadStart:
    """Gives a model the very `usage` that it would make for itself, if it will need one.

    With many threads, `foresee` then gets that usage. If it fails, so will the question, later.
    """

    def __init__(
        self,
        model: Embeddings,
        corpus: Corpus,
        warming: bool,
        foresee: Callable[[Usage], None] | None,
    ) -> None:
        self._model, self._corpus = model, corpus
        self._active = warming and model.threads > 1 and tests_words(model)
        self._foresee = foresee if self._active and model.threads >= MANY_THREADS else None
        self._pool = ThreadPoolExecutor(3)

    def __enter__(self) -> Self:
        if self._active:
            corpus, submit = self._corpus, self._pool.submit
            self._space = Space(corpus, None)
            self._usage = submit(self._lay_out)
            if self._foresee:
                self._kinds = submit(word_kinds, corpus)
            self._material = submit(Material.of, corpus, self._model.threads)
            submit(import_module, "scipy.special")  # last, since it holds the GIL
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._pool.shutdown(wait=error is None)  # Ctrl-C does not wait.

    def hand_over(self) -> None:
        """Finish, now that the warm-up has."""
        if self._active:
            model = self._model
            with one_blas_thread():
                self._space.fit(
                    self._material.result(), model.static_context_vectors, model.threads
                )
            del self._material
            model.usage, model.topics = self._usage.result(), self._space.topics

    def go_on(self) -> None:
        """Turn to the table, now that the test is over, unless that needs a test of its own."""

        def work(foresee: Callable[[Usage], None], usage: Usage) -> None:
            usage.kinds = self._kinds.result()
            self._model.key("changes")
            if not usage.design().scarce:
                with one_blas_thread():
                    foresee(usage)

        if self._foresee:
            self._pool.submit(work, self._foresee, self._usage.result())

    def _lay_out(self) -> Usage:
        corpus, threads = self._corpus, self._model.threads
        with one_blas_thread():
            copies = find_copies(corpus, threads)
            usage = Usage(corpus, self._space, threads, self._model.controls, copies)
            usage.design().share_counts(corpus, threads)
        return usage
