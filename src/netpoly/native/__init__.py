"""Support for compiled kernels. Only `cache` may be imported without loading Numba."""
