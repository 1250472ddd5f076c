"""The targets of `.ci/fuzz`. Any input must be read, or refused with an InputError."""

import json
import logging
import sys
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fastdbe"]):
    from fastdbe import Corpus, InputError
    from fastdbe.corpus import period_labels, tokenize
    from fastdbe.corpus.readers import delimited, jsonfiles, jsonlines, lines, opening

SEEDS = {
    "text": [
        '<p>L’été <a href="x">b</a> &amp;amp; &#x41; &lt;br&gt;</p><!-- c --> [a](b) [b]c[/b]',
        'govern-\nment a¬ b a\xad\nb Bürger:innen f*ck col·lecció צה"ל u/name :D o_O x.com a@b.org',
        r"(202) 555-0173 DE89 3704 0044 2020-03-15 10:30 1,000 a\nb \xe2\x80\x99 \u00e9 #a http://t",
    ],
    "dates": [
        "Tue Oct 23 20:19:24 +0000 2018|5 сентября 2020, 15:34|2020年9月5日|44 BC|2018-W43",
        "13/02/18|01.02.2018|20181023T201924Z|1540325964000|43396|2018-10-23 8:19 PM EST",
        "pre-covid|wave 2|late 2019|March",
        "[ca. 1852?]|1850s|18--|1901-02|1999-00|Winter 1850/51|1-3 March 2020|1852-00-00|19th c.",
    ],
    "csv": [
        'Title\ntime,text,author\n2020,"a ""b""\nc",x\n2021,d,y\r\n2021,"e,f",z\n2022,g,\n',
        'text\tdate\n"a\t2020-01-01\nb"\t2020-01-02\nc\t2020-01-03\nd\t2020-01-04\n',
    ],
    "json": [
        '{"data":[{"id":"2","author_id":"1","created_at":"2021","text":"RT @a: b…",'
        '"referenced_tweets":[{"type":"retweeted","id":"1"}]}],'
        '"includes":{"users":[{"id":"1"}],"tweets":[{"id":"1","text":"b c"}]}}',
        '{"messages":[{"type":"m","date":"2020","text":["a",{"text":"b"}]},{"photo":"p"}]}',
        '{"data":{"children":[{"data":{"body":"a","created_utc":1e9,"title":"t","selftext":"s",'
        '"replies":{"data":{"children":[]}}}}]}}',
        '{"time":1,"text":"a","full_text":["b"],"user":{"id":1},"retweeted_status":{"text":"c"}}',
        '{"time":2020,"text":"a\\n\\ud83d"}\n{"time":2e3,"text":"b","c":{"d":[1,{"e":null}]}}\n',
        '{"columns":["time","text"],"data":[[2020,"a"]]}\n{"time":[2020],"text":[["a"]]}',
    ],
    "tei": [
        '<TEI><teiHeader><titleStmt><author>A</author></titleStmt><sourceDesc><date from="1850" '
        'to="1851"/></sourceDesc></teiHeader><text><front><docDate>1850</docDate></front><body>'
        '<div type="chapter"><head>h</head><p>a-<lb break="no"/><choice><sic>b</sic><corr>'
        '<w lemma="c" join="right">c<w lemma="d"/></w></corr></choice><![CDATA[&]]>&#233;</p>'
        "</div></body></text></TEI>",
        '<teiCorpus><listPerson><person xml:id="a"><affiliation ref="#p" from="1850"/></person>'
        '</listPerson><listOrg><org xml:id="p" role="party"/></listOrg><TEI><text><group><text>'
        '<body><u who="#a"><seg>a</seg></u><sp><speaker>b</speaker>c<include href="x"/></sp>'
        "</body></text></group></text></TEI></teiCorpus>",
    ],
    "xml": [
        '<!DOCTYPE r [<!ENTITY e "x">]><r year="1850"><p n="1"><date>1850</date><body>a <i>b</i>&e;'
        "</body></p><p>c<p>d</p></p></r>",
    ],
    "conllu": [
        "# newdoc id = a\n# date = 1850\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n1\tde\tde\n"
        "2\tle\tle\n2.1\tx\tx\n\n# speaker = b\n1\ta\ta|b\n",
    ],
    "vrt": [
        '<!-- #vrt positional-attributes: word lemma -->\n<text datefrom="1850" dateto="1850">'
        "\n<s>\nmills\tmill-n\n<g/>\n&amp;\t_\n</s>\n@@1\tx\n<p>\tx\n</text>\n",
    ],
}
FIELDS = """
    text time full_text created_at body title selftext content data children includes users tweets
    id author_id author user referenced_tweets retweeted_status extended_tweet reblog type kind
    replies columns tweet forwarded_from repost_of sender_name timestamp_ms photo 0 1
""".split()  # noqa: SIM905
ELEMENTS = (
    """
    p, div, div type="chapter", head, sp, u who="#a", speaker, seg, s, lb, lb break="no", pb, note,
    choice, sic, corr, w lemma="x", w join="right", pc join="left", stage, floatingText, body, text,
    group, front, teiHeader, include href="x"
""".replace("\n   ", "")
    .strip()
    .split(", ")
)
LEAVES = [None, True, 1, 2020, "2020", "", "a b", "RT @a: b…", "retweeted", "Listing", "[deleted]"]


def _value(numbers, depth):
    """Valid JSON of any shape with the platforms' fields, which changed bytes would seldom give."""
    kind, number = next(numbers, 0) % 4 if depth < 5 else 0, next(numbers, 0)
    if kind < 2:
        return LEAVES[number % len(LEAVES)]
    if kind == 2:
        return [_value(numbers, depth + 1) for _ in range(number % 3)]
    record = {"text": "a b", "time": 2020} if number & 8 else {}
    for _ in range(number % 4):
        record[FIELDS[next(numbers, 0) % len(FIELDS)]] = _value(numbers, depth + 1)
    return record


def records(data):
    numbers = iter(data)
    table(
        Path("input.json"), json.dumps([_value(chain([3], numbers), 0) for _ in range(2)]).encode()
    )


def text(data):
    assert all(tokenize(data.decode(errors="replace")))


def dates(data):
    values = data.decode(errors="replace").split("|")
    with suppress(InputError):
        assert len(period_labels(values, "week")) == len(values)
    with suppress(InputError):
        Corpus.build({"text": ["a"] * len(values), "time": values}, period=None, min_count=1)


def tags(data):
    """Well-formed TEI of any shape, which changed bytes would seldom give."""
    parts, opened = [], ["TEI", "text", "body"]
    for byte in data:
        if byte < 128:
            opened.append(name := ELEMENTS[byte % len(ELEMENTS)])
            parts.append(f"<{name}>")
        elif byte < 200 and len(opened) > 3:
            parts.append(f"</{opened.pop().split()[0]}>")
        else:
            parts.append(["a", " ", "é-", "\xad", " b "][byte % 5])
    parts += [f"</{name.split()[0]}>" for name in opened[::-1]]
    annotated(Path("a_1850.xml"), f"<TEI><text><body>{''.join(parts)}".encode())


def annotated(path, data, **options):
    """Marking the lemmas changes no text."""
    texts = [table(path, data, lemmas=own, **options) for own in (None, True)]
    if all(texts) and not set(data) & {0, 1, 2, 3, 4}:
        plain, marked = ("".join("".join(own).split()) for own in texts)
        assert plain == marked or "\xad" in plain + marked, texts


def table(path, data, **options):
    path.write_bytes(data)
    with suppress(InputError):
        corpus = Corpus.build(path, min_count=1, threads=1, phrases=["a b"], **options)
        texts = list(corpus.iter_texts())
        assert len(texts) == len(corpus)
        return texts


if __name__ == "__main__":
    name = sys.argv[1]
    for number, seed in enumerate(SEEDS.get(name, ())):
        Path(name, str(number)).write_text(seed)
    logging.disable()
    delimited.HEAD_ROWS = 3  # so that short inputs reach the native splitter
    opening._BLOCK, jsonfiles._BLOCK, jsonfiles._LARGE_SIZE = 97, 50, 60  # and cross blocks
    jsonlines._BLOCK, lines._FIRST_BLOCK, lines.BATCH_BYTES = 200, 60, 90
    targets = {"text": text, "dates": dates, "records": records, "tags": tags}
    targets |= {kind: partial(table, Path(f"input.{kind}")) for kind in ("csv", "json")}
    targets |= {
        kind: partial(annotated, Path(f"a_1850.{kind}")) for kind in ("tei", "conllu", "vrt")
    }
    targets["xml"] = partial(table, Path("a_1850.xml"), record="p")
    atheris.Setup(sys.argv, lambda data: targets[name](data) and None)
    atheris.Fuzz()
