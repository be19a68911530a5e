"""A stand-in for `scipy.ndimage.gaussian_filter`."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import cells_of
from ._plan import is_one_value
from ._smooth import smooth_anything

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


def gaussian_filter(
    input: ArrayLike,
    sigma: ArrayLike,
    order: int | Sequence[int] = 0,
    output: NDArray[Any] | DTypeLike | None = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    truncate: float = _USUAL_TRUNCATE,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: int | Sequence[int] | None = None,
) -> NDArray[Any]:
    """Smooths along every axis, or along `axes`, with the arguments of `scipy.ndimage.gaussian_filter`.

    It differs from SciPy's in these ways:

    - NaN, infinite and masked cells are skipped, and stay missing.
    - The result is float64 if `input` is, and otherwise float32. An `output` of integers is rounded to the nearest.
    - With the default `truncate` and no `radius`, the tails beyond 4σ may be left uncut from σ = 4 on. That moves the
      result by up to 3e-4 of the input's range. Any other value cuts exactly.
    - An `order` or a `cval` other than 0 raises NotImplementedError.
    """
    data = cells_of(input)
    chosen = range(data.ndim) if axes is None else [_axis(axis, data.ndim) for axis in np.atleast_1d(axes)]
    if len(set(chosen)) < len(chosen):
        raise ValueError("axes must be unique")

    def per_axis(name: str, given: Any) -> dict[int, Any]:
        if is_one_value(given):
            return dict.fromkeys(chosen, given)
        values = list(given)
        if len(values) != len(chosen):
            raise ValueError(f"{name} has {len(values)} values for {len(chosen)} axes")
        return dict(zip(chosen, values, strict=True))

    if cval != 0 or any(per_axis("order", order).values()):
        raise NotImplementedError("only order=0 and cval=0 are implemented")
    widths = {axis: float(width) for axis, width in per_axis("sigma", sigma).items()}
    radii = per_axis("radius", radius)
    if truncate != _USUAL_TRUNCATE:
        radii = {axis: int(truncate * widths[axis] + 0.5) if own is None else own for axis, own in radii.items()}
    boundaries = {axis: _boundary(name) for axis, name in per_axis("mode", mode).items()}
    options = {"sigma": widths, "radius": radii, "boundary": boundaries, "nodata": "none", "quantity": "number"}

    out = output if output is None or isinstance(output, np.ndarray) else np.empty(data.shape, output)
    result: NDArray[Any] = smooth_anything(data, options, None if out is None or out.dtype.kind in "iu" else out)
    return result if out is None or result is out else _round_into(result, out)


def _axis(given: Any, rank: int) -> int:
    axis = operator.index(given)
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for {rank} axes")
    return axis % rank


def _boundary(mode: str) -> str:
    if mode not in _BOUNDARIES:
        raise ValueError(f"{mode!r} is no mode; choose from {', '.join(_BOUNDARIES)}")
    return _BOUNDARIES[mode]


def _round_into(result: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
    if out.shape != result.shape:
        raise ValueError(f"output has the shape {out.shape}, and the input {result.shape}")
    rounded, limits = np.rint(np.asarray(result), dtype=np.float64), np.iinfo(out.dtype)
    if not np.all((rounded >= limits.min) & (rounded < limits.max + 1)):
        raise ValueError(f"the result has missing cells or values that {out.dtype} cannot hold")
    out[...] = rounded
    return out
