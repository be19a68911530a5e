"""xarray's names, attributes and coordinates, as plain data that the engine reads by the CF conventions."""

import math
import struct
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._arrays import Array, result_type

Attribute: TypeAlias = str | bytes | tuple[int, ...]
"""Text, floats or integers."""

STORAGE = ("scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value")
"""What decoding moves from the attributes into the encoding."""

_BOUNDS = "smooth_tui_bounds"
"""Under this key a coordinate's encoding holds its bounds, which have a dimension that no field has."""


class Label(NamedTuple):
    """A field or a coordinate. Numbers are held as the bytes of float64s, which are hashable and equal even if NaN."""

    name: str
    dimensions: tuple[tuple[str, int], ...]
    attributes: tuple[tuple[str, Attribute], ...]
    dtype: str
    """What the values were, which tells how they are rounded. A field's is the type that its file has."""
    values: bytes | None
    """None for a field, and for a coordinate that is not read."""


Labels: TypeAlias = tuple[Label, ...]


def encode(fields: Mapping[str, Any], coordinates: Mapping[Hashable, Any], reads_positions: bool) -> Labels:
    """Of xarray's Variables. Coordinates of several dimensions may be large or lazy, and are read only if asked."""
    labels = []
    for name, variable in coordinates.items():
        if variable.ndim > 2:
            # As in a file, positions that have further dimensions are those of the first slice.
            variable = variable[(0,) * (variable.ndim - 2)]
        values, attributes = as_numbers(variable, is_read=variable.ndim < 2 or reads_positions)
        if values is not None:
            dtype = "int64" if values.dtype.kind in "biu" else "float32" if values.itemsize <= 4 else "float64"
            stored = values.astype(np.float64).tobytes() if values.shape == variable.shape else None
            if reads_positions and (bounds := _bounds_of(variable, values)):
                labels.append(bounds)
                attributes = {**attributes, "bounds": bounds.name}
            labels.append(_label(name, variable, attributes, dtype, stored))
    for name, variable in fields.items():
        others = [str(own) for own, it in coordinates.items() if own not in variable.dims and _lies_on(it, variable)]
        # Its own positions come first, where other points share its dimensions.
        named = str(variable.attrs.get("coordinates") or variable.encoding.get("coordinates")).split()
        others.sort(key=lambda own: own not in named)
        decoded = {key: variable.encoding.get(key) for key in (*STORAGE, "grid_mapping", "cell_measures")}
        attributes = {**decoded, **variable.attrs, "coordinates": " ".join(others)}
        labels.append(_label(name, variable, attributes, _stored_type(variable).name, None))
    return tuple(labels)


def declaration(name: Hashable, variable: Any, attributes: Mapping[Any, Any]) -> Label:
    """Of a Variable as it is now, without its values, but with the names of others that decoding has moved into its encoding."""
    named = {key: variable.encoding.get(key) for key in ("bounds", "cell_measures", "formula_terms", "grid_mapping")}
    dtype = _stored_type(variable).name if variable.dtype.kind in "biuf" else "float64"
    return _label(name, variable, {**named, **attributes}, dtype, None)


def with_bounds(field: Any, dataset: Any) -> Any:
    """`field`, with the bounds that `dataset` has for its dimensions where `encode` finds them."""
    field = field.copy(deep=False)
    for name in set(field.dims).intersection(field.coords):
        coordinate = field.coords.variables[name]
        bounds = str(coordinate.attrs.get("bounds") or coordinate.encoding.get("bounds"))
        if bounds in dataset.variables and dataset.variables[bounds].dims[:1] == (name,):
            coordinate.encoding = {**coordinate.encoding, _BOUNDS: (bounds, dataset.variables[bounds])}
    return field


def _bounds_of(coordinate: Any, centres: Array) -> Label | None:
    """They may be lazy, and count only on an uneven axis, so they are read only there."""
    if _BOUNDS not in coordinate.encoding or np.unique(np.diff(centres)).size < 2:
        return None
    name, bounds = coordinate.encoding[_BOUNDS]
    values, _ = as_numbers(bounds, is_read=True)
    return None if values is None else _label(name, bounds, {}, "float64", values.astype(np.float64).tobytes())


def _stored_type(variable: Any) -> np.dtype[Any]:
    stored: np.dtype[Any] = np.dtype(variable.encoding.get("dtype", variable.dtype))
    return stored if stored.kind in "iu" else result_type(variable.dtype)


def _lies_on(coordinate: Any, field: Any) -> bool:
    return set(coordinate.dims) <= set(field.dims)


def _label(name: Hashable, variable: Any, attributes: Mapping[Any, Any], dtype: str, values: bytes | None) -> Label:
    kept: list[tuple[str, Attribute]] = []
    for key, value in attributes.items():
        if isinstance(value, str):
            kept.append((_text(key), _text(value)))
        elif numbers := numbers_in(value):
            array = np.array(numbers)
            kept.append(
                (_text(key), array.astype("f8").tobytes() if array.dtype.kind == "f" else tuple(array.tolist()))
            )
    dimensions = tuple((str(dimension), size) for dimension, size in variable.sizes.items())
    return Label(str(name), dimensions, tuple(kept), dtype, values)


def _text(value: Any) -> str:
    return str(value).encode(errors="replace").decode()


def numbers_in(attribute: Any) -> list[Any]:
    """Empty for an attribute that is anything else."""
    parts = list(np.ravel(attribute)) if isinstance(attribute, np.ndarray) else attribute
    parts = parts if isinstance(parts, (list, tuple)) else [parts]
    are_numbers = all(np.isscalar(part) and np.asarray(part).dtype.kind in "iuf" for part in parts)
    return [np.asarray(part)[()] for part in parts] if are_numbers else []


def as_numbers(variable: Any, is_read: bool) -> tuple[Array | None, Mapping[Any, Any]]:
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


def netcdf_start(labels: Labels) -> bytes:
    """A NetCDF file in the CDF-5 form, up to its fields. Their cells are to follow in order, big-endian."""
    codes = {"text": 2, "float32": 5, "float64": 6, "int64": 10}
    lengths = dict(dimension for label in labels for dimension in label.dimensions)

    def text(value: str) -> bytes:
        encoded = value.encode()
        return struct.pack(">q", len(encoded)) + encoded + bytes(-len(encoded) % 4)

    def listed(tag: int, items: Sequence[bytes]) -> bytes:
        return struct.pack(">iq", tag if items else 0, len(items)) + b"".join(items)

    def big_endian(numbers: bytes, dtype: str) -> bytes:
        return np.frombuffer(numbers).astype(np.dtype(dtype).newbyteorder(">")).tobytes()

    def attribute(key: str, value: Attribute) -> bytes:
        if isinstance(value, str):
            return text(key) + struct.pack(">i", codes["text"]) + text(value)
        value = value if isinstance(value, bytes) else np.array(value, np.float64).tobytes()
        return text(key) + struct.pack(">iq", codes["float64"], len(value) // 8) + big_endian(value, "float64")

    def header(offset: int) -> bytes:
        variables = []
        for name, dimensions, attributes, dtype, _ in sorted(labels, key=lambda label: label.values is None):
            ids = [list(lengths).index(dimension) for dimension, _ in dimensions]
            size = math.prod(length for _, length in dimensions) * np.dtype(dtype).itemsize
            described = listed(12, [attribute(key, value) for key, value in attributes])
            shape = struct.pack(f">q{len(ids)}q", len(ids), *ids)
            variables.append(text(name) + shape + described + struct.pack(">iqq", codes[dtype], size, offset))
            offset += size
        defined = listed(10, [text(name) + struct.pack(">q", length) for name, length in lengths.items()])
        return b"CDF\x05" + struct.pack(">q", 0) + defined + listed(12, []) + listed(11, variables)

    coordinates = [big_endian(label.values, label.dtype) for label in labels if label.values is not None]
    # The header's length does not depend on the offsets in it.
    return header(len(header(0))) + b"".join(coordinates)
