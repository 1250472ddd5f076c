import numpy as np
import pytest

from fastdbe.support._largest import largest


@pytest.mark.parametrize("width", [0, 3, 64, 65, 1000])
def test_largest(width):
    values = np.random.default_rng(width).normal(size=(20, width)).astype(np.float32)
    expected = np.argsort(-values, axis=1)[:, :6]
    padding = [(0, 0), (0, 6 - expected.shape[1])]
    np.testing.assert_array_equal(largest(values, 6), np.pad(expected, padding, constant_values=-1))
