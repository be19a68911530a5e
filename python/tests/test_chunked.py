import os

import dask
import dask.array as da
import distributed
import exact
import numpy as np
import pytest
import xarray as xr
from exact import assert_close
from scipy import ndimage

from smooth_tui import smooth


def refuse_to_compute(*_, **__):
    raise AssertionError("it did not stay lazy")


def lazily(data, *arguments, **options):
    with dask.config.set(scheduler=refuse_to_compute):
        result = smooth(data, *arguments, **options)
    assert result.chunks == data.chunks
    return result.compute()


@pytest.mark.parametrize("seed", range(30))
def test_any_chunks_give_scipys_answer(seed):
    random = np.random.default_rng(seed)
    values = 280 + ndimage.gaussian_filter(random.standard_normal((14, 60, 70)), 1).astype(["f4", "f8"][seed % 2])
    values[values > 280.15] = np.nan
    sigma = list(random.choice([0, 0.6, 1.5], 3))
    modes = list(random.choice(["reflect", "mirror", "nearest", "wrap"], 3))
    options = {"iterations": int(random.integers(1, 4)), "missing": ["normalize", "conserve", "fill"][seed % 3]}
    chunked = da.from_array(values, chunks=tuple(random.integers([2, 7, 7], [15, 40, 40])))
    assert_close(
        lazily(chunked, sigma, boundary=modes, **options), exact.gaussian(values, sigma, modes, **options), values
    )


@pytest.mark.parametrize("boundary", ["fixed", "zero", "wrap"])
def test_many_iterations_agree_across_chunks(boundary):
    values = np.random.default_rng(0).random((900, 40))
    values[300:450, 10:] = np.nan
    options = {"iterations": 200, "boundary": boundary}
    assert_close(lazily(da.from_array(values, (200, 15)), **options), smooth(values, **options), values, 4e-5)


@pytest.mark.filterwarnings("ignore:near a pole")
@pytest.mark.parametrize("order", [("time", "lat", "lon"), ("lon", "time", "lat")])
@pytest.mark.parametrize(("stencil", "tolerance"), [("gaussian", 1e-3), ("diffusion", 1e-4)])
def test_a_globe_may_be_cut_anywhere(sst, order, stencil, tolerance):
    sst = sst.transpose(*order)
    found = lazily(sst.chunk(time=4, lat=13, lon=50), "350km", stencil=stencil)
    assert_close(found, smooth(sst, "350km", stencil=stencil), sst, tolerance)


def test_a_dataset_and_masked_chunks_stay_lazy(sst):
    found = lazily(sst.to_dataset().chunk(time=1, lat=20), {"time": "2d", "lat": 1})
    assert_close(found.sst, exact.gaussian(sst, (1, 1, 0)), sst)
    masked = lazily(da.from_array(np.ma.masked_invalid(sst.values), (3, 20, 50), asarray=False), 1)
    assert (masked.mask == sst.isnull()).all()
    assert_close(masked.filled(np.nan), exact.gaussian(sst, (0, 1, 1)), sst)


def test_a_mistake_is_named_before_anything_is_computed(sst):
    with pytest.raises(ValueError, match="does not measure"):
        smooth(sst.chunk(time=1), {"time": "1km"})
    rows = da.ones((6, 6), chunks=3)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        smooth(rows[rows[:, 0] > 0], 1)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_cluster_smooths_more_than_its_memory_from_zarr_to_zarr(tmp_path):
    shape, memory, periods = (400, 720, 1440), 700e6, (20, 45, 60)
    assert 4 * np.prod(shape) > 2 * memory
    axes = zip(shape, periods, (20, 180, 360), strict=True)
    t, y, x = (da.cos(2 * np.pi / period * da.arange(size, chunks=chunk)).astype("f4") for size, period, chunk in axes)
    waves = xr.DataArray(t[:, None, None] * y[:, None] * x, dims=("time", "y", "x"), name="waves")
    sigma = {"time": 1, "y": 2, "x": 2}
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory, dashboard_address=None)
    with cluster, distributed.Client(cluster) as client:
        workers = client.run(os.getpid)
        waves.to_zarr(tmp_path / "in.zarr", encoding={"waves": {"compressors": None}})
        found = smooth(xr.open_zarr(tmp_path / "in.zarr"), sigma, boundary=dict.fromkeys(sigma, "wrap"))
        found.to_zarr(tmp_path / "out.zarr")
        # A wave keeps its shape, and loses what SciPy takes from one period of it.
        crests = (np.cos(2 * np.pi / period * np.arange(period)) for period in periods)
        gain = np.prod(
            [ndimage.gaussian_filter(*pair, mode="wrap")[0] for pair in zip(crests, sigma.values(), strict=True)]
        )
        error = abs(xr.open_zarr(tmp_path / "out.zarr").waves - np.float32(gain) * waves).max(skipna=False)
        assert float(error) < 1e-5
        assert client.run(os.getpid) == workers, "a worker ran out of memory"
