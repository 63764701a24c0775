import datetime
import functools
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray
import zarr
from reference import DATA

import lagloop as ll

GRID = {"a": range(7), "b": [0.5, 1.5, 2.5]}


def mixed(a, b):
    return {
        "sum": a + b,
        "whole": a,
        "odd": a % 2 == 1,
        "label": "x" * a,
        "row": np.arange(a) * b,
        "maybe": a if a > 2 else None,
    }


def logged(a, b, folder):
    if (folder / "stop").exists() and a == 5:
        raise KeyboardInterrupt
    with (folder / "calls").open("a") as calls:
        calls.write(f"{a} {b}\n")
    return mixed(a, b)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


def test_results_are_laid_out_on_the_grid_whatever_the_executor(threads):
    found = ll.sweep(mixed, GRID, executor=threads)
    np.testing.assert_array_equal(found["sum"], np.add.outer(GRID["a"], GRID["b"]))
    assert (found["whole"].dtype, found["odd"].dtype, found["label"].sel(a=2, b=0.5).item()) == (np.int64, bool, "xx")
    np.testing.assert_array_equal(found["row"].sel(a=2, b=1.5), [0, 1.5, *[np.nan] * 4])
    np.testing.assert_array_equal(found["maybe"][:4, 0], [np.nan, np.nan, np.nan, 3])
    with ThreadPoolExecutor(1) as serial:
        xarray.testing.assert_identical(found, ll.sweep(mixed, GRID, executor=serial))


def test_a_cell_that_raises_is_recorded_and_the_rest_finish():
    def last_value(weight):
        return {"last": ll.generate(ll.Network([weight], activation="linear"), 2_000, start=[1]).series[-1]}

    with pytest.warns(RuntimeWarning, match="1 of 3 cells failed"):
        found = ll.sweep(last_value, {"weight": [1, 2, -1]})
    assert (found["status"].values.tolist(), found.attrs["failures"]) == (["ok", "failed", "ok"], 1)
    assert "diverged at step 1024" in found["message"].values[1]
    np.testing.assert_array_equal(found["last"], [1, np.nan, 1])


def test_an_interrupted_sweep_does_only_what_is_missing(tmp_path, threads):
    run = functools.partial(ll.sweep, functools.partial(logged, folder=tmp_path), GRID, store=tmp_path / "store")
    (tmp_path / "stop").touch()
    with ThreadPoolExecutor(1) as serial, pytest.raises(KeyboardInterrupt):
        run(executor=serial)
    pending = int((ll.load_sweep(tmp_path / "store")["status"] == "pending").sum())
    assert 0 < pending < 21
    (tmp_path / "stop").unlink()
    (tmp_path / "calls").unlink()
    xarray.testing.assert_equal(run(executor=threads), ll.sweep(mixed, GRID, executor=threads))
    assert len((tmp_path / "calls").read_text().splitlines()) == pending


@pytest.mark.parametrize("writes", [0, 1, 2, 5, 9, 14, 23, 40])
def test_a_full_disk_at_any_moment_loses_nothing(tmp_path, threads, monkeypatch, writes):
    real, left = zarr.storage.LocalStore.set, iter(range(writes))

    async def failing(self, key, value):
        if next(left, None) is None:
            raise OSError("No space left on device")
        await real(self, key, value)

    with monkeypatch.context() as patch:
        patch.setattr(zarr.storage.LocalStore, "set", failing)
        with pytest.raises(OSError, match="No space"):
            ll.sweep(mixed, GRID, executor=threads, store=tmp_path)
    xarray.testing.assert_identical(
        ll.sweep(mixed, GRID, executor=threads, store=tmp_path), ll.sweep(mixed, GRID, executor=threads)
    )


def test_a_store_is_never_mixed_or_overwritten(tmp_path, threads):
    def scaled(factor):
        return lambda a: {"value": factor * a}

    run = functools.partial(ll.sweep, executor=threads, store=tmp_path / "store")
    run(scaled(2), {"a": [1, 2]})
    for measure, values, what in [
        (scaled(3), [1, 2], "measure"),
        (lambda a: {"value": a}, [1, 2], "measure"),
        (scaled(2), [1, 3], "grid"),
    ]:
        with pytest.raises(ll.InputError, match=f"another {what}"):
            run(measure, {"a": values})
    assert run(scaled(2), {"a": [1, 2]})["value"].values.tolist() == [2, 4]
    with pytest.raises(ll.InputError, match="not a lagloop sweep store"):
        run(scaled(2), {"a": [1, 2]}, store=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_a_second_writer_is_refused(tmp_path, threads):
    started, finish = threading.Event(), threading.Event()
    run = functools.partial(
        ll.sweep, lambda a: {"done": started.set() or finish.wait(60)}, {"a": [1]}, executor=threads, store=tmp_path
    )
    first = threads.submit(run)
    started.wait(60)
    try:
        with pytest.raises(ll.InputError, match="Another sweep is writing"):
            run()
    finally:
        finish.set()
    assert first.result()["done"].item()


def test_a_version_1_store_still_opens_and_resumes(tmp_path, threads):
    shutil.unpack_archive(DATA / "version_1_sweep.zip", tmp_path)
    stored = ll.load_sweep(tmp_path)
    assert stored["amplitude"].values.round(4).tolist() == [[0], [1.0946]]
    again = ll.sweep_networks(
        {"lags": 100, "wavenumbers": [17]}, {"gains": [0.1, 0.16]}, store=tmp_path, executor=threads
    )
    xarray.testing.assert_identical(again, stored)


@pytest.mark.parametrize(
    ("measure", "grid", "message"),
    [
        (mixed, {"a": []}, "at least one value"),
        (mixed, {"a": range(10**6), "b": range(10**6)}, "limit"),
        (lambda a: a, {"a": [1]}, "must return a dict"),
        (lambda a: {"a": a}, {"a": [1]}, "cannot be called 'a'"),
        (lambda a: {"x": a}, {"a": [1, "one"]}, "number in every cell"),
    ],
)
def test_bad_input(threads, measure, grid, message):
    with pytest.raises(ll.InputError, match=message):
        ll.sweep(measure, grid, executor=threads)


def test_built_in_sweeps_match_single_calls_and_any_split(threads):
    family = {"lags": 40, "wavenumbers": [7], "phases": "phase", "ratio": 1.3}
    grid = {"phase": np.linspace(0.05, 0.3, 9), "start": [0, 1]}
    found = ll.sweep_networks(
        family, grid, measure=["amplitude", "regime", "exponents"], executor=threads, count=2, steps=20_000
    )
    single = ll.attractor(ll.build_network(family | {"phases": 0.3}))
    np.testing.assert_allclose(found["amplitude"].values[-1, 1], single.amplitudes, rtol=1e-3)
    assert found["regime"].values[-1, 1] == single.regime == "quasiperiodic"
    assert abs(found["largest_exponent"].values[-1, 1]) < 1e-4

    chaos = functools.partial(
        ll.sweep_networks, {"lags": 20, "activation": "sin", "gains": 3}, {"seed": range(35), "noise": [0, 0.1]}
    )
    xarray.testing.assert_identical(chaos(executor=threads), chaos())
    with pytest.raises(ll.InputError, match="'gian' is neither"):
        ll.sweep_networks(family, {"gian": [1]})


def test_a_partial_may_hold_what_json_cannot(tmp_path, threads):
    measure = functools.partial(lambda a, table: {"value": table[a, a]}, table={(1, 1): 5})
    for store in (None, tmp_path):
        assert ll.sweep(measure, {"a": [1]}, executor=threads, store=store)["value"].item() == 5


def test_values_with_the_same_repr_get_distinct_labels(threads):
    networks = [ll.Network([weight]) for weight in (2, 3)]
    found = ll.sweep(lambda net: {"weight": net.weights[0].item()}, {"net": networks}, executor=threads)
    assert found["weight"].sel(net=f"{networks[1]!r} #1").item() == 3


def test_a_store_tells_dates_apart(tmp_path, threads):
    run = functools.partial(ll.sweep, lambda when: {"day": when.day}, executor=threads, store=tmp_path)
    for _ in range(2):
        assert run({"when": [datetime.date(2020, 1, 5)]})["day"].item() == 5
    with pytest.raises(ll.InputError, match="another grid"):
        run({"when": [datetime.date(2020, 1, 6)]})


def test_a_number_limits_the_local_processes():
    found = ll.sweep(lambda a: {"process": os.getpid()}, {"a": range(20)}, executor=1)
    assert len(np.unique(found["process"])) == 1
    with pytest.raises(ll.InputError, match="executor"):
        ll.sweep(mixed, GRID, executor=0)


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("counts", [[0, 1, 2, 0], [2, 0, 0, 1]])
def test_types_do_not_depend_on_order_or_batching(batch, counts, tmp_path):
    with ThreadPoolExecutor(1) as one:

        def swept(result, store=None):
            grid = {"at": range(4)}
            return ll.sweep(
                lambda cells: [{"x": result(counts[cell["at"]])} for cell in cells],
                grid,
                batch=batch,
                executor=one,
                store=store,
            )

        for store in (None, tmp_path / "store"):
            assert (swept(lambda count: ["a"] * count, store)["x"] == "a").sum("x_0").values.tolist() == counts
        with pytest.raises(ll.InputError, match="real in every cell or complex"):
            swept(lambda count: (count - 1) ** 0.5)
