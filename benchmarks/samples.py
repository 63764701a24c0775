"""The networks and series that several benchmarks share."""

from functools import cache

import holidays
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import lagloop as ll


def teacher(lags=61, activation="sin", **options):
    return ll.random_network(lags, gains=2.5, activation=activation, rng=3, **options)


def fourier(lags, units=3):
    return ll.build_network({"lags": lags, "wavenumbers": [7, 19, 29, 43][:units], "phases": 0.13, "ratio": 1.25})


def seasonal(size):
    t = np.arange(size)
    values = np.sin(t / 3.8) + 0.5 * np.sin(t / 26.7) + 0.2 * np.random.default_rng(0).standard_normal(size)
    return pd.Series(values, pd.date_range("2001", periods=size, freq="h"), name="level")


@cache
def model(size):
    return ll.fit(seasonal(size))


def measured_plant(make, size, noise=0.02):
    """The values and inputs of one of the plants of `systems.py`, with a column for each."""
    random = np.random.default_rng(0)
    values, inputs = make(random, size)
    return values + noise * values.std(axis=0) * random.standard_normal(values.shape), inputs


def coupled_noise(size, channels=4):
    """Each channel resonates at its own pitch, and is driven by noise and by the channel before it."""
    noise = np.random.default_rng(0).standard_normal((channels, size))
    columns, neighbour = [], np.zeros(size)
    for own_noise, angle in zip(noise, np.linspace(0.3, 1.2, channels)):
        drive = own_noise + 2 * lfilter([0, 0, 1], [1], neighbour)
        resonance = lfilter([1], [1, -2 * 0.93 * np.cos(angle), 0.93**2], drive)
        neighbour = resonance / resonance.std()
        columns.append(neighbour)
    return np.column_stack(columns)


def is_us_holiday(dates):
    days_off = holidays.US(years=set(dates.year))
    return np.array([day in days_off for day in dates.date])


def daily_demand(size):
    """It follows the week and the year, falls on US holidays, and wanders with the weather."""
    dates = pd.date_range(end="2025-12-31", periods=size, freq="D")
    day_off = (dates.day_of_week >= 5) | is_us_holiday(dates)
    year = np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365.25)
    weather = lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal(size))
    return pd.Series(100 + 10 * year - 15 * day_off + 2 * weather, dates, name="demand")


def pulse(period):
    return np.exp(-(np.linspace(-4, 4, period) ** 2))
