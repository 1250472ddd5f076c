from numpy import ndarray

def find_uses(
    tokens: ndarray, starts: ndarray, ends: ndarray, wanted: ndarray, cursor: ndarray, uses: ndarray
) -> None: ...
def count_witnesses(
    tokens: ndarray, starts: ndarray, ends: ndarray, clusters: ndarray, n_words: int
) -> ndarray: ...
def rank_collocates(
    tokens: ndarray,
    starts: ndarray,
    ends: ndarray,
    documents: ndarray,
    places: ndarray,
    extents: ndarray,
    offsets: ndarray,
    sides: ndarray,
    weights: ndarray,
    clusters: ndarray,
    usual: ndarray,
    surprisal: ndarray,
    reach: int,
    borrowed: float,
    witnesses: int,
    k: int,
    most: int,
) -> tuple[ndarray, ndarray, ndarray]: ...
