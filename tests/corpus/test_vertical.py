"""One token a line: CoNLL-U, VRT, and word/lemma/tag."""

import pytest

from fastdbe import InputError
from fastdbe.corpus.readers import opening

PAIRS = [("The", "the"), ("mills", "mill"), ("stood", "stand"), ("there", "there"), (".", ".")]


def lines(shape):
    rows = (shape.format(n=n, w=w, l=lemma) for n, (w, lemma) in enumerate(PAIRS, 1))
    return "".join(row.replace(" ", "\t") + "\n" for row in rows)


def conll(*rows):
    cells = [[*row.split(), "_"][:4] for row in rows]
    return "".join("\t".join([*c[:3], *"______", c[3]]) + "\n" for c in cells) + "\n"


CONLL = lines("{n} {w} {l} X _ _ 0 root _ _") + "\n"
DECLARED = "<!-- #vrt positional-attributes: ref word pos lemma -->\n"
FILES = [
    (
        "a.conllu",
        f"# newdoc id = d\n# meta::dateCollected = 2019\n# meta::dateCreated = 1850-03-01\n{CONLL}",
    ),
    ("a.conllu", f"# year = 1850\n# newdoc\n# text = other words\n{CONLL}"),
    ("a_1850.txt", f"# newdoc id = d\n{CONLL}"),
    (
        "a.vrt",
        f'{DECLARED}<text datefrom="18500101" dateto="18501231">\n'
        f"{lines('{n} {w} X {l}')}</text>\n",
    ),
    (
        "a.vrt",
        f'<corpus year="1850">\n<text>\n<s>\n{lines("{w} NN |{l}|")}</s>\n</text>\n</corpus>\n',
    ),
    (
        "a.vert",
        f'<note n="x"/>\n<speech date="1850-03-01">\n<name>\n'
        f"{lines('{w} {w} {l} X the')}</name>\n</speech>\n",
    ),
    ("a.vert", f"<doc year=1850>\n{lines('{w} NN {l}-n')}</doc>\n"),
    ("fic_1850_7.txt", f"@@7\t@@7\tfo\n{lines('{w} {l} nn')}<p>\t<p>\tnull\n@\t@\tii\n"),
    ("wlp_1850.txt", f"7\t1\t@@7\t\t\n{lines('7 {n} {w} {l} nn')}"),
]


@pytest.mark.parametrize(("name", "content"), FILES)
def test_words_lemmas_and_dates(write, read, name, content, monkeypatch):
    windows = (content * 2).replace("\n", "\r\n")
    for saved in (content * 2, windows.encode("utf-8-sig"), windows.encode("utf-16")):
        corpus = read(path := write(name, saved))
        assert (corpus.said, corpus.periods) == (["the mills stood there"] * 2, ["1850"])
    monkeypatch.setattr(opening, "_BLOCK", 10)
    corpus = read(path, lemmas=True)
    assert corpus.said == ["the mill stand there"] * 2
    assert corpus.texts([0])[0].startswith("The mills stood there .")


def test_columns_are_named_by_a_header_or_by_names(write, read):
    path = write("a_1850.tsv", "tag\tlemma\tword\n" + lines("X {l} {w}"))
    assert read(path, lemmas=True).said == ["the mill stand there"]
    path = write("a_1850.txt", lines("X {l} {w}"))
    assert read(path, names=["tag", "lemma", "word"]).said == ["the mills stood there"]
    path = write("a_1850.txt", lines("{w} NN"))
    assert read(path).said == ["the mills stood there"]
    with pytest.raises(InputError, match="has none"):
        read(path, lemmas=True)


def test_contractions_empty_nodes_and_spacing(write, read):
    rows = ["1 L' le SpaceAfter=No", "2 eau eau", "3-4 du _", "3 de de", "4 le le", "4.1 x x"]
    rows += ["5 moulin _ SpaceAfter=No", "6 , ,", "7 can can SpaceAfter=No", "8 not not"]
    path = write("a_1850.conllu", conll(*rows))
    assert read(path).texts([0]) == ["L'eau du moulin, cannot"]
    corpus = read(path, lemmas=True)
    assert (corpus.said, corpus.texts([0])) == (
        ["le eau de le moulin can not"],
        ["L'eau du moulin, cannot"],
    )
    assert corpus.forms("le") == (("le", "du", "l'"),)
    chinese = conll("1 山下 山下 SpaceAfter=No", "2 有 有 SpaceAfter=No", "3 清水 清水")
    assert read(write("a_1850.conllu", chinese)).said == ["山下 有 清水"]


def test_attributes_are_columns(write, read):
    speech = '<sp who="{}" id="s">\nAT&amp;T\n<g/>\n,\n</sp>\n'
    text = '<text id="t" title="Q &amp; A" date="1850">\n'
    text += f"{speech.format('a')}{speech.format('b')}</text>\n"
    corpus = read(path := write("a.vrt", text))
    assert corpus.texts([0, 1]) == ["AT&T,"] * 2
    assert [corpus.column(n)[1] for n in ("who", "id", "text.id", "title")] == [
        "b",
        "s",
        "t",
        "Q & A",
    ]
    assert len(read(path, record="text")) == 1


def test_where_documents_of_conllu_begin(write, read):
    dated = "".join(f"# sent_id = 1\n# date = {year}\n{CONLL}" for year in (1850, 1850, 1851))
    assert read(write("a.conllu", dated)).sizes.tolist() == [8, 4]
    talk = f"# newdoc id = d\n# speaker = A\n{CONLL}# speaker = B\n{CONLL}"
    assert read(write("a_1850.conllu", talk)).column("speaker").tolist() == [None]
    assert len(read(write("1850.conllu", CONLL * 3))) == 3
    assert len(read(write("a_1850.conllu", CONLL * 3), record="sentence")) == 3


def test_a_sheet_dates_documents_by_their_ids(write, read):
    path = write("a.conllu", "".join(f"# newdoc id = u{n}\n{CONLL}" for n in (1, 2)))
    sheet = write("a-meta.tsv", "Text_ID\tID\tDate\tBody\nt\tu2\t1851\tHouse\nt\tu1\t1850\tHouse\n")
    assert read(path.parent, metadata=sheet).labels == ["1850", "1851"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a_1850.conllu", CONLL + "plain words\n", "line 7: not CoNLL-U"),
        ("a_1850.vrt", "café\n".encode("cp1252"), "encoding="),
        ("a.conllu", CONLL, "no date in their names"),
        ("fic_1819_2011.vrt", "a\n", "1819 or from 2011"),
    ],
)
def test_bad_files_are_refused(write, read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))
