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
