import threading
from concurrent.futures import CancelledError
from itertools import count

import pytest

from fastdbe.corpus.workers import Workers


@pytest.mark.parametrize("threads", [1, 4])
def test_an_error_in_the_source_waits_for_the_results_before_it(threads):
    def numbers():
        yield from (2, 1, 0)
        raise OSError

    results = []
    with Workers(threads) as workers, pytest.raises(ZeroDivisionError):
        results += workers.map(lambda number: 2 // number, numbers())
    assert results == [1, 2]


def test_only_a_few_items_are_fetched_ahead():
    with Workers(3) as workers:
        assert next(workers.map(abs, numbers := count(), at_hand=True)) == 0
    assert next(numbers) == 5


def test_an_error_stops_the_other_drivers():
    begun, stopped = threading.Event(), []

    def fail():
        begun.wait()
        raise OSError

    def endless():
        try:
            for _ in workers.map(abs, count()):
                begun.set()
        except CancelledError:
            stopped.append(True)

    with Workers(2) as workers, pytest.raises(OSError):
        list(workers.side_by_side([fail, endless], 2))
    assert stopped
