"""The ten probing tasks of Conneau et al. (2018), from raw text, parses or SentEval files."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from fastdbe.corpus import Corpus
from fastdbe.corpus.cells import text_array
from fastdbe.corpus.tokenizer import split_texts, with_phrases
from fastdbe.corpus.vocabulary import is_verbatim
from fastdbe.evaluate.classifier import FEWEST, TRAIN, Task, balance, cap, classify
from fastdbe.evaluate.common import Models, named
from fastdbe.evaluate.parses import Parse, Parses, read_parses, read_text
from fastdbe.support.errors import InputError, check_choice, check_integer
from fastdbe.support.storage import StrPath

log = logging.getLogger(__name__)

# Each task, and the name of its file in SentEval.
PROBES = {
    "SentLen": "sentence_length",
    "WC": "word_content",
    "TreeDepth": "tree_depth",
    "TopConst": "top_constituents",
    "BShift": "bigram_shift",
    "Tense": "past_present",
    "SubjNum": "subj_number",
    "ObjNum": "obj_number",
    "SOMO": "odd_man_out",
    "CoordInv": "coordination_inversion",
}
_LENGTHS = ((5, 8), (9, 12), (13, 16), (17, 20), (21, 25), (26, 28))
_SHORTEST, _LONGEST = _LENGTHS[0][0], _LENGTHS[-1][1]
_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|\n\s*\n")
_FOLDS = 5

Random = np.random.Generator


@dataclass(frozen=True)
class _Example:
    words: list[str]
    label: str
    source: int
    """The sentence that it was made from."""
    group: str | None = None
    """Examples of one group share a fold, so that a classifier cannot learn the word itself."""


def probing(
    models: Models,
    corpus: Corpus | None = None,
    *,
    parses: Parses | None = None,
    senteval: StrPath | Sequence[StrPath] | None = None,
    tasks: Sequence[str] | None = None,
    max_examples: int = 10_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Probe what sums of word vectors know of a sentence. One row for each task and model.

    SentLen, WC and BShift come from `corpus` (by default the model's own, which `seen` then
    shows); the other seven need `parses`. A SentEval file takes the place of its task.
    `table.attrs["skipped"]` says what each missing task needs.

    >>> probing(model, test).task.tolist()[:3]
    ['SentLen', 'WC', 'BShift']
    """
    if corpus is None:
        corpus = getattr(next(iter(named(models).values())), "corpus", None)
    built, skipped = probing_tasks(
        corpus, parses=parses, senteval=senteval, tasks=tasks, max_examples=max_examples, seed=seed
    )
    if not built:
        raise InputError(f"no probing task can be built: {explain(skipped)}")
    if skipped:
        log.info("Probing tasks left out: %s", explain(skipped))
    tables = {name: classify(models, task, seed=seed) for name, task in built.items()}
    table = pd.concat(tables, names=["task"]).reset_index("task").reset_index(drop=True)
    table.attrs["skipped"] = skipped
    return table


def explain(skipped: dict[str, str]) -> str:
    """The reasons for skipping tasks, each said once."""
    by_reason = defaultdict(list)
    for name, reason in skipped.items():
        by_reason[reason].append(name)
    return "; ".join(f"{', '.join(names)}: {reason}" for reason, names in by_reason.items())


def probing_tasks(
    corpus: Corpus | None = None,
    *,
    parses: Parses | None = None,
    senteval: StrPath | Sequence[StrPath] | None = None,
    tasks: Sequence[str] | None = None,
    max_examples: int = 10_000,
    seed: int = 0,
) -> tuple[dict[str, Task], dict[str, str]]:
    """The tasks that the inputs allow, for `classify`, and what each of the others needs."""
    check_integer("max_examples", max_examples, FEWEST)
    given = {} if senteval is None else read_senteval(senteval, max_examples, seed)
    if tasks is None:
        tasks = list(dict.fromkeys([*PROBES, *given]))
    names = [tasks] if isinstance(tasks, str) else list(tasks)
    for name in names:
        check_choice("a probing task", name, {**PROBES, **given})
    trees = [] if parses is None else read_parses(parses)
    # A sentence that occurs twice could fall in two folds.
    trees = list({(tree.bracketed, *tree.words): tree for tree in trees}.values())
    if corpus is None:
        sentences, documents = [tree.words for tree in trees], np.empty(0, int)
    else:
        sentences, documents = _sentences(corpus, 5 * max_examples, np.random.default_rng(seed))
    built, skipped = {}, {}
    for name in names:
        random = np.random.default_rng(seed)
        try:
            if name in given:
                built[name] = given[name]
            elif name in _FROM_TEXT:
                examples = _FROM_TEXT[name](sentences, random)
                built[name] = _task(examples, max_examples, random, corpus, documents)
            elif trees:
                built[name] = _task(_FROM_PARSES[name](trees, random), max_examples, random)
            else:
                skipped[name] = "needs CoNLL-U or bracketed parses, or a SentEval file"
        except InputError as error:
            skipped[name] = str(error)
    return built, skipped


def read_senteval(
    source: StrPath | Sequence[StrPath], max_examples: int = 10_000, seed: int = 0
) -> dict[str, Task]:
    """Read SentEval probing files, or a folder of them, keeping their partitions.

    A line holds a partition (tr, va or te), a label and, last, the words, with tabs between.
    Nothing is tuned, so `va` is left out. Each partition gives at most `max_examples`.
    """
    names = {file: name for name, file in PROBES.items()}
    files = []
    for item in [source] if isinstance(source, str | Path) else source:  # type: ignore[union-attr]
        path = Path(item).expanduser()
        files += sorted(path.glob("*.txt")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{source} holds no SentEval .txt file")
    tasks = {}
    for file in files:
        rows = []
        for number, line in enumerate(read_text(file).split("\n"), 1):
            cells = line.split("\t")
            if line.strip() and (len(cells) < 3 or cells[0] not in ("tr", "va", "te")):
                raise InputError(f"{file}, line {number}: expected tr, va or te, a label and words")
            if cells[0] in ("tr", "te"):
                rows.append(cells)
        kept = cap([row[0] for row in rows], max_examples, np.random.default_rng(seed))
        try:
            tasks[names.get(file.stem, file.stem)] = Task(
                texts=[rows[at][-1].split() for at in kept],
                labels=[rows[at][1] for at in kept],
                folds=np.array([TRAIN if rows[at][0] == "tr" else 0 for at in kept]),
            )
        except InputError as error:
            raise InputError(f"{file} {error}, in both tr and te") from error
    return tasks


def _task(
    examples: list[_Example],
    most: int,
    random: Random,
    corpus: Corpus | None = None,
    documents: np.ndarray | None = None,
) -> Task:
    """Deal the examples into folds. A small task predicts every fold, and a large one just one."""
    examples = [examples[at] for at in random.permutation(len(examples))[:most]]
    groups = [example.group or str(example.source) for example in examples]
    folds = pd.factorize(np.array(groups, object))[0] % _FOLDS
    if len(examples) > 4000:
        folds[folds > 0] = TRAIN
    periods = source = None
    if corpus is not None and documents is not None:
        origins = documents[[example.source for example in examples]]
        periods = [corpus.periods[period] for period in corpus.period_ids[origins]]
        source = corpus.take(np.unique(origins[folds >= 0])) if examples else None
    texts, labels = [example.words for example in examples], [e.label for e in examples]
    return Task(texts=texts, labels=labels, folds=folds, periods=periods, source=source)


def _sentences(corpus: Corpus, most: int, random: Random) -> tuple[list[list[str]], np.ndarray]:
    """Distinct sentences of 5 to 28 words from random documents, and the document of each.

    Text without sentence marks, or from another tokeniser, is cut into runs of those lengths.
    """
    chosen = np.sort(random.permutation(len(corpus))[:most])
    quota, part = -(-most // max(len(chosen), 1)), corpus.take(chosen)
    default = not is_verbatim(corpus.options)
    candidates: list[tuple[int, list[str]]] = []
    raw: list[tuple[int, str]] = []
    for document, text, known in zip(chosen, part.iter_texts(), part.token_lists(), strict=True):
        sentences = _SENTENCE_END.split(text) if default else [text]
        if len(sentences) == 1 and len(known) > 2 * _LONGEST:
            cuts = np.cumsum([0, *random.integers(_SHORTEST, _LONGEST + 1, quota)])
            candidates += [(document, known[start:end]) for start, end in pairwise(cuts)]
        elif default:
            raw += [(document, sentences[at]) for at in random.permutation(len(sentences))[:quota]]
        else:
            candidates.append((document, known))
    split = with_phrases(split_texts(text_array([sentence for _, sentence in raw])), corpus.phrases)
    words = iter(np.array(split.words.to_pylist(), object)[split.ids])
    candidates += [(raw[at][0], list(islice(words, size))) for at, size in enumerate(split.sizes)]
    found = {tuple(text): at for at, text in candidates if _SHORTEST <= len(text) <= _LONGEST}
    return [list(text) for text in found], np.fromiter(found.values(), int, len(found))


def _balanced(examples: list[_Example], random: Random, fewest: int = 10) -> list[_Example]:
    """As many examples of each label, leaving out labels that are too rare to learn."""
    sizes = Counter(example.label for example in examples)
    examples = [example for example in examples if sizes[example.label] >= fewest]
    return [examples[at] for at in balance([example.label for example in examples], random)]


def _sentence_length(sentences: list[list[str]], random: Random) -> list[_Example]:
    examples = [
        _Example(words, f"{least}-{most}", at)
        for at, words in enumerate(sentences)
        for least, most in _LENGTHS
        if least <= len(words) <= most
    ]
    return _balanced(examples, random)


def _word_content(sentences: list[list[str]], random: Random) -> list[_Example]:
    """Which of 100 words of middling frequency the sentence holds, once and without the others."""
    ranked = [word for word, _ in Counter(w for words in sentences for w in words).most_common()]
    middling = ranked[min(500, len(sentences) // 50, len(ranked) // 20) :]
    targets = set([word for word in middling if len(word) >= 4][: min(100, len(ranked) // 10)])
    hits = ([word for word in words if word in targets] for words in sentences)
    examples = [_Example(sentences[at], hit[0], at) for at, hit in enumerate(hits) if len(hit) == 1]
    return _balanced(examples, random)


def _bigram_shift(sentences: list[list[str]], random: Random) -> list[_Example]:
    examples = []
    for at, words in enumerate(sentences):
        place = int(random.integers(1, len(words) - 1)) if len(words) >= _SHORTEST else 0
        if place and words[place] != words[place + 1]:
            shifted = [*words[:place], words[place + 1], words[place], *words[place + 2 :]]
            inverted = random.random() < 0.5
            examples.append(_Example(shifted if inverted else words, "OI"[inverted], at))
    return _balanced(examples, random)


def _one_kind(parses: list[Parse]) -> list[Parse]:
    """The bracketed parses if there are any: their depths and tops are not like dependencies'."""
    return [parse for parse in parses if parse.bracketed] or parses


def _tree_depth(parses: list[Parse], random: Random) -> list[_Example]:
    parses = _one_kind(parses)
    depths = range(5, 13) if parses[0].bracketed else range(2, 8)
    examples = [_Example(p.words, str(p.depth), at) for at, p in enumerate(parses)]
    return _balanced([example for example in examples if int(example.label) in depths], random)


def _top_constituents(parses: list[Parse], random: Random) -> list[_Example]:
    """The 19 commonest sequences and OTHER, none with more examples than the fifth commonest."""
    parses = [parse for parse in _one_kind(parses) if parse.top]
    common = [(top, n) for top, n in Counter(p.top for p in parses).most_common(19) if n >= 10]
    if not common:
        return []
    labels = [str(parse.top) if parse.top in dict(common) else "OTHER" for parse in parses]
    kept = cap(labels, common[:5][-1][1], random)
    return [_Example(parses[at].words, labels[at], at) for at in kept]


def _grammar(fact: str, parses: list[Parse], random: Random) -> list[_Example]:
    examples = [
        _Example(parse.words, found[0], at, found[1].lower())
        for at, parse in enumerate(parses)
        if (found := getattr(parse, fact))
    ]
    # Without a cap, "is" and "was" would be half of the task.
    kept = cap([example.group for example in examples], 10, random)
    return _balanced([examples[at] for at in kept], random)


def _odd_man_out(parses: list[Parse], random: Random) -> list[_Example]:
    """In half the sentences, trade one noun or verb for one of like form from another sentence.

    Trading keeps the frequency of each word, which would otherwise give the label away.
    """
    by_form = defaultdict(list)
    examples = []
    for at, parse in enumerate(parses):
        places = [place for place, tag in enumerate(parse.tags) if tag in ("NOUN", "VERB")]
        if places and len(parse.words) >= _SHORTEST:
            place = places[random.integers(len(places))]
            by_form[parse.forms[place]].append((at, place))
    for picks in by_form.values():
        picks = [picks[at] for at in random.permutation(len(picks))]
        half = len(picks) // 2
        examples += [_Example(parses[at].words, "O", at) for at, _ in picks[half : 2 * half]]
        for turn, (at, place) in enumerate(picks[:half]):
            words, (other, its_place) = list(parses[at].words), picks[(turn + 1) % half]
            words[place] = parses[other].words[its_place]
            if words[place].lower() != parses[at].words[place].lower():
                examples.append(_Example(words, "C", at))
    return _balanced(examples, random)


def _coordination_inversion(parses: list[Parse], random: Random) -> list[_Example]:
    examples = []
    for at, parse in enumerate(parses):
        if parse.clauses:
            # The capital that opens the first clause would mark the inverted sentences.
            words, (first, second) = [word.lower() for word in parse.words], parse.clauses
            inverted = random.random() < 0.5
            if inverted:
                middle = words[second] + words[first.stop : second.start] + words[first]
                words[first.start : second.stop] = middle
            examples.append(_Example(words, "OI"[inverted], at))
    return _balanced(examples, random)


_FROM_TEXT = {"SentLen": _sentence_length, "WC": _word_content, "BShift": _bigram_shift}
_FROM_PARSES: dict[str, Callable[[list[Parse], Random], list[_Example]]] = {
    "TreeDepth": _tree_depth,
    "TopConst": _top_constituents,
    "Tense": partial(_grammar, "tense"),
    "SubjNum": partial(_grammar, "subject"),
    "ObjNum": partial(_grammar, "object"),
    "SOMO": _odd_man_out,
    "CoordInv": _coordination_inversion,
}
