"""Widths with a unit along axes that are not evenly spaced, against plain sums over every pair of slices."""

import re
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from astropy.io import fits
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from smooth_tui import smooth

DAYS = np.array([0.0, 1, 2, 4, 5, 6, 7, 11, 12, 30, 31, 33, 34, 35, 36, 37, 40, 41, 42, 43, 44, 47, 48, 50])
LEVELS = np.array([1000.0, 975, 950, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 70, 50])
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
EARTH_KM = 6371.0088


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments):
    done = subprocess.run(
        [sys.executable, "-m", "smooth_tui", "run", *arguments.split()], check=False, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def weights(centres, sigma, boundary="reflect", extents=None, reach=None):
    """A row for each slice. The last column is for what lies beyond a zero edge; a held slice has no weights."""
    x, n = centres * np.sign(centres[1] - centres[0]), len(centres)
    extents, own = np.ones(n) if extents is None else extents, np.arange(n)
    before, after, far = x[1] - x[0], x[-1] - x[-2], np.arange(1, 200)
    low, high = (x[0], x[-1]) if boundary == "mirror" else (x[0] - before / 2, x[-1] + after / 2)
    if boundary == "wrap":
        copies = [(x + turn * (high - low), own) for turn in range(-9, 10)]
    elif boundary in ("reflect", "mirror"):
        images = own[1:-1] if boundary == "mirror" else own
        pair = [(x, own), (2 * high - x[images], images)]
        copies = [(places + 2 * turn * (high - low), sources) for turn in range(-9, 10) for places, sources in pair]
    else:
        copies = [(x, own), (x[0] - far * before, 0 * far), (x[-1] + far * after, 0 * far + n - 1)]
    places, sources = (np.concatenate(part) for part in zip(*copies, strict=True))
    distance = abs(places - x[:, None])
    is_seen = distance <= (4 * sigma if reach is None else reach) + np.diff(x).min() / 2 + 1e-9
    each = np.exp(-0.5 * (distance / sigma) ** 2) * extents[sources] * is_seen
    each /= each.sum(1, keepdims=True)
    if boundary == "fixed":
        each[is_seen[:, n:].any(1)] = 0
    if boundary == "zero":
        sources[n:] = n
    return each @ np.eye(n + 1)[sources]


def along(matrix, values, axis=0, missing="normalize", on_map=lambda maps: maps):
    values = np.moveaxis(np.asarray(values, "f8"), axis, 0)
    is_valid = np.isfinite(values)
    beyond = matrix[:, -1].reshape(-1, *[1] * (values.ndim - 1))
    sums = np.tensordot(matrix[:, :-1], on_map(np.where(is_valid, values, 0)), 1)
    covers = np.tensordot(matrix[:, :-1], on_map(1.0 * is_valid), 1) + beyond
    with np.errstate(invalid="ignore"):
        new = sums + values * (1 - covers) if missing == "conserve" else sums / covers
    return np.moveaxis(np.where((covers > 0) & (is_valid | (missing == "fill")), new, values), 0, axis)


def noise(*shape, holes=0.0):
    random = np.random.default_rng(1)
    return np.where(random.random(shape) < holes, np.nan, random.random(shape)).astype("f4")


def dates(days):
    return np.datetime64("2021-01-01", "s") + (86400 * days).astype("m8[s]")


def stack(days=DAYS, holes=0.0):
    return xr.DataArray(noise(len(days), 5, 7, holes=holes), {"time": dates(days)}, ("time", "y", "x"), "v")


def assert_near(found, wanted, tolerance=1e-5):
    np.testing.assert_allclose(np.asarray(found), wanted, rtol=0, atol=tolerance)


@pytest.mark.filterwarnings("ignore:.*nothing changes")
@pytest.mark.parametrize("boundary", ["reflect", "mirror", "wrap", "nearest", "zero", "fixed"])
@pytest.mark.parametrize("missing", [None, "normalize", "conserve", "fill"])
def test_every_boundary_and_rule_along_any_axis(boundary, missing, device):
    data = stack(holes=0.4 if missing else 0)
    options = {"boundary": {"time": boundary}, "missing": missing, "iterations": 2, "device": device}
    for sigma in [0.9, 20]:
        matrix = weights(DAYS, sigma, boundary)
        wanted = along(matrix, along(matrix, data, missing=missing), missing=missing)
        for part in [np.s_[:], np.s_[:, 0], np.s_[:, 0, 0]]:
            assert_near(smooth(data[part], {"time": f"{sigma}d"}, **options), wanted[part])
        assert_near(smooth(data[:, 0].T, {"time": f"{sigma}d"}, **options).T, wanted[:, 0])


@pytest.mark.parametrize("missing", ["normalize", "conserve", "fill"])
def test_a_flat_map_and_uneven_days_divide_once(missing, device):
    data = stack(holes=0.5)
    found = smooth(data, {"x": 1, "y": 0.6, "time": "36h"}, missing=missing, device=device)
    assert_near(found, along(weights(DAYS, 1.5), data, 0, missing, lambda maps: gaussian_filter(maps, (0, 0.6, 1))))


def test_diffusion_and_uneven_days_follow_each_other(device):
    data = stack(holes=0.2)
    found = smooth(data, {"x": 1, "y": 1, "time": "2d"}, stencil="diffusion", device=device)
    assert_near(found, along(weights(DAYS, 2), smooth(data, 1, stencil="diffusion")))


def test_an_absent_day_is_a_day_of_missing_cells():
    whole = stack(np.arange(30.0))
    kept = np.setdiff1d(np.arange(30), [12, 13, 17])
    assert_near(smooth(whole[kept], {"time": "2.4d"}), smooth(whole[kept].reindex_like(whole), {"time": "2.4d"})[kept])


def test_pressure_levels_beside_an_even_axis_in_either_direction(device):
    coordinates = {"time": dates(np.arange(6.0)), "p": ("p", 100 * LEVELS, {"units": "Pa"})}
    data = xr.DataArray(noise(6, 16, 3, 5), coordinates, ("time", "p", "y", "x"))
    wanted = along(weights(LEVELS, 60), gaussian_filter1d(data.values, 1, 0), 1)
    for order in [slice(None), slice(None, None, -1)]:
        assert_near(smooth(data[:, order], {"time": "1d", "p": "60hPa"}, device=device), wanted[:, order])
        assert_near(smooth(data[:, order, 0, 0], {"time": "1d", "p": "60hPa"}, device=device), wanted[:, order, 0, 0])


def test_a_section_in_metres_with_uneven_depths():
    depths = LEVELS[::-1]
    coordinates = {"depth": ("depth", depths, {"units": "m"}), "along": ("along", 50.0 * np.arange(9), {"units": "m"})}
    data = xr.DataArray(noise(16, 9), coordinates, name="v")
    data.to_netcdf("in.nc")
    run("in.nc --sigma depth=40m,along=0.1km --check -o out.npy")
    wanted = along(weights(depths, 40), gaussian_filter1d(data.values, 2, 1))
    assert_near(np.load("out.npy"), wanted)
    run("in.nc --sigma depth=40m,along=0.1km --window 6,2,5,4 -o part.npy")
    assert_near(np.load("part.npy"), wanted[6:11, 2:6])
    assert_near(smooth(data, {"depth": "40m", "along": "0.1km"}), wanted)


def test_a_radius_is_a_distance_or_a_count_and_fwhm_is_a_width():
    data = stack()
    assert_near(smooth(data, {"time": "5d"}, radius={"time": "3d"}), along(weights(DAYS, 5, reach=3), data))
    assert_near(smooth(data, fwhm={"time": "4.70964d"}), along(weights(DAYS, 2), data))
    three = np.exp(-0.5 * (np.array([4, 0, 1]) / 5) ** 2)
    found = smooth(data, {"time": "5d"}, radius={"time": 1})
    assert_near(found[7], np.average(data[6:9], 0, three))


@pytest.mark.parametrize("options", [{}, {"decode_times": False}, {"decode_coords": "all"}, {"chunks": {"time": 5}}])
def test_bounds_weigh_each_slice_in_a_file_and_in_its_dataset(options):
    edges = np.r_[DAYS, 60]
    centres = (edges[1:] + edges[:-1]) / 2
    time = ("time", centres, {"units": "days since 2021-01-01", "bounds": "time_bnds"})
    bounds = (("time", "ends"), np.c_[edges[:-1], edges[1:]])
    xr.Dataset({"v": stack().variable, "time_bnds": bounds}, {"time": time}).to_netcdf("in.nc")
    wanted = along(weights(centres, 3, extents=np.diff(edges)), stack())
    run("in.nc --sigma time=3d -o out.npy")
    assert_near(np.load("out.npy"), wanted)
    with xr.open_dataset("in.nc", **options) as data:
        before = dict(data.time.encoding)
        found = smooth(data, {"time": "3d"})
        assert_near(found.v, wanted)
        assert found.time_bnds.equals(data.time_bnds)
        assert data.time.encoding.keys() == found.time.encoding.keys() == before.keys()


@pytest.mark.parametrize("boundary", ["reflect", "wrap", "fixed"])
def test_each_chunk_knows_where_it_lies(boundary):
    data, options = stack(np.r_[DAYS, 60 + 1.5 * DAYS], holes=0.2), {"boundary": boundary, "iterations": 2}
    for part, sigma in [(data, {"time": "0.5d"}), (data, {"time": "0.5d", "x": 0.4}), (data[:, 0], {"time": "0.5d"})]:
        assert_near(smooth(part.chunk(time=5, x=3), sigma, **options), smooth(part, sigma, **options))


def test_a_long_series_takes_its_weights_in_blocks(device):
    days = np.cumsum(np.random.default_rng(2).integers(1, 3, 6000)).astype("f8")
    series = xr.DataArray(noise(6000), {"time": dates(days)})
    inner = np.arange(600, 5400, 7)
    each = np.exp(-0.5 * ((days - days[inner, None]) / 150) ** 2) * (abs(days - days[inner, None]) <= 600)
    for data in [series, series.expand_dims(y=2, x=2, axis=(1, 2))]:
        found = smooth(data, {"time": "150d"}, device=device).values.reshape(6000, -1)[inner, 0]
        assert_near(found, each @ series.values / each.sum(1))


@pytest.mark.parametrize("cadence", ["monthly", "daily"])
def test_a_year_of_maps_takes_kilometres_and_days_in_one_run(cadence, device):
    months = np.arange("2021-01", "2022-01", dtype="M8[M]").astype("M8[D]") - np.datetime64("2021-01-01")
    days = 1.0 * (months.astype(int) if cadence == "monthly" else np.setdiff1d(range(365), [40, *range(200, 230)]))
    lat, lon = np.arange(-88.0, 90, 2)[-12:], np.arange(0.0, 360, 10)
    values = noise(len(days), len(lat), len(lon), holes=0.3)
    coordinates = {"time": dates(days), "lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}
    xr.DataArray(values, coordinates, name="v").to_netcdf("in.nc")
    summary = run(f"in.nc --sigma x=300km,y=300km,time=60d --check --device {device} -o out.npy")
    assert "(time 60d)" in summary
    assert "evenly" not in summary

    north, east = (np.radians(part).ravel() for part in np.meshgrid(lat, lon, indexing="ij"))
    cosine = np.outer(np.sin(north), np.sin(north)) + np.outer(np.cos(north), np.cos(north)) * np.cos(
        east[:, None] - east
    )
    on_sphere = np.exp(-0.5 * (EARTH_KM * np.arccos(cosine.clip(-1, 1)) / 300) ** 2) * np.cos(north)
    on_sphere /= on_sphere.sum(1, keepdims=True)
    wanted = along(
        weights(days, 60, reach=np.inf), values.reshape(len(days), -1), on_map=lambda maps: maps @ on_sphere.T
    )
    # The southern rows see their own reflection.
    assert_near(np.load("out.npy")[:, 5:], wanted.reshape(values.shape)[:, 5:], 1e-3)


@pytest.mark.parametrize(
    ("calendar", "year"),
    [("standard", 365.2425), ("julian", 365.25), ("noleap", 365), ("all_leap", 366), ("360_day", 360)],
)
def test_months_and_years_are_the_calendars_mean_ones(calendar, year):
    data = stack().assign_coords(time=("time", 30 * DAYS, {"units": "days since 2000-01-01", "calendar": calendar}))
    data.to_netcdf("in.nc")
    wanted = along(weights(30 * DAYS, year / 12), data)
    run("in.nc --sigma time=1month -o out.npy")
    assert_near(np.load("out.npy"), wanted, 1e-6)
    decoded = xr.load_dataarray("in.nc")
    for width in ["1month", f"{1 / 12}year", np.timedelta64(1, "M")]:
        assert_near(smooth(decoded, {"time": width}), wanted, 1e-6)


def test_days_along_an_axis_of_months():
    data = stack().assign_coords(time=("time", np.arange(24), {"units": "months since 2000-01", "calendar": "360_day"}))
    assert_near(smooth(data, {"time": "60d"}), gaussian_filter1d(data.values, 2, 0))


@pytest.mark.parametrize(
    ("cards", "width"),
    [
        ({"CTYPE3": "FREQ", "CDELT3": -1e4, "RESTFRQ": 2.99792458e9}, "2km/s"),
        ({"CTYPE3": "FREQ-LSR", "CDELT3": 0.01, "CUNIT3": "MHz", "RESTFREQ": 2.99792458e9}, "2000m/s"),
        ({"CTYPE3": "WAVE", "CDELT3": 0.5, "CUNIT3": "Angstrom", "RESTWAV": 5e-7}, "59.9584916km/s"),
        ({"CTYPE3": "VRAD", "CDELT3": 1e3, "RESTFRQ": 2.99792458e9}, "20kHz"),
    ],
)
def test_a_velocity_goes_by_the_rest_frequency(cards, width):
    fits.writeto("in.fits", noise(20, 3, 4), fits.Header({"CRVAL3": 1.0, **cards}))
    run(f"in.fits --sigma z={width} -o out.npy")
    assert_near(np.load("out.npy"), gaussian_filter1d(noise(20, 3, 4), 2, 0))


def test_a_spectrum_and_a_position_velocity_diagram_take_a_velocity():
    spectral = {"CTYPE": "FREQ", "CDELT": 1e4, "CRVAL": 3e9}
    for shape, n, width in [((20,), 1, "2km/s"), ((20, 5), 2, "y=2km/s")]:
        cards = {"CTYPE1": "OFFSET", "CDELT1": 1.0, "CUNIT1": "arcsec"} if n == 2 else {}
        cards |= {"RESTFRQ": 2.99792458e9, **{f"{key}{n}": value for key, value in spectral.items()}}
        fits.writeto("in.fits", noise(*shape), fits.Header(cards), overwrite=True)
        run(f"in.fits --sigma {width} -o out.npy")
        assert_near(np.load("out.npy").reshape(shape), gaussian_filter1d(noise(*shape), 2, 0))


def test_noise_is_propagated_through_one_iteration():
    data = stack()
    found = smooth(data, {"time": "3d"}, quantity="variance")
    assert_near(found, np.tensordot(weights(DAYS, 3)[:, :-1] ** 2, data, 1))
    assert_near(smooth(data[:, 0], {"time": "3d"}, quantity="variance"), found[:, 0])
    across = gaussian_filter1d(np.eye(7), 1, 0) ** 2
    assert_near(smooth(data, {"time": "3d", "x": 1}, quantity="variance"), found.values @ across.T)
    with pytest.raises(ValueError, match="one iteration only"):
        smooth(data, {"time": "3d"}, quantity="variance", iterations=2)


def test_a_length_along_the_latitudes_of_a_section_is_an_arc(sst):
    data = xr.Dataset({"sst": sst, "zonal": sst.mean("lon")})
    data.to_netcdf("in.nc")
    run("in.nc --field all --sigma lat=900km,lon=900km -o out.nc")
    wanted = gaussian_filter1d(data.zonal.values.astype("f8"), np.degrees(900 / EARTH_KM) / 3, 1)
    for found in [xr.load_dataset("out.nc"), smooth(data, {"lat": "900km", "lon": "900km"})]:
        assert_near(found.zonal, wanted, 2e-4)


def test_what_has_no_meaning_is_refused_by_name():
    for data, options, cause in [
        (stack(np.array([0.0, 1, 1, 2])), {}, "time repeat, turn back or are missing at its slice 2"),
        (stack(np.array([0.0, 2, 1, 0])), {}, "at its slice 2"),
        (stack(), {"sigma": {"time": "1km"}}, "which km does not measure"),
        (stack(), {"sigma": {"time": 1}, "radius": {"time": "3d"}}, "its width needs a unit too"),
        (stack(), {"sigma": {"time": "1e6d"}}, "slices at most"),
        (stack(), {"missing": "fill", "radius": {"time": 3}}, "too small"),
        (stack(), {"preserve": 1}, "one map at a time"),
        (stack()[:, 0], {"stencil": "diffusion"}, "diffusion"),
    ]:
        with pytest.raises(ValueError, match=re.escape(cause)):
            smooth(data, **{"sigma": {"time": "1d"}, **options})
