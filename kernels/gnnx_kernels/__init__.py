"""Exact, fast graph kernels."""
