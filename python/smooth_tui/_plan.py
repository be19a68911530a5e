"""From the arguments of a call to a request for the engine, which decides what it means."""

import operator
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core

if TYPE_CHECKING:
    from ._labels import Labels

Options: TypeAlias = Mapping[str, Any]
"""The keywords of `smooth` as the caller gave them, without `out`. None is one that was not given."""
Given: TypeAlias = str | tuple[tuple[str, str], ...]
"""An option's value as the command takes it, or one for each of some dimensions."""

PER_AXIS = ("sigma", "fwhm", "radius", "boundary", "background", "coarsen")
OVERLAYS = ("mask", "weights")
"""The options that are arrays."""
_FOLLOWING = ("background", "coarsen")
"""One value of these is for the map that the other options choose."""
_ZERO, _ONE = re.compile(r"[0.]+\D*"), re.compile(r"1(\.0*)?")


class Derivatives(NamedTuple):
    """SciPy's derivatives of a Gaussian, in place of the smoothing."""

    gaussians: tuple[tuple[float, int, str], ...]
    """σ, the radius and the boundary along each of a call's dimensions."""
    orders: tuple[tuple[int, ...], ...]
    """For each term, its order along each dimension."""
    is_magnitude: bool
    """Whether the result is the root of the sum of the terms' squares, and not their sum."""


class Call(NamedTuple):
    """A request, and the data that it is for. It is plain data, so it can be sent to another process."""

    dimensions: tuple[tuple[str, int], ...]
    """Names and lengths, the map's two last."""
    options: tuple[tuple[str, Given], ...]
    labels: tuple["Labels", str] | None = None
    """The coordinates, and the name of the field among them."""
    markers: Literal["guessed", "declared", "none"] = "guessed"
    """What is known of the numbers that mean missing, beside what the labels say."""
    is_unpacked: bool = False
    """Whether the scale and the offset among the labels have been applied."""
    has_channels: bool = False
    """Whether the last dimension before the map counts a picture's channels."""
    has_partner: bool = False
    """Whether the first dimension counts the two components of a vector."""
    is_weighted: bool = False
    is_in_order: bool = False
    """Whether the dimensions are in the array's own order, which a FITS header among its attributes goes by."""
    units: str | None = None
    uncertainties: tuple[str, ...] = ()
    """The names of the variables that say how far off a field may be."""
    derivatives: Derivatives | None = None


class Blocks(NamedTuple):
    """How an axis is coarsened."""

    side: int
    drops_last: bool
    """Whether its last cell is its first again, and lies in no block."""

    def count_in(self, length: int) -> int:
        return -(-(length - self.drops_last) // self.side)


class Plan(NamedTuple):
    order: tuple[int, ...]
    """The array's axes, in the order of the call's."""
    call: Call
    markers: tuple[float, ...] = ()
    """Values that mean missing in the input."""
    written_marker: float | None = None
    """What the result has in place of NaN."""
    coarsens: bool = False
    """Whether the call has the option `coarsen`."""

    def blocks(self) -> dict[int, Blocks]:
        """By the array's axes: y and x, or none."""
        if not self.coarsens or (sides := (smoothing := smoothing_of(self.call)).block_sides) is None:
            return {}
        each = [Blocks(sides[0], False), Blocks(sides[1], smoothing.drops_last_column)]
        return dict(zip(self.order[-2:], each[-len(self.order) :], strict=False))

    def shape_of_result(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if not (blocks := self.blocks()):
            return shape
        return tuple(blocks[axis].count_in(length) if axis in blocks else length for axis, length in enumerate(shape))


class Axes(NamedTuple):
    names: Sequence[Hashable]
    """Numbers, for a plain array."""
    shape: tuple[int, ...]
    plane: tuple[int, ...]
    """Those of the map."""

    def order(self) -> tuple[int, ...]:
        return (*[axis for axis in range(len(self.names)) if axis not in self.plane], *self.plane)

    def text(self, axis: int) -> str:
        name = self.names[axis]
        return name if isinstance(name, str) else f"axis{name}"

    def dimensions(self) -> tuple[tuple[str, int], ...]:
        """In order, and two at least."""
        return (*[("", 1)] * (2 - len(self.names)), *[(self.text(axis), self.shape[axis]) for axis in self.order()])

    def called(self, key: Hashable, option: str) -> int:
        """By its own name, by its number, or by any name that the command takes."""
        rank = len(self.names)
        if key in self.names:
            return self.names.index(key)
        if isinstance(key, int) and -rank <= key < rank:
            return key % rank
        found = _core.find_axis(self.dimensions(), option, str(key)) - max(2 - rank, 0)
        if found < 0:
            raise ValueError(f"{option} names {key!r}, which is no axis; the data has no rows")
        return self.order()[found]


@lru_cache(maxsize=2)
def smoothing_of(call: Call) -> _core.Smoothing:
    """Kept, since a curvilinear grid's metric takes longer to work out than to use."""
    return _core.Smoothing(call)


def make_plan(
    shape: tuple[int, ...], names: Sequence[Hashable], options: Options, map_axes: tuple[int, ...] | None = None
) -> Plan:
    """`map_axes` are y and x, where the coordinates tell. Otherwise they are the last two that are smoothed."""
    given = {name: value for name, value in options.items() if value is not None and name not in OVERLAYS}
    if options.get("weights") is not None:
        given["weights"] = "given"
    # Planning takes as long as smoothing a small array does, so the usual calls are remembered.
    is_plain = set(map(type, given.values())) <= {int, float, str}
    return (_remembered_plan if is_plain else _plan)(shape, names, map_axes, **given)


def _plan(shape: tuple[int, ...], names: Sequence[Hashable], map_axes: tuple[int, ...] | None, **given: Any) -> Plan:
    is_bare = map_axes is None and all(name in (axis, f"dim_{axis}") for axis, name in enumerate(names))
    is_picture = (
        is_bare and given.get("quantity") != "number" and len(shape) > 2 and _core.has_channels_last(shape[-3:])
    )
    last_axes = tuple(range(len(shape) - is_picture))[-2:]
    axes = Axes(names, shape, map_axes or last_axes)
    nodata = given.pop("nodata", None)
    keeps_markers = isinstance(nodata, str) and nodata.lower() == "none"
    if not keeps_markers and (not is_one_value(nodata) or isinstance(nodata, str)):
        raise TypeError(f'nodata must be one number or "none", not {nodata!r}')
    markers = () if nodata is None or keeps_markers else (np.asarray(nodata).item(),)
    is_weighted = given.pop("weights", None) is not None
    per_axis = {name: given.pop(name) for name in PER_AXIS if name in given}
    each = {name: _per_axis(name, value, axes) for name, value in per_axis.items()}
    names_the_map = any(
        key in ("x", "y") and key not in names for own in per_axis.values() if isinstance(own, Mapping) for key in own
    )
    if map_axes is None and not names_the_map and (plane := _worked_on(each, per_axis)) and plane != axes.plane:
        axes = axes._replace(plane=plane)
        each |= {
            name: _per_axis(name, own, axes)
            for name, own in per_axis.items()
            if name in _FOLLOWING and is_one_value(own)
        }
    if "coarsen" in each and any(shape[axis] == 0 for axis in axes.plane):
        raise ValueError(f"coarsen needs a map with cells, and the data has the shape {shape}")
    entries: list[tuple[str, Given]] = [(name, _text(name, value)) for name, value in given.items()]
    for name, values in each.items():
        entries.append((name, tuple((axes.text(axis), value) for axis, value in values.items())))
    call = Call(
        axes.dimensions(),
        tuple(entries),
        markers="none" if keeps_markers else "declared" if markers else "guessed",
        has_channels=is_picture and axes.plane == last_axes,
        is_weighted=is_weighted,
    )
    return Plan(axes.order(), call, markers, coarsens="coarsen" in each)


def _worked_on(each: Mapping[str, dict[int, str]], given: Options) -> tuple[int, ...] | None:
    """The last two axes that are coarsened, or else smoothed, where the options name two."""
    for name in ("coarsen", "fwhm", "sigma", "background"):
        idle = _ONE if name == "coarsen" else _ZERO
        used = sorted(axis for axis, value in each.get(name, {}).items() if not idle.fullmatch(value))
        if len(used) >= 2 and not (name in _FOLLOWING and is_one_value(given[name])):
            return tuple(used[-2:])
    return None


_remembered_plan: Callable[..., Plan] = lru_cache(maxsize=16, typed=True)(_plan)


def is_one_value(given: Any) -> bool:
    return given is None or isinstance(given, (float, int, str, timedelta)) or getattr(given, "ndim", None) == 0


def _per_axis(option: str, given: Any, axes: Axes) -> dict[int, str]:
    rank = len(axes.names)
    if is_one_value(given):
        values = dict.fromkeys(range(rank) if option == "boundary" else axes.plane, given)
    elif isinstance(given, Mapping):
        values = {axes.called(key, option): value for key, value in given.items()}
        if len(values) < len(given):
            raise ValueError(f"{option} names one axis twice: {list(given)}")
    elif isinstance(given, Iterable):
        values = dict(enumerate(given))
        if len(values) != rank:
            raise ValueError(f"{option} has {len(values)} values for {rank} axes")
    else:
        raise TypeError(f"{option} must be one value, a sequence or a dict, not {type(given).__name__}")
    if option in ("boundary", "coarsen"):
        return {axis: _text(option, value) for axis, value in values.items() if value is not None}
    return {axis: _width(value) for axis, value in values.items()}


def _width(given: Any) -> str:
    if isinstance(given, np.timedelta64) and np.datetime_data(given.dtype)[0] in ("M", "Y"):
        return f"{given / np.timedelta64(1, 'M')}month"
    if isinstance(given, (timedelta, np.timedelta64)):
        return f"{np.timedelta64(given) / np.timedelta64(1, 's')}s"
    return "default" if given is None else given if isinstance(given, str) else str(float(given))


def _text(option: str, given: Any) -> str:
    if option == "boundary" and not isinstance(given, str):
        raise TypeError(f"a boundary is a name, such as 'reflect', not {given!r}")
    if option == "beam":
        return _beam(given)
    if getattr(given, "ndim", None) == 0:
        given = np.asarray(given).item()
    try:
        return str(operator.index(given) if option == "iterations" else given)
    except TypeError:
        raise TypeError(f"{option} must be an integer, not {given!r}") from None


def _beam(given: Any) -> str:
    """Angles may be astropy's."""
    if all(hasattr(given, name) for name in ("major", "minor", "pa")):
        given = (given.major, given.minor, given.pa)
    parts = given if isinstance(given, (tuple, list)) else [given]
    return ",".join(f"{part.to_value('deg')}deg" if hasattr(part, "to_value") else str(part) for part in parts)
