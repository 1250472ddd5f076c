import numpy as np

INVISIBLE: int
LETTER: int
MARK: int
BREAK: int
SOFT_BREAK: int
INNER: int

def holding(offsets: np.ndarray, data: np.ndarray, sign: bytes) -> np.ndarray: ...
def separate(
    offsets: np.ndarray, data: np.ndarray
) -> tuple[Lexicon, np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...

class Lexicon:
    def __len__(self) -> int: ...
    def intern(self, offsets: np.ndarray, data: np.ndarray, add: bool = True) -> np.ndarray: ...
    def buffers(self) -> tuple[bytes, bytes]: ...

class Scanner:
    def __init__(self, kinds: bytearray, entities: Lexicon, entity_codes: np.ndarray) -> None: ...
    def scan(
        self, offsets: np.ndarray, data: np.ndarray
    ) -> tuple[Lexicon, np.ndarray, np.ndarray]: ...
