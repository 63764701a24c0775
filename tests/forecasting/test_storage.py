import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import DATA
from systems import noise, t

import lagloop as ll


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@given(st.integers(1, 9), st.lists(st.integers(1, 4), max_size=2), st.sampled_from(["tanh", "sign"]), st.booleans())
def test_networks_come_back_equal(folder, lags, hidden, activation, extras):
    network = ll.random_network(lags, hidden=hidden, gains=1 / 3, activation=activation, rng=lags)
    network = network.replace(biases=0.1, skip=noise(size=lags), bounds=(-1, 2)) if extras else network
    network.save(folder / "network")
    assert ll.load(folder / "network") == network


@pytest.mark.parametrize("kind", ["chaotic", "seasonal"])
def test_a_loaded_model_forecasts_bit_for_bit_the_same(tmp_path, henon, kind):
    values = (henon[:400] if kind == "chaotic" else np.sin(0.7 * t[:400])) + 0.01 * noise(size=400)
    series = pd.Series(values, pd.date_range("2024", periods=400, tz="Asia/Tokyo"), name="array")
    model = ll.fit(series[:300])
    model.save(tmp_path / "model")
    loaded = ll.load(tmp_path / "model")
    assert (loaded.networks, repr(loaded.diagnosis)) == (model.networks, repr(model.diagnosis))
    for history in (None, series):
        ours, theirs = (one.forecast(500, history=history) for one in (model, loaded))
        pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame(), check_exact=True)
        assert ours.horizon == theirs.horizon


def test_version_1_files_still_open():
    model, expected = (
        ll.load(DATA / "version_1_model.lagloop"),
        json.loads((DATA / "version_1_forecast.json").read_text()),
    )
    found = model.forecast(5)
    assert (model.diagnosis.regime, found.horizon, str(found.times[0])) == (
        expected["regime"],
        expected["horizon"],
        expected["start"],
    )
    np.testing.assert_allclose([found.values, found.upper], [expected["values"], expected["upper"]], rtol=1e-8)
    assert ll.load(DATA / "version_1_network.lagloop") == ll.Network(
        [[[1, 2], [3, 4]], [5, 6]], gains=[0.5, 2], activation=["sin", "linear"], biases=1, skip=[7, 8]
    )


def test_a_version_1_model_with_spikes_and_gaps_gives_what_it_gave(tmp_path):
    expected, model = (
        json.loads((DATA / "version_1_seasonal.json").read_text()),
        ll.load(DATA / "version_1_seasonal.lagloop"),
    )
    model.save(tmp_path / "again")
    for one in (model, ll.load(tmp_path / "again")):
        found = one.forecast(90, level=0.8)
        assert (one.spikes, found.horizon, found.outliers) == (expected["spikes"], expected["horizon"], (40, 143))
        for name in ("values", "lower", "upper"):
            np.testing.assert_allclose(getattr(found, name), expected[name], rtol=1e-9)


@pytest.mark.parametrize(
    ("old", "new"), [('"scale": ', '"scale": -'), ('"usual_steps": ', '"usual_steps": "x", "y": ')]
)
def test_an_edited_file_is_refused(tmp_path, old, new):
    ll.fit(noise(size=50)).save(tmp_path / "new")
    for source in (DATA / "version_1_model.lagloop", tmp_path / "new"):
        with zipfile.ZipFile(source) as saved, zipfile.ZipFile(tmp_path / "edited", "w") as edited:
            for name in saved.namelist():
                content = saved.read(name)
                edited.writestr(name, content.replace(old.encode(), new.encode()) if name.endswith("json") else content)
        with pytest.raises(ll.InputError, match="is damaged"):
            ll.load(tmp_path / "edited")


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_is_never_read_as_another_model(folder, where, flip, truncate):
    content = bytearray((DATA / "version_1_model.lagloop").read_bytes())
    content[int(where * len(content))] ^= flip
    (folder / "damaged").write_bytes(content[: int(where * len(content))] if truncate else content)
    try:
        outcome = ll.load(folder / "damaged").forecast(5).upper.tolist()
    except ll.InputError as error:
        outcome = "is damaged" in str(error)
    assert outcome in (True, ll.load(DATA / "version_1_model.lagloop").forecast(5).upper.tolist())


def test_a_newer_version_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        archive.writestr("lagloop.json", '{"format_version": 3}')
    with pytest.raises(ll.InputError, match="version 3, from a newer lagloop"):
        ll.load(tmp_path / "new")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    ll.Network([1]).save(tmp_path / "network")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        ll.Network([2]).save(tmp_path / "network")
    assert [ll.load(path) for path in tmp_path.iterdir()] == [ll.Network([1])]


def test_version_2_files_still_open():
    """It has two channels, an input, a category and holidays."""
    expected = json.loads((DATA / "version_2_forecast.json").read_text())
    found = ll.load(DATA / "version_2_model.lagloop").forecast(8)
    assert (found.horizon, found.outliers) == (expected["horizon"], (40,))
    for name in ("values", "lower", "upper"):
        np.testing.assert_allclose(getattr(found, name), expected[name], rtol=1e-9)
