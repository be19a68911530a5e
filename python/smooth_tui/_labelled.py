"""DataArrays and Datasets."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from . import _core, _labels
from ._arrays import as_mask
from ._plan import PER_AXIS, Axes, Options, Plan, is_one_value, make_plan

FIELD = "data"
"""What a DataArray is called among its labels, where its own name may be that of a coordinate, or none."""

# Where a reader was told not to decode, as rioxarray is by default, these still mark missing cells.
_MARKERS = ("_FillValue", "missing_value", "nodata")
# These would round the result, when it is saved, to the input's type.
_PACKING = ("dtype", "scale_factor", "add_offset", "_Unsigned", *_MARKERS, "least_significant_digit")
_HIDING = ("mask", "nodata")

Smooth = Callable[[Any, Plan, Any], Any]
"""Takes cells, their plan and their mask."""


def smooth_dataarray(array: Any, options: Options, smooth: Smooth) -> Any:
    plan = plan_of(array, options)
    result = array.copy(deep=False, data=smooth(array.data, plan, mask_of(array, options)))
    drop_packing(result)
    for key in _MARKERS:
        # A large integer is rounded in the result.
        if plan.written_marker is not None and _labels.numbers_in(result.attrs.get(key)):
            result.attrs[key] = np.asarray(result.attrs[key], result.dtype)[()]
    return result


def mask_of(array: Any, options: Options) -> Any:
    """The cells of the option `mask`, with axes that broadcast to those of `array`."""
    mask: Any = options.get("mask")
    if isinstance(mask, str):
        mask = _named_mask(array.coords, mask)
    if not hasattr(mask, "dims"):
        return as_mask(mask, array.shape)
    mask = mask.squeeze([name for name in mask.dims if name not in array.dims and mask.sizes[name] == 1], drop=True)
    for name in mask.dims:
        if name not in array.dims:
            raise ValueError(f"mask has the dimension {name!r}, which the data lacks")
        if name in mask.indexes and name in array.indexes and not _is_same_axis(mask[name].values, array[name].values):
            raise ValueError(f"mask has other coordinates than the data along {name!r}")
    for marker in markers_of(mask):
        mask = mask.where(mask != marker)
    return as_mask(mask.variable.set_dims(array.dims).data, array.shape)


def _named_mask(variables: Any, name: str) -> Any:
    if name not in variables:
        raise ValueError(f"mask names {name!r}, which the data lacks; it has {', '.join(map(str, variables))}")
    return variables[name]


def _is_same_axis(one: Any, other: Any) -> bool:
    """One may have been rounded to float32."""
    if one.shape == other.shape and one.dtype.kind == other.dtype.kind == "f":
        return bool(np.allclose(one, other, rtol=1e-6, atol=0))
    return bool(np.array_equal(one, other))


def drop_packing(result: Any) -> None:
    if result.encoding.get("dtype", result.dtype) != result.dtype:
        result.encoding = {key: value for key, value in result.encoding.items() if key not in _PACKING}


def smooth_dataset(dataset: Any, options: Options, smooth: Smooth, notices: list[str]) -> Any:
    results = {}
    for name, (field, own) in fields_of(dataset, options, notices).items():
        try:
            results[name] = smooth_dataarray(field, own, smooth).variable
        except ValueError as error:
            raise ValueError(f"the variable {name}: {error}") from None
    return dataset.assign(results)


def fields_of(dataset: Any, options: Options, notices: list[str]) -> dict[Hashable, tuple[Any, Options]]:
    """The variables to smooth, each with the options that concern its dimensions."""
    if isinstance(name := options.get("mask"), str):
        options = {**options, "mask": _named_mask(dataset, name)}
        dataset = dataset.set_coords(name)
    maps, others = _sort_variables(dataset)
    deepest = _axes_of(max(maps, key=lambda field: field.ndim))

    def concerning(field: Any, option: str) -> Any:
        given = options.get(option)
        if is_one_value(given):
            return given
        if not isinstance(given, Mapping):
            raise TypeError("a Dataset's dimensions have no order: give a dict of their names in place of a sequence")
        kept = {}
        for key, value in given.items():
            # x and y are each map's own, and z is one dimension for all.
            is_own = key in ("x", "y") and key not in dataset.dims
            name = key if is_own or key in dataset.dims else deepest.names[deepest.called(key, option)]
            if name in field.dims or (is_own and any(field is other for other in maps)):
                kept[name] = value
        return kept

    def options_for(field: Any) -> Options:
        return {**options, **{option: concerning(field, option) for option in PER_AXIS}}

    width = "sigma" if options.get("fwhm") is None else "fwhm"
    if isinstance(options.get(width), Mapping):
        # As in the command, these options change every map, even one that is not smoothed.
        changes_maps = options.get("result") == "removed" or any(options.get(own) is not None for own in _HIDING)
        chosen = [(field, own) for field in maps if (own := options_for(field))[width] or changes_maps]
        # A mask lies on the map, so it says nothing of the other quantities.
        chosen += [(field, {**own, "mask": None}) for field in others if (own := options_for(field))[width]]
        return {field.name: (field, own) for field, own in chosen}
    if left := [str(field.name) for field in others if field.ndim > 1]:
        notices.append(f"these are not on the map, and are kept as they are: {', '.join(left)}")
    return {field.name: (field, options_for(field)) for field in maps}


def _sort_variables(dataset: Any) -> tuple[list[Any], list[Any]]:
    """Those that lie on a map, and the other quantities. Each has the variables that place it among its coordinates."""
    names = {str(name): name for name, own in dataset.data_vars.items() if own.dtype.kind in "iuf" and own.size > 0}
    variables = {text: dataset.variables[name] for text, name in names.items() if dataset.variables[name].ndim > 0}
    if not variables:
        raise ValueError("the Dataset has no variable of numbers")
    # A grid mapping is often a data variable, and so are the cells' positions.
    placed = dataset.set_coords([name for name, variable in dataset.data_vars.items() if variable.ndim == 0])
    maps, quantities = _core.find_fields(_labels.encode(variables, placed.coords.variables, reads_positions=False))
    placed = placed.set_coords([names[text] for text in variables if text not in maps + quantities])
    others = [text for text in quantities if text not in maps]
    return [placed[names[text]] for text in maps if text in names], [
        placed[names[text]] for text in others if text in names
    ]


def _axes_of(array: Any) -> Axes:
    return Axes(array.dims, array.shape, _map_of(array) or tuple(range(array.ndim))[-2:])


def _map_of(array: Any) -> tuple[int, ...] | None:
    names = [str(dimension) for dimension in array.dims]
    found = _core.find_map(labels_of(array, reads_positions=False), name_of(array))
    return found and tuple(names.index(name) for name in found)


def plan_of(array: Any, options: Options) -> Plan:
    if array.size == 0 or array.ndim == 0 or np.isnan(array.size):
        return make_plan(array.shape, array.dims, options)
    if array.dtype.kind == "i" and str(array.attrs.get("_Unsigned")).lower() == "true":
        raise ValueError("the values are unsigned numbers that were not decoded; apply xarray.decode_cf first")
    plan = make_plan(array.shape, array.dims, options, _map_of(array))
    widths = [each for option, each in plan.call.options if option in ("sigma", "fwhm") and not isinstance(each, str)]
    has_unit = any(width != "default" and not width[-1:].isdigit() for each in widths for _, width in each)
    call = plan.call._replace(labels=(labels_of(in_order(array, plan), reads_positions=has_unit), name_of(array)))
    markers = markers_of(array)
    return Plan(plan.order, call, markers + plan.markers, next(iter(markers), None))


def markers_of(array: Any) -> tuple[float, ...]:
    declared = [value for key in _MARKERS for value in _labels.numbers_in(array.attrs.get(key))]
    return tuple(dict.fromkeys(array.dtype.type(value) for value in declared if _can_hold(array.dtype, value)))


def in_order(array: Any, plan: Plan) -> Any:
    return array.transpose(*(array.dims[axis] for axis in plan.order))


def name_of(array: Any) -> str:
    name = FIELD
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
