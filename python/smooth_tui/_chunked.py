"""Dask arrays. Each chunk is smoothed with a halo from its neighbours, as the engine's own bands are."""

import warnings
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.base import tokenize
from dask.delayed import delayed

from ._arrays import Array, Overlays, result_type, smooth_array
from ._plan import Plan, smoothing_of

# For each chunk along an axis: the first cell that it stores, and the cells of its result that are its own.
Parts = list[tuple[int, slice]]


class _Axis(NamedTuple):
    halo: int
    """A whole number of blocks."""
    wraps: bool
    side: int
    """Of a block."""


def smooth_chunked(data: Any, plan: Plan, overlays: Overlays | None, notices: list[str]) -> Any:
    dtype = result_type(data.dtype)
    if np.isnan(data.size):
        raise ValueError("the lengths of the chunks are unknown; call compute_chunk_sizes() first")
    if data.size == 0 or data.ndim == 0:
        return da.empty(plan.shape_of_result(data.shape), dtype=dtype) if plan.blocks() else data.astype(dtype)
    smoothing = smoothing_of(plan.call)
    notices += smoothing.notices
    halos, blocks = dict(zip(reversed(plan.order), reversed(smoothing.halos), strict=False)), plan.blocks()
    sides = [blocks[axis].side if axis in blocks else 1 for axis in range(data.ndim)]
    axes = [_Axis(-(-halos[axis][0] // side) * side, halos[axis][1], side) for axis, side in enumerate(sides)]
    chunks = _chunks_for(data, axes)
    depths = {axis: own.halo if len(chunks[axis]) > 1 else 0 for axis, own in enumerate(axes)}
    edges = {axis: "periodic" if own.wraps and depths[axis] else "none" for axis, own in enumerate(axes)}
    parts = [_parts(chunks[axis], depths[axis], edges[axis] == "periodic", side) for axis, side in enumerate(sides)]
    given = {name: own for name, own in (overlays or Overlays())._asdict().items() if own is not None}
    # One key in the graph, so that the coordinates travel to each worker once.
    token = tokenize(plan, parts, list(given))
    shared = delayed(_Shared(plan, parts, list(given)), name=f"smoothing-{token}", traverse=False)
    arrays = [data, *(da.broadcast_to(da.asanyarray(own), data.shape) for own in given.values())]
    cells, *others = (overlap(array.rechunk(chunks), depths, edges) for array in arrays)
    made = tuple(
        tuple(own.stop - own.start for _, own in each) if len(each) > 1 else (length,)
        for each, length in zip(parts, plan.shape_of_result(data.shape), strict=True)
    )
    meta = data._meta.astype(dtype)
    result = da.map_blocks(_smooth_chunk, cells, shared, *others, chunks=made, meta=meta, token="smooth")
    return result.rechunk(tuple(made[axis] if axis in blocks else own for axis, own in enumerate(data.chunks)))


class _Shared:
    """What all the chunks need. Dask would take a tuple apart."""

    def __init__(self, plan: Plan, parts: list[Parts], overlays: list[str]) -> None:
        self.plan = plan
        self.parts = parts
        self.overlays = overlays


def _chunks_for(data: Any, axes: list[_Axis]) -> tuple[tuple[int, ...], ...]:
    """Chunks of whole blocks that are no shorter than their halos, and no larger than they need be."""
    lengths = tuple(_lengths(own, axis) for own, axis in zip(data.chunks, axes, strict=True))
    if lengths == data.chunks:
        return lengths
    # Merging along one axis is made up for along those that are left as they are.
    wanted = tuple(own if axis.halo > 0 or axis.side > 1 else "auto" for own, axis in zip(lengths, axes, strict=True))
    limit = int(np.prod(data.chunksize)) * data.dtype.itemsize
    return tuple(da.core.normalize_chunks(wanted, data.shape, limit, data.dtype, previous_chunks=data.chunks))


def _lengths(given: tuple[int, ...], axis: _Axis) -> tuple[int, ...]:
    size = sum(given)
    if max(axis.halo, axis.side) >= size:
        return (size,)
    # In whole blocks. A last, partial one joins the last chunk.
    ends = sorted({end // axis.side for end in accumulate(given, initial=0)})
    counts = ensure_minimum_chunksize(max(axis.halo // axis.side, 1), tuple(np.diff(ends).tolist()))
    merged = (*(count * axis.side for count in counts[:-1]), counts[-1] * axis.side + size % axis.side)
    meets_itself = axis.wraps and max(merged) + 2 * axis.halo >= size
    return (size,) if meets_itself else merged


def _parts(lengths: tuple[int, ...], depth: int, wraps: bool, side: int) -> Parts:
    parts = []
    for start, length in zip(accumulate(lengths, initial=0), lengths, strict=False):
        before = depth if wraps or start > 0 else 0
        parts.append((start - before, slice(before // side, -(-(before + length) // side))))
    return parts


def _smooth_chunk(chunk: Array, shared: _Shared, *others: Array, block_id: tuple[int, ...] = ()) -> Array:
    firsts, own = zip(*(parts[index] for parts, index in zip(shared.parts, block_id, strict=True)), strict=True)
    overlays = Overlays(**dict(zip(shared.overlays, others, strict=True)))
    notices: list[str] = []
    first = tuple(firsts[axis] for axis in shared.plan.order)
    result = smooth_array(chunk, shared.plan, overlays, None, notices, first)
    for notice in set(notices).difference(smoothing_of(shared.plan.call).notices):
        warnings.warn(notice, stacklevel=1)
    kept: Array = result[own]
    # A view would keep the halo alive.
    return kept if kept.size == result.size else kept.copy()
