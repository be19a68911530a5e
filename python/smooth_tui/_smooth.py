"""`smooth`, which hands each kind of data to the module that knows it."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _dataset, _labelled
from ._arrays import (
    Overlays,
    as_array,
    cells_of,
    ensure_can_take,
    is_instance,
    overlays_of,
    smooth_array,
    unit_of,
    with_unit_of,
)
from ._card import on_host, smooth_on_card
from ._libraries import is_on_card, type_name
from ._plan import OVERLAYS, Options, Plan, make_plan, smoothing_of

if TYPE_CHECKING:
    from typing import Protocol

    from typing_extensions import Unpack

    class _Chunked(Protocol):
        """What xarray's and dask's containers have in common, and NumPy's lack."""

        @property
        def chunks(self) -> Any: ...


T = TypeVar("T")
Kept = TypeVar("Kept", bound="_Chunked | np.ma.MaskedArray[Any, Any]")
PerAxis: TypeAlias = T | Sequence[T] | Mapping[Any, T]
Widths: TypeAlias = "PerAxis[float | str | np.number[Any] | timedelta | np.timedelta64 | None] | NDArray[Any]"
Missing: TypeAlias = Literal["normalize", "conserve", "fill"]
Stencil: TypeAlias = Literal["gaussian", "laplace", "diffusion"]
Result: TypeAlias = Literal["smooth", "removed", "gradient", "slope", "laplacian"]
Quantity: TypeAlias = Literal["number", "direction", "variance", "error"]
Strategy: TypeAlias = Literal["auto", "roundtrip", "naive", "tiled", "fused", "leap"]


class Keywords(TypedDict, total=False):
    fwhm: Widths
    radius: Widths
    iterations: int | None
    until: float | None
    boundary: PerAxis[str | None]
    missing: Missing
    stencil: Stencil
    preserve: float | None
    beam: Any
    mask: ArrayLike | str | None
    nodata: float | Literal["none"] | None
    weights: ArrayLike | str | None
    inpaint: int | Literal["all"] | None
    background: Widths
    result: Result
    coarsen: PerAxis[int | None]
    quantity: Quantity | None
    strategy: Strategy
    device: str | int
    out: Any


@overload
def smooth(data: Kept, sigma: Widths = None, **options: "Unpack[Keywords]") -> Kept: ...
@overload
def smooth(data: ArrayLike, sigma: Widths = None, **options: "Unpack[Keywords]") -> NDArray[np.floating[Any]]: ...
def smooth(
    data: Any,
    sigma: Widths = None,
    *,
    fwhm: Widths = None,
    radius: Widths = None,
    iterations: int | None = None,
    until: float | None = None,
    boundary: PerAxis[str | None] = None,
    missing: Missing = "normalize",
    stencil: Stencil = "gaussian",
    preserve: float | None = None,
    beam: Any = None,
    mask: ArrayLike | str | None = None,
    nodata: float | Literal["none"] | None = None,
    weights: ArrayLike | str | None = None,
    inpaint: int | Literal["all"] | None = None,
    background: Widths = None,
    result: Result = "smooth",
    coarsen: PerAxis[int | None] = None,
    quantity: Quantity | None = None,
    strategy: Strategy = "auto",
    device: str | int = "auto",
    out: Any = None,
) -> Any:
    """Smooths `data`, and never smears a missing cell into its neighbours.

    The steps run in this order: mask, inpaint, smooth, background, result, coarsen. ``iterations=0`` leaves the
    smoothing out.

    Parameters
    ----------
    data
        An array, a masked array, a dask array, a Quantity, or xarray's Variable, DataArray, Dataset or DataTree, of
        real numbers. NaN, infinite and masked cells are missing. Of a Dataset, the variables that lie on a map are
        smoothed; flags, parts of the grid and the rest are kept.
    sigma
        The standard deviation of one iteration. One value smooths the map: an array's last two axes, the two
        before a picture's 3 or 4 channels, or the two that the coordinates show.
        A sequence has a value for each axis. A dict has one for each dimension's name, or for
        "x", "y" and "z", and leaves the others alone. A number counts cells. With coordinates it may be a string such
        as "300km", "0.5deg" or "5d". The default is the 5×5 stencil exp(−(i² + j²)).
    fwhm
        In place of `sigma`, the full width at half maximum, which is 2.355 σ.
    radius
        Where the Gaussian is cut off, in the same forms. The default is 4 σ.
    iterations
        How many times the filter is applied. The default is once. With `until` it is the most, by default a million.
    until
        Stops once no cell changes by this much in one iteration, and warns if that is not reached.
    boundary
        "reflect", "mirror", "nearest", "wrap", "zero" or "fixed", for all axes or, as for `sigma`, for each. The
        default is "reflect", but a length wraps round a globe.
    missing
        "normalize" averages the valid neighbours, "conserve" keeps the total, and "fill" closes gaps.
    stencil
        "gaussian"; "laplace", the mean of the four neighbours; or "diffusion", which crosses no missing cell.
    preserve
        Keeps steps higher than this, in the units of `data`: a bilateral filter.
    beam
        In place of `sigma`, brings each plane of a sky to this beam: "7arcsec", "9arcsec,6arcsec,70deg", the same as
        astropy's angles or as radio_beam's Beam, or "common" for the smallest that all can reach. `data` is a DataArray
        with its FITS header as attributes, where BMAJ, BMIN and BPA may have a value for each channel.
    mask
        Cells are missing where it is 0, False or missing. It is an array that broadcasts to `data`, or the name of a
        variable or a coordinate of `data`.
    nodata
        One more value that means missing. Where none is declared, a usual marker such as −9999 is missing if it lies
        far from all the other values; "none" keeps it.
    weights
        Makes each iteration G(w·f) ÷ G(w), as for inverse variances. It is an array or a name, as `mask` is. A cell of
        weight 0 takes its neighbours' mean.
    inpaint
        First fills "all" voids, or those of at most so many cells, smoothly from their rims.
    background
        Takes `data`, smoothed once at this σ, from the result: a band-pass. It has the forms of `sigma`.
    result
        "smooth"; "removed", which is `data` minus that; or its "gradient", "slope" in degrees, or "laplacian". These
        are per metre where coordinates place the cells on the ground, and otherwise per cell.
    coarsen
        Gives the means of the valid cells in blocks of the map: one side in cells or, as for `sigma`, one for each
        axis. Cells count by their areas, and so does a last, partial block. Coordinates and their bounds follow.
    quantity
        "number", "direction", "variance" or "error". The default is what the names and attributes say.
    strategy
        How iterations are computed. The default is the fastest.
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
    # Each keyword is an option of the same name.
    options = dict(locals())
    del options["data"], options["out"]
    notices: list[str] = []
    smoothed = smooth_anything(data, options, out, notices)
    warn_of(notices, stacklevel=2)
    return smoothed


def warn_of(notices: list[str], stacklevel: int) -> None:
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, stacklevel=stacklevel + 1)


def smooth_anything(data: Any, options: Options, out: Any, notices: list[str]) -> Any:
    if type(data) is np.ndarray and out is None:
        # The usual call, which on a small array takes less time than asking what else `data` might be.
        plan = make_plan(data.shape, range(data.ndim), options)
        return smooth_array(data, plan, overlays_of(options, data.shape), None, notices)

    def smooth_cells(cells: Any, plan: Plan, overlays: Overlays) -> Any:
        if (unit := unit_of(cells)) is not None:
            plan = plan._replace(call=plan.call._replace(units=str(unit)))
            result = smooth_cells(as_array(cells), plan, overlays)
            units = smoothing_of(plan.call).units if cells.size > 0 else None
            return with_unit_of(cells, result, units) if out is None else result
        if is_instance(cells, "dask.array", "Array"):
            if out is not None:
                raise TypeError("a lazy result cannot go into out")
            from ._chunked import smooth_chunked

            return smooth_chunked(cells, plan, overlays, notices)
        target = out
        if is_instance(out, "xarray", "DataArray"):
            target, plan = out.data, plan._replace(written_marker=next(iter(_labelled.markers_of(out)), None))
        if target is not None:
            ensure_can_take(target, plan.shape_of_result(cells.shape))
        return smooth_array(as_array(cells), plan, overlays, target, notices)

    def smooth_plain(cells: Any) -> Any:
        given = {option: on_host(options.get(option)) for option in OVERLAYS}
        return smooth_cells(cells, make_plan(cells.shape, range(cells.ndim), options), overlays_of(given, cells.shape))

    if is_on_card(data):
        if out is not None and "float" not in type_name(out):
            raise TypeError(f"out must be an array of floats, not {type_name(out)}")
        target, out = out, None
        result = smooth_on_card(data, options, None, None, target, smooth_plain, notices)
    elif is_instance(data, "xarray", "Dataset") or is_instance(data, "xarray", "DataTree"):
        if out is not None:
            raise TypeError(f"a {type(data).__name__}'s result cannot go into out")
        if is_instance(data, "xarray", "Dataset"):
            result, _ = _dataset.smooth_dataset(data, options, smooth_cells, notices)
        else:
            result = _dataset.smooth_tree(data, options, smooth_cells, notices)
    elif is_instance(data, "xarray", "Variable"):
        array = sys.modules["xarray"].DataArray(data)
        array.encoding = data.encoding
        result = _labelled.smooth_variable(array, _labelled.plan_of(array, options), options, smooth_cells, notices)
    elif is_instance(data, "xarray", "DataArray"):
        if is_instance(out, "xarray", "DataArray"):
            if out.dims != data.dims:
                raise ValueError(f"out has the dimensions {out.dims}, and the data {data.dims}")
            _labelled.drop_packing(out.load())
        result = _labelled.smooth_dataarray(data, _labelled.plan_of(data, options), options, smooth_cells, notices)
    else:
        result = smooth_plain(cells_of(data) if unit_of(data) is None else data)
    return out if is_instance(out, "xarray", "DataArray") else result
