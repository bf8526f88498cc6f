"""Writes tests/numpy/cases.txt, whose expected values come from NumPy 2.

Run `python -m scripts.numpy_cases` from the repository root, with numpy, ml_dtypes and mpmath.
Where Weft's contract differs from NumPy, the reference function says how and why.
"""
