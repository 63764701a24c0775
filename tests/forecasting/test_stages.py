"""The stages of a fit, each by itself."""

from dataclasses import dataclass, replace

import naive
import numpy as np
import pytest
from scipy.optimize import isotonic_regression
from scipy.stats import norm
from systems import autoregression, lorenz, noise, season

import lagloop as ll
from lagloop.forecasting.candidates import families
from lagloop.forecasting.candidates.baselines import Mean, Repeat
from lagloop.forecasting.candidates.basis import Shape
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Request, Traits
from lagloop.forecasting.candidates.ensemble import Ensemble, quantiles_of
from lagloop.forecasting.candidates.least_squares import LeastSquares
from lagloop.forecasting.candidates.member import linear_member
from lagloop.forecasting.candidates.wide import WideLayer
from lagloop.forecasting.preparation.components import Parts, component_window
from lagloop.forecasting.preparation.data import data_of
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.tides import CONSTITUENTS
from lagloop.forecasting.preparation.waves import fit_waves
from lagloop.forecasting.selection import search
from lagloop.forecasting.selection.blending import blend, optimism_of
from lagloop.forecasting.selection.folds import Folds
from lagloop.forecasting.selection.losses import loss, rising
from lagloop.forecasting.selection.record import Score, Trial
from lagloop.forecasting.uncertainty.bands import Bands, Distribution
from lagloop.forecasting.uncertainty.horizons import Crossings
from lagloop.forecasting.uncertainty.scatter import Scatter
from lagloop.network.derivatives import first_fields, input_gradients, predict


def data(*recordings):
    return data_of(np.concatenate(recordings), np.concatenate([np.arange(len(one)) for one in recordings]), Periods())


def trial(series, steps=8):
    return Trial(Folds(data(series), (0.6, 0.8), 50, 10), steps)


def same(one, other):
    return vars(replace(one, progress=None)) == vars(replace(other, progress=None))


def proposals(known):
    plan = Plan(known, Request(None, None, 0.1, 0), 40, len(known), len(known))
    first = [one for family in (*families.FIRST_ROUND, *families.JOINT) for one in family(plan)]
    plan = plan._replace(probe=first[-1].fit(known, None))
    scouts = [one for family in families.SCOUTS for one in family(plan)]
    plan = plan._replace(scout=(scouts[0], scouts[0].fit(known, None)))
    return first + scouts + [one for family in families.LAST_ROUND for one in family(plan)]


def test_origins_follow_their_cut_and_truth_ends_with_its_recording():
    folds = Folds(data(np.arange(70.0), np.arange(100.0, 130)), (0.6, 0.8), 100, 5)
    assert folds.cuts == [60, 80]
    assert [one.tolist() for one in folds.by_fold] == [[*range(60, 70), *range(75, 80)], list(range(80, 100))]
    np.testing.assert_array_equal(folds.truth(3)[8:11, :, 0], [[68, 69, np.nan], [69, np.nan, np.nan], [105, 106, 107]])


def test_no_fit_depends_on_what_follows_its_cut():
    series = season(400, 12) + noise(size=400)
    series[[100, 101, 238, 239]] = np.nan
    whole = data(series)
    other = replace(whole, values=np.append(series[:240], 3 * season(160, 17)))
    for candidate in proposals(whole.until(240)):
        assert same(candidate.fit(whole.until(240), None), candidate.fit(other.until(240), None)), candidate


def test_no_fit_depends_on_the_order_of_calls():
    whole = data(lorenz(500))
    for candidate in proposals(whole.until(300)):
        early = candidate.fit(whole.until(300), None)
        once = candidate.fit(whole, early)
        candidate.fit(whole.until(400), early)
        assert same(candidate.fit(whole, early), once), candidate
        assert same(candidate.fit(whole.until(300), None), early), candidate


@dataclass(frozen=True)
class Doubling(Candidate):
    """Right for a series that doubles, unless it is fitted to more than `good_until` values."""

    good_until: float = np.inf

    @property
    def traits(self):
        return Traits()

    def fit(self, data, earlier):
        factor = 2.0 if len(data) <= self.good_until else 1.9
        return linear_member("doubling", data, np.array([factor]), (factor - 1) * data.centre / data.scale, 0.0)


def test_a_family_is_one_function_and_one_entry(monkeypatch):
    monkeypatch.setattr(search, "FIRST_ROUND", (lambda plan: iter([Mean(), Doubling()]),))
    assert ll.fit(-(2.0 ** np.arange(20))).forecast(2).values == pytest.approx([-(2**20), -(2**21)])


@pytest.mark.parametrize(("good_until", "refitted"), [(np.inf, True), (25, False)])
def test_a_worse_refit_is_not_used(good_until, refitted):
    judge = trial(2.0 ** np.arange(30), 2)
    score = judge.judge(Doubling(good_until))
    member = judge.refit(score)
    assert (member is not score.fits[-1], member.network.weights[0].item()) == (refitted, 2)


def test_the_loss_is_the_logarithm_of_an_even_error():
    assert loss(np.full((5, 7), -0.3)) == pytest.approx(np.log(0.3))
    assert loss(np.full((5, 7), 0.3), lost=0.1) == pytest.approx(np.log(0.1))


def test_a_blend_prefers_the_better_and_the_unlike():
    judge = trial(noise(size=500))

    def score(candidate, error):
        return Score(candidate, (), np.full((50, 8, 1), error), np.log(error))

    best, kin, unlike = LeastSquares((1, 2)), LeastSquares((1, 2, 3)), LeastSquares((1, 2), on_changes=True)
    scores = [
        score(Mean(), 2.0),
        score(best, 1.0),
        score(kin, 1.0),
        score(unlike, 1.0),
        score(replace(best, shrinkage=1), 1.0),
    ]
    chosen, weights = blend(judge, scores)
    assert [one.candidate for one in chosen] == [best, unlike, kin]
    np.testing.assert_allclose(weights, [0.4, 0.4, 0.2])
    assert [one.candidate for one in blend(judge, [*scores, score(Repeat(), 1.01)])[0]] == [Repeat()]


def test_optimism_shows_a_choice_that_was_luck():
    judge = trial(noise(size=500))
    early = (np.arange(50) < len(judge.folds.by_fold[0]))[:, None] * np.ones(8)

    def optimism(*errors):
        scores = [Score(LeastSquares((lag,)), (), one[..., None], loss(one)) for lag, one in enumerate(errors, 1)]
        return optimism_of(judge, scores, *blend(judge, scores))

    assert optimism(1 + 0 * early, 2 + 0 * early) == 1
    assert optimism(1.3 - 0.5 * early, 0.8 + 0.5 * early) > 1.15


def test_the_median_follows_the_majority():
    paths = np.array([[1.0], [1.0], [9.0]])
    assert [Ensemble((), np.full(3, 1 / 3), median).combined(paths)[0] for median in (True, False)] == pytest.approx(
        [1, 11 / 3]
    )


def test_bands_of_an_autoregression_have_their_closed_form():
    found = ll.fit(autoregression([0.8], size=6_000)).forecast(30, history=autoregression([0.8], 1, 300))
    widths = found.upper - found.lower
    np.testing.assert_allclose(widths / widths[0], np.sqrt((1 - 0.64 ** np.arange(1, 31)) / 0.36), rtol=0.1)
    assert widths[0] == pytest.approx(3.29, rel=0.2)


@pytest.mark.parametrize("persistence", [0.0, 0.9])
def test_the_horizon_is_what_simulated_errors_give(persistence):
    bands = Bands(Scatter(), np.ones(1), norm.ppf((np.arange(4_000) + 0.5) / 4_000), 0.0, False, 0.0, 1.0)
    forecast = Distribution(bands, np.zeros(300), np.ones(300), Limits())
    stated = Crossings(np.array([persistence])).horizon(forecast, np.zeros(300), 0.9, 3.0, 1.0)
    errors = autoregression([persistence], size=300 * 4_000).reshape(4_000, 300) * np.sqrt(1 - persistence**2)
    assert np.mean(np.abs(errors[:, :stated]).max(axis=1) <= 3) == pytest.approx(0.91, abs=0.02)


def test_a_level_with_noise_gives_exponential_smoothing():
    changes = np.diff(np.cumsum(noise(size=1_500)) + np.sqrt(2) * noise(1, 1_500))
    np.testing.assert_allclose(component_window(changes, Parts(), 30), 0.5 ** np.arange(1, 31), atol=0.04)


def test_waves_are_those_of_least_squares():
    series, frequencies = 3 + noise(size=203), np.array([0.031, 0.25, 0.4, 0.5])
    angles = 2 * np.pi * np.outer(np.arange(203), frequencies)
    table = np.column_stack([np.cos(angles), np.sin(angles), np.ones(203)])
    fitted, found = np.linalg.lstsq(table, series, rcond=1e-9)[0], fit_waves(series, frequencies)
    np.testing.assert_allclose(found.rest, series - table @ fitted, atol=1e-5)
    np.testing.assert_allclose(
        [*found.powers, found.mean], [*(fitted[:4] ** 2 + fitted[4:8] ** 2) / 2, fitted[8]], atol=1e-5
    )


def test_tidal_periods_are_the_published_ones():
    hours = {"M2": 12.4206012, "S2": 12.0, "N2": 12.6583475, "K1": 23.9344696, "O1": 25.8193417, "MF": 327.85898}
    assert {name: 360 / CONSTITUENTS[name] for name in hours} == pytest.approx(hours, rel=1e-6)


@pytest.mark.parametrize("mirror", [None, 0.5])
def test_a_wide_layer_minimises_its_penalised_error(mirror):
    known, strength = data(lorenz(400)), 0.01
    layer = WideLayer(known, Shape((1, 2, 3), 3, 3.0, (12,), mirror), 0.8, np.random.default_rng(0), 1_000)
    member = layer.given(known.until(250)).given(known).member(known, strength)
    windows, targets = known.in_units(member.centre, member.scale).windows(3, 1_000)

    def cost(network):
        slopes = input_gradients(network, first_fields(network, windows))
        return np.sum((predict(network, windows) - targets) ** 2) + strength**2 * np.sum(slopes**2)

    network = member.network
    for move in np.random.default_rng(1).normal(0, 1e-3, (10, 15)):
        change = np.resize(move[:12], network.weights[-1].shape)
        ahead, back = (
            cost(
                network.replace(
                    weights=[*network.weights[:-1], network.weights[-1] + sign * change],
                    skip=network.skip + sign * move[12:],
                )
            )
            for sign in (1, -1)
        )
        assert abs(ahead - back) < 1e-2 * (ahead + back - 2 * cost(network))
    if mirror is not None:
        assert naive.step(network, [0.3, 0.1, 0.2])[0] == pytest.approx(-naive.step(network, [-0.3, -0.1, -0.2])[0])


def test_the_closest_rising_sequence_is_scipy_s():
    random = np.random.default_rng(0)
    for size in (1, 2, 7, 300):
        values = 0.02 * np.arange(size) + random.standard_normal(size)
        np.testing.assert_allclose(rising(values), isotonic_regression(values).x, atol=1e-12)


def test_weighted_quantiles_are_numpy_s():
    random = np.random.default_rng(0)
    paths, weights = random.standard_normal((9, 4, 50)), random.random(9) * (np.arange(9) > 1)
    expected = np.quantile(paths, (0.1, 0.75), axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(quantiles_of(paths, weights, (0.1, 0.75)), expected)
