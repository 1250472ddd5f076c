import sys
from types import SimpleNamespace

import pytest

from fastdbe.support import extras, progress
from fastdbe.support.errors import InputError


def test_a_notebook_shows_the_bar_without_ipywidgets(monkeypatch):
    shown = []

    def draw(bar):
        shown.append(bar._repr_mimebundle_(None, None)["text/plain"])

    def display(bar, display_id):
        draw(bar)
        return SimpleNamespace(update=draw)

    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", -1)
    with progress.Progress("Training", 10, show=True) as bar:
        bar.update(5)
        assert "50%" in shown[-1]
        bar.update(10)
    assert "Training" in shown[0] and "100%" in shown[-1]


@pytest.mark.parametrize(("minor", "advice"), [(13, "gensim: pip install"), (14, "3.13 at most")])
def test_the_advice_for_gensim_fits_the_python(monkeypatch, minor, advice):
    monkeypatch.setattr(extras, "sys", SimpleNamespace(version_info=(3, minor, 0)))
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(InputError, match=advice):
        extras.require("gensim.models", "A baseline")
