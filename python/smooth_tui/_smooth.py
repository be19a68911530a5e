"""`smooth`, which hands each kind of data to the module that knows it."""

import sys
import warnings
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _labelled
from ._arrays import as_array, ensure_can_take, smooth_array
from ._plan import Options, PerAxis, Plan, Sigma, make_plan

if TYPE_CHECKING:
    from typing import Protocol

    class _Chunked(Protocol):
        """What xarray's and dask's containers have in common, and NumPy's lack."""

        @property
        def chunks(self) -> Any: ...


Kept = TypeVar("Kept", bound="_Chunked | np.ma.MaskedArray[Any, Any]")
Missing: TypeAlias = Literal["normalize", "conserve", "fill"]
Stencil: TypeAlias = Literal["gaussian", "laplace", "diffusion"]


@overload
def smooth(
    data: Kept,
    sigma: Sigma = None,
    *,
    iterations: int = 1,
    boundary: PerAxis[str | None] = None,
    missing: Missing = "normalize",
    stencil: Stencil = "gaussian",
    device: str | int = "auto",
    out: Any = None,
) -> Kept: ...
@overload
def smooth(
    data: ArrayLike,
    sigma: Sigma = None,
    *,
    iterations: int = 1,
    boundary: PerAxis[str | None] = None,
    missing: Missing = "normalize",
    stencil: Stencil = "gaussian",
    device: str | int = "auto",
    out: NDArray[Any] | None = None,
) -> NDArray[np.floating[Any]]: ...
def smooth(
    data: Any,
    sigma: Sigma = None,
    *,
    iterations: int = 1,
    boundary: PerAxis[str | None] = None,
    missing: Missing = "normalize",
    stencil: Stencil = "gaussian",
    device: str | int = "auto",
    out: Any = None,
) -> Any:
    """Smooths `data`, and never smears a missing cell into its neighbours.

    Parameters
    ----------
    data
        An array, a masked array, a dask array, a DataArray or a Dataset, of real numbers. NaN, infinite and masked
        cells are missing. Of a Dataset, the variables that lie on a map are smoothed, and the rest are kept.
    sigma
        The standard deviation of one iteration. One value smooths the map: an array's last two axes, or the two that
        the coordinates show. A sequence has a value for each axis. A dict has one for each dimension's name, or for
        "x", "y" and "z", and leaves the others alone. A number counts cells. With coordinates it may be a string such
        as "300km", "0.5deg" or "5d". The default is the 5×5 stencil exp(−(i² + j²)).
    iterations
        How many times the filter is applied.
    boundary
        "reflect", "mirror", "nearest", "wrap", "zero" or "fixed", for all axes or, as for `sigma`, for each. The
        default is "reflect", but a length wraps round a globe.
    missing
        "normalize" averages the valid neighbours, "conserve" keeps the total, and "fill" closes gaps.
    stencil
        "gaussian"; "laplace", the mean of the four neighbours; or "diffusion", which crosses no missing cell.
    device
        "auto", "cpu", "gpu", or an index or a name from `devices`. A GPU stays open for later calls.
    out
        Takes the result, and may be `data` itself. After an error it may be partly written.

    Returns
    -------
    The same kind of thing as `data`, lazy if that was. It is float64 if `data` was, and otherwise float32.

    Examples
    --------
    >>> smooth([[0.0, 3.0, float("nan")]], 100).round(2)
    array([[1.5, 1.5, nan]])
    """
    return smooth_anything(data, Options(sigma, None, boundary, iterations, missing, stencil, device), out)


def smooth_anything(data: Any, options: Options, out: Any) -> Any:
    """Its warnings point to the caller's caller."""
    notices: list[str] = []

    def smooth_cells(cells: Any, plan: Plan) -> Any:
        if is_instance(cells, "dask.array", "Array"):
            if out is not None:
                raise TypeError("a lazy result cannot go into out")
            from ._chunked import smooth_chunked

            return smooth_chunked(cells, plan, notices)
        target = out
        if is_instance(out, "xarray", "DataArray"):
            target, plan = out.data, plan._replace(written_marker=next(iter(_labelled.markers_of(out)), None))
        if target is not None:
            ensure_can_take(target, cells.shape)
        return smooth_array(as_array(cells), plan, target, notices)

    if is_instance(data, "xarray", "Dataset"):
        if out is not None:
            raise TypeError("a Dataset's result cannot go into out")
        result = _labelled.smooth_dataset(data, options, smooth_cells, notices)
    elif is_instance(data, "xarray", "DataArray"):
        if is_instance(out, "xarray", "DataArray"):
            if out.dims != data.dims:
                raise ValueError(f"out has the dimensions {out.dims}, and the data {data.dims}")
            _labelled.drop_packing(out.load())
        result = _labelled.smooth_dataarray(data, options, smooth_cells)
    else:
        cells = cells_of(data)
        result = smooth_cells(cells, make_plan(cells.shape, range(cells.ndim), options))
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, stacklevel=3)
    return out if is_instance(out, "xarray", "DataArray") else result


def cells_of(data: Any) -> Any:
    """As an array in memory, or a lazy one."""
    return data if is_instance(data, "dask.array", "Array") else as_array(data)


def is_instance(thing: object, module: str, name: str) -> bool:
    """Without importing an optional package, which whoever has one of its objects has done already."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))
