import itertools
import subprocess
import sys

import exact
import numpy as np
import pytest
import xarray as xr
from exact import assert_close

from smooth_tui import smooth

SEAMLESS = {"lon": "wrap"}


@pytest.mark.parametrize("order", list(itertools.permutations(["time", "lat", "lon"])))
def test_the_map_is_found_in_any_order_and_the_labels_are_kept(sst, order):
    given = sst.transpose(*order)
    found = smooth(given, 1.5, boundary=SEAMLESS)
    xr.testing.assert_identical(found.isnull(), given.isnull())
    assert (found.attrs, found.name) == ({"units": "K"}, "sst")
    expected = exact.gaussian(sst, (0, 1.5, 1.5), ["reflect", "reflect", "wrap"])
    assert_close(found.transpose(*sst.dims), expected, sst)


def test_a_length_is_a_great_circle_distance(sst, device):
    expected = exact.great_circle(sst[2], 500)
    assert_close(smooth(sst, "500km", device=device)[2], expected, sst, 1e-3)
    assert_close(smooth(sst.transpose("lon", "time", "lat"), "500km", device=device)[:, 2].T, expected, sst, 1e-3)


def test_unequal_lengths_are_the_local_widths():
    lat, lon = np.arange(40, 80.01, 0.25), np.arange(0, 90.01, 0.25)
    point = xr.DataArray(np.zeros((lat.size, lon.size)), {"lat": lat, "lon": lon})
    point.loc[60, 45] = 1
    found = smooth(point, {"lon": "150km", "lat": "60km"})
    degree = np.radians(exact.RADIUS_KM)
    along, across = found.sel(lat=60), found.sel(lon=45)
    assert np.sqrt(np.average((lon - 45) ** 2, weights=along)) * degree / 2 == pytest.approx(150, rel=5e-3)
    assert np.sqrt(np.average((lat - 60) ** 2, weights=across)) * degree == pytest.approx(60, rel=5e-3)


def test_a_repeated_meridian_counts_once(sst):
    closed = xr.concat([sst, sst.isel(lon=[0]).assign_coords(lon=[361.5])], "lon")
    for sigma, boundary in [("500km", None), (2, SEAMLESS)]:
        found = smooth(closed, sigma, boundary=boundary)
        assert_close(found[..., :-1], smooth(sst, sigma, boundary=boundary), sst)
        assert_close(found[..., -1], found[..., 0], sst, 0)
        assert_close(smooth(closed.T, sigma, boundary=boundary).T, found, sst, 0)


def test_diffusion_takes_uneven_cells(device):
    random = np.random.default_rng(0)
    x, y = np.cumsum(random.uniform(1, 3, 17)), np.cumsum(random.uniform(1, 3, 14))
    values = 10 + random.standard_normal((14, 17))
    values[3:, 8] = np.nan
    field = xr.DataArray(values, {"y": ("y", y, {"units": "km"}), "x": ("x", x, {"units": "km"})})
    found = smooth(field, "4km", stencil="diffusion", device=device)
    assert_close(found, exact.diffusion(values, x, y, 4), values, 1e-4)


def test_a_curvilinear_grid_is_found_by_its_positions(sst, tmp_path):
    j, i = np.mgrid[:30, :40]
    positions = {
        "nav_lon": (("nj", "ni"), 10 + 0.5 * i + 0.1 * j, {"units": "degrees_east"}),
        "nav_lat": (("nj", "ni"), 30 + 0.4 * j - 0.1 * i, {"units": "degrees_north"}),
    }
    field = xr.DataArray(np.moveaxis(sst.values[:, :30, :40], 0, -1), positions, ("nj", "ni", "t"), "sst")
    with pytest.raises(ValueError, match="diffusion"):
        smooth(field, "100km")
    field.to_netcdf(tmp_path / "in.nc")
    options = "run in.nc --slice all --sigma 100km --stencil diffusion -o out.nc"
    subprocess.run([sys.executable, "-m", "smooth_tui", *options.split()], cwd=tmp_path, check=True)
    found = smooth(field, "100km", stencil="diffusion")
    assert_close(found, xr.load_dataarray(tmp_path / "out.nc"), field)
    assert_close(smooth(field.reset_coords(), "100km", stencil="diffusion").sst, found, field)
    assert float(found.std()) < float(field.std())
    assert_close(found[..., 1], smooth(field[..., 1], "100km", stencil="diffusion"), field)


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_a_named_dimension_takes_its_own_units(sst, calendar):
    sst = sst.convert_calendar(calendar)
    for sigma in [{"time": "3d"}, {"time": "72h"}, {"time": 1.5}, {"z": 1.5, "x": 0}, (1.5, 0, 0)]:
        assert_close(smooth(sst, sigma), exact.gaussian(sst, (1.5, 0, 0)), sst)
    with pytest.warns(UserWarning, match="not evenly spaced"):
        smooth(sst[[0, 1, 3]], {"time": 1})


def test_a_series_and_a_section_take_units_too(sst):
    series, section = sst[:, 30, 0].fillna(0), sst.mean("lon")
    for width in ["3d", np.timedelta64(3, "D")]:
        assert_close(smooth(series, {"time": width}), exact.gaussian(series, 1.5), series)
    assert_close(smooth(section, {"time": "3d", "lat": "6deg"}), exact.gaussian(section, (1.5, 2)), sst)
    quick = series.assign_coords(time=np.datetime64("2024-01-01", "ns") + np.arange(6) * np.timedelta64(1, "ms"))
    assert_close(smooth(quick, "2ms"), exact.gaussian(series, 2), series)


def test_odd_attributes_do_no_harm(sst):
    odd = {"step": np.timedelta64(1, "D"), "name": "caf\udce9", "ragged": [1, [2]], "missing_value": "n/a", 3: None}
    found = smooth(sst.assign_attrs(odd, _FillValue=-9.0), {"time": 1})
    assert found.attrs["missing_value"] == "n/a"
    assert_close(found.where(found != -9), exact.gaussian(sst, (1, 0, 0)), sst)


def test_out_gets_no_marker_that_it_does_not_declare(sst):
    found = smooth(sst.fillna(-999).assign_attrs(_FillValue=-999), {"time": 1}, out=xr.zeros_like(sst))
    assert_close(found, exact.gaussian(sst, (1, 0, 0)), sst)


def test_a_raster_that_was_not_decoded_keeps_its_nodata():
    heights = np.random.default_rng(0).integers(100, 200, (1, 20, 30)).astype("i2")
    heights[0, 5:9, 5:9] = -32768
    crs = {"grid_mapping_name": "transverse_mercator", "crs_wkt": "EPSG:32633"}
    coordinates = {"y": 5e6 - 30 * np.arange(20), "x": 4e5 + 30 * np.arange(30), "spatial_ref": ((), 0, crs)}
    raster = xr.DataArray(heights, coordinates, ("band", "y", "x"), attrs={"_FillValue": np.int16(-32768)})
    start = np.where(heights < 0, np.nan, heights)
    assert_close(smooth(raster, "60m"), np.nan_to_num(exact.gaussian(start, (0, 2, 2)), nan=-32768), start, 1e-4)


def test_a_packed_input_is_not_saved_packed(sst, tmp_path):
    sst.to_netcdf(tmp_path / "in.nc", encoding={"sst": {"dtype": "i2", "_FillValue": -1}})
    found = smooth(xr.load_dataarray(tmp_path / "in.nc"), "500km")
    found.to_netcdf(tmp_path / "out.nc")
    xr.testing.assert_equal(xr.load_dataarray(tmp_path / "out.nc"), found)


def test_a_dataset_has_its_maps_smoothed_and_the_rest_kept(sst):
    rest = {
        "flag": sst.isnull().astype("i1").assign_attrs(flag_values=[0, 1]),
        "time_bnds": (("time", "nv"), np.arange(12.0).reshape(6, 2) ** 2),
        "index": sst.mean(["lat", "lon"]),
        "zonal": sst.mean("lon"),
        "source": "a model",
    }
    dataset = xr.Dataset({"sst": sst, "depth": sst[0].drop_vars("time").T, **rest}, attrs={"title": "sea"})
    with pytest.warns(UserWarning, match="kept as they are: zonal$"):
        found = smooth(dataset, "500km")
    xr.testing.assert_identical(found.drop_vars(["sst", "depth"]), dataset.drop_vars(["sst", "depth"]))
    assert list(found) == list(dataset)
    assert_close(found.depth.T, exact.great_circle(sst[0], 500), sst, 1e-3)
    in_time = smooth(dataset, {"z": 1})
    xr.testing.assert_identical(*(both[["depth", "flag", "time_bnds"]] for both in (in_time, dataset)))
    assert_close(in_time["index"], exact.gaussian(dataset["index"], 1), sst)
    assert_close(in_time.sst, exact.gaussian(sst, (1, 0, 0)), sst)
    with pytest.raises(ValueError, match="'level', which is no axis"):
        smooth(dataset, {"level": 1})


def test_out_may_be_the_dataarray_itself(sst):
    expected = exact.gaussian(sst, (1, 0, 0))
    assert smooth(sst, {"time": 1}, out=sst) is sst
    assert_close(sst, expected, expected)


def test_a_notice_is_a_warning_from_the_callers_line(sst):
    with pytest.warns(UserWarning, match="central latitude") as caught:
        smooth(sst, "500km", radius=3)
    assert [warning.filename for warning in caught] == [__file__]
