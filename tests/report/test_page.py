import html
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import fastdbe
from fastdbe import InputError
from fastdbe.report import numbers, overview
from fastdbe.report.charts import bar_chart, line_chart
from fastdbe.report.quotes import quotation
from fastdbe.report.screen import Screen
from fastdbe.report.words import gather
from fastdbe.usage import find_terms

SMALL = {"dim": 8, "epochs": 2, "subsample": 0, "threads": 1}


def written(model, folder, **options):
    return model.report(folder / "report.html", **options).read_text(encoding="utf-8")


def listed(page):
    return [html.unescape(word) for word in re.findall(r'<th scope="row" data-key="(.*?)">', page)]


def markup(page):
    """The names of all tags and attributes."""
    names = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: names.extend([tag, *dict(attributes)])
    parser.feed(page)
    return names


def test_the_report_has_every_part_and_needs_no_other_file(report):
    page = report.read_text(encoding="utf-8")
    assert listed(page)[0] == "cloud"
    assert re.findall(r'<section id="(\w+)"', page) == [
        "changes",
        "arrivals",
        "groups",
        "communities",
        "corpus",
        "features",
        "settings",
    ]
    for part in (
        'class="band"',
        "changepoint 2020",
        "<mark>cloud</mark>",
        "1 of the periods has no text",
    ):
        assert part in page
    assert not {"src", "link", "img"} & set(markup(page))
    assert all(link.startswith("#") for link in re.findall(r'href="(.*?)"', page))
    assert not re.search(r"\bnan\b", page)


def test_evidence_agrees_with_the_model(posts_model):
    changes = gather(posts_model, Screen(posts_model, []), 1, find_terms(posts_model, "covid"), 2)
    cloud, covid = changes.words
    assert changes.found == (posts_model.changes()["q_value"] < 0.05).sum()
    for row in filter(lambda row: row["count"], cloud.periods):
        assert row["near"] == posts_model.neighbors("cloud", row["period"], 5)["word"].tolist()
    assert [bool(row["near"]) for row in covid.periods] == [False, False, False, True, True]
    for row in cloud.communities:
        near = posts_model.neighbors("cloud", 2021, 5, row["community"])
        assert row["near"] == near["word"].tolist()
    rows = [use["row"] for uses in cloud.examples.values() for use in uses]
    assert rows == posts_model.examples("cloud", k=4)["row"].tolist()
    assert {row[1] for row in changes.others} == set(posts_model.words) - {"cloud", "covid"}


def test_users_text_adds_no_markup(hostile, report):
    page = hostile.path.read_text(encoding="utf-8")
    assert listed(page) == [hostile.word]
    names = markup(page)
    assert set(names) <= set(markup(report.read_text(encoding="utf-8")))
    assert names.count("script") == 2
    assert "{{7*7}}" in page
    assert not {"script", "svg", "img"} & set(markup(hostile.model._repr_html_()))


def test_without_examples_no_document_is_quoted(posts_model, posts, report, tmp_path):
    def quoted(page):
        text = re.sub("</?mark>", "", page)
        return any(document in text for document in posts["text"])

    assert quoted(report.read_text(encoding="utf-8"))
    assert not quoted(written(posts_model, tmp_path, top=2, examples=0))


def test_one_period_and_skipped_rows(posts, tmp_path):
    posts = posts[:200].assign(time=["never", *["2020"] * 199])
    page = written(fastdbe.train(posts, **SMALL), tmp_path, words="rain")
    assert "needs at least two periods" in page
    assert "1 with no usable date" in page
    assert listed(page) == ["rain"]
    assert "Neighbours by period" in page


def test_no_findings_are_called_that(posts, tmp_path):
    steady = posts[posts["time"] < "2020"]
    page = written(fastdbe.train(steady, author="author", **SMALL), tmp_path, top=3)
    assert "No findings" in page
    assert len(listed(page)) == 3
    assert '<tbody class="word" data-found' not in page
    assert 'id="features"' not in page
    assert 'id="communities"' not in page


def test_too_little_evidence_is_not_called_no_change(posts, tmp_path):
    page = written(fastdbe.train(posts[:2], min_count=1, **SMALL), tmp_path)
    assert "No word has enough evidence" in page


def test_hundreds_of_periods(posts, tmp_path):
    years = 1700 + posts["time"].rank(method="first").astype(int) // 8
    model = fastdbe.train(posts.assign(time=years), author="author", **SMALL)
    (word,) = gather(model, Screen(model, []), 0, find_terms(model, "cloud"), 0).words
    assert len(word.periods) <= 8
    assert len(word.trajectory.x_ticks) <= 10
    assert len(written(model, tmp_path, top=1)) < 200_000


@pytest.mark.parametrize("cached", [True, False])
def test_a_loaded_model_reports_what_it_can(posts_model, tmp_path, cached):
    posts_model.changes()
    posts_model.save(tmp_path / "model")
    model = fastdbe.load(tmp_path / "model")
    if not cached:
        model.tables.clear()
    page = written(model, tmp_path, top=1, words=["cloud"])
    assert listed(page) == ["cloud"]
    assert ("no corpus attached" if cached else "model.attach(corpus)") in page
    assert "Mean attention" in page
    assert "Nearest vectors, when last used" in page
    assert "No row was skipped" not in page
    assert ("<bdi>cloud</bdi>" in model._repr_html_()) == cached


def test_held_out_documents_judge_the_features(posts_model):
    part = posts_model.corpus.take(range(100))
    shown = {row["feature"]: row["erasure"] for row in overview.features(posts_model, part)["rows"]}
    assert shown == posts_model.importance(part).set_index("feature")["erasure"].to_dict()


@pytest.mark.parametrize("options", [{"top": -1}, {"words": ["unknown"]}, {"held_out": "a.csv"}])
def test_a_refusal_leaves_the_earlier_report(posts_model, tmp_path, options):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(InputError):
        written(posts_model, tmp_path, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_gap_breaks_the_line_and_its_band():
    values = np.array([0, 0.2, np.nan, 0.5, 0.4])
    chart = line_chart("", list("abcde"), values, (values - 0.1, values + 0.1), (3, 3, 4))
    assert chart.shapes["line"].count("M") == chart.shapes["band"].count("M") == 2
    assert chart.shapes["dots"].count("M") == 4
    assert chart.x_ticks[2][0] < chart.change[0] < chart.x_ticks[3][0]
    assert bar_chart("", ["a"], np.zeros(1)).shapes == {"bars": ""}


def test_a_quotation_keeps_the_word_and_marks_only_it():
    assert quotation("L’État et l'état", "l'") == ["", "L’", "État et ", "l'", "état"]
    assert quotation("#mask masks c++", "mask") == ["#mask masks c++"]
    before, word, after = quotation("left " * 80 + "c++ " + "right " * 80, "c++")
    assert (before[:6], word, after[-7:]) == ("… left", "c++", "right …")


def test_numbers():
    assert [numbers.probability(q) for q in (1e-9, 0.0127, 0.04999, 0.05, 1, None)] == [
        "<0.001",
        "0.013",
        "<0.05",
        "0.050",
        "1.000",
        "–",
    ]
    assert [numbers.compact(n) for n in (0.012345, 999_999, 25_400_000)] == [
        "0.0123",
        "1M",
        "25.4M",
    ]
    assert [numbers.factor(bits) for bits in (-2, 0, 7, np.nan)] == ["×0.25", "×1.0", "×128", "–"]


def test_no_word_of_one_or_two_witnesses_is_shown(posts, tmp_path):
    own = posts[posts["author"].isin(["a1", "a2"])]
    secret = own.assign(text=own["text"].str.replace(r"rain|disk", "secret code", regex=True))
    frame = pd.concat([posts, *[secret] * 3])
    options = {"author": "author", "community": "party", "phrases": ["secret code"]}
    model = fastdbe.train(frame, **options, **SMALL)
    assert "secret code" in set(model.neighbors("rain", 2021, k=20)["word"])
    assert "secret" not in written(model, tmp_path, examples=0, words=["rain", "disk"])
    assert listed(written(model, tmp_path, top=0, words="secret code")) == ["secret code"]
    model.save(tmp_path / "model")
    assert "secret" not in written(fastdbe.load(tmp_path / "model"), tmp_path)


def test_quotes_carry_author_and_date_and_only_findings_a_changepoint(
    posts_model, report, tmp_path
):
    use = posts_model.examples("cloud", 6).iloc[0]
    credit = ", ".join(f"<bdi>{use[name]}</bdi>" for name in ("author", "community", "date"))
    credit = f'{use["row"]} of the source">{credit}</figcaption>'
    assert credit in report.read_text(encoding="utf-8")
    steady = posts_model.changes().query("q_value > 0.05")["word"].iloc[-1]
    assert 'class="change"' not in written(posts_model, tmp_path, top=0, words=steady)


def test_new_words_and_two_groups(posts_model, report, tmp_path):
    arrivals = report.read_text(encoding="utf-8").split('id="arrivals"')[1].split("</section>")[0]
    assert re.findall(r'<th scope="row"><bdi>(\w+)', arrivals)[0] == "covid"
    page = written(posts_model, tmp_path, top=0, column="theme", words="covid")
    _, row = page.split('id="groups"')[1].split("<bdi>covid</bdi></th>")
    computing, weather = (re.search("<bdi>(.*?)<", cell)[1] for cell in row.split('"side"')[1:3])
    assert computing in {
        "server",
        "data",
        "code",
        "disk",
        "backup",
        "login",
        "cache",
        "file",
        "cloud",
    }
    assert weather in {"rain", "storm", "wind", "snow", "thunder", "fog", "hail", "frost"}


def test_the_heading_gives_the_last_year_of_the_data(posts):
    model = fastdbe.train(posts[:200], period=10, **SMALL)
    assert "periods, 2017 to 2021" in overview.facts(model)
    model.corpus = None
    assert "periods, the last from 2020" in overview.facts(model)
