import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastdbe.rival.edits import one_edit


def edits(word):
    splits = [(word[:i], word[i:]) for i in range(len(word) + 1)]
    added = {a + c + b[n:] for a, b in splits for c in ("", *"abx") for n in (0, 1)}
    return added | {a + b[1::-1] + b[2:] for a, b in splits}


@given(st.lists(st.text("abx", min_size=1, max_size=5), unique=True, min_size=1, max_size=40))
def test_the_pairs_are_those_of_trying_every_edit(words):
    asked = np.arange(0, len(words), 2)
    found = set(zip(*(part.tolist() for part in one_edit(words, asked)), strict=True))
    wanted = {(i, j) for i in asked for j, w in enumerate(words) if i != j and w in edits(words[i])}
    assert found == wanted


def test_other_scripts_and_signs():
    words = ["мир", "міръ", "миръ", "daß", "dass", "!", "?", "4th", "5th", "x" * 99, "x" * 98]
    pairs = {(words[i], words[j]) for i, j in zip(*one_edit(words, np.arange(11)), strict=True)}
    assert {pair for pair in pairs if pair[0] < pair[1]} == {
        ("мир", "миръ"),
        ("миръ", "міръ"),
        ("dass", "daß"),
    }
