"""SciPy's filters on any kind of array: complex numbers, `cval`, and the result's type."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from ._arrays import Array, exact_type, is_engine_type, smooth_array, with_nan
from ._card import smooth_on_card
from ._filters import ArgumentError, Filter, Gaussian, Terms, of_gaussians
from ._libraries import is_on_card, type_name
from ._plan import Plan


class UnsupportedTypeError(TypeError, RuntimeError):
    """SciPy raises RuntimeError for these."""


def filtered(data: Any, chosen: Filter | Terms, cval: complex, output: Any, notices: list[str]) -> Array:
    """`output` is SciPy's argument of that name."""
    if output is None and cval == 0 and isinstance(chosen, Filter) and _is_direct(data, data.dtype, chosen):
        return smooth_array(data, chosen.plan, None, np.empty(data.shape, data.dtype), notices)
    if is_on_card(data):
        return _on_card(data, chosen, cval, output, notices)
    return _on_host(data, chosen, cval, *_output(data, output), notices)


def _output(data: Any, output: Any) -> tuple[np.dtype[Any], Array | None]:
    """The result's type, and the array that was given for it."""
    out = output if isinstance(output, np.ndarray) else None
    dtype = out.dtype if out is not None else data.dtype.newbyteorder("=") if output is None else np.dtype(output)
    if data.dtype.kind not in "biufc" or dtype.kind not in "biufc":
        raise UnsupportedTypeError(f"only numbers can be smoothed, not {data.dtype} into {dtype}")
    if dtype.char == "e":
        raise UnsupportedTypeError("as in SciPy, the result cannot be float16; give output=np.float32")
    if data.dtype.kind == "c" and dtype.kind != "c":
        raise ArgumentError(f"output must be complex, as the input is, and not {dtype}")
    if out is None:
        return dtype, None
    if not isinstance(data, np.ndarray):
        raise TypeError("a lazy result cannot go into output")
    if out.shape != data.shape:
        raise ArgumentError(f"output has the shape {out.shape}, and the input {data.shape}")
    if not out.flags.writeable:
        raise ValueError("output is read-only")
    return dtype, out


def _as_one_filter(chosen: Filter | Terms, cval: complex, name: str) -> Filter | None:
    """None where the terms must be made one by one, for a result of the type called `name`."""
    if isinstance(chosen, Filter):
        return chosen
    is_suited = "float" in name or ("complex" in name and not chosen.is_magnitude)
    return chosen.together if is_suited and chosen.together and not _has_border(chosen.together, cval) else None


def _has_border(chosen: Filter, cval: complex) -> bool:
    return cval != 0 and bool(chosen.constant_axes)


def _is_direct(data: Any, dtype: np.dtype[Any], chosen: Filter) -> bool:
    """Whether the engine can write a result of `dtype` itself. A mean of integers fits their own type."""
    is_plain = type(data) is np.ndarray and data.dtype.kind != "c" and bool(chosen.gaussians)
    return (
        is_plain and is_engine_type(dtype) and (dtype.kind == "f" or (dtype == data.dtype and not chosen.is_derivative))
    )


def _on_host(
    data: Any, chosen: Filter | Terms, cval: complex, dtype: np.dtype[Any], out: Array | None, notices: list[str]
) -> Array:
    one = _as_one_filter(chosen, cval, dtype.name)
    if one is not None and not _has_border(one, cval) and _is_direct(data, dtype, one):
        # In place the sums would be rounded another way, and SciPy's are the same either way.
        data = data.copy() if out is not None and np.may_share_memory(data, out) else data
        return smooth_array(data, one.plan, None, np.empty(data.shape, dtype) if out is None else out, notices)
    if one is None:
        assert isinstance(chosen, Terms)
        values, overflow = _term_by_term(data, chosen, cval, dtype, notices), "wrap"
    else:
        is_sure_to_fit = np.can_cast(data.dtype, dtype) and not _has_border(one, cval)
        values = _values(data, one, cval, notices)
        overflow = "wrap" if one.is_derivative else "clip" if is_sure_to_fit else "raise"
    if not isinstance(values, np.ndarray):
        lazy: Array = values.map_blocks(_converted, dtype, overflow, meta=values._meta.astype(dtype))
        return lazy
    result = _converted(values, dtype, overflow)
    if out is None:
        return result
    if np.ma.is_masked(result) and not isinstance(out, np.ma.MaskedArray):
        if dtype.kind in "biu":
            raise ValueError(f"the result has missing cells, which {dtype} cannot hold")
        result = np.ma.filled(result, np.nan)
    out[...] = result
    return out


def _on_card(data: Any, chosen: Filter | Terms, cval: complex, output: Any, notices: list[str]) -> Array:
    out = output if hasattr(output, "__dlpack__") and not isinstance(output, type) else None
    name = type_name(data if output is None else output)
    if "complex" in type_name(data) and "complex" not in name:
        raise ArgumentError("the output must be complex, as the input is")

    def on_host(cells: Array) -> Array:
        return _on_host(cells, chosen, cval, *_output(cells, "float32" if "float16" in name else name), notices)

    one = _as_one_filter(chosen, cval, name)
    if one is None or not one.gaussians or _has_border(one, cval) or (one.is_derivative and "float" not in name):
        options, plan = None, None
    else:
        options, plan = one.options, one.plan
    result: Array = smooth_on_card(data, options, plan, name, out, on_host, notices)
    return result


def _term_by_term(data: Any, terms: Terms, cval: complex, dtype: np.dtype[Any], notices: list[str]) -> Any:
    """As in SciPy, each term of an integer result is an integer, and their root is rounded down."""
    if not terms.each:
        return data
    is_whole = dtype.kind in "biu"
    wide = np.complex128 if data.dtype.kind == "c" else np.float64
    each = (_values(data, term, cval, notices).astype(wide) for term in terms.each)
    each = (np.rint(term) if is_whole else term for term in each)
    if not terms.is_magnitude:
        return reduce(operator.add, each)
    root = np.sqrt(reduce(operator.add, (term * term for term in each)))
    return np.floor(root) if is_whole else root


def _values(data: Any, chosen: Filter, cval: complex, notices: list[str]) -> Any:
    """As floats that keep the digits of `data`."""
    if not chosen.gaussians:
        return data
    cval = cval if chosen.constant_axes and data.size > 0 else 0
    if data.dtype.kind == "c":
        return _values(data.real, chosen, cval.real, notices) + 1j * _values(data.imag, chosen, cval.imag, notices)
    if np.iscomplexobj(cval) and cval != 0:
        raise ValueError(f"cval is complex, and the input {data.dtype}")
    cells = data.astype(exact_type(data.dtype), copy=False)
    if cval == 0:
        return _applied(cells, chosen.plan, notices)
    if chosen.is_derivative:
        level = cells.dtype.type(cval.real)
        return _applied(cells - level, chosen.plan, notices) + level * _of_ones(cells, chosen)
    # One cell of `cval` beyond each end, which `nearest` repeats.
    border = [(int(axis in chosen.constant_axes),) * 2 for axis in range(data.ndim)]
    repeating = [own._replace(boundary=own.boundary.replace("zero", "nearest")) for own in chosen.gaussians]
    cells = with_nan(cells, ()) if isinstance(data, np.ndarray) else cells
    padded = np.pad(cells, border, constant_values=cval.real)
    inside = tuple(slice(width, -width or None) for width, _ in border)
    result = _applied(padded, of_gaussians(padded.shape, repeating).plan, notices)[inside]
    return np.ma.MaskedArray(result, data.mask) if isinstance(data, np.ma.MaskedArray) else result


def _applied(cells: Any, plan: Plan, notices: list[str]) -> Any:
    if isinstance(cells, np.ndarray):
        return smooth_array(cells, plan, None, None, notices)
    from ._chunked import smooth_chunked

    return smooth_chunked(cells, plan, None, notices)


def _of_ones(like: Any, chosen: Filter) -> Any:
    """What SciPy makes of ones with `cval=1`. It puts that beyond the edges anew for each axis, after a derivative too."""

    def of_line(own: Gaussian, length: int) -> Array:
        line = of_gaussians((length,), [own._replace(axis=0, radius=own.reach)])
        return smooth_array(np.ones(length), line.plan, None, None, [])

    result = np.ones_like(like, np.float64, shape=(1,) * like.ndim)
    for own in chosen.gaussians:
        gain = inside = of_line(own._replace(boundary="nearest"), 1)
        if own.axis in chosen.constant_axes:
            inside = of_line(own, like.shape[own.axis]).reshape(-1, *[1] * (like.ndim - 1 - own.axis))
        result = result * inside + (gain - inside)
    return result


def _converted(values: Array, dtype: np.dtype[Any], overflow: str) -> Array:
    """A new array, whose integers are the nearest. For one that `dtype` cannot hold: "clip", "wrap" or "raise"."""
    if dtype.kind not in "biu" or np.can_cast(values.dtype, dtype):
        return values.astype(dtype, order="C")
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    rounded = np.rint(np.ma.filled(values, 0), dtype=np.float64)
    if overflow == "clip":
        # The greatest of 64 bits rounds up as a float.
        rounded = rounded.clip(low, np.floor(np.nextafter(float(high + 1), 0)))
    elif not np.all((rounded >= low) & (rounded < high + 1)):
        if overflow == "raise" or not np.all(abs(rounded) < 2**63):
            raise ValueError(f"the result has missing cells or values that {dtype} cannot hold")
        # So SciPy does, which makes a negative derivative large in an unsigned type.
        rounded = rounded.astype(np.int64)
    result: Array = np.asarray(rounded).astype(dtype)
    return np.ma.MaskedArray(result, np.ma.getmask(values)) if isinstance(values, np.ma.MaskedArray) else result
