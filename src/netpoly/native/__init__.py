"""Compiles plain Python functions to machine code, and calls them. Only compiling needs Numba."""
