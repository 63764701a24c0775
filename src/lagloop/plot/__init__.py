"""Pictures of networks and results. Each function takes an optional matplotlib Axes, `ax`, and returns it."""

from lagloop.plot.causes import influence, response
from lagloop.plot.curves import learning, quartiles
from lagloop.plot.dynamics import (
    architecture,
    bifurcation,
    lyapunov_spectrum,
    orbit_diagram,
    return_map,
    series,
    spectrum,
)
from lagloop.plot.forecasts import backtest, check, forecast
from lagloop.plot.grids import phase_diagram

__all__ = [
    "architecture",
    "backtest",
    "bifurcation",
    "check",
    "forecast",
    "influence",
    "learning",
    "lyapunov_spectrum",
    "orbit_diagram",
    "phase_diagram",
    "quartiles",
    "response",
    "return_map",
    "series",
    "spectrum",
]
