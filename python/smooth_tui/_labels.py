"""xarray's names, attributes and coordinates, in the form in which the engine reads those of a NetCDF file."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, result_type


class Label(NamedTuple):
    name: str
    dimensions: list[tuple[str, int]]
    attributes: list[tuple[str, str | list[float]]]
    dtype: str
    """float32, float64 or int64."""
    values: bytes | None
    """None for a field."""


def encode(fields: Mapping[str, Any], coordinates: Mapping[Hashable, Any], reads_positions: bool) -> bytes:
    """Of xarray's Variables. Coordinates of several dimensions may be large or lazy, and are read only if asked."""
    labels = []
    for name, variable in coordinates.items():
        if variable.ndim > 2:
            # As in a file, positions that have further dimensions are those of the first slice.
            variable = variable[(0,) * (variable.ndim - 2)]
        values, attributes = _numbers(variable, is_read=variable.ndim < 2 or reads_positions)
        if values is not None:
            dtype = "int64" if values.dtype.kind in "biu" else "float32" if values.itemsize <= 4 else "float64"
            stored = values.astype(dtype).tobytes() if values.shape == variable.shape else None
            labels.append(_label(name, variable, attributes, dtype, stored))
    for name, variable in fields.items():
        others = [own for own, other in coordinates.items() if own not in variable.dims and _lies_on(other, variable)]
        mapping = variable.encoding.get("grid_mapping")
        attributes = {"grid_mapping": mapping, **variable.attrs, "coordinates": " ".join(map(str, others))}
        labels.append(_label(name, variable, attributes, result_type(variable.dtype).name, None))
    return _core.encode_labels(labels)


def _lies_on(coordinate: Any, field: Any) -> bool:
    return set(coordinate.dims) <= set(field.dims)


def _label(name: Hashable, variable: Any, attributes: Mapping[Any, Any], dtype: str, values: bytes | None) -> Label:
    kept: list[tuple[str, str | list[float]]] = []
    for key, value in attributes.items():
        if isinstance(value, str):
            kept.append((_text(key), _text(value)))
        elif numbers := numbers_in(value):
            kept.append((_text(key), [float(number) for number in numbers]))
    return Label(str(name), [(str(dimension), size) for dimension, size in variable.sizes.items()], kept, dtype, values)


def _text(value: Any) -> str:
    return str(value).encode(errors="replace").decode()


def numbers_in(attribute: Any) -> list[Any]:
    """Empty for an attribute that is anything else."""
    parts = list(np.ravel(attribute)) if isinstance(attribute, np.ndarray) else attribute
    parts = parts if isinstance(parts, (list, tuple)) else [parts]
    are_numbers = all(np.isscalar(part) and np.asarray(part).dtype.kind in "iuf" for part in parts)
    return [np.asarray(part)[()] for part in parts] if are_numbers else []


def _numbers(variable: Any, is_read: bool) -> tuple[Array | None, Mapping[Any, Any]]:
    """A coordinate's values and attributes, with times counted in seconds. Text has no values."""
    if not is_read or variable.ndim == 0:
        return np.zeros(()) if variable.dtype.kind in "biuf" or variable.ndim == 0 else None, variable.attrs
    values = variable.values
    if values.dtype.kind in "biuf":
        return values, variable.attrs
    first: Any = values.flat[0] if values.size > 0 else None
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s"), {"units": "seconds"}
    # Counted from 1970, a fine step would be lost in the rounding.
    if values.dtype.kind == "M" and not np.isnat(values).any():
        origin = np.datetime64(first, "s")
        return (values - origin) / np.timedelta64(1, "s"), {"units": f"seconds since {origin}"}
    if hasattr(first, "timetuple"):
        seconds = np.array([(time - first).total_seconds() for time in values.flat]).reshape(values.shape)
        return seconds, {"units": f"seconds since {first}", "calendar": getattr(first, "calendar", "standard")}
    return None, {}
