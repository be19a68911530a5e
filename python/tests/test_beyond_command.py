"""The command's derivatives, backgrounds, voids, blocks, weights and beams, beside NumPy, SciPy and GDAL."""

import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import rasterio
import tifffile
import xarray as xr
from astropy.io import fits
from oracles import EARTH, assert_near, blocks, gradient, inpainted, laplacian, mean, point
from rasterio.transform import Affine
from scipy.ndimage import gaussian_filter, laplace

STEPS = (3, 2)
"""The metres between the rows of the projected map, and between its columns."""
PLACE = Affine(STEPS[1], 0, 500000, 0, -STEPS[0], 4100000)
EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments, device="cpu", status=0):
    command = [sys.executable, "-m", "smooth_tui", "run", *arguments.split(), "--device", device]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def result(arguments, device="cpu"):
    run(f"{arguments} --check -o out.npy", device)
    return np.load("out.npy")


def write(name, values, place=PLACE, crs="EPSG:32611", units=None):
    with rasterio.open(name, "w", "GTiff", *values.shape[::-1], 1, crs, place, "float32", np.nan) as file:
        file.write(values.astype("f4"), 1)
        file.units = [units]
    return name


def read(name):
    with rasterio.open(name) as file:
        return file.read(1, masked=True).filled(np.nan)


def hills(*shape):
    rough = gaussian_filter(np.random.default_rng(2).standard_normal(shape), 3)
    return (60 + 8 * rough / rough.std()).astype("f4")


@cache
def ground():
    """With a lake, and voids at a corner, across the tiles' seams and across the window's edge."""
    values = hills(600, 90)
    values[100:420, 60:75] = values[:5, :7] = values[236:246, 30:42] = values[50:75, 20:24] = values[300, 5] = np.nan
    return values


def weights():
    values = np.random.default_rng(3).uniform(0.1, 9, ground().shape).astype("f4")
    values[80:83, 40:43] = 0
    return values


def slope(values):
    return np.degrees(np.arctan(gradient(values, STEPS)))


def band_pass(values, weights=1.0):
    return mean(values, 1, weights) - mean(values, (2, 3), weights)


JOBS = {
    "--sigma 2 --result gradient": lambda f: gradient(mean(f, 2), STEPS),
    "--sigma 1 -n 2 --result laplacian": lambda f: laplacian(mean(mean(f, 1), 1), STEPS),
    "--sigma 1 --background 6m": band_pass,
    "-n 0 --inpaint all": lambda f: inpainted(f, STEPS),
    "--sigma 2 --coarsen x=4,y=6": lambda f: blocks(mean(f, 2), 6, 4),
    "--sigma 2 --weights weights.npy": lambda f: mean(f, 2, weights()),
    "--inpaint 200 --sigma 6m --result slope": lambda f: slope(mean(inpainted(f, STEPS, 200), (2, 3))),
    "--sigma 2 --result removed --coarsen 3": lambda f: blocks(f - mean(f, 2), 3, 3),
    "--inpaint 200 --weights weights.npy --sigma 1 --background 6m --result gradient --coarsen 3": lambda f: blocks(
        gradient(band_pass(inpainted(f, STEPS, 200), weights()), STEPS), 3, 3
    ),
}


@pytest.fixture(params=JOBS)
def job(request):
    """The options, and what they should make of in.tif."""
    write("in.tif", ground())
    np.save("weights.npy", weights())
    return request.param, JOBS[request.param](ground())


def part(whole, row, col, rows, cols):
    """The part of a result that these cells of the input lie in."""
    tall, wide = (round(own / other) for own, other in zip(ground().shape, whole.shape, strict=True))
    return whole[row // tall : -(-(row + rows) // tall), col // wide : -(-(col + cols) // wide)]


def test_on_a_projected_map(job, device):
    options, want = job
    assert_near(result(f"in.tif {options}", device), want, 2e-4)


def test_in_bands(job):
    options, want = job
    assert_near(result(f"in.tif {options} --memory {'2M' if 'inpaint' in options else '400K'}"), want, 2e-4)


def test_in_a_window(job):
    options, want = job
    assert_near(result(f"in.tif {options} --window 60,12,180,60"), part(want, 60, 12, 180, 60), 3e-4)


def test_on_a_mosaic(job):
    """A file of weights fits no tile."""
    options, want = job
    tiles = {
        f"{row}-{col}.tif": (row, col, 360 if row else 240, 54 if col else 36) for row in (0, 240) for col in (0, 36)
    }
    for name, (row, col, rows, cols) in tiles.items():
        write(name, ground()[row : row + rows, col : col + cols], PLACE @ Affine.translation(col, row))
    if "--weights" in options:
        assert "weights" in run(f"{' '.join(tiles)} {options} -o out/", status=2)
        return
    run(f"{' '.join(tiles)} {options} --check -o out/")
    for name, cells in tiles.items():
        assert_near(read(f"out/{name}"), part(want, *cells), 3e-4)


def test_tiles_bring_their_own_weights():
    place = {
        name: (name, step * np.arange(size), {"units": "m"})
        for name, step, size in zip("yx", STEPS, ground().shape, strict=True)
    }
    whole = xr.Dataset({"v": (("y", "x"), ground()), "w": (("y", "x"), weights())}, place)
    whole.isel(x=slice(40)).to_netcdf("west.nc"), whole.isel(x=slice(40, None)).to_netcdf("east.nc")
    run("west.nc east.nc --field v --weights-field w --sigma 2 --check -o out/")
    assert_near(xr.load_dataset("out/east.nc").v, mean(ground(), 2, weights())[:, 40:], 1e-5)


@pytest.mark.parametrize(("units", "metres"), [("m", 1), ("ft", 0.3048)])
def test_a_slope_is_that_of_gdaldem(units, metres):
    write("in.tif", hills(40, 50), units=units)
    scale = ["-s", str(1 / metres)]
    subprocess.run(["gdaldem", "slope", "-q", "-alg", "ZevenbergenThorne", *scale, "in.tif", "want.tif"], check=True)
    assert_near(result("in.tif -n 0 --result slope")[1:-1, 1:-1], read("want.tif")[1:-1, 1:-1], 1e-5)


@pytest.mark.parametrize(("sigma", "count", "mode"), [(30, 1, "reflect"), (3, 100, "wrap"), (2, 1, "mirror")])
def test_a_wide_laplacian_is_not_lost_in_rounding(sigma, count, mode, device):
    want = values = np.random.default_rng(0).uniform(0, 1, (200, 240)).astype("f4")
    np.save("in.npy", values)
    for _ in range(count):
        want = gaussian_filter(want.astype("f8"), sigma, mode=mode)
    got = result(f"in.npy --sigma {sigma} -n {count} --boundary {mode} --result laplacian", device)
    assert_near(got, laplace(want, mode="wrap" if mode == "wrap" else "reflect"), 1e-2)


def test_inpainting_keeps_the_bits_of_valid_cells():
    valid = np.isfinite(ground())
    np.testing.assert_array_equal(result(f"{write('in.tif', ground())} -n 0 --inpaint all")[valid], ground()[valid])


def test_a_void_is_refused_with_the_memory_that_it_needs():
    values = hills(300, 300)
    values[20:280, 20:280] = np.nan
    np.save("in.npy", values)
    said = run("in.npy -n 0 --inpaint all --memory 4M -o out.npy", status=2)
    needed = float(re.search(r"void of 67600 cells .* needs ([\d.]+) MiB", said)[1])
    run(f"in.npy -n 0 --inpaint all --memory {needed + 0.1}M -o out.npy")
    assert_near(np.load("out.npy"), inpainted(values), 1e-4)


def globe(values, lat, lon):
    return xr.DataArray(values, {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}, ("lat", "lon"), "v")


@pytest.mark.parametrize("order", [("lat", "lon"), ("lon", "lat")])
def test_on_a_globe(order, device):
    """x = cos(lat)·cos(lon) has the gradient √(1 − x²) ÷ R and the Laplacian −2x ÷ R²."""
    lat, lon = np.arange(79, -80, -2.0), np.arange(1, 360, 2.0)
    x = np.outer(np.cos(np.radians(lat)), np.cos(np.radians(lon)))
    globe(x, lat, lon).transpose(*order).to_netcdf("in.nc")

    def upright(options):
        got = result(f"in.nc {options}", device)
        return got if order[0] == "lat" else got.T

    assert_near(upright("-n 0 --result gradient")[1:-1], np.sqrt(1 - x**2)[1:-1] / EARTH, 1e-3)
    damped = x * np.exp(-((400e3 / EARTH) ** 2))
    assert_near(upright("--sigma 400km --result laplacian")[12:-12], -2 * damped[12:-12] / EARTH**2, 1e-2)
    assert_near(upright("-n 0 --coarsen lat=7,lon=8"), blocks(x, 7, 8, np.cos(np.radians(lat))[:, None]), 1e-5)


def test_a_void_across_the_seam_of_a_globe():
    """tan(colatitude ÷ 2)·sin(lon) is harmonic on the sphere."""
    lat, lon = np.arange(20.5, 80), np.arange(0.5, 360)
    want = np.outer(np.tan(np.radians(90 - lat) / 2), np.sin(np.radians(lon + 40)))
    values = want.copy()
    values[15:45, :20] = values[15:45, -25:] = np.nan
    globe(values, lat, lon).to_netcdf("in.nc")
    assert_near(result("in.nc -n 0 --inpaint all"), want, 1e-4)
    assert_near(result("in.nc -n 0 --inpaint all --window 20,0,10,10"), want[20:30, :10], 3e-4)
    areas = np.cos(np.radians(lat[20:30, None]))
    assert_near(
        result("in.nc -n 0 --inpaint all --coarsen 2 --window 20,0,10,10"), blocks(want[20:30, :10], 2, 2, areas), 3e-4
    )
    assert np.isnan(result("in.nc -n 0 --inpaint 1000")).sum() == 30 * 45


def test_a_basin_that_is_stored_across_greenwich():
    lat, lon = np.arange(-0.1, 0.1, 0.01), np.arange(-0.6, 0.6, 0.01)
    values = hills(lat.size, lon.size)
    values[5:12, 52:66] = np.nan
    globe(np.roll(values, 60, 1), lat, np.roll(lon.round(2) % 360, 60)).to_netcdf("in.nc")
    want = blocks(inpainted(values)[:, 60:70], 2, 2)
    assert_near(result("in.nc -n 0 --inpaint all --coarsen 2 --window 0,0,20,10"), want, 1e-4)
    assert_near(result("in.nc --sigma 2 --background 4"), np.roll(mean(values, 2) - mean(values, 4), 60, 1), 1e-3)
    assert not result("in.nc -n 0 --result removed --coarsen 2 --window 0,10,20,10").any()


def test_on_a_curvilinear_grid(device):
    """A polar stereographic map that is stretched along its rows. sin(lat) is a first harmonic too."""
    y, x = np.meshgrid(np.linspace(0.1, 0.3, 48), 0.1 * np.sinh(np.linspace(-1, 1.5, 60)), indexing="ij")
    lon, lat = np.degrees(np.arctan2(y, x)), 90 - 2 * np.degrees(np.arctan(np.hypot(x, y)))
    z, inner = np.sin(np.radians(lat)), np.s_[1:-1, 1:-1]
    holed = x.copy()
    holed[10:30, 20:50] = np.nan
    coordinates = {"lon": (("j", "i"), lon, EAST), "lat": (("j", "i"), lat, NORTH)}
    xr.Dataset({"z": (("j", "i"), z), "x": (("j", "i"), holed)}, coordinates).to_netcdf("in.nc")
    assert_near(result("in.nc --field z -n 0 --result gradient", device)[inner], np.sqrt(1 - z**2)[inner] / EARTH, 1e-3)
    assert_near(result("in.nc --field z -n 0 --result laplacian", device)[inner], -2 * z[inner] / EARTH**2, 1e-2)
    # The map is conformal, so what is harmonic on it is so on the sphere.
    assert_near(result("in.nc --field x -n 0 --inpaint all", device), x, 2e-4)
    areas = np.gradient(x, axis=1) / (1 + x**2 + y**2) ** 2
    assert_near(result("in.nc --field x -n 0 --coarsen 12", device), blocks(holed, 12, 12, areas), 2e-4)


@pytest.mark.parametrize(("name", "oracle"), [("gradient", gradient), ("laplacian", laplacian)])
def test_in_unequal_voxels(name, oracle, device):
    stack, steps = hills(60, 30, 40), (0.4, 0.2, 0.1)
    sizes = {f"PhysicalSize{axis}": step for axis, step in zip("ZYX", steps, strict=True)}
    tifffile.imwrite("in.ome.tif", stack, metadata={"axes": "ZYX", **sizes})
    options = f"in.ome.tif --sigma x=0.2um,y=0.2um,z=0.4um --result {name}"
    want = oracle(mean(stack, (1, 1, 2)), steps)
    assert_near(result(options, device), want, 1e-3)
    assert_near(result(f"{options} --memory 1M --window 3,5,20,30", device), want[:, 3:23, 5:35], 1e-3)
    flat = np.array([oracle(mean(plane, (1, 2)), steps[1:]) for plane in stack])
    assert_near(result(f"in.ome.tif --slice all --sigma 0.2um --result {name}", device), flat, 1e-3)


def test_time_is_smoothed_but_is_no_length():
    days = hills(8, 20, 30)
    coordinates = {"time": np.arange("2020-01-01", "2020-01-09", dtype="M8[D]").astype("M8[ns]")}
    xr.DataArray(days, coordinates, ("time", "y", "x"), "v").to_netcdf("in.nc")
    want = np.array([gradient(day, (1, 1)) for day in mean(days, 1)])
    assert_near(result("in.nc --sigma x=1,y=1,time=1d --result gradient --coarsen 4"), blocks(want, 4, 4), 1e-4)
    assert_near(
        result("in.nc --sigma time=1 --result removed --coarsen 4"), blocks(days - mean(days, (1, 0, 0)), 4, 4), 1e-4
    )
    assert_near(
        result("in.nc --sigma x=1,y=1 --background time=2d"), mean(days, (0, 1, 1)) - mean(days, (2, 0, 0)), 1e-4
    )


def test_blocks_of_directions_have_a_circular_mean():
    np.save("in.npy", np.where(np.indices((8, 8)).sum(0) % 2, 340, 30).astype("f4"))
    assert_near(result("in.npy --quantity direction -n 0 --coarsen 4"), np.full((2, 2), 5), 1e-4)


def sky(**cards):
    place = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": 150.0, "CRVAL2": 2.0, "CRPIX1": 1.0, "CRPIX2": 1.0}
    return fits.Header(place | {"CDELT1": -1 / 3600, "CDELT2": 1 / 3600} | cards)


def write_cube(beams, shape=(300, 70)):
    """A point of 1 Jy in each plane, under its own beam."""
    columns = zip(("BMAJ", "BMIN", "BPA"), ("arcsec", "arcsec", "deg"), np.transpose(beams), strict=True)
    table = [fits.Column(name, "1E", unit, array=values) for name, unit, values in columns]
    planes = np.array([point(*beam, shape) for beam in beams], "f4")
    primary = fits.PrimaryHDU(planes, sky(BUNIT="Jy/beam", CASAMBM=True))
    fits.HDUList([primary, fits.BinTableHDU.from_columns(table, name="BEAMS")]).writeto("in.fits")


def test_to_one_beam(device):
    write_cube([(5, 4, 20), (6, 3, -50), (4, 4, 0)])
    options, want = "in.fits --beam 10arcsec,7arcsec,70deg", np.array([point(10, 7, 70, (300, 70))] * 3)
    assert_near(result(f"{options} --slice all --memory 200K", device), want, 3e-3)
    assert_near(result(f"{options} --slice 1:3 --window 145,30,20,30", device), want[1:, 145:165, 30:60], 3e-3)
    assert_near(result(f"{options} --slice all --coarsen 2", device), blocks(want, 2, 2), 3e-3)
    assert_near(result(f"{options} --slice 1 --result gradient", device), gradient(want[1], (1, 1)), 1e-2)


def test_the_common_beam_of_two_that_cross_is_round():
    write_cube([(8, 4, 30), (8, 4, 120)])
    run("in.fits --slice all --beam common -o out.fits")
    planes, header = fits.getdata("out.fits", header=True)
    assert [header["BMAJ"] * 3600, header["BMIN"] * 3600] == pytest.approx([8, 8], rel=5e-3)
    assert_near(planes, np.array([point(8, 8, 0, (300, 70))] * 2), 5e-3)


@pytest.mark.parametrize(
    ("options", "does"),
    [
        ("--sigma 1 --background 3", lambda f: mean(f, 1) - mean(f, 3)),
        ("--sigma 2 --result removed", lambda f: f - mean(f, 2)),
        ("--sigma 1 --weights weights.npy", lambda f: mean(f, 1, np.load("weights.npy"))),
        ("-n 0 --coarsen 3", lambda f: blocks(f, 3, 3)),
    ],
)
def test_errors_follow_their_image(options, does):
    """Each cell's own error goes through the operator by itself, and they add in quadrature."""
    errors, weights = np.random.default_rng(0).uniform(1, 3, (2, 14, 16)).astype("f4")
    np.save("weights.npy", weights)
    planes = [fits.ImageHDU(hills(14, 16), sky(), name="SCI"), fits.ImageHDU(errors, sky(), name="ERR")]
    fits.HDUList([fits.PrimaryHDU(), *planes]).writeto("in.fits")
    run(f"in.fits --field all {options} --check -o out.fits")
    want = np.sqrt(sum(does(errors * one.reshape(errors.shape)) ** 2 for one in np.eye(errors.size)))
    assert_near(fits.getdata("out.fits", "ERR"), want, 1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.tif --quantity direction --result gradient", "directions, and --result gradient"),
        ("in.tif --quantity direction --background 3", "directions, and --background"),
        ("in.tif --quantity error --inpaint all", "--inpaint"),
        ("in.tif --quantity variance --result laplacian", "--result laplacian"),
        ("in.tif --quantity error --coarsen 2", "correlates"),
        ("in.tif --result slope", "heights, and the values are in K"),
        ("in.tif --coarsen 0", "--coarsen"),
        ("in.tif --inpaint some", "--inpaint"),
        ("in.tif --background 3arcsec", "--background"),
        ("in.tif --weights negative.npy", "negative"),
        ("in.tif --weights small.npy", "weights.* not fit"),
        ("in.tif --weights in.tif --preserve 3", "--weights does not go with --preserve"),
        ("in.nc --sigma 900km --boundary wrap --result gradient", "--boundary wrap would join the two poles"),
        ("in.nc --sigma 1 --boundary wrap --background 900km", "--boundary wrap would join the two poles"),
        ("in.tif --beam common", "own beam"),
        ("in.fits --slice all --coarsen z=2", "works on the map"),
        ("in.fits --slice all --beam common --sigma 2", "--beam does not go with --sigma"),
        ("in.fits --slice all --beam 5arcsec", "least that can be reached is 6"),
        ("in.fits --slice all --beam 9", "--beam"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(arguments, cause):
    write("in.tif", hills(20, 20), units="K")
    write_cube([(6, 6, 0), (4, 4, 0)], (20, 20))
    globe(hills(18, 36), np.arange(-85.0, 90, 10), np.arange(0.0, 360, 10)).to_netcdf("in.nc")
    np.save("negative.npy", 1 - 2 * np.eye(20))
    np.save("small.npy", np.eye(3))
    assert re.search(cause, run(f"{arguments} -o out.npy", status=2))


@pytest.mark.parametrize(
    ("crs", "rise"),
    [("EPSG:26918+6360", 1200 / 3937), ("EPSG:2263+5703", 3937 / 1200), ("EPSG:26918+8228", 0.3048)],
)
def test_heights_are_in_the_unit_of_their_vertical_system(crs, rise):
    """One unit of height for each unit of the map."""
    profile = {"crs": crs, "transform": PLACE, "dtype": "float32"}
    with rasterio.open("in.tif", "w", "GTiff", 9, 9, 1, **profile) as file:
        file.write(np.tile(np.arange(9, dtype="f4") * STEPS[1], (9, 1)), 1)
    np.testing.assert_allclose(result("in.tif -n 0 --result slope"), np.degrees(np.arctan(rise)), rtol=1e-5)
