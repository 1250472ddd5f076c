"""The cross-entropy of each document under a network. Always in float32."""

import numpy as np
import torch

from fastdbe.lm.devices import in_float32
from fastdbe.lm.network import Network
from fastdbe.lm.segments import Documents, Segments


def scoring_batch(device: torch.device) -> int:
    """Positions in a batch when nothing is learned."""
    return 2048 if device.type == "cpu" else 16_384


@torch.no_grad()
def cross_entropies(network: Network, documents: Documents, length: int) -> np.ndarray:
    """H(m): the mean of -log P(token) over each document, and NaN for an empty one."""
    totals = np.zeros(len(documents))
    device = network.device
    for batch in Segments(documents, length).batches(scoring_batch(device), device):
        with in_float32(device):
            losses = network.losses(network(batch.inputs, batch.cells), batch.targets)
        np.add.at(totals, batch.documents, losses.double().sum(1).cpu().numpy())
    positions = documents.positions
    return totals / np.where(positions > 0, positions, np.nan)


@torch.no_grad()
def log_likelihoods(
    network: Network, documents: Documents, length: int, communities: int
) -> np.ndarray:
    """log P(document | community), documents × communities."""
    totals = np.zeros((len(documents), communities))
    device = network.device
    for batch in Segments(documents, length).batches(scoring_batch(device), device):
        with in_float32(device):
            shared, cells = network.below(batch.inputs), batch.cells.clone()
        for community in range(communities):
            cells[:, 0] = community
            with in_float32(device):
                losses = network.losses(network.above(shared, batch.inputs, cells), batch.targets)
            np.add.at(totals[:, community], batch.documents, -losses.double().sum(1).cpu().numpy())
    return totals
