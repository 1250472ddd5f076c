"""Does a model find the words that changed? Synthetic change, planted change and gold lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastdbe.baselines import Baseline
from fastdbe.change.planted import plant
from fastdbe.corpus import Corpus, read_table
from fastdbe.corpus.sampling import sample
from fastdbe.evaluate.common import Models, named, own_corpus
from fastdbe.evaluate.heldout import Seeds, seed_list
from fastdbe.evaluate.jobs import Scores, run_jobs
from fastdbe.evaluate.recipes import Recipe, own_vocabulary, recipes
from fastdbe.support.errors import InputError, check_choice, check_integer, check_number

SCORES = ("cosine", "changes")
DEFAULT_SCORE = SCORES[0]
COPIES = 6
# These baselines fit each period on its own. Only the first copy and the last then bear on a score,
# and one fit of the first serves every probability.
_APART = ("skipgram", "histwords")

Score = str | Sequence[str]


def synthetic(
    models: Any,
    corpus: Corpus | None = None,
    *,
    probabilities: Sequence[float] = (0.2, 0.4, 0.6, 0.8, 1.0),
    tags: Mapping[str, str] | None = None,
    pairs: int = 100,
    tokens: int | None = 500_000,
    score: Score = DEFAULT_SCORE,
    seeds: Seeds = 1,
    **running: Any,
) -> pd.DataFrame:
    """Refit each model on six copies of the latest text, the last three perturbed. One row a fit.

    In each of `pairs` pairs, uses of one word become the other with each probability in turn.
    The `frequent` variant pairs any words; given `tags` from `parts_of_speech`, the `syntactic`
    one pairs words of one tag. `mrr` is the mean reciprocal rank of the words that gained a
    meaning, which cannot pass `ceiling`; in `filtered_mrr` they do not outrank each other, so 1
    is perfect. See `change_scores` for `score`; a list of both gives each fit two rows.

    >>> synthetic(model, corpus).probability.tolist()[:3]
    [0.2, 0.4, 0.6]
    """
    check_integer("pairs", pairs, 1)
    shares = [check_number("a probability", share, most=1) for share in probabilities]
    if not shares:
        raise InputError("probabilities must hold at least one probability")
    corpus, labels, jobs = own_corpus(models, corpus, "synthetic"), [], []
    variants = {"frequent": None} | ({} if tags is None else {"syntactic": tags})
    for name, recipe in recipes(models).items():
        recipe.check(corpus)
        kinds = _kinds(score, baseline=recipe.method != "dbe")
        groups = [shares] if recipe.method in _APART else [[share] for share in shares]
        for variant, known in variants.items():
            for group in groups:
                for seed in seed_list(seeds):
                    made = {"tags": known, "pairs": pairs, "tokens": tokens, "seed": seed}
                    jobs.append(partial(_synthetic, recipe, corpus, group, kinds, made))
                    labels.append({"model": name, "variant": variant, "seed": seed})
    table = _table(labels, run_jobs(jobs, **running))
    table.insert(2, "probability", table.pop("probability"))
    return table


def perturb(
    corpus: Corpus,
    probability: float,
    *,
    tags: Mapping[str, str] | None = None,
    pairs: int = 100,
    tokens: int | None = 500_000,
    seed: int = 0,
) -> tuple[Corpus, dict[str, str]]:
    """The six copies for `synthetic`, and each word that gained a meaning with its donor.

    A copy is the last period, with earlier ones if it has under `tokens` tokens, and a sample if
    it has more. Stop words, taken to be the commonest tenth of the vocabulary up to 200, and
    words with under 20 uses are left alone. At most a quarter of the others gain a meaning.
    """
    sizes = np.cumsum(corpus.period_tokens[::-1])
    first = len(sizes) - 1 - np.searchsorted(sizes, tokens or 1)
    copy = corpus.take(corpus.period_ids >= first)
    copy = own_vocabulary(copy if tokens is None else sample(copy, tokens, seed))
    random = np.random.default_rng(seed)
    eligible = np.flatnonzero(copy.counts.sum(axis=0) >= 20)[min(200, len(copy.words) // 10) :]
    waiting: dict[str, int] = {}
    chosen = []
    for word in random.permutation(eligible):
        tag = "" if tags is None else tags.get(copy.words[word])
        if tag in waiting:
            chosen.append((waiting.pop(tag), word))
        elif tag is not None:
            waiting[tag] = word
    chosen = chosen[: min(pairs, len(chosen) // 2)]
    if len(chosen) < min(pairs, 5):
        raise InputError(f"needs more {'tagged ' * (tags is not None)}words with at least 20 uses")
    # The last slot serves the id -1, a word outside the vocabulary.
    becomes = np.append(np.arange(len(copy.words), dtype=np.int32), np.int32(-1))
    donors, receivers = np.transpose(chosen)
    becomes[donors] = receivers
    original = np.concatenate(
        [copy.tokens[a:b] for a, b in zip(copy.starts, copy.ends, strict=True)]
    )
    copies = [original] * (COPIES // 2) + [
        np.where(random.random(len(original)) < probability, becomes[original], original)
        for _ in range(COPIES // 2)
    ]
    lengths = np.tile(copy.ends - copy.starts, COPIES)
    perturbed = copy.take(np.tile(np.arange(len(copy)), COPIES)).replace(
        tokens=np.concatenate(copies),
        starts=np.cumsum(lengths) - lengths,
        ends=np.cumsum(lengths),
        period_ids=np.repeat(np.arange(COPIES, dtype=np.int32), len(copy)),
        periods=[str(number + 1) for number in range(COPIES)],
    )
    return perturbed, {copy.words[receiver]: copy.words[donor] for donor, receiver in chosen}


def _synthetic(
    recipe: Recipe,
    corpus: Corpus,
    probabilities: list[float],
    kinds: list[str],
    made: dict[str, Any],
    *,
    threads: int | None,
) -> Scores:
    method = "skipgram" if recipe.method in _APART else recipe.method
    fit = partial(replace(recipe, method=method).fit, seed=made["seed"], threads=threads)
    rows, first = [], None
    for probability in probabilities:
        copies, changed = perturb(corpus, probability, **made)
        if recipe.method in _APART:
            first = first or fit(copies.take(copies.period_ids == 0))
            model = first.joined(fit(copies.take(copies.period_ids == COPIES - 1)), copies)
            model = model.aligned() if recipe.method == "histwords" else model
        else:
            model = fit(copies)
        for kind in kinds:
            scores = change_scores(model, kind).reindex(copies.words)
            rows.append({"probability": probability, "score": kind, **_mrr(scores, changed)})
    return {"rows": rows}


def _mrr(scores: pd.Series, changed: Mapping[str, str]) -> Scores:
    """Words without a score come last, and tied words all take the worst of their ranks."""
    ranks = scores.fillna(-np.inf).rank(ascending=False, method="max")[list(changed)]
    among_changed = ranks.rank(method="max")
    return {
        "mrr": float(np.mean(1 / ranks)),
        "ceiling": float(np.mean(1 / np.arange(1, len(changed) + 1))),
        "filtered_mrr": float(np.mean(1 / (ranks - among_changed + 1))),
        "pairs": len(changed),
    }


def planted(
    models: Any,
    corpus: Corpus | None = None,
    *,
    score: Score = DEFAULT_SCORE,
    seeds: Seeds = 1,
    protocol: Mapping[str, Any] | None = None,
    **running: Any,
) -> pd.DataFrame:
    """Refit each model on text with planted changes of meaning and of frequency. One row a fit.

    `protocol` holds options of `fastdbe.change.planted.plant`. The columns are
    `average_precision`, `decoys` (among the top 100) and `frequency_correlation`. `score` is
    as for `synthetic`.

    >>> small = dict(pairs=2, decoys=2, min_count=50, skip=2)
    >>> table = planted({"ours": {}, "histwords": "histwords"}, corpus, protocol=small)
    >>> table.model.unique().tolist()
    ['ours', 'histwords']
    """
    corpus, labels, jobs = own_corpus(models, corpus, "planted"), [], []
    for name, recipe in recipes(models).items():
        recipe.check(corpus)
        kinds = _kinds(score, baseline=recipe.method != "dbe")
        for seed in seed_list(seeds):
            jobs.append(partial(_planted, recipe, corpus, kinds, dict(protocol or {}), seed))
            labels.append({"model": name, "seed": seed})
    return _table(labels, run_jobs(jobs, **running))


def _planted(
    recipe: Recipe,
    corpus: Corpus,
    kinds: list[str],
    protocol: dict[str, Any],
    seed: int,
    *,
    threads: int | None,
) -> Scores:
    truth = plant(corpus, **protocol, seed=seed)
    model = recipe.fit(truth.corpus, seed=seed, threads=threads)
    return {"rows": [{"score": k, **truth.evaluate(change_scores(model, k))} for k in kinds]}


def _kinds(score: Score, *, baseline: bool) -> list[str]:
    """The scores to rank a model's words by. A baseline's `changes()` is its cosine."""
    listed = score if isinstance(score, list | tuple) and score else [score]
    kinds = [check_choice("score", kind, SCORES) for kind in listed]
    return ["cosine"] if baseline else list(dict.fromkeys(kinds))


def _table(labels: list[dict[str, Any]], jobs: list[Scores]) -> pd.DataFrame:
    return pd.DataFrame(
        label | row for label, job in zip(labels, jobs, strict=True) for row in job["rows"]
    )


def gold(
    models: Models,
    ratings: Any,
    *,
    start: Any = None,
    end: Any = None,
    score: Score = DEFAULT_SCORE,
) -> pd.DataFrame:
    """Compare scores of change with people's ratings.

    `ratings` is what `read_ratings` takes. Graded ratings give `spearman` and its `p_value`, and
    ratings of 0 or 1 give `auc`. All rows rest on the same `words`, those that every model has a
    score for, and `missing` counts the listed words that one lacks. `score` is as for `synthetic`.

    >>> list(gold(model, {"mask": 0.9, "delta": 0.2, "bill": 0.1}))
    ['model', 'score', 'spearman', 'p_value', 'words', 'missing']
    """
    from scipy.stats import spearmanr
    from sklearn.metrics import roc_auc_score

    truth, ranked, rows = read_ratings(ratings), {}, []
    for name, model in named(models).items():
        places = model.find_words(truth.index.tolist())
        for kind in _kinds(score, baseline=isinstance(model, Baseline)):
            scores = change_scores(model, kind, start, end).reindex(model.words).to_numpy()
            ranked[name, kind] = np.append(scores, np.nan)[places]
    known = np.isfinite(list(ranked.values())).all(axis=0)
    if known.sum() < 3:
        raise InputError(f"needs 3 words with a rating and a score, and finds {known.sum()}")
    for (name, kind), scores in ranked.items():
        row: dict[str, Any] = {"model": name, "score": kind}
        for scale, column in truth[known].items():
            if column.nunique() > 1 and scale == "graded":
                # Vectors that all stay where they are rank nothing.
                found = spearmanr(scores[known], column) if np.ptp(scores[known]) else [np.nan] * 2
                row["spearman"], row["p_value"] = found
            elif column.nunique() > 1:
                row["auc"] = roc_auc_score(column, scores[known])
        rows.append(row | {"words": int(known.sum()), "missing": int(np.isnan(scores).sum())})
    return pd.DataFrame(rows)


def read_ratings(source: Any) -> pd.DataFrame:
    """Ratings by word, as the columns `graded`, `binary` or both.

    `source` is a dict, or a table whose first column (or `word`) has the words, and whose second
    (or `graded` and `binary`) has the ratings.
    """
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source).rename_axis("word").rename("rating").reset_index()
    elif isinstance(source, pd.DataFrame) and source.index.name == "word":
        source = source.reset_index()
    table = read_table(source)
    if table.shape[1] < 2:
        raise InputError("a gold list needs a column of words and a column of ratings")
    if pd.notna(pd.to_numeric(table.columns[1], errors="coerce")):
        # SemEval's files have no header.
        table = pd.DataFrame([list(table.columns[:2]), *table.iloc[:, :2].to_numpy().tolist()])
    table.columns = [str(name).strip().lower() for name in table.columns]
    table = table.set_index("word" if "word" in table else table.columns[0]).rename_axis("word")
    names = [name for name in ("graded", "binary") if name in table] or [table.columns[0]]
    ratings = table[names].apply(pd.to_numeric, errors="coerce").astype(float)
    if len(bad := ratings.index[ratings.isna().any(axis=1) | ratings.index.duplicated()]):
        raise InputError(f"the gold list must rate each word once, with a number: see {bad[0]!r}")
    if names[0] not in ("graded", "binary"):
        ratings.columns = ["binary" if ratings.isin([0, 1]).all(axis=None) else "graded"]
    return ratings


def change_scores(model: Any, score: str, start: Any = None, end: Any = None) -> pd.Series:
    """Scores by word, for the words that have one.

    `"cosine"` is the distance between a word's vectors in two periods that both have it, and so
    judges the model. `"changes"` is the score of `changes()`, for the words that it tested. That
    rests on the text and the warm-up, and is the same under any prior or attention.
    """
    if score == "cosine":
        return model.cosine_change(start, end)
    table = model.changes(start, end).set_index("word")
    return table["score"][table["p_value"].notna()]
