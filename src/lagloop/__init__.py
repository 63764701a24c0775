"""Sliding-window neural networks: forecast a series, name its motion, and know how far to trust the forecast."""

import lazy_loader

# Numba, pandas and matplotlib are slow to import, so the names listed in __init__.pyi are loaded when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
