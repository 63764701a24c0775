"""A forecaster for sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lagloop.forecasting.fitting import fit
from lagloop.series.intake import from_table
from lagloop.series.series import Series

try:
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
except ImportError as error:
    raise ImportError("The sktime forecaster needs sktime: pip install sktime.") from error


class LagloopForecaster(BaseForecaster):  # type: ignore[misc]
    """`lagloop.fit` as an sktime forecaster, with intervals and quantiles.

    `X` are its inputs, and columns of `y` its channels. If the horizon skips steps, each input is held at its last
    value across them.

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
        "y_inner_mtype": "pd.DataFrame",
        "capability:multivariate": True,
        "capability:categorical_in_X": True,
        "requires-fh-in-fit": False,
        "capability:exogenous": True,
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

    def _fit(self, y: Any, X: Any = None, fh: Any = None) -> LagloopForecaster:
        seed = (
            self.random_state.randint(2**31)
            if isinstance(self.random_state, np.random.RandomState)
            else self.random_state
        )
        self.history_, self.inputs_ = y, X
        options: dict[str, Any] = {"lags": self.lags, "hidden": self.hidden, "effort": self.effort, "rng": seed}
        self.model_ = fit(self._as_series(y, X), progress=False, **options)
        return self

    def _update(self, y: Any, X: Any = None, update_params: bool = True) -> LagloopForecaster:
        self.history_, self.inputs_ = y.combine_first(self.history_)[y.columns], self._with_earlier(X)
        return self._fit(self.history_, self.inputs_) if update_params else self

    def _with_earlier(self, X: Any) -> Any:
        return (
            self.inputs_ if X is None or self.inputs_ is None else X.combine_first(self.inputs_)[self.inputs_.columns]
        )

    def _as_series(self, y: Any, X: Any, steps: int = 0) -> Series:
        """sktime's horizons count steps of its own frequency, which may skip times, so its steps are taken as ours."""
        index = y.index
        if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
            later = pd.RangeIndex(index[-1] + 1, index[-1] + 1 + steps)
        else:
            later = ForecastingHorizon(np.arange(steps + 1), freq=self.cutoff).to_absolute_index(index[-1:])[1:]
        inputs = (
            None
            if X is None
            else X.reindex(index.append(later)).ffill(limit_area="inside").reset_index(drop=True).rename(columns=str)
        )
        values = y.rename(columns=str)
        series = from_table(values, None)
        is_skipping = getattr(index, "freq", None) is not None and len(series.values) > len(index)
        values = values.reset_index(drop=True) if is_skipping else values
        return from_table(values, inputs)

    def _forecast(self, fh: Any, X: Any, level: float = 0.9) -> dict[str, Any]:
        steps = np.asarray(fh.to_relative(self.cutoff))
        history = self._as_series(self.history_.loc[: self.cutoff[0]], self._with_earlier(X), int(steps.max()))
        made = self.model_.forecast(int(steps.max()), history=history, level=level)
        index, columns = fh.to_absolute_index(self.cutoff), self.history_.columns
        return {
            name: pd.DataFrame(getattr(made, name)[steps - 1], index, columns) for name in ("values", "lower", "upper")
        }

    def _predict(self, fh: Any, X: Any = None) -> Any:
        return self._forecast(fh, X)["values"]

    def _predict_quantiles(self, fh: Any, X: Any, alpha: list[float]) -> Any:
        quantiles = []
        for share in alpha:
            band = self._forecast(fh, X, float(np.clip(abs(2 * share - 1), 1e-9, 1 - 1e-9)))
            quantiles.append(band["values" if share == 0.5 else "lower" if share < 0.5 else "upper"])
        by_channel = np.stack(quantiles, axis=-1).reshape(len(quantiles[0]), -1)
        return pd.DataFrame(by_channel, quantiles[0].index, self._get_columns(method="predict_quantiles", alpha=alpha))

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Settings for sktime's conformance checks."""
        return [{"hidden": 0}, {"lags": 2, "effort": 0.5}]
