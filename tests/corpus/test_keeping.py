import pickle

import pytest

import fastdbe
from fastdbe import Corpus, InputError
from fastdbe.cli import main

ROWS = [
    {
        "id": f"id{n}",
        "body": f"some words {n % 5}",
        "created_utc": 1_500_000_000 + 10**6 * n,
        "author": f"person{n % 9}",
        "Sub Reddit": f"forum{n % 2}",
        "address": f"street{n}",
        "flair": {"text": "new", "color": "red"},
    }
    for n in range(60)
]
ROLES = ["body", "created_utc", "author"]


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ([], []),
        ("subreddit", ["Sub Reddit"]),
        (("color", "author", "subreddit"), ["Sub Reddit", "flair.color"]),
        (["flair"], ["flair.text", "flair.color"]),
    ],
)
def test_only_the_named_columns_are_kept(write, tmp_path, columns, kept):
    source = write("a.jsonl", ROWS)
    whole, held = Corpus.build(source), Corpus.build(source, columns=columns)
    Corpus.build(source, columns=columns, path=tmp_path / "corpus")
    for corpus in (held, Corpus.open(tmp_path / "corpus"), pickle.loads(pickle.dumps(held))):
        assert corpus.columns == ROLES + kept
        assert corpus.fingerprint == whole.fingerprint
        assert all((corpus.column(name) == whole.column(name)).all() for name in corpus.columns)
    for corpus in (Corpus.open(tmp_path / "corpus"), pickle.loads(pickle.dumps(held))):
        assert list(corpus._store.documents.blocks[0]._pages()) == ROLES + kept


def test_the_platforms_rules_still_see_the_other_columns(write):
    posts = [{"id_str": str(n), "text": f"post {n}", "created_at": "2020"} for n in range(9)]
    again = {"id_str": "99", "text": "RT @a: post", "created_at": "2021"}
    others = [
        again | {"retweeted_status": posts[0]},
        {"delete": {"status": "3"}},
        {"created_at": "2020", "photo": "a.jpg"},
        {"created_at": "2020", "type": "like"},
        {"created_at": "2020", "text": ""},
    ]
    source = write("a.jsonl", posts + others)
    whole, narrow = Corpus.build(source), Corpus.build(source, columns=[])
    reasons = {"no text": 1, "no written post": 3, "a repost of a post that is counted": 1}
    assert narrow.skipped == whole.skipped == reasons
    assert narrow.columns == ["text", "created_at"]


def test_the_metadata_is_narrowed_too():
    people = [{"author": f"person{n}", "party": "DR"[n % 2], "age": n} for n in range(9)]
    assert Corpus.build(ROWS, metadata=people, columns=["party"]).columns == [*ROLES, "party"]
    assert Corpus.build(ROWS, metadata=people, columns=[]).columns == ROLES
    about = [{"id": f"id{n}", "score": n, "votes": 1} for n in range(60)]
    corpus = Corpus.build(ROWS, metadata=about, columns=["score"])
    assert corpus.columns == [*ROLES, "score"] and corpus.column("score")[7] == "7"


@pytest.mark.parametrize(
    ("columns", "message"), [(["adress"], "no column 'adress'.*'address'"), ([3], "must be names")]
)
def test_a_wrong_name_is_an_error(columns, message):
    with pytest.raises(InputError, match=message):
        Corpus.build(ROWS, columns=columns)


def test_training_keeps_what_it_uses_and_an_update_keeps_the_same(posts, tmp_path):
    posts = posts.assign(mood="calm", home="here")
    early, late = posts[posts.time < "2021"], posts[posts.time > "2021"]
    quick = {"dim": 8, "epochs": 1, "threads": 1}
    model = fastdbe.train(early, columns=["mood"], community="party", features=["theme"], **quick)
    assert model.corpus.columns == ["text", "time", "author", "party", "theme", "mood"]
    assert model.update(late.drop(columns="mood")).corpus.columns == model.corpus.columns

    posts.to_csv(source := tmp_path / "a.csv")
    flags = [f"--{name}={value}" for name, value in quick.items()]
    assert not main(
        ["train", str(source), "--columns=mood, theme", *flags, f"--out={tmp_path}/run"]
    )
    columns = fastdbe.run.open_run(tmp_path / "run").corpus.columns
    assert columns == ["text", "time", "author", "theme", "mood"]
