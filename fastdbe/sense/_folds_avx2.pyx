# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
# The same source, which setup.py compiles for AVX2. clusters.py chooses between the two.
include "_folds.pyx"
