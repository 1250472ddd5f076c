"""The same loops, compiled for AVX2. native.py gives them the types of _loops.pyi."""
