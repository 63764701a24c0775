import numpy as np
import pytest

import lagloop as ll

torch = pytest.importorskip("torch")
nn = torch.nn

WINDOWS = 3 * np.random.default_rng(0).standard_normal((40, 5))


class Stack(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 1))


class Residual(Stack):
    def forward(self, rows):
        return super().forward(rows) + rows[:, -1:]


def around(*middle):
    return nn.Sequential(nn.Linear(5, 6), *middle, nn.Linear(6, 1))


MODELS = {
    "relu": lambda: around(nn.ReLU(inplace=True)),
    "sigmoid": lambda: around(nn.Sigmoid()),
    **{f"slope {slope}": lambda slope=slope: around(nn.LeakyReLU(slope)) for slope in (0.01, 0.2, 0, 1, -0.5, 3)},
    "leaky at both ends": lambda: nn.Sequential(nn.LeakyReLU(0.3), around(nn.Tanh()), nn.LeakyReLU(0.1)),
    "activations in a row": lambda: nn.Sequential(nn.Tanh(), around(nn.ReLU(), nn.Sigmoid()), nn.Tanh()),
    "layers in a row": lambda: around(nn.Linear(6, 6, bias=False), nn.Identity()),
    "shared": lambda: around(*[nn.Linear(6, 6), nn.Tanh()] * 2),
    "dropout": lambda: around(nn.Tanh(), nn.Dropout(0.5)).eval(),
    "normalised": lambda: around(nn.utils.parametrizations.weight_norm(nn.Linear(6, 6)), nn.Tanh()),
    "subclass": Stack,
    "one layer": lambda: nn.Linear(5, 1),
}


@pytest.mark.parametrize("name", MODELS)
def test_one_step_is_the_model_s_prediction(name, tmp_path):
    torch.manual_seed(0)
    model = MODELS[name]().double()
    ll.import_network(model).save(tmp_path / "network.lagloop")
    found = ll.generate(ll.load(tmp_path / "network.lagloop"), 1, start=WINDOWS).series
    np.testing.assert_allclose(found, model(torch.tensor(WINDOWS)).detach(), rtol=0, atol=1e-14)


def test_single_precision_with_the_newest_value_first():
    torch.manual_seed(0)
    model = around(nn.LeakyReLU())
    network = ll.import_network(model, newest="first")
    assert (network.hidden, network.activation) == ((6,), ("leaky_relu", "linear"))
    found = ll.generate(network, 1, start=WINDOWS[:, ::-1]).series
    np.testing.assert_allclose(found, model(torch.tensor(WINDOWS).float()).detach(), rtol=0, atol=2e-6)


def hooked():
    model = around(nn.Tanh())
    model[1].register_forward_hook(lambda module, inputs, output: 2 * output)
    return model


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: around(nn.GELU()), "GELU cannot"),
        (lambda: around(nn.ReLU6()), "ReLU6 cannot"),
        (lambda: around(nn.BatchNorm1d(6)), "BatchNorm1d cannot"),
        (lambda: around(nn.Dropout()), r"Dropout .* model.eval\(\)"),
        (lambda: nn.LSTM(5, 1), "LSTM cannot"),
        (Residual, "Residual cannot"),
        (hooked, "hook"),
        (lambda: nn.Linear(6, 2), "2 outputs"),
        (lambda: nn.Sequential(nn.Tanh()), "no Linear"),
        (lambda: nn.LazyLinear(1), "no weights yet"),
        (lambda: around(nn.Linear(4, 6)), "takes 4 values"),
    ],
)
def test_anything_else_is_refused_by_name(build, reason):
    with pytest.raises(ll.InputError, match=reason):
        ll.import_network(build())
