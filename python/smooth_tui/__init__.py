"""Gaussian smoothing of arrays, rasters and climate grids, on the GPU or the CPU.

`smooth` takes NumPy, xarray and dask data, the four `gaussian_` functions stand in for SciPy's, `explore` chooses a
smoothing by eye, and `devices` lists what can compute.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import __version__, devices

__all__ = [
    "__version__",
    "devices",
    "explore",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "smooth",
]

if TYPE_CHECKING:
    from ._explore import explore
    from ._scipy import gaussian_filter, gaussian_filter1d, gaussian_gradient_magnitude, gaussian_laplace
    from ._smooth import smooth
else:
    # These import NumPy, which the command would wait for in vain.
    _HOMES = {"explore": "._explore", "smooth": "._smooth"} | {
        name: "._scipy" for name in __all__ if "gaussian" in name
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(_HOMES[name], __name__), name))

    def __dir__() -> list[str]:
        return __all__
