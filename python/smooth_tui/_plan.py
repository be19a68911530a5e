"""From the arguments of a call to what the engine is asked to do."""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core

if TYPE_CHECKING:
    from ._labels import Labels

T = TypeVar("T")

Width: TypeAlias = float | str | None
"""In cells, or with a unit. None is the default width."""
PerAxis: TypeAlias = T | Sequence[T] | Mapping[Any, T]
Sigma: TypeAlias = "PerAxis[Width | np.number[Any] | timedelta | np.timedelta64] | NDArray[Any]"


class Options(NamedTuple):
    """As the caller gave them."""

    sigma: Sigma
    radius: PerAxis[int | None]
    boundary: PerAxis[str | None]
    iterations: int
    missing: str
    stencil: str
    device: str | int


class Recipe(NamedTuple):
    """With a value for each axis, the map's two last. It is plain data, so it can be sent to another process."""

    names: tuple[str, ...]
    shape: tuple[int, ...]
    sigma: tuple[Width, ...]
    radius: tuple[int | None, ...]
    boundary: tuple[str | None, ...]
    iterations: int
    missing: str
    stencil: str
    device: str
    labels: tuple["Labels", str] | None
    """The coordinates, and the name of the field among them."""


class Plan(NamedTuple):
    order: tuple[int, ...]
    """The array's axes, in the order of the recipe's."""
    recipe: Recipe
    markers: tuple[float, ...] = ()
    """Values that mean missing in the input."""
    written_marker: float | None = None
    """What the result has in place of NaN."""


class Axes(NamedTuple):
    names: Sequence[Hashable]
    shape: tuple[int, ...]
    plane: tuple[int, ...]
    """Those of the map."""

    def called(self, key: Hashable, option: str) -> int:
        """By its own name, by its number, or as x, y and z, which mean what they do in the command."""
        rank = len(self.names)
        if key in self.names:
            return self.names.index(key)
        if isinstance(key, int) and -rank <= key < rank:
            return key % rank
        leading = sorted(set(range(rank)) - set(self.plane), key=lambda axis: (self.shape[axis] > 1, axis))
        usual: dict[Hashable, int] = dict(zip("xyz", [*reversed(self.plane), *leading[-1:]], strict=False))
        if key not in usual:
            known = ", ".join(repr(name) for name in dict.fromkeys([*self.names, *usual]))
            raise ValueError(f"{option} names {key!r}, which is no axis; there are {known}")
        return usual[key]


@lru_cache(maxsize=2)
def smoothing_of(recipe: Recipe) -> _core.Smoothing:
    """Kept, since a curvilinear grid's metric takes longer to work out than to use."""
    return _core.Smoothing(recipe)


def make_plan(
    shape: tuple[int, ...], names: Sequence[Hashable], options: Options, map_axes: tuple[int, ...] | None = None
) -> Plan:
    """`map_axes` are y and x, where the coordinates tell. `names` are numbers for a plain array."""
    rank = len(shape)
    plane = map_axes or tuple(range(rank))[-2:]
    axes = Axes(names, shape, plane)
    sigma: list[Width] = _per_axis("sigma", options.sigma, axes, _width, 0.0)
    radius = _per_axis("radius", options.radius, axes, _radius, None)
    boundaries = [options.boundary] * rank if isinstance(options.boundary, str) else options.boundary
    boundary = _per_axis("boundary", boundaries, axes, _boundary, None)
    smoothed = [axis for axis, width in enumerate(sigma) if width != 0]
    if map_axes is None and len(smoothed) >= 2:
        plane = tuple(smoothed[-2:])
    order = (*[axis for axis in range(rank) if axis not in plane], *plane)

    def ordered(values: Sequence[T], for_new_axis: T) -> tuple[T, ...]:
        return (*[for_new_axis] * (2 - rank), *[values[axis] for axis in order])

    # The Laplace stencil takes no width, not even 0.
    no_width = None if options.stencil == "laplace" else 0.0
    recipe = Recipe(
        ordered([name if isinstance(name, str) else f"axis {name}" for name in names], "y"),
        ordered(shape, 1),
        ordered(sigma, no_width),
        ordered(radius, None),
        ordered(boundary, None),
        _count("iterations", options.iterations),
        str(options.missing),
        str(options.stencil),
        str(options.device),
        None,
    )
    return Plan(order, recipe)


def is_one_value(given: Any) -> bool:
    return given is None or isinstance(given, (float, int, str, timedelta)) or getattr(given, "ndim", None) == 0


def _per_axis(option: str, given: Any, axes: Axes, convert: Callable[[Any], T], unset: T) -> list[T]:
    values = [unset] * len(axes.names)
    if is_one_value(given):
        for axis in axes.plane:
            values[axis] = convert(given)
    elif isinstance(given, (dict, Mapping)):
        named = [axes.called(key, option) for key in given]
        if len(set(named)) < len(named):
            raise ValueError(f"{option} names one axis twice: {list(given)}")
        for axis, value in zip(named, given.values(), strict=True):
            values[axis] = convert(value)
    elif isinstance(given, Iterable):
        values = [convert(value) for value in given]
        if len(values) != len(axes.names):
            raise ValueError(f"{option} has {len(values)} values for {len(axes.names)} axes")
    else:
        raise TypeError(f"{option} must be one value, a sequence or a dict, not {type(given).__name__}")
    return values


def _width(given: Any) -> Width:
    if isinstance(given, (timedelta, np.timedelta64)):
        return f"{np.timedelta64(given) / np.timedelta64(1, 's')}s"
    return given if given is None or isinstance(given, str) else float(given)


def _radius(given: Any) -> int | None:
    return None if given is None else _count("radius", given)


def _boundary(given: Any) -> str | None:
    if given is None or isinstance(given, str):
        return given
    raise TypeError(f"a boundary is a name, such as 'reflect', not {given!r}")


def _count(option: str, given: Any) -> int:
    try:
        count = operator.index(given)
    except TypeError:
        raise TypeError(f"{option} must be an integer, not {given!r}") from None
    if count < 0:
        raise ValueError(f"{option} must be 0 or more, not {count}")
    # The engine names its own limits, which lie below this.
    return min(count, 2**63)
