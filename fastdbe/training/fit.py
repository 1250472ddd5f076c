"""Runs stages of training on a model's parameters."""

import logging
import math
import time
from dataclasses import dataclass, replace

import numpy as np

from fastdbe.corpus import Corpus
from fastdbe.corpus.blockwise import by_blocks, tally
from fastdbe.embeddings.communities import Communities
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.likelihood import period_layers
from fastdbe.engine import _kernel
from fastdbe.engine.chunks import chunk_size, cut_pieces, group_pieces
from fastdbe.engine.job import Job, run
from fastdbe.support.arrays import ratio
from fastdbe.support.errors import DivergenceError
from fastdbe.support.progress import Progress
from fastdbe.training import prior
from fastdbe.training.sampling import MAX_HOT, Sampling, step_sizes
from fastdbe.training.schedule import MAIN_START, Stage, plan_stages, stage_tasks, warmup_share
from fastdbe.training.start import softmax_scale

logger = logging.getLogger(__name__)

#: The most that one row's step sizes add up to in a block, in units of the learning rate; and the
#: longest gradient at one use of a context word. Without them, bursts of a word throw rows far.
STEP_CAP = 2.0
GRADIENT_CAP = 16.0
#: The same for the gradient at a document's features, and the longest learned f_m.
FEATURE_CAP = 64.0
VALUE_CAP = 8.0
#: Precisions that hold a community's offsets to vectors and to biases near zero in every period.
OFFSET_SHRINK = 1.5
OFFSET_BIAS_SHRINK = 1.0
#: A row that carries on from the warm-up still meets all of its uses, so shorter steps suit it.
SETTLED_RATE = 0.5
#: An offset starts from zero and sees part of a word's uses, so it takes longer steps.
OFFSET_RATE = 5
#: Step sizes of W_m (shared among the features), f_m and a_m, relative to the words', for a main
#: phase of one epoch. They shrink with the root of its length.
PROJECTION_RATE = 0.03
VALUE_RATE = 10.0
ATTENTION_RATE = 0.35
#: On the target side a feature moves all candidates together, which is far stiffer.
TARGET_SIDE_RATE = 0.3
#: A feature's value takes full steps if it has at most this share of the text.
RARE_VALUE = 1e-3
#: With less text than this for each thread, threads would mostly undo each other's work.
TOKENS_A_THREAD = 20_000


def relearning(kept: np.ndarray, settled: float = 1) -> np.ndarray:
    """A row that kept nothing of the warm-up takes the warm-up's steps, not the main phase's."""
    return np.asarray(settled * kept + (1 - kept) / MAIN_START, np.float32)


@dataclass
class Fixed:
    """What an update leaves as it is."""

    contexts: int = 0  # α of the words before this one
    target: np.ndarray | None = None  # a mask of rows
    offsets: np.ndarray | None = None
    features: bool = False
    kept: np.ndarray | None = None  # how much of an earlier vector each row of ρ started from

    def hold(self, job: Job) -> None:
        job.context_rate[: self.contexts] = 0
        for rates, rows in ((job.target_rate, self.target), (job.offset_rate, self.offsets)):
            if rates is not None and rows is not None:
                rates[rows] = 0
        if self.features:
            job.value_rates = [None] * len(job.codes)
            job.projection_rate = job.attention_rate = 0


class Fit:
    """Trains `model` on `corpus`, one stage at a time."""

    def __init__(
        self, model: Embeddings, corpus: Corpus, bar: Progress, fixed: Fixed | None = None
    ) -> None:
        self.fixed = fixed or Fixed()
        self.model, self.corpus, self.bar = model, corpus, bar
        self.counts = corpus.word_counts
        self.sampling = Sampling.of(self.counts, model.settings)
        self._lengths = by_blocks(
            lambda block: (corpus.ends[block] - corpus.starts[block]).astype(np.int32), len(corpus)
        )
        self._warmup_share = warmup_share(int(self.counts.sum()), len(self.counts))
        # From an order that the texts decide, so that the order of the rows alters no vector.
        rng = np.random.default_rng([model.settings.seed, 1])
        pieces = cut_pieces(self._lengths[corpus.shuffled], rng)

        def in_corpus(block: slice) -> np.ndarray:
            return np.column_stack([corpus.shuffled[pieces[block, 0]], pieces[block, 1]])

        self._pieces = by_blocks(in_corpus, len(pieces), model.settings.threads)
        self._phase: tuple[bool, Job, np.ndarray] | None = None

    def ready(self, stage: Stage) -> tuple[Job, np.ndarray]:
        """The job and the chunks of a stage's phase, which are made once."""
        if self._phase is None or self._phase[0] != stage.warmup:
            self._phase = None  # Its arrays go first.
            self._phase = (stage.warmup, *self.prepare(stage.warmup))
        return self._phase[1:]

    def run(self, stage: Stage) -> None:
        """Train for one stage, and add it to the model's history."""
        began = time.perf_counter()
        model, settings = self.model, self.model.settings
        job, chunks = self.ready(stage)
        uses = {_kernel.WORD_PRIOR: self.counts * self.sampling.keep}
        if model.membership:
            words = model.membership.pairs[:, 1]
            uses[_kernel.OFFSET_PRIOR] = model.membership.uses * self.sampling.keep[words]
        periods = -(-len(model.parameters.target.rows) // len(model.words))
        share, done = self._warmup_share if stage.warmup else 1, self.bar.done
        tasks, closing = stage_tasks(
            stage, chunks, uses, periods, settings.seed, job.periods_at_once, share
        )
        totals = run(job, tasks, lambda tokens: self.bar.update(done + tokens / share))
        totals.update(run(job, closing))
        self.bar.update(done + totals["tokens"] / share)

        loss = -(totals["positive"] + totals["negative"]) / max(totals["scored"], 1)
        # Untrained rows without a bias lose log 2 a candidate: far worse is no noise.
        limit = 3 * (settings.negatives + 1) * math.log(2) + 10
        weights = model.parameters.weights
        if totals["diverged"] or not loss < limit or not np.isfinite(weights).all():
            raise DivergenceError(
                f"training diverged in epoch {math.ceil(stage.end)} with "
                f"learning_rate={settings.learning_rate:g}: lower learning_rate"
            )
        phase = "static" if stage.warmup or not settings.dynamic else "dynamic"
        seconds = time.perf_counter() - began
        model.stages.append({"epoch": stage.end, "phase": phase, "loss": loss, "seconds": seconds})
        logger.info("epoch %g (%s): loss %.4f in %.1f s", stage.end, phase, loss, seconds)

    def prepare(self, warmup: bool) -> tuple[Job, np.ndarray]:
        """The job and the chunks of a phase. The warm-up's chunks mix all periods."""
        model, corpus, sampling = self.model, self.corpus, self.sampling
        settings, membership = model.settings, model.membership
        if warmup:
            sampling = replace(sampling, full_step=sampling.full_step / self._warmup_share)
        tokens = int(self._lengths.sum())
        threads = min(settings.threads, max(tokens // TOKENS_A_THREAD, 1))
        window = min(settings.window, int(self._lengths.max()))
        # Fewer negatives serve fewer positions, in whole vectors, so a word is drawn as often.
        negatives = round(sampling.drawn * settings.negatives)
        block = min(8 * math.ceil(sampling.drawn * settings.block / 8), settings.block)
        work = 3 * (settings.dim + 16) * (negatives + window) * sampling.kept
        pieces, chunks = group_pieces(
            self._pieces,
            self._lengths,
            chunk_size(tokens, threads, work),
            None if warmup else period_layers(model, corpus),
            membership.codes(corpus) if membership else None,
            threads,
        )
        chunks["hot"] = sampling.hot_words(chunks["tokens"])
        target_rate, target_links = self._word_rows(sampling)
        codes = [feature.codes(corpus) for feature in model.features]
        first, last = plan_stages(settings)[-1].phase
        side_rate = TARGET_SIDE_RATE if settings.side == "target" else 1.0
        scale = side_rate / math.sqrt(max(last - first, 1))
        job = Job(
            parameters=model.parameters,
            tokens=corpus.tokens,
            starts=corpus.starts,
            ends=corpus.ends,
            pieces=pieces,
            noise=_kernel.alias_table(model.noise),
            window=window,
            negatives=negatives,
            block=block,
            context_rate=sampling.context_rate,
            target_rate=target_rate,
            learn_bias=settings.bias,
            step_cap=STEP_CAP * settings.learning_rate * sampling.step_scale,
            gradient_cap=GRADIENT_CAP / math.sqrt(settings.dim),
            keep=sampling.thresholds,
            context_shrink=model.shrinkage,
            target_links=target_links,
            attention=settings.attention,
            side=settings.side,
            codes=codes,
            value_rates=[
                scale * self._value_rates(own, feature.values) if feature.vectors is None else None
                for feature, own in zip(model.features, codes, strict=True)
            ],
            projection_rate=PROJECTION_RATE
            * scale
            * softmax_scale(model) ** 2
            / max(len(codes), 1),
            attention_rate=ATTENTION_RATE * scale,
            feature_cap=FEATURE_CAP / math.sqrt(settings.dim) / max(softmax_scale(model), 1),
            value_cap=VALUE_CAP,
            threads=threads,
            max_hot=MAX_HOT if threads > 1 else 0,
            curvature=sampling.curvature,
        )
        if membership:
            job.slots = membership.slots(len(model.words))
            job.offset_rate, job.offset_links = self._offset_rows(membership)
        self.fixed.hold(job)
        return job, chunks

    def _word_rows(self, sampling: Sampling) -> tuple[np.ndarray, np.ndarray]:
        """The step multiplier and the links of each row of ρ."""
        model, target = self.model, self.model.parameters.target
        if model.walk is not None:
            first = model.shrinkage if model.settings.shrinkage is None else 0
            every = (model.shrinkage - first) / target.periods
            links = prior.walk_links(target, model.walk, every, first)
            return sampling.target_rate(target.owners), links
        uses = target.totals(self.corpus.sparse_counts if target.periods > 1 else self.counts[None])
        rates = sampling.target_rate(target.owners, ratio(uses, self.counts[target.owners]))
        kept, settled = self.fixed.kept, SETTLED_RATE if target.periods > 1 else 1
        rates *= relearning(prior.retention(target, uses) if kept is None else kept, settled)
        return rates, prior.measured_links(target, model.shrinkage)

    def _offset_rows(self, membership: Communities) -> tuple[np.ndarray, np.ndarray]:
        """The same for δ."""
        model, offsets, sampling = self.model, self.model.parameters.offsets, self.sampling
        rates = sampling.target_rate(membership.pairs[offsets.owners, 1])
        rates = np.minimum(OFFSET_RATE * rates, np.float32(sampling.step_scale))
        if model.walk is not None:
            return rates, prior.walk_links(
                offsets, model.walk, OFFSET_SHRINK, 0, OFFSET_BIAS_SHRINK
            )
        links = prior.measured_links(offsets, model.shrinkage, OFFSET_BIAS_SHRINK)
        return rates * relearning(offsets.scale), links

    def _value_rates(self, codes: np.ndarray, values: list[str]) -> np.ndarray:
        tokens = tally(codes + 1, len(values) + 1, self._lengths)
        return np.float32(VALUE_RATE) * step_sizes(tokens[1:] / tokens.sum(), RARE_VALUE)
