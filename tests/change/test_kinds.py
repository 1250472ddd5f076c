import pandas as pd
import pytest

from fastdbe import Corpus
from fastdbe.change.answers import for_readers
from fastdbe.corpus.kinds import word_kinds
from fastdbe.corpus.numerals import find_numbers


def marked(*texts):
    corpus = Corpus.build(pd.DataFrame({"text": texts * 10, "time": 2000}))
    kinds = pd.Series(word_kinds(corpus), corpus.words)
    return set(kinds.index[kinds == "name"]), set(kinds.index[kinds == "number"])


def test_names_have_capitals_within_sentences():
    assert marked(
        "However, I met Amy Barrett in Paris. Bill passed the bill.",
        "Thanks to the twenty-first of Trump’s 3 plans, I'm once more at home with nine",
    ) == ({"amy", "barrett", "paris", "trump's"}, {"twenty-first", "3", "nine"})


def test_a_german_noun_is_no_name():
    assert marked(
        "Gestern sah Effi die alte Maus und der Hund lief mit zwei von uns nach Berlin.",
        "Er gab dem Kind einundzwanzig, und es ging zum dritten Haus.",
    ) == ({"effi", "berlin"}, {"zwei", "einundzwanzig", "dritten"})


def test_headlines_name_nothing():
    assert marked("Senate Passes New Budget Bill", "STORM HITS THE COAST") == (set(), set())


@pytest.mark.parametrize(
    ("numbers", "others"),
    [
        ("two fortieth twelfth eighty-one 5th 1,400", "once tent for fiftie"),
        ("deux vingt-et-un quatre-vingts cinquième 2e", "un once sexe"),
        ("dos once veintitrés tercera doscientos", "una dosis ten"),
        ("два пятнадцать двадцатого третий", "стол семья"),
    ],
)
def test_numerals(numbers, others):
    numbers, others = numbers.split(), others.split()
    assert find_numbers(numbers + others)[0].tolist() == [True] * len(numbers) + [False] * len(
        others
    )


def test_readers_see_findings_and_ordinary_words_first():
    kinds, q = ["name", "word", "word", "word", "number"], [0.01, 0.5, 0.01, None, 0.5]
    table = pd.DataFrame({"kind": kinds, "q_value": q, "p_value": q})
    assert for_readers(table).index.tolist() == [2, 0, 1, 4, 3]
