import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fastdbe import Corpus, InputError
from fastdbe.corpus import normalize, tokenize


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, World! (Really?)", "hello world really"),
        ("RT @some_one: go #Vote2020 #été now", "rt go now"),
        ("@SenSmith's plan#tag thanks@you", "plan thanks"),
        ("see https://t.co/aB?x=1&y=2 and www.a.de/b or pic.twitter.com/x", "see and or"),
        ("readhttps://t.co/x nowHTTP://A.B https:/… end", "read now end"),
        ("at Vaccines.gov, mail jo.e@mail.house.gov today", "at mail today"),
        ("it ended.Then and/or", "it ended then and or"),
        ("fun :) :-D ;p <3 o_O xD 🎉👍🏽 ❤️ ℹ️ plan: B", "fun plan b"),
        ("you &amp; me &lt;3 &amp;amp; caf&eacute; it&#39;s a&nbsp;b", "you me café it's a b"),
        ("AT&amp;T q&a cats&dogs R&D; x", "at&t q&a cats dogs r&d x"),
        (
            "Don’t can't 'quoted' nation’s workers' o'clock",
            "don't can't quoted nation's workers o'clock",
        ),
        ("L'État qu’il jusqu'à d'aujourd'hui", "l' état qu' il jusqu' à d' aujourd'hui"),
        ("COVID-19 porte\u2011parole a--b x—y - z", "covid-19 porte-parole a b x y z"),
        ("U.S. 3.5% $1,000 10:30 2020.", "u.s 3.5 1,000 10:30 2020"),
        ("quis#2 ne#2 , topic_3", "quis#2 ne#2 topic_3"),
        (
            "a\u00a0b\u202fc\u200bd \u200eleft\u200f hy\u00adphen \u2066@x\u2069y",
            "a b c d left hyphen y",
        ),
        ("e\u0301te\u0301 ÉTÉ ﬁn 𝐁𝐨𝐥𝐝 İzmir", "été été fin bold izmir"),
        ("हिन्दी भाषा। Привет ΟΔΟΣ مَرْحَبًا", "हिन्दी भाषा привет οδος مَرْحَبًا"),
        ('<p>a<br />b <A href="x y">c</a> x<b and y>z', "a b c x b and y z"),
        ("nan null NA None", "nan null na none"),
        ("", ""),
    ],
)
def test_default_tokenizer(text, words):
    assert tokenize(text) == words.split()


@given(st.text("abcXYZ019 \n\t!?()é", max_size=80))
def test_plain_words_match_a_regular_expression(text):
    assume(sum(map(str.isdigit, text)) < 6)  # Six may be an id, which is left out.
    assert tokenize(text) == re.findall(r"\w+", text.lower())


@given(st.lists(st.text() | st.sampled_from(["&", "#", ";", "&#x", "http", "://", ".", "'", "l"])))
def test_any_text_gives_words_that_a_query_finds(pieces):
    assert all(word and normalize(word) == word for word in tokenize("".join(pieces)))


def test_long_words_that_share_a_beginning_stay_apart():
    words = [f"{'x' * size}{number}" for size in (6, 7, 8, 15, 40) for number in range(300)]
    assert tokenize(" ".join(words)) == words


def test_normalize_spells_a_query():
    assert normalize(" E\u0301TAT\u200e ") == "état"


def build(texts, **options):
    return Corpus.build([{"text": text, "time": 2020} for text in texts], min_count=1, **options)


@pytest.mark.parametrize("text", ["我们今天去公园散步，天气非常好。", "วันนี้อากาศดีมากเราไปเดินเล่นกัน"])
def test_unspaced_scripts_ask_for_a_tokenizer(text):
    with pytest.raises(InputError, match="tokenizer="):
        build([text])
    assert set(build([text], tokenizer=list).words) == set(text)


def test_segmented_chinese_and_a_chinese_quotation_are_read():
    assert "天气" in build(["我们 今天 去 公园 天气 好"]).words
    assert "said" in build(["she said 我们今天去公园散步"] + ["plain English words"] * 10).words


def test_lists_of_tokens_are_verbatim():
    corpus = build([["New York", "#Tag", "", None], ["#Tag"]])
    assert list(corpus.token_lists()) == [["New York", "#Tag"], ["#Tag"]]
    assert corpus.options["tokenizer"] == "tokens"
    assert corpus.texts([1]) == ["#Tag"]


def test_strings_and_lists_may_share_a_column():
    corpus = build([["New York"], "Plain Text!"])
    assert list(corpus.token_lists()) == [["New York"], ["plain", "text"]]
    assert corpus.texts([0, 1]) == ["New York", "Plain Text!"]


@pytest.mark.parametrize("tokenizer", [str.lower, lambda text: [1, 2], lambda text: None, "split"])
def test_a_wrong_tokenizer_is_named(tokenizer):
    with pytest.raises(InputError, match="tokenizer must"):
        build(["a b"], tokenizer=tokenizer)
