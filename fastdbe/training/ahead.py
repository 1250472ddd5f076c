"""Prepares the test of change beside the warm-up.

Most of that is serial and needs no vectors, so it would otherwise leave the other cores idle.
"""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Self

from fastdbe.corpus import Corpus
from fastdbe.corpus.kinds import word_kinds
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.support.blas import one_blas_thread
from fastdbe.training.evidence import tests_words
from fastdbe.usage import Material, Space, Usage, find_copies


class HeadStart:
    """Gives a model the very `usage` that it would make for itself, if it will need one."""

    def __init__(self, model: Embeddings, corpus: Corpus, warming: bool) -> None:
        self._model, self._corpus = model, corpus
        self._active = warming and model.threads > 1 and tests_words(model)
        self._pool = ThreadPoolExecutor(3)

    def __enter__(self) -> Self:
        if self._active:
            corpus, submit = self._corpus, self._pool.submit
            self._space = Space(corpus, None)
            self._usage, self._kinds = submit(self._lay_out), submit(word_kinds, corpus)
            self._material = submit(Material.of, corpus, self._model.threads)
            submit(import_module, "scipy.special")  # last, since it holds the GIL
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._pool.shutdown(wait=error is None)  # Ctrl-C does not wait.
        if self._active and error is None and self._kinds.exception() is None:
            self._usage.result().kinds = self._kinds.result()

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

    def _lay_out(self) -> Usage:
        corpus, threads = self._corpus, self._model.threads
        with one_blas_thread():
            copies = find_copies(corpus, threads)
            usage = Usage(corpus, self._space, threads, self._model.controls, copies)
            usage.design().share_counts(corpus, threads)
        return usage
