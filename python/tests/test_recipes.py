"""The manual's whole jobs, run as they are printed, beside the tools that would otherwise do them."""

import subprocess
import sys

import numpy as np
import pytest
import rasterio
import recipes
import tifffile
import xarray as xr
from astropy.convolution import Gaussian2DKernel, convolve_fft
from astropy.io import fits
from oracles import EARTH, assert_near, gradient, inpainted
from rasterio.merge import merge
from scipy import ndimage


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda job: recipes.follow(job, tmp_path, [sys.executable, "-m", "smooth_tui"])


def test_a_slope_map(follow, tmp_path):
    follow("slope")
    (ground,), place = merge(sorted(tmp_path.glob("tiles/*")), nodata=np.nan)
    with rasterio.open("smooth.tif", "w", "GTiff", *ground.shape, 1, "EPSG:32611", place, "float32") as file:
        file.write(ndimage.gaussian_filter(inpainted(ground), 2), 1)
    subprocess.run(["gdaldem", "slope", "-q", "-alg", "ZevenbergenThorne", "smooth.tif", "want.tif"], check=True)
    (got,), own_place = merge(sorted(tmp_path.glob("slope/*")), nodata=np.nan)
    assert own_place == place and np.isnan(ground).any() and np.isfinite(got).all()
    with rasterio.open("want.tif") as file:
        np.testing.assert_allclose(got[1:-1, 1:-1], file.read(1)[1:-1, 1:-1], atol=0.01)


def on_the_sphere(ocean):
    """Each cell's unit vectors upwards, eastwards and northwards."""
    lon, lat = np.radians(np.meshgrid(ocean.lon, ocean.lat))
    up = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)
    east = np.stack([-np.sin(lon), np.cos(lon), 0 * lon], -1)
    return up, east, np.cross(up, east)


def means(values, up, sigma, where):
    """Of the cells `where`, by area and great-circle distance. `values` has its components last."""
    sea = np.isfinite(values[..., 0])
    distances = EARTH * np.arccos(np.clip(up[where] @ up[sea].T, -1, 1))
    weights = np.exp(-0.5 * (distances / sigma) ** 2) * np.hypot(*up[sea].T[:2])
    return np.where(sea[where][..., None], weights @ values[sea] / weights.sum(-1, keepdims=True), np.nan)


def to_one_degree(field):
    areas = np.cos(np.radians(field.lat)) * field.notnull()
    return (field * areas).coarsen(lat=4, lon=4).sum() / areas.coarsen(lat=4, lon=4).sum()


def test_eddies_and_fronts(follow):
    """The sums are for parts that the grid's edges do not reach."""
    follow("fronts")
    ocean, inner = xr.load_dataset("ocean.nc").isel(time=1), np.s_[24:52, 28:60]
    (up, east, north), eddies = on_the_sphere(ocean), xr.load_dataset("eddies.nc").isel(time=1)
    current = ocean.u.values[..., None] * east + ocean.v.values[..., None] * north
    removed = current[inner] - means(current, up, 150e3, inner)
    assert_near(eddies.u[inner], (removed * east[inner]).sum(-1), 2e-3)
    assert_near(eddies.v[inner], (removed * north[inner]).sum(-1), 2e-3)

    coast = np.s_[36:68, 4:36]
    sst = ocean.sst[coast]
    steps = EARTH * np.radians(0.25) * np.array([np.ones(sst.lat.size), np.cos(np.radians(sst.lat))])[..., None]
    smooth = means(ocean.sst.values[..., None], up, 25e3, coast)[..., 0]
    want = to_one_degree(sst.copy(data=gradient(smooth, steps)))[1:-1, 1:-1]
    fronts = xr.load_dataset("fronts.nc").sst
    assert fronts.shape == (2, 18, 24) and fronts.units == "K m-1" and want.isnull().any()
    assert_near(fronts[1].sel(lat=want.lat, lon=want.lon), want.values, 2e-3)


def test_the_eddies_energy(follow):
    follow("fronts")
    names = {}
    exec(recipes.code("fronts", "python"), names)  # noqa: S102
    want = to_one_degree((names["eddies"].u ** 2 + names["eddies"].v ** 2) / 2)
    xr.testing.assert_allclose(names["energy"], want.transpose(*names["energy"].dims), rtol=1e-4)


def test_a_common_beam(follow):
    follow("beam")
    planes, header = fits.getdata("common.fits", header=True)
    beam = header["BMAJ"] * 3600, header["BMIN"] * 3600, header["BPA"]
    assert_near(planes, np.array([recipes.sources_under(*beam)] * 4), 3e-3)
    # radio-beam 0.3 gives these axes.
    assert beam[0] * beam[1] == pytest.approx(9.387 * 6.909, rel=0.01)


def test_an_image_less_its_background(follow):
    follow("sources")
    image, errors, flags = (fits.getdata("image.fits", name).astype("f8") for name in ("SCI", "ERR", "DQ"))
    kernels = [Gaussian2DKernel(sigma, x_size=8 * sigma + 1).array for sigma in (1.5, 15)]
    fine, wide = (convolve_fft(image, kernel, mask=flags > 0) for kernel in kernels)
    inner = np.s_[60:-60, 60:-60]
    assert_near(fits.getdata("sources.fits", "SCI")[inner], np.where(flags, np.nan, fine - wide)[inner], 2e-3)

    got = fits.getdata("sources.fits", "ERR")
    for row, col in [(60, 60), (90, 150), *np.argwhere(flags[inner])[:3] + (61, 60)]:
        around = np.s_[row - 60 : row + 61, col - 60 : col + 61]
        fine, wide = (np.pad(kernel, 60 - len(kernel) // 2) * (flags[around] == 0) for kernel in kernels)
        want = np.linalg.norm((fine / fine.sum() - wide / wide.sum()) * errors[around])
        assert got[row, col] == pytest.approx(want, rel=1e-4)
    np.testing.assert_array_equal(fits.getdata("sources.fits", "DQ"), flags)


def test_spots(follow):
    follow("spots")
    got, smooth = (
        tifffile.imread("spots.ome.tif"),
        ndimage.gaussian_filter(tifffile.imread("cells.ome.tif") / 1, (1, 2, 2)),
    )
    curvatures = (ndimage.correlate1d(smooth, [1, -2, 1], axis) / size**2 for axis, size in enumerate(recipes.VOXEL))
    assert_near(got, sum(curvatures), 1e-4)
    found = np.argwhere((got == ndimage.minimum_filter(got, 5)) & (got < 0.4 * got.min()))
    assert len(found) == len(recipes.SPOTS)
    assert all(np.abs(found - spot).max(1).min() <= 1 for spot in recipes.SPOTS)
