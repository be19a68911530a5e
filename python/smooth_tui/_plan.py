"""From the arguments of a call to what the engine is asked to do."""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from . import _core

T = TypeVar("T")

Width: TypeAlias = float | str | None
"""In cells, or with a unit. None is the default width."""
PerAxis: TypeAlias = T | Sequence[T] | Mapping[Any, T]


class Options(NamedTuple):
    """As the caller gave them."""

    sigma: PerAxis[Width]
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
    labels: tuple[bytes, str] | None
    """The coordinates, and the name of the field among them."""


class Plan(NamedTuple):
    order: tuple[int, ...]
    """The array's axes, in the order of the recipe's."""
    recipe: Recipe
    markers: tuple[float, ...] = ()
    """Values that mean missing. The first is written back."""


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
    sigma: list[Width] = _per_axis("sigma", options.sigma, names, plane, _width, 0.0)
    smoothed = [axis for axis, width in enumerate(sigma) if width != 0]
    if map_axes is None and len(smoothed) >= 2:
        plane = tuple(smoothed[-2:])
    radius = _per_axis("radius", options.radius, names, plane, _radius, None)
    boundary = _per_axis("boundary", options.boundary, names, plane, _boundary, None)
    # Lengths are measured with x along the rows. Cells need no such copy.
    if not any(isinstance(sigma[axis], str) for axis in plane):
        plane = tuple(sorted(plane))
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
        options.missing,
        options.stencil,
        str(options.device),
        None,
    )
    return Plan(order, recipe)


def is_one_value(given: Any) -> bool:
    return given is None or isinstance(given, (float, int, str)) or getattr(given, "ndim", None) == 0


def _per_axis(
    option: str, given: Any, names: Sequence[Hashable], plane: Sequence[int], convert: Callable[[Any], T], unset: T
) -> list[T]:
    values = [unset] * len(names)
    if is_one_value(given):
        for axis in plane:
            values[axis] = convert(given)
    elif isinstance(given, Mapping):
        axes = [_axis_called(option, key, names, plane) for key in given]
        if len(set(axes)) < len(axes):
            raise ValueError(f"{option} names one axis twice: {list(given)}")
        for axis, value in zip(axes, given.values(), strict=True):
            values[axis] = convert(value)
    elif isinstance(given, Iterable):
        values = [convert(value) for value in given]
        if len(values) != len(names):
            raise ValueError(f"{option} has {len(values)} values for {len(names)} axes")
    else:
        raise TypeError(f"{option} must be one value, a sequence or a dict, not {type(given).__name__}")
    return values


def _axis_called(option: str, key: Hashable, names: Sequence[Hashable], plane: Sequence[int]) -> int:
    """By its own name, by its number, or as x, y and z, which mean what they do in the command."""
    if key in names:
        return names.index(key)
    if isinstance(key, int) and -len(names) <= key < len(names):
        return key % len(names)
    leading = [axis for axis in range(len(names)) if axis not in plane]
    usual: dict[Hashable, int] = dict(zip("xyz", [*reversed(plane), *leading[-1:]], strict=False))
    if key not in usual:
        known = ", ".join(repr(name) for name in dict.fromkeys([*names, *usual]))
        raise ValueError(f"{option} names {key!r}, which is no axis; there are {known}")
    return usual[key]


def _width(given: Any) -> Width:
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
