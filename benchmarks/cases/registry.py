"""The list of cases, and the two ways to add one."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import lagloop as ll

CASES = []


class Case(NamedTuple):
    name: str
    part: str
    sizes: str
    build: Callable
    kind: str | None
    other: str


def part_of(function):
    """The name of the module that wrote it."""
    return function.__module__.rpartition(".")[2]


def case(name, sizes, *, peer="", baseline=""):
    kind = "peer" if peer else "baseline" if baseline else None
    return lambda build: CASES.append(Case(name, part_of(build), sizes, build, kind, peer or baseline))


def alone(name, sizes, arguments):
    """A case with nothing beside it, for the function of that name and the `arguments` of a scale."""

    def build(k):
        return partial(attrgetter(name)(ll), *arguments(k))

    CASES.append(Case(name, part_of(arguments), sizes, build, None, ""))
