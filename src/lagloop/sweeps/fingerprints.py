"""Recognising the same measure and grid in another process."""

import copyreg
import functools
import hashlib
import random
import sys
from collections.abc import Iterable, Iterator, MappingView
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, LazyImportType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from lagloop.support.errors import InputError

# Each process seeds these afresh, and objects such as SciPy's distributions hold one.
_GLOBAL_GENERATORS = (vars(np.random.mtrand)["_rand"], vars(random)["_inst"])


def fingerprint(value: Any) -> str:
    """A digest of plain data, or of a function's code together with the data that it captures or is bound to."""
    try:
        return _digest(_Walk().parts(value, [], None))
    except RecursionError:
        raise InputError("The measure or grid holds an object too deeply nested for a store to recognise.") from None


def _digest(parts: Iterable[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else part.encode() + b"\0")
    return digest.hexdigest()


class _Walk:
    """Visits each object once, however many paths lead to it."""

    def __init__(self) -> None:
        self.seen: dict[tuple[int, str | None], tuple[Any, str]] = {}  # holding the object keeps its id its own

    def parts(self, value: Any, open_values: list[Any], home: str | None) -> Iterator[str | bytes]:
        if isinstance(value, LazyImportType):  # it must count the same before its first use as after
            value = value.resolve()
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, Number | str | bytes | range | PurePath):
            yield repr(value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield from (f"{value.dtype}{value.shape}", value.tobytes())
        elif not any(value is outer for outer in open_values):
            if isinstance(value, FunctionType) and home is None:
                home = value.__module__
            inside = [*open_values, value]
            if (members := _members(value, home)) is not None:
                yield "("
                for member in members:
                    yield from self.parts(member, inside, home)
                yield ")"
            else:
                if (key := (id(value), home)) not in self.seen:
                    self.seen[key] = value, _digest(self.parts([type(value), _state(value)], inside, home))
                yield self.seen[key][1]


def _members(value: Any, home: str | None) -> Any:
    """What a container or a piece of code is made of; None for any other object."""
    match value:
        case list() | tuple() | MappingView():
            return value
        case np.ndarray():
            return value.shape, value.tolist()
        case dict() | MappingProxyType():
            return sorted(value.items(), key=lambda item: repr(item[0]))
        case set() | frozenset():
            return sorted(value, key=repr)
        case functools.partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        # Library functions, lagloop's included, go by name, so that a store outlives an upgrade.
        case FunctionType() if value.__module__ == home and not value.__module__.startswith("lagloop."):
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            read = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
            return value.__code__, value.__defaults__, value.__kwdefaults__, captured, read
        case ModuleType() | FunctionType() | type() | np.ufunc():
            return [value.__name__]
        case np.random.Generator():
            return [value.bit_generator.state]
    return None


def _state(value: Any) -> Any:
    """What decides an object's behaviour, without what it gathers through use."""
    if any(value is generator for generator in _GLOBAL_GENERATORS):
        return None
    if (labelled := _labelled_values(value)) is not None:
        return labelled
    wrapped = getattr(value, "__wrapped__", None) if callable(value) else None
    if wrapped is not None and type(value).__module__.startswith("numba."):  # its pickle has a random identifier
        return wrapped
    call = type(value).__call__ if callable(value) else None
    return _pickled_state(value), wrapped, call if isinstance(call, FunctionType) else None


def _labelled_values(value: Any) -> Any:
    """The contents of an array or a table, whose pickle would also show how they happen to lie in memory."""
    if pd := sys.modules.get("pandas"):
        match value:
            case pd.DataFrame():
                return value.index, value.columns, [column.array for _, column in value.items()], value.attrs
            case pd.Series():
                return value.index, value.name, value.array, value.attrs
            case pd.Index():
                return list(value.names), str(value.dtype), getattr(value, "freqstr", None), np.asarray(value)
            case pd.Categorical():
                return value.categories, value.ordered, value.codes
            case pd.api.extensions.ExtensionArray():
                return str(value.dtype), np.asarray(value)
    if (xarray := sys.modules.get("xarray")) and isinstance(value, xarray.DataArray | xarray.Dataset):
        return value.to_dict(data="array")
    if hasattr(type(value), "__array__"):
        return np.asarray(value), getattr(value, "columns", None), getattr(value, "name", None)
    return None


def _pickled_state(value: Any) -> Any:
    """What pickle would save, less any cached properties."""
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock or a connection, which is a means rather than data
        return {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    if isinstance(recipe, str):
        return recipe, getattr(value, "__module__", None)
    maker, arguments, *contents = (list(part) if isinstance(part, Iterator) else part for part in recipe)
    if contents and isinstance(contents[0], dict):
        cached = {
            name
            for base in type(value).__mro__
            for name, member in vars(base).items()
            if isinstance(member, functools.cached_property)
        }
        contents[0] = {name: part for name, part in contents[0].items() if name not in cached} or None
    return maker.__name__ if isinstance(maker, FunctionType) else maker, arguments, contents


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
