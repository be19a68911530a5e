"""A coarsened file lies where its input did, and a derivative says what it is, in the eyes of other programs."""

import subprocess
import sys

import numpy as np
import pytest
import rasterio
import rioxarray
import tifffile
import xarray as xr
from astropy.io import fits
from astropy.units import Unit
from astropy.wcs import WCS
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine, RPCTransformer

UTM = Affine(30, 0, 500000, 0, -30, 4100000)
VALUES = np.random.default_rng(1).uniform(0, 200, (22, 31)).astype("f4")
BLOCKS = "-n 0 --coarsen x=4,y=3"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments, status=0):
    command = [sys.executable, "-m", "smooth_tui", "run", *arguments.split(), "--device", "cpu"]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


def means(values, down=3, across=4):
    return xr.DataArray(values).coarsen(dim_0=down, dim_1=across, boundary="pad").mean().values


def geotiff(values=VALUES, tags=None, units=None, **profile):
    profile = {"crs": "EPSG:32611", **profile}
    with rasterio.open("in.tif", "w", "GTiff", *values.shape[::-1], 1, dtype=values.dtype, **profile) as file:
        file.update_tags(**tags or {})
        file.units = [units]
        file.write(values, 1)


@pytest.mark.parametrize("transform", [UTM, UTM @ Affine.rotation(20)])
@pytest.mark.parametrize("convention", ["Area", "Point"])
@pytest.mark.parametrize("options", ["", "--cog", "--window 2,5,17,24"])
def test_a_geotiff_keeps_its_corner(transform, convention, options):
    geotiff(transform=transform, tags={"AREA_OR_POINT": convention})
    run(f"in.tif {BLOCKS} {options} -o out.tif")
    col, row, part = (5, 2, VALUES[2:19, 5:29]) if "window" in options else (0, 0, VALUES)
    with rasterio.open("out.tif") as file:
        assert file.transform.almost_equals(transform @ Affine.translation(col, row) @ Affine.scale(4, 3))
        np.testing.assert_allclose(file.read(1), means(part), rtol=1e-6)


@pytest.mark.parametrize("name", ["out.nc", "out.asc"])
def test_other_formats_take_the_coarse_grid(name):
    geotiff(transform=UTM)
    run(f"in.tif {BLOCKS} -o {name}")
    with rasterio.open(name) as file:
        assert file.transform.almost_equals(UTM @ Affine.scale(4, 3))
        np.testing.assert_allclose(file.read(1), means(VALUES), rtol=1e-6)


def test_control_points_and_rpcs_follow():
    geotiff(gcps=[GroundControlPoint(row, col, 7 * col + row, 5 * row) for row, col in [(0, 0), (6, 8), (21, 2)]])
    run(f"in.tif {BLOCKS} -o out.tif")
    with rasterio.open("out.tif") as file:
        assert [(own.row, own.col, own.x) for own in file.gcps[0]] == [(0, 0, 0), (2, 2, 62), (7, 0.5, 35)]

    one, east, north = (list(np.eye(20)[term]) for term in range(3))
    rpcs = RPC(0, 100, 40, 0.1, one, north, 11, 11, 10, 0.1, one, east, 15, 15)
    geotiff(rpcs=rpcs, crs=None)
    run(f"in.tif {BLOCKS} -o out.tif")
    with rasterio.open("out.tif") as file, RPCTransformer(rpcs) as fine, RPCTransformer(file.rpcs) as coarse:
        old, new = (np.ravel(own.rowcol(10.03, 40.02, op=float)) for own in (fine, coarse))
    np.testing.assert_allclose(new * [3, 4], old)


def test_a_microscope_keeps_its_scale():
    stack = np.stack([VALUES] * 5)
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 0.5, "xorigin": 8}
    tifffile.imwrite("in.tif", stack, imagej=True, resolution=(10, 10), metadata=metadata)
    run(f"in.tif --slice all {BLOCKS} -o out.tif")
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_allclose(file.pages[0].resolution, (10 / 4, 10 / 3))
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["xorigin"]) == (0.5, 2)

    tifffile.imwrite("in.ome.tif", stack, metadata={"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25})
    for slices in ("all", "1:3"):
        run(f"in.ome.tif --slice {slices} {BLOCKS} -o out.ome.tif")
        with tifffile.TiffFile("out.ome.tif") as file:
            pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [pixels[key] for key in ("SizeX", "SizeY", "PhysicalSizeX", "PhysicalSizeY")] == [8, 8, 1, 0.75]


def test_a_picture_keeps_its_opacity():
    grey, alpha = np.full((6, 8), 90, "u1"), np.full((6, 8), 200, "u1")
    alpha[:3, :4], alpha[3:, :2] = 0, 100
    Image.fromarray(np.dstack([grey, alpha])).save("in.png")
    run(f"in.png {BLOCKS} -o out.png")
    assert np.array(Image.open("out.png"))[..., 1].tolist() == [[0, 200], [150, 200]]


PLACES = {
    "cdelt": {"CDELT1": -1e-3, "CDELT2": 1e-3},
    "crota": {"CDELT1": -1e-3, "CDELT2": 2e-3, "CROTA2": 25},
    "pc": {"CDELT1": -1e-3, "CDELT2": 2e-3, "PC1_1": 0.8, "PC1_2": 0.6, "PC2_1": -0.6, "PC2_2": 0.8},
    "pc alone": {"PC1_1": -8e-4, "PC1_2": 6e-4, "PC2_1": 6e-4, "PC2_2": 8e-4},
    "sip": {
        "CTYPE1": "RA---TAN-SIP",
        "CTYPE2": "DEC--TAN-SIP",
        "CD1_1": -8e-4,
        "CD1_2": 6e-4,
        "CD2_1": 6e-4,
        "CD2_2": 8e-4,
        "A_ORDER": 2,
        "B_ORDER": 2,
        "A_2_0": 1e-3,
        "A_1_1": 2e-3,
        "B_0_2": 3e-3,
        "B_2_0": -1e-3,
    },
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("options", "col", "row"), [("", 0, 0), ("--window 2,5,17,24", 5, 2)])
def test_a_block_lies_on_the_sky_where_its_pixels_do(place, options, col, row):
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 80, "CRVAL2": 30, "CRPIX1": 9, "CRPIX2": 14}
    fits.writeto("in.fits", VALUES, fits.Header({**cards, **PLACES[place], "LTV1": -10, "LTM1_1": 1}))
    run(f"in.fits {BLOCKS} {options} -o out.fits")
    x, y, header = np.array([0, 5, 2]), np.array([0, 1, 4]), fits.getheader("out.fits")
    want = WCS(fits.getheader("in.fits")).all_pix2world(col + 4 * x + 1.5, row + 3 * y + 1, 0)
    np.testing.assert_allclose(WCS(header).all_pix2world(x, y, 0), want, rtol=0, atol=1e-9)
    # The first block's centre, in IRAF's physical pixels.
    assert (1 - header["LTV1"]) / header["LTM1_1"] == col + 2.5 + 10


def test_errors_shrink_and_quality_bits_are_left_out():
    planes = {"SCI": VALUES[:21, :28], "ERR": np.full((21, 28), 6, "f4"), "DQ": np.zeros((21, 28), "i2")}
    fits.HDUList([fits.PrimaryHDU(), *(fits.ImageHDU(own, name=name) for name, own in planes.items())]).writeto(
        "in.fits"
    )
    assert "DQ" in run(f"in.fits --field all {BLOCKS} -o out.fits")
    with fits.open("out.fits") as file:
        assert [own.name for own in file] == ["PRIMARY", "SCI", "ERR"]
        np.testing.assert_allclose(file["ERR"].data, np.full((7, 7), 6 / np.sqrt(12)), rtol=1e-6)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_64BIT"])
@pytest.mark.parametrize("order", [("lat", "lon"), ("lon", "lat")])
def test_coordinates_bounds_areas_and_flags_follow(kind, order):
    lat, lon = np.arange(60, 38, -1), (np.arange(31) + 165.5 + 180) % 360 - 180
    flags = np.zeros((22, 31), "i1")
    flags[:2, :4] = 2
    links = {"cell_measures": "area: area", "ancillary_variables": "flag"}
    data = xr.Dataset(
        {
            "v": (("lat", "lon"), VALUES, links),
            "area": (("lat", "lon"), VALUES + 1),
            "flag": (("lat", "lon"), flags, {"flag_values": [0, 2], "flag_meanings": "good bad"}),
            "lat_bnds": (("lat", "nv"), lat[:, None] + [-0.5, 0.5]),
            "lon_bnds": (("lon", "nv"), lon[:, None] + [-0.5, 0.5]),
        },
        {
            "lat": ("lat", lat.astype("i4"), {"units": "degrees_north", "bounds": "lat_bnds"}),
            "lon": ("lon", lon, {"units": "degrees_east", "bounds": "lon_bnds"}),
        },
        {"geospatial_lat_resolution": 1.0, "title": "a sea"},
    )
    data.transpose(*order, "nv").to_netcdf("in.nc", format=kind)
    run("in.nc --field v -n 0 --coarsen lon=4,lat=3 -o out.nc")
    out = xr.load_dataset("out.nc").transpose("lat", "lon", "nv")
    np.testing.assert_allclose(out.lat, [59, 56, 53, 50, 47, 44, 41, 39])
    np.testing.assert_allclose(out.lon % 360, [167, 171, 175, 179, 183, 187, 191, 194.5])
    assert out.lat_bnds.values[[0, -1]].tolist() == [[57.5, 60.5], [38.5, 39.5]]
    assert out.lon_bnds.values[[0, 3, -1]].tolist() == [[165, 169], [177, -179], [-167, -164]]
    np.testing.assert_allclose(out.area, data.area.coarsen(lat=3, lon=4, boundary="pad").sum(), rtol=1e-6)
    assert out.flag.dtype == "i1"
    assert np.argwhere(out.flag.values == 2).tolist() == [[0, 0]]
    assert "title" in out.attrs
    assert "geospatial_lat_resolution" not in out.attrs


@pytest.mark.parametrize("corners", [[(0, 0), (0, 1), (1, 1), (1, 0)], [(1, 1), (0, 1), (0, 0), (1, 0)]])
def test_a_curvilinear_grid_follows(corners):
    def place(row, col):
        return {"lon": 10 + 0.1 * col - 0.13 * row, "lat": 40 + 0.1 * row + 0.12 * col}

    row, col = np.mgrid[:21, :28]
    data = xr.Dataset({"v": (("j", "i"), VALUES[:21, :28]), "e1t": (("j", "i"), np.ones((21, 28)))})
    for name, units in [("lon", "degrees_east"), ("lat", "degrees_north")]:
        attributes = {"units": units, "bounds": f"{name}_bnds"}
        data.coords[name] = (("j", "i"), place(row + 0.5, col + 0.5)[name], attributes)
        data[f"{name}_bnds"] = (("j", "i", "nv"), np.dstack([place(row + j, col + i)[name] for j, i in corners]))
    data.to_netcdf("in.nc")
    assert "leaves out e1t" in run(f"in.nc --field v --keep-rest {BLOCKS} -o out.nc")
    out, (row, col) = xr.load_dataset("out.nc"), np.mgrid[:7, :7]
    for name in ("lon", "lat"):
        np.testing.assert_allclose(out[name], place(3 * row + 1.5, 4 * col + 2)[name])
        want = np.dstack([place(3 * (row + j), 4 * (col + i))[name] for j, i in corners])
        np.testing.assert_allclose(out[f"{name}_bnds"], want)


def test_a_block_by_the_pole_lies_amid_its_cells():
    def place(x, y):
        return {"lon": np.degrees(np.arctan2(y, x)), "lat": 90 - np.degrees(np.hypot(x, y))}

    y, x = (np.mgrid[:9, :12] - 4.3) * 1e-3
    units = {"lon": "degrees_east", "lat": "degrees_north"}
    coordinates = {name: (("j", "i"), own, {"units": units[name]}) for name, own in place(x, y).items()}
    xr.Dataset({"v": (("j", "i"), VALUES[:9, :12])}, coordinates).to_netcdf("in.nc")
    run(f"in.nc {BLOCKS} -o out.nc")
    out, want = xr.load_dataset("out.nc"), place(means(x), means(y))
    np.testing.assert_allclose(out.lat, want["lat"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(out.lon % 360, want["lon"] % 360, atol=1e-3, rtol=0)


def test_a_flux_per_pixel_is_kept():
    fits.writeto("in.fits", VALUES[:21, :28], fits.Header({"BUNIT": "Jy/pixel"}))
    run(f"in.fits {BLOCKS} -o out.fits")
    cells, header = fits.getdata("out.fits", header=True)
    assert Unit(header["BUNIT"]).to("Jy/pixel", cells.sum()) == pytest.approx(VALUES[:21, :28].sum())


def test_gdal_s_transform_follows_in_netcdf():
    geotiff(transform=UTM)
    with rioxarray.open_rasterio("in.tif") as raster:
        raster.rename("v").to_netcdf("in.nc")
    run(f"in.nc {BLOCKS} -o out.nc")
    assert xr.load_dataset("out.nc", decode_coords="all").rio.transform().almost_equals(UTM @ Affine.scale(4, 3))


def test_blocks_do_not_replace_their_input():
    geotiff(transform=UTM)
    assert "--coarsen" in run(f"in.tif {BLOCKS} --force -o in.tif", status=2)


@pytest.mark.parametrize(("result", "units"), [("slope", "degree"), ("gradient", "m m-1"), ("laplacian", "m m-2")])
def test_a_derivative_has_its_own_name_and_unit(result, units):
    geotiff(np.full((9, 9), 7, "i2"), transform=UTM, units="m", nodata=0)
    for name in ("out.tif", "out.nc", "out.fits"):
        run(f"in.tif -n 0 --result {result} -o {name}")
    with rasterio.open("out.tif") as file:
        found = [(file.descriptions[0], file.units[0])]
        assert np.array_equal(file.read(1, masked=True).filled(np.nan), np.zeros((9, 9)))
    attributes, header = xr.load_dataset("out.nc").field.attrs, fits.getheader("out.fits")
    found += [(attributes["long_name"], attributes["units"]), (header["BTYPE"], header["BUNIT"])]
    assert [(title.lower().split(",")[0], own) for title, own in found] == [(result, units)] * 3
    assert "--dtype f32" in run(f"in.tif --result {result} --dtype same -o out.tif", status=2)
