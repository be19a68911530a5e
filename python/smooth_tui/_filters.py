"""From the arguments of SciPy's Gaussian filters to a plan, with SciPy's refusals."""

import numbers
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ._plan import Derivatives, Options, Plan, is_one_value, make_plan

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
USUAL_TRUNCATE = 4.0
_LEAST_SIGMA = 1e-15
"""SciPy passes over an axis unless its σ is more."""


class ArgumentError(ValueError, RuntimeError):
    """A mistake for which SciPy raises RuntimeError, and the rest of this package ValueError."""


class Gaussian(NamedTuple):
    axis: int
    sigma: float
    order: int
    radius: int | None
    """None is 4σ, or a Gaussian that is not cut."""
    boundary: str

    @property
    def reach(self) -> int:
        return int(USUAL_TRUNCATE * self.sigma + 0.5) if self.radius is None else self.radius


class Filter(NamedTuple):
    gaussians: tuple[Gaussian, ...]
    """Along the axes that it changes, in the order in which SciPy takes them."""
    options: Options
    plan: Plan
    is_derivative: bool
    constant_axes: tuple[int, ...]
    """Those that have `cval` beyond their ends."""


class Terms(NamedTuple):
    """A derivative along each of some axes."""

    each: tuple[Filter, ...]
    is_magnitude: bool
    together: Filter | None
    """All as one program, where they have one boundary."""


def remembered(make: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> Any:
    """Planning takes longer than smoothing a small array does."""
    try:
        return _cached(make, shape, *arguments)
    except TypeError:
        pass
    return _cached(make, shape, *map(_hashable, arguments))


@lru_cache(maxsize=16, typed=True)
def _cached(make: Callable[..., Any], *arguments: Any) -> Any:
    return make(*arguments)


def _hashable(given: Any) -> Any:
    if is_one_value(given):
        return np.asarray(given).item()
    return tuple(_hashable(part) for part in given)


def filter_of(
    shape: tuple[int, ...], sigma: Any, order: Any, mode: Any, truncate: float, radius: Any, axes: Any
) -> Filter:
    chosen = _axes(axes, len(shape))
    given = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    each = zip(chosen, *(_per_axis(name, own, len(chosen)) for name, own in given.items()), strict=True)
    gaussians = [_gaussian(truncate, axis, float(own), *rest) for axis, own, *rest in each if float(own) > _LEAST_SIGMA]
    return of_gaussians(shape, [own for own in gaussians if own.reach > 0 or own.order > 0])


def terms_of(
    shape: tuple[int, ...], sigma: Any, order: int, mode: Any, truncate: float, radius: Any, axes: Any
) -> Terms:
    """Derivatives of that `order`. As in SciPy, a term has the mode of its own axis along all."""
    chosen = _axes(axes, len(shape))
    if not is_one_value(radius) and len(radius) == len(shape):
        radius = [radius[axis] for axis in chosen]
    each = tuple(
        filter_of(shape, sigma, [order * (axis == other) for other in chosen], own, truncate, radius, chosen)
        for axis, own in zip(chosen, _per_axis("mode", mode, len(chosen)), strict=True)
    )
    plain = {tuple(own._replace(order=0) for own in term.gaussians) for term in each}
    if len(plain) != 1 or not each[0].gaussians:
        return Terms(each, order == 1, None)
    plan = _with_derivatives(each[0].plan, [term.gaussians for term in each], is_magnitude=order == 1)
    return Terms(each, order == 1, each[0]._replace(plan=plan, is_derivative=True))


def of_gaussians(shape: tuple[int, ...], gaussians: Sequence[Gaussian]) -> Filter:
    ordered = sorted(gaussians)
    options = {
        "sigma": {own.axis: own.sigma for own in ordered},
        "radius": {own.axis: own.radius for own in ordered},
        "boundary": {own.axis: own.boundary for own in ordered},
        "nodata": "none",
        "quantity": "number",
    }
    plan, is_derivative = make_plan(shape, range(len(shape)), options), any(own.order for own in gaussians)
    plan = _with_derivatives(plan, [gaussians], is_magnitude=False) if is_derivative else plan
    constant_axes = tuple(own.axis for own in gaussians if own.boundary == "zero" and own.reach > 0)
    return Filter(tuple(gaussians), options, plan, is_derivative, constant_axes)


def _with_derivatives(plan: Plan, terms: Sequence[Sequence[Gaussian]], is_magnitude: bool) -> Plan:
    def along_dimensions(term: Sequence[Gaussian]) -> list[Gaussian]:
        # A line has a row of its own, which is no axis.
        axes = (-1, *plan.order)[-len(plan.call.dimensions) :]
        return [next((own for own in term if own.axis == axis), Gaussian(axis, 0, 0, 0, "reflect")) for axis in axes]

    gaussians = tuple((own.sigma, own.reach, own.boundary) for own in along_dimensions(terms[0]))
    orders = tuple(tuple(own.order for own in along_dimensions(term)) for term in terms)
    return plan._replace(call=plan.call._replace(derivatives=Derivatives(gaussians, orders, is_magnitude)))


def _gaussian(truncate: float, axis: int, sigma: float, order: Any, mode: str, radius: Any) -> Gaussian:
    if radius is None and truncate != USUAL_TRUNCATE:
        radius = int(truncate * sigma + 0.5)
    if radius is not None and (not isinstance(radius, numbers.Integral) or int(radius) < 0):
        raise ValueError(f"the radius must be a whole number, 0 or more, and not {radius}")
    if order < 0:
        raise ValueError(f"order must be 0 or more, not {order}")
    if mode not in _BOUNDARIES:
        raise ArgumentError(f"{mode!r} is no mode; choose from {', '.join(_BOUNDARIES)}")
    own_radius = None if radius is None else int(radius)
    return Gaussian(axis, sigma, operator.index(order) if order else 0, own_radius, _BOUNDARIES[mode])


def _axes(given: Any, rank: int) -> list[int]:
    axes = range(rank) if given is None else [operator.index(own) for own in np.atleast_1d(given)]
    for axis in axes:
        if not -rank <= axis < rank:
            raise getattr(np, "exceptions", np).AxisError(f"axis {axis} is out of range for {rank} axes")
    chosen = [axis % rank for axis in axes]
    if len(set(chosen)) < len(chosen):
        raise ValueError("axes must be unique")
    return chosen


def _per_axis(name: str, given: Any, count: int) -> list[Any]:
    values = [given] * count if is_one_value(given) else list(given)
    if len(values) != count:
        # Callers of SciPy look for the words at the end.
        rule = "a sequence argument must have length equal to input rank"
        raise ArgumentError(f"{name} has {len(values)} values for {count} axes: {rule}")
    return values
