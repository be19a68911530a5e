"""Arrays in memory: of any type, order and strides, and masked."""

import math
import sys
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._plan import OVERLAYS, Options, Plan, smoothing_of

Array: TypeAlias = NDArray[Any]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_ENGINE_TYPES = {np.dtype(name): name for name in _core.CELL_TYPES}


class Overlays(NamedTuple):
    """Arrays that broadcast to the data."""

    mask: Any = None
    weights: Any = None
    sea: Any = None
    """An ocean model's own mask, which hides cells that hold no data."""


_NO_OVERLAYS = Overlays()


class Part(NamedTuple):
    """What the engine needs to know of some cells, whose axes are in the order of a call's."""

    lengths: tuple[int, ...]
    first: tuple[int, ...]
    """Where they start along each axis of the whole array; empty for 0."""
    interleaved: int = 1
    """The slices that alternate from cell to cell, in the result too."""
    unmasked: tuple[Array, str] | None = None
    weights: tuple[Array, list[int]] | None = None
    """Some slices of them, and which of those each slice of the cells has."""


def as_array(data: Any) -> Array:
    """With its mask, whether that is NumPy's, astropy's, or those of the arrays in a list."""
    if type(data) is np.ndarray or isinstance(data, np.ma.MaskedArray):
        return data
    if isinstance(data, (list, tuple)) and any(isinstance(part, np.ma.MaskedArray) for part in data):
        return np.ma.array(data)
    if is_instance(data, "pint", "Quantity"):
        return as_array(data.magnitude)
    mask = getattr(data, "mask", None)
    if isinstance(mask, np.ndarray):
        return np.ma.MaskedArray(np.asarray(getattr(data, "unmasked", data)), mask)
    return np.asarray(data)


def cells_of(data: Any) -> Any:
    """As an array in memory, or a lazy one."""
    return data if is_instance(data, "dask.array", "Array") else as_array(data)


def unit_of(data: Any) -> Any:
    """That of astropy's or pint's Quantity, and otherwise None."""
    if is_instance(data, "astropy.units", "Quantity"):
        return data.unit
    return data.units if is_instance(data, "pint", "Quantity") else None


def with_unit_of(data: Any, result: Any, units: str | None) -> Any:
    """`result` as the kind of Quantity that `data` is. `units` are `Smoothing.units`."""
    unit = unit_of(data)
    if units == "degree":
        unit = unit_of(type(data)(1.0, units))
    elif units and units != "1":
        length, power = units.rsplit("-", 1)
        unit = unit / unit_of(type(data)(1.0, length)) ** int(power)
    if is_instance(data, "astropy.utils.masked", "Masked"):
        return type(data)(np.ma.getdata(result), unit=unit, mask=np.ma.getmaskarray(result))
    return type(data)(result, unit)


def is_instance(thing: object, module: str, name: str) -> bool:
    """Without importing an optional package, which whoever has one of its objects has done already."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def result_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biuf":
        raise TypeError(f"only real numbers can be smoothed, not {dtype}")
    return _FLOAT64 if dtype.kind == "f" and dtype.itemsize == 8 else _FLOAT32


def ensure_can_take(out: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
        raise TypeError(f"out must be a NumPy array of floats, not {getattr(out, 'dtype', type(out).__name__)}")
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, and the result {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def overlays_of(options: Options, shape: tuple[int, ...]) -> Overlays:
    """For data that has no names."""
    if options.get("mask") is None and options.get("weights") is None:
        return _NO_OVERLAYS
    return Overlays(*(as_overlay(option, options.get(option), shape) for option in OVERLAYS))


def as_overlay(option: str, given: Any, shape: tuple[int, ...]) -> Any:
    """The cells of `mask` or of `weights`, which must broadcast to `shape`."""
    if given is None:
        return None
    if isinstance(given, str):
        raise TypeError(f"{option} can be a name, such as {given!r}, only for a Dataset or a DataArray")
    cells = cells_of(given)
    result_type(cells.dtype)
    fits = all(own in (1, length) for own, length in zip(reversed(cells.shape), reversed(shape), strict=False))
    if cells.ndim > len(shape) or not fits:
        raise ValueError(f"{option} has the shape {cells.shape}, and the data {shape}")
    return cells


def smooth_array(
    data: Array,
    plan: Plan,
    overlays: Overlays | None,
    out: Array | None,
    notices: list[str],
    first: tuple[int, ...] = (),
) -> Array:
    """`data` may be a part of the array that `plan` is for, which starts at `first` along the plan's axes."""
    result = np.empty(plan.shape_of_result(data.shape), result_type(data.dtype)) if out is None else out
    plain = np.asarray(result)
    if data.size > 0:
        mask, weights, sea = overlays or _NO_OVERLAYS
        values = with_nan(data, plan.markers, mask, sea).transpose(plan.order)
        part = Part((1, 1, *values.shape)[min(data.ndim, 2) :], first)
        if mask is not None and smoothing_of(plan.call).reads_unmasked:
            unmasked = with_nan(data, plan.markers, sea).transpose(plan.order)
            part = part._replace(unmasked=_bytes(_converted(unmasked)))
        if weights is not None:
            weights = weights_in_order(weights, plan)
            weights = weights.copy() if np.may_share_memory(weights, plain) else weights
            part = part._replace(weights=_slices_of(weights, part.lengths))
        notices += _apply(values, plain.transpose(plan.order), plan, part)
    if isinstance(out, np.ma.MaskedArray):
        out.mask = np.isnan(plain)
    elif out is None and isinstance(data, np.ma.MaskedArray):
        # `fill` turns masked cells valid.
        was_unmasked_nan = np.False_ if plan.blocks() else ~np.ma.getmaskarray(data) & ~np.isfinite(np.asarray(data))
        is_masked = np.isnan(plain) & ~was_unmasked_nan
        return np.ma.MaskedArray(plain, is_masked, fill_value=data.fill_value if data.dtype.kind == "f" else None)
    elif plan.written_marker is not None:
        plain[np.isnan(plain)] = plan.written_marker
    return result


def with_nan(data: Array, markers: tuple[float, ...], *masks: Any) -> Array:
    """With NaN in every missing cell."""
    values = np.asarray(data)
    missing: list[Any] = [_equals(values, marker) for marker in markers]
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        missing.append(data.mask)
    missing += [_hidden_by(mask) for mask in masks if mask is not None]
    if not missing:
        return values
    return np.where(reduce(np.logical_or, missing), exact_type(values.dtype).type("nan"), values)


def _equals(values: Array, marker: float) -> Array:
    # A float32 cell that is meant to be −9999.9 holds the nearest float32.
    with np.errstate(over="ignore"):
        return np.asarray(values == (values.dtype.type(marker) if values.dtype.kind == "f" else marker))


def _hidden_by(mask: Any) -> Array:
    cells = np.ma.filled(as_array(mask), 0)
    return np.asarray((cells == 0) | ~np.isfinite(cells))


def weights_in_order(weights: Any, plan: Plan) -> Array:
    """As float32, with NaN where they are missing, and with an axis for each of the call's dimensions."""
    cells = with_nan(as_array(weights), ())
    if exact_type(cells.dtype) == _FLOAT64:
        # Only their ratios count, and inverse variances can lie beyond the range of float32.
        largest = float(np.max(cells, initial=0, where=np.isfinite(cells)))
        cells = cells / largest if largest > 0 and abs(math.log10(largest)) > 20 else cells
    rank = len(plan.order)
    ordered = cells.reshape((1,) * (rank - cells.ndim) + cells.shape).transpose(plan.order)
    return np.atleast_2d(ordered).astype(_FLOAT32, copy=False)


def _slices_of(weights: Array, lengths: tuple[int, ...]) -> tuple[Array, list[int]]:
    leading = weights.shape[:-2]
    numbers = np.broadcast_to(np.arange(math.prod(leading)).reshape(leading), lengths[:-2])
    cells = np.require(np.broadcast_to(weights, leading + lengths[-2:]), requirements=["C", "A"])
    return cells.reshape(-1), numbers.ravel().tolist()


def exact_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The engine takes an offset off before it rounds to float32."""
    result_type(dtype)
    return _FLOAT32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else _FLOAT64


def _apply(values: Array, out: Array, plan: Plan, part: Part) -> list[str]:
    smoothing = smoothing_of(plan.call)
    if not values.flags.c_contiguous and (pair := _interleaved(values, out)) and not smoothing.needs_own_output:
        part = part._replace(interleaved=out.shape[-3])
        return smoothing.notices + smoothing.apply(_bytes(pair[0]), _bytes(pair[1]), part)
    values = values if _suits_the_engine(values) else _converted(values)
    target = out
    if not _suits_the_engine(out):
        target = np.empty(out.shape, out.dtype if is_engine_type(out.dtype) else exact_type(out.dtype))
    source: tuple[Array, str] | None = _bytes(values)
    if np.may_share_memory(values, target):
        is_same = values.ctypes.data == target.ctypes.data and values.dtype == target.dtype
        source = None if is_same and not smoothing.needs_own_output else _bytes(values.copy())
    notices = smoothing.apply(source, _bytes(target), part)
    if target is not out:
        out[...] = target
    return smoothing.notices + notices


def _interleaved(values: Array, out: Array) -> tuple[Array, Array] | None:
    """Both as they lie in memory, if the last axis before the map is innermost there, as a picture's colours are."""
    if values.ndim < 3 or values.shape[-3] > _core.Smoothing.MOST_INTERLEAVED or np.may_share_memory(values, out):
        return None
    pair = values.swapaxes(-3, -2).swapaxes(-2, -1), out.swapaxes(-3, -2).swapaxes(-2, -1)
    return pair if all(map(_suits_the_engine, pair)) else None


def is_engine_type(dtype: np.dtype[Any]) -> bool:
    return dtype in _ENGINE_TYPES


def _suits_the_engine(array: Array) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype in _ENGINE_TYPES


def _bytes(array: Array) -> tuple[Array, str]:
    return array.reshape(-1).view(np.uint8), _ENGINE_TYPES[array.dtype]


def _converted(values: Array) -> Array:
    if is_engine_type(values.dtype):
        return values.copy(order="C")
    try:
        with np.errstate(over="raise"):
            return values.astype(exact_type(values.dtype), order="C")
    except FloatingPointError:
        raise ValueError("a value is beyond the range of float32, in which the kernels compute") from None
