"""Datasets and trees of them: which variables are smoothed, and which go together."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from . import _coarse, _core, _labels
from ._arrays import Overlays
from ._labelled import Smooth, change_attributes, map_of, named_by, overlays_of, plan_of, smooth_variable, with_cells
from ._plan import OVERLAYS, PER_AXIS, Axes, Options, Plan, is_one_value, smoothing_of

_CHANGING = ("mask", "nodata", "inpaint", "coarsen", "beam")
"""As in the command, these options change every map, even one that is not smoothed."""

Fields = dict[Hashable, tuple[Any, Options]]
"""Variables by name, each with the options that concern its dimensions."""


def smooth_dataset(dataset: Any, options: Options, smooth: Smooth, notices: list[str]) -> tuple[Any, _coarse.Grid]:
    """Also returns how its dimensions were coarsened."""
    fields = fields_of(dataset, options, notices)
    results: dict[Hashable, Any] = {}
    grid: _coarse.Grid = {}
    partners = {name: pair for pair in _vectors(fields) for name in pair}
    variables = {
        str(name): own.variable for name, own in dataset.data_vars.items() if own.ndim > 0 and _has_numbers(own)
    }
    uncertainties = tuple(name for name, kind in _quantities(variables, {}).items() if kind == "uncertainty")
    for name, (field, own) in fields.items():
        try:
            plan = plan_of(field, own, uncertainties)
            grid |= _coarse.grid_of(field, plan)
            if name in partners and name not in results:
                pair = [fields[each][0] for each in partners[name]]
                plans = [plan_of(each, own, uncertainties) for each in pair]
                results |= _smooth_vector(pair, plans, own, smooth, notices)
            if name not in results:
                results[name] = smooth_variable(field, plan, own, smooth, notices)
        except ValueError as error:
            raise ValueError(f"the variable {name}: {error}") from None
    named = [str(field.attrs.get("ancillary_variables")).split() for field, _ in fields.values()]
    for name in uncertainties:
        if options.get("iterations") != 0 and any(name in each for each in named):
            results[name] = variables[name].copy(deep=False)
            (label,) = _labels.encode({name: variables[name]}, {}, reads_positions=False)
            change_attributes(results[name], _core.as_before_smoothing(label))
    result = _coarse.dataset_in_blocks(dataset, results, grid, notices) if grid else dataset.assign(results)
    change_attributes(result, [(key, None) for key in dataset.attrs if _core.is_summary(str(key))])
    return result, grid


def smooth_tree(tree: Any, options: Options, smooth: Smooth, notices: list[str]) -> Any:
    """Each node that has a map to smooth is a Dataset."""
    dimensions = {dimension for node in tree.subtree for dimension in node.dims}
    results: dict[str, Any] = {}
    grids: dict[str, _coarse.Grid] = {}
    for node in tree.subtree:
        dataset = node.to_dataset()
        maps = {
            str(name): own.variable for name, own in dataset.data_vars.items() if own.ndim > 1 and _has_numbers(own)
        }
        if set(_quantities(maps, dataset.coords.variables).values()) <= {"classes", "grid"}:
            continue
        absent = dimensions.difference(dataset.dims)
        own = {
            name: {key: each for key, each in value.items() if key not in absent}
            if isinstance(value, Mapping)
            else value
            for name, value in options.items()
        }
        try:
            results[node.path], grids[node.path] = smooth_dataset(dataset, own, smooth, notices)
        except ValueError as error:
            raise ValueError(f"{node.path}: {error}") from None
    if any(grids.values()):
        return _coarse.tree_in_blocks(tree, results, grids, notices)
    result = tree.copy()
    for node, target in zip(tree.subtree, result.subtree, strict=True):
        if node.path in results:
            target.update({name: results[node.path].variables[name] for name in node.data_vars})
    return result


def _has_numbers(variable: Any) -> bool:
    return bool(variable.dtype.kind in "iuf" and variable.size > 0)


def _quantities(variables: Mapping[str, Any], coordinates: Any) -> dict[str, str]:
    labels = _labels.encode(variables, coordinates, reads_positions=False)
    return dict(zip(variables, _core.find_quantities(labels, list(variables)), strict=True)) if variables else {}


def _vectors(fields: Fields) -> list[list[Hashable]]:
    """The names of each vector's two components. Positions may be lazy, and are read only if there are components."""
    variables = {str(name): field.variable for name, (field, _) in fields.items()}
    kinds = _quantities(variables, {})
    names = {str(name): name for name in fields if kinds[str(name)] == "vector"}
    if len(names) < 2:
        return []
    coordinates = {key: own for name in names.values() for key, own in fields[name][0].coords.variables.items()}
    labels = _labels.encode({text: variables[text] for text in names}, coordinates, reads_positions=True)
    return [[names[text] for text in pair] for pair in _core.find_vectors(labels) if set(pair) <= set(names)]


def _smooth_vector(
    pair: list[Any], plans: list[Plan], options: Options, smooth: Smooth, notices: list[str]
) -> dict[Hashable, Any]:
    """Empty where the two components are smoothed apart."""
    order, call = plans[0].order, plans[0].call
    call = call._replace(dimensions=(("component", 2), *call.dimensions), has_partner=True)
    if not smoothing_of(call).joins_fields:
        return {}
    # Each has markers and land of its own, which a run of no iterations turns into NaN.
    converting = {"iterations": 0, "nodata": options.get("nodata")}
    overlays = [overlays_of(field, options, notices) for field in pair]
    cells = [
        smooth(field.data, plan_of(field, converting)._replace(written_marker=None), Overlays(sea=own.sea))
        for field, own in zip(pair, overlays, strict=True)
    ]
    both = Plan((0, *(axis + 1 for axis in order)), call._replace(markers="none"), coarsens=plans[0].coarsens)
    results = smooth(np.stack(cells), both, overlays[0]._replace(sea=None))
    marked = [
        own if plan.written_marker is None else np.where(np.isnan(own), plan.written_marker, own)
        for own, plan in zip(results, plans, strict=True)
    ]
    return {field.name: with_cells(field, own, plan) for field, own, plan in zip(pair, marked, plans, strict=True)}


def fields_of(dataset: Any, options: Options, notices: list[str]) -> Fields:
    """The variables to smooth."""
    for option in OVERLAYS:
        if isinstance(name := options.get(option), str):
            options = {**options, option: named_by(option, dataset, name)}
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
        is_other = options.get("result") not in (None, "smooth")
        changes_maps = is_other or any(options.get(own) is not None for own in _CHANGING)
        chosen = [
            (field, own)
            for field in maps
            if (own := options_for(field))[width] or own["background"] not in (None, {}) or changes_maps
        ]
        # These lie on the map, so they say nothing of the other quantities.
        of_the_map = dict.fromkeys((*OVERLAYS, "coarsen"))
        chosen += [(field, {**own, **of_the_map}) for field in others if (own := options_for(field))[width]]
        return {field.name: (field, own) for field, own in chosen}
    if left := [str(field.name) for field in others if field.ndim > 1]:
        kept = "kept as they are" if options.get("coarsen") is None else "not smoothed"
        notices.append(f"these are not on the map, and are {kept}: {', '.join(left)}")
    return {field.name: (field, options_for(field)) for field in maps}


def _sort_variables(dataset: Any) -> tuple[list[Any], list[Any]]:
    """Those that lie on a map, and the other quantities. Each has the variables that place it among its coordinates."""
    names = {str(name): name for name, own in dataset.data_vars.items() if _has_numbers(own)}
    variables = {text: dataset.variables[name] for text, name in names.items() if dataset.variables[name].ndim > 0}
    if not variables:
        raise ValueError("the Dataset has no variable of numbers")
    # A grid mapping is often a data variable, and so are the cells' positions.
    placed = dataset.set_coords([name for name, variable in dataset.data_vars.items() if variable.ndim == 0])
    maps, others, masks = _core.sort_variables(
        _labels.encode(variables, placed.coords.variables, reads_positions=False)
    )
    placed = placed.set_coords([names[text] for text in variables if text not in maps + others])

    def field(text: str) -> Any:
        own = placed[names[text]]
        # Along a dimension that the field lacks, a land mask's first slice serves.
        for name in set(masks).difference(own.coords):
            mask = placed.variables[name]
            # NEMO calls the levels `nav_lev` or `z` in its masks, and `deptht` in its fields.
            has_levels = min(mask.ndim, own.ndim) > 2 and "time" not in str(own.dims[-3]).lower()
            if has_levels and mask.shape[-3] == own.shape[-3] and own.dims[-3] not in mask.dims:
                mask = type(mask)((*mask.dims[:-3], own.dims[-3], *mask.dims[-2:]), mask.data, mask.attrs)
            if set(mask.dims[-2:]) <= set(own.dims):
                own = own.assign_coords({name: mask.isel(dict.fromkeys(set(mask.dims).difference(own.dims), 0))})
        return _labels.with_bounds(own, dataset)

    return [field(text) for text in maps if text in names], [field(text) for text in others if text in names]


def _axes_of(array: Any) -> Axes:
    return Axes(array.dims, array.shape, map_of(array) or tuple(range(array.ndim))[-2:])
