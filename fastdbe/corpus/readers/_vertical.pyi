class Joiner:
    names: set[bytes]
    def __init__(
        self,
        word: int,
        lemma: int,
        spacing: bool,
        numbered: bool,
        signs: tuple[bytes, ...],
        names: set[bytes],
        where: str,
    ) -> None: ...
    def feed(self, block: bytes) -> list[str | bytes | list[bytes]]: ...
