import cmath
import collections
import datetime
import enum
import functools
import math
import operator
import re
import threading
import types

import numpy as np
import pandas as pd
import pytest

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
    ],
)
def test_objects_without_public_attributes_go_by_their_state(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


@pytest.mark.parametrize(
    ("value", "digest"),
    [
        (np.sum, "a25bd461e45b"),
        (np.sin, "ad277465d6d3"),
        (..., "56dcbfe4965a"),
        (Plain(), "e070baed4e6a"),
        (threading.Lock(), "27923c6f7798"),
        (ll.Network([1.0, 2.0]), "bb92f4a6788c"),
        (functools.partial(ll.generate, steps=3), "0cf12e09201a"),
    ],
)
def test_the_digests_in_version_1_stores_still_match(value, digest):
    assert fingerprint(value).startswith(digest)
