from numpy import ndarray

WIDTH: int
MAX_SPANS: int

def contrast_steps(
    weights: ndarray, clusters: ndarray, spans: ndarray, segments: ndarray, exposure: ndarray
) -> ndarray: ...
def sum_groups(
    contexts: ndarray, weights: ndarray, groups: ndarray, n_groups: int
) -> tuple[ndarray, ndarray]: ...
def subtract_rows(contexts: ndarray, table: ndarray, rows: ndarray, scale: float = 1) -> None: ...
def remove_drift(
    contexts: ndarray,
    weights: ndarray,
    spans: ndarray,
    contrasts: ndarray,
    edges: ndarray,
    offsets: ndarray,
    slopes: ndarray,
    course: ndarray,
    scale: float,
    noise: float,
) -> None: ...
def sum_segments(
    contexts: ndarray, weights: ndarray, segments: ndarray, cells: ndarray, n_cells: int
) -> tuple[ndarray, ndarray, ndarray]: ...
def tail_squares(sums: ndarray) -> ndarray: ...
