"""Derivatives, backgrounds, voids, blocks, weights and beams, each beside an answer from elsewhere."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
import rioxarray
import xarray as xr
from astropy import units, wcs
from astropy.io import fits
from rasterio import Affine
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from smooth_tui import smooth

FWHM = np.sqrt(8 * np.log(2))
KINDS = {
    "array": lambda cells: cells,
    "masked": np.ma.masked_invalid,
    "dask": lambda cells: da.from_array(cells, (1, 23, 31)[-cells.ndim :]),
    "xarray": xr.DataArray,
}


@pytest.fixture(params=KINDS)
def smoothed(request):
    """`smooth` on each kind of array, to and from NumPy's."""

    def call(cells, *arguments, **options):
        given = KINDS[request.param](cells)
        result = smooth(given, *arguments, **options)
        assert type(result) is type(given)
        if request.param == "masked":
            assert not np.isnan(result.compressed()).any()
        found = np.asarray(result)
        assert found.shape == result.shape
        return found

    return call


def hills(*shape):
    return 2000 + 400 * ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), 3)


def holed(cells):
    cells[..., 20:29, 25:40] = cells[..., 0, 3] = cells[..., 44:47, 60:64] = np.nan
    return cells


def mean(cells, sigma, weights=1.0, mode="reflect"):
    weights = np.where(np.isnan(cells), 0.0, weights)
    sums, covers = (
        ndimage.gaussian_filter(own, sigma, mode=mode, axes=(-2, -1))
        for own in (np.nan_to_num(cells) * weights, weights)
    )
    return np.where(np.isnan(cells), np.nan, sums / np.maximum(covers, 1e-300))


def harmonic(cells):
    def line(size):
        steps = sparse.diags([-1.0, 1.0], [0, 1], (size - 1, size))
        return steps.T @ steps

    matrix = sparse.kronsum(line(cells.shape[1]), line(cells.shape[0])).tocsr()
    filled, void = cells.flatten(), np.isnan(cells).ravel()
    filled[void] = spsolve(matrix[void][:, void].tocsc(), -matrix[void][:, ~void] @ filled[~void])
    return filled.reshape(cells.shape)


def block_means(cells, rows, cols):
    return (
        xr.DataArray(cells).coarsen({f"dim_{cells.ndim - 2}": rows, f"dim_{cells.ndim - 1}": cols}, "pad").mean().values
    )


def assert_near(found, wanted, tolerance=1e-5):
    assert np.shape(found) == np.shape(wanted)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * (np.nanmax(wanted) - np.nanmin(wanted)))


def test_a_gradient_and_a_laplacian_are_differences(smoothed):
    ground = hills(2, 70, 101)
    assert_near(smoothed(ground, 2, result="gradient"), np.hypot(*np.gradient(mean(ground, 2), axis=(1, 2))), 1e-4)
    wanted = ndimage.laplace(mean(ground, 2, mode="wrap"), mode="wrap", axes=(1, 2))
    assert_near(smoothed(ground, 2, result="laplacian", boundary="wrap"), wanted, 1e-4)


def test_a_background_leaves_a_band(smoothed):
    ground = holed(hills(70, 101))
    assert_near(smoothed(ground, 1, background=3), mean(ground, 1) - mean(ground, 3), 1e-4)


@pytest.mark.parametrize("shape", [(101,), (70, 1), (70, 101), (2, 1, 1), (2, 70, 101)])
def test_weights_broadcast(shape, smoothed):
    ground, weights = holed(hills(2, 70, 101)), np.random.default_rng(1).uniform(0.1, 9, shape)
    assert_near(smoothed(ground, 2, weights=weights * 1e60), mean(ground, 2, weights))


def test_voids_are_filled_by_laplaces_equation(smoothed):
    ground = holed(hills(70, 101))
    found, wanted = smoothed(ground, iterations=0, inpaint="all"), harmonic(ground)
    assert_near(found, wanted, 1e-4)
    assert (found == ground)[~np.isnan(ground)].all()
    # Of twelve cells, across the corner of four chunks.
    wanted[20:29, 25:40] = np.nan
    assert_near(smoothed(ground, 1, inpaint=12), mean(wanted, 1), 1e-4)


def test_what_a_mask_hid_for_inpainting_is_part_of_what_was_removed(smoothed):
    stars = np.zeros((70, 101))
    stars[21:24, 30:33] = 500
    assert_near(smoothed(100 + stars, 4, mask=stars == 0, inpaint=9, result="removed"), stars)


@pytest.mark.parametrize("sides", [(4, 4), (1, 7), (3, 40), (100, 2)])
@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_blocks_are_xarrays(sides, mode, smoothed):
    ground = holed(hills(2, 70, 101))
    found = smoothed(ground, 1, boundary=mode, coarsen=(1, *sides))
    assert_near(found, block_means(mean(ground, 1, mode=mode), *sides))
    assert_near(smoothed(ground, iterations=0, coarsen={"y": sides[0], "x": sides[1]}), block_means(ground, *sides))


def test_the_steps_follow_the_axes_that_are_smoothed():
    picture, line = hills(30, 41, 3), hills(50)
    planes = np.moveaxis(picture, 2, 0)
    assert_near(smooth(picture, 1, coarsen=2), np.moveaxis(block_means(mean(planes, 1), 2, 2), 0, 2))
    bands = np.tile(picture, 2)
    wanted = np.moveaxis(block_means(mean(planes, 1) - mean(planes, 2), 2, 2), 0, 2)
    assert_near(smooth(bands, (1, 1, 0), background=2, coarsen=2), np.tile(wanted, 2), 1e-4)
    assert_near(smooth(line, iterations=0, coarsen=5), line.reshape(10, 5).mean(1))
    assert_near(smooth(line, 1, weights=np.arange(1, 51)), mean(line[None], 1, np.arange(1, 51))[0])


def test_out_takes_the_result_and_may_be_the_input():
    ground, out = hills(30, 41), np.empty((15, 21), "f4")
    assert smooth(ground, 1, coarsen=2, out=out) is out
    assert_near(out, block_means(mean(ground, 1), 2, 2))
    wanted = mean(ground, 1) - mean(ground, 3)
    assert_near(smooth(ground, 1, background=3, out=ground), wanted, 1e-4)
    wanted = mean(out.astype("f8"), 1, out)
    assert_near(smooth(out, 1, weights=out, out=out), wanted)


def test_an_empty_stack_is_coarsened_and_an_empty_map_refused():
    assert smooth(np.ones((0, 5, 6)), coarsen=2).shape == (0, 3, 3)
    with pytest.raises(ValueError, match="a map with cells"):
        smooth(np.ones((0, 5)), coarsen=2)


def test_chunks_stay_apart_where_they_can():
    lazy = da.zeros((400, 400), chunks=100)
    for options in [{"result": "gradient"}, {"weights": lazy}, {"inpaint": 20}, {"background": 3}]:
        assert not any(name.startswith("rechunk") for name in smooth(lazy, 1, **options).dask.layers)
    assert smooth(lazy, 1, coarsen=4).chunks == ((25,) * 4,) * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": -np.ones(5)}, "negative"),
        ({"weights": np.ones(3)}, "weights has the shape"),
        ({"weights": np.ones(5), "preserve": 1}, "weights does not go with preserve"),
        ({"inpaint": 0}, "expected all"),
        ({"coarsen": 1.5}, "whole number"),
        ({"coarsen": (2, 2, 2)}, "works on the map"),
        ({"coarsen": 2, "out": np.ones((2, 4, 5))}, r"the result \(2, 2, 3\)"),
        ({"beam": "7arcsec"}, "own beam"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        smooth(np.ones((2, 4, 5)), **options)


@pytest.mark.parametrize("chunks", [None, 16])
def test_a_raster_keeps_its_place(chunks, tmp_path):
    """3 m up in 30 m eastwards, and 4 m in 30 m southwards."""
    (rows, cols), place = np.mgrid[:40, :48], Affine(30, 0, 500000, 0, -30, 4000000)
    centres = {"y": 4000000 - 30 * (rows[:, 0] + 0.5), "x": 500000 + 30 * (cols[0] + 0.5)}
    plane = xr.DataArray(300.0 + 3 * cols + 4 * rows, centres, attrs={"units": "m"})
    plane.rio.write_crs(32633).rio.to_raster(tmp_path / "dem.tif")
    dem = rioxarray.open_rasterio(tmp_path / "dem.tif", chunks=chunks)
    slope = smooth(dem, iterations=0, result="slope", coarsen={"x": 4, "y": 2})
    np.testing.assert_allclose(slope, np.full((1, 20, 12), np.degrees(np.arctan(5 / 30))), rtol=1e-5)
    assert (slope.units, slope.rio.crs, slope.rio.bounds()) == ("degree", dem.rio.crs, dem.rio.bounds())
    assert Affine.from_gdal(*map(float, slope.spatial_ref.GeoTransform.split())) == place * Affine.scale(4, 2)
    assert dem.rio.transform() == place


def test_a_quantity_has_the_unit_of_what_it_holds():
    heights = np.tile(np.arange(9.0), (9, 1)) * units.m
    assert smooth(heights, 1, result="gradient").unit == units.m
    with pytest.warns(UserWarning, match="1 wide"):
        assert units.allclose(smooth(heights, iterations=0, result="slope"), 45 * units.deg)


@pytest.mark.parametrize("chunks", [None, {"time": 2, "lat": 25, "lon": 50}])
def test_all_of_a_dataset_follows_the_blocks(sst, chunks):
    area = (np.cos(np.radians(sst.lat)) * xr.ones_like(sst.lon)).assign_attrs(standard_name="cell_area")
    flags = (sst > 290).astype("i1").assign_attrs(flag_values=[0, 1], flag_meanings="cold warm")
    data = xr.Dataset({"sst": sst, "area": area, "flags": flags, "zonal": sst.mean("lon")})
    data["lat_bnds"] = ("lat", "side"), sst.lat.values[:, None] + [-1.5, 1.5]
    data.lat.attrs["bounds"] = "lat_bnds"
    data.attrs = {"title": "SST", "spatial_resolution": "3 degrees", "geospatial_lat_min": -88.5}
    with pytest.warns(UserWarning, match="not smoothed: zonal"):
        found = smooth(data.chunk(chunks) if chunks else data, iterations=0, coarsen=3)
    assert all((found[name].chunks is None) == (chunks is None) for name in data)

    def blocks(array):
        return array.coarsen(lat=3, lon=3)

    xr.testing.assert_allclose(
        found.sst, blocks(sst * area).sum() / blocks(area.where(sst.notnull())).sum().transpose(*sst.dims)
    )
    xr.testing.assert_allclose(found.area, blocks(area).sum())
    xr.testing.assert_equal(found["flags"], (blocks(flags).sum() > 4).astype("i1"))
    np.testing.assert_array_equal(found.lat_bnds, found.lat.values[:, None] + [-4.5, 4.5])
    assert (found.attrs, found["flags"].dtype, found.zonal.shape) == ({"title": "SST"}, "i1", (6, 20))


def test_times_and_trees_follow_the_blocks(sst):
    section = sst.isel(lon=0, drop=True).fillna(280)
    found = smooth(section, iterations=0, coarsen={"time": 2})
    xr.testing.assert_allclose(found, section.coarsen(time=2).mean())
    tree = xr.DataTree.from_dict({"/": sst.coords.to_dataset(), "sea": sst.to_dataset()})
    xr.testing.assert_identical(smooth(tree, 1, coarsen=2)["sea"].sst, smooth(sst, 1, coarsen=2))


def test_a_meridian_that_is_stored_twice_counts_once(sst):
    repeated = xr.concat([sst, sst.isel(lon=[0]).assign_coords(lon=[361.5])], "lon")
    for data in [repeated, repeated.chunk(lat=20, lon=50)]:
        xr.testing.assert_allclose(smooth(data, 1, coarsen=4), smooth(sst, 1, coarsen=4))


def point_under(major, minor, angle):
    """1 Jy under a beam, in cells of 1 arcsec. East is to the left."""
    (north, west), turn = np.mgrid[-32:32, -32:32], np.radians(angle)
    along, across = north * np.cos(turn) - west * np.sin(turn), north * np.sin(turn) + west * np.cos(turn)
    return np.exp(-0.5 * FWHM**2 * ((along / major) ** 2 + (across / minor) ** 2))


SKY = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CDELT1": -1 / 3600, "CDELT2": 1 / 3600, "BUNIT": "Jy/beam"}
SKY |= {"CRPIX1": 33.0, "CRPIX2": 33.0, "CRVAL1": 150.0, "CRVAL2": 30.0}


@pytest.mark.parametrize("beam", ["9arcsec,6arcsec,70deg", (9 * units.arcsec, 0.1 * units.arcmin, 70 * units.deg)])
def test_a_fits_header_gives_the_beam(beam, tmp_path):
    header = SKY | {"BMAJ": 5 / 3600, "BMIN": 4 / 3600, "BPA": 20.0}
    fits.writeto(tmp_path / "a.fits", point_under(5, 4, 20), fits.Header(header))
    cells, header = fits.getdata(tmp_path / "a.fits", header=True)
    image = xr.DataArray(cells, attrs=dict(header))
    found = smooth(image, beam=beam)
    assert_near(found, point_under(9, 6, 70), 3e-3)
    np.testing.assert_allclose([found.BMAJ * 3600, found.BMIN * 3600, found.BPA], [9, 6, 70])

    arguments = "run a.fits --fwhm 3arcsec --coarsen 2 -o b.fits"
    subprocess.run(
        [sys.executable, "-m", "smooth_tui", *arguments.split()], cwd=tmp_path, check=True, capture_output=True
    )
    (cells, header), found = fits.getdata(tmp_path / "b.fits", header=True), smooth(image, fwhm="3arcsec", coarsen=2)
    assert_near(found, cells)
    assert found.attrs == pytest.approx({key: header[key] for key in found.attrs})
    np.testing.assert_allclose(wcs.WCS(found.attrs).wcs_world2pix(150, 30, 0), [15.75, 15.75])


@pytest.mark.parametrize("chunks", [None, 1, 3])
def test_each_plane_goes_from_its_own_beam_to_the_common_one(chunks):
    widths = np.array([4, 7, 5, 6])
    cube = xr.DataArray([point_under(own, own, 0) for own in widths], attrs=SKY | {"BMAJ": widths / 3600})
    cube = cube.chunk(dim_0=chunks, dim_1=32) if chunks else cube
    found = smooth(cube, beam="common")
    assert_near(found, np.array([point_under(7, 7, 0)] * 4), 3e-3)
    np.testing.assert_allclose([found.BMAJ, found.BMIN], 7 / 3600)
    np.testing.assert_allclose(smooth(cube, fwhm="3arcsec").BMAJ * 3600, np.hypot(widths, 3), rtol=1e-3)
    with pytest.raises(ValueError, match="own beam"):
        smooth(cube[1:3], beam="common")


def globe(lat, values):
    lon = np.arange(0, 360, 2.0)
    coordinates = {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}
    return xr.DataArray(values(np.radians(lat)[:, None], np.radians(lon)).astype("f4"), coordinates, ("lat", "lon"))


@pytest.mark.parametrize("lat", [np.arange(-89.0, 90, 2), np.arange(90.0, -91, -2)])
def test_a_laplacian_holds_up_to_the_poles(lat, device):
    """A spherical harmonic of degree 1 keeps its shape, and its Laplacian is -2/R² times itself."""
    wave = globe(lat, lambda north, east: np.cos(north) * np.cos(east) + np.sin(north))
    found = smooth(wave, "600km", result="laplacian", device=device) * 6371008.8**2
    np.testing.assert_allclose(found, -2 * np.exp(-((600 / 6371) ** 2)) * wave, atol=0.02)


def test_a_sliver_at_a_pole_has_no_laplacian(device):
    wave = globe(np.arange(90.0, -91, -2), lambda north, east: np.cos(north) * np.cos(east))
    found = smooth(wave, iterations=0, result="laplacian", device=device) * 6371008.8**2
    assert found[[0, -1]].isnull().all()
    np.testing.assert_allclose(found[5:-5], -2 * wave[5:-5], atol=0.02)


def test_weights_that_a_globe_cannot_resolve_are_refused():
    noise = globe(np.arange(-89.0, 90, 2), lambda north, east: np.sin(40 * north * east))
    weights = xr.ones_like(noise)
    weights[40, 40] = 1e7
    with pytest.raises(ValueError, match="of the largest"):
        smooth(noise, "600km", weights=weights)


def test_packed_weights_are_unpacked():
    cells, stored = hills(20, 30), np.random.default_rng(0).integers(-1000, 1000, (20, 30)).astype("i2")
    weights = xr.DataArray(stored, attrs={"scale_factor": 0.001, "add_offset": 2})
    assert_near(smooth(xr.DataArray(cells), 2, weights=weights).values, mean(cells, 2, stored * 0.001 + 2))


@pytest.mark.parametrize("name", ["time", "t", "frame", "month"])
def test_time_is_no_part_of_a_gradient(name):
    ramp = xr.DataArray(np.arange(9.0)[:, None, None] * np.ones((8, 8)), dims=(name, "y", "x"))
    assert abs(smooth(ramp, {name: 1, "x": 1, "y": 1}, result="gradient")).max() < 1e-5


def test_a_rate_is_no_height():
    rain = globe(np.arange(-89.0, 90, 2), np.add).assign_attrs(units="mm per day")
    with pytest.raises(ValueError, match="is for heights"):
        smooth(rain, 1, result="slope")
    assert smooth(rain.assign_attrs(units="m a.s.l."), 1, result="gradient").units == "m m-1"


@pytest.mark.parametrize("sigma", [1, 5, 10])
def test_a_flat_area_stays_flat_under_weights(sigma, device):
    cells = np.full((150, 150), 100.1, "f4")
    cells[10, 10] = 5000
    weights = np.random.default_rng(0).random(cells.shape) + 0.1
    assert np.array_equal(smooth(cells, sigma, weights=weights, device=device)[60:, 60:], cells[60:, 60:])


def test_a_depth_counts_however_small_its_width():
    coordinates = {name: (name, np.arange(6) * 10.0, {"units": "m"}) for name in ("depth", "y", "x")}
    ramp = xr.DataArray(np.arange(6.0)[:, None, None] * np.full((6, 6), 10), coordinates)
    assert_near(smooth(ramp, {"x": "10m", "y": "10m", "depth": "1m"}, result="gradient").values, np.ones((6, 6, 6)))


@pytest.mark.parametrize(
    ("options", "notice"),
    [
        ({"coarsen": 2}, "iterations=0 leaves that out"),
        ({"sigma": 3, "background": 2}, "no wider than the smoothing"),
        ({"sigma": 1, "result": "slope"}, "1 wide"),
    ],
)
def test_a_likely_mistake_has_a_notice(options, notice):
    with pytest.warns(UserWarning, match=notice):
        smooth(hills(20, 30), **options)
