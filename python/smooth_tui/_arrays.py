"""Arrays in memory: of any type, order and strides, and masked."""

import sys
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._plan import Plan, smoothing_of

Array: TypeAlias = NDArray[Any]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_ENGINE_TYPES = {np.dtype(name): name for name in _core.CELL_TYPES}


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


def with_unit_of(data: Any, result: Any) -> Any:
    """`result` as the kind of Quantity that `data` is."""
    if is_instance(data, "astropy.utils.masked", "Masked"):
        return type(data)(np.ma.getdata(result), unit=data.unit, mask=np.ma.getmaskarray(result))
    return type(data)(result, unit_of(data))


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
        raise ValueError(f"out has the shape {out.shape}, and the data {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def as_mask(given: Any, shape: tuple[int, ...]) -> Any:
    """The cells of the option `mask`, which must broadcast to `shape`."""
    if given is None:
        return None
    if isinstance(given, str):
        raise TypeError(f"mask can be a name, such as {given!r}, only for a Dataset or a DataArray")
    mask = cells_of(given)
    result_type(mask.dtype)
    fits = all(own in (1, length) for own, length in zip(reversed(mask.shape), reversed(shape), strict=False))
    if mask.ndim > len(shape) or not fits:
        raise ValueError(f"mask has the shape {mask.shape}, and the data {shape}")
    return mask


def smooth_array(
    data: Array, plan: Plan, mask: Any, out: Array | None, notices: list[str], first: tuple[int, ...] = ()
) -> Array:
    """`data` may be a part of the array that `plan` is for, which starts at `first` along the plan's axes."""
    result = np.empty(data.shape, result_type(data.dtype)) if out is None else out
    plain = np.asarray(result)
    if data.size > 0:
        values = with_nan(data, plan.markers, mask)
        notices += _apply(values.transpose(plan.order), plain.transpose(plan.order), plan, first)
    if isinstance(out, np.ma.MaskedArray):
        out.mask = np.isnan(plain)
    elif out is None and isinstance(data, np.ma.MaskedArray):
        # `fill` turns masked cells valid.
        was_unmasked_nan = ~np.ma.getmaskarray(data) & ~np.isfinite(np.asarray(data))
        is_masked = np.isnan(plain) & ~was_unmasked_nan
        return np.ma.MaskedArray(plain, is_masked, fill_value=data.fill_value if data.dtype.kind == "f" else None)
    elif plan.written_marker is not None:
        plain[np.isnan(plain)] = plan.written_marker
    return result


def with_nan(data: Array, markers: tuple[float, ...], mask: Any) -> Array:
    """With NaN in every missing cell."""
    values = np.asarray(data)
    missing: list[Any] = [_equals(values, marker) for marker in markers]
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        missing.append(data.mask)
    if mask is not None:
        missing.append(_hidden_by(mask))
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


def exact_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The engine takes an offset off before it rounds to float32."""
    result_type(dtype)
    return _FLOAT32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else _FLOAT64


def _apply(values: Array, out: Array, plan: Plan, first: tuple[int, ...]) -> list[str]:
    smoothing = smoothing_of(plan.call)
    lengths = (1, 1, *out.shape)[min(out.ndim, 2) :]
    if not values.flags.c_contiguous and (pair := _interleaved(values, out)) and not smoothing.needs_own_output:
        return smoothing.notices + smoothing.apply(_bytes(pair[0]), _bytes(pair[1]), lengths, first, out.shape[-3])
    values = values if _suits_the_engine(values) else _converted(values)
    target = out
    if not _suits_the_engine(out):
        target = np.empty(out.shape, out.dtype if is_engine_type(out.dtype) else exact_type(out.dtype))
    source: tuple[Array, str] | None = _bytes(values)
    if np.may_share_memory(values, target):
        is_same = values.ctypes.data == target.ctypes.data and values.dtype == target.dtype
        source = None if is_same and not smoothing.needs_own_output else _bytes(values.copy())
    notices = smoothing.apply(source, _bytes(target), lengths, first)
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
