"""The text under markup: HTML, the links of Markdown and Slack, BBCode and backslash escapes."""

import html
import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastdbe.corpus._scan import holding
from fastdbe.corpus.cells import replaced, string_buffers, text_array

_NAME = r"[a-z][a-z\d]*+(?:[:_-][a-z\d]++)*+"
_VALUE = r"""\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)"""
# What follows "<" in a tag. Some attribute must have a value, so that "x<b and y>z" has no tag.
_ATTRIBUTES = rf"(?:\s++{_NAME}(?!\s*=))*+\s++{_NAME}{_VALUE}(?:\s*+{_NAME}(?:{_VALUE})?+)*+"
_TAG = rf"/?{_NAME}(?:{_ATTRIBUTES})?+\s*+/?>|!--|!doctype\s|\?xml\s"
_INLINE = "a|abbr|b|big|cite|code|del|em|font|hi|i|ins|mark|s|small|span|strong|sub|u|wbr"
# A lone <unk> or <laughter> is a word, so a bare tag shows markup only if HTML has its name.
_SURE = (
    rf"/{_NAME}\s*+>|{_NAME}(?:{_ATTRIBUTES}\s*+/?|\s*+/)>|!--|!doctype\s"
    r"|(?:[biup]|br|hr|em|strong|span|div|[ou]l|li|h[1-6]|blockquote|code|pre|su[bp]|t[rdh])>"
)
_IS_HTML = re.compile(f"<(?:{_SURE})", re.IGNORECASE)
_NO_TAG = re.compile(f"<(?!{_TAG})", re.IGNORECASE)
_UNSHOWN = ("script", "style", "template", "iframe", "noscript")
# Shown elements become empty ones, since a parser takes quadratic time over deep nesting.
_INLINE_TAG = re.compile(rf"</?(?:{_INLINE})(?=[\s/>])", re.IGNORECASE)
_BLOCK_TAG = re.compile(rf"</?+(?!(?:wbr|{'|'.join(_UNSHOWN)})[\s/>]){_NAME}", re.IGNORECASE)
# What makes a parser take all that follows as one element's content, until it is closed.
_OPENING = re.compile(rf"<(!--|{'|'.join(_UNSHOWN)})", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")
# HTML so plain that taking out its tags is all that a parser would do: a post of Mastodon, say.
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&#x27;": "'", "&amp;": "&"}
_PLAIN_ATTRIBUTE = r'(?: [a-z]+="[^"<>]*")'
_PLAIN_BLOCK, _PLAIN_INLINE = r"</?p>|<br ?/?>", rf"</?span>|</a>|<(?:a|span){_PLAIN_ATTRIBUTE}+>"
_PLAIN_MARKUP = "|".join([*_ENTITIES, _PLAIN_BLOCK, _PLAIN_INLINE])
_PLAIN_HTML = rf"^(?:[^<>&\r\x00\x{{feff}}]|{_PLAIN_MARKUP})*$"

_EMOJI = re.compile(r"<a?:\w++:\d++>")  # as Discord writes them
# Slack's links, mentions and commands, with any label that a reader sees in their place.
_SLACK = re.compile(
    r"<(?:[@#][A-Z][A-Z\d]++|![a-z]++(?:\^[^|<>]*+)?|(?:https?|mailto|tel):[^\s|<>]++)(?:\|([^<>]*+))?>"
)
_COLOR = re.compile(r"\x1b\[[\d;]*+[a-zA-Z]")  # of a terminal
_LINK_TARGET = re.compile(r"""\]\((?:[^\s()]|\([^\s()]*+\)){1,2000}+(?: "[^"\n]{0,200}")?\)""")
_BBCODE = re.compile(
    r"\[/?(?:[bius*]|url|img|quote|code|colou?r|size|font|list|center|spoiler|youtube)"
    r"(?:[= ][^][\n]*+)?\]",
    re.IGNORECASE,
)
# One backslash leads all the choices, which lets the search skip to it.
_ESCAPE = re.compile(
    r"\\(?:(?<=\b[A-Z]:\\)(?P<path>[^\s\\]++(?:\\[^\s\\]++)++)"
    r"|(?P<tex>(?:nabla|n[eu]|neq|not|noindent|rho|right[a-z]*|rangle|rm|theta|tau|times|to|top)\b)"
    r"|(?:text[a-z]{0,6}|math[a-z]{2,4}|emph|cite[pt]?|ref|label|begin|end|tilde)(?=\{)"
    r"|(?P<bytes>x[\da-f]{2}(?:\\x[\da-f]{2})*+)|u(?P<code>[\da-fA-F]{4})|\\?(?P<char>[nrt/'_*]))"
)


def _from_html(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    text = _SLACK.sub(r" \1 ", _EMOJI.sub(" ", _CDATA.sub(" ", text)))
    if not _IS_HTML.search(text):
        return text
    text = _NO_TAG.sub("&lt;", text)
    for name in {name.lower() for name in _OPENING.findall(text)}:
        if ("-->" if name == "!--" else f"</{name}") not in text.lower():
            text = re.sub(f"<(?={name})", "&lt;", text, flags=re.IGNORECASE)
    tree = LexborHTMLParser(_BLOCK_TAG.sub("\n<br", _INLINE_TAG.sub("<wbr", text)))
    tree.strip_tags(list(_UNSHOWN))
    return tree.root.text().strip() if tree.root else ""


def _from_all_html(texts: pa.Array) -> pa.Array:
    """`_from_html` for each text. The plain ones take a tenth of the time, and no GIL."""
    plain = pc.match_substring_regex(texts, _PLAIN_HTML)
    shown = pc.replace_substring_regex(texts.filter(plain), _PLAIN_INLINE, "")
    shown = pc.replace_substring_regex(shown, _PLAIN_BLOCK, "\n")
    for entity, letter in _ENTITIES.items():
        shown = pc.replace_substring(shown, entity, letter)
    texts = pc.replace_with_mask(texts, plain, pc.utf8_trim_whitespace(shown))
    others = np.flatnonzero(~np.array(plain))
    return replaced(texts, others, _each(_from_html)(texts.take(others)))


def _each(step: Callable[[str], str]) -> Callable[[pa.Array], pa.Array]:
    return lambda texts: text_array([step(text) for text in texts.to_pylist()])


def _from_escaped_html(text: str) -> str:
    """Feeds and dumps write HTML as &lt;p&gt;."""
    unescaped = html.unescape(text)
    return _from_html(unescaped) if _IS_HTML.search(unescaped) else text


def _unescape(match: re.Match[str]) -> str:
    if match["bytes"]:  # Python's repr of bytes
        return bytes.fromhex(match[0].replace("\\x", "")).decode(errors="replace")
    if match["code"]:
        return chr(int(match["code"], 16)).encode(errors="replace").decode()
    if match["char"]:
        return {"n": "\n", "r": "\r", "t": "\t"}.get(match["char"], match["char"])
    return match[0] if match["path"] else f" {match['tex'] or ''}"


# Each step, after the bytes without which a text does not need it.
_STEPS: list[tuple[bytes, Callable[[pa.Array], pa.Array]]] = [
    (b"\\", _each(lambda text: _ESCAPE.sub(_unescape, text.replace('\\"', '"')))),
    (b"<", _from_all_html),
    (b"&lt;", _each(_from_escaped_html)),
    (b"](", _each(partial(_LINK_TARGET.sub, "]"))),
    (b"\x1b[", _each(partial(_COLOR.sub, ""))),
    (b"[/", _each(partial(_BBCODE.sub, " "))),
]


def strip_markup(texts: pa.Array) -> pa.Array:
    """The texts as a reader would see them.

    >>> strip_markup(text_array(["<p>If <b>a</b> < b</p>"])).to_pylist()
    ['If a < b']
    """
    for sign, step in _STEPS:
        rows = np.flatnonzero(holding(*string_buffers(texts), sign))
        if len(rows) and not (after := step(before := texts.take(rows))).equals(before):
            texts = replaced(texts, rows, after)
    return texts
