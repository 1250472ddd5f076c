"""How long the report of the tweets takes to write, and to open in headless Chromium.

python -m benchmarks.report [FOLDER]

FOLDER keeps the corpus and the model, so that a second run need not train.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

from playwright.sync_api import sync_playwright

import fastdbe
from benchmarks.data import AUTHORS, TWEETS

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def tweets_model(folder: Path) -> fastdbe.Model:
    if not (folder / "model").exists():
        corpus = fastdbe.Corpus.build(
            TWEETS, author="author", metadata=AUTHORS, path=folder / "corpus"
        )
        model = fastdbe.train(corpus, features=["state", "chamber"], community="party")
        model.changes()
        model.save(folder / "model")
    return fastdbe.load(folder / "model", corpus=folder / "corpus")


def time_browser(path: Path) -> None:
    opening, searching = [], []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page = browser.new_page()
            began = perf_counter()
            page.goto(path.as_uri())
            page.evaluate(PAINTED)
            opened = perf_counter()
            page.fill("#search", "mask")
            page.evaluate(PAINTED)
            opening.append(opened - began)
            searching.append(perf_counter() - opened)
            page.close()
    print(f"open: {median(opening):.2f} s; first search: {median(searching):.2f} s (medians of 5)")


def main(folder: Path) -> None:
    model, path = tweets_model(folder), folder.resolve() / "report.html"
    for attempt in ("first", "second"):
        began = process_time()
        model.report(path)
        print(f"write, {attempt} time: {process_time() - began:.1f} CPU seconds")
    print(f"size: {path.stat().st_size / 1e6:.1f} MB")
    time_browser(path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
