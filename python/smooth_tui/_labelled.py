"""DataArrays."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from . import _coarse, _core, _labels
from ._arrays import Overlays, as_overlay
from ._plan import OVERLAYS, Options, Plan, make_plan, smoothing_of

FIELD = "data"
"""What a DataArray is called among its labels, unless it has a name that will do."""

# Where a reader was told not to decode, as rioxarray is by default, these still mark missing cells.
_MARKERS = ("_FillValue", "missing_value", "nodata")
# These would round the result, when it is saved, to the input's type.
_PACKING = ("dtype", "scale_factor", "add_offset", "_Unsigned", *_MARKERS)
_QUANTIZING = ("least_significant_digit", "significant_digits", "quantize_mode")

Smooth = Callable[[Any, Plan, Overlays], Any]
"""Takes cells, their plan and what lies on them."""


def smooth_dataarray(array: Any, plan: Plan, options: Options, smooth: Smooth, notices: list[str]) -> Any:
    variable = smooth_variable(array, plan, options, smooth, notices)
    if grid := _coarse.grid_of(array, plan):
        variables = {**array.coords.variables, name_of(array): array.variable}
        coordinates = _coarse.in_blocks(variables, array.coords, grid, notices)
        result = type(array)(variable, coordinates, name=array.name)
    else:
        result = array.copy(deep=False, data=variable.data)
    result.attrs, result.encoding = variable.attrs, variable.encoding
    return result


def smooth_variable(array: Any, plan: Plan, options: Options, smooth: Smooth, notices: list[str]) -> Any:
    """The result for a DataArray, without its coordinates."""
    mapping = array.attrs.get("grid_mapping")
    has_length = any(re.search(r"\d ?k?m\b", str(options.get(width))) for width in ("sigma", "fwhm", "background"))
    if has_length and isinstance(mapping, str) and mapping.isidentifier() and mapping not in array.coords:
        notices.append(
            f'the grid mapping {mapping} is absent, so the map counts as flat; open with decode_coords="all"'
        )
    if options.get("result") == "slope" and array.attrs.get("scale_factor", 1) != 1:
        raise ValueError("a slope needs the heights, and these are still packed; apply xarray.decode_cf first")
    return with_cells(array, smooth(array.data, plan, overlays_of(array, options, notices)), plan)


def with_cells(array: Any, cells: Any, plan: Plan) -> Any:
    """A Variable of the `cells` that `plan` made of those of `array`, with the attributes that hold for them."""
    result = _coarse.like(array.variable, cells) if plan.blocks() else array.variable.copy(deep=False, data=cells)
    drop_packing(result)
    if plan.call.labels is not None:
        # A scale that is still among the attributes has not been applied, and holds for the result too.
        change_attributes(result, [own for own in smoothing_of(plan.call).changes if own[0] not in _labels.STORAGE])
        if "add_offset" in result.attrs and not smoothing_of(plan.call).is_on_scale:
            result.attrs["add_offset"] = 0 * result.attrs["add_offset"]
        if "scale_factor" in result.attrs and ("result", "gradient") in plan.call.options:
            result.attrs["scale_factor"] = abs(result.attrs["scale_factor"])
    for key in _MARKERS:
        # A large integer is rounded in the result.
        if plan.written_marker is not None and _labels.numbers_in(result.attrs.get(key)):
            result.attrs[key] = np.asarray(result.attrs[key], result.dtype)[()]
    return result


def change_attributes(variable: Any, changes: Iterable[tuple[str, object]]) -> None:
    """Each is a name, with its new value or with None."""
    new = {key: np.array(value) if isinstance(value, list) else value for key, value in changes}
    changed = {**variable.attrs, **new}
    variable.attrs = {key: value for key, value in changed.items() if value is not None or key not in new}


def overlays_of(array: Any, options: Options, notices: list[str]) -> Overlays:
    """With axes that broadcast to those of `array`."""
    mask, weights = (_overlay(array, option, options.get(option)) for option in OVERLAYS)
    land = None if isinstance(options.get("nodata"), str) else _land_mask(array)
    if land is None:
        return Overlays(mask, weights)
    notices.append(f'{array.name} is 0 on all the land of {land}, which is taken for missing; nodata="none" keeps it')
    return Overlays(mask, weights, _overlay(array, "mask", land) > 0)


def _land_mask(array: Any) -> str | None:
    """Of the masks on whose land `array` is 0 throughout, the one that hides the most."""
    if array.ndim < 2 or array.size == 0 or np.isnan(array.size):
        return None

    def zeros_on_land(part: Any, name: str) -> int:
        on_land = ~(part.coords[name].variable > 0) & part.variable.notnull() & ~part.isin(markers_of(array)).variable
        return 0 if (on_land & (part.variable != 0)).any() else int(on_land.sum())

    # The first slice rules most variables out. For a lazy array it decides, and a mask with levels wins a tie.
    first = array[(0,) * (array.ndim - 2)]
    masks = _core.find_land_masks(labels_of(array, reads_positions=False), name_of(array))
    seen = array if array.chunks is None else first
    counts = {name: zeros_on_land(seen, name) for name in masks if zeros_on_land(first, name) > 0}
    hiding = [name for name in counts if counts[name] > 0]
    return max(hiding, key=lambda name: (counts[name], array.coords[name].ndim), default=None)


def _overlay(array: Any, option: str, given: Any) -> Any:
    if isinstance(given, str):
        given = named_by(option, array.coords, given)
    if not hasattr(given, "dims"):
        return as_overlay(option, given, array.shape)
    given = given.squeeze([name for name in given.dims if name not in array.dims and given.sizes[name] == 1], drop=True)
    plane = _map_dims(array)
    # Two files may call the axes of one map differently.
    if plane and not set(given.dims) <= set(array.dims) and (own := _map_dims(given)):
        given = given.rename({old: new for old, new in zip(own, plane, strict=True) if new not in given.dims})
    for name in given.dims:
        if name not in array.dims:
            raise ValueError(f"{option} has the dimension {name!r}, which the data lacks")
        if name in given.indexes and name in array.indexes:
            matching = _matching(given[name].values, array[name].values, is_on_map=name in plane)
            if matching is None:
                raise ValueError(f"{option} has other coordinates than the data along {name!r}")
            given = given.isel({name: matching})
    for marker in markers_of(given):
        given = given.where(given != marker)
    if option == "weights" and not {"scale_factor", "add_offset"}.isdisjoint(given.attrs):
        given = given * given.attrs.get("scale_factor", 1) + given.attrs.get("add_offset", 0)
    return as_overlay(option, given.variable.set_dims(array.dims).data, array.shape)


def named_by(option: str, variables: Any, name: str) -> Any:
    if name not in variables:
        raise ValueError(f"{option} names {name!r}, which the data lacks; it has {', '.join(map(str, variables))}")
    return variables[name]


def _map_dims(array: Any) -> list[Any]:
    return [array.dims[axis] for axis in map_of(array) or ()]


def _matching(own: Any, wanted: Any, is_on_map: bool) -> slice | list[int] | None:
    """Which of an overlay's `own` coordinates are the `wanted` ones. As for a file, a map's may be half a cell off,
    and slices are found by their coordinates, of which one set may have been rounded to float32.
    """
    are_numbers = {own.dtype.kind, wanted.dtype.kind} <= set("iuf")
    slack = np.abs(np.diff(wanted.astype("f8"))).min() / 2 if is_on_map and are_numbers and wanted.size > 1 else 0
    rounding = 1e-6 if own.dtype.kind == wanted.dtype.kind == "f" else 0

    def is_same(one: Any) -> bool:
        return bool(np.allclose(one, wanted, rounding, slack) if are_numbers else np.array_equal(one, wanted))

    for order in (slice(None), slice(None, None, -1)):
        if own.shape == wanted.shape and is_same(own[order]):
            return order
    places = {value: place for place, value in enumerate(own)}
    return None if is_on_map or not all(value in places for value in wanted) else [places[value] for value in wanted]


def drop_packing(result: Any) -> None:
    is_packed = result.encoding.get("dtype", result.dtype) != result.dtype
    stale = _QUANTIZING + _PACKING if is_packed else _QUANTIZING
    result.encoding = {key: value for key, value in result.encoding.items() if key not in stale}


def map_of(array: Any) -> tuple[int, ...] | None:
    names = [str(dimension) for dimension in array.dims]
    found = _core.find_map(labels_of(array, reads_positions=False), name_of(array))
    return found and tuple(names.index(name) for name in found)


def plan_of(array: Any, options: Options, uncertainties: tuple[str, ...] = ()) -> Plan:
    if array.size == 0 or array.ndim == 0 or np.isnan(array.size):
        return make_plan(array.shape, array.dims, options)
    if array.dtype.kind == "i" and str(array.attrs.get("_Unsigned")).lower() == "true":
        raise ValueError("the values are unsigned numbers that were not decoded; apply xarray.decode_cf first")
    plan = make_plan(array.shape, array.dims, options, map_of(array))
    labels = (labels_of(in_order(array, plan), reads_positions=True), name_of(array))
    is_unpacked = not {"scale_factor", "add_offset"}.isdisjoint(array.encoding)
    call = plan.call._replace(
        labels=labels,
        is_unpacked=is_unpacked,
        is_in_order=plan.order == tuple(range(array.ndim)),
        uncertainties=uncertainties,
    )
    markers = markers_of(array)
    return plan._replace(call=call, markers=markers + plan.markers, written_marker=next(iter(markers), None))


def markers_of(array: Any) -> tuple[float, ...]:
    declared = [value for key in _MARKERS for value in _labels.numbers_in(array.attrs.get(key))]
    return tuple(dict.fromkeys(array.dtype.type(value) for value in declared if _can_hold(array.dtype, value)))


def in_order(array: Any, plan: Plan) -> Any:
    return array.transpose(*(array.dims[axis] for axis in plan.order))


def name_of(array: Any) -> str:
    name = array.name if isinstance(array.name, str) and array.name and "/" not in array.name else FIELD
    while name in array.coords or name in array.dims:
        name += "_"
    return name


def labels_of(array: Any, reads_positions: bool) -> _labels.Labels:
    return _labels.encode({name_of(array): array.variable}, array.coords.variables, reads_positions)


def _can_hold(dtype: np.dtype[Any], value: Any) -> bool:
    if not np.isfinite(value):
        return False
    with np.errstate(all="ignore"):
        return bool(np.isfinite(value.astype(dtype)) if dtype.kind == "f" else value.astype(dtype) == value)
