"""Lemmas and look-alike letters carry over to queries, new text and quotations."""

import json
import pickle

import numpy as np
import pytest

import fastdbe
from fastdbe import Corpus, InputError
from fastdbe.cli import main
from fastdbe.corpus import tokenize
from fastdbe.corpus.passages import passages
from fastdbe.report.quotes import quotation

SMALL = {"dim": 4, "epochs": 2, "threads": 1, "min_count": 2}
TABLE = {"mills": "mill", "Stood": "Stand", "boats": "boat", "zebras": "zebra"}


def singular(word):
    return {"stood": "stand"}.get(word, word.removesuffix("s"))


def rows(text, *years):
    return [{"text": f"{text} w{n}", "year": year} for year in years for n in range(20)]


def vertical(records):
    return "".join(
        f'<text year="{record["year"]}">\n'
        + "".join(f"{word}\t{singular(word.lower())}\n" for word in record["text"].split())
        + "</text>\n"
        for record in records
    )


@pytest.mark.parametrize("lemmas", [True, "en", TABLE, singular])
def test_lemmas_carry_over(write, tmp_path, lemmas):
    source = write(
        "a.vrt", vertical([*rows("The Mills stood", 1850, 1851), {"text": "zebras", "year": 1851}])
    )
    model = fastdbe.train(source, lemmas=lemmas, path=tmp_path / "corpus", **SMALL)
    model.save(tmp_path / "model")
    assert {"mill", "stand"} <= set(model.words) and "mills" not in model.words
    assert ("zebra" in json.dumps(model.corpus_options)) == (lemmas is TABLE)
    for own in (model, fastdbe.load(tmp_path / "model", corpus=tmp_path / "corpus")):
        assert own.word_index("Mills") == own.words.index("mill")
        expected = own.transform(["mill stand w0"], 1850)
        np.testing.assert_array_equal(own.transform(["mills stood w0"], 1850), expected)
        plain = Corpus.build(rows("mills stood", 1850))
        np.testing.assert_array_equal(own.transform(plain)[:1], expected)
        assert own.uses("mills stood").text[0] == "The Mills stood w0"
        later = own.update(rows("the mills stood by zebras", 1852))
        assert "zebra" in later.words and not {"mills", "zebras"} & set(later.words)
    new = write("b.vrt", vertical(rows("boats stood", 1852)))
    later = pickle.loads(pickle.dumps(model.update(new)))
    assert later.word_index("boats") == later.words.index("boat")
    assert "mills" not in model.update(Corpus.build(rows("mills", 1852))).words


def test_a_function_is_asked_once_for_each_distinct_word(read):
    asked = []
    corpus = read(rows("a a b", 1850), lemmas=lambda word: asked.append(word) or word.upper())
    assert sorted(asked) == sorted(corpus.words)


def test_a_files_own_lemmas_hold_token_by_token(write, read):
    forms = "I saw the saw we saw Xy rose rose"
    lemmas = "I see the saw we see <unknown> rise rise"
    filler = "and\tand\n" * 300
    lines = list(map("{}\t{}\n".format, forms.split(), lemmas.split()))
    corpus = read(write("a_1850.vrt", filler.join(lines)), lemmas=True)
    assert corpus.said[0].replace("and ", "") == "i see the saw we see xy rise rise"
    assert corpus.words[corpus.find_word("rose")] == "rise"
    for word, written in (("see", "saw"), ("saw", "saw"), ("rise", "rose")):
        places = np.flatnonzero(corpus.tokens == corpus.word_index(word))
        found = passages(corpus, word, np.zeros(len(places), int), places)
        for text, start, end in zip(*found, strict=True):
            assert text[start:end] == written
            assert quotation(text, corpus.forms(word))[1::2] == [written]


def test_phrases_parts_and_other_tokenisers(read, tmp_path):
    corpus = read(rows("old mills", 1850), lemmas=TABLE, phrases=["old mills"])
    assert corpus.words[corpus.find_word("Old Mills")] == "old mill"
    assert quotation("the Old Mills", corpus.forms("old mill"))[1] == "Old Mills"
    assert (
        read(rows("Stood stood", 1850), lemmas=TABLE, tokenizer=str.split).said[0]
        == "Stand stood w0"
    )
    corpus = read(rows("mills", 1850) + rows("boats", 1851), lemmas=singular)
    corpus.select(period=1850).with_vocabulary(1).save(tmp_path / "part")
    assert Corpus.open(tmp_path / "part").options_in_full["forms"] == {"mills": ["mill"]}
    with pytest.raises(InputError, match="read both alike"):
        Corpus.concat([corpus, read(rows("mills", 1852))])


@pytest.mark.parametrize(
    ("lemmas", "message"),
    [
        (True, "has none"),
        ("xx", "language 'xx'"),
        (7, "must be"),
        ({"a": 1}, "words to words"),
        (len, "a string"),
    ],
)
def test_bad_lemmas(read, lemmas, message):
    with pytest.raises(InputError, match=message):
        read(rows("a", 1850), lemmas=lemmas)


@pytest.mark.parametrize("lemmas", ["own", "en", "lemmas.csv"])
def test_lemmas_on_the_command_line(write, tmp_path, monkeypatch, capsys, lemmas):
    monkeypatch.chdir(tmp_path)
    write("a.vrt", vertical(rows("the Mills stood", 1850, 1851)))
    write("lemmas.csv", "form;lemma\r\nmills;mill\r\n".encode("utf-8-sig"))
    options = ["--lemmas", lemmas, "--dim", "4", "--epochs", "2", "--threads", "1"]
    assert not main(["train", "a.vrt", "--out", "run", *options])
    assert "mills" not in (tmp_path / "run" / "run.json").read_text()
    assert not main(["uses", "run", "mill"])
    assert "the Mills stood" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("şi", "și"),
        ("țară", "ţară"),
        ("كتاب", "کتاب"),
        ("این", "اين"),
        ("oʻzbek", "o'zbek"),
        ("coeur", "cœur"),
        ("über", "uͤber"),
        ("oder", "odeꝛ"),
    ],
)
def test_look_alikes_are_one_word_in_the_commoner_spelling(read, usual, other):
    corpus = read([{"text": f"{usual} {other} {usual}", "time": 1850}])
    assert (corpus.words, corpus.find_word(other)) == ([usual], 0)
    assert quotation(corpus.texts([0])[0], usual)[1::2] == [usual, other, usual]
    assert Corpus.concat([corpus, read([{"text": other, "time": 1851}])]).words == [usual]


def test_a_model_with_an_earlier_spelling_finds_its_words(tmp_path):
    assert tokenize("Uͤber") == ["über"]
    model = fastdbe.train(
        rows("und uͤber şi", 1850), tokenizer=str.split, **SMALL | {"min_count": 1}
    )
    model.corpus_options["tokenizer"] = "default"  # as it was before a superscript e was folded
    model.save(tmp_path / "model")
    model = fastdbe.load(tmp_path / "model")
    own = [model.words.index(word) for word in ("uͤber", "şi")]
    assert model.find_words(["über", "și"]).tolist() == own
    np.testing.assert_allclose(model.transform(["uͤber", "și"]), model.vectors("1850")[own])
    assert model.update(rows("und über și", 1851)).words == model.words
    with pytest.raises(InputError, match="near matches: und"):
        model.word_index("únd")
