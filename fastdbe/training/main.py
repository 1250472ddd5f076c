"""Takes a model through the warm-up, the test of change and the main phase."""

from contextlib import nullcontext
from typing import Any

from fastdbe.corpus import Corpus
from fastdbe.embeddings.embeddings import Embeddings
from fastdbe.embeddings.settings import Settings
from fastdbe.features import Feature
from fastdbe.features.base import check_column, used_values
from fastdbe.pretrained import read_vectors
from fastdbe.support.progress import Progress
from fastdbe.support.resources import together
from fastdbe.support.storage import StrPath
from fastdbe.training import start
from fastdbe.training.ahead import HeadStart
from fastdbe.training.checkpoint import Checkpoint
from fastdbe.training.evidence import test_for_change
from fastdbe.training.fit import Fit
from fastdbe.training.memory import check_memory
from fastdbe.training.offsets import own_communities
from fastdbe.training.schedule import plan_stages
from fastdbe.training.warmups import WarmUps


def fit_embeddings(
    corpus: Corpus,
    settings: Settings,
    wanted: list[Feature],
    pretrained: Any,
    checkpoint: StrPath | None,
    progress: bool | None,
    warmups: WarmUps | None = None,
) -> Embeddings:
    """The work of `fastdbe.train`, which describes the arguments but `warmups`."""
    for feature in wanted:
        feature.check(corpus)
    communities = 0
    if settings.community is not None:
        check_column(corpus, settings.community)
        communities = len(used_values(corpus, settings.community)[1])
    together(
        settings.threads,
        lambda: check_memory(settings, corpus, communities),
        lambda: corpus.text_hashes,
    )

    vectors = None if pretrained is None else read_vectors(pretrained, corpus.words)
    keeper = Checkpoint(checkpoint, corpus, settings, vectors)
    model, _ = together(
        settings.threads,
        lambda: keeper.resume() or start.new_model(corpus, settings, vectors),
        lambda: corpus.shuffled,
    )
    model.threads = settings.threads
    warmups = warmups if vectors is None else None
    if warmups is not None:
        warmups.restore(model, corpus)
    stages = plan_stages(settings)
    tokens = int(corpus.ends.sum() - corpus.starts.sum())
    left = sum(stage.end - stage.start for stage in stages[len(model.stages) :])
    warming = any(stage.warmup for stage in stages[len(model.stages) :])
    with (
        Progress("Training", left * tokens, show=progress) as bar,
        HeadStart(model, corpus, warming) as ahead,
    ):
        fit = Fit(model, corpus, bar)
        for index in range(len(model.stages), len(stages)):
            if stages[index - 1].warmup and not stages[index].warmup:
                with nullcontext() if warmups is None else warmups.keeping(model, corpus):
                    ahead.hand_over()
                    model.membership = own_communities(model, corpus)
                    found = test_for_change(model)
                    start.leave_warmup(model, corpus, wanted, fit.sampling, found)
            fit.run(stages[index])
            keeper.keep(model, last=index + 1 == len(stages))
    start.unthin(model.parameters.target, settings.dim, fit.sampling)
    return model
