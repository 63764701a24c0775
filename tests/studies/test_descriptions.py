import pytest

import lagloop as ll

ONE_UNIT = {"lags": 200, "wavenumbers": [17]}


def test_gains_give_the_layers_that_ratio_leaves_alone():
    network = ll.build_network(ONE_UNIT | {"gains": 0.5, "ratio": 1.5, "vary": "first"})
    assert network.gains == pytest.approx((0.03, 0.5))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gains": 2, "ratio": 1.5}, "gains would be lost"),
        ({"gains": 2, "ratio": 1.5, "vary": "first", "layers": []}, "gains would be lost"),
        ({"vary": "first"}, "needs a ratio"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(ll.InputError, match=message):
        ll.build_network(ONE_UNIT | settings)


@pytest.mark.parametrize("setting", [{"biases": [0.1]}, {"activation": "sign"}, {"skip": [2, 0, 0, 0]}])
def test_a_ratio_without_a_critical_gain_points_to_gains(setting):
    with pytest.raises(ll.InputError, match=r"^ratio .* give gains instead"):
        ll.build_network({"lags": 4, "ratio": 2} | setting)
