"""A window or a tile is that part of the whole result."""

import json
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from rasterio.merge import merge
from rasterio.transform import Affine
from scipy.ndimage import gaussian_filter

UTM = ("EPSG:32611", Affine(2, 0, 500000, 0, -2, 4100000))
DEGREES = ("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 70))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments, status=0):
    command = [sys.executable, "-m", "smooth_tui", "run", *arguments.split(), "--device", "cpu"]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


def write(name, values, place=UTM, row=0, col=0):
    crs, transform = place
    shape = values.shape[::-1]
    with rasterio.open(
        name, "w", "GTiff", *shape, 1, crs, transform @ Affine.translation(col, row), "float32", np.nan
    ) as file:
        file.write(values.astype("f4"), 1)
    return name


def read(name):
    with rasterio.open(name) as file:
        return file.read(1)


def ground(random, rows=44, cols=52):
    values = np.add.outer(np.arange(rows) * 3.0, np.arange(cols) * 5.0) + random.uniform(0, 9, (rows, cols))
    values[10:14, 20:27] = np.nan
    return values


@pytest.mark.parametrize(
    ("seed", "place", "options"),
    [
        (1, UTM, "--sigma 5m --result removed"),
        (2, UTM, "--sigma 1 -n 6 --missing fill"),
        (3, UTM, "--sigma 14 --boundary wrap"),
        (4, UTM, "--sigma 3 --stencil diffusion"),
        (5, DEGREES, "--sigma 70km"),
        (6, DEGREES, "--sigma 70km --stencil diffusion"),
        (7, UTM, "--sigma 2 --quantity direction"),
    ],
)
def test_cutting_a_raster_into_tiles_changes_nothing(seed, place, options):
    random = np.random.default_rng(seed)
    values, overlap = ground(random), seed % 2
    rows, cols = ([0, *np.sort(random.choice(np.arange(8, size - 7, 8), 2, False)), size] for size in values.shape)
    tiles = {
        write(f"{top}-{left}.tif", values[top : bottom + overlap, left : right + overlap], place, top, left): (
            top,
            left,
        )
        for top, bottom in pairwise(rows)
        for left, right in pairwise(cols)
        if (top, left) != (rows[1], cols[2])
    }
    write("whole.tif", merge(list(tiles), nodata=np.nan)[0][0], place)
    run(f"whole.tif {options} -o want.tif")
    names = list(random.permutation(list(tiles)))
    lines = run(f"{' '.join(names)} {options} --json -o out/").splitlines()
    for name, line in zip(names, map(json.loads, lines), strict=True):
        (top, left), got = tiles[name], read(f"out/{name}")
        want = read("want.tif")[top : top + got.shape[0], left : left + got.shape[1]]
        np.testing.assert_allclose(got, want, rtol=0, atol=0.05)
        assert line["file"] == name
        assert line["max"] == pytest.approx(np.nanmax(got), rel=1e-6)


def test_tiles_agree_with_scipy_unless_they_are_apart():
    values = np.nan_to_num(ground(np.random.default_rng(0)), nan=50)
    write("west.tif", values[:, :30]), write("east.tif", values[:, 30:], col=30), write("again.tif", values[:, :30] + 9)
    run("west.tif east.tif --sigma 4m -o out/")
    np.testing.assert_allclose(read("out/east.tif"), gaussian_filter(values, 2)[:, 30:], 1e-5)
    for inputs in ("west.tif east.tif --apart", "west.tif again.tif"):
        run(f"{inputs} --sigma 4m -o out/")
        np.testing.assert_allclose(read("out/west.tif"), gaussian_filter(values[:, :30], 2), 1e-5)
    assert "same ground" in run("west.tif east.tif again.tif -o out/", status=2)
    assert "cannot be replaced" in run("west.tif east.tif -o ./ --force", status=2)


def test_tiles_of_other_days_are_other_mosaics():
    values = np.random.default_rng(0).uniform(0, 9, (2, 1, 12, 20))
    for day, own in enumerate(values):
        coordinates = {"time": [np.datetime64("2020-01-01") + day], "lat": np.arange(12.0), "lon": np.arange(20.0)}
        for left in (0, 10):
            xr.DataArray(own, coordinates, name="v")[..., left : left + 10].to_netcdf(f"{day}-{left}.nc")
    run("0-0.nc 1-0.nc 0-10.nc 1-10.nc --sigma 2 -o out/")
    np.testing.assert_allclose(xr.load_dataarray("out/1-10.nc")[0], gaussian_filter(values[1, 0], 2)[:, 10:], 1e-5)


@pytest.mark.parametrize("options", ["--sigma 700km", "--sigma x=2,y=2,time=1", "--stencil laplace --until 0.5"])
@pytest.mark.parametrize("window", [(2, 0, 9, 7), (10, 30, 8, 7)])
def test_a_window_of_a_globe_reads_across_the_seam(options, window):
    values = np.random.default_rng(0).uniform(0, 9, (3, 18, 36))[..., np.arange(37) % 36]
    coordinates = {"time": np.arange(3), "lat": np.arange(-85.0, 90, 10), "lon": np.arange(0.0, 361, 10)}
    xr.DataArray(values, coordinates, name="v").to_netcdf("in.nc")
    run(f"in.nc --slice all {options} --boundary x=wrap -o whole.npy")
    run(f"in.nc --slice all {options} --boundary x=wrap --window {','.join(map(str, window))} --check -o part.npy")
    row, col, rows, cols = window
    np.testing.assert_allclose(
        np.load("part.npy"), np.load("whole.npy")[:, row : row + rows, col : col + cols], atol=5e-3
    )


def test_a_collar_of_missing_cells_takes_the_neighbours():
    values = np.nan_to_num(ground(np.random.default_rng(0)), nan=50)
    west, east = values[:, :30].copy(), values[:, 24:].copy()
    west[:, 27:], east[:, :3] = np.nan, np.nan
    run(f"{write('west.tif', west)} {write('east.tif', east, col=24)} --sigma 4m -o out/")
    np.testing.assert_allclose(read("out/east.tif"), gaussian_filter(values, 2)[:, 24:], 1e-5)
    with open("broken.tif", "wb") as file:
        file.write(b"II*\0")
    assert "broken.tif" in run("west.tif east.tif broken.tif -o other/", status=2)


def test_tiles_meet_at_the_date_line():
    values, place = ground(np.random.default_rng(0), 9, 20), ("EPSG:4326", Affine(1, 0, -180, 0, -1, 10))
    run(f"{write('a.tif', values[:, :10], place, col=350)} {write('b.tif', values[:, 10:], place)} --sigma 1 -o out/")
    np.testing.assert_allclose(read("out/b.tif"), gaussian_filter(values, 1)[:, 10:], 1e-5)


@pytest.mark.parametrize("options", ["--sigma 300km", "--sigma 2"])
@pytest.mark.parametrize("window", [(40, 0, 9, 7), (2, 100, 5, 7), (60, 170, 9, 11)])
def test_a_window_takes_what_only_the_repeated_meridian_has(options, window):
    values = np.random.default_rng(0).uniform(0, 9, (90, 181))
    values[:, 0] = np.nan
    xr.DataArray(values, {"lat": np.arange(-89.0, 90, 2), "lon": np.arange(0.0, 361, 2)}, name="v").to_netcdf("in.nc")
    run(f"in.nc {options} -o whole.npy")
    run(f"in.nc {options} --window {','.join(map(str, window))} -o part.npy")
    row, col, rows, cols = window
    want = np.load("whole.npy")[row : row + rows, col : col + cols]
    np.testing.assert_allclose(np.load("part.npy"), want, atol=5e-3)


def test_a_section_that_is_cut_at_greenwich():
    values, lon = np.random.default_rng(0).uniform(0, 9, (4, 91)), np.r_[0:31.0, 300:360]
    coordinates = {"time": np.arange(4), "lon": ("lon", lon, {"units": "degrees_east"})}
    xr.DataArray(values, coordinates, ("time", "lon"), "v").to_netcdf("in.nc")
    want = np.roll(gaussian_filter(np.roll(values, -31, 1), (0, 2)), 31, 1)
    for width in ("2", "2deg"):
        run(f"in.nc --sigma lon={width} -o out.npy")
        np.testing.assert_allclose(np.load("out.npy"), want, atol=5e-3)


def test_a_narrow_last_tile_in_another_format():
    values = np.nan_to_num(ground(np.random.default_rng(0)), nan=50)
    rasterio.shutil.copy(write("east.tif", values[:, 44:], col=44), "east.asc", driver="AAIGrid")
    run(f"{write('west.tif', values[:, :49])} east.asc --sigma 4m -o out/")
    np.testing.assert_allclose(read("out/west.tif"), gaussian_filter(values, 2)[:, :49], 1e-5)
