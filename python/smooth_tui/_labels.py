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
            kept.append((str(key), value))
        elif isinstance(value, (int, float, np.number, np.ndarray, list, tuple)):
            numbers = np.asarray(value, dtype=object).ravel()
            if all(isinstance(number, (int, float, np.integer, np.floating)) for number in numbers):
                kept.append((str(key), [float(number) for number in numbers]))
    return Label(str(name), [(str(dimension), size) for dimension, size in variable.sizes.items()], kept, dtype, values)


def _numbers(variable: Any, is_read: bool) -> tuple[Array | None, Mapping[Any, Any]]:
    """A coordinate's values and attributes, with times counted in seconds. Text has no values."""
    if not is_read or variable.ndim == 0:
        return np.zeros(()) if variable.dtype.kind in "biuf" or variable.ndim == 0 else None, variable.attrs
    values = variable.values
    if values.dtype.kind in "biuf":
        return values, variable.attrs
    first = values.flat[0] if values.size > 0 else None
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s"), {"units": "seconds"}
    if values.dtype.kind == "M":
        origin = np.datetime64(0, "s")
        return (values - origin) / np.timedelta64(1, "s"), {"units": "seconds since 1970-01-01"}
    if hasattr(first, "calendar"):
        seconds = np.array([(time - first).total_seconds() for time in values.flat]).reshape(values.shape)
        return seconds, {"units": f"seconds since {first}", "calendar": first.calendar}  # type: ignore[union-attr]
    return None, {}
