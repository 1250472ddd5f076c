"""The same loops, compiled for AVX2. clusters.py gives them the types of _folds.pyi."""
