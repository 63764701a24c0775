"""Which inputs and which other channels help to predict a channel, beyond its own past (Granger, 1969).

The predictor is a quick one: a ridge regression on summaries of each source's past, and on random tanh units of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.regression import BLOCKS, Ridge
from lagloop.forecasting.preparation.summaries import summaries_of
from lagloop.support.checks import Floats, Integers
from lagloop.support.threads import checkpoint, map_threads

_RECENT_LAGS = 4
_MEMORIES = (3.0, 9.0, 27.0, 81.0)  # steps, of the fading means that stand for older values
_VALUES_PER_MEMORY = 25
_UNITS, _ROWS_PER_UNIT = 48, 12
_STEEPNESS = 0.7
_PENALTIES = (1e-7, 1e-2)  # per row: for a clean rule, and for a weak one in noise
_NEGLIGIBLE = 1e-4  # of the variance: so small an error is the predictor's own, and removing it shows nothing
_ROWS_FOR_INPUTS, _ROWS_FOR_CHANNELS = 12_000, 3_000  # an input may act only rarely
# In standard errors. Fitting more columns costs held-out accuracy, so a useless source scores well below zero.
_SURE_INPUT, _SURE_CHANNEL = 1.5, 2.5
_LEAST_SHARE, _LARGE = 0.005, 0.2
_FAR_LEAD, _VALUES_PER_LEAD = 24, 40  # at which a slow effect shows that one step hides
_WORTH_PREDICTING = 3e-3  # of the variance: the lead is doubled until a channel's own past leaves so much
_LONGEST_DELAY = 200
_STRONG = 0.12  # a weaker correlation may be sure in a long record, but comes from shared seasons
_CLEAR_PEAK, _FIRST_SIGN = 4.5, 3.3  # standard errors of a correlation


class Source(NamedTuple):
    """Summaries of what was known of something at each row, and what they add to the fields of the tanh units."""

    linear: Floats
    fields: Floats


class Gain(NamedTuple):
    share: float  # of the held-out square error that was removed
    sureness: float  # in standard errors

    @property
    def is_clear(self) -> bool:
        """For an input. One that acts rarely shows in few blocks, and so can only be large, never sure."""
        return (self.share > _LEAST_SHARE and self.sureness > _SURE_INPUT) or (
            self.share > _LARGE and self.sureness > 0
        )


def _summaries(column: Floats, delay: int = 0) -> Floats:
    """The latest values and fading means, at each time. Those before the first are taken to be average."""
    memories = np.array([memory for memory in _MEMORIES if _VALUES_PER_MEMORY * memory <= len(column)] or [1.0])
    return summaries_of([delay], np.ones(_RECENT_LAGS), memories, round(3 * memories[-1])).of(column[:, None])


def _source(summaries: Floats, seed: int, own: Source | None = None) -> Source:
    """Each unit looks mostly at one or two of the columns, as a rule of few variables needs.

    Only a channel's own past, with a `seed` of 0, gives the units biases; a source must not gain by merely moving them.
    """
    random, columns = np.random.default_rng(seed), summaries.shape[1]
    units = min(_UNITS, len(summaries) // _ROWS_PER_UNIT)
    weights = random.standard_normal((columns, units)) ** 3 / (1 + np.arange(columns))[:, None] ** 0.5
    weights *= _STEEPNESS * random.uniform(0.0, 2.0, units) / np.linalg.norm(weights, axis=0)
    # An input may only change how the channel's `own` past carries on, which few units would find by chance.
    products = summaries[:, :0] if own is None else summaries[:, :2] * own.linear[:, :1]
    return Source(
        np.hstack([summaries, products]), summaries @ weights + (seed == 0) * random.uniform(-1.0, 1.0, units)
    )


def _errors(sources: Sequence[Source], targets: Floats) -> Floats:
    """By block, of the best predictor from these sources.

    Units may see the first source alone, all but the last, or all. So adding a source takes nothing away.
    """
    checkpoint()
    linear = np.column_stack([np.ones(len(targets)), *(source.linear for source in sources)])
    least, fields = np.full(linear.shape[1], _PENALTIES[0]), np.cumsum([source.fields for source in sources], axis=0)
    units, found = fields.shape[2], []
    for shared in fields[1:][-2:] if len(sources) > 1 else [fields[0][:, :0]]:
        ridge = Ridge(np.hstack([linear, np.tanh(fields[0]), np.tanh(shared)]), targets)
        counts = {units, units + shared.shape[1]}
        options = [least, *(np.append(least, np.full(count, penalty)) for count in counts for penalty in _PENALTIES)]
        found += [ridge.held_out(len(targets) * penalties) for penalties in options]
    return min(found, key=np.sum) + _NEGLIGIBLE * len(targets) / BLOCKS


def _gain(before: Floats, after: Floats) -> Gain:
    """Each block counts by its own errors, so that one wild stretch decides nothing."""
    gains = (before - after) / (before + after)
    return Gain(max(1 - after.sum() / before.sum(), 0.0), float(gains.mean() * np.sqrt(BLOCKS) / (gains.std() + 1e-12)))


def _rows(data: Data, lead: int, most: int) -> Integers:
    return np.flatnonzero(np.isfinite(data.values) & (data.ages >= lead + _RECENT_LAGS - 1))[-most:]


def _past_of(data: Data, rows: Integers, lead: int, seed: int) -> Source:
    return _source(data.derived("summaries", lambda: _summaries(data.standard(data.bridged)))[rows - lead], seed)


def delay_of(channel: Data, column: Floats) -> tuple[int, float]:
    """The first lag at which an input's news clearly meets the channel's, and how clearly; or 0."""
    rows = _rows(channel, 1, _ROWS_FOR_INPUTS)
    news = []
    for values in (channel.standard(channel.bridged), column):
        own = np.column_stack([np.ones(len(rows)), _summaries(values)[rows - 1]])
        fit = Ridge(own, values[rows]).weights(np.zeros(own.shape[1]))
        news.append(np.bincount(rows - rows[0], values[rows] - own @ fit))
    lags = min(_LONGEST_DELAY, len(rows) // 8) + 1
    sums = np.abs(np.correlate(np.append(news[0], np.zeros(lags - 1)), news[1]))
    scores = sums * np.sqrt(len(rows)) / (np.linalg.norm(news[0]) * np.linalg.norm(news[1]) + 1e-300)
    is_sign = (scores > max(_FIRST_SIGN, scores.max() / 8)) & (
        scores.max() > max(_CLEAR_PEAK, _STRONG * np.sqrt(len(rows)))
    )
    return int(is_sign.argmax()), float(scores.max())


def input_summaries(columns: Floats, delay: int | None) -> Floats:
    """Of one cause. A `delay` of None means that only its present value counts."""
    if delay is None or columns.shape[1] > 1:
        shifted = np.vstack([np.zeros((delay or 0, columns.shape[1])), columns])[: len(columns)]
        return np.hstack([shifted, np.roll(shifted, 1, axis=0)])
    return _summaries(columns[:, 0], delay)


def useful_inputs(
    channel: Data, summaries: Sequence[Floats], known: Sequence[int] = (), likely: Sequence[int] = ()
) -> dict[int, Gain]:
    """Inputs are taken in, surest first, for as long as one adds to those before it and to the `known` ones.

    Of those that are `likely` beforehand, any gain is enough.
    """
    found: dict[int, Gain] = {}
    for lead in sorted({1, max(min(_FAR_LEAD, len(channel) // _VALUES_PER_LEAD), 1)}):
        rows = _rows(channel, lead, _ROWS_FOR_INPUTS)
        targets, sources = channel.standard(channel.values[rows]), [_past_of(channel, rows, lead, 0)]
        offered = {at: _source(one[rows], 1 + at, sources[0]) for at, one in enumerate(summaries)}
        sources += [offered.pop(at) for at in (*known, *found)]
        errors = _errors(sources, targets)
        while offered:
            tried = dict(zip(offered, map_threads(lambda one: _errors([*sources, one], targets), offered.values())))  # noqa: B023
            gains = {at: _gain(errors, after) for at, after in tried.items()}
            sure = [at for at, gain in gains.items() if gain.is_clear or (at in likely and gain.share)]
            if not sure:
                break
            best = max(sure, key=lambda at: gains[at].share)
            found[best], errors = gains[best], tried[best]
            sources.append(offered.pop(best))
    return found


def influence_among(channels: Sequence[Data], summaries: Sequence[Floats]) -> Floats:
    """[i][j] is the share of channel i's error that j's past removes, beyond i's own past and these inputs.

    On the diagonal is the share that a channel's own past removes.
    """

    def on(index: int) -> Floats:
        channel, shares = channels[index], np.zeros(len(channels))
        for lead in (2 ** np.arange(6)).tolist():
            rows = _rows(channel, lead, _ROWS_FOR_CHANNELS)
            if len(rows) < BLOCKS or not np.ptp(channel.values[rows]):
                return shares
            targets, inputs = (
                channel.standard(channel.values[rows]),
                [_source(one[rows], 1 + at) for at, one in enumerate(summaries)],
            )
            own = [_past_of(channel, rows, lead, 0), *inputs]
            errors = _errors(own, targets)
            if errors.sum() > _WORTH_PREDICTING * len(rows) or 2 * lead > channel.scales.period / 2:
                break
        for other in range(len(channels)):
            if other == index:
                gain = _gain(_errors([Source(np.zeros((len(rows), 0)), 0 * own[0].fields), *inputs], targets), errors)
            else:
                gain = _gain(errors, _errors([*own, _past_of(channels[other], rows, lead, 1 + len(inputs))], targets))
            shares[other] = gain.share * (gain.sureness > _SURE_CHANNEL and gain.share > _LEAST_SHARE)
        return shares

    return np.array(map_threads(on, range(len(channels))))
