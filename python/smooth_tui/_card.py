"""Arrays in a GPU's memory: smoothed where they are, or else through the host."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, as_array, as_overlay
from ._libraries import Library, is_on_card, library_of, type_name
from ._plan import Options, Plan, make_plan, smoothing_of

_CUDA = (2, 13)
"""DLPack's numbers for CUDA's own memory, and for its managed memory."""
_WIDENED = {"bool": "uint8", "float16": "float32", "bfloat16": "float32", "int64": "float64", "uint64": "float64"}
"""The types that the engine takes in place of others."""


def smooth_on_card(
    data: Any,
    options: Options | None,
    plan: Plan | None,
    result_name: str | None,
    out: Any,
    on_host: Callable[[Array], Array],
    notices: list[str],
) -> Any:
    """The result has the type called `result_name`, or else that of `out`, or else the one that `smooth` gives.

    `on_host` does the same for a copy in the host's memory. It is the only way where there are no `options`.
    `plan` is theirs, if that is known.
    """
    library = library_of(data)
    if out is not None:
        if not is_on_card(out) or out.__dlpack_device__() != data.__dlpack_device__():
            raise TypeError("the output must be on the same GPU as the data")
        shape = tuple(data.shape)
        if options is not None:
            shape = (plan or make_plan(shape, range(len(shape)), options)).shape_of_result(shape)
        if tuple(out.shape) != shape:
            raise ValueError(f"the output has the shape {tuple(out.shape)}, and the result {shape}")
        result_name = type_name(out)
    with library.on_device():
        try:
            result = _smooth_there(library, data, options, plan, result_name, notices)
        except BufferError as reason:
            if getattr(data, "requires_grad", False):
                raise TypeError("smoothing records no gradient; give it tensor.detach()") from None
            notices.append(f"the array went through the host's memory: {reason}")
            result = library.from_host(on_host(library.to_host(data)))
        if result_name is not None and type_name(result) != result_name:
            result = library.cast(result if "float" in result_name else _rounded(library, result), result_name)
        if out is None:
            return result
        out[...] = result
        return out


def on_host(given: Any) -> Any:
    """A copy in the host's memory, if `given` is an array on a GPU."""
    return library_of(given).to_host(given) if is_on_card(given) else given


def _rounded(library: Library, result: Any) -> Any:
    return library.xp.round(result) if "float" in type_name(result) else result


def _smooth_there(
    library: Library, data: Any, options: Options | None, plan: Plan | None, wanted: str | None, notices: list[str]
) -> Any:
    """Raises BufferError where that cannot be done."""
    kind, ordinal = data.__dlpack_device__()
    if kind not in _CUDA or not hasattr(_core, "Card"):
        raise BufferError("only an NVIDIA GPU under Linux shares its memory")
    card, name, shape = _core.Card(ordinal), type_name(data), tuple(data.shape)
    wanted = wanted or ("float64" if name == "float64" else "float32")
    stored, made = _WIDENED.get(name, name), _WIDENED.get(wanted, wanted)
    # The host refuses or clips what these integers cannot hold, which a cast would not.
    may_overflow = wanted in ("int64", "uint64") or wanted == "bool" != name
    if options is None or may_overflow or stored not in _core.CELL_TYPES or made not in _core.CELL_TYPES:
        raise BufferError("these types or options need the cells there")
    plan = plan or make_plan(shape, range(len(shape)), options)
    if 0 in shape:
        return library.empty(plan.shape_of_result(shape), made)
    smoothing = smoothing_of(plan.call)
    # A marker is compared in the array's own type, which may have rounded it.
    values = _with_nan(library, data, plan.markers, options.get("mask"))
    if type_name(values) in _WIDENED:
        values = library.cast(values, stored)
    is_turned = plan.order != tuple(range(len(shape)))
    values = library.contiguous(library.permuted(values, plan.order) if is_turned else values)
    result = library.empty(tuple(values.shape), made)
    exported = [(array.__dlpack__(stream=card.stream), type_name(array)) for array in (values, result)]
    lengths = (1, 1, *values.shape)[min(len(shape), 2) :]
    notices += smoothing.notices + card.apply(smoothing, exported[0], exported[1], lengths)
    return library.permuted(result, tuple(np.argsort(plan.order).tolist())) if is_turned else result


def _with_nan(library: Library, values: Any, markers: tuple[float, ...], mask: Any) -> Any:
    """With NaN in every missing cell."""
    if not markers and mask is None:
        return values
    xp, name = library.xp, type_name(values)
    if "float" not in name:
        values = library.cast(values, "float64" if name.endswith(("32", "64")) else "float32")
    for marker in markers:
        values = xp.where(values == marker, float("nan"), values)
    if mask is not None:
        if is_on_card(mask):
            as_overlay("mask", np.broadcast_to(0, tuple(mask.shape)), tuple(values.shape))
        else:
            mask = library.from_host(np.ma.filled(as_array(as_overlay("mask", mask, tuple(values.shape))), 0))
        values = xp.where((mask == 0) | ~xp.isfinite(mask), float("nan"), values)
    return values
