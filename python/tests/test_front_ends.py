"""One table of requests, through the command, NumPy, xarray and dask. The Rust library's tests take the same table."""

import inspect
import subprocess
import sys
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from smooth_tui import _core, smooth

TABLE = (Path(__file__).parents[2] / "tests/requests.txt").read_text().splitlines()
ON_A_GLOBE = [
    "--sigma 400km",
    "--sigma x=400km,y=400km,time=3d",
    "--stencil diffusion --fwhm lon=900km,lat=900km,time=1",
    "--sigma lat=1 --mask-field sea",
    "--sigma 1",
    "--sigma 400km --background 900km --coarsen lon=4,lat=7",
    "--sigma 1 --weights-field sea --inpaint 400",
    "--sigma x=400km,y=400km,time=3d --result gradient --coarsen 2",
    "--iterations 0 --inpaint all --result laplacian",
]


def keywords(request, arrays=()):
    def value(text):
        if "=" in text:
            return {name: value(own) for name, own in (pair.split("=") for pair in text.split(","))}
        return int(text) if text.isdigit() else float(text) if text.replace(".", "").isdigit() else text

    words = request.replace("-field", "").split()
    pairs = zip(words[::2], words[1::2], strict=True)
    return {flag[2:]: arrays[text] if text in arrays else value(text) for flag, text in pairs}


def run(folder, arguments):
    command = [sys.executable, "-m", "smooth_tui", "run", "--slice", "all", *arguments.split()]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr


def test_every_option_is_a_keyword_and_is_in_the_table():
    assert set(_core.OPTIONS) <= set(inspect.signature(smooth).parameters)
    # A beam needs a sky, which `test_beyond.py` has.
    assert set(_core.OPTIONS) - {"beam"} <= {name for request in TABLE for name in keywords(request)}


@pytest.mark.filterwarnings("ignore:the cells have no size")
@pytest.mark.parametrize("line", TABLE)
def test_arrays_give_what_the_command_does(line, tmp_path):
    index = np.arange(6 * 20 * 30).reshape(6, 20, 30)
    values = np.where(index % 37 < 3, np.nan, index**2 % 23).astype("f4")
    arrays = {"mask.npy": index[0] % 11 != 0, "weights.npy": index[0] % 7}
    for name, array in {"a.npy": values, **arrays}.items():
        np.save(tmp_path / name, array)
    run(tmp_path, f"a.npy {line} -o b.npy")
    for data in [values, xr.DataArray(values), da.from_array(values, (2, 9, 11))]:
        found = np.asarray(smooth(data, **keywords(line, arrays)))
        np.testing.assert_allclose(found, np.load(tmp_path / "b.npy"), rtol=0, atol=1e-4)


@pytest.mark.parametrize("line", ON_A_GLOBE)
@pytest.mark.parametrize("order", [("time", "lat", "lon"), ("time", "lon", "lat")])
def test_a_file_and_the_dataset_opened_from_it_agree(line, order, sst, tmp_path):
    sea = (sst.lat + 0 * sst.lon < 40).astype("i1")
    xr.Dataset({"sst": sst, "sea": sea}).transpose(*order).to_netcdf(tmp_path / "a.nc")
    said = run(tmp_path, f"a.nc --field sst {line} -o b.nc")
    for chunks in [None, {"time": 3, "lat": 25, "lon": 50}]:
        with xr.open_dataset(tmp_path / "a.nc", chunks=chunks) as data, xr.open_dataset(tmp_path / "b.nc") as wanted:
            with warnings.catch_warnings(record=True) as notices:
                warnings.simplefilter("always")
                found = smooth(data, **keywords(line)).sst.compute()
            spread = float(wanted.sst.max() - wanted.sst.min())
            xr.testing.assert_allclose(found, wanted.sst, rtol=0, atol=3e-4 * spread)
            assert found.attrs == wanted.sst.attrs
            assert bool(notices) == ("slowed" in said)


@pytest.mark.parametrize("blocks", ["4", "x=2,y=7", "lat=3"])
def test_a_quantity_beside_the_maps_follows_their_blocks(blocks, sst, tmp_path):
    data = xr.Dataset({"sst": sst, "zonal": sst.mean("lon")})
    data.to_netcdf(tmp_path / "a.nc")
    line = f"--sigma time=1 --coarsen {blocks}"
    run(tmp_path, f"a.nc --field all {line} -o b.nc")
    wanted = data.zonal.copy(data=ndimage.gaussian_filter1d(data.zonal, 1, 0)).coarsen(
        lat=int(blocks[-1]), boundary="pad"
    )
    for found in [xr.load_dataset(tmp_path / "b.nc"), smooth(data, **keywords(line))]:
        xr.testing.assert_allclose(found.zonal, wanted.mean())


def test_a_series_has_no_second_axis(sst, tmp_path):
    series = sst.isel(lat=30, lon=30, drop=True).fillna(1)
    series.to_netcdf(tmp_path / "a.nc")
    np.save(tmp_path / "a.npy", series.values)
    wanted = ndimage.gaussian_filter1d(series.values, 1, mode="constant")
    for arguments in ["a.npy --sigma 1", "a.nc --field sst --sigma 2d", "a.nc --field sst --sigma time=2d"]:
        run(tmp_path, f"{arguments} --boundary zero -o b.npy")
        np.testing.assert_allclose(np.load(tmp_path / "b.npy")[0], wanted, rtol=1e-5)
    np.testing.assert_allclose(smooth(series, "2d", boundary="zero"), wanted, rtol=1e-5)


def test_a_mask_and_a_residual_reach_every_map_of_a_dataset(sst):
    depth = xr.ones_like(sst.isel(time=0, drop=True))
    data = xr.Dataset({"sst": sst, "depth": depth, "mean": sst.mean(["lat", "lon"]), "sea": depth.lat + 0 * depth < 40})
    found = smooth(data, {"time": 1}, mask="sea", result="removed")
    np.testing.assert_array_equal(found.depth, (0 * depth).where(data.sea))
    assert found["mean"].notnull().all() and found.sea.equals(data.sea)


def test_a_number_may_be_an_xarray_scalar_and_nodata_is_masked():
    found = smooth(np.ma.array([[1, 2, -999.0]]), 1, nodata=xr.DataArray(-999), until=xr.DataArray(9.0))
    assert found.mask.tolist() == [[False, False, True]]


@pytest.mark.parametrize(
    "change",
    [
        lambda weights: weights,
        lambda weights: weights.isel(time=[5, 3, 2, 0, 1]),
        lambda weights: weights.assign_coords(lon=weights.lon.copy(data=weights.lon + 1e-3)),
        lambda weights: weights.rename(lat="latitude", lon="longitude").isel(latitude=slice(None, None, -1)),
    ],
)
def test_weights_are_matched_as_a_files_are(change, sst, tmp_path):
    days, weights = sst[1:4], sst.copy(data=np.random.default_rng(1).uniform(0, 1, sst.shape).astype("f4"))
    days.to_netcdf(tmp_path / "a.nc")
    change(weights).to_netcdf(tmp_path / "w.nc")
    run(tmp_path, "a.nc --sigma 2 --weights w.nc -o b.npy")
    wanted = smooth(days, 2, weights=weights.values[1:4])
    np.testing.assert_allclose(np.load(tmp_path / "b.npy"), wanted, rtol=1e-6)
    np.testing.assert_array_equal(smooth(days, 2, weights=change(weights)), wanted)
    with pytest.raises(ValueError, match="other coordinates"):
        smooth(days, 2, weights=weights.assign_coords(lon=weights.lon + 2))
