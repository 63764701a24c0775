"""A forecaster for sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lagloop.forecasting.fitting import fit

try:
    from sktime.forecasting.base import BaseForecaster
except ImportError as error:
    raise ImportError("The sktime forecaster needs sktime: pip install sktime.") from error


class LagloopForecaster(BaseForecaster):  # type: ignore[misc]
    """`lagloop.fit` as an sktime forecaster, with intervals and quantiles.

    Parameters
    ----------
    lags, hidden, effort
        As for `lagloop.fit`.
    random_state
        The seed.

    Attributes
    ----------
    model_
        The fitted `lagloop.Model`, with its diagnosis.

    Examples
    --------
    >>> import pandas as pd
    >>> from lagloop.adapters.sktime import LagloopForecaster
    >>> forecaster = LagloopForecaster().fit(pd.Series([1.0, 2.0, 4.0] * 30))
    >>> forecaster.predict(fh=[1, 2, 3]).round(3).tolist()
    [1.0, 2.0, 4.0]
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "lagloop",
        "maintainers": "lagloop",
        "y_inner_mtype": "pd.Series",
        "requires-fh-in-fit": False,
        "capability:exogenous": False,
        "capability:missing_values": True,
        "capability:insample": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def __init__(self, lags: Any = "auto", hidden: Any = "auto", effort: float = 1.0, random_state: Any = 0) -> None:
        self.lags = lags
        self.hidden = hidden
        self.effort = effort
        self.random_state = random_state
        super().__init__()

    def _fit(self, y: Any, X: Any = None, fh: Any = None) -> "LagloopForecaster":
        seed = (
            self.random_state.randint(2**31)
            if isinstance(self.random_state, np.random.RandomState)
            else self.random_state
        )
        self.history_ = y
        self.model_ = fit(y, lags=self.lags, hidden=self.hidden, effort=self.effort, rng=seed, progress=False)
        return self

    def _update(self, y: Any, X: Any = None, update_params: bool = True) -> "LagloopForecaster":
        self.history_ = y.combine_first(self.history_).rename(self.history_.name)
        return self._fit(self.history_) if update_params else self

    def _forecast(self, fh: Any, level: float = 0.9) -> Any:
        steps = np.asarray(fh.to_relative(self.cutoff))
        made = self.model_.forecast(int(steps.max()), history=self.history_.loc[: self.cutoff[0]], level=level)
        return pd.DataFrame(
            {"value": made.values[steps - 1], "lower": made.lower[steps - 1], "upper": made.upper[steps - 1]},
            fh.to_absolute_index(self.cutoff),
        )

    def _predict(self, fh: Any, X: Any = None) -> Any:
        return self._forecast(fh)["value"].rename(self.history_.name)

    def _predict_quantiles(self, fh: Any, X: Any, alpha: list[float]) -> Any:
        quantiles = []
        for share in alpha:
            band = self._forecast(fh, float(np.clip(abs(2 * share - 1), 1e-9, 1 - 1e-9)))
            quantiles.append(band["value" if share == 0.5 else "lower" if share < 0.5 else "upper"])
        return pd.concat(quantiles, axis=1).set_axis(self._get_columns(method="predict_quantiles", alpha=alpha), axis=1)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Settings for sktime's conformance checks."""
        return [{"hidden": 0}, {"lags": 2, "effort": 0.5}]
