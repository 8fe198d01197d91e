"""Windowed element-wise operations on sparse matrices, in one pass with no slice copied."""
