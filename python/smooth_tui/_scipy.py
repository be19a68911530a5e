"""Stand-ins for the Gaussian filters of `scipy.ndimage`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import cells_of
from ._filtering import filtered
from ._filters import USUAL_TRUNCATE, filter_of, remembered, terms_of
from ._libraries import is_on_card
from ._smooth import warn_of

Output: TypeAlias = NDArray[Any] | DTypeLike | None
Radius: TypeAlias = int | Sequence[int | None] | None


def gaussian_filter(
    input: ArrayLike,
    sigma: ArrayLike,
    order: int | Sequence[int] = 0,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    truncate: float = USUAL_TRUNCATE,
    *,
    radius: Radius = None,
    axes: int | Sequence[int] | None = None,
) -> NDArray[Any]:
    """Smooths along every axis, or along `axes`, with the arguments of `scipy.ndimage.gaussian_filter`.

    The result has the type of `input`, or of `output`. It differs from SciPy's in these ways:

    - NaN, infinite and masked cells are skipped, and stay missing. Under an `order` above 0, such a cell counts for
      its neighbours as the Gaussian mean of the valid cells around it.
    - Integers are rounded to the nearest, and only once. The sums are in float32. A derivative that the type cannot
      hold wraps round, as SciPy's does, so give ``output=np.float32`` for those of unsigned integers.
    - With `order=0`, the default `truncate` and no `radius`, the tails beyond 4σ may be left uncut from σ = 4 on. That
      moves the result by up to 3e-4 of the input's range. Any other value cuts exactly.
    """
    return _call(input, cval, output, filter_of, sigma, order, mode, truncate, radius, axes)


def gaussian_filter1d(
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = USUAL_TRUNCATE,
    *,
    radius: int | None = None,
) -> NDArray[Any]:
    """`gaussian_filter` along one axis, with the arguments of `scipy.ndimage.gaussian_filter1d`."""
    if (width := float(sigma)) == 0:
        raise ZeroDivisionError("sigma must be more than 0")
    if not width > 0:
        raise ValueError(f"sigma must be more than 0, not {sigma}")
    if isinstance(output, (type, np.dtype)) and np.dtype(output).kind != "c" and np.iscomplexobj(input):
        output = np.promote_types(output, np.complex64)
        warnings.warn(f"the input is complex, so the output is {output}", stacklevel=2)
    return _call(input, cval, output, filter_of, width, order, mode, truncate, radius, (axis,))


def gaussian_laplace(
    input: ArrayLike,
    sigma: ArrayLike,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: int | Sequence[int] | None = None,
    truncate: float = USUAL_TRUNCATE,
    radius: Radius = None,
) -> NDArray[Any]:
    """The sum of `gaussian_filter`'s second derivatives, with the arguments of `scipy.ndimage.gaussian_laplace`.

    SciPy's weights do not quite sum to 0, so an offset shows in the result. ``smooth(result="laplacian")`` has no such
    error, and goes by the cells' true sizes.
    """
    return _call(input, cval, output, terms_of, sigma, 2, mode, truncate, radius, axes)


def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: ArrayLike,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: int | Sequence[int] | None = None,
    truncate: float = USUAL_TRUNCATE,
    radius: Radius = None,
) -> NDArray[Any]:
    """The length of `gaussian_filter`'s gradient, with the arguments of `scipy.ndimage.gaussian_gradient_magnitude`.

    Nothing is smoothed along an axis that `axes` leaves out, although SciPy 1.17 smooths along it.
    """
    return _call(input, cval, output, terms_of, sigma, 1, mode, truncate, radius, axes)


def _call(input: Any, cval: complex, output: Output, make: Callable[..., Any], *arguments: Any) -> NDArray[Any]:
    data = input if type(input) is np.ndarray or is_on_card(input) else cells_of(input)
    notices: list[str] = []
    result = filtered(data, remembered(make, tuple(data.shape), *arguments), cval, output, notices)
    warn_of(notices, stacklevel=3)
    return result
