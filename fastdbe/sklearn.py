"""A scikit-learn transformer that trains a model and turns dated texts into vectors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastdbe.corpus.periods import Period
from fastdbe.corpus.tokenizer import Tokenizer
from fastdbe.model.train import train
from fastdbe.support.errors import InputError, check_choice
from fastdbe.transform import OUTSIDE, POOLINGS, document_vectors

_TRAINING = ("dim", "window", "negatives", "epochs", "smoothing", "subsample", "learning_rate")


class DocumentVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Train dynamic Bernoulli embeddings in `fit`, and give document vectors in `transform`.

    `X` is a DataFrame, a list of dicts, or pairs of a text and a time. The parameters are those
    of `fastdbe.train` and `model.transform`, and the fitted model is `model_`. A training option
    left at None keeps the default of `train`, and `options` takes any that has no parameter here.

    Two defaults differ. `outside="nearest"`, because a test fold may hold a period that its
    training folds lack; and `threads=1`, so that fits repeat and `n_jobs` can use the cores.

    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(DocumentVectorizer(), LogisticRegression())
    >>> pipeline.fit(frame[["text", "time"]], frame["party"]).classes_.tolist()
    ['D', 'R']
    """

    def __init__(
        self,
        *,
        text: str = "text",
        time: str = "time",
        period: Period = "year",
        tokenizer: Tokenizer | None = None,
        min_count: int = 5,
        max_words: int | None = 50_000,
        dim: int | None = None,
        window: int | None = None,
        negatives: int | None = None,
        epochs: int | None = None,
        smoothing: float | str | None = None,
        subsample: float | str | None = None,
        learning_rate: float | None = None,
        dynamic: bool = True,
        pooling: str = "mean",
        outside: str = "nearest",
        threads: int | None = 1,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.text = text
        self.time = time
        self.period = period
        self.tokenizer = tokenizer
        self.min_count = min_count
        self.max_words = max_words
        self.dim = dim
        self.window = window
        self.negatives = negatives
        self.epochs = epochs
        self.smoothing = smoothing
        self.subsample = subsample
        self.learning_rate = learning_rate
        self.dynamic = dynamic
        self.pooling = pooling
        self.outside = outside
        self.threads = threads
        self.seed = seed
        self.options = options

    def fit(self, X: Any, y: Any = None) -> DocumentVectorizer:
        """Train on the texts of `X`. The labels are not used."""
        settings = self.get_params(deep=False)
        check_choice("pooling", settings.pop("pooling"), POOLINGS)
        check_choice("outside", settings.pop("outside"), OUTSIDE)
        options = settings.pop("options") or {}
        if twice := sorted(options.keys() & settings.keys()):
            raise InputError(f"set {', '.join(twice)} as a parameter, not in options")
        given = {k: v for k, v in settings.items() if v is not None or k not in _TRAINING}
        table = self._table(X)
        model = train(table, **{"progress": False, **given, **options})
        self._n_features_out = model.transform([], model.periods[0], pooling=self.pooling).shape[1]
        model.corpus = None  # A pickled pipeline must not carry the training text.
        self.model_ = model
        self.n_features_in_ = table.shape[1]
        self.feature_names_in_ = np.array([str(name) for name in table.columns], object)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return one float32 row for each row of `X`, also for the few that `fit` would skip."""
        check_is_fitted(self)
        return document_vectors(
            self.model_,
            self._table(X),
            pooling=self.pooling,
            outside=self.outside,
            tokenizer=self.tokenizer,
            undated=True,
        )

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, then `transform`. `X` is read once, so it may be an iterator."""
        table = self._table(X)
        return self.fit(table).transform(table)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _table(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            return X
        if hasattr(X, "to_pandas"):
            return X.to_pandas()
        rows = list(X) if isinstance(X, Iterable) else [X]
        if rows and all(isinstance(row, Mapping) for row in rows):
            return pd.DataFrame(rows, dtype=object)
        if all(isinstance(row, list | tuple | np.ndarray) and len(row) == 2 for row in rows):
            return pd.DataFrame(map(tuple, rows), columns=[self.text, self.time], dtype=object)
        raise InputError(
            f"X must be a table with the columns {self.text!r} and {self.time!r}, a list of such "
            "dicts, or pairs of a text and a time"
        )
