"""Fitting a language model: AdamW, an average of the recent weights, and early stopping."""

import copy
import logging
import math
import time
from typing import Any

import numpy as np
import pandas as pd
import torch

from fastdbe.corpus import Corpus
from fastdbe.corpus.coding import require_corpus
from fastdbe.corpus.sampling import hold_out
from fastdbe.lm.coding import Coding
from fastdbe.lm.devices import has_fast_bfloat16, resolve_device, using_threads
from fastdbe.lm.model import LanguageModel
from fastdbe.lm.network import Network, build_network
from fastdbe.lm.scoring import cross_entropies
from fastdbe.lm.segments import FIRST_WORD, Documents, Segments
from fastdbe.lm.settings import LAYERS, Settings
from fastdbe.support.errors import InputError, check_integer
from fastdbe.support.progress import Progress
from fastdbe.support.resources import memory_limit

logger = logging.getLogger(__name__)

HELD_OUT_SHARE, HELD_OUT_MOST = 0.1, 5_000
WARM_UP_STEPS = 50
AVERAGE_EVERY = 4


def train(
    corpus: Corpus,
    *,
    community: str | None = Settings.community,
    architecture: str = Settings.architecture,
    layer: int = Settings.layer,
    by_period: bool = Settings.by_period,
    interaction: str = Settings.interaction,
    hidden: int = Settings.hidden,
    community_dim: int = Settings.community_dim,
    rank: int = Settings.rank,
    length: int = Settings.length,
    epochs: int = Settings.epochs,
    patience: int = Settings.patience,
    validation: Corpus | None = None,
    learning_rate: float | None = None,
    dropout: float = Settings.dropout,
    batch: int | None = None,
    bfloat16: bool | None = None,
    device: str | None = None,
    threads: int | None = None,
    seed: int = Settings.seed,
    progress: bool | None = None,
) -> LanguageModel:
    """Train a three-layer language model, plain or conditioned on each document's community.

    Args:
        corpus: The training documents. Its words are the model's vocabulary.
        community: The column that names communities. None trains a plain model.
        architecture: "lstm" or "transformer".
        layer: The community's vector is joined after this layer, from 0 (the word vectors) to 3.
        by_period: One vector for each community and period, which measures of change need.
        interaction: "add" concatenates the vector and maps back linearly. "gate" and "low-rank"
            also let it act on each word in a different way.
        hidden: The size of word vectors and states.
        community_dim: The size of a community's vector.
        rank: The directions of each word under `interaction="low-rank"`.
        length: The most positions in a segment. Longer documents are split.
        epochs: The most passes over the corpus.
        patience: Stop after this many epochs without a better validation perplexity. The model
            keeps the weights of its best epoch.
        validation: Documents for early stopping. Without it a tenth of the corpus, up to 5,000
            documents, is held out.
        learning_rate: AdamW's rate. None is 0.003 at size 256, and more for a smaller model.
        dropout: The share of coordinates dropped from word vectors and each layer's output.
        batch: Positions in a step. None chooses from the corpus's size and the device.
        bfloat16: Train in mixed precision. None does so on a CPU that has it.
        device: "cpu" or "cuda". None takes a GPU if there is one.
        threads: CPU cores. None follows PyTorch's setting.
        seed: On one CPU and thread count, the same seed gives the same model.
        progress: Show a bar. None shows it on a terminal.

    >>> lm = fastdbe.lm.train(test, community="state", layer=3, hidden=16, epochs=1)
    >>> lm
    <LanguageModel: lstm of size 16, 43 words, 3 values of 'state' at layer 3>
    """
    if learning_rate is None:
        scale = Settings.hidden / check_integer("hidden", hidden, 2)
        learning_rate = min(0.01, Settings.learning_rate * scale)
    settings = Settings(
        community=community,
        architecture=architecture,
        layer=layer,
        by_period=by_period,
        interaction=interaction,
        hidden=hidden,
        community_dim=community_dim,
        rank=rank,
        length=length,
        epochs=epochs,
        patience=patience,
        learning_rate=learning_rate,
        dropout=dropout,
        seed=seed,
    )
    place = resolve_device(device)
    if batch is not None:
        batch = check_integer("batch", batch, 1)
    require_corpus(corpus)
    fitted = corpus
    if validation is None:
        fitted, validation = _hold_out(corpus, settings.seed)
    coding = Coding.of(fitted, settings)
    documents, held_out = coding.encode(fitted), coding.encode(require_corpus(validation))
    if place.type == "cpu":
        _check_memory(settings, coding)
    network = build_network(settings, coding)
    network.softmax.start_at(_token_counts(fitted, documents))
    if batch is None:  # a small corpus needs small batches to take enough steps
        most = 1024 if place.type == "cpu" else 8192
        batch = int(np.clip(documents.positions.sum() // 200, 128, most))
    mixed = has_fast_bfloat16(place) if bfloat16 is None else bool(bfloat16)
    with using_threads(threads), torch.enable_grad():
        trainer = Trainer(network.to(place), settings, batch=batch, bfloat16=mixed)
        best, history = trainer.fit(documents, held_out, progress)
    return LanguageModel(settings, coding, best, history, corpus=corpus, threads=threads)


def _hold_out(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    usable = np.flatnonzero(corpus.ends > corpus.starts)
    if len(usable) < 2:
        raise InputError(
            "a language model needs two documents with text, as one is held out; "
            "or pass validation="
        )
    return hold_out(corpus.take(usable), min(HELD_OUT_SHARE, HELD_OUT_MOST / len(usable)), seed)


def _check_memory(settings: Settings, coding: Coding) -> None:
    rank = settings.rank if settings.interaction == "low-rank" else 0
    weights = (
        len(coding.words) * settings.hidden * (2 + rank)
        + LAYERS * 8 * settings.hidden**2
        + coding.documents.size * 2 * (settings.community_dim + rank)
    )
    # Each weight has a gradient, two moments, an average and the best epoch's copy.
    needed, limit = 6 * 4 * weights, 0.8 * memory_limit()
    if needed > limit:
        raise InputError(
            f"{weights:,} weights need {needed / 1e9:,.1f} GB of memory, and {limit / 1e9:,.1f} GB "
            "can be used: lower hidden, rank or the corpus's max_words, or choose a longer period"
        )


def _token_counts(corpus: Corpus, documents: Documents) -> torch.Tensor:
    words = corpus.counts.sum(0)
    tokens = int((documents.ends - documents.starts).sum())
    counts = np.empty(FIRST_WORD + len(words), np.float32)
    counts[:FIRST_WORD] = documents.positions.sum() - tokens, tokens - words.sum()
    counts[FIRST_WORD:] = words
    return torch.from_numpy(counts)


class Trainer:
    """Steps a network, and keeps the average of its recent weights.

    The average is what is validated and returned. It does the work of a decaying learning rate
    without knowing when training will stop, and it steadies comparisons between models.
    """

    def __init__(self, network: Network, settings: Settings, *, batch: int, bfloat16: bool) -> None:
        self.network, self.settings = network, settings
        # On a GPU, `to` joins each copied LSTM's weights in the one block that cuDNN needs.
        self.average = copy.deepcopy(network).to(network.device).requires_grad_(False)
        self._batch, self._bfloat16 = batch, bfloat16
        self._optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), fused=True)
        self._rng = np.random.default_rng(settings.seed)
        self._noise = torch.Generator(network.device).manual_seed(settings.seed)
        self._steps = 0

    def fit(
        self, documents: Documents, held_out: Documents, progress: bool | None
    ) -> tuple[Network, pd.DataFrame]:
        """Return the network of the best epoch, and a row of figures for each epoch."""
        settings = self.settings
        segments = Segments(documents, settings.length)
        rows: list[dict[str, Any]] = []
        best, best_epoch, weights = math.inf, 0, {}
        for epoch in range(1, settings.epochs + 1):
            began = time.perf_counter()
            label = f"epoch {epoch} of at most {settings.epochs}"
            with Progress(label, segments.positions, show=progress) as bar:
                loss = self.run_epoch(segments, bar)
            entropy = np.nanmean(cross_entropies(self.average, held_out, settings.length))
            self._check(entropy)
            perplexity = math.exp(entropy)
            logger.info("epoch %d: loss %.4f, validation perplexity %.2f", epoch, loss, perplexity)
            seconds = time.perf_counter() - began
            rows.append(
                {"epoch": epoch, "loss": loss, "perplexity": perplexity, "seconds": seconds}
            )
            if perplexity < best:
                best, best_epoch = perplexity, epoch
                weights = copy.deepcopy(self.average.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
        self.average.load_state_dict(weights)
        return self.average, pd.DataFrame(rows)

    def run_epoch(self, segments: Segments, bar: Progress) -> float:
        """Pass over the segments once, and return the mean loss of a position."""
        network, device = self.network, self.network.device
        total, done = 0.0, 0
        for batch in segments.batches(self._batch, device, self._rng):
            self._steps += 1
            warmth = min(1, self._steps / WARM_UP_STEPS)
            self._optimizer.param_groups[0]["lr"] = self.settings.learning_rate * warmth
            with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
                states = network(batch.inputs, batch.cells, self._noise)
                loss = network.losses(states, batch.targets).sum()
            self._optimizer.zero_grad()
            (loss / self._batch).backward()
            torch.nn.utils.clip_grad_norm_(network.layers.parameters(), 1.0)
            self._optimizer.step()
            if self._steps % AVERAGE_EVERY == 1:
                self._update_average()
            total += loss.item()
            done += int((batch.targets >= 0).sum())
            self._check(total / done)
            bar.update(done)
        return total / done

    @torch.no_grad()
    def _update_average(self) -> None:
        weight = 16 / (self._steps // AVERAGE_EVERY + 16)  # about the last sixteenth of the steps
        for mean, new in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(new, weight)

    def _check(self, loss: float) -> None:
        guessing = math.log(self.network.embedding.num_embeddings)
        if not loss < 3 * guessing + 10:
            raise InputError(
                f"training diverged: lower learning_rate, which is {self.settings.learning_rate:g}"
            )
