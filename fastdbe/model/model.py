"""The object that `train` and `load` return."""

import os
from pathlib import Path

from fastdbe import change, export, report, sense, transform
from fastdbe.change.analysis import Analysis, authors_digest
from fastdbe.corpus import Corpus
from fastdbe.embeddings import file, inspection, likelihood, logits
from fastdbe.model.folder import find_run, is_run
from fastdbe.support.arrays import digest_all
from fastdbe.support.errors import InputError
from fastdbe.support.storage import StrPath, load_arrays, save_arrays
from fastdbe.training import update


class Model(Analysis):
    """Word vectors for each period, and everything that can be asked of them.

    >>> model = fastdbe.train(corpus, dim=16)
    >>> "vaccine" in model.neighbors("mask", 2020, k=12).word.tolist()
    True
    """

    changes = change.changes
    explain = change.explain
    senses = sense.senses
    examples = change.examples
    trajectory = change.trajectory
    community_changes = change.community_changes
    differences = change.differences
    polarization = change.polarization
    axis = change.axis
    collocates = change.collocates
    uses = change.uses
    frequencies = change.frequencies
    frequency_changes = change.frequency_changes
    logits = logits.logits
    likelihood = likelihood.likelihood
    attention = inspection.attention
    feature_vectors = inspection.feature_vectors
    importance = inspection.importance
    update = update.update
    transform = transform.document_vectors
    to_gensim = export.to_gensim
    export = export.export
    _repr_html_ = report.model_summary
    report = report.write_report

    def __repr__(self) -> str:
        parts = [
            f"{len(self.words):,} words × {self.settings.dim} dimensions",
            f"{len(self.periods)} periods ({self.periods[0]} to {self.periods[-1]})"
            if len(self.periods) > 1
            else f"the period {self.periods[0]}",
        ]
        if self.features:
            parts.append(f"features {', '.join(feature.name for feature in self.features)}")
        if self.community:
            parts.append(f"{len(self.communities)} communities by {self.community}")
        return f"<fastdbe.Model: {'; '.join(parts)}>"

    def attach(self, corpus: Corpus | StrPath) -> None:
        """Give a loaded model its training documents: a corpus, or the folder of one."""
        if isinstance(corpus, str | os.PathLike):
            corpus = Corpus.open(corpus)
        if not isinstance(corpus, Corpus):
            raise InputError(f"attach a Corpus or its folder, not a {type(corpus).__name__}")
        corpus = corpus.with_words(self.words)
        # Words that `update` added have no counts in the earlier periods.
        seen = map(self.sparse_counts.used, range(len(self.periods)))
        if corpus.periods != self.periods or any(
            (row[words] != counts).any()
            for row, (words, counts) in zip(corpus.sparse_counts, seen, strict=True)
        ):
            raise InputError(
                "this is not the corpus that the model was trained on: its periods or its word "
                "counts differ"
            )
        known, author = (
            self.witness_digests().get(digest_all(self.sparse_counts)),
            self.corpus_options["author"],
        )
        if (author and not corpus.author) or known not in (None, authors_digest(corpus)):
            raise InputError(
                "this corpus has other authors than the model was trained with, which would alter "
                f"its findings: build it with author={author or False!r}"
            )
        self.corpus = corpus

    def save(self, path: StrPath) -> None:
        """Write the model to one file, atomically. The file holds no document text."""
        if self.corpus is not None:
            self.topic_vectors()
        meta, arrays = file.encode(self)
        meta["witnesses"] = self.witness_digests()
        save_arrays(path, "model", file.VERSION, meta, arrays | self.tables.encode(private=False))

    def log_likelihood(self, corpus: Corpus, seed: int = 0) -> float:
        """Mean L_pos + L_neg a position; higher is better."""
        return self.likelihood(corpus, seed)["log_likelihood"]


def load(path: StrPath, corpus: Corpus | StrPath | None = None) -> Model:
    """Open a saved model, or the folder of a run.

    A model file holds no documents: methods that read them need the training `corpus` too,
    or the folder of that corpus or of its run.

    >>> model.save("posts.fastdbe")
    >>> fastdbe.load("posts.fastdbe", corpus=model.corpus).periods
    ['2018', '2019', '2020', '2021']
    """
    run = find_run(path) if is_run(path) else None
    source = run.model_path if run else Path(path)
    mapped = is_run(source.parent.parent)  # a run's model file is never written over
    version, meta, arrays = load_arrays(source, "model", file.VERSION, mapped=mapped)
    model = Model.of(file.decode(version, meta, arrays))
    model.witnesses = meta.get("witnesses", {})
    model.tables.decode(arrays | (run.kept_tables() if run else {}))
    corpus = path if corpus is None and run else corpus
    if isinstance(corpus, str | os.PathLike) and is_run(corpus):
        corpus = find_run(corpus).corpus_path
    if corpus is not None:
        model.attach(corpus)
    return model
