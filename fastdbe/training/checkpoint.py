"""Keeps a model's state between stages, so that a killed run can go on."""

import json
import logging
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fastdbe.corpus import Corpus
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.file import VERSION, decode, encode
from fastdbe.embeddings.settings import Settings
from fastdbe.pretrained import WordVectors
from fastdbe.support.arrays import digest
from fastdbe.support.errors import InputError
from fastdbe.support.storage import StrPath, load_arrays, save_arrays
from fastdbe.training.sampling import Sampling
from fastdbe.training.schedule import plan_stages

logger = logging.getLogger(__name__)

#: Stages are skipped if writing would otherwise take more than this share of the time.
_TIME_SHARE = 0.2


def options_in(path: StrPath | None) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The settings and the options of reading that a checkpoint was written with, if it exists."""
    if path is None or not Path(path).expanduser().exists():
        return {}, None
    meta = load_arrays(path, "checkpoint", VERSION)[1]
    return meta["settings"], meta["corpus_options"]


def _thin_anew(model: Embeddings, version: int) -> None:
    """In training the biases carry the thinning. Before version 3 it spared the negatives, and in
    version 1 it had another threshold."""
    counts, settings, target = model.word_counts, model.settings, model.parameters.target
    share = 25e6 / counts.sum()
    threshold = 5e-5 * share**1.5 if version == 1 else 1.6e-4 * share
    then = replace(settings, subsample=min(max(threshold, 1e-5), 1))
    change = Sampling.of(counts, settings).thinning - Sampling.of(counts, then).thinning
    target.rows[:, settings.dim] += change[target.owners]


class Checkpoint:
    """The file at `path`; with None, nothing is kept.

    Each stage draws from its own seed, so parameters and history are all the state there is.
    """

    def __init__(
        self,
        path: StrPath | None,
        corpus: Corpus,
        settings: Settings,
        pretrained: WordVectors | None,
    ) -> None:
        self._path = None if path is None else Path(path).expanduser()
        self._corpus, self._settings, self._pretrained = corpus, settings, pretrained
        self._due = 0.0

    def _identity(self, author: str | None) -> str:
        """A digest of the text, every column that the settings name, and any starting vectors."""
        corpus, settings = self._corpus, self._settings
        named = [author, settings.community]
        for value in (value for feature in settings.features for value in feature.values()):
            named += value if isinstance(value, list) else [value]
        columns = [corpus.codes(column) for column in corpus.columns if column in named]
        parts = [part for column in columns for part in column]
        return corpus.fingerprint + digest(*parts, *self._pretrained or ())

    def resume(self) -> Embeddings | None:
        """The model in the file, if there is one. Another run's file is an error."""
        if self._path is None or not self._path.exists():
            return None
        version, meta, arrays = load_arrays(self._path, "checkpoint", VERSION)
        model = decode(version, meta, arrays)
        now = json.loads(json.dumps(asdict(self._settings)))
        then = asdict(model.settings)
        changed = [name for name in now if name != "threads" and now[name] != then[name]]
        # Authors took no part in a training of version 1, and were never found unasked.
        author = meta["corpus_options"]["author"] if version == 1 else self._corpus.author
        if meta["corpus"] != self._identity(author):
            changed.append("the corpus" if self._pretrained is None else "the corpus or pretrained")
        if changed:
            raise InputError(
                f"the checkpoint {self._path} is from another run ({', '.join(changed)} changed): "
                "delete it, or name another file"
            )
        model.settings, model.corpus = self._settings, self._corpus
        model.corpus_options = dict(self._corpus.options)
        if plan_stages(self._settings)[len(model.stages) - 1].warmup:
            model.static = model.parameters
            model.walk = None if self._settings.smoothing == "auto" else model.walk
        if version < 3 and self._settings.subsample == "auto":
            _thin_anew(model, version)
        logger.info("resuming after epoch %g", model.stages[-1]["epoch"])
        return model

    def keep(self, model: Embeddings, *, last: bool) -> None:
        """Write the model after a stage. The first and the last stage are always written."""
        began = time.monotonic()
        if self._path is None or (began < self._due and not last):
            return
        meta, arrays = encode(model)
        meta["corpus"] = self._identity(self._corpus.author)
        save_arrays(self._path, "checkpoint", VERSION, meta, arrays)
        self._due = began + (time.monotonic() - began) / _TIME_SHARE
