"""DataArrays."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from . import _core, _labels
from ._arrays import as_mask
from ._plan import Options, Plan, make_plan, smoothing_of

FIELD = "data"
"""What a DataArray is called among its labels, unless it has a name that will do."""

# Where a reader was told not to decode, as rioxarray is by default, these still mark missing cells.
_MARKERS = ("_FillValue", "missing_value", "nodata")
# These would round the result, when it is saved, to the input's type.
_PACKING = ("dtype", "scale_factor", "add_offset", "_Unsigned", *_MARKERS)
_QUANTIZING = ("least_significant_digit", "significant_digits", "quantize_mode")

Smooth = Callable[[Any, Plan, Any], Any]
"""Takes cells, their plan and their mask."""


def smooth_dataarray(array: Any, plan: Plan, options: Options, smooth: Smooth, notices: list[str]) -> Any:
    mapping = array.attrs.get("grid_mapping")
    has_length = any(re.search(r"\d ?k?m\b", str(options.get(width))) for width in ("sigma", "fwhm"))
    if has_length and isinstance(mapping, str) and mapping.isidentifier() and mapping not in array.coords:
        notices.append(
            f'the grid mapping {mapping} is absent, so the map counts as flat; open with decode_coords="all"'
        )
    return with_cells(array, smooth(array.data, plan, mask_of(array, options, notices)), plan)


def with_cells(array: Any, cells: Any, plan: Plan) -> Any:
    """`array` with the `cells` that `plan` made of its own, and the attributes that hold for those."""
    result = array.copy(deep=False, data=cells)
    drop_packing(result)
    if plan.call.labels is not None:
        # A scale that is still among the attributes has not been applied, and holds for the result too.
        change_attributes(result, [own for own in smoothing_of(plan.call).changes if own[0] not in _labels.STORAGE])
    if ("result", "removed") in plan.call.options and "add_offset" in result.attrs:
        result.attrs["add_offset"] = 0 * result.attrs["add_offset"]
    for key in _MARKERS:
        # A large integer is rounded in the result.
        if plan.written_marker is not None and _labels.numbers_in(result.attrs.get(key)):
            result.attrs[key] = np.asarray(result.attrs[key], result.dtype)[()]
    return result


def change_attributes(variable: Any, changes: Iterable[tuple[str, str | None]]) -> None:
    """Each is a name, with its new text or with None."""
    changed = {**variable.attrs, **(new := dict(changes))}
    variable.attrs = {key: value for key, value in changed.items() if value is not None or key not in new}


def mask_of(array: Any, options: Options, notices: list[str]) -> Any:
    """The cells of the option `mask` and of an ocean model's sea, with axes that broadcast to those of `array`."""
    given = _given_mask(array, options)
    land = None if isinstance(options.get("nodata"), str) else _land_mask(array)
    if land is None:
        return given
    notices.append(f'{array.name} is 0 on all the land of {land}, which is taken for missing; nodata="none" keeps it')
    sea = _given_mask(array, {"mask": land})
    return sea if given is None else np.where(sea > 0, given, 0)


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


def _given_mask(array: Any, options: Options) -> Any:
    mask: Any = options.get("mask")
    if isinstance(mask, str):
        mask = named_mask(array.coords, mask)
    if not hasattr(mask, "dims"):
        return as_mask(mask, array.shape)
    mask = mask.squeeze([name for name in mask.dims if name not in array.dims and mask.sizes[name] == 1], drop=True)
    for name in mask.dims:
        if name not in array.dims:
            raise ValueError(f"mask has the dimension {name!r}, which the data lacks")
        if name in mask.indexes and name in array.indexes and not _is_same_axis(mask[name].values, array[name].values):
            mask = mask.isel({name: slice(None, None, -1)})
            if not _is_same_axis(mask[name].values, array[name].values):
                raise ValueError(f"mask has other coordinates than the data along {name!r}")
    for marker in markers_of(mask):
        mask = mask.where(mask != marker)
    return as_mask(mask.variable.set_dims(array.dims).data, array.shape)


def named_mask(variables: Any, name: str) -> Any:
    if name not in variables:
        raise ValueError(f"mask names {name!r}, which the data lacks; it has {', '.join(map(str, variables))}")
    return variables[name]


def _is_same_axis(one: Any, other: Any) -> bool:
    """One may have been rounded to float32."""
    if one.shape == other.shape and one.dtype.kind == other.dtype.kind == "f":
        return bool(np.allclose(one, other, rtol=1e-6, atol=0))
    return bool(np.array_equal(one, other))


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
    call = plan.call._replace(labels=labels, is_unpacked=is_unpacked, uncertainties=uncertainties)
    markers = markers_of(array)
    return Plan(plan.order, call, markers + plan.markers, next(iter(markers), None))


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
