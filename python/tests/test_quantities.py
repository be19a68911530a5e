"""What a variable is decides how it is smoothed, in the command and in Python alike."""

import json
import subprocess
import sys
import warnings

import netCDF4
import numpy as np
import pytest
import xarray as xr
from astropy import units
from astropy.io import fits
from PIL import Image
from scipy.ndimage import correlate, gaussian_filter

import smooth_tui

FWHM = np.sqrt(8 * np.log(2))
EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "smooth_tui", *arguments.split()], check=False, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def run(arguments, status=0):
    return command(f"run {arguments} --device cpu", status)


def quietly(data, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return smooth_tui.smooth(data, *arguments, device="cpu", **options)


def noise(*shape, low=100, high=200):
    return np.random.default_rng(5).uniform(low, high, shape).astype("f4")


def mean(values, sigma):
    valid = np.isfinite(values)
    total = gaussian_filter(np.where(valid, values, 0).astype("f8"), sigma)
    return np.where(valid, total / np.maximum(gaussian_filter(valid * 1.0, sigma), 1e-30), np.nan)


def circular_mean(degrees, sigma):
    return np.degrees(np.arctan2(*(mean(part(np.radians(degrees)), sigma) for part in (np.sin, np.cos))))


def turn(angles):
    return (angles + 180) % 360 - 180


@pytest.mark.parametrize("start", [0, -180])
def test_directions_stay_in_the_inputs_range(start):
    degrees = (start + noise(20, 30, low=-40, high=40) - start) % 360 + start
    array = xr.DataArray(degrees, dims=("y", "x"), name="w", attrs={"standard_name": "wind_from_direction"})
    array.to_netcdf("in.nc")
    assert "sine and cosine" in run("in.nc --sigma 2 -o out.npy")
    run("in.nc --sigma 2 --result removed -o removed.npy")
    want = circular_mean(degrees, 2)
    for got in (np.load("out.npy"), quietly(array, 2).values, quietly(array.chunk(9), 2).values):
        assert abs(turn(got - want)).max() < 1e-3
        assert start <= got.min() and got.max() <= start + 360
    np.testing.assert_allclose(np.load("removed.npy"), turn(degrees - want), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "attributes", "kind"),
    [
        ("aspect", {"units": "degrees"}, "direction"),
        ("v", {"units": "rad", "long_name": "Wave heading"}, "direction"),
        ("spread", {"units": "degree", "long_name": "Direction spread"}, "number"),
        ("aspect_ratio", {}, "number"),
        ("v", {"standard_name": "soil_type"}, "classes"),
        ("v", {"standard_name": "cell_area"}, "grid"),
        ("e1t", {}, "grid"),
        ("pm", {}, "number"),
        ("u", {"standard_name": "surface_downward_x_stress"}, "vector"),
        ("u2", {"standard_name": "square_of_eastward_wind"}, "number"),
    ],
)
def test_info_says_what_a_variable_is_taken_for(name, attributes, kind):
    xr.DataArray(noise(4, 5), dims=("y", "x"), name=name, attrs=attributes).to_netcdf("in.nc")
    assert json.loads(command("info in.nc --json"))["fields"][0]["quantity"] == kind


def ocean():
    """A solid rotation about the x axis, a level sea that is 0 on land, and what describes the grid."""
    lon, lat = np.meshgrid(np.arange(2, 360, 4.0), np.arange(-88, 90, 4.0))
    sea = ~((abs(lat) < 20) & (abs(lon - 100) < 30))
    east, north = -np.sin(np.radians(lat)) * np.cos(np.radians(lon)), np.sin(np.radians(lon))
    fields = {
        "v": (north, {"standard_name": "northward_sea_water_velocity"}),
        "u": (east, {"standard_name": "eastward_sea_water_velocity"}),
        "temp": (18.0 * sea, {"cell_measures": "area: size", "ancillary_variables": "temp_error"}),
        "temp_error": (noise(45, 90), {}),
        "size": (np.cos(np.radians(lat)), {}),
        "mask_rho": (sea * 1.0, {}),
        "bits": (np.full(lon.shape, 2**30 + 1, "i4") - sea, {"flag_masks": [1]}),
    }
    coordinates = {"lat": ("lat", lat[:, 0], NORTH), "lon": ("lon", lon[0], EAST)}
    return xr.Dataset({name: (("lat", "lon"), *field) for name, field in fields.items()}, coordinates), sea


def test_a_models_output_under_all():
    data, sea = ocean()
    data.to_netcdf("in.nc")
    run("in.nc --field all --sigma 600km --check -o out.nc")
    # A first spherical harmonic is only damped, by exp(−σ²/R²).
    damping = np.exp(-((600 / 6371) ** 2))
    for got in (xr.load_dataset("out.nc"), quietly(data, "600km"), quietly(data.chunk(lat=20), "600km").compute()):
        for name in ("size", "mask_rho", "bits", "temp_error"):
            np.testing.assert_array_equal(got[name], data[name], strict=True)
        for name in "uv":
            np.testing.assert_allclose(got[name], damping * data[name], atol=2e-3)
        np.testing.assert_allclose(got.temp, np.where(sea, 18, np.nan), atol=1e-4)
        assert "before smoothing" in got.temp_error.long_name and "ancillary_variables" not in got.temp.attrs


def test_flags_alone_are_refused():
    data, _ = ocean()
    data.to_netcdf("in.nc")
    assert "flags" in run("in.nc --field bits --sigma 2", status=2)
    run("in.nc --field bits --sigma 2 --quantity number")
    with pytest.raises(ValueError, match="flags"):
        smooth_tui.smooth(data.bits, 2)


def sky(**cards):
    place = {
        "CTYPE1": "RA---TAN",
        "CTYPE2": "DEC--TAN",
        "CDELT1": -1 / 3600,
        "CDELT2": 1 / 3600,
        "CRPIX1": 9,
        "CRPIX2": 9,
    }
    return fits.Header({**place, **cards})


@pytest.mark.parametrize(("name", "power"), [("ERR", 2), ("VAR", 1), ("IVAR", -1)])
def test_noise_follows_its_image(name, power):
    image, stored, bits = noise(40, 44), noise(40, 44, low=1, high=3) * 1e-25, np.zeros((40, 44), "u4")
    image[18:21, 20], bits[5, 5] = np.nan, 2**31 + 1
    planes = {"SCI": image, name: stored, "DQ": bits}
    fits.HDUList([fits.PrimaryHDU(), *(fits.ImageHDU(own, sky(), key) for key, own in planes.items())]).writeto(
        "in.fits"
    )
    point = np.zeros((13, 13))
    point[6, 6] = 1
    weights, valid = gaussian_filter(point, 1.5, mode="constant"), np.isfinite(image)
    variance = correlate(stored.astype("f8") ** power * valid, weights**2) / correlate(valid * 1.0, weights) ** 2
    for fields in ("all", "SCI --keep-rest"):
        run(f"in.fits --field {fields} --sigma 1.5 --check -o out.fits")
        got = fits.getdata("out.fits", name)
        np.testing.assert_allclose(got[6:-6, 6:-6], np.where(valid, variance ** (1 / power), np.nan)[6:-6, 6:-6], 1e-4)
        np.testing.assert_array_equal(fits.getdata("out.fits", "DQ"), bits)

    run("in.fits --field SCI --keep-rest --window 3,4,10,12 -n 0 -o cut.fits")
    np.testing.assert_array_equal(fits.getdata("cut.fits", "DQ"), bits[3:13, 4:16])
    assert fits.getheader("cut.fits", "DQ")["CRPIX1"] == 5

    assert "left out" in run("in.fits --field all --stencil laplace -o out.fits")
    with fits.open("out.fits") as file:
        assert [hdu.name for hdu in file] == ["PRIMARY", "SCI", "DQ"]
    assert "would be lost" in run("in.fits --field SCI --stencil laplace -o in.fits --force", status=2)


def test_a_beam_for_each_channel_and_polarisation():
    widths = np.array([[4.0, 5, 6], [4.5, 5.5, 6.5]])
    y, x = np.mgrid[:49, :49] - 24
    cube = np.exp(-0.5 * (x * x + y * y) * (FWHM / widths[..., None, None]) ** 2).astype("f4")
    numbers = {"BMAJ": widths, "BMIN": widths, "BPA": 0 * widths}
    columns = [fits.Column(name, "E", array=own.ravel()) for name, own in numbers.items()]
    columns += [
        fits.Column(name, "J", array=own.ravel()) for name, own in zip(("POL", "CHAN"), np.indices((2, 3)), strict=True)
    ]
    header = sky(BUNIT="Jy/beam", CASAMBM=True, CTYPE3="FREQ", CTYPE4="STOKES")
    fits.HDUList([fits.PrimaryHDU(cube, header), fits.BinTableHDU.from_columns(columns, name="BEAMS")]).writeto(
        "in.fits"
    )

    summary = json.loads(run("in.fits --slice all,1:3 --fwhm 5arcsec --json -o out.fits"))
    np.testing.assert_allclose(fits.getdata("out.fits").max((2, 3)), 1, 2e-3)
    np.testing.assert_allclose(summary["max"], fits.getdata("out.fits").max(), 1e-6)
    table = fits.getdata("out.fits", "BEAMS")
    np.testing.assert_allclose(table["BMAJ"], np.hypot(widths[:, 1:], 5)[table["POL"], table["CHAN"]], 1e-3)
    assert "different beams" in run("in.fits --sigma freq=1", status=2)


@pytest.mark.parametrize("opacity", ["none", "footprint", "shades"])
def test_a_photograph_keeps_its_colours(opacity):
    pixels = noise(20, 24, 3 if opacity == "none" else 4).astype("u1")
    want = gaussian_filter(pixels.astype("f8"), (2, 2, 0))
    seen = np.ones((20, 24), bool)
    if opacity == "footprint":
        seen[:, :8] = False
        pixels[..., 3] = 255 * seen
        want = np.dstack([mean(np.where(seen, channel, np.nan), 2) for channel in np.moveaxis(pixels, 2, 0)])
    Image.fromarray(pixels).save("in.png")
    np.savez("in.npz", picture=pixels)
    run("in.png --sigma 2 -o out.png")
    run("in.npz --sigma 2 -o out.npz")
    for got in (np.asarray(Image.open("out.png")), np.load("out.npz")["picture"], quietly(pixels, 2)):
        np.testing.assert_allclose(got[seen], want[seen], atol=0.501)
        assert not got[~seen][:, 3:].any()
    run("in.png --slice luma -o grey.png")
    assert Image.open("grey.png").mode in ("L", "LA")


def test_a_marker_is_found_in_whichever_slice_it_lies():
    values = noise(3, 20, 24).astype("i2")
    values[2, 4:8, 4:8] = -9999
    want = np.array([mean(np.where(own == -9999, np.nan, own), 2) for own in values])
    xr.DataArray(values, dims=("t", "y", "x"), name="v").to_netcdf("in.nc")
    run("in.nc --slice all --sigma 2 --dtype same -o out.nc")
    with netCDF4.Dataset("out.nc") as file:
        np.testing.assert_allclose(file["v"][:].astype("f8").filled(np.nan), want, atol=0.501)
    with pytest.warns(UserWarning, match="-9999"):
        np.testing.assert_allclose(smooth_tui.smooth(values, 2), want, 1e-5)
    for kept in (smooth_tui.smooth(values, 2, nodata="none"), smooth_tui.gaussian_filter(values * 1.0, (0, 2, 2))):
        np.testing.assert_allclose(kept, gaussian_filter(values * 1.0, (0, 2, 2)), atol=0.2)


@pytest.mark.parametrize(("offset", "dtype"), [(0, "f4"), (2**30, "f8")])
def test_the_default_type_keeps_the_signal(offset, dtype):
    values = offset + noise(8, 9).astype("i4")
    np.save("in.npy", values)
    run("in.npy --sigma 1 -o out.npy")
    assert np.load("out.npy").dtype == dtype
    np.testing.assert_allclose(np.load("out.npy"), mean(values, 1), rtol=0, atol=1e-3)


def test_a_masks_slices_go_by_their_times():
    def days(values, times):
        return xr.DataArray(values, {"time": np.datetime64("2020-01-01") + times}, ("time", "y", "x"), name="v")

    days(noise(2, 5, 6), np.array([1, 2])).to_netcdf("in.nc")
    days(np.ones((3, 5, 6)) * np.array([0, 1, 0])[:, None, None], np.arange(3)).to_netcdf("longer.nc")
    days(np.ones((2, 5, 6)), np.array([7, 8])).to_netcdf("later.nc")
    run("in.nc --slice all --mask longer.nc -o out.npy")
    assert np.isnan(np.load("out.npy")).all((1, 2)).tolist() == [False, True]
    assert "2020-01-02" in run("in.nc --slice all --mask later.nc", status=2)


def test_packed_data_survives_a_round_trip_through_python():
    values = noise(12, 14, low=280, high=300)
    stored = np.round(values / 0.02).astype("u2")
    stored[3, 3] = 5
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("y", 12), file.createDimension("x", 14)
        field = file.createVariable("v", "u2", ("y", "x"))
        field[:] = stored
        field.setncatts({"scale_factor": 0.02, "valid_range": np.array([7500, 65535], "u2"), "actual_range": [1, 2]})
    quietly(xr.load_dataset("in.nc"), 1).to_netcdf("out.nc")
    with netCDF4.Dataset("out.nc") as file:
        want = mean(np.where(stored == 5, np.nan, stored * 0.02), 1)
        np.testing.assert_allclose(file["v"][:].filled(np.nan), want, 1e-6)
        assert "actual_range" not in file["v"].ncattrs()


def test_containers_come_back_as_what_they_were():
    values, want = noise(12, 14), mean(noise(12, 14), 1)
    got = quietly(values * units.mJy, 1)
    assert got.unit == units.mJy
    np.testing.assert_allclose(got.value, want, 1e-5)
    lazy = quietly(xr.Variable(("y", "x"), values).chunk(6), 1)
    assert isinstance(lazy, xr.Variable) and lazy.chunks
    flags = xr.Dataset({"f": (("y", "x"), values, {"flag_values": [1]})})
    tree = quietly(xr.DataTree.from_dict({"a/b": xr.Dataset({"v": (("y", "x"), values)}), "c": flags}), 1)
    np.testing.assert_allclose(tree["a/b/v"], want, 1e-5)
    np.testing.assert_array_equal(tree["c/f"], values)


def extensions(path, *planes, kind=fits.ImageHDU):
    """Each plane is a name, a version, values and perhaps a header."""
    hdus = [kind(values, *header, name=name) for name, _, values, *header in planes]
    for hdu, (_, version, *_) in zip(hdus, planes, strict=True):
        hdu.ver = version
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(path)


def test_noise_with_no_place_of_its_own_has_that_of_its_image():
    header = sky(CTYPE3="WAVE")
    extensions("in.fits", ("SCI", 1, noise(21, 30, 30), header), ("ERR", 1, np.full((21, 30, 30), 3, "i2")))
    run("in.fits --field all --sigma x=2arcsec,y=2arcsec,wave=2 --dtype same -o out.fits")
    np.testing.assert_allclose(fits.getdata("out.fits", "ERR")[10, 15, 15], 3 / (4 * np.sqrt(np.pi)) ** 1.5, 1e-3)
    assert "earlier smoothing" in run("out.fits --field all --slice all --sigma 2 -o again.fits")


@pytest.mark.parametrize("name", ["DQ", "MASK", "PIXELDQ"])
def test_each_chip_has_its_own_quality_bits(name):
    planes = []
    for chip, shape in enumerate([(20, 24), (12, 14)], 1):
        image, bits = np.full(shape, 10, "f4"), np.zeros(shape, "u1")
        image[chip, 5], bits[chip, 5] = 1e4, 1
        planes += [("SCI", chip, image), ("ERR", chip, np.ones(shape, "f4")), (name, chip, bits)]
    extensions("in.fits", *planes)
    run(f"in.fits --field SCI,1,SCI,2 --keep-rest --mask-field {name} --sigma 1 -o out.fits")
    for chip in (1, 2):
        bits = fits.getdata("out.fits", name, chip)
        np.testing.assert_allclose(fits.getdata("out.fits", "SCI", chip), np.where(bits, np.nan, 10), 1e-5)
        np.testing.assert_allclose(fits.getdata("out.fits", "ERR", chip)[7, 9], 1 / (2 * np.sqrt(np.pi)), 1e-3)


@pytest.mark.parametrize("dtype", ["f32", "f64", "same"])
def test_a_replaced_fits_image_stays_compressed(dtype):
    image = noise(2, 20, 24).astype("u2")
    extensions("in.fits", ("SCI", 1, image), ("DQ", 1, image % 2), kind=fits.CompImageHDU)
    run(f"in.fits --field SCI --slice all --sigma 2 --dtype {dtype} -o in.fits --force")
    run("in.fits --field SCI --slice all -n 0 -o again.npy")
    with fits.open("in.fits") as file:
        assert all(isinstance(hdu, fits.CompImageHDU) for hdu in file[1:])
        want = gaussian_filter(image.astype("f8"), (0, 2, 2))
        np.testing.assert_allclose(file["SCI"].data, want, atol=0.501 if dtype == "same" else 1e-3)
        np.testing.assert_allclose(file["SCI"].data, np.load("again.npy"), 1e-6)
        np.testing.assert_array_equal(file["DQ"].data, image % 2)


def test_a_land_mask_whose_levels_have_another_name():
    sea = np.ones((1, 3, 10, 12), "i1")
    for level in range(3):
        sea[0, level, :, : 2 + 2 * level] = 0
    fields = {"tmask": (("t", "z", "y", "x"), sea), "votemper": (("time_counter", "deptht", "y", "x"), 10.0 * sea)}
    data = xr.Dataset(fields)
    data.to_netcdf("in.nc")
    run("in.nc --field votemper --slice all --sigma 2 -o out.nc")
    for got in (xr.load_dataset("out.nc"), quietly(data, 2), quietly(data.chunk(deptht=1), 2)):
        np.testing.assert_allclose(got.votemper, np.where(sea, 10, np.nan), 1e-5)


def test_gribs_long_names_make_a_vector():
    data = ocean()[0][["u", "v"]]
    for name in "uv":
        data[name].attrs = {"long_name": f"10 metre {name.upper()} wind component", "standard_name": "unknown"}
    np.testing.assert_allclose(quietly(data, "600km").u, np.exp(-((600 / 6371) ** 2)) * data.u, atol=2e-3)


def test_values_per_beam_are_refused_from_python():
    values = noise(9, 9)
    for data in (values * units.Jy / units.beam, xr.DataArray(values, attrs={"units": "Jy/beam"})):
        with pytest.raises(ValueError, match="beam"):
            smooth_tui.smooth(data, 2)


def test_flat_ground_stays_flat():
    aspect = np.full((9, 12), 90, "i2")
    aspect[:, :3] = -1
    np.testing.assert_allclose(quietly(aspect, 2, quantity="direction"), aspect, 1e-5)


def test_an_opacity_with_shades_spreads_and_the_profile_stays():
    pixels = np.zeros((20, 20, 4), "u1")
    pixels[8:12, 8:12], pixels[7, 8:12, 3] = 255, 128
    profile = bytes(16) + b"RGB " + bytes(108)
    Image.fromarray(pixels).save("in.png", icc_profile=profile)
    run("in.png --sigma 1 -o out.png")
    with Image.open("out.png") as got:
        np.testing.assert_allclose(got, gaussian_filter(pixels.astype("f8"), (1, 1, 0)), atol=0.501)
        assert got.info["icc_profile"] == profile


def test_info_on_a_huge_sparse_file_reads_only_its_header():
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in {"time": 1000, "y": 40000, "x": 40000}.items():
            file.createDimension(name, length)
        file.createVariable("v", "f4", ("time", "y", "x"), chunksizes=(1, 100, 100))[0, 0, :2] = [1, 3]
    text = command("info in.nc")
    assert "40000 rows" in text and "not read" in text
    assert "1 to 3" in command("info in.nc --slice 0 --window 0,0,9,9")
