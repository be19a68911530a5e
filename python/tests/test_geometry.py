"""Where the cells are: seams, projections, folds, and the order in which a file stores them."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import xarray as xr
from astropy.io import fits
from astropy.wcs import WCS
from rasterio.warp import transform
from scipy import ndimage

from smooth_tui import smooth

pytestmark = pytest.mark.filterwarnings("ignore")

EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}
EARTH_KM = 6371.0088


def run(folder, arguments, status=0):
    command = [sys.executable, "-m", "smooth_tui", "run", "--device", "cpu", *arguments.split()]
    done = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


def noise(*shape):
    return np.random.default_rng(7).uniform(0, 1, shape).astype("f4")


def on_axes(values, lon, lat):
    return xr.DataArray(values, {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}, ("lat", "lon"), "v")


def on_mesh(values, lon, lat):
    positions = {"lon": (("j", "i"), lon, EAST), "lat": (("j", "i"), lat, NORTH)}
    return xr.DataArray(values, positions, ("j", "i"), "v")


def tripolar(rows=10, cols=32):
    """Confocal ellipses, folded beyond the last row."""
    out, angle = np.meshgrid((np.arange(rows)[::-1] + 0.5) * 0.15, (np.arange(cols) + 0.5) * 2 * np.pi / cols)
    x, y = 0.3 * np.cosh(out.T) * np.cos(angle.T), 0.3 * np.sinh(out.T) * np.sin(angle.T)
    return np.degrees(np.arctan2(y, x)), 90 - 2 * np.degrees(np.arctan(np.hypot(x, y)))


def great_circle_mean(values, lon, lat, areas, sigma):
    """The plain sum over every pair of cells. Angles are in degrees."""
    lon, lat = np.radians(lon).ravel(), np.radians(lat).ravel()
    cosine = np.outer(np.sin(lat), np.sin(lat)) + np.outer(np.cos(lat), np.cos(lat)) * np.cos(lon[:, None] - lon)
    weights = np.exp(-0.5 * (np.degrees(np.arccos(cosine.clip(-1, 1))) / sigma) ** 2) * areas.ravel()
    return (weights @ values.ravel() / weights.sum(1)).reshape(values.shape)


def mercator():
    axes = {"y": np.linspace(-2e6, 12e6, 12), "x": np.arange(16) * 1e6}
    coordinates = {name: (name, axes[name], {"units": "m", "axis": name.upper()}) for name in axes}
    coordinates["crs"] = ((), 0, {"grid_mapping_name": "mercator", "standard_parallel": 20.0})
    return xr.DataArray(noise(12, 16), coordinates, ("y", "x"), "v", {"grid_mapping": "crs"})


LATITUDES = np.arange(-75.0, 90, 15)
GRIDS = {
    "regular": on_axes(noise(11, 18), np.arange(0.0, 360, 20), LATITUDES),
    "repeated": on_axes(noise(11, 18)[:, np.arange(19) % 18], np.arange(0.0, 361, 20), LATITUDES),
    "uneven": on_axes(noise(11, 18), np.arange(0.0, 360, 20), 80 * np.sin(np.linspace(-1.2, 1.4, 11))),
    "basin": on_axes(noise(11, 9), np.r_[5.0:40:10, 315:360:10], LATITUDES),
    "mercator": mercator(),
    "tripolar": on_mesh(noise(10, 32), *tripolar()),
}


def stored_otherwise(array):
    for dims, *steps in itertools.product([array.dims, array.dims[::-1]], [1, -1], [1, -1]):
        turned = array.isel({dim: slice(None, None, step) for dim, step in zip(array.dims, steps, strict=True)})
        yield turned.transpose(*dims), steps


@pytest.mark.parametrize("name", GRIDS)
def test_the_order_of_storage_changes_nothing(name, tmp_path):
    array = GRIDS[name].where(GRIDS[name] > 0.1)
    ways = list(stored_otherwise(array))
    for number, (stored, _) in enumerate(ways):
        stored.to_netcdf(tmp_path / f"{number}.nc")
    for stencil, sigma in [("gaussian", "1.5" if name == "tripolar" else "1500km"), ("diffusion", "1500km")]:
        wanted = smooth(array, sigma, stencil=stencil, device="cpu")
        assert float(wanted.std()) < 0.7 * float(array.std())
        inputs = " ".join(f"{number}.nc" for number in range(len(ways)))
        run(tmp_path, f"{inputs} --field v --stencil {stencil} --sigma {sigma} --check -o {stencil}/")
        for number, (stored, (down, across)) in enumerate(ways):
            written = xr.load_dataset(tmp_path / stencil / f"{number}.nc").v
            for found in [written, smooth(stored, sigma, stencil=stencil, device="cpu")]:
                upright = found.transpose(*array.dims).values[::down, ::across]
                np.testing.assert_allclose(upright, wanted, rtol=0, atol=2e-4, err_msg=f"{stencil} {number}")


@pytest.mark.parametrize("repeats", [0, 1, 2, 5])
@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_closed_grid_wraps_under_a_width_in_cells(repeats, is_mesh):
    values, cols = noise(10, 32), np.arange(32 + repeats)
    if is_mesh:
        array = on_mesh(*(each[:, cols % 32] for each in (values, *tripolar())))
    else:
        array = on_axes(values[:, cols % 32], cols * 360 / 32, np.arange(10.0))
    wanted = ndimage.gaussian_filter(values, 1, mode=("reflect", "wrap"))[:, cols % 32]
    for stored in [array, array.T, array.chunk(5), array.T.chunk(5)]:
        np.testing.assert_allclose(smooth(stored, 1, device="cpu").transpose(*array.dims), wanted, rtol=0, atol=1e-5)
    closed = smooth(array, 1, boundary="reflect", device="cpu")
    np.testing.assert_allclose(closed, ndimage.gaussian_filter(array.values, 1), rtol=0, atol=1e-5)


def test_a_section_round_the_globe_wraps():
    section = xr.DataArray(noise(6, 18), {"lon": ("lon", np.arange(0.0, 360, 20), EAST)}, ("time", "lon"))
    wanted = ndimage.gaussian_filter(section.values, 1, mode=("reflect", "wrap"))
    np.testing.assert_allclose(smooth(section, 1, device="cpu"), wanted, rtol=0, atol=1e-5)


@pytest.mark.parametrize("sigma", [2, "20deg", "1500km"])
def test_a_basin_across_greenwich_is_one(sigma):
    cut = GRIDS["basin"]
    whole = on_axes(np.roll(cut.values, 5, 1), np.arange(-45.0, 40, 10), LATITUDES)
    wanted = np.roll(smooth(whole, sigma, device="cpu").values, -5, 1)
    np.testing.assert_allclose(smooth(cut, sigma, device="cpu"), wanted, rtol=0, atol=1e-5)


def write_map(path, values, crs, step, west, north):
    place = rasterio.Affine(step, 0, west, 0, -step, north)
    with rasterio.open(path, "w", "GTiff", *values.shape[::-1], 1, crs, place, "float32") as raster:
        raster.write(values, 1)
    return place


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:3395", "EPSG:6933", "+proj=eqc +lat_ts=30 +y_0=1e6 +datum=WGS84"])
def test_a_length_on_a_cylindrical_map_is_a_great_circle_distance(crs, tmp_path):
    values = noise(40, 40)
    place = write_map(tmp_path / "a.tif", values, crs, 1e5, 0, 6.5e6)
    assert run(tmp_path, "a.tif --sigma 150km --check -o b.npy").count("latitude") == 0

    def angles(shift):
        x, y = place * np.meshgrid(np.arange(40) + 0.5, np.arange(40) + shift)
        return np.reshape(transform(crs, "EPSG:4326", x.ravel(), y.ravel()), (2, 40, 40))

    areas = np.sin(np.radians(angles(0)[1])) - np.sin(np.radians(angles(1)[1]))
    wanted = great_circle_mean(values, *angles(0.5), areas, np.degrees(150 / EARTH_KM))
    np.testing.assert_allclose(np.load(tmp_path / "b.npy")[12:28, 12:28], wanted[12:28, 12:28], rtol=0, atol=3e-4)


def test_a_small_map_is_flat_and_a_distorted_one_is_refused(tmp_path):
    # Web Mercator doubles lengths at 60°.
    write_map(tmp_path / "a.tif", noise(20, 20), "EPSG:3857", 10, 0, 8399737.89 + 100)
    run(tmp_path, "a.tif --sigma 10m --preserve 1e9 -o b.npy")
    np.testing.assert_allclose(np.load(tmp_path / "b.npy"), ndimage.gaussian_filter(noise(20, 20), 2), atol=1e-5)
    for crs, west, status in [("ESRI:54009", 0, 2), ("ESRI:54008", 8e6, 2), ("ESRI:54008", 0, 0)]:
        write_map(tmp_path / "c.tif", noise(20, 20), crs, 1000, west, 5e6)
        assert ("in cells" in run(tmp_path, "c.tif --sigma 2km -o d.npy --force", status)) == bool(status)


def sky(code, shape, step, **cards):
    header = fits.Header({"CTYPE1": f"GLON-{code}", "CTYPE2": f"GLAT-{code}", "CDELT1": -step, "CDELT2": step})
    header.update(CRPIX1=shape[1] / 2 + 0.5, CRPIX2=shape[0] / 2 + 0.5, CRVAL1=0.0, CRVAL2=0.0)
    header.update(cards)
    return header


@pytest.mark.parametrize(
    ("code", "rows", "cards"), [("CAR", 30, {"CRVAL2": 30.0}), ("CAR", 34, {}), ("CEA", 38, {"PV2_1": 0.5})]
)
def test_an_angle_on_a_cylindrical_sky_is_a_great_circle_distance(code, rows, cards, tmp_path):
    header, values = sky(code, (rows, 60), 6.0, **cards), noise(rows, 60)
    header.update(BMAJ=20.0, BMIN=15.0, BPA=0.0, BUNIT="K")
    fits.writeto(tmp_path / "a.fits", values, header)
    run(tmp_path, "a.fits --sigma 10deg --check -o b.fits")
    found, after = fits.getdata(tmp_path / "b.fits", header=True)
    lon, lat = WCS(header).all_pix2world(*np.mgrid[:rows, :60][::-1], 0)
    is_sky = np.isfinite(lat)
    native = np.radians(6.0 * (np.mgrid[:rows, :60][0] - rows / 2 + 0.5))
    areas = np.cos(native) if code == "CAR" else np.ones(lat.shape)
    wanted = great_circle_mean(*(each[is_sky] for each in (values, lon, lat, areas)), 10)
    np.testing.assert_allclose(found[is_sky], wanted, rtol=0, atol=1e-3)
    assert np.isnan(found[~is_sky]).all()
    widened = np.hypot([20, 15], 10 * np.sqrt(8 * np.log(2)))
    np.testing.assert_allclose([after["BMAJ"], after["BMIN"]], widened, rtol=1e-4)


def test_cells_beyond_the_edge_of_the_sky_are_missing(tmp_path):
    codes = ["AIT", "MOL", "SFL", "PAR", "SIN", "ZEA", "ARC", "HPX"]
    headers = {code: sky(code, (40, 50), 7.1) for code in codes}
    for code, header in headers.items():
        fits.writeto(tmp_path / f"{code}.fits", np.ones((40, 50), "f4"), header)
    run(tmp_path, " ".join(f"{code}.fits" for code in codes) + " --sigma 1 -o out/")
    for code, header in headers.items():
        is_sky = np.isfinite(WCS(header).all_pix2world(*np.mgrid[:40, :50][::-1], 0)[1])
        assert (np.isfinite(fits.getdata(tmp_path / "out" / f"{code}.fits")) == is_sky).all(), code


@pytest.mark.parametrize("name", ["uneven", "tripolar"])
def test_a_mask_may_be_stored_in_another_order(name, tmp_path):
    array = GRIDS[name]
    array.to_netcdf(tmp_path / "a.nc")
    for mask, _ in list(stored_otherwise((array > 0.3).astype("i1")))[1::2]:
        mask.to_netcdf(tmp_path / "mask.nc")
        run(tmp_path, "a.nc --mask mask.nc --window 1,2,7,9 -n 0 -o b.npy --force")
        np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), array.where(array > 0.3)[1:8, 2:11])
        if name == "uneven":
            xr.testing.assert_equal(smooth(array, 0, mask=mask), array.where(array > 0.3))


def test_a_list_of_cells_is_smoothed_only_in_time():
    positions = {"lon": ("cell", 360 * noise(9), EAST), "lat": ("cell", 80 * noise(9), NORTH)}
    array = xr.DataArray(noise(6, 9), positions, ("time", "cell"))
    with pytest.raises(ValueError, match="cell is a list"):
        smooth(array, 1)
    wanted = ndimage.gaussian_filter1d(array.values, 1, 0)
    np.testing.assert_allclose(smooth(array, {"time": 1}, device="cpu"), wanted, rtol=0, atol=1e-5)


def test_rotated_angles_count_only_where_they_are_true():
    mesh = GRIDS["tripolar"]
    labels = {"j": ("j", 60 + np.arange(10.0), {"standard_name": "grid_latitude", **NORTH})}
    labels["i"] = ("i", np.arange(32) * 11.25, {"standard_name": "grid_longitude", **EAST})
    found, wanted = (smooth(each, "900km", stencil="diffusion") for each in (mesh.assign_coords(labels), mesh))
    np.testing.assert_array_equal(found, wanted)

    # A globe that is turned a quarter round its y axis.
    east, north = np.radians(np.meshgrid(labels["i"][1], labels["j"][1]))
    x, y, z = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    turned = on_mesh(mesh.values, np.degrees(np.arctan2(y, z)), np.degrees(np.arcsin(-x))).assign_coords(labels)
    plain = on_axes(mesh.values, labels["i"][1], labels["j"][1])
    np.testing.assert_allclose(smooth(turned, "300km"), smooth(plain, "300km"), rtol=0, atol=1e-6)
