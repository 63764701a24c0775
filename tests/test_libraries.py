"""What we assume of other libraries."""

import io
import json
import math
import os
import subprocess
import sys
import threading
import time
from xml.dom import minidom

import numpy as np
import pytest
from distributed import Client, LocalCluster

import lagloop as ll
from lagloop.plot import style
from lagloop.support import threads

STEEPNESS = 1.0


def test_an_activation_follows_a_global_that_changes(monkeypatch):
    network = ll.Network([1.0], activation=(lambda x: STEEPNESS * x, lambda x: STEEPNESS))
    assert ll.generate(network, 1, start=[1.0]).series[0] == 1
    monkeypatch.setitem(globals(), "STEEPNESS", 0.5)
    assert ll.generate(network, 1, start=[1.0]).series[0] == 0.5


def test_an_activation_that_raises_is_no_zero():
    def guarded(x):
        if x > 2:
            raise ValueError("too large")
        return x

    with pytest.raises(ll.DivergenceError):
        ll.generate(ll.Network([1.5], activation=(guarded, lambda x: 1.0)), 9, start=[1.0])


def test_a_damaged_compile_cache_is_only_slower(tmp_path):
    program = "import numpy as np; from lagloop.kernels.lattice import step_down; assert step_down(np.array([0.5]))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    for pattern in ("*.nbc", "*.nbi"):
        assert [path.write_bytes(b"damaged") for path in tmp_path.rglob(pattern)]
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_cores_keep_to_a_container_s_quota(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 1)
    threads._quota.cache_clear()
    assert threads.core_count() == 1
    threads._quota.cache_clear()


def test_workers_that_join_later_get_work():
    def measure(cell):
        time.sleep(0.25)
        return {"thread": str(threading.get_ident())}

    with (
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        threading.Timer(0.3, cluster.scale, [6]).start()
        found = ll.sweep(measure, {"cell": range(60)}, executor=client)
    assert len(np.unique(found["thread"])) > 3


def test_one_thread_s_failing_sweep_leaves_another_s_alone():
    results = []
    slow = threading.Thread(
        target=lambda: results.append(ll.sweep(lambda cell: {"none": time.sleep(0.3)}, {"cell": range(6)}))
    )
    slow.start()
    with pytest.raises(ll.InputError, match="must return a dict"):
        ll.sweep(lambda cell: 3, {"cell": range(50)})
    slow.join()
    assert results[0].attrs["failures"] == 0


def test_a_store_holds_any_grid_as_valid_json(tmp_path):
    days = np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]")

    def measure(limit, day):
        return {"R": limit, "r": -limit, "year": str(day)[:4]}

    found = ll.sweep(measure, {"limit": [1.0, math.inf], "day": days}, store=tmp_path / "store", executor=1)
    assert found["year"].values[0].tolist() == ["2020", "2021"]
    json.loads((tmp_path / "store" / "zarr.json").read_text(), parse_constant=pytest.fail)
    assert ll.load_sweep(tmp_path / "store").sel(limit=math.inf)["r"].values.tolist() == [-math.inf] * 2
    names = [path.name.lower() for path in (tmp_path / "store").iterdir()]
    assert len(set(names)) == len(names)
    with pytest.raises(ll.InputError, match="not a URL"):
        ll.sweep(measure, {"limit": [1]}, store="s3://bucket/store")


def test_labels_are_never_mathematics_or_invalid():
    label = "$_$ \x01"
    figure, axes = style.panels(3)
    ll.plot.spectrum(np.sin(np.arange(99.0)), labels=[label], ax=axes[0])
    ll.plot.quartiles([1, 2], [[1, 2], [3, 4]], label=label, ax=axes[1])
    style.prepared(axes[2], label, label)
    style.render(figure, drawn := io.BytesIO(), "svg")
    assert minidom.parseString(drawn.getvalue()).documentElement.tagName == "svg"
