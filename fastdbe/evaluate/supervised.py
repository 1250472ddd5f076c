"""Classification by distant supervision: the labels come from the documents themselves."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fastdbe.corpus import Corpus
from fastdbe.corpus.vocabulary import is_verbatim
from fastdbe.evaluate.classifier import FEWEST, TRAIN, Task, balance, classify
from fastdbe.evaluate.common import Models, named, own_corpus
from fastdbe.features.mentions import find_mentions
from fastdbe.support.errors import InputError, check_integer

Labeller = Callable[[Corpus], Sequence[str | None] | np.ndarray]

# Arrow runs these two as well, and its regular expressions cannot look around.
_START, _END = "(?:^|[\\s\xa0.,!?…])", "(?:$|[\\s\xa0.,!?…])"
_POSITIVE = re.compile(
    rf"(?:(?:[:;=]-?\)+|{_START}(?:[:;=]-?[DPp\]]|\(-?:|\^_*\^|<3|&lt;3)){_END})"
    "|[😀😁😂🤣😃😄😅😆😉😊😋😍😎😘😗😙😚🙂🤗🤩🥰🥳😇😺😸😻☺❤♥💕💖💗💙💚💛💜🧡👍👏🙌🎉🎊]"
)
_NEGATIVE = re.compile(
    rf"(?:(?:[:=]['’]?-?\(+|{_START}(?:[:=]-?[\[/]|\)-?:|</3|&lt;/3)){_END})"
    "|[😞😟😠😡🤬😢😭😣😖😫😩😔😕🙁☹😒😤😥😰😨😱😓😧😦😿😾🙄🤦🤢🤮💔👎]"
)
# A hashtag runs up to space, punctuation or a symbol; `\w` would end it at a combining mark.
_IN_TAG = r"[^\s!-/:-@\[-^`{-~¡-¿\u2000-\u2bff、。\ufe0f\U0001f000-\U0001faff]"
_HASHTAG = re.compile(rf"[#＃](?<![\w&#/=].)(\d*[^\W\d]{_IN_TAG}*)")
_MENTION = re.compile(r"@(?<!\w.)\w+")
# "RT" comes with the handle of whoever is retweeted.
_RETWEET = re.compile(r"\b[Rr][Tt]\b")
_LINK = re.compile(r"https?://\S+|\bwww\.\S+|\byoutu\.?be\S+")
# Further words of a long document add time, and nothing that its label depends on.
_LONGEST = 1000


def sentiment(models: Models, corpus: Corpus | None = None, **options: Any) -> pd.DataFrame:
    """Tell documents with only positive emoticons or emoji from those with only negative ones.

    As in all four tasks, the classifier is scored on `corpus` and learns from `train=`; without
    that, it learns from four fifths of `corpus`. The default corpus is the model's own, which the
    column `seen` then shows. See `classify` for the table and for `average`.

    >>> sentiment(model, test, train=train)[["classes", "examples"]]
       classes  examples
    0        2       204
    """
    return _study(models, sentiment_task, own_corpus(models, corpus, "sentiment"), **options)


def hashtag(models: Models, corpus: Corpus | None = None, **options: Any) -> pd.DataFrame:
    """Predict which of the `classes=100` commonest hashtags a document had, if it had just one.

    >>> hashtag(model, test, train=train, classes=20)[["classes", "examples"]]
       classes  examples
    0        4       122
    """
    return _study(models, hashtag_task, own_corpus(models, corpus, "hashtag"), **options)


def topic(
    models: Models, corpus: Corpus | None = None, *, column: Any = None, **options: Any
) -> pd.DataFrame:
    """Predict a document's topic: its cell in `column`, or its label in the model's `Topic`.

    >>> topic(model, test, train=train, column="section")[["classes", "examples"]]
       classes  examples
    0        4       320
    """
    corpus = own_corpus(models, corpus, "topic")
    return _study(models, topic_task, corpus, column=find_topics(models, corpus, column), **options)


def conversation(models: Models, corpus: Corpus | None = None, **options: Any) -> pd.DataFrame:
    """Predict whether a document mentioned somebody.

    >>> conversation(model, test, train=train)[["classes", "examples"]]
       classes  examples
    0        2       210
    """
    return _study(models, conversation_task, own_corpus(models, corpus, "conversation"), **options)


def _study(
    models: Models, build: Callable[..., Task], corpus: Corpus, **options: Any
) -> pd.DataFrame:
    scoring = {name: options[name] for name in ("seed", "average") if name in options}
    options.pop("average", None)
    return classify(models, build(corpus, **options), **scoring)


def sentiment_task(corpus: Corpus, **options: Any) -> Task:
    """The balanced task behind `sentiment`."""
    return _task(
        corpus,
        polarities,
        cues=(_POSITIVE, _NEGATIVE),
        needs="documents with positive and with negative emoticons or emoji",
        balanced=True,
        **options,
    )


def hashtag_task(corpus: Corpus, *, classes: int = 100, **options: Any) -> Task:
    """The task behind `hashtag`."""
    train = options.get("train")
    labeller = hashtag_labeller(corpus if train is None else train, classes)
    return _task(corpus, labeller, cues=(_HASHTAG,), needs="documents with hashtags", **options)


def topic_task(corpus: Corpus, *, column: Any, **options: Any) -> Task:
    """The task behind `topic`. Links and hashtags, where topics come from, leave the text."""
    labeller = topic_labeller(column)
    return _task(corpus, labeller, cues=(_LINK, _HASHTAG), needs="documents with topics", **options)


def conversation_task(corpus: Corpus, **options: Any) -> Task:
    """The balanced task behind `conversation`."""

    def mentions(part: Corpus) -> np.ndarray:
        return np.where(np.isin(np.arange(len(part)), find_mentions(part)[0]), "yes", "no")

    return _task(
        corpus,
        mentions,
        cues=(_MENTION, _RETWEET),
        needs="documents with and without @mentions",
        balanced=True,
        **options,
    )


def polarities(corpus: Corpus) -> np.ndarray:
    """The one kind, "positive" or "negative", of each document's emoticons and emoji; else None."""
    labels = np.array([None, "positive", "negative", None], object)
    kinds = [np.empty(0, int)]
    for texts in corpus.text_batches():
        positive, negative = (
            pc.match_substring_regex(texts, cue.pattern).to_numpy(zero_copy_only=False)
            for cue in (_POSITIVE, _NEGATIVE)
        )
        kinds.append(positive + 2 * negative)
    return np.asarray(labels[np.concatenate(kinds)])


def hashtags(text: str) -> list[str]:
    """The hashtags of a text, in lower case and without their sign.

    >>> hashtags("#Vote at https://example.org/#where, quis#2 and #1")
    ['vote']
    """
    marked = "#" in text or "＃" in text
    return [tag.casefold() for tag in _HASHTAG.findall(text)] if marked else []


def hashtag_labeller(corpus: Corpus, classes: int) -> Labeller:
    """Labels a document with the one it has of the hashtags that are commonest in `corpus`."""
    counts = Counter(tag for text in corpus.iter_texts() for tag in hashtags(text))
    common = dict(counts.most_common(check_integer("classes", classes, 2)))

    def label(text: str) -> str | None:
        found = [tag for tag in hashtags(text) if tag in common]
        return found[0] if len(found) == 1 else None

    return lambda part: [label(text) for text in part.iter_texts()]


def topic_labeller(column: Any) -> Labeller:
    """Labels a document by a column, or by a fitted feature."""
    if isinstance(column, str):
        return lambda part: part.column(column)
    return lambda part: np.array([*column.values, None], object)[column.codes(part)]


def find_topics(models: Models, corpus: Corpus, column: Any) -> Any:
    """`column` if given; else a model's `Topic` feature, or a column named like a topic."""
    if column is not None:
        return column
    for model in named(models).values():
        for feature in getattr(model, "features", ()):
            if feature.kind == "topic":
                return feature
    for name in corpus.columns:
        if name.lower() in ("topic", "category"):
            return name
    raise InputError(
        "needs a topic for documents: name its column (column=, or --topic in the CLI), "
        "or train with a Topic feature"
    )


def _task(
    corpus: Corpus,
    labeller: Labeller,
    *,
    cues: Sequence[re.Pattern[str]],
    needs: str,
    balanced: bool = False,
    train: Corpus | None = None,
    max_examples: int = 20_000,
    seed: int = 0,
) -> Task:
    """At most `max_examples` documents to learn from, and half as many to predict."""
    check_integer("max_examples", max_examples, FEWEST)
    random = np.random.default_rng(seed)

    def labelled(part: Corpus, most: int) -> tuple[Corpus, np.ndarray]:
        labels = np.array(labeller(part), object)
        kept = random.permutation(np.flatnonzero(pd.notna(labels) & (part.ends > part.starts)))
        if balanced:
            kept = kept[balance(labels[kept], random)]
        kept = np.sort(kept[:most])
        return part.take(kept), labels[kept]

    if train is None:
        whole, labels = labelled(corpus, max_examples * 5 // 4)
        held = random.permutation(len(whole)) % 5 == 0
        parts = [(whole.take(~held), labels[~held]), (whole.take(held), labels[held])]
    else:
        parts = [labelled(train, max_examples), labelled(corpus, max_examples // 2)]
    (learned, learned_labels), (test, test_labels) = parts
    learned_texts, test_texts = _without_cues(learned, cues), _without_cues(test, cues)
    # A repost of a test document would let the classifier recall its label.
    tested = set(map(tuple, test_texts))
    fresh = [at for at, words in enumerate(learned_texts) if tuple(words) not in tested]
    kinds = min(len(set(learned_labels[fresh])), len(set(test_labels)))
    if len(fresh) < FEWEST or len(test) < FEWEST // 4 or kinds < 2:
        raise InputError(
            f"needs {needs}: at least {FEWEST} to learn from and {FEWEST // 4} others to predict, "
            f"of two or more labels, where there are {len(fresh):,} and {len(test):,}, of {kinds}"
        )
    return Task(
        texts=[learned_texts[at] for at in fresh] + test_texts,
        labels=[*learned_labels[fresh], *test_labels],
        folds=np.repeat([TRAIN, 0], [len(fresh), len(test)]),
        periods=[learned.periods[at] for at in learned.period_ids[fresh]]
        + [test.periods[at] for at in test.period_ids],
        source=test,
    )


def _without_cues(corpus: Corpus, cues: Sequence[re.Pattern[str]]) -> list[list[str]]:
    """Each document's words, less whatever the tokeniser made of the label's cue."""
    if not is_verbatim(corpus.options):
        # It has dropped these whole, but it keeps the 3 of "</3".
        cues = [cue for cue in cues if cue not in (_HASHTAG, _MENTION, _LINK)]
    documents = []
    for text, words in zip(corpus.iter_texts(), corpus.token_lists(), strict=True):
        if found := [match[0].strip().casefold() for cue in cues for match in cue.finditer(text)]:
            pieces = {piece for cue in found for piece in (cue, *re.findall(r"\w+|\S", cue))}
            words = [
                word
                for word in words
                if word.casefold() not in pieces and not any(cue.search(word) for cue in cues)
            ]
        documents.append(words[:_LONGEST])
    return documents
