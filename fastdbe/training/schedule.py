"""When each chunk trains, at what rate, and when the priors are applied."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fastdbe.embeddings.settings import Settings
from fastdbe.engine import _kernel

#: The most often that a prior is applied in a stage.
ROUNDS = 16
#: A chain gets a prior step for about this many uses in each of its periods. Between steps its
#: rows then move little, and the prior costs a fixed small share however many periods there are.
USES_A_STEP = 16
PRIOR_ROWS_A_TASK = 20_000
#: Where periods must take turns, a stage has at least this many, so that each meets every rate.
TURNS = 32
#: Each phase decays to zero; the main phase starts at this share of the learning rate.
MAIN_START = 0.3
#: Past this many tokens the default epochs fall with the root of the size, down to the fewest.
SMALL_CORPUS, FEWEST_EPOCHS = 2.5e6, 3
#: An epoch of the warm-up reads at most so many tokens for each word, or so many in all if more.
WARMUP_TOKENS_A_WORD, WARMUP_TOKENS = 2_000, 100_000_000


@dataclass(frozen=True)
class Stage:
    """An epoch, or the part of one, with a rate that falls linearly. Times are in epochs."""

    start: float
    end: float
    warmup: bool
    first_rate: float  # of the phase
    phase: tuple[float, float]  # when the warm-up or main phase that holds it starts and ends

    def rate(self, time: np.ndarray) -> np.ndarray:
        first, last = self.phase
        return self.first_rate * (last - time) / (last - first)


def default_epochs(tokens: int) -> int:
    """A large corpus repeats itself, and so needs fewer passes.

    >>> [default_epochs(tokens) for tokens in (2_000_000, 6_000_000, 25_000_000)]
    [10, 6, 3]
    """
    return max(
        int(Settings.epochs * (SMALL_CORPUS / max(tokens, SMALL_CORPUS)) ** 0.5), FEWEST_EPOCHS
    )


def warmup_share(tokens: int, words: int) -> float:
    """The share of a corpus that each epoch of the warm-up draws: one vector a word needs no more.

    >>> warmup_share(25_000_000, 50_000), warmup_share(1_000_000_000, 50_000)
    (1.0, 0.1)
    """
    return min(max(WARMUP_TOKENS_A_WORD * words, WARMUP_TOKENS) / max(tokens, 1), 1.0)


def phase_stages(start: float, end: float, warmup: bool, rate: float) -> list[Stage]:
    """Cut a phase at the ends of epochs."""
    times = sorted({start, end, *range(int(start) + 1, int(np.ceil(end)))})
    return [Stage(a, b, warmup, rate, (start, end)) for a, b in pairwise(times)]


def main_stages(settings: Settings, start: float) -> list[Stage]:
    """The phase that learns periods, features and communities."""
    return phase_stages(start, settings.epochs, False, settings.learning_rate * MAIN_START)


def plan_stages(settings: Settings) -> list[Stage]:
    """The warm-up takes whole epochs, unless there is only one."""
    epochs, rate = settings.epochs, settings.learning_rate
    switch = settings.warmup
    if epochs > 1:
        switch = min(max(round(settings.warmup * epochs), 1), epochs - 1)
    return [
        *phase_stages(0, switch, True, rate),
        *main_stages(settings, switch),
    ]


def _prior_tasks(
    kind: int, uses: np.ndarray, periods: int, stage: Stage
) -> tuple[np.ndarray, np.ndarray]:
    """The stage's prior steps, with their times, for chains that have `uses` in an epoch."""
    first, last = stage.phase
    epochs = int(np.ceil(last - first))
    rounds = ROUNDS * epochs
    # Tiers are ranges of chains, so each chain counts as being as busy as any after it.
    busy = np.maximum.accumulate(uses[::-1])[::-1] * (last - first) / rounds
    wanted = np.clip(USES_A_STEP * periods / np.maximum(busy, 1e-9), 1, rounds / 2)
    waits = 2 ** np.log2(wanted).astype(np.int64)
    size = max(PRIOR_ROWS_A_TASK // periods, 1)
    edges = np.union1d(np.arange(0, len(uses), size), np.flatnonzero(np.diff(waits)) + 1)
    lows, highs = edges, np.append(edges[1:], len(uses))

    # Counted back from the end of the phase, so that every chain gets its last step there.
    clock = np.linspace(first, last, rounds + 1)
    due = np.flatnonzero((clock > stage.start + 1e-9) & (clock <= stage.end + 1e-9))
    when, which = np.nonzero((rounds - due[:, None]) % waits[lows] == 0)
    now, before = clock[due[when]], clock[np.maximum(due[when] - waits[lows[which]], 0)]
    tasks = np.zeros(len(now), _kernel.TASK)
    tasks["kind"], tasks["first"], tasks["last"] = kind, lows[which], highs[which]
    tasks["rate"] = (now - before) * stage.rate((now + before) / 2)
    return tasks, now


def _in_turns(tasks: np.ndarray, periods: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Order shuffled tasks so that random sets of `size` periods take turns."""
    sets, size = -(-periods // size), max(size - 1, 1)  # Prior steps count as the first period's.
    rounds = np.arange(len(tasks)) * -(-TURNS // sets) // len(tasks)
    turns = np.array([rng.permutation(periods) // size for _ in range(rounds[-1] + 1)])
    return tasks[np.lexsort([turns[rounds, tasks["period"]], rounds])]


def stage_tasks(
    stage: Stage,
    chunks: np.ndarray,
    priors: dict[int, np.ndarray],
    periods: int,
    seed: int,
    at_once: int = 0,
    share: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """The stage's tasks in order, and the prior steps that must wait until those are done.

    `priors` maps each kind of prior to how often its chains are used in an epoch. The kernel can
    take so many periods `at_once`, or with 0 all. An epoch reads this `share` of the chunks.
    """
    rng = np.random.default_rng([seed, int(stage.start), stage.warmup])
    tasks = chunks[rng.permutation(len(chunks))]
    tasks = tasks[: int(np.ceil(len(tasks) * share * (stage.end - stage.start)))]
    if at_once and (n := int(chunks["period"].max()) + 1) > at_once:
        tasks = _in_turns(tasks, n, at_once, rng)
    done = np.cumsum(tasks["tokens"], dtype=np.float64) - tasks["tokens"] / 2
    times = stage.start + (stage.end - stage.start) * done / tasks["tokens"].sum(dtype=np.float64)
    tasks["kind"], tasks["rate"] = _kernel.TRAIN, stage.rate(times)
    tasks["seed"] = rng.integers(2**64, size=len(tasks), dtype=np.uint64)

    for kind, uses in priors.items():
        if len(uses):
            steps, at = _prior_tasks(kind, uses, periods, stage)
            tasks = np.concatenate([tasks, steps], dtype=_kernel.TASK)
            times = np.concatenate([times, at])
    order = np.argsort(times, kind="stable")
    closing = times[order] > stage.end - 1e-9
    return tasks[order[~closing]], tasks[order[closing]]
