import cmath
import collections
import dataclasses
import datetime
import enum
import functools
import math
import operator
import random
import re
import subprocess
import sys
import threading
import types

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray

import lagloop as ll
from lagloop.sweeps.fingerprints import fingerprint


class Plain:
    pass


class Private:
    def __init__(self, size):
        self._size = size


class Slotted:
    __slots__ = ("size",)

    def __init__(self, size):
        self.size = size


class Mixed:
    def __init__(self, size):
        self.name, self._size = "same", size

    @functools.cached_property
    def double(self):
        return self.scaled(2)

    def scaled(self, factor):
        return factor * self._size


@dataclasses.dataclass
class Derived:
    size: dataclasses.InitVar[int]
    name: str = "same"

    def __post_init__(self, size):
        self._size = size


Colour = enum.Enum("Colour", {"red": 1, "blue": 2})


@pytest.mark.parametrize(
    "make",
    [
        lambda n: pd.Timestamp(2020, 1, n),
        lambda n: pd.Timestamp("2020-01-01", tz=["UTC", "Europe/London"][n - 1]),
        lambda n: datetime.date(2020, 1, n),
        lambda n: datetime.timedelta(n),
        lambda n: np.datetime64(n, "D"),
        lambda n: functools.partial(map, [math.sin, math.cos][n - 1]),
        lambda n: [math.sin, cmath.sin][n - 1],
        lambda n: [n].count,
        lambda n: re.compile("a" * n),
        lambda n: collections.deque([n]),
        lambda n: types.MappingProxyType({"a": n}),
        lambda n: {"a": n}.values(),
        operator.itemgetter,
        np.random.RandomState,
        slice,
        Colour,
        Private,
        Slotted,
        Mixed,
        Derived,
        lambda n: Mixed(n).scaled,
        lambda n: pd.Series([1.0], index=[n]),
        lambda n: pd.Series([1.0], name=n),
        lambda n: pd.Series(["a" * n]),
        lambda n: pd.Series([1.0], pd.date_range("2020", periods=1, tz=["UTC", "Europe/London"][n - 1])),
        lambda n: pd.DataFrame({"a": [1.0]}, index=[n]),
        lambda n: pd.DataFrame({"a" * n: [1.0]}),
        lambda n: pd.DataFrame({"a": [n], "b": ["text"]}),
        lambda n: pd.MultiIndex.from_tuples([("a", n)]),
        lambda n: pd.Categorical(["a"], ["a", "b"][:n]),
        lambda n: xarray.DataArray([1.0], {"x": [n]}),
        lambda n: np.array(["long " * 9 + str(n)], np.dtypes.StringDType()),
        lambda n: ll.Network([1.0, n]),
        scipy.stats.norm,
    ],
)
def test_objects_go_by_their_state(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_objects_that_all_refer_to_each_other_are_visited_once():
    nodes = [Private(None) for _ in range(30)]
    for node in nodes:
        node._size = list(nodes)
    assert fingerprint(nodes[0]) != fingerprint(Private([]))


def test_endless_nesting_is_refused():
    with pytest.raises(ll.InputError, match="too deeply nested"):
        fingerprint(functools.reduce(lambda inner, _: Private(inner), range(2_000), None))


def belongings():
    """Things that a measure might hold, each with a use that fills its caches."""
    series = pd.Series(np.sin(0.7 * np.arange(120)), pd.date_range("2020", periods=120, tz="UTC"), name="level")
    table = series.to_frame().assign(twice=2 * series, site="a", kind=pd.Categorical(["x", "y"] * 60))
    return [
        (ll.Network([1.5, -1.2]), lambda network: ll.lyapunov(network, steps=100)),
        (ll.fit(series, hidden=0), lambda model: (model.forecast(5), model.networks, model.fitted)),
        (table, lambda table: (table.loc["2020-02"], table.values, table.describe())),
        (xarray.DataArray([1, 2], {"x": [3, 4]}), lambda array: (array.sel(x=3), array.attrs)),
        (Mixed(3), lambda mixed: mixed.double),
        (scipy.stats.norm(1, 2), lambda normal: normal.rvs()),
        (numba.njit(lambda x: 2 * x), lambda compiled: compiled(1.0)),
        (functools.cache(lambda x: 2 * x), lambda cached: cached(1)),
        ([np.sum, np.sin, ..., Plain(), threading.Lock(), {"a", "b", "c"}, random.random], repr),
    ]


def test_a_fingerprint_survives_use_and_a_new_process():
    held = belongings()
    before = [fingerprint(value) for value, _ in held]
    for value, use in held:
        use(value)
    assert [fingerprint(value) for value, _ in held] == before
    script = (
        "import runpy, sys; names = runpy.run_path(sys.argv[1], run_name=sys.argv[2]);"
        "print(*(names['fingerprint'](value) for value, _ in names['belongings']()))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, __file__, __name__], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == before


def test_a_lazy_import_counts_the_same_before_and_after_its_use():
    names = {"__name__": "script"}
    exec("lazy from math import tau\ndef measure(): return tau", names)
    before = fingerprint(names["measure"])
    assert names["measure"]() == math.tau
    assert fingerprint(names["measure"]) == before
