"""The command's readers and its TIFF writer, against files that tifffile, GDAL and netCDF4 write and read."""

import gzip
import itertools
import json
import re
import subprocess
import sys
import zipfile

import netCDF4
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.transform import Affine
from rasterio.warp import transform
from scipy.ndimage import gaussian_filter

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

UTM = {"crs": "EPSG:32611", "transform": Affine(30, 0, 500000, 0, -30, 4100000)}
GREY = {"photometric": "minisblack"}
COMMAND = [sys.executable, "-m", "smooth_tui"]
COPY = "-n 0 --slice all"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(arguments, status=0):
    words = [*COMMAND, "run", "--device", "cpu", *arguments.split()]
    done = subprocess.run(words, check=False, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


def result(arguments):
    run(f"{arguments} -o result.npy")
    return np.load("result.npy")


def dimensions(name):
    fields = json.loads(subprocess.check_output([*COMMAND, "info", name, "--json"]))["fields"]
    return [{own["name"]: own["length"] for own in field["dimensions"]} for field in fields]


def counts(*shape, dtype="u2"):
    return np.random.default_rng(1).integers(0, 250, shape).astype(dtype)


def same(found, expected, tolerance=1e-3):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=tolerance)


def geotiff(values, name="in.tif", **options):
    bands, rows, cols = values.shape
    with rasterio.open(name, "w", "GTiff", cols, rows, bands, dtype=values.dtype, **{**UTM, **options}) as file:
        file.write(values)


def ome(data, uuid="urn:uuid:0", z=3, c=2, t=1):
    sizes = f'SizeX="7" SizeY="6" SizeZ="{z}" SizeC="{c}" SizeT="{t}" PhysicalSizeZ="0.5"'
    channels = "".join(f'<Channel ID="Channel:0:{i}" Name="dye {i}" SamplesPerPixel="1"/>' for i in range(c))
    pixels = f'<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" {sizes}>{channels}{data}</Pixels>'
    root = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{uuid}">'
    return f'<?xml version="1.0"?>{root}<Image ID="Image:0">{pixels}</Image></OME>'


def write_pages(name, pages, description):
    tifffile.imwrite(name, pages, description=description, metadata=None, **GREY)


def test_planes_lie_where_tiffdata_says():
    stack = counts(3, 2, 6, 7)
    places = np.random.default_rng(2).permutation(list(np.ndindex(3, 2)))
    data = "".join(f'<TiffData IFD="{i + 1}" FirstZ="{z}" FirstC="{c}"/>' for i, (z, c) in enumerate(places))
    write_pages("in.ome.tif", [stack[0, 0] + 9, *(stack[z, c] for z, c in places)], ome(data))
    assert "no OME image" in run(f"in.ome.tif {COPY} -o out.ome.tif")
    same(tifffile.imread("out.ome.tif"), stack)
    same(result("in.ome.tif -n 0 --field 1"), stack[0, 0] + 9)
    assert "would be lost" in run(f"in.ome.tif {COPY} -o in.ome.tif --force", 2)


def test_planes_that_were_never_taken_are_missing():
    pages = counts(9, 6, 7)
    write_pages("in.ome.tif", pages, ome('<TiffData PlaneCount="18"/>', t=3))
    assert "lacks 3" in run(f"in.ome.tif {COPY} -o out.ome.tif")
    same(tifffile.imread("out.ome.tif"), np.concatenate([pages, np.full((3, 6, 7), np.nan)]).reshape(2, 3, 2, 6, 7))


@pytest.mark.parametrize("has_companion", [False, True])
def test_one_file_of_a_set_holds_its_own_planes(folder, has_companion):
    stack = counts(6, 2, 6, 7)
    plane = '<TiffData IFD="{}" FirstZ="{}" FirstC="{}"><UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'
    data = "".join(plane.format(z // 2, z, c, n=2 * c + z % 2) for z, c in np.ndindex(6, 2))
    (folder / "set.companion.ome").write_text(ome(data, "urn:uuid:9", z=6))
    pointer = '<OME UUID="urn:uuid:3"><BinaryOnly MetadataFile="set.companion.ome" UUID="urn:uuid:9"/></OME>'
    write_pages("renamed.ome.tif", stack[1::2, 1], pointer if has_companion else ome(data, "urn:uuid:3", z=6))
    run("renamed.ome.tif --sigma z=1um -o out.ome.tif")
    same(tifffile.imread("out.ome.tif"), gaussian_filter(stack[1::2, 1] * 1.0, (1, 0, 0)))
    assert re.findall('dye .|PhysicalSizeZ="[^"]*', tifffile.tiffcomment("out.ome.tif")) == [
        'PhysicalSizeZ="1',
        "dye 1",
    ]
    assert "would be lost" in run(f"renamed.ome.tif {COPY} -o renamed.ome.tif --force", 2)


@pytest.mark.parametrize("options", ["", "--compress deflate"])
def test_images_are_positions_or_fields(options):
    images = [counts(2, 6, 7), counts(3, 8, 9), counts(2, 6, 7) + 500]
    with tifffile.TiffWriter("in.ome.tif") as file:
        for image, name in zip(images, "abc", strict=True):
            file.write(image, metadata={"axes": "ZYX", "Name": name}, **GREY)
    assert dimensions("in.ome.tif") == [{"position": 2, "z": 2}, {"z": 3}]
    run(f"in.ome.tif --field 0,1 --sigma z=1 {options} -o out.ome.tif")
    run(f"in.ome.tif --field b --sigma z=1 {options} -o b.ome.tif")
    run(f"in.ome.tif --field 0 --slice 1,all --sigma z=1 {options} -o c.ome.tif")
    for name, expected in (("out", "abc"), ("b", "b"), ("c", "c")):
        with tifffile.TiffFile(f"{name}.ome.tif") as file:
            assert "".join(series.name for series in file.series) == expected
            for series in file.series:
                same(series.asarray(), gaussian_filter(images["abc".index(series.name)] * 1.0, (1, 0, 0)))


@pytest.mark.parametrize("kind", [{"ome": True}, {"imagej": True}, {}])
def test_z_is_never_a_channel_or_a_time(kind):
    for axes, name in (("CYX", "channel"), ("TYX", "time")):
        tifffile.imwrite("in.tif", counts(5, 6, 7), metadata={"axes": axes}, **kind, **GREY)
        run(f"in.tif {COPY} -o out.tif")
        for file in ("in.tif", "out.tif"):
            assert name in run(f"{file} --sigma z=1", 2)
    stack = counts(2, 5, 2, 6, 7)
    tifffile.imwrite("in.tif", stack, metadata={"axes": "TZCYX"}, **kind, **GREY)
    same(result("in.tif --sigma z=1"), gaussian_filter(stack * 1.0, (0, 1, 0, 0, 0)))


def test_z_is_the_last_axis_that_has_no_name():
    tifffile.imwrite("in.tif", counts(2, 5, 6, 7), **GREY)
    same(result("in.tif --sigma z=1"), gaussian_filter(counts(2, 5, 6, 7) * 1.0, (0, 1, 0, 0)))


@pytest.mark.parametrize(
    ("axes", "shape", "options"),
    [
        ("ZAYX", (5, 2, 6, 7), {"ome": True, **GREY}),
        ("ZYXS", (5, 6, 7, 3), {"ome": True, "photometric": "rgb"}),
        ("ZSYX", (5, 3, 6, 7), {"ome": True, "photometric": "rgb", "planarconfig": "separate"}),
        ("ZYXS", (5, 6, 7, 2), {"ome": True, "planarconfig": "contig", **GREY}),
        ("ZYXS", (5, 6, 7, 3), {"photometric": "rgb"}),
        ("ZYX", (3, 6, 7), {"photometric": "rgb", "planarconfig": "separate"}),
        ("ZCYX", (5, 2, 6, 7), {"truncate": True, **GREY}),
    ],
)
def test_a_stack_keeps_its_axes(axes, shape, options):
    tifffile.imwrite("in.tif", counts(*shape), metadata={"axes": axes}, **options)
    run("in.tif --sigma z=1 --dtype same -o out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == axes
        same(file.asarray(), gaussian_filter(counts(*shape) * 1.0, 1, axes=[0]), 0.501)


def test_like_stacks_of_tifffile_are_positions():
    with tifffile.TiffWriter("in.tif") as file:
        for _ in range(2):
            file.write(counts(5, 6, 7), metadata={"axes": "ZYX"})
    assert dimensions("in.tif") == [{"position": 2, "z": 5}]


def test_any_input_becomes_an_ome_tiff():
    scale = {"axes": "TZCYX", "unit": "um", "spacing": 0.4, "finterval": 3, "tunit": "min"}
    tifffile.imwrite("imagej.tif", counts(2, 3, 2, 6, 7), imagej=True, resolution=(4, 2), metadata=scale)
    np.save("array.npy", counts(2, 2, 3, 5, 6, 7))
    geotiff(counts(5, 6, 7), "bands.tif")
    Image.fromarray(counts(6, 7, 3, dtype="u1")).save("photo.png")
    for name, axes, expected in [
        ("array.npy", "CTZYX", counts(2, 2, 3, 5, 6, 7)[0]),
        ("bands.tif", "CYX", counts(5, 6, 7)),
        ("photo.png", "YXS", counts(6, 7, 3)),
        ("imagej.tif", "TZCYX", counts(2, 3, 2, 6, 7)),
    ]:
        run(f"{name} {COPY} --dtype same -o out.OME.tiff")
        with tifffile.TiffFile("out.OME.tiff") as file:
            assert (file.series[0].kind, file.series[0].axes) == ("ome", axes)
            same(file.asarray(), expected)
            pixels = file.ome_metadata
    stated = 'PhysicalSizeX="0.25" PhysicalSizeY="0.5" PhysicalSizeZ="0.4" TimeIncrement="3" TimeIncrementUnit="min"'
    assert stated in pixels
    assert "OME" in run("bands.tif --slice all --cog -o out.ome.tif", 2)


def imagej_keys(name):
    with tifffile.TiffFile(name) as file:
        return file.imagej_metadata


def test_imagej_origin_follows_a_window_and_a_range():
    keys = {"axes": "ZCYX", "unit": "um", "xorigin": 1.5, "zorigin": 4}
    tifffile.imwrite("in.tif", counts(5, 2, 6, 7), imagej=True, resolution=(2, 2), metadata=keys)
    run("in.tif --slice 1:4,all --window 2,3,3,3 -o out.tif")
    assert [imagej_keys("out.tif")[key] for key in ("xorigin", "yorigin", "zorigin", "slices")] == [-1.5, -2, 3, 3]


@pytest.mark.parametrize(
    ("keys", "function"),
    [
        ({"cf": 0, "c0": -100.0, "c1": 0.5}, lambda x: x / 2 - 100),
        ({"cf": 0, "c0": -100.0, "c1": 1.0, "zeroclip": True}, lambda x: np.maximum(x - 100, 0)),
        ({"cf": 1, "c0": 1.0, "c1": 2.0, "c2": 0.01}, lambda x: 1 + 2 * x + 0.01 * x**2),
        ({"cf": 4, "c0": 2.0, "c1": 0.01}, lambda x: 2 * np.exp(0.01 * x)),
        ({"cf": 7, "c0": 9.0, "c1": 2.0, "c2": 80.0, "c3": 1.0}, lambda x: 1 + 8 / (1 + (x / 80) ** 2)),
        ({"cf": 21}, lambda x: np.log10(255 / np.maximum(x, 0.5))),
    ],
)
def test_imagej_calibration_is_applied_once(keys, function):
    stored = counts(6, 7, dtype="u1")
    tifffile.imwrite("in.tif", stored, imagej=True, metadata={**keys, "vunit": "OD", "min": 10, "max": 200})
    run("in.tif --sigma 1 --keep-rest -o out.tif")
    same(tifffile.imread("out.tif"), gaussian_filter(function(stored * 1.0), 1))
    found = imagej_keys("out.tif")
    assert "cf" not in found and found["vunit"] == "OD"
    same([found["min"], found["max"]], np.sort(function(np.array([10.0, 200]))))
    run("in.tif -n 0 --dtype same -o same.tif")
    same(result("same.tif -n 0"), function(stored * 1.0))


def test_signed_sixteen_bits_stay_as_imagej_stores_them():
    stored = counts(6, 7) + 32700
    tifffile.imwrite("in.tif", stored, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    run("in.tif -n 0 --dtype same -o out.tif")
    assert imagej_keys("out.tif")["c0"] == -32768 and (tifffile.imread("out.tif") == stored).all()


@pytest.mark.parametrize(("rows", "cols"), [(1201, 1201), (3601, 1801)])
def test_an_srtm_tile_is_read_as_gdal_reads_it(folder, rows, cols):
    heights = counts(rows, cols, dtype=">i2")
    # These heights are also the signature of a JPEG.
    heights[0, :3] = -40, -39, -32768
    heights.tofile("S34W071.hgt")
    (folder / "s34w071.hgt.gz").write_bytes(gzip.compress(heights.tobytes(), 1))
    with zipfile.ZipFile("S34W071.SRTMGL3.hgt.zip", "w") as archive:
        archive.write("S34W071.hgt")
    for name in ("S34W071.hgt", "s34w071.hgt.gz", "S34W071.SRTMGL3.hgt.zip"):
        run(f"{name} -n 0 --window 0,0,9,9 --dtype same -o out/")
        output = next((folder / "out").iterdir())
        assert output.name == name.split(".hgt")[0] + ".tif"
        with rasterio.open("S34W071.hgt") as tile, rasterio.open(output) as found:
            assert (found.crs, found.nodata) == (tile.crs, tile.nodata)
            same(found.transform, tile.transform, 1e-12)
            same(found.read(1), tile.read(1)[:9, :9])
        output.unlink()


@pytest.mark.parametrize("codec", ["lerc", "lerc_deflate", "lerc_zstd"])
def test_lerc_is_read_as_gdal_reads_it(codec):
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    layouts = [{"blockysize": 8}, {**tiles, "interleave": "band", "max_z_error": 0.6}, {**tiles, "endianness": "big"}]
    for layout, dtype in itertools.product(layouts, ("u1", "i2", "f4", "f8")):
        values = counts(2, 21, 35, dtype=dtype)
        if values.dtype.kind == "f":
            values[:, 3, 4] = values[1, 9, 9] = values[:, 16:, 32:] = np.nan
        geotiff(values, compress=codec, **layout)
        with rasterio.open("in.tif") as file:
            same(result(f"in.tif {COPY}"), file.read(), 0)
    picture = counts(4, 21, 35, dtype="u1")
    picture[3] = 255 * (picture[3] > 50)
    geotiff(picture, compress=codec, photometric="rgb", alpha="yes")
    same(result("in.tif -n 0 --slice 1"), np.where(picture[3], picture[1], np.nan))


@pytest.mark.parametrize("options", ["", "--cog"])
def test_a_map_with_a_palette_keeps_its_classes(options):
    classes = counts(1, 9, 600, dtype="u1") % 2 * 9 + 2
    geotiff(classes, photometric="palette", nbits=4)
    with rasterio.open("in.tif", "r+") as file:
        file.write_colormap(1, {2: (0, 0, 255), 11: (170, 110, 40)})
    assert "class" in run("in.tif --sigma 2", 2)
    run("in.tif --sigma 2 --quantity number -o means.tif")
    same(tifffile.imread("means.tif"), gaussian_filter(classes[0] * 1.0, 2))
    run(f"in.tif -n 0 {options} -o out.tif")
    with rasterio.open("out.tif") as file:
        same(file.read(), classes, 0)
        assert file.colormap(1)[11] == (170, 110, 40, 255)
        assert set(file.read(out_shape=(1, 5, 300)).flat) == {2, 11}


def test_a_picture_with_a_palette_is_its_colours(folder):
    picture = Image.fromarray(counts(6, 7, 3, dtype="u1")).quantize(16)
    picture.save("in.tif")
    run("in.tif --slice all --sigma 1 --dtype same -o out.tif")
    same(tifffile.imread("out.tif"), gaussian_filter(np.array(picture.convert("RGB"), float), (1, 1, 0)), 0.501)
    (folder / "in.tfw").write_text("30 0 0 -30 500015 4099985")
    same(result("in.tif -n 0"), np.array(picture))


def test_nan_is_declared_as_nodata():
    geotiff(np.where(counts(1, 6, 7) > 200, np.nan, 1).astype("f4"))
    run("in.tif -o out.tif")
    with rasterio.open("out.tif") as file:
        assert (file.read_masks() == 255 * (counts(1, 6, 7) <= 200)).all()


def add_map(file, coordinates="", field="v", **attributes):
    """Cells of 1 km, the first of which lies on the central meridian of a UTM zone."""
    for name, centres in (("y", 4100 - np.arange(6)), ("x", 500 + np.arange(7))):
        file.createDimension(name, len(centres))
        axis = file.createVariable(coordinates + name, "f8", (name,))
        axis.setncatts({"units": "km", "standard_name": f"projection_{name}_coordinate"})
        axis[:] = centres
    file.createVariable(field, "f4", ("y", "x")).setncatts(attributes)
    file[field][:] = counts(6, 7)


def add_system(file, name, code):
    file.createVariable(name, "i4").crs_wkt = rasterio.CRS.from_epsg(code).to_wkt()


def assert_in_zone_11():
    for options in ("", "--keep-rest"):
        run(f"in.nc --field v --window 1,0,4,5 {options} -o out.nc")
        run("out.nc --field v -o out.tif")
        with rasterio.open("out.tif") as file:
            found = transform(file.crs, "EPSG:4326", *file.xy([0], [0]))
        same(found, transform("EPSG:32611", "EPSG:4326", [500e3], [4099e3]), 1e-7)


@pytest.mark.parametrize("easting", [500, 500_000])
def test_a_false_easting_is_in_the_unit_of_x_unless_that_is_off_the_earth(easting):
    with netCDF4.Dataset("in.nc", "w") as file:
        add_map(file, grid_mapping="crs")
        mapping = {"grid_mapping_name": "transverse_mercator", "scale_factor_at_central_meridian": 0.9996}
        file.createVariable("crs", "i4").setncatts(mapping | {"longitude_of_central_meridian": -117.0})
        file["crs"].false_easting = float(easting)
    assert_in_zone_11()


@pytest.mark.parametrize("mapping", ["/crs", "../../crs", "../../other/crs", "wgs: lat lon /crs: x y"])
@pytest.mark.parametrize("coordinates", ["", "/place/"])
def test_names_are_found_among_groups(mapping, coordinates):
    with netCDF4.Dataset("in.nc", "w") as file:
        add_map(file, coordinates, "/a/b/v", grid_mapping=mapping)
        for name, code in (
            ("crs", 32611),
            ("/other/crs", 32611),
            ("/a/crs", 32633),
            ("/a/b/crs", 32633),
            ("wgs", 4326),
        ):
            add_system(file, name, code)
    assert_in_zone_11()


def test_a_sibling_group_keeps_the_coordinates_of_its_own_dimensions():
    with netCDF4.Dataset("in.nc", "w") as file:
        add_map(file.createGroup("a"), field="u")
        file.createDimension("y", 6)
        file.createDimension("x", 7)
        file.createVariable("/b/v", "f4", ("y", "x"))[:] = counts(6, 7)
    run("in.nc --field u --sigma 1km")
    run("in.nc --field v --sigma 1km", 2)
