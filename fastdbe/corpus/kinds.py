"""Tell names and numbers from ordinary words."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus import Corpus
from fastdbe.corpus.numerals import find_numbers

TOKENS = 2_000_000  # whose capitals are read
_ARTICLES = re.compile(
    r"d(er|ie|as|e[mns])|(k?ein|[mds]ein|ihr|unser|dies|jen|jed)(e[mnrs]?)?|[aiz]m|zu[mr]|vom|beim|ins",
    re.IGNORECASE,
)
# A German noun has an article among the two words before it at least this often.
ARTICLE_SHARE = 0.2


def word_kinds(corpus: Corpus) -> np.ndarray:
    """For each word, "word", "name" or "number".

    A name is a mention, a hashtag, or a word that has a capital within sentences more often than it
    lacks one. In German, where nouns have one too, it also goes without an article.
    """
    size = -(-len(corpus) * TOKENS // max(corpus.n_tokens, 1))
    part = corpus.take(np.sort(corpus.shuffled[:size]))
    capitals, small = _count_capitals(part)
    pa.default_memory_pool().release_unused()
    numbers, language = find_numbers(corpus.words)
    names, counts = capitals > small, part.count_by(np.zeros(len(part), np.int32), 1)[0]
    if language == "de" or len({"der", "die", "und"}.intersection(corpus.words[:20])) == 3:
        names &= _after_articles(part) + 1 < ARTICLE_SHARE * counts
    if counts @ names > counts.sum() / 2:  # headlines, or all in capitals
        names[:] = False
    words = pa.array(corpus.words)
    names = names & ~_matches(words, r"(?i)^i('\pL+)?$") | _matches(words, r"^[@#][\pL\pN_]")
    return np.array(["word", "name", "number"], object)[np.where(numbers, 2, names)]


def _count_capitals(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """How often each word has a capital after another word, and how often it lacks one."""
    texts = pa.concat_arrays([pa.array([], pa.large_string()), *corpus.text_batches()])
    lists = pc.utf8_split_whitespace(texts)
    coded = lists.flatten().dictionary_encode()
    ids, forms = coded.indices.to_numpy(), coded.dictionary
    opens = _matches(forms, r"[\pL\pN,;]$")[np.roll(ids, 1)] == 0
    opens[lists.offsets.to_numpy()[:-1].clip(max=len(ids) - 1)[: len(ids)]] = True
    inner, anywhere = (np.bincount(part, minlength=len(forms)) for part in (ids[~opens], ids))

    # Punctuation and an elided article (l'Europe) are no part of the word.
    bare = pc.replace_substring(forms, "’", "'")
    for edge in (r"^[^\pL\pN@#]*([dl]')?", r"['-]*([^\pL\pM\pN'-].*)?$"):
        bare = pc.replace_substring_regex(bare, edge, "")
    bare = pc.if_else(pc.match_substring_regex(bare, r"^\pL."), bare, None)
    capital, known = _matches(bare, r"^\p{Lu}"), pa.array(corpus.words, bare.type)
    found = pc.coalesce(pc.index_in(bare, known), pc.index_in(pc.utf8_lower(bare), known))
    words, size = found.fill_null(len(known)).to_numpy(), len(known) + 1
    counts = inner * capital, anywhere * ~capital
    capitals, small = (np.bincount(words, count, size)[:-1] for count in counts)
    return capitals, small


def _matches(strings: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(strings, pattern).fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def _after_articles(corpus: Corpus) -> np.ndarray:
    """How often each word stands one or two places after a German article."""
    lengths = corpus.ends - corpus.starts
    ends = np.cumsum(lengths)
    tokens = corpus.tokens[np.repeat(corpus.ends - ends, lengths) + np.arange(lengths.sum())]
    article = np.array([bool(_ARTICLES.fullmatch(word)) for word in [*corpus.words, ""]])[tokens]
    following = tokens[2:][article[1:-1] | article[:-2]]
    return np.bincount(following[following >= 0], minlength=len(corpus.words))
