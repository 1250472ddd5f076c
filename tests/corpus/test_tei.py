"""TEI and other XML, as they are distributed."""

import gzip

import pytest

from fastdbe import InputError
from fastdbe.corpus.readers import opening

NS = 'xmlns="http://www.tei-c.org/ns/1.0"'
XI = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{}"/>'
SOURCE = "<bibl><date>1850</date></bibl>"


def tei(body="<p>a mill</p>", source=SOURCE, author="Ann Lee", more="", text=None, root=NS):
    return (
        f"<TEI {root}><teiHeader><fileDesc><titleStmt><title>A Tale</title>"
        f"{author and f'<author>{author}</author>'}</titleStmt><publicationStmt>"
        '<date when="2021-04-09"/><p>licence</p></publicationStmt>'
        f"<sourceDesc>{source}</sourceDesc></fileDesc></teiHeader>{more}"
        f"<text>{text or f'<front><p>preface</p></front><body>{body}</body>'}"
        "<back><p>index</p></back></text></TEI>"
    )


@pytest.mark.parametrize(
    "inside",
    [
        "the <choice><sic>rivre</sic><corr>river</corr></choice> ran",
        "the <choice>\n<reg>river</reg>\n<orig>riuer</orig>\n</choice> ran",
        "the ri<choice> <abbr>v.</abbr> <expan>v<ex>er</ex></expan> </choice> ran",
        "the <choice><unclear>river</unclear><unclear>rover</unclear></choice> ran",
        "the <app><rdg>brook</rdg><lem>river</lem><rdg>sea</rdg></app> ran",
        "the <subst><del>brook</del><add>river</add></subst> ran",
        '<seg rend="decorInit">T</seg>he <hi>riv</hi>er<note>a <p>gloss</p></note> ran',
        'the ri\xad\n <lb break="no"/>\n<fw>ver</fw><pb/>\nver ran',
        'the ri-<lb break="no"/>ver<lb/>ran',
        "the ri-<lb/>\n<fw>ver</fw><lb/><pb/>\nver ran",
        'the ri<g ref="char:EOLhyphen"/>ver <gap><desc>blot</desc></gap> ran',
        "<l>the</l><l>river</l><stage>aside</stage>ran",
        "<w>the</w><w>river</w><pc>,</pc><w>ran</w>",
        "th&#101; <!-- <p>old</p> --><![CDATA[river &]]> <?pi > x?>r&#x61;n",
        '<ref n="a > b">the</ref> river <figure><figDesc>a map</figDesc></figure>ran',
    ],
)
def test_only_one_reading_of_the_body_is_text(write, read, inside, monkeypatch):
    path = write("a.xml", tei(f"<p>{inside}</p>"))
    assert read(path).said == ["the river ran"]
    monkeypatch.setattr(opening, "_BLOCK", 7)
    assert read(path).said == ["the river ran"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("<div><p>a</p></div><div><p>b</p></div>", ["a", "b"]),
        ("<p>a</p><div1><div2><p>b</p></div2><p>c</p></div1>", ["a", "b", "c"]),
        ('<div><head>I</head><div type="chapter"><div>a</div><div>b</div></div></div>', ["i a b"]),
        ("<div>a<floatingText><body><div>b</div></body></floatingText>c</div>", ["a b c"]),
        ("<head>Act</head><lg>a</lg><sp><speaker>X</speaker>b</sp><sp>c</sp>", ["act a", "b", "c"]),
        (
            "<div><head>Act</head><u><seg>a</seg><seg>b</seg></u><trailer>End</trailer></div>",
            ["a b"],
        ),
        ("<head>a</head>", ["a"]),
    ],
)
def test_documents_are_speeches_or_chapters(write, read, body, said):
    assert read(write("a.xml", tei(body))).said == said


@pytest.mark.parametrize(
    "parts",
    [
        {"source": '<bibl><date>1875</date></bibl><bibl><date when="1850-03"/></bibl>'},
        {"source": '<bibl type="digitalSource"><date>1701</date></bibl>' + SOURCE},
        {"source": "<bibl><author>Lee, <date>1801-1880</date></author><date>[1850?]</date></bibl>"},
        {"source": "<biblFull><date>M. D. CCCL [1850]</date></biblFull>"},
        {
            "source": '<bibl type="digitalSource"><bibl type="originalSource">'
            "<date>1850</date></bibl></bibl>"
        },
        {"source": '<msDesc><origDate notBefore="1850-02" notAfter="1850-05"/></msDesc>'},
        {
            "source": "<bibl><date>1971</date></bibl>",
            "more": '<standOff><listEvent><event type="print" when="1852"/>'
            '<event type="written" notBefore="1848" notAfter="1850"/></listEvent></standOff>',
        },
        {"source": "", "text": "<front><docDate>1850.</docDate></front><body>a</body>"},
    ],
)
def test_the_date_is_the_works_earliest(write, read, parts):
    assert read(write("tale_1999.xml", tei(**parts))).periods == ["1850"]


def test_without_a_date_the_name_or_a_sheet_gives_it(write, read):
    undated = tei(source='<bibl type="digitalSource"><date>2015</date></bibl>')
    assert read(write("tale_1850.TEI-P5.xml", undated)).periods == ["1850"]
    path = write("ENG18512_Lee.xml", undated)
    assert read(path, filename="ENG{time}{n}_{author}.xml").periods == ["1851"]
    assert read(path, metadata={"name": ["ENG18512_Lee"], "year": [1852]}).periods == ["1852"]
    with pytest.raises(InputError, match="no date of their work, such as ENG18512_Lee"):
        read(path)


@pytest.mark.parametrize(
    "save",
    [
        lambda xml: xml.replace(NS, "").encode(),
        lambda xml: (
            xml.replace("<", "<t:").replace("<t:/", "</t:").replace("xmlns", "xmlns:t").encode()
        ),
        lambda xml: xml.replace(f"TEI {NS}", "TEI.2").replace("/TEI", "/TEI.2").encode(),
        lambda xml: f'\r\n<?xml version="1.0"?>\r\n{xml}'.encode("utf-8-sig"),
        lambda xml: f'<?xml version="1.0" encoding="UTF-16"?>{xml}'.encode("utf-16"),
        lambda xml: f"<?xml version='1.0' encoding='ISO-8859-1'?>{xml}".encode("latin-1"),
        lambda xml: ('<!DOCTYPE TEI SYSTEM "tei.dtd">' + xml.replace("é", "&eacute;")).encode(),
    ],
)
def test_however_it_is_saved(write, read, save):
    data = save(tei("<p>café</p>", author="Zoé &amp; Co"))
    for path in (write("a.xml", data), write("a.tei.gz", gzip.compress(data))):
        corpus = read(path)
        assert (corpus.said, corpus.periods) == (["café"], ["1850"])
        assert corpus.column("author").tolist() == ["Zoé & Co"]


def test_a_plays_author_is_its_writer(write, tmp_path, read):
    cast = '<listPerson><person xml:id="p0" sex="F"><persName>Nora</persName></person></listPerson>'
    speeches = "".join(f'<sp who="#p{n}"><p>a</p></sp>' for n in range(8))
    body = f"<div><head>Act I</head>{speeches}<sp><speaker>Maid:</speaker>b</sp></div>"
    for name in ("Ann", "Bo"):
        author = (
            f"<persName><forename>{name}</forename><surname>Lee</surname></persName><idno>Q1</idno>"
        )
        write(f"{name}.xml", tei(body, author=author, more=cast))
    corpus = read(tmp_path)
    assert corpus.codes(corpus.author)[1] == ["Ann Lee", "Bo Lee"]
    assert corpus.column("speaker")[[0, 1, 8]].tolist() == ["Nora", "p1", "Maid"]
    assert [corpus.column(name)[0] for name in ("title", "head", "sex")] == ["A Tale", "Act I", "F"]
    assert read(tmp_path / "Ann.xml").author == "author"


def test_a_journals_articles_have_their_own_authors(write, read):
    article = "<text><front><titlePart>{}</titlePart>{}</front>"
    article += "<body><div>a</div><div>b</div></body></text>"
    first = article.format(
        "Steam", '<titlePart type="sub">By <persName role="author">Ann</persName></titlePart>'
    )
    text = f"<group><text><group>{first}{article.format('Iron', '')}</group></text></group>"
    corpus = read(write("a.xml", tei(text=text, author="")))
    assert corpus.said == ["a b"] * 2
    assert corpus.column("author").tolist() == ["Ann", None]
    assert corpus.column("text.title").tolist() == ["Steam", "Iron"]


@pytest.fixture
def parliament(write, tmp_path):
    member = '<affiliation role="member" ref="#{}" {}/>'
    moved = member.format("L", 'from="2010" to="2018-06"') + member.format("G", 'from="2018-07-01"')
    write(
        "P-listPerson.xml",
        f'<listPerson {NS}><person xml:id="AnnLee"><persName><forename>Ann</forename>'
        f'<surname>Lee</surname></persName><sex value="F"/>{member.format("H", "")}{moved}</person>'
        '<person xml:id="Bo"><persName>Bo</persName></person></listPerson>',
    )
    party = '<org xml:id="{}" role="{}"><orgName full="yes">{}</orgName>'
    party += '<orgName full="abb">{}</orgName></org>'
    orgs = [("H", "parliament", "House", "HC"), ("L", "politicalParty", "Labour", "LAB")]
    orgs += [("G", "politicalParty", "Green", "GRN")]
    write("P-listOrg.xml", f"<listOrg {NS}>{''.join(party.format(*org) for org in orgs)}</listOrg>")
    for kind, word in (("", "mills"), (".ana", '<w lemma="mill">mills</w>')):
        sittings = [f"{year}/P_{year}{kind}.xml" for year in (2017, 2019)]
        for name in sittings:
            body = f'<div><head>Mills</head><u who="#AnnLee">{word}</u><note>noise</note>'
            body += f'<u who="#Bo">{word}</u></div>'
            source = f'<bibl><date when="{name[:4]}-09-07"/></bibl>'
            write(name, tei(body, source, "", root=f'{NS} xml:id="{name[5:-4]}"'))
        lists = XI.format("P-listOrg.xml") + XI.format("P-listPerson.xml")
        write(
            f"P{kind}.xml",
            f'<teiCorpus {NS} xml:id="P{kind}"><teiHeader><particDesc>{lists}</particDesc>'
            f"</teiHeader>{''.join(map(XI.format, sittings))}</teiCorpus>",
        )
    write("2017/P_2017-meta.tsv", "ID\tDate\nu1\t2017\n")
    return tmp_path


@pytest.mark.parametrize("source", ["", "P.xml", "P.ana.xml", "20*", "*/*.ana.xml", "**/*.xml"])
def test_a_parliament_has_its_speakers_and_their_parties_of_the_day(parliament, read, source):
    corpus = read(parliament / source)
    assert (corpus.said, corpus.labels) == (["mills"] * 4, ["2017", "2017", "2019", "2019"])
    assert corpus.column(corpus.author).tolist() == ["AnnLee", "Bo"] * 2
    assert corpus.column("party").tolist() == ["LAB", None, "GRN", None]
    assert (corpus.column("speaker")[0], corpus.column("party_name")[0]) == ("Ann Lee", "Labour")


def test_lemmas_choose_the_annotated_files(parliament, read):
    assert read(parliament, lemmas=True).said == ["mill"] * 4
    assert read(parliament, record="u", lemmas=True).column("party")[2] == "GRN"


def test_tokens_are_spaced_as_they_join_and_contractions_have_their_parts(write, read):
    words = '<w>du<w lemma="de"/><w lemma="le"/></w>\n<w lemma="moulin" join="right">moulins</w>\n'
    words += '<pc>,</pc>\n<w lemma="know|knowing">knowing</w>\n<pc join="left">.</pc> so'
    corpus = read(write("a.xml", tei(f"<p>{words}</p>")), lemmas=True)
    assert (corpus.texts([0]), corpus.said) == (
        ["du moulins, knowing. so"],
        ["de le moulin know so"],
    )


def test_nothing_outside_the_file_is_read(write, read):
    secret, dtd = write("secret.xml", "<p>secret</p>"), write("in/a.dtd", "<!broken")
    entities = (
        f'<!ENTITY x SYSTEM "{secret.as_uri()}"><!ENTITY y "inner"><!ENTITY % z SYSTEM "{dtd}">%z;'
    )
    includes = "".join(
        map(XI.format, ("../secret.xml", secret, secret.as_uri(), "link.xml", "a.xml"))
    )
    body = f"<p>a &x; &y; b{includes}</p>{XI.format('part.xml')}"
    path = write("in/a.xml", f'<!DOCTYPE TEI SYSTEM "{dtd}" [{entities}]>{tei(body)}')
    write("in/part.xml", "<div><p>c</p></div>")
    (path.parent / "link.xml").symlink_to(secret)
    corpus = read(path)
    assert (corpus.said, corpus.skipped) == (
        ["a b", "c"],
        {"an include that cannot be followed": 4},
    )
    assert read(path, record="p").said == ["a b"]
    other = write(
        "b_1850.xml", f'<!DOCTYPE r SYSTEM "{dtd}" [{entities}]><r><d>a &x; &y; b</d></r>'
    )
    assert read(other, record="d").said == ["a b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tei()[:-20], "not well-formed"),
        (tei("<p>a & b</p>"), "not well-formed.*line 1"),
        (tei("<p>café</p>").encode("cp1252"), "encoding="),
        (tei("<hi>" * 2000 + "</hi>" * 2000), "depth|deeply"),
        ("<posts><row/><row/></posts>", "not TEI.*record=.*row"),
        ("", "not TEI"),
    ],
)
def test_bad_xml_is_refused(write, read, content, message):
    with pytest.raises(InputError, match=message):
        read(write("a.xml", content))


def test_a_long_body_is_cut_between_paragraphs(write, read):
    corpus = read(write("a.xml", tei(f"<p>{'mill ' * 1000}</p>" * 500)))
    assert (len(corpus), corpus.n_tokens) == (3, 500_000)


@pytest.mark.parametrize(
    ("xml", "options"),
    [
        ('<d date="1850"><p>the <i>m</i>ill</p><p>stood</p></d>', {}),
        ("<d><id>7</id><date>1850</date><author>A</author><p>the mill stood</p></d>", {}),
        ("<d><meta><date>1850</date></meta><title>T</title><body>the mill stood</body></d>", {}),
        ('<day date="1850-03-01"><d time="11:30">the mill<br/>stood</d></day>', {}),
        ('<d Body="&lt;p&gt;the mill stood" CreationDate="1850-03-01T10:00:00"/>', {}),
        (
            '<d><a when="1850"/><x><y>the mill</y><y>stood</y></x></d>',
            {"text": "y", "time": "when"},
        ),
        ('<n:d xmlns:n="urn:n" year="1850" month="3"><n:text>the mill stood</n:text></n:d>', {}),
    ],
)
def test_any_xml_has_a_document_for_each_record(write, read, xml, options):
    corpus = read(write("a_2020.xml", f'<all kind="x">{xml * 3}</all>'), record="d", **options)
    assert (corpus.said, corpus.periods) == (["the mill stood"] * 3, ["1850"])
    assert corpus.column("kind")[2] == "x"


def test_records_take_their_date_from_the_name_of_the_latest_version(write, tmp_path, read):
    day = '<r latest="{}"><speech time="11:30:00"><a n="1"/><b n="2"/>words</speech></r>'
    write("debates2020-05-06a.xml", day.format("no"))
    write("debates2020-05-06b.xml", day.format("yes"))
    corpus = read(tmp_path, record="speech", period="day")
    assert (corpus.labels, corpus.column("b.n")[0]) == (["2020-05-06"], "2")
    with pytest.raises(InputError, match="several columns like 'n'"):
        corpus.column("n")
    with pytest.raises(InputError, match=r"no element 'item'.*speech"):
        read(tmp_path, record="item")


def test_a_name_dates_only_records_of_which_none_has_a_date(write, read):
    xml = '<r><d year="1650">a</d><d year="1651">b</d><d>c</d></r>'
    assert read(write("export_2024.xml", xml), record="d").labels == ["1650", "1651"]


def test_records_in_tei_may_have_their_own_dates(write, read):
    entry = '<div><date when="{}"/><p>a<note>b</note></p></div>'
    path = write("a.xml", tei(entry.format(1801) + entry.format(1802)))
    corpus = read(path, record="div", time="date.when")
    assert (corpus.said, corpus.labels) == (["a", "a"], ["1801", "1802"])
    assert read(path, record="p").column("title").tolist() == ["A Tale"] * 2
