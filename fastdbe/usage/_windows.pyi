from numpy import dtype, ndarray

WINDOW: int
DOCUMENT: dtype

def index_uses(
    tokens: ndarray,
    documents: ndarray,
    span_of: ndarray,
    wanted: ndarray,
    first: int,
    sampler: ndarray,
    cursor: ndarray,
    uses: ndarray,
) -> None: ...
def read_windows(
    tokens: ndarray,
    documents: ndarray,
    uses: ndarray,
    offsets: ndarray,
    dispersion: ndarray,
    skipped: ndarray,
    copy_length: int,
    correlation: float,
    collocation: float,
) -> tuple[ndarray, ...]: ...
def embed(words: ndarray, strengths: ndarray, tables: ndarray, centre: ndarray) -> ndarray: ...
def sum_windows(words: ndarray, strengths: ndarray, edges: ndarray, table: ndarray) -> ndarray: ...
def sum_passages(
    tokens: ndarray, starts: ndarray, ends: ndarray, kept: ndarray, vectors: ndarray
) -> ndarray: ...
