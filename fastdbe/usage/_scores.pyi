from numpy import ndarray

MIN_BUCKETS: int
MIN_EACH_SIDE: int
MAX_BUCKETS: int

def test_segments(
    contexts: ndarray,
    adjusted: ndarray,
    weights: ndarray,
    contrasts: ndarray,
    spans: ndarray,
    buckets: ndarray,
    segments: ndarray,
    firsts: ndarray,
) -> tuple[ndarray, ndarray, ndarray, ndarray, ndarray]: ...
def sum_cells(
    values: ndarray,
    weights: ndarray,
    buckets: ndarray,
    segments: ndarray,
    cells: ndarray,
    n_cells: int,
) -> tuple[ndarray, ndarray, ndarray]: ...
