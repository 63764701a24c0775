"""Recognising the same measure and grid in another process."""

import copyreg
import dataclasses
import functools
import hashlib
from collections.abc import Iterator, MappingView
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, WrapperDescriptorType
from typing import Any

import numpy as np


def fingerprint(value: Any) -> str:
    """A digest of plain data, or of a function's code together with the data that it captures or is bound to."""
    digest = hashlib.sha256()
    for part in _parts(value, [], None):
        digest.update(part if isinstance(part, bytes) else part.encode() + b"\0")
    return digest.hexdigest()


def _parts(value: Any, open_values: list[Any], home: str | None) -> Iterator[str | bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, Number | str | bytes | range | PurePath):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}", value.tobytes())
    elif not any(value is outer for outer in open_values):
        if isinstance(value, FunctionType) and home is None:
            home = value.__module__
        yield "("
        for member in _members(value, home):
            yield from _parts(member, [*open_values, value], home)
        yield ")"


def _members(value: Any, home: str | None) -> Any:
    match value:
        case list() | tuple() | np.ndarray() | MappingView():
            return value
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
    if dataclasses.is_dataclass(value):
        state = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "__array__"):
        state = {"values": np.asarray(value)}
    else:
        state = {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    wrapped = getattr(value, "__wrapped__", None)
    if not state and wrapped is None:
        state = _hidden_state(value)
    return type(value).__name__, state, type(value).__call__ if callable(value) else None, wrapped


def _hidden_state(value: Any) -> dict[str, Any]:
    """What pickle would save of an object that shows nothing, such as a date or a built-in function."""
    if value is Ellipsis or (isinstance(value, WrapperDescriptorType) and value.__name__ == "__call__"):
        return {}  # its type says all
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock or a connection, which is a means rather than data
        return {}
    if isinstance(recipe, str):
        return {"name": recipe, "module": getattr(value, "__module__", None)}
    maker, arguments, *contents = (list(part) if isinstance(part, Iterator) else part for part in recipe)
    if all(part is type(value) for part in arguments) and all(part is None for part in contents):
        return {}
    return {"maker": maker, "arguments": arguments, "contents": contents}


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
