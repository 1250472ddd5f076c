"""Markup and layout are not words, and neither are phone and id numbers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastdbe.corpus import markup, normalize, tokenize
from fastdbe.corpus.cells import text_array

LINK = '<a href="https://a.example/long"><span class="invisible">https://</span>a.example/long</a>'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"<p>New bridge {LINK} today</p>", "new bridge today"),
        ('<a class="mention">@<span>ann</span></a> nice <a>#<span>view</span></a>', "nice"),
        ("if a < b and c > d, x<y <unk>", "if a b and c d x y unk"),
        ("<style>p {color: red}</style><!-- note --><script>f(x)</script><h1>A</h1>b", "a b"),
        ("<table><tr><td>one<td>two</table><b>B</b>old<wbr>er", "one two bolder"),
        ('<img alt="a > b" src=x.png/>seen<input disabled value=1>', "seen"),
        ("<p>use the <script> tag</p> or <!-- this", "use the script tag or this"),
        ("&lt;p&gt;Fed &amp;amp; &lt;a href=&quot;/x&quot;&gt;read&lt;/a&gt;", "fed read"),
        ('<![CDATA[<sp who="#a"><hi rend="i">Ay</hi><lb/>no</sp>]]>', "ay no"),
        ("see [this](/r/foo/comments/abc123/x) by u/some_user in /r/AskReddit", "see this by in"),
        ('![a cat](img/cat_(1).png "Tom") **bold** _it_ w/o r/w', "a cat bold it w o r w"),
        ("[quote=ann]so[/quote] [b]very[/b] [url=/t/7]far[/url] [sic]", "so very far sic"),
        ("\x1b[1;32mgreen\x1b[0m", "green"),
        ("<@U024BE7LH> hi <:party_blob:1234> there", "hi there"),
        (r"Shut.\n\nStill no\tferry\r\nhttps://t.co/abc\nOpen", "shut still no ferry open"),
        (r"caf\u00e9 it\xe2\x80\x99s https:\/\/t.co\/x don\'t \ud83d", "café it's don't"),
        (r"$\nabla \theta$ \emph{is} in C:\new\table", "nabla theta is in c new table"),
        ("govern-\nment govern-  \r\n  ment GOVERN-\nMENT", "government " * 3),
        ("a¬\nb a¬ b a⸗\nb a=\nb a\xad\nb a\u2010\nb a-<br>b</p>", "ab " * 7),
        ("by Ann-\nThanks 1914-\nish a -\nb p ¬ q", "by ann thanks 1914 ish a b p q"),
        ("Bürger:innen Bürger:Innen Wähler*innen EU:n", "bürger:innen " * 2 + "wähler*innen eu:n"),
        ('col·lecció ami·e·s צה״ל צה"ל ג׳ירפה ինչո՞ւ', 'col·lecció ami·e·s צה״ל צה"ל ג׳ירפה ինչու'),
        ("Update:We a · b fun:D at:vaccines.gov да:нет 2*3", "update we a b fun at да нет 2 3"),
        ("عـــاجل جســر ـــــ ߒߺߺߞߏ", "عاجل جسر ߒߞߏ"),
    ],
)
def test_markup_and_layout(text, words):
    assert tokenize(text) == words.split()
    assert [normalize(word) for word in words.split()] == words.split()


def test_the_corpus_tells_which_hyphens_are_real(read):
    texts = ["the govern-\nment of a well-\nknown co-\nop", "the government is well-known"]
    corpus = read({"text": [*texts, "good news-\nwe won", "we like news"], "time": [1850] * 4})
    assert corpus.said[::2] == ["the government of a well-known coop", "good news-we won"]
    assert corpus.texts([0]) == texts[:1]


def test_a_broken_word_joins_two_lines_of_a_period(write, read):
    path = write("1850.txt", "the govern¬\nment fell\nby Ann-\nThen rose\nan end-")
    assert read(path).said == ["the government fell", "by ann", "then rose", "an end"]


@pytest.mark.parametrize(
    "number",
    [
        *("202-555-0173", "(202) 555-0173", "+1 202 555 0173", "202.555.0173", "555 0173"),
        *("06 12 34 56 78", "+49 (0)30/123456", "+44 20 7946 0958", "202–555–0173", "2025550173"),
        *(
            "٠١٢٣٤٥٦٧٨٩",
            "０９０-１２３４-５６７８",
            "(800) 273-TALK",
            "078-05-1120",
            "192.168.10.254",
        ),
        *("4111 1111 1111 1111", "DE89 3704 0044 0532 0130 00", "QQ123456C", "123.456.789-09"),
        *("123e4567-e89b-12d3-a456-426614174000", "user_4815162", "2025550173@sms.example"),
    ],
)
def test_phone_and_id_numbers_are_no_words(number):
    assert tokenize(f"call {number}, or {number}. Now") == ["call", "or", "now"]


def test_other_numbers_are_words():
    text = (
        "2019-2020 and 1990 1991 or 2020-03-15 10:30 for 1,234,567 in 2020 350 of 1000000 by 9-11"
    )
    assert tokenize(text) == text.split()


PLAIN = """<p>|</p>|<br>|<br />|<span>|</span>|</a>|<a href="a&b" rel="">|<span class="x">|<a>
|<P>|&amp;|&lt;|&#39;|&copy|lt;|&|>|<|]]|a|É| |\n|\r|\xa0|\ufeff|\x00|\x0c"""


@given(st.lists(st.lists(st.sampled_from(PLAIN.split("|")), max_size=7).map("".join), max_size=9))
def test_plain_html_needs_no_parser(texts):
    texts = [f"{text}</p>" for text in texts]
    shown = markup._from_all_html(text_array(texts)).to_pylist()
    assert shown == [markup._from_html(text) for text in texts]
