"""The space in which a language model's uses of a word are compared: its last hidden states."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from fastdbe.lm.network import Network
from fastdbe.lm.scoring import scoring_batch
from fastdbe.lm.segments import FIRST_WORD, Documents, Segments
from fastdbe.support.progress import Progress
from fastdbe.usage import Windows, discriminants

HALF_WIDTH = 32
# The sample that the directions are fitted on.
POSITIONS, WORDS, USES_EACH = 200_000, 3_000, 16


class HiddenStates:
    """A short vector for every use, from the state that predicts it and the state that has read it.

    `documents` name no community or period, so equal texts get equal vectors, and a shift in a
    word's vectors is a shift in how it is used. The first state keeps the directions that best tell
    words apart. The second would tell them apart by merely naming them, so it keeps the directions
    in which one word's uses vary most.

    The vectors take 128 bytes a position, in a temporary file.
    """

    def __init__(
        self, network: Network, documents: Documents, length: int, progress: bool | None = None
    ) -> None:
        positions = documents.positions
        self._firsts = positions.cumsum() - positions
        before, after = _fit_directions(network, documents, length)
        directions = torch.from_numpy(np.hstack([before, after]))
        self._half, self.width = before.shape[1], directions.shape[1]
        with tempfile.TemporaryFile() as file:
            self._vectors = np.memmap(file, np.float16, "w+", shape=(positions.sum(), self.width))
        done = 0
        with Progress("reading uses", len(self._vectors), show=progress) as bar:
            for places, _, states in _read(network, documents, length):
                self._vectors[places] = (states @ directions).half().numpy()
                done += len(places)
                bar.update(done)

    def contexts(self, windows: Windows) -> np.ndarray:
        """One row for each use."""
        places = self._firsts[windows.documents] + windows.places
        parts = self._vectors[places, : self._half], self._vectors[places + 1, self._half :]
        return np.hstack(parts, dtype=np.float32)


@torch.no_grad()
def _read(
    network: Network, documents: Documents, length: int
) -> Iterator[tuple[np.ndarray, np.ndarray, torch.Tensor]]:
    """Yield places among all the documents' positions, the tokens there and their predictors."""
    positions, device = documents.positions, network.device
    firsts = positions.cumsum() - positions
    for batch in Segments(documents, length).batches(scoring_batch(device), device):
        targets = batch.targets.cpu().numpy()
        real = targets >= 0
        places = (firsts[batch.documents] + batch.offsets)[:, None] + np.arange(real.shape[1])
        states = network(batch.inputs, batch.cells)[batch.targets >= 0]
        yield places[real], targets[real], states.cpu()


def _fit_directions(
    network: Network, documents: Documents, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The projections of the state before a word and after it, which give equally noisy parts."""
    rng = np.random.default_rng(0)
    sample = documents.take(rng.permutation(np.flatnonzero(documents.positions)))
    sample = replace(sample, ends=np.minimum(sample.ends, sample.starts + POSITIONS // 100))
    sample = sample.take(sample.positions.cumsum() <= POSITIONS)
    tokens = np.empty(sample.positions.sum(), np.int64)
    states = np.empty((len(tokens), network.embedding.embedding_dim), np.float32)
    for places, targets, part in _read(network, sample, length):
        tokens[places], states[places] = targets, part.numpy()

    uses = np.flatnonzero((tokens >= FIRST_WORD) & (tokens < FIRST_WORD + WORDS))
    uses = rng.permutation(uses)
    uses = uses[np.argsort(tokens[uses], kind="stable")]
    uses = uses[np.arange(len(uses)) - np.searchsorted(tokens[uses], tokens[uses]) < USES_EACH]
    labels = np.unique(tokens[uses], return_inverse=True)[1]

    before = discriminants(states[uses], labels)[0][:, :HALF_WIDTH]
    noise = np.trace(_within(states[uses] @ before, labels))
    variances, axes = np.linalg.eigh(_within(states[uses + 1], labels))
    variances, axes = variances[-HALF_WIDTH:], axes[:, -HALF_WIDTH:]
    floor = 1e-2 * variances.mean() + 1e-6
    after = axes * np.sqrt(noise / len(variances) / (variances + floor))
    return before, after.astype(np.float32)


def _within(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The covariance of vectors round the mean of their label."""
    sizes = np.bincount(labels)
    means = np.zeros((len(sizes), vectors.shape[1]))
    np.add.at(means, labels, vectors / sizes[labels, None])
    centred = vectors - means[labels]
    return centred.T @ centred / max(len(labels) - len(sizes), 1)
