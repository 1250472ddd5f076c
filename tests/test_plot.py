import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import fastdbe
from fastdbe import InputError, plot


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    """The lines by label, once the figure has rendered."""
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return {line.get_label(): np.asarray(line.get_ydata(), float) for line in ax.lines}


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def test_word_path_jumps_at_the_change_and_lists_neighbours(posts_model, ax):
    assert plot.word_path(posts_model, "Cloud", k=3, ax=ax) is ax
    first, gap, before, after, last = next(iter(drawn(ax).values()))
    assert np.isnan(gap)
    assert max(first, before) < min(after, last)
    near = posts_model.neighbors("cloud", 2021, k=3)["word"]
    assert "\n".join(near) in [text.get_text() for text in ax.texts]


def test_similarity_is_the_cosine_with_gaps_for_absence(posts_model, ax):
    lines = drawn(plot.similarity(posts_model, "cloud", ["disk", "covid"], ax=ax))
    cloud, disk = posts_model.vectors(2021)[[posts_model.word_index(w) for w in ("cloud", "disk")]]
    assert lines["disk"][-1] == pytest.approx(cosine(cloud, disk), abs=1e-5)
    assert np.isnan(lines["covid"]).tolist() == [True, True, True, False, False]


def test_similarity_compares_models(posts_model, ax):
    models = {"one": posts_model, "other": posts_model}
    assert list(drawn(plot.similarity(models, "cloud", "disk", ax=ax))) == ["one", "other"]


@pytest.mark.parametrize(("other", "column"), [(None, "drift"), ("disk", "similarity")])
def test_trajectory_draws_the_table_and_its_band(posts_model, ax, other, column):
    (line,) = drawn(plot.trajectory(posts_model, "cloud", other, ax=ax)).values()
    np.testing.assert_array_equal(line, posts_model.trajectory("cloud", other)[column])
    band = np.concatenate([path.vertices[:, 1] for path in ax.collections[0].get_paths()])
    assert band.max() == posts_model.trajectory("cloud", other)["high"].max()


def test_trajectory_lists_neighbours_where_the_word_is_measured(posts_model, ax):
    drawn(plot.trajectory(posts_model, "covid", labels=5, ax=ax))
    near = fastdbe.change.period_neighbors(posts_model, "covid")["neighbors"]
    expected = ["2020", "\n".join(near[3]), "2021", "\n".join(near[4])]
    assert [text.get_text() for text in ax.texts] == expected


def test_frequency_tells_an_unused_word_from_an_empty_period(posts_model, ax):
    rates = drawn(plot.frequency(posts_model, "covid", ax=ax))["covid"]
    np.testing.assert_allclose(rates, [0, np.nan, 0, 25_000, 25_000])


def test_communities_each_have_a_line(posts_model, ax):
    lines = drawn(plot.communities(posts_model, "cloud", "disk", ax=ax))
    ids = [posts_model.word_index(word) for word in ("cloud", "disk")]
    assert sorted(lines) == ["L", "R"]
    assert lines["R"][0] == pytest.approx(cosine(*posts_model.vectors(2017, "R")[ids]), abs=1e-5)
    ax.clear()
    moved = drawn(plot.communities(posts_model, "cloud", names="L", ax=ax))["L"]
    assert moved[-1] > moved[0]


def test_points_with_few_uses_do_not_stretch_an_axis(posts_model, ax, monkeypatch):
    figures = {"position": [0, 9, 0.2, 0.4, 0.5], "low": [0, 5, -30, 0.3, 0.4]}
    figures |= {"high": [0.1, 13, 30, 0.5, 0.6], "count": [50, 2, 12, 50, 50]}
    table = pd.DataFrame(figures).assign(word="cloud")
    monkeypatch.setattr(fastdbe.change, "axis", lambda *_, **__: table)
    plot.axis(posts_model, "cloud", "rain", "disk", ax=ax)
    assert np.abs(ax.get_ylim()).max() <= 1
    assert ax.lines[1].get_ydata().tolist() == [9] and ax.lines[1].get_markerfacecolor() == "none"


def test_tsne_has_a_point_for_each_measured_vector(posts_model, ax):
    drawn(plot.tsne(posts_model, ["cloud", "covid", "rain"], ax=ax))
    assert len(ax.collections[1].get_offsets()) == 4 + 2 + 4
    assert ax.texts[0].get_text() == "cloud"


@pytest.mark.parametrize(("name", "column"), [("attention", "weight"), ("importance", "erasure")])
def test_bars_show_each_feature(posts_model, ax, name, column):
    drawn(getattr(plot, name)(posts_model, ax=ax))
    names = [label.get_text() for label in ax.get_yticklabels()]
    expected = getattr(posts_model, name)().set_index("feature")[column][names]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(expected.tolist())


def test_training_curve_makes_its_own_figure(posts_model):
    ax = plot.training_curve(posts_model)
    losses = np.concatenate(list(drawn(ax).values()))
    pyplot.close(ax.figure)
    np.testing.assert_array_equal(losses, posts_model.history["loss"])


def test_labels_are_not_read_as_mathematics(ax):
    words = [r"$\bad{$", "_hidden", "plain"]
    rows = [{"text": words, "time": r"$\worse{$"}] * 9
    model = fastdbe.train(rows, period=None, dim=4, epochs=2, threads=1)
    plot.word_path(model, words[0], ax=ax)
    drawn(plot.frequency(model, words, ax=ax))
    assert len(ax.get_legend().get_texts()) == 3
    for refused in (plot.attention, plot.importance, lambda m: plot.communities(m, "plain")):
        with pytest.raises(InputError, match="this model has no"):
            refused(model)


def test_bad_requests_open_no_figure(posts_model):
    figures = pyplot.get_fignums()
    with pytest.raises(InputError, match="near matches: cloud"):
        plot.word_path(posts_model, "clouds")
    with pytest.raises(InputError, match="more words"):
        plot.tsne(posts_model, "covid")
    with pytest.raises(InputError, match="no column 'y'; it has x"):
        plot.lines(pd.DataFrame({"x": [1]}), x="x", y="y")
    assert pyplot.get_fignums() == figures


def test_groups_each_have_a_line_and_a_band(posts_model, ax):
    asked = "cloud", ["rain", "snow"], ["disk", "code"]
    lines = drawn(plot.axis(posts_model, *asked, group="party", ax=ax))
    table = posts_model.axis(*asked, group="party")
    np.testing.assert_array_equal(lines["R"], table["position"][table["group"] == "R"])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["L", "R"]
    ax.clear()
    assert list(drawn(plot.trajectory(posts_model, "cloud", group="party", ax=ax))) == ["L", "R"]
    with pytest.raises(InputError, match="holds 12 lines"):
        plot.frequency(posts_model, "cloud", group="author", ax=ax)


def test_a_second_polarization_joins_the_first(posts_model, ax):
    plot.polarization(posts_model, "L", "R", ax=ax)
    lines = drawn(plot.polarization(posts_model, "L", "R", words="cloud", ax=ax))
    expected = posts_model.polarization("L", "R", words="cloud")["distance"]
    np.testing.assert_array_equal(lines["cloud"], expected)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["all words", "cloud"]


def test_effects_and_collocates_run_from_the_top(posts_model, ax):
    table = posts_model.changes()
    drawn(plot.effects(table, top=3, ax=ax))
    assert ax.collections[1].get_offsets().tolist()[0] == [table["effect"][0], 2]
    assert ax.get_yticklabels()[0].get_text() == "cloud"
    ax.clear()
    drawn(plot.collocates(posts_model, "cloud", 2017, k=3, ax=ax))
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == posts_model.collocates("cloud", 2017, k=3)["word"].tolist()
