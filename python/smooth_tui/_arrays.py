"""Arrays in memory: of any type, order and strides, and masked."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._plan import Plan, smoothing_of

Array: TypeAlias = NDArray[Any]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def as_array(data: Any) -> Array:
    """With its mask, whether that is NumPy's, astropy's, or those of the arrays in a list."""
    if type(data) is np.ndarray or isinstance(data, np.ma.MaskedArray):
        return data
    if isinstance(data, (list, tuple)) and any(isinstance(part, np.ma.MaskedArray) for part in data):
        return np.ma.array(data)
    mask = getattr(data, "mask", None)
    if isinstance(mask, np.ndarray):
        return np.ma.MaskedArray(np.asarray(getattr(data, "unmasked", data)), mask)
    return np.asarray(data)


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


def smooth_array(
    data: Array, plan: Plan, out: Array | None, notices: list[str], first: tuple[int, int] = (0, 0)
) -> Array:
    """`data` may be a part of the array that `plan` is for, whose map starts at the row and column `first`."""
    result = np.empty(data.shape, result_type(data.dtype)) if out is None else out
    plain = np.asarray(result)
    if data.size > 0:
        notices += _apply(with_nan(data, plan.markers).transpose(plan.order), plain.transpose(plan.order), plan, first)
    if isinstance(out, np.ma.MaskedArray):
        out.mask = np.isnan(plain)
    elif out is None and isinstance(data, np.ma.MaskedArray):
        # `fill` turns masked cells valid.
        mask = np.ma.getmaskarray(data) & np.isnan(plain)
        return np.ma.MaskedArray(plain, mask, fill_value=data.fill_value if data.dtype.kind == "f" else None)
    elif plan.written_marker is not None:
        plain[np.isnan(plain)] = plan.written_marker
    return result


def with_nan(data: Array, markers: tuple[float, ...]) -> Array:
    """With NaN in every missing cell."""
    values = np.asarray(data)
    missing = [values == marker for marker in markers]
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        missing.append(data.mask)
    if not missing:
        return values
    return np.where(np.logical_or.reduce(missing), _exact_type(values.dtype).type("nan"), values)


def _exact_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The engine takes an offset off before it rounds to float32."""
    result_type(dtype)
    return _FLOAT32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else _FLOAT64


def _apply(values: Array, out: Array, plan: Plan, first: tuple[int, int]) -> list[str]:
    smoothing = smoothing_of(plan.recipe)
    if smoothing.repeats_a_meridian:
        values, whole, out = values[..., :-1], out, out[..., :-1]
    values = values if _suits_the_engine(values) else _converted(values)
    target = out if _suits_the_engine(out) else np.empty(out.shape, _exact_type(out.dtype))
    if not np.may_share_memory(values, target):
        notices = smoothing.apply(values, target, *first)
    elif (
        values.__array_interface__["data"][0] == target.__array_interface__["data"][0] and values.dtype == target.dtype
    ):
        notices = smoothing.apply(None, target, *first)
    else:
        notices = smoothing.apply(values.copy(), target, *first)
    if target is not out:
        out[...] = target
    if smoothing.repeats_a_meridian:
        whole[..., -1] = whole[..., 0]
    return smoothing.notices + notices


def _suits_the_engine(array: Array) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype in (_FLOAT32, _FLOAT64)


def _converted(values: Array) -> Array:
    try:
        with np.errstate(over="raise"):
            return values.astype(_exact_type(values.dtype), order="C")
    except FloatingPointError:
        raise ValueError("a value is beyond the range of float32, in which the kernels compute") from None
