"""A stand-in for `scipy.ndimage.gaussian_filter`."""

import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import Array, cells_of, exact_type, is_engine_type, smooth_array, with_nan
from ._card import smooth_on_card
from ._libraries import is_on_card, type_name
from ._plan import Options, Plan, is_one_value, make_plan
from ._smooth import smooth_anything, warn_of

_BOUNDARIES = {
    "reflect": "reflect",
    "grid-mirror": "reflect",
    "mirror": "mirror",
    "nearest": "nearest",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "zero",
    "grid-constant": "zero",
}
_USUAL_TRUNCATE = 4.0


class ArgumentError(ValueError, RuntimeError):
    """A mistake for which SciPy raises RuntimeError, and the rest of this package ValueError."""


class _Filter(NamedTuple):
    options: Options
    plan: Plan
    changes_nothing: bool
    constant_axes: tuple[int, ...]
    """Those that are smoothed with `cval` beyond their ends."""


def gaussian_filter(
    input: ArrayLike,
    sigma: ArrayLike,
    order: int | Sequence[int] = 0,
    output: NDArray[Any] | DTypeLike | None = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    truncate: float = _USUAL_TRUNCATE,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: int | Sequence[int] | None = None,
) -> NDArray[Any]:
    """Smooths along every axis, or along `axes`, with the arguments of `scipy.ndimage.gaussian_filter`.

    The result has the type of `input`, or of `output`. It differs from SciPy's in these ways:

    - NaN, infinite and masked cells are skipped, and stay missing.
    - Integers are rounded to the nearest, and only once. The sums are in float32.
    - With the default `truncate` and no `radius`, the tails beyond 4σ may be left uncut from σ = 4 on. That moves the
      result by up to 3e-4 of the input's range. Any other value cuts exactly.
    - An `order` other than 0 raises NotImplementedError.
    """
    is_there = is_on_card(input)
    data: Any = input if is_there else cells_of(input)
    arguments: tuple[Any, ...] = (sigma, order, mode, truncate, radius, axes)
    try:
        chosen = _filter_of(data.shape, *arguments)
    except TypeError:
        chosen = _filter_of(data.shape, *map(_hashable, arguments))
    notices: list[str] = []
    if is_there:
        result = _filtered_on_card(data, chosen, cval, output, notices)
    elif output is None and cval == 0 and _is_smoothed_as_it_is(data, data.dtype, chosen):
        result = smooth_array(data, chosen.plan, None, np.empty(data.shape, data.dtype), notices)
    else:
        result = _filtered(data, chosen, cval, *_output(data, output), notices)
    warn_of(notices, stacklevel=2)
    return result


# Planning takes longer than smoothing a small array does.
@lru_cache(maxsize=16, typed=True)
def _filter_of(
    shape: tuple[int, ...], sigma: Any, order: Any, mode: Any, truncate: float, radius: Any, axes: Any
) -> _Filter:
    rank = len(shape)
    chosen = range(rank) if axes is None else [_axis(axis, rank) for axis in np.atleast_1d(axes)]
    if len(set(chosen)) < len(chosen):
        raise ValueError("axes must be unique")

    def per_axis(name: str, given: Any) -> dict[int, Any]:
        if is_one_value(given):
            return dict.fromkeys(chosen, given)
        values = list(given)
        if len(values) != len(chosen):
            raise ArgumentError(f"{name} has {len(values)} values for {len(chosen)} axes")
        return dict(zip(chosen, values, strict=True))

    if any(per_axis("order", order).values()):
        raise NotImplementedError("only order=0 is implemented")
    widths = {axis: float(width) for axis, width in per_axis("sigma", sigma).items()}
    radii = per_axis("radius", radius)
    if truncate != _USUAL_TRUNCATE:
        radii = {axis: int(truncate * widths[axis] + 0.5) if own is None else own for axis, own in radii.items()}
    boundaries = {axis: _boundary(name) for axis, name in per_axis("mode", mode).items()}
    options = {"sigma": widths, "radius": radii, "boundary": boundaries, "nodata": "none", "quantity": "number"}
    smoothed = [axis for axis in chosen if widths[axis] != 0 and radii[axis] != 0]
    constant_axes = tuple(axis for axis in smoothed if boundaries[axis] == "zero")
    return _Filter(options, make_plan(shape, range(rank), options), not smoothed, constant_axes)


def _hashable(given: Any) -> Any:
    if is_one_value(given):
        return np.asarray(given).item()
    return tuple(_hashable(part) for part in given)


def _axis(given: Any, rank: int) -> int:
    axis = operator.index(given)
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for {rank} axes")
    return axis % rank


def _boundary(mode: str) -> str:
    if mode not in _BOUNDARIES:
        raise ArgumentError(f"{mode!r} is no mode; choose from {', '.join(_BOUNDARIES)}")
    return _BOUNDARIES[mode]


def _output(data: Any, output: Any) -> tuple[np.dtype[Any], Array | None]:
    """The result's type, and the array that was given for it."""
    out = output if isinstance(output, np.ndarray) else None
    dtype = out.dtype if out is not None else data.dtype.newbyteorder("=") if output is None else np.dtype(output)
    if data.dtype.kind not in "biufc" or dtype.kind not in "biufc":
        raise TypeError(f"only numbers can be smoothed, not {data.dtype} into {dtype}")
    if out is None:
        return np.promote_types(dtype, np.complex64) if data.dtype.kind == "c" else dtype, None
    if not isinstance(data, np.ndarray):
        raise TypeError("a lazy result cannot go into output")
    if out.shape != data.shape:
        raise ArgumentError(f"output has the shape {out.shape}, and the input {data.shape}")
    if data.dtype.kind == "c" and dtype.kind != "c":
        raise ArgumentError(f"output must be complex, as the input is, and not {dtype}")
    if not out.flags.writeable:
        raise ValueError("output is read-only")
    return dtype, out


def _is_smoothed_as_it_is(data: Any, dtype: np.dtype[Any], chosen: _Filter) -> bool:
    """Whether the engine can write a result of `dtype` itself. A mean of integers fits their own type."""
    is_plain = type(data) is np.ndarray and data.dtype.kind != "c" and not chosen.changes_nothing
    return is_plain and is_engine_type(dtype) and (dtype.kind == "f" or dtype == data.dtype)


def _filtered(
    data: Any, chosen: _Filter, cval: complex, dtype: np.dtype[Any], out: Array | None, notices: list[str]
) -> Array:
    has_border = cval != 0 and bool(chosen.constant_axes) and data.size > 0
    if not has_border and _is_smoothed_as_it_is(data, dtype, chosen):
        return smooth_array(data, chosen.plan, None, np.empty(data.shape, dtype) if out is None else out, notices)
    if has_border and data.dtype.kind != "c" and np.iscomplexobj(cval):
        raise ValueError(f"cval is complex, and the input {data.dtype}")
    if chosen.changes_nothing:
        values = data
    elif data.dtype.kind == "c":
        real = _smoothed(data.real, chosen, cval.real if has_border else 0, notices)
        values = real + 1j * _smoothed(data.imag, chosen, cval.imag if has_border else 0, notices)
    else:
        values = _smoothed(data, chosen, cval.real if has_border else 0, notices)
    is_sure_to_fit = np.can_cast(data.dtype, dtype) and not has_border
    if not isinstance(values, np.ndarray):
        lazy: Array = values.map_blocks(_converted, dtype, is_sure_to_fit, meta=values._meta.astype(dtype))
        return lazy
    result = _converted(values, dtype, is_sure_to_fit)
    if out is None:
        return result
    if np.ma.is_masked(result) and not isinstance(out, np.ma.MaskedArray):
        if dtype.kind in "biu":
            raise ValueError(f"the result has missing cells, which {dtype} cannot hold")
        result = np.ma.filled(result, np.nan)
    out[...] = result
    return out


def _filtered_on_card(data: Any, chosen: _Filter, cval: complex, output: Any, notices: list[str]) -> Array:
    out = output if hasattr(output, "__dlpack__") and not isinstance(output, type) else None
    name = type_name(data if output is None else output)
    if "complex" in type_name(data) and "complex" not in name:
        raise RuntimeError("the output must be complex, as the input is")

    def on_host(cells: Array) -> Array:
        return _filtered(cells, chosen, cval, *_output(cells, "float32" if name == "bfloat16" else name), notices)

    needs_host = chosen.changes_nothing or (cval != 0 and bool(chosen.constant_axes))
    result: Array = smooth_on_card(
        data, None if needs_host else chosen.options, chosen.plan, name, out, on_host, notices
    )
    return result


def _smoothed(data: Any, chosen: _Filter, cval: float, notices: list[str]) -> Any:
    """As floats that keep the digits of `data`."""
    options, dtype = chosen.options, exact_type(data.dtype)
    if cval == 0:
        return smooth_anything(data.astype(dtype), options, None, notices)
    # One cell of `cval` beyond each end, which `nearest` repeats.
    border = [(int(axis in chosen.constant_axes),) * 2 for axis in range(data.ndim)]
    options = {**options, "boundary": options["boundary"] | dict.fromkeys(chosen.constant_axes, "nearest")}
    cells = with_nan(data, (), None) if isinstance(data, np.ndarray) else data
    padded = np.pad(cells.astype(dtype), border, constant_values=cval)
    inside = tuple(slice(width, -width or None) for width, _ in border)
    result = smooth_anything(padded, options, None, notices)[inside]
    return np.ma.MaskedArray(result, data.mask) if isinstance(data, np.ma.MaskedArray) else result


def _converted(values: Array, dtype: np.dtype[Any], is_sure_to_fit: bool) -> Array:
    """A new array, whose integers are the nearest."""
    if dtype.kind not in "biu" or np.can_cast(values.dtype, dtype):
        return values.astype(dtype, order="C")
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    rounded = np.rint(np.ma.filled(values, 0), dtype=np.float64)
    if is_sure_to_fit:
        # The greatest of 64 bits rounds up as a float.
        rounded = rounded.clip(low, np.floor(np.nextafter(float(high + 1), 0)))
    elif not np.all((rounded >= low) & (rounded < high + 1)):
        raise ValueError(f"the result has missing cells or values that {dtype} cannot hold")
    result: Array = np.asarray(rounded).astype(dtype)
    return np.ma.MaskedArray(result, np.ma.getmask(values)) if isinstance(values, np.ma.MaskedArray) else result
