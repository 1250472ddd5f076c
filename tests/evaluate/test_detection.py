import numpy as np
import pytest

import fastdbe
from fastdbe import InputError, evaluate
from fastdbe.evaluate.detection import SCORES, change_scores, read_ratings

PROTOCOL = {"pairs": 10, "decoys": 20, "min_count": 30, "skip": 2, "swap": 0.5}


def test_perturbation_changes_only_the_last_three_copies(corpus):
    tags = {word: word[:-3] for word in corpus.words}
    copies, donors = evaluate.perturb(corpus, 0.5, tags=tags, pairs=20, tokens=50_000)
    counts = dict(zip(copies.words, copies.counts.T, strict=True))
    assert len(donors) == 20
    assert (copies.counts[:3] == copies.counts[0]).all()
    for word, donor in donors.items():
        assert tags[word] == tags[donor]
        assert len(set(counts[word] + counts[donor])) == 1
    left = sum(counts[donor] for donor in donors.values())
    np.testing.assert_allclose(left[3:] / left[0], 0.5, atol=0.06)
    untouched = set(copies.words) - set(donors) - set(donors.values())
    assert all(len(set(counts[word])) == 1 for word in untouched)


def test_synthetic_change_is_found_when_there_is_one(corpus, options):
    table = evaluate.synthetic(
        options, corpus, probabilities=[0, 1], pairs=10, tokens=25_000, threads=1, score=SCORES
    )
    found = table.set_index(["score", "probability"])["filtered_mrr"]
    assert found["changes", 0] < 0.1 < 0.5 < found["changes", 1]
    assert found["cosine", 0] < 0.1 < 0.3 < found["cosine", 1]
    assert (table["mrr"] <= table["ceiling"] + 1e-9).all()


def test_a_word_that_vanished_has_no_cosine_score(corpus, options):
    copies, donors = evaluate.perturb(corpus, 1, pairs=10, tokens=25_000)
    model = fastdbe.train(copies, **options | {"epochs": 2}, threads=1)
    scored = change_scores(model, "cosine").index
    assert set(copies.words) - set(scored) == set(donors.values())


def test_planted_change_is_found_only_where_contexts_carry_meaning(options):
    # Each word has its own three successors, so that no swap leaves the meaning as it was.
    random = np.random.default_rng(0)
    successors, walks = random.integers(150, size=(150, 3)), [random.integers(150, size=3000)]
    for _ in range(12):
        walks.append(successors[walks[-1], random.integers(3, size=3000)])

    def precision(documents):
        rows = ({"text": [f"w{word}" for word in walk], "time": 2020} for walk in documents)
        corpus = fastdbe.Corpus.build(rows)
        table = evaluate.planted(
            options, corpus, protocol=PROTOCOL, score="changes", seeds=3, threads=1
        )
        return table["average_precision"].mean()

    # Shuffled, the words keep their frequencies and lose their contexts.
    documents = np.transpose(walks)
    assert precision(documents) > 0.8 > 0.5 > precision(random.permuted(documents, axis=0))


def test_gold(fixed):
    angles = np.linspace(0.1, 1.5, 30)
    before, after = np.tile([1, 0], (30, 1)), np.column_stack([np.cos(angles), np.sin(angles)])
    right = fixed([before, after])
    models = {"right": right, "wrong": fixed([before, np.random.default_rng(0).permutation(after)])}
    ratings = [{"word": w.upper(), "graded": a, "binary": int(a > 1)}
               for w, a in zip([*right.words, "absent"], [*angles, 1], strict=True)]  # fmt: skip
    table = evaluate.gold(models, ratings, score="cosine").set_index("model")
    np.testing.assert_allclose(table.loc["right", ["spearman", "auc", "missing"]], 1)
    assert table.loc["wrong", "p_value"] > 0.05


@pytest.mark.parametrize("header", ["", "Lemma\tChange\n"])
def test_a_gold_list_reads_with_or_without_a_header(tmp_path, header):
    path = tmp_path / "graded.txt"
    path.write_text(f"{header}null\t0.5\nplane\t0.9\ntip\t0.25\n")
    assert read_ratings(path)["graded"].to_dict() == {"null": 0.5, "plane": 0.9, "tip": 0.25}


def test_a_bad_rating_is_named():
    with pytest.raises(InputError, match="'tip'"):
        read_ratings({"plane": 1, "tip": "high"})


def test_models_are_judged_by_their_own_vectors(corpus, options):
    models = {"free": options, "static": options | {"dynamic": False}}
    table = evaluate.synthetic(
        models, corpus, probabilities=[1], pairs=10, tokens=25_000, threads=1
    ).set_index("model")
    assert table.loc["static", "filtered_mrr"] < 0.01 < 0.3 < table.loc["free", "filtered_mrr"]


def test_histwords_shares_its_first_copy_among_probabilities(corpus):
    pytest.importorskip("gensim")
    recipe = evaluate.Recipe({"dim": 12, "subsample": 0, "epochs": 10}, "histwords")
    study = {"pairs": 10, "tokens": 25_000, "threads": 1, "score": SCORES}
    both = evaluate.synthetic(recipe, corpus, probabilities=[0, 1], **study)
    alone = evaluate.synthetic(recipe, corpus, probabilities=[1], **study)
    assert both["score"].tolist() == ["cosine"] * 2
    assert both["filtered_mrr"][0] < 0.1 < 0.3 < both["filtered_mrr"][1] == alone["filtered_mrr"][0]


def test_gold_compares_models_on_the_words_that_all_of_them_score(records, options, fixed):
    rare = [{"text": "seldom " * 5, "time": "2020-01-15"}]
    model = fastdbe.train(records[:1500] + rare, **options, threads=1)
    tested = model.changes().dropna(subset="p_value")["word"][:20].tolist()
    other = fixed(np.random.default_rng(0).normal(size=(2, 20, 3)), [*tested[1:], "seldom"])
    ratings = {word: at for at, word in enumerate([*tested, "seldom"])}
    table = evaluate.gold({"ours": model, "other": other}, ratings, score="changes")
    assert table[["words", "missing"]].to_numpy().tolist() == [[19, 1], [19, 1]]
