"""Dask arrays. Each chunk is smoothed with a halo from its neighbours, as the engine's own bands are."""

import warnings
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.base import tokenize
from dask.delayed import delayed

from ._arrays import Array, result_type, smooth_array
from ._plan import Plan, smoothing_of

# For each chunk along an axis: the first cell that it stores, and those of its stored cells that are its own.
Parts = list[tuple[int, slice]]


def smooth_chunked(data: Any, plan: Plan, mask: Any, notices: list[str]) -> Any:
    dtype = result_type(data.dtype)
    if np.isnan(data.size):
        raise ValueError("the lengths of the chunks are unknown; call compute_chunk_sizes() first")
    if data.size == 0 or data.ndim == 0:
        return data.astype(dtype)
    smoothing = smoothing_of(plan.call)
    notices += smoothing.notices
    halos = dict(zip(reversed(plan.order), reversed(smoothing.halos), strict=False))
    chunks = _chunks_for(data, halos)
    depths = {axis: halo if len(chunks[axis]) > 1 else 0 for axis, (halo, _) in halos.items()}
    edges = {axis: "periodic" if wraps and depths[axis] else "none" for axis, (_, wraps) in halos.items()}
    parts = [_parts(chunks[axis], depths[axis], edges[axis] == "periodic") for axis in range(data.ndim)]
    # One key in the graph, so that the coordinates travel to each worker once.
    shared = delayed(_Shared(plan, parts), name=f"smoothing-{tokenize(plan, parts)}", traverse=False)
    arrays = [data] if mask is None else [data, da.broadcast_to(da.asanyarray(mask), data.shape)]
    cells, *masks = (overlap(array.rechunk(chunks), depths, edges) for array in arrays)
    meta = data._meta.astype(dtype)
    result = da.map_blocks(_smooth_chunk, cells, shared, *masks, chunks=chunks, meta=meta, token="smooth")
    return result.rechunk(data.chunks)


class _Shared:
    """What all the chunks need. Dask would take a tuple apart."""

    def __init__(self, plan: Plan, parts: list[Parts]) -> None:
        self.plan = plan
        self.parts = parts


def _chunks_for(data: Any, halos: dict[int, tuple[int, bool]]) -> tuple[tuple[int, ...], ...]:
    """Chunks that are no shorter than their halos, and no larger than they need be."""
    lengths: list[Any] = []
    for axis, (own, size) in enumerate(zip(data.chunks, data.shape, strict=True)):
        halo, wraps = halos[axis]
        merged = ensure_minimum_chunksize(max(halo, 1), own) if halo < size else (size,)
        meets_itself = wraps and max(merged) + 2 * halo >= size
        lengths.append((size,) if meets_itself else merged)
    if tuple(lengths) == data.chunks:
        return tuple(lengths)
    # Merging along one axis is made up for along those that are not smoothed.
    wanted = tuple(own if halos[axis][0] > 0 else "auto" for axis, own in enumerate(lengths))
    limit = int(np.prod(data.chunksize)) * data.dtype.itemsize
    return tuple(da.core.normalize_chunks(wanted, data.shape, limit, data.dtype, previous_chunks=data.chunks))


def _parts(lengths: tuple[int, ...], depth: int, wraps: bool) -> Parts:
    parts = []
    for start, length in zip(accumulate(lengths, initial=0), lengths, strict=False):
        before = depth if wraps or start > 0 else 0
        parts.append((start - before, slice(before, before + length)))
    return parts


def _smooth_chunk(chunk: Array, shared: _Shared, mask: Array | None = None, block_id: tuple[int, ...] = ()) -> Array:
    firsts, own = zip(*(parts[index] for parts, index in zip(shared.parts, block_id, strict=True)), strict=True)
    notices: list[str] = []
    result = smooth_array(chunk, shared.plan, mask, None, notices, tuple(firsts[axis] for axis in shared.plan.order))
    for notice in set(notices).difference(smoothing_of(shared.plan.call).notices):
        warnings.warn(notice, stacklevel=1)
    kept: Array = result[own]
    # A view would keep the halo alive.
    return kept if kept.size == result.size else kept.copy()
