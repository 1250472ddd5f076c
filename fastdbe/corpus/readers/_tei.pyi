from collections.abc import Callable
from typing import Any

INLINE: int
BLOCK: int
SENTENCE: int
SEGMENT: int
LINE: int
PAGE: int
UNSAID: int
ASIDE: int
LABEL: int
HEADING: int
CHOICE: int
PREFERRED: int
TOKEN: int
PUNCTUATION: int
DIVISION: int
INSET: int
SPEECH: int
BODY: int
GROUP: int
FRAME: int
FRONT: int
ABOUT: int
INCLUDE: int
CLOSE: int

class Scanner:
    def __init__(
        self, roles: dict[bytes, int], is_unit: Callable[[bytes], Any], lemmas: bool, inside: bool
    ) -> None: ...
    def feed(self, block: bytes) -> list[tuple[Any, ...]]: ...
