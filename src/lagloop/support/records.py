"""The base of all results."""

import dataclasses
from typing import Any, dataclass_transform

import numpy as np


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.size > 8:
            return f"<array of shape {value.shape}>"
        return " ".join(np.array2string(value, precision=6, separator=", ").split())
    if isinstance(value, tuple | list) and len(value) > 8:
        return f"<{len(value)} items>"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
class Record:
    """A frozen dataclass whose repr shortens long arrays."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)

    def __repr__(self) -> str:
        shown = [field.name for field in dataclasses.fields(self) if field.repr]  # type: ignore[arg-type]
        return f"{type(self).__name__}({', '.join(f'{name}={_brief(getattr(self, name))}' for name in shown)})"
