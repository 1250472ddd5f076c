"""Sizes, dates and bands, for few and many periods and witnesses.

python -m benchmarks.change_estimates [--periods 2 6 48] [--witnesses 4 10 100] [--deals 6]

The tweets are dealt at random into periods, and their authors into witnesses. A new token takes so
many uses a period from a word a, and from some date on takes a share of them from a word b. A
truth is a root mean square over the deals: of its drift in the periods with that share, and of its
effect when the estimator is told the shares.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import fastdbe
from benchmarks import change_corpora
from fastdbe.usage import SHAPES, Usage, find_terms
from fastdbe.usage.agreement import agree
from fastdbe.usage.contrasts import along, lay_out, run_of

EACH = 20  # pairs of words for each kind


def kinds(periods: int) -> dict[str, np.ndarray]:
    """The share of b in each period."""
    starts = {"first": 1, "middle": periods // 2, "last": periods - 1} if periods > 2 else {"": 1}
    shares = {
        f"{size:.0%} {name}": size * (np.arange(periods) >= start)
        for size in (1, 0.5)
        for name, start in starts.items()
    }
    ramp = {"ramp": np.linspace(0, 1, periods)} if periods > 2 else {}
    return shares | ramp | {"none": np.zeros(periods)}


def planted(model: fastdbe.Model, periods: int, witnesses: int, uses: int, seed: int):
    """The model on a new deal, and its tokens. Those take the places of the rarest words."""
    corpus, rng = model.corpus, np.random.default_rng(seed)
    dates = (rng.permutation(len(corpus)) % periods).astype(np.int32)
    authors = rng.permutation(len(corpus.codes("author")[1]))[corpus.codes("author")[0]] % witnesses
    shares = [(kind, share) for kind, share in kinds(periods).items() for _ in range(EACH)]
    able = np.flatnonzero(corpus.counts.sum(axis=0) > max(2 * uses * periods, 2_000))[100:]
    pairs = np.random.default_rng(0).choice(able, (len(shares), 2), replace=False)
    new = len(corpus.words) - 1 - np.arange(len(shares))
    tokens = np.where(corpus.tokens >= new[-1], -1, corpus.tokens)
    found = model.usage.concordance.find(find_terms(model, [model.words[i] for i in pairs.flat]))
    for token, (_, share), *own in zip(new, shares, found[::2], found[1::2], strict=True):
        later = rng.binomial(uses, share)
        for table, wanted in zip(own, (uses - later, later), strict=True):
            table = rng.permutation(table)
            period = pd.Series(dates[table[:, 0]])
            table = table[period.groupby(period).cumcount() < wanted[period]]
            tokens[corpus.starts[table[:, 0]] + table[:, 1]] = token
    names = [str(t) for t in range(periods)]
    corpus = corpus.replace(
        tokens=tokens, period_ids=dates, periods=names, columns={"author": authors.astype(str)}
    )
    usage = Usage(corpus, model.usage.space, model.threads, copies=model.usage.copies)
    dealt = replace(
        model, corpus=corpus, usage=usage, periods=names, sparse_counts=corpus.sparse_counts
    )
    rows = [(model.words[i], *share) for i, share in zip(new, shares, strict=True)]
    return dealt, pd.DataFrame(rows, columns=["word", "kind", "share"])


def one_deal(model: fastdbe.Model, tokens: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tokens' figures, and their trajectories."""
    with model.analysing("a benchmark") as usage:
        design, terms = usage.design(), find_terms(model, tokens["word"])
        batch = usage.net(design, usage.sample(design, terms))
        figures = usage.test(design, batch)
    told = np.stack(tokens["share"].map(lambda share: share / (share.max() or 1))).astype("f4")
    masses = np.zeros(told.shape)
    np.add.at(masses, (run_of(batch.offsets), batch.periods), batch.weights)
    layout = along(design, batch, lay_out(design, batch), told, masses)
    tokens = tokens.assign(told=agree(batch, layout, told[..., None]).gap.distance())
    table = tokens.join(figures.set_index("word")).assign(provisional=design.provisional)
    paths = {
        row: model.trajectory(word, baseline=0).assign(kind=kind, share=share - share[0])[1:]
        for row, word, kind, share, _ in tokens.itertuples()
    }
    return table, pd.concat(paths, names=["token", "t"]).reset_index()


def root_mean_square(values: pd.Series) -> float:
    return max((values * values.abs()).mean(), 0) ** 0.5


def measure(model: fastdbe.Model, periods: int, witnesses: int, uses: int, deals: int):
    runs = [one_deal(*planted(model, periods, witnesses, uses, seed)) for seed in range(deals)]
    table, paths = map(pd.concat, zip(*runs, strict=True))
    paths = paths.reset_index(drop=True)
    drift = paths.groupby(["token", "share"])["drift"].transform(root_mean_square)
    drift *= paths["share"] > 0
    truth = table.groupby("word")["told"].transform(root_mean_square)
    date = table["share"].map(lambda share: int(np.argmax(share > 0)))
    step = ~table["kind"].isin(["ramp", "none"])
    low, high = table["changepoint_low"], table["changepoint_high"]
    columns = {
        "p < 0.05": table["p_value"] < 0.05,
        "covered": truth.between(table["effect_low"], table["effect_high"]),
        "width": table["effect_high"] - table["effect_low"],
        "exact": (table["changepoint"] == date).where(step),
        "alone": ((low == date) & (high == date)).where(step),
        "date covered": ((low <= date) & (date <= high)).where(step),
        **{name: table["shape"] == SHAPES.index(name) for name in ("abrupt", "gradual")},
    }
    result = pd.DataFrame(columns).astype(float).groupby(table["kind"], sort=False).mean()
    held = drift.between(paths["low"], paths["high"])
    result["band covered"] = held[paths["low"].notna()].groupby(paths["kind"]).mean()
    if table["provisional"].any():  # A user is shown no p-value or interval.
        result[["p < 0.05", "covered", "width", "alone", "date covered"]] = np.nan
    return table.groupby("kind", sort=False)[["score", "effect"]].median().join(result)


def unchanged(model: fastdbe.Model, periods: int, witnesses: int) -> dict[str, float]:
    """All the words of the vocabulary, of which the random dates leave nothing to find."""
    dealt, tokens = planted(model, periods, witnesses, 1, 0)
    table = dealt.changes()
    table = table[~table["word"].isin(tokens["word"]) & table["effect"].notna()]
    return {
        "words": len(table),
        "median effect": table["effect"].median(),
        "of those with 100 uses": table["effect"][table["count"] >= 100].median(),
        "covered": (table["effect_low"].dropna() <= 0).mean() - (table["effect_high"] < 0).mean(),
        "findings": (table["q_value"] < 0.05).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--periods", type=int, nargs="+", default=[2, 6, 48])
    parser.add_argument("--witnesses", type=int, nargs="+", default=[4, 10, 100])
    parser.add_argument("--uses", type=int, default=40, help="of a token in each period")
    parser.add_argument("--deals", type=int, default=6)
    parser.add_argument("--threads", type=int)
    options, rows = parser.parse_args(), {}
    model = change_corpora.fit(change_corpora.tweets(), threads=options.threads)
    for periods in options.periods:
        for witnesses in options.witnesses:
            table = measure(model, periods, witnesses, options.uses, options.deals)
            change_corpora.show(f"{periods} periods, {witnesses} witnesses", table)
            rows[periods, witnesses] = unchanged(model, periods, witnesses)
    change_corpora.show("No change: periods and witnesses", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
