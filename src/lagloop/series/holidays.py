"""Public holidays, from a country's name or a list of dates."""

from typing import Any, NamedTuple

import numpy as np
lazy import holidays
lazy import pandas as pd

from lagloop.support.checks import Integers
from lagloop.support.errors import InputError


class Holidays(NamedTuple):
    """Those of a `region` that the holidays package knows, or else the listed `days`, counted from 1970."""

    region: str = ""
    days: Integers = np.zeros(0, dtype=np.int64)

    def between(self, first: int, last: int) -> dict[int, str]:
        """The name of each, by day. Listed days have none."""
        if not self.region:
            return dict.fromkeys(self.days.tolist(), "")
        years = np.array([first, last], "datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
        found = _of_region(self.region, range(years[0], years[1] + 1))
        return {int(np.datetime64(day).astype(int)): name for day, name in found.items()}


def _of_region(region: str, years: range) -> Any:
    country, _, part = region.partition("-")
    try:
        # Names are saved with a model, so they must not follow the machine's language.
        return holidays.country_holidays(country, subdiv=part or None, years=years, language="en_US")
    except NotImplementedError:
        raise InputError(
            f'No holidays are known for {region!r}; give a country such as "US", a region such as "AU-VIC", or dates.'
        ) from None


def holidays_of(given: Any) -> Holidays:
    """From the `holidays` argument of `fit`."""
    if isinstance(given, str) and not given[:1].isdigit():
        _of_region(given.upper(), range(0))
        return Holidays(given.upper())
    listed = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    try:
        if listed and not any(isinstance(day, int | float | np.number) for day in listed):
            dates = pd.DatetimeIndex(pd.to_datetime(listed, format="ISO8601")).tz_localize(None).dropna()
            return Holidays(days=np.unique(dates.to_numpy().astype("datetime64[D]").astype(np.int64)))
    except TypeError, ValueError:
        pass
    raise InputError(f'holidays must be a country such as "US", or dates such as "2024-12-25", not {given!r:.60}.')
