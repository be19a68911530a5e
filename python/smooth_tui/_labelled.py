"""DataArrays and Datasets."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core, _labels
from ._plan import Options, Plan, make_plan

FIELD = "data"
"""What a DataArray is called among its labels, where its own name may be that of a coordinate, or none."""

# Where a reader was told not to decode, as rioxarray is by default, these still mark missing cells.
_MARKERS = ("_FillValue", "missing_value", "nodata")
# These would round the result, when it is saved, to the input's type.
_PACKING = ("dtype", "scale_factor", "add_offset", "_Unsigned", *_MARKERS, "least_significant_digit")

Smooth = Callable[[Any, Plan], Any]


def smooth_dataarray(array: Any, options: Options, smooth: Smooth) -> Any:
    plan = plan_of(array, options)
    result = array.copy(deep=False, data=smooth(array.data, plan))
    if array.encoding.get("dtype", result.dtype) != result.dtype:
        result.encoding = {key: value for key, value in array.encoding.items() if key not in _PACKING}
    for key in _MARKERS:
        # A large integer is rounded in the result.
        if plan.markers and key in result.attrs:
            result.attrs[key] = np.asarray(result.attrs[key], result.dtype)[()]
    return result


def smooth_dataset(dataset: Any, options: Options, smooth: Smooth) -> Any:
    fields = fields_of(dataset, options)
    results = {name: smooth_dataarray(field, own, smooth).variable for name, (field, own) in fields.items()}
    return dataset.assign(results)


def fields_of(dataset: Any, options: Options) -> dict[Hashable, tuple[Any, Options]]:
    """The variables to smooth, each with the options that concern its dimensions."""
    names = {str(name): name for name, own in dataset.data_vars.items() if own.dtype.kind in "iuf" and own.ndim > 0}
    if not names:
        raise ValueError("the Dataset has no variable of numbers")
    # A grid mapping is often a data variable.
    placed = dataset.set_coords([name for name, variable in dataset.data_vars.items() if variable.ndim == 0])
    variables = {text: dataset.variables[name] for text, name in names.items()}
    labels = _labels.encode(variables, placed.coords.variables, reads_positions=False)
    fields = [placed[names[text]] for text in _core.find_fields(labels) if text in names]

    def concerning(field: Any, given: Any) -> Any:
        if isinstance(given, Sequence) and not isinstance(given, str):
            raise TypeError("a Dataset's dimensions have no order: give a dict of their names in place of a sequence")
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if key in field.dims or key not in dataset.dims}

    def options_for(field: Any) -> Options:
        return options._replace(sigma=concerning(field, options.sigma), boundary=concerning(field, options.boundary))

    return {field.name: (field, own) for field in fields if (own := options_for(field)).sigma != {}}


def plan_of(array: Any, options: Options) -> Plan:
    if array.size == 0 or array.ndim == 0:
        return make_plan(array.shape, array.dims, options)
    names = [str(dimension) for dimension in array.dims]
    found = _core.find_map(labels_of(array, reads_positions=False), name_of(array))
    plan = make_plan(array.shape, array.dims, options, found and tuple(names.index(name) for name in found))
    has_unit = any(isinstance(width, str) for width in plan.recipe.sigma[-2:])
    labels = labels_of(in_order(array, plan), reads_positions=has_unit)
    declared = [value for key in _MARKERS if key in array.attrs for value in np.ravel(array.attrs[key])]
    markers = tuple(dict.fromkeys(array.dtype.type(value) for value in declared if _can_hold(array.dtype, value)))
    return Plan(plan.order, plan.recipe._replace(labels=(labels, name_of(array))), markers)


def in_order(array: Any, plan: Plan) -> Any:
    return array.transpose(*(array.dims[axis] for axis in plan.order))


def name_of(array: Any) -> str:
    name = FIELD
    while name in array.coords or name in array.dims:
        name += "_"
    return name


def labels_of(array: Any, reads_positions: bool) -> bytes:
    return _labels.encode({name_of(array): array.variable}, array.coords.variables, reads_positions)


def _can_hold(dtype: np.dtype[Any], value: Any) -> bool:
    if not isinstance(value, np.number) or not np.isfinite(value):
        return False
    with np.errstate(all="ignore"):
        return dtype.kind == "f" or bool(value.astype(dtype) == value)
