import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import lagloop as ll

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = np.lib.stride_tricks.sliding_window_view(40 + 7 * np.random.default_rng(0).standard_normal(90), 6)
WINDOWS, TARGETS = ROWS[:, :-1], ROWS[:, -1]


def mlp(hidden=(7, 3), **options):
    return MLPRegressor(hidden_layer_sizes=hidden, max_iter=3, random_state=0, **options)


def one_step(network, windows):
    return ll.generate(network, 1, start=windows).series[:, 0]


MODELS = {
    **{name: mlp(activation=name) for name in ("identity", "logistic", "tanh", "relu")},
    "no hidden layer": mlp(()),
    "standard": make_pipeline(StandardScaler(), mlp()),
    "no mean": make_pipeline(StandardScaler(with_mean=False), mlp()),
    "no scale": make_pipeline(StandardScaler(with_std=False), mlp()),
    "robust": make_pipeline(RobustScaler(), mlp()),
    "not robust": make_pipeline(RobustScaler(with_centering=False, with_scaling=False), mlp()),
    "chain": make_pipeline(MaxAbsScaler(), "passthrough", make_pipeline(MinMaxScaler((-2, 3))), mlp()),
    "target": TransformedTargetRegressor(make_pipeline(StandardScaler(), mlp()), transformer=MinMaxScaler()),
    "target inside": make_pipeline(
        MinMaxScaler(), TransformedTargetRegressor(mlp(), transformer=make_pipeline(RobustScaler(), MaxAbsScaler()))
    ),
    "plain target": TransformedTargetRegressor(mlp()),
}


@pytest.mark.parametrize("name", MODELS)
def test_one_step_is_the_model_s_prediction(name, tmp_path):
    model = MODELS[name].fit(WINDOWS, TARGETS)
    ll.import_network(model).save(tmp_path / "network.lagloop")
    network = ll.load(tmp_path / "network.lagloop")
    assert network.hidden == (() if name == "no hidden layer" else (7, 3))
    np.testing.assert_allclose(one_step(network, WINDOWS), model.predict(WINDOWS), rtol=0, atol=1e-12)


def test_the_newest_value_may_come_first_and_columns_may_have_names():
    frame = pd.DataFrame(WINDOWS[:, ::-1], columns=[f"lag {lag}" for lag in range(1, 6)])
    model = make_pipeline(StandardScaler(), mlp()).fit(frame, TARGETS)
    found = one_step(ll.import_network(model, newest="first"), WINDOWS)
    np.testing.assert_allclose(found, model.predict(frame), rtol=0, atol=1e-12)


class Shifted(MLPRegressor):
    def predict(self, rows):
        return super().predict(rows) + 0.01


@pytest.mark.parametrize(
    ("model", "targets", "reason"),
    [
        (Ridge(), TARGETS, "Ridge cannot"),
        (MLPClassifier(max_iter=2), TARGETS > 40, "MLPClassifier cannot"),
        (make_pipeline(PCA(2), mlp()), TARGETS, "PCA cannot"),
        (make_pipeline(MinMaxScaler(clip=True), mlp()), TARGETS, "MinMaxScaler .* clip"),
        (TransformedTargetRegressor(mlp(), func=np.log, inverse_func=np.exp), TARGETS, "FunctionTransformer cannot"),
        (make_pipeline(StandardScaler(), mlp(loss="poisson")), TARGETS, "activation 'exp'"),
        (mlp(), ROWS[:, -2:], "2 outputs"),
        (Shifted(max_iter=2, random_state=0), TARGETS, "Shifted does not predict what its layers compute"),
        (mlp(), None, "MLPRegressor must be fitted"),
        ([1, 2], None, "list cannot"),
    ],
)
def test_anything_else_is_refused_by_name(model, targets, reason):
    with pytest.raises(ll.InputError, match=reason):
        ll.import_network(model if targets is None else model.fit(WINDOWS, targets))


def test_neither_library_is_needed():
    program = "import sys, lagloop; lagloop.import_network; assert not {'sklearn', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
