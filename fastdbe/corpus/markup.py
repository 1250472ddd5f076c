"""The text under markup: HTML, the links of Markdown and Slack, BBCode and backslash escapes."""

import html
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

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
_ESCAPE = re.compile(
    r"(?P<path>\b[A-Z]:(?:\\[^\s\\]++){2,}+)"
    r"|\\(?P<tex>(?:nabla|n[eu]|neq|not|noindent|rho|right[a-z]*|rangle|rm|theta|tau|times|to|top)\b)"
    r"|\\(?:text[a-z]{0,6}|math[a-z]{2,4}|emph|cite[pt]?|ref|label|begin|end|tilde)(?=\{)"
    r"|(?P<bytes>(?:\\x[\da-f]{2})++)|\\u(?P<code>[\da-fA-F]{4})|\\{1,2}(?P<char>[nrt/'_*])"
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


def _from_escaped_html(text: str) -> str:
    """Feeds and dumps write HTML as &lt;p&gt;."""
    unescaped = html.unescape(text)
    return _from_html(unescaped) if _IS_HTML.search(unescaped) else text


def _unescape(match: re.Match[str]) -> str:
    if match["bytes"]:  # Python's repr of bytes
        return bytes.fromhex(match["bytes"].replace("\\x", "")).decode(errors="replace")
    if match["code"]:
        return chr(int(match["code"], 16)).encode(errors="replace").decode()
    if match["char"]:
        return {"n": "\n", "r": "\r", "t": "\t"}.get(match["char"], match["char"])
    return f" {match['tex'] or match['path'] or ''}"


# Each step, after the bytes without which a text does not need it.
_STEPS: list[tuple[bytes, Callable[[str], str]]] = [
    (b"\\", lambda text: _ESCAPE.sub(_unescape, text.replace('\\"', '"'))),
    (b"<", _from_html),
    (b"&lt;", _from_escaped_html),
    (b"](", lambda text: _LINK_TARGET.sub("]", text)),
    (b"\x1b[", lambda text: _COLOR.sub("", text)),
    (b"[/", lambda text: _BBCODE.sub(" ", text)),
]


def strip_markup(texts: pa.Array) -> pa.Array:
    """The texts as a reader would see them.

    >>> strip_markup(text_array(["<p>If <b>a</b> < b</p>"])).to_pylist()
    ['If a < b']
    """
    for sign, step in _STEPS:
        rows = np.flatnonzero(holding(*string_buffers(texts), sign))
        before = texts.take(rows).to_pylist() if len(rows) else []
        if (after := [step(text) for text in before]) != before:
            texts = replaced(texts, rows, text_array(after))
    return texts
