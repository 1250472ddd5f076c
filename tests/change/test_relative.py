import numpy as np

from fastdbe.change.relative import relative_change


def test_relative_change():
    z = relative_change([[1, 2, 3, np.nan], [1, 2, np.nan, np.nan], [0.1, 0.1, 0.1, 0.1]])
    root = 1.5**0.5
    np.testing.assert_allclose(z, [[-root, 0, root, np.nan], [np.nan] * 4, [0] * 4], atol=1e-12)
