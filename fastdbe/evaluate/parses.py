"""Read CoNLL-U and bracketed parses into the facts that the probing tasks ask about."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastdbe.corpus import normalize
from fastdbe.evaluate import french
from fastdbe.evaluate.trees import Fact, below, kind, tagged
from fastdbe.support.errors import InputError
from fastdbe.support.extras import require
from fastdbe.support.storage import StrPath

_SUFFIXES = {".conllu", ".conll", ".ptb", ".mrg", ".tree", ".trees", ".txt"}
_PENN_CLASSES = {"NNP": "PROPN", "NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}
_PENN_TENSES = {"VBD": "past", "VBP": "present", "VBZ": "present"}
_PENN_NUMBERS = {"NN": "singular", "NNS": "plural"}
_PUNCTUATION = {"PONCT", "PUNC", "PUNCT"}
_UD_VALUES = {"Past": "past", "Imp": "past", "Pres": "present"}
_UD_VALUES |= {"Sing": "singular", "Plur": "plural"}


@dataclass(frozen=True, kw_only=True)
class Parse:
    """One sentence. A fact is None where the sentence does not have it.

    `tags` are coarse parts of speech, and `forms` tell inflections apart too. `depth` and `top`
    come from constituents if `bracketed`, else from dependencies. `clauses` gives the spans of
    two clauses that one conjunction joins.
    """

    words: list[str]
    tags: list[str]
    forms: list[str]
    bracketed: bool
    depth: int
    top: str | None
    tense: Fact | None
    subject: Fact | None
    object: Fact | None
    clauses: tuple[slice, slice] | None


Parses = StrPath | Iterable[StrPath | Parse]


def read_parses(source: Parses) -> list[Parse]:
    """Read CoNLL-U or bracket files (Penn or French Treebank style), or folders of them.

    >>> _ = Path("trees.mrg").write_text("(S (NP (NNS Dogs)) (VP (VBP bark)))")
    >>> [(parse.words, parse.tags, parse.top) for parse in read_parses("trees.mrg")]
    [(['Dogs', 'bark'], ['NOUN', 'VERB'], 'NP VP')]
    """
    parses: list[Parse] = []
    for item in [source] if isinstance(source, str | Path) else source:  # type: ignore[union-attr]
        parses += [item] if isinstance(item, Parse) else _read(Path(item).expanduser())
    return parses


def parts_of_speech(source: Parses) -> dict[str, str]:
    """Each word's most frequent part of speech, by its spelling in the default tokeniser."""
    tags: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for parse in read_parses(source):
        for word, tag in zip(parse.words, parse.tags, strict=True):
            tags[normalize(word)][tag] += 1
    return {word: counts.most_common(1)[0][0] for word, counts in tags.items()}


def read_text(path: Path) -> str:
    """The text of a UTF-8 file that the user named."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from error


def _read(path: Path) -> list[Parse]:
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES)
    parses: list[Parse] = []
    for file in files:
        text = read_text(file)
        if re.search(r"^1\t", text, re.MULTILINE):
            parses += _read_conllu(file, text)
        elif text.lstrip().startswith("("):
            parses += _read_brackets(file, text)
    if not parses:
        raise InputError(f"{path} holds neither CoNLL-U nor bracketed parses")
    return parses


def _read_conllu(file: Path, text: str) -> Iterator[Parse]:
    conllu = require("conllu", "Reading CoNLL-U")
    try:
        for sentence in conllu.parse(text):
            # Ranges of multiword tokens and empty nodes have other ids, and are not words.
            tokens = [token for token in sentence if isinstance(token["id"], int)]
            if tokens:
                yield _from_dependencies(tokens, sentence.to_tree())
    except (conllu.exceptions.ParseException, KeyError) as error:
        raise InputError(f"{file} is not CoNLL-U with dependencies: {error}") from error


def _from_dependencies(tokens: list[Any], root: Any) -> Parse:
    def relation(node: Any) -> str:
        return str(node.token["deprel"]).partition(":")[0]

    def feature(node: Any, name: str) -> str | None:
        return (node.token["feats"] or {}).get(name)

    def dependents(node: Any, *relations: str) -> list[Any]:
        return [child for child in node.children if relation(child) in relations]

    def fact(nodes: list[Any], name: str) -> Fact | None:
        label = _UD_VALUES.get(feature(nodes[0], name) or "") if nodes else None
        return (label, nodes[0].token["form"]) if label else None

    def number(name: str) -> Fact | None:
        nouns = [node for node in dependents(root, name) if node.token["upos"] == "NOUN"]
        # "The cat and the dog" is not singular, though its first noun is.
        return fact([node for node in nouns if not dependents(node, "conj")], "Number")

    def depth(node: Any) -> int:
        return 1 + max(map(depth, node.children), default=0)

    clauses = None
    conjuncts = dependents(root, "conj")
    if len(conjuncts) == 1 and dependents(root, "nsubj") and dependents(conjuncts[0], "nsubj"):
        joints = [node.token["id"] - 1 for node in dependents(conjuncts[0], "cc")]
        if len(joints) == 1:
            end = len(tokens) - (tokens[-1]["upos"] == "PUNCT")
            comma = tokens[joints[0] - 1]["upos"] == "PUNCT"
            clauses = slice(0, joints[0] - comma), slice(joints[0] + 1, end)
    top = sorted([root, *root.children], key=lambda node: node.token["id"])
    verbs = [root, *dependents(root, "aux", "cop")]
    return Parse(
        words=[token["form"] for token in tokens],
        tags=[str(token["upos"]) for token in tokens],
        forms=[f"{token['upos']} {token['feats']}" for token in tokens],
        bracketed=False,
        depth=depth(root),
        top=" ".join(relation(node) for node in top if relation(node) != "punct"),
        tense=fact([node for node in verbs if feature(node, "VerbForm") == "Fin"], "Tense"),
        subject=number("nsubj"),
        object=number("obj"),
        clauses=clauses,
    )


def _read_brackets(file: Path, text: str) -> Iterator[Parse]:
    tree = require("nltk.tree", "Reading bracketed parses").Tree
    try:
        forest = tree.fromstring(f"(FILE {text})")
    except ValueError as error:
        raise InputError(f"{file} has unbalanced brackets: {str(error).splitlines()[0]}") from error
    for root in forest:
        if isinstance(root, str) or not root.leaves():
            raise InputError(f"{file} has text outside its trees, or an empty tree")
        while root.label() in ("", "ROOT", "TOP") and len(root) == 1 and root.height() > 2:
            root = root[0]
        yield _from_constituents(root)


def _from_constituents(root: Any) -> Parse:
    def number(phrase: Any) -> Fact | None:
        if below(phrase, "CC"):
            return None
        nouns = [child for child in phrase if kind(child).startswith("NN")]
        if not nouns:
            return next(map(number, below(phrase, "NP")), None)
        label = _PENN_NUMBERS.get(kind(nouns[-1]))
        return (label, nouns[-1][0]) if label else None

    tense = subject = direct = clauses = None
    kinds = [kind(child) for child in root]
    if kind(root) == "SENT":
        tense, subject, direct = french.main_clause(root)
    elif kind(root) == "S" and "VP" in kinds:
        predicate = root[kinds.index("VP")]
        finite = [child for child in predicate if kind(child) in _PENN_TENSES]
        tense = (_PENN_TENSES[kind(finite[0])], finite[0][0]) if finite else None
        subject = next(map(number, below(root[: kinds.index("VP")], "NP")[-1:]), None)
        while below(predicate, "VP"):
            predicate = below(predicate, "VP")[0]
        # A function label such as NP-PRD or NP-TMP marks a phrase that is no object.
        objects = [node for node in below(predicate, "NP") if node.label() == "NP" and tagged(node)]
        direct = number(objects[-1]) if objects else None
    phrases = [name for name in kinds if name.isalpha() and name not in _PUNCTUATION]
    if phrases == ["S", "CC", "S"]:
        ends = [sum(len(tagged(child)) for child in root[:at]) for at in range(len(root) + 1)]
        first, second = (slice(*ends[at : at + 2]) for at, name in enumerate(kinds) if name == "S")
        clauses = first, second
    forms = [tag for _, tag in tagged(root)]
    return Parse(
        words=[word for word, _ in tagged(root)],
        tags=[french.CLASSES.get(tag) or _penn_class(tag) for tag in forms],
        forms=forms,
        bracketed=True,
        depth=root.height(),
        top=" ".join(phrases) if kind(root).startswith("S") else None,
        tense=tense,
        subject=subject,
        object=direct,
        clauses=clauses,
    )


def _penn_class(tag: str) -> str:
    return _PENN_CLASSES.get(tag[:3]) or _PENN_CLASSES.get(tag[:2], tag)
