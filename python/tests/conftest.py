import os

import numpy as np
import pytest
import xarray as xr

import smooth_tui


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu" and len(smooth_tui.devices()) == 1:
        assert "CI" not in os.environ, "CI must have an adapter"
        pytest.skip("there is no GPU, and no software adapter such as lavapipe")
    return request.param


@pytest.fixture
def sst():
    """Six days on a three-degree globe, with land."""
    lat, lon = np.arange(-88.5, 90, 3), np.arange(1.5, 360, 3)
    north, east = np.radians(lat)[:, None], np.radians(lon)
    eddies = np.random.default_rng(0).standard_normal((6, 60, 120))
    values = 273 + 28 * np.cos(north) + 2 * np.sin(3 * east) * np.cos(north) + eddies
    values[:, np.sin(2 * east + 1) * np.cos(3 * north) > 0.6] = np.nan
    coordinates = {
        "time": np.arange("2020-01-01", "2020-01-13", 2, dtype="M8[D]").astype("M8[ns]"),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    return xr.DataArray(values.astype("f4"), coordinates, ("time", "lat", "lon"), "sst", {"units": "K"})
