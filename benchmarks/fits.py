"""`fit` beside its peers at three sizes, on one core, with the accuracy of each on later data. Run by `everything.py`.

A ratio of times counts only where lagloop's accuracy is equal or better.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import chaotic
import numpy as np
import peers
import samples
import systems
from forecasting import OFFSET
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, duration, once_compiled, print_header, print_row, two_digits

import lagloop as ll

ORIGINS = 20
PLANT_HISTORY = 200  # rows, which outlast the memory of the plants
RMS_ERROR = "RMS error, in standard deviations"


class Contestant(NamedTuple):
    """`fit` returns a forecaster. `compile_only` is for one that compiles at each fit: it does that and no more."""

    name: str
    fit: Callable
    compile_only: Callable | None = None


class Contest(NamedTuple):
    """Each forecaster is called with the `question`, and `score` judges its answer. lagloop comes first."""

    contestants: list[Contestant]
    question: tuple
    score: Callable


class Job(NamedTuple):
    name: str
    title: str
    sizes: tuple[int, ...]
    score_name: str
    contest: Callable


class Outcome(NamedTuple):
    fit_seconds: float
    forecast_seconds: float
    score: float


def rms_error(truths, scale, forecasts):
    return np.sqrt(np.mean(((np.reshape(forecasts, truths.shape) - truths) / scale) ** 2))


def later_forecasts(series, size, steps):
    """The histories at origins after the first `size` values, and what followed each."""
    origins = np.linspace(size, len(series) - steps, ORIGINS).astype(int)
    return [series[:origin] for origin in origins], np.asarray(series)[origins[:, None] + np.arange(steps)]


def lagloop_on(series, **options):
    def fit():
        model = ll.fit(series, threads=1, **options)
        return lambda histories, steps: np.array([model.forecast(steps, history=one).values for one in histories])

    return Contestant("lagloop", fit)


def error_contest(series, size, steps, contestants):
    histories, truths = later_forecasts(series, size, steps)
    return Contest(contestants, (histories, steps), partial(rms_error, truths, np.std(np.asarray(series), axis=0)))


def seasonal(size, steps=48):
    series = samples.seasonal(size + 1_000).to_numpy()
    peer = Contestant("statsmodels AutoReg, told the period", partial(peers.autoregression, series[:size], 24, steps))
    return error_contest(series, size, steps, [lagloop_on(series[:size]), peer])


def holidays(size, steps=21):
    series = samples.daily_demand(size + 400)
    regression = partial(peers.calendar_regression, series[:size], samples.is_us_holiday)
    peer = Contestant("statsmodels GLSAR, told the calendar", regression)
    return error_contest(series, size, steps, [lagloop_on(series[:size], holidays="US"), peer])


def noisy_channels(size, steps=12):
    series = samples.coupled_noise(size + 1_000)
    peer = Contestant("statsmodels VAR, tuned", partial(peers.vector_autoregression, series[:size], steps))
    return error_contest(series, size, steps, [lagloop_on(series[:size]), peer])


def chaos(channels, size, steps=2_000):
    series, exponent = chaotic.flow("Rucklidge", size + 2 * steps, channels=channels)
    scale = series.std(axis=0)
    series = series + OFFSET * scale
    histories, truths = later_forecasts(series, size, steps)
    peer = Contestant("reservoirpy, tuned", partial(peers.echo_state, series[:size]))

    def valid_time(forecasts):
        return exponent * np.median(peers.valid_steps(forecasts, truths, scale))

    return Contest([lagloop_on(series[:size]), peer], (histories, steps), valid_time)


def plant(make, size, steps=1_500):
    values, inputs = samples.measured_plant(make, size + PLANT_HISTORY + steps)
    known = values[:size], inputs[:size]
    history, truth = np.split(values[size:], [PLANT_HISTORY])

    def fit():
        model = ll.fit(values[:size], inputs=inputs[:size], threads=1)
        return lambda history, inputs: model.forecast(history=history, inputs=inputs).values

    contestants = [
        Contestant("lagloop", fit),
        Contestant("SysIdentPy, tuned", partial(peers.polynomial_narx, *known)),
        Contestant("jax-sysid", partial(peers.state_space, *known), partial(peers.state_space, *known, epochs=1)),
    ]
    return Contest(contestants, (history, inputs[size:]), partial(rms_error, truth, values.std(axis=0)))


VALID_TIME = "Valid Lyapunov times (more is better)"
CHAOS_SIZES = (1_500, 4_000, 20_000)  # the reservoir needs more rows than units, and 3 GB for 40,000
PLANT_SIZES = (300, 1_500, 15_000)
JOBS = [
    Job("seasonal", "Two cycles in noise", (300, 3_000, 30_000), RMS_ERROR, seasonal),
    Job("holidays", "Daily demand with holidays", (500, 1_800, 18_000), RMS_ERROR, holidays),
    Job("chaos", "Chaos, one channel", CHAOS_SIZES, VALID_TIME, partial(chaos, 0)),
    Job("chaotic-channels", "Chaos, three channels", CHAOS_SIZES, VALID_TIME, partial(chaos, slice(None))),
    Job("noisy-channels", "Four noisy channels", (300, 3_000, 30_000), RMS_ERROR, noisy_channels),
    Job("spring", "A forced stiff spring", PLANT_SIZES, RMS_ERROR, partial(plant, systems.stiff_spring)),
    Job("tanks", "Pumped tanks", PLANT_SIZES, RMS_ERROR, partial(plant, systems.draining_tanks)),
]


def outcome(contestant, contest, is_first):
    if is_first:
        (contestant.compile_only or contestant.fit)()  # to import, load and compile outside the timing
    compiling = cpu_seconds(contestant.compile_only) if contestant.compile_only else 0
    forecasters = []
    fit_seconds = once_compiled(cpu_seconds, lambda: forecasters.append(contestant.fit())) - compiling
    forecast = partial(forecasters[-1], *contest.question)
    score = contest.score(forecast())
    return Outcome(fit_seconds, cpu_seconds(forecast), score)


def time_cells(ours, theirs):
    return duration(ours), duration(theirs), two_digits(theirs / ours)


def compare(job, size_count):
    columns = ["Peer", "Fit, CPU", "Peer's", "Ratio", job.score_name, "Peer's", "Forecasts, CPU", "Peer's", "Ratio"]
    print_header(f"{job.title}: rows", *columns)
    for size in job.sizes[:size_count]:
        contest = job.contest(size)
        measure = partial(outcome, contest=contest, is_first=size == job.sizes[0])
        lagloop, *others = contest.contestants
        ours = measure(lagloop)
        for peer in others:
            theirs = measure(peer)
            fits = time_cells(ours.fit_seconds, theirs.fit_seconds)
            forecasts = time_cells(ours.forecast_seconds, theirs.forecast_seconds)
            print_row(f"{size:,}", peer.name, *fits, f"{ours.score:.3g}", f"{theirs.score:.3g}", *forecasts)


def main(jobs, size_count):
    with threadpool_limits(1):
        for job in jobs:
            compare(job, size_count)
