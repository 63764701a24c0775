"""Compiled loops over plain float64 arrays. All Numba lives here; callers validate and allocate."""
