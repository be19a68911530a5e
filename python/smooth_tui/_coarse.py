"""What goes with a coarsened field: coordinates, bounds, areas, masks and the grid mapping."""

from collections.abc import Collection, Hashable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from . import _core, _labels
from ._arrays import Array
from ._plan import Blocks, Plan

Grid: TypeAlias = dict[Hashable, tuple[int, Blocks]]
"""The dimensions of the maps, y before x, each with its length in the input."""

_OF_THE_SHAPE = ("chunks", "chunksizes", "preferred_chunks", "original_shape", "shards")
_OF_THE_PACKING = (*_labels.STORAGE, "dtype", "valid_range", "valid_min", "valid_max")


def grid_of(array: Any, plan: Plan) -> Grid:
    return {array.dims[axis]: (array.shape[axis], blocks) for axis, blocks in plan.blocks().items()}


def like(variable: Any, cells: Any) -> Any:
    """A Variable with `cells` of another shape."""
    encoding = {key: value for key, value in variable.encoding.items() if key not in _OF_THE_SHAPE}
    return type(variable.to_base_variable())(variable.dims, cells, dict(variable.attrs), encoding)


def dataset_in_blocks(dataset: Any, results: Mapping[Hashable, Any], grid: Grid, notices: list[str]) -> Any:
    """`dataset` with the `results` in place of their variables, and all the others on the same blocks."""
    variables = {**dataset.variables, **results}
    coarse = in_blocks(variables, variables, grid, notices, dataset.coords)
    fields, coordinates = ({name: coarse[name] for name in own if name in coarse} for own in (dataset, dataset.coords))
    attributes = {key: value for key, value in dataset.attrs.items() if not _core.is_of_the_cells(str(key))}
    result = type(dataset)(fields, coordinates, attributes)
    result.encoding = dict(dataset.encoding)
    return result


def tree_in_blocks(tree: Any, results: Mapping[str, Any], grids: Mapping[str, Grid], notices: list[str]) -> Any:
    """A node with no result of its own follows those that it shares coordinates with."""

    def of_node(node: Any) -> Any:
        relatives = (*node.parents, *node.subtree)
        grid = {name: own for other in relatives for name, own in grids.get(other.path, {}).items()}
        return results[node.path] if node.path in results else dataset_in_blocks(node.to_dataset(), {}, grid, notices)

    return type(tree).from_dict({node.relative_to(tree): of_node(node) for node in tree.subtree}, name=tree.name)


def in_blocks(
    variables: Mapping[Hashable, Any],
    wanted: Collection[Hashable],
    grid: Grid,
    notices: list[str],
    coordinates: Collection[Hashable] | None = None,
) -> dict[Hashable, Any]:
    """Those of `variables` that are `wanted`, less any for which no value can stand for a block."""
    coordinates = wanted if coordinates is None else coordinates

    def attributes_of(name: Hashable) -> dict[Any, Any]:
        own = variables[name]
        placing = [str(other) for other in coordinates if set(variables[other].dims) <= set(own.dims)]
        return {**own.attrs, "coordinates": None if name in coordinates else " ".join(placing)}

    labels = {name: _labels.declaration(name, own, attributes_of(name)) for name, own in variables.items()}
    results = {name: _variable_in_blocks(name, variables[name], labels, grid) for name in wanted}
    if left := [str(name) for name, own in results.items() if own is None]:
        notices.append(f"these have no value for a block, and are left out: {', '.join(left)}")
    return {name: own for name, own in results.items() if own is not None}


def _variable_in_blocks(name: Hashable, variable: Any, labels: Mapping[Hashable, _labels.Label], grid: Grid) -> Any:
    if isinstance(transform := variable.attrs.get("GeoTransform"), str) and len(grid) >= 2:
        (_, y), (_, x), *_ = grid.values()
        variable = variable.copy(deep=False)
        variable.attrs["GeoTransform"] = _core.geo_transform_in_blocks(transform, x.side, y.side) or transform
    own = {key: blocks for key, (length, blocks) in grid.items() if variable.sizes.get(key) == length}
    own = {key: blocks for key, blocks in own.items() if blocks.count_in(variable.sizes[key]) < variable.sizes[key]}
    if not own:
        return variable
    variable = variable.isel({key: slice(-1) for key, blocks in own.items() if blocks.drops_last})
    sides = [own[key].side if key in own else 1 for key in variable.dims]
    others = tuple(label for other, label in labels.items() if other != name)
    summarise = partial(_summarised, labels[name], others, sides)

    is_lazy = variable.chunks is not None and variable.dtype.kind in "biuf"
    numbers = np.zeros((1,) * variable.ndim) if is_lazy else _labels.as_numbers(variable, is_read=True)[0]
    if numbers is None or (found := summarise(numbers)) is None:
        return None
    cells, keeps_numbers = found
    dtype = variable.dtype if keeps_numbers or variable.dtype == np.float32 else np.dtype(np.float64)
    if is_lazy:
        # Bounds have their vertices last.
        whole = variable.chunk(dict.fromkeys((*own, variable.dims[-1]), -1)).data
        chunks = [(-(-each[0] // side),) if side > 1 else each for each, side in zip(whole.chunks, sides, strict=True)]
        cells = whole.map_blocks(_cells_of, summarise, dtype, chunks=tuple(chunks), meta=whole._meta.astype(dtype))
    else:
        cells = cells.astype(dtype) if variable.dtype.kind in "biuf" else _times(cells, variable.values.flat[0])
    result = like(variable, cells)
    stale = () if keeps_numbers else _OF_THE_PACKING
    result.encoding = {key: value for key, value in result.encoding.items() if key not in stale}
    result.attrs = {
        key: value
        for key, value in result.attrs.items()
        if key not in stale and not _core.is_summary(str(key)) and not _core.is_of_the_cells(str(key))
    }
    return result


def _summarised(
    label: _labels.Label, others: _labels.Labels, sides: list[int], cells: Array
) -> tuple[Array, bool] | None:
    """A value for each block, and whether those are some of the `cells`."""
    dimensions = tuple((name, length) for (name, _), length in zip(label.dimensions, cells.shape, strict=True))
    label = label._replace(dimensions=dimensions, values=cells.astype(np.float64).tobytes())
    found = _core.in_blocks((*others, label), label.name, sides)
    shape = [-(-length // side) for length, side in zip(cells.shape, sides, strict=True)]
    return found and (found[0].reshape(shape), found[1])


def _cells_of(chunk: Array, summarise: Any, dtype: np.dtype[Any]) -> Array:
    return np.asarray(summarise(chunk)[0], dtype)


def _times(seconds: Array, first: Any) -> Array:
    """The other way of `_labels.as_numbers`, for times that start with `first`."""
    if not isinstance(first, np.generic):
        return np.array([first + timedelta(seconds=own) for own in seconds.flat]).reshape(seconds.shape)
    spans = np.rint(seconds * 1e6).astype("m8[us]")
    return spans if first.dtype.kind == "m" else first.astype("M8[s]") + spans
