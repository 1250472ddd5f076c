"""Divide the uses of a word into senses. Nothing here sees a date.

Witnesses are dealt into folds. A use is always set against the means of the other folds, and two
means are multiplied only across folds. So neither noise nor one witness's habit makes a sense.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastdbe.engine.isa import uses_avx
from fastdbe.support.arrays import cross_table, ratio, unit

if TYPE_CHECKING or not uses_avx():
    import fastdbe.sense._folds as loops
else:
    import fastdbe.sense._folds_avx2 as loops

FOLDS = 4
AXES = 3  # whose signs give the small clusters that a split is made of
SPLIT_USES = 700  # at most, on which a split is sought
ROUNDS, LAST_ROUNDS, MIXTURE_ROUNDS = 5, 2, 6
# A sense has at least this share of the uses, and this many witnesses.
LEAST_SHARE, LEAST_WITNESSES = 0.04, 6
MOST_FOUND = 6  # senses, unless more are asked for
# A set phrase is unlike any other use, so a split's merit grows with this power of its evenness.
BALANCE = 0.25
# And with this power of the share of the uses that it divides, since any sense has topics.
DEPTH = 0.14
# The best of many splits looks better than it is, the more so on few uses: so many count half.
DOUBTED_USES = 2


class Split(NamedTuple):
    merit: float  # 0 if a side is too small
    sides: np.ndarray


class Points:
    """Uses as rows of length 1 in some `views`. Clusters form in the first, and all judge them.

    The rows are in the order of their folds: see `fold_order`.
    """

    def __init__(self, views: list[np.ndarray], weights: np.ndarray, witnesses: np.ndarray):
        self.views, self.weights, self.witnesses = views, weights, witnesses
        self._folds = witnesses % FOLDS
        self._edges = self._folds.searchsorted(np.arange(FOLDS + 1))

    def take(self, rows: np.ndarray) -> "Points":
        return Points([view[rows] for view in self.views], self.weights[rows], self.witnesses[rows])

    def sums(self, labels: np.ndarray, view: int = 0) -> np.ndarray:
        """The weighted sums in a view: folds × clusters × coordinates."""
        return loops.fold_sums(self.views[view], self.weights, labels, self._edges)

    def cosines(self, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Of each use with each cluster's mean in the other folds. The label -1 is in none."""
        weights = self.weights if weights is None else weights
        return loops.cosines(self.views[0], weights, labels, self._edges)

    def refine(self, labels: np.ndarray, rounds: int, fewest: int | None = None) -> np.ndarray:
        """Spherical k-means, which keeps the `fewest` clusters, or by default all."""
        fewest = labels.max() + 1 if fewest is None else fewest
        return loops.k_means(self.views[0], self.weights, labels, self._edges, rounds, fewest)

    def split(self, least_mass: float) -> Split:
        """The best way to cut the uses in two."""
        labels = self._scatter()
        if not (last := labels.max()):
            return Split(0, labels)
        ways = np.arange(1, 2**last)[:, None] >> np.arange(last + 1) & 1
        merits = self._merits(labels, ways, least_mass)
        sides = self.refine(ways[merits.argmax()][labels], LAST_ROUNDS)
        merit = self._merits(sides, np.array([[0, 1]]), least_mass).item()
        witnesses = (np.count_nonzero(np.bincount(self.witnesses[sides == s])) for s in range(2))
        return Split(merit if min(witnesses) >= LEAST_WITNESSES else 0, sides)

    def grow(self, seeds: np.ndarray, k: int) -> np.ndarray:
        """Label all uses from some `seeds`, which stay as they are and keep half of the say in
        their senses. Further senses, up to `k`, start from the uses least like any so far."""
        labels, anchors = seeds.copy(), np.bincount(seeds + 1, self.weights)
        while labels.max() + 1 < k and len(free := np.flatnonzero(labels < 0)):
            order = np.argsort(self.cosines(labels)[free].max(axis=1))
            labels[free[order[: len(free) // (k + 1) + 1]]] = labels.max() + 1
        for _ in range(ROUNDS):
            masses = np.bincount(labels + 1, self.weights)[: len(anchors)]
            says = 1 + (seeds >= 0) * ratio(masses, anchors).astype(np.float32)[seeds + 1]
            moved = self.cosines(labels, says * self.weights).argmax(axis=1)
            moved = np.where(seeds < 0, moved, seeds)
            if moved.max() < labels.max() or not np.bincount(moved).all():
                return np.where(labels < 0, moved, labels)
            labels = moved
        return labels

    def assign(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each use's sense, its chance of each, and its cosine with its own.

        The chances are those of Gaussians with one covariance, fitted to the cosines. The fit stops
        short of leaving a sense without uses.
        """
        scores = self.cosines(labels).astype(float)
        chances = np.eye(count := scores.shape[1])[labels]
        moments = (scores.T * self.weights) @ scores
        for _ in range(MIXTURE_ROUNDS if count > 1 else 0):
            masses = self.weights @ chances + 1e-9
            means = (chances.T * self.weights) @ scores / masses[:, None]
            within = (moments - (means.T * masses) @ means) / masses.sum()
            slopes = np.linalg.solve(within + 1e-4 * np.eye(len(within)), means.T)
            offsets = np.log(masses) - np.vecdot(means, slopes.T) / 2
            logits = slopes.T @ scores.T + offsets[:, None]
            odds = np.exp(logits - logits.max(axis=0))
            if not np.bincount(moved := odds.argmax(axis=0), minlength=count).all():
                break
            labels, chances = moved, (odds / odds.sum(axis=0)).T
        return labels, chances, scores[np.arange(len(labels)), labels]

    def _scatter(self) -> np.ndarray:
        """More clusters than there are senses: k-means from the signs on the principal axes."""
        centred = self.views[0] - self.weights @ self.views[0] / self.weights.sum()
        spread = (centred.T * self.weights) @ centred
        # Four steps of the power method come near enough, in a fifth of the time of `eigh`.
        spread = np.linalg.matrix_power(spread / (np.trace(spread) + np.float32(1e-9)), 4)
        axes = np.linalg.qr(spread[:, np.argsort(spread.diagonal())[-AXES:]])[0]
        signs = (centred @ axes > 0) @ (1 << np.arange(axes.shape[1]))
        return self.refine((np.cumsum(np.bincount(signs) > 0) - 1)[signs], ROUNDS, 2)

    def _merits(self, labels: np.ndarray, ways: np.ndarray, least_mass: float) -> np.ndarray:
        """For each way to put the clusters on sides 0 and 1, how unlike the sides are: 1 less the
        cosine of their means, discounted where a side is small."""
        by_fold = cross_table(self._folds, labels, self.weights, FOLDS, ways.shape[1])
        sums = (
            by_fold[..., None],
            *(self.sums(labels, v).astype(float) for v in range(len(self.views))),
        )
        across = np.array([(s.sum(axis=0) @ s.mT - s @ s.mT).sum(axis=0) for s in sums])
        left, right = np.array([ways, ways, 1 - ways]), np.array([1 - ways, ways, 1 - ways])
        products = np.vecdot(left[:, None] @ across, right[:, None])
        pairs = products[:, 0]
        between, *own = ratio(products[:, 1:], pairs[:, None])
        cosines = between / np.sqrt(np.maximum(own, 1e-3).prod(axis=0))
        masses = left[1:] @ by_fold.sum(axis=0)
        evenness, least = 4 * masses[0] * masses[1] / by_fold.sum() ** 2, np.minimum(*masses)
        possible = (pairs > 1e-6).all(axis=0) & (least >= least_mass)
        trust = least / (least + DOUBTED_USES)
        return np.asarray(possible * (1 - cosines.mean(axis=0)) * evenness**BALANCE * trust)


def fold_order(witnesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that `Points` needs, and the witnesses in it, numbered from 0."""
    numbers = np.unique(witnesses, return_inverse=True)[1]
    order = np.argsort((numbers % FOLDS).astype(np.uint8), kind="stable")
    return order, numbers[order]


def divide(points: Points, least_merit: float, k: int | None = None) -> np.ndarray:
    """Label the uses. Make the best split of any cluster, until there are `k` or, without that,
    until none has the merit."""
    labels = np.zeros(len(points.weights), np.int64)
    splits: dict[int, tuple[Split, np.ndarray]] = {}
    while (count := labels.max() + 1) < (k or MOST_FOUND):
        for label in set(range(count)) - splits.keys():
            (rows,) = np.nonzero(labels == label)
            some = rows[:: -(-len(rows) // SPLIT_USES)]
            least = LEAST_SHARE * points.weights.sum() * len(some) / len(rows)
            splits[label] = points.take(some).split(0 if k else least), some
        shares = (np.bincount(labels, points.weights) / points.weights.sum()) ** DEPTH
        merits = {i: s.merit * shares[i] for i, (s, _) in sorted(splits.items()) if s.sides.any()}
        if not merits or not (k or max(merits.values()) >= least_merit):
            break
        label = max(merits, key=merits.__getitem__)
        (split, some), rows = splits.pop(label), np.flatnonzero(labels == label)
        means = unit(points.take(some).sums(split.sides).sum(axis=0))
        sides = points.views[0][rows] @ (means[1] - means[0]) > 0
        sides[np.searchsorted(rows, some)] = split.sides
        labels[rows[sides]] = count
    return points.refine(labels, LAST_ROUNDS) if labels.any() else labels
