"""Sliding-window neural networks: forecast a series, name its motion, and know how far to trust the forecast."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    pass

# Numba, pandas and matplotlib are slow to import, so each name is loaded when first used.
_MODULES = {
    "dynamics.attractors": ("Attractor", "Motion", "attractor", "attractors"),
    "dynamics.cycles": ("Cycle", "cycle"),
    "dynamics.dimension": ("CorrelationDimension", "correlation_dimension", "correlation_sum"),
    "dynamics.exponents": ("Lyapunov", "lyapunov"),
    "dynamics.generation": ("Run", "generate"),
    "dynamics.spectra": ("Frequencies", "Spectrum", "frequencies", "spectrum"),
    "learning.learnability": ("Learnability", "learnability"),
    "learning.measures": ("length", "one_step_error", "overlap", "prediction_error"),
    "learning.training": ("Training", "train"),
    "network.activation": ("Activation",),
    "network.builders": ("fourier_weights", "random_network"),
    "network.network": ("Network",),
    "support.errors": ("DivergenceError", "InputError"),
    "sweeps.grid": ("load_sweep", "sweep"),
}
_PACKAGES = ("papers", "plot", "theory")
_HOME = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"lagloop.{name}")
    if name not in _HOME:
        raise AttributeError(f"module 'lagloop' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f"lagloop.{_HOME[name]}"), name)
    return value
