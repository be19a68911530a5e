"""Outputs that replace their inputs: types, compression, several fields, and the rest of a file."""

import itertools
import shutil
import subprocess
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import rasterio
import tifffile
from astropy.io import fits
from PIL import Image
from scipy.ndimage import gaussian_filter

from .common import CUBE, Converter, same, write_geotiff

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
ALL = ("--slice", "all")
SAME = ("--dtype", "same")
DEFLATE = ("--compress", "deflate")
SMOOTH = ("-n", "1", "--sigma", "1.5")


def smoothed(values: Any) -> Any:
    return gaussian_filter(np.asarray(values, "f8"), 1.5, axes=(-2, -1))


def read_back(path: Path) -> Any:
    if path.suffix == ".tif":
        with rasterio.open(path) as file:
            return file.read(masked=True)
    if path.suffix == ".nc":
        with netCDF4.Dataset(path) as file:
            return file["field"][:]
    return fits.getdata(path) if path.suffix == ".fits" else np.load(path)


def check_every_type_in_every_format(convert: Converter) -> None:
    source = convert.folder / "in.npy"
    outputs = [("npy",), ("fits",), ("tif",), ("nc",), ("tif", *DEFLATE), ("nc", *DEFLATE), ("tif", "--cog", *DEFLATE)]
    for dtype, (extension, *options) in itertools.product(TYPES, outputs):
        values = (CUBE - (0 if dtype[0] == "u" else 50)).astype(dtype)
        np.save(source, values)
        found = read_back(convert(source, extension, *ALL, *SAME, *SMOOTH, *options))
        assert found.dtype.newbyteorder("=") == values.dtype, (dtype, extension, found.dtype)
        same(found, smoothed(values), atol=1e-4 if dtype[0] == "f" else 0.5001)
    assert read_back(convert(source, "tif", *ALL, "--dtype", "f64")).dtype == "f8"


def check_packing_goes_round_the_formats(convert: Converter) -> None:
    source = write_geotiff(convert.folder / "in.tif", (CUBE - 50).astype("i2"), nodata=0)
    with rasterio.open(source, "r+") as file:
        file.scales, file.offsets = [0.1] * 3, [273.15] * 3
    with rasterio.open(convert(source, "tif", *ALL, *SAME, *SMOOTH)) as file:
        assert (file.scales, file.offsets, file.nodata) == ((0.1,) * 3, (273.15,) * 3, 0)
        assert ((file.read() == 0) == (CUBE == 50)).all()
    expected = np.ma.masked_equal(CUBE - 50, 0) * 0.1 + 273.15
    for extension in ("nc", "fits"):
        same(read_back(convert(source, extension, *ALL, *SAME)), expected, atol=1e-4)


def check_packing_on_an_offset_keeps_its_digits(convert: Converter) -> None:
    source, step = convert.folder / "pressure.nc", 1e-4
    with netCDF4.Dataset(source, "w") as file:
        file.createDimension("y", CUBE.shape[1])
        file.createDimension("x", CUBE.shape[2])
        pressure = file.createVariable("p", "i2", ("y", "x"))
        pressure.setncatts({"scale_factor": step, "add_offset": 101_325.0})
        pressure[:] = 101_325 + CUBE[0] / 100
    for iterations, expected in [("0", CUBE[0]), ("1", gaussian_filter(CUBE[0].astype("f8"), 1))]:
        with netCDF4.Dataset(convert(source, "nc", "--dtype", "same", "--sigma", "1", "-n", iterations)) as file:
            same(file["p"][:] - 101_325, expected / 100, atol=0.6 * step)


def check_cog(convert: Converter) -> None:
    values = np.random.default_rng(2).normal(size=(2, 1100, 1300)).astype("f4")
    source = write_geotiff(convert.folder / "in.tif", values, nodata=-9999)
    for options in ((), DEFLATE):
        output = convert(source, "tif", *ALL, "--cog", *options)
        with rasterio.open(output) as file, rasterio.open(source) as original:
            assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert (file.overviews(1), file.block_shapes[0], file.nodata) == ([2, 4], (512, 512), -9999)
            assert (file.crs, file.transform) == (original.crs, original.transform)
            same(file.read(), values)
            same(file.read(out_shape=(2, 550, 650)), values.reshape(2, 550, 2, 650, 2).mean((2, 4)), atol=1e-6)
        validator = ["/usr/bin/python3", "-m", "osgeo_utils.samples.validate_cloud_optimized_geotiff"]
        if shutil.which("gdal_calc.py"):
            assert subprocess.run([*validator, "-q", "--full-check=yes", output], check=False).returncode == 0
        else:
            print("skipped: GDAL's validator, since its Python programs are not installed")
        with tifffile.TiffFile(output) as levels:
            starts = [page.dataoffsets[0] for page in levels.pages]
            assert starts == sorted(starts, reverse=True) and levels.pages[-1].offset < starts[-1]


def check_photographs(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    pixels = np.moveaxis(CUBE, 0, -1).astype("u1")
    for mode, options in itertools.product(("RGB", "RGBA"), ((), DEFLATE, ("--cog",))):
        Image.fromarray(pixels).convert(mode).save(source)
        with Image.open(convert(source, "tif", *ALL, *SAME, *SMOOTH, *options)) as picture:
            assert picture.mode == mode
            same(np.moveaxis(np.asarray(picture), -1, 0)[:3], smoothed(CUBE), atol=0.5001)


def check_imagej_settings(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    settings = {"axes": "CYX", "Ranges": (1.0, 9.0) * 3, "Labels": ["a", "µ", "c"], "mode": "composite"}
    orders: list[Any] = ["<", ">"]
    for order, options in itertools.product(orders, ((), DEFLATE)):
        tifffile.imwrite(source, CUBE.astype("u2"), imagej=True, byteorder=order, metadata=settings)
        output = convert(source, "tif", *ALL, *SAME, "--keep-rest", *options)
        with tifffile.TiffFile(output) as found, tifffile.TiffFile(source) as original:
            assert found.imagej_metadata == original.imagej_metadata
            same(found.asarray(), CUBE)


def check_a_channel_of_a_stack(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    stack = np.stack([CUBE, CUBE + 1]).astype("u2")
    tables = [np.full((3, 256), i, "u1") for i in range(3)]
    settings = {"axes": "ZCYX", "Ranges": (0.0, 1.0, 2.0, 3.0, 4.0, 5.0), "LUTs": tables, "Info": "a note"}
    tifffile.imwrite(source, stack, imagej=True, metadata=settings)
    with tifffile.TiffFile(convert(source, "tif", "--slice", "all,1", "--keep-rest")) as found:
        kept: Any = found.imagej_metadata
        assert (kept["Ranges"], kept["Info"]) == ((2.0, 3.0), "a note") and (np.array(kept["LUTs"]) == 1).all()
    tifffile.imwrite(source, stack, ome=True, photometric="minisblack", metadata={"axes": "ZCYX", "PhysicalSizeX": 0.2})
    with tifffile.TiffFile(convert(source, "tif", "--slice", "all,1")) as found:
        assert found.series[0].axes == "ZYX" and 'PhysicalSizeX="0.2"' in str(found.ome_metadata)
        same(found.asarray(), stack[:, 1])


def check_replacing_a_tiff_loses_nothing(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    tifffile.imwrite(source, CUBE.astype("u2"), photometric="minisblack", metadata={"axes": "ZYX", "exposure": 12})
    convert.in_place(source, *ALL)
    with tifffile.TiffFile(source) as found:
        assert found.series[0].axes == "ZYX" and "exposure" in str(found.shaped_metadata)
    with tifffile.TiffWriter(source, ome=True) as positions:
        for _ in range(2):
            positions.write(CUBE.astype("u2"), photometric="minisblack", metadata={"axes": "ZYX"})
    convert.in_place(source, *ALL)
    with tifffile.TiffFile(source) as found:
        assert [(series.axes, series.dtype.name) for series in found.series] == [("ZYX", "float32")] * 2
    with rasterio.open(write_geotiff(source, CUBE[:1].astype("u1")), "r+") as file:
        file.write_colormap(1, {7: (1, 2, 3, 255)})
    convert.in_place(source, *SAME)
    with rasterio.open(source) as file:
        assert file.colormap(1)[7] == (1, 2, 3, 255)


def check_memory_stays_under_its_cap(convert: Converter) -> None:
    """A field and a mask of 200 MB each, in chunks that reach across all the days."""
    source, output = convert.folder / "in.nc", convert.folder / "out.nc"
    with netCDF4.Dataset(source, "w") as file:
        for name, length in (("time", 200), ("lat", 360), ("lon", 720)):
            file.createDimension(name, length)
        for name in ("sst", "sea"):
            file.createVariable(name, "f4", tuple(file.dimensions), "zlib", complevel=1, chunksizes=(200, 36, 72))[
                :
            ] = 1
    command = [convert.binary, "run", source, *ALL, "--mask-field", "sea", "--memory", "32M", *DEFLATE, "-o", output]
    done = subprocess.run(["time", "-f", "%M", *map(str, command)], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and int(done.stderr.split()[-1]) < (32 + 100) * 1024, done.stderr


def write_ocean(path: Path, kind: Any) -> None:
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for name, length in (("time", None), ("lat", 37), ("lon", 45), ("letters", 3)):
            file.createDimension(name, length)
        file.createVariable("time", "f8", ("time",))[:] = [0, 1, 2]
        cube = ("time", "lat", "lon")
        file.createVariable("u", "f4", cube, compression="zlib", fill_value=1e20)[:] = CUBE
        file.createVariable("v", "i2", cube, fill_value=-999).setncatts({"scale_factor": np.float32(0.01)})
        file["v"][:] = CUBE
        file.createVariable("flags", "i1", cube, compression="zlib", chunksizes=(2, 10, 20))[:] = CUBE
        file.createVariable("depth", "f8", ("lat", "lon"))[:] = CUBE[0] + 1e-9
        file.createVariable("ship", "S1", ("time", "letters"))[:] = np.array([list("abc")] * 3, "S1")
        file.createVariable("version", "i4").assignValue(7)
        if kind == "NETCDF4":
            group = file.createGroup("quality")
            group.checked = np.uint16(3)
            group.createVariable("counts", "u8", ("lat",))[:] = np.arange(37, dtype="u8") + 2**60
            group.createVariable("notes", str, ("time",))[:] = np.array(["a", "µ", ""], object)


def assert_copied(found: Any, original: Any, changed: set[str]) -> None:
    assert list(found.variables) == list(original.variables)
    assert {name: len(own) for name, own in found.dimensions.items()} == {
        name: len(own) for name, own in original.dimensions.items()
    }
    for name, variable in original.variables.items():
        np.testing.assert_equal(found[name].__dict__, variable.__dict__)
        assert (found[name].dtype, found[name].dimensions) == (variable.dtype, variable.dimensions), name
        if name not in changed:
            np.testing.assert_array_equal(found[name][:], variable[:])
    for name, group in original.groups.items():
        assert found[name].__dict__ == group.__dict__
        assert_copied(found[name], group, set())


def check_the_rest_of_a_netcdf_file(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for kind, options in itertools.product(("NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"), ((), DEFLATE)):
        write_ocean(source, kind)
        output = convert(source, "nc", "--field", "v,u", *ALL, *SAME, *SMOOTH, "--keep-rest", *options)
        with netCDF4.Dataset(output, "a") as found, netCDF4.Dataset(source) as original:
            assert_copied(found, original, {"u", "v"})
            same(found["u"][:], smoothed(CUBE), atol=1e-4)
            same(found["v"][:], smoothed(CUBE), atol=0.0051)
            assert bool(options) == bool((found["u"].filters() or {}).get("zlib"))
            if kind == "NETCDF4":
                assert found["flags"].filters()["zlib"] and found["flags"].chunking() == [2, 10, 20]
            found["u"][3] = CUBE[0]
        with netCDF4.Dataset(output) as extended:
            same(extended["u"][2:], [smoothed(CUBE[2]), CUBE[0]], atol=1e-4)


def check_types_that_a_file_defines(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    pair = np.dtype([("a", "f4"), ("b", "i2", (2,))], align=True)
    with netCDF4.Dataset(source, "w") as file:
        file.createDimension("y", 37)
        file.createDimension("x", 45)
        file.createVariable("u", "f4", ("y", "x"))[:] = CUBE[0]
        sky = file.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1, "unknown": 9})
        file.createVariable("clouds", sky, ("y", "x"), fill_value=9, compression="zlib")[:] = CUBE[1] % 2
        file.createVariable("buoys", file.createCompoundType(pair, "pair"), ("y",))[:] = np.ones(37, pair)
    with netCDF4.Dataset(convert(source, "nc", "--field", "u", "--keep-rest", "--window", "2,3,9,8")) as found:
        assert found["clouds"].datatype.enum_dict["cloudy"] == 1 and found["clouds"].__dict__["_FillValue"] == 9
        same(found["clouds"][:], CUBE[1, 2:11, 3:11] % 2)
        assert (found["buoys"][:] == np.ones(9, pair)).all()


def check_a_map_that_is_not_last(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    kinds: list[Any] = ["NETCDF3_CLASSIC", "NETCDF4"]
    for kind, order in itertools.product(kinds, ((1, 2, 0), (1, 0, 2), (2, 1, 0))):
        with netCDF4.Dataset(source, "w", format=kind) as file:
            names = ["time", "lat", "lon"]
            for name, length, units in zip(names, CUBE.shape, ("days", "degrees_north", "degrees_east"), strict=True):
                file.createDimension(name, length)
                file.createVariable(name, "f4", (name,)).units = units
                file[name][:] = np.arange(length)
            file.createVariable("field", "f4", [names[axis] for axis in order])[:] = CUBE.transpose(order)
        for extension in ("nc", "npy"):
            same(read_back(convert(source, extension, *ALL, *SMOOTH)), smoothed(CUBE).transpose(order), atol=1e-4)


def check_the_rest_of_a_fits_file(convert: Converter) -> None:
    source = convert.folder / "in.fits"
    images = [fits.ImageHDU(CUBE[i].astype(dtype), name=dtype) for i, dtype in enumerate(("f4", "u2", "i4"))]
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1, 2])], name="STARS")
    fits.HDUList([fits.PrimaryHDU(header=fits.Header({"OBJECT": "M1"})), *images, table]).writeto(source)
    for options, names in (((), ["F4", "U2"]), (("--keep-rest",), ["F4", "U2", "I4", "STARS"])):
        with fits.open(convert(source, "fits", "--field", "U2,F4", *SAME, *SMOOTH, *options)) as found:
            found.verify("exception")
            assert [hdu.name for hdu in found[1:]] == names and found[0].header["OBJECT"] == "M1"
            assert found["U2"].data.dtype == "u2"
            same(found["U2"].data, smoothed(CUBE[1]), atol=0.5001)
            same(found["F4"].data, smoothed(CUBE[0]), atol=1e-4)


def check_archives(convert: Converter) -> None:
    source = convert.folder / "in.npz"
    np.savez(source, a=CUBE[0], b=CUBE[1], names=np.array(["x", "y"]))
    with np.load(convert(source, "npz", "--field", "a", *SMOOTH, "--keep-rest", *DEFLATE)) as found:
        same(found["a"], smoothed(CUBE[0]), atol=1e-4)
        assert (found["b"] == CUBE[1]).all() and list(found["names"]) == ["x", "y"]


def check_a_replaced_tiff_keeps_its_tiles_and_is_compressed(convert: Converter) -> None:
    for compress, expected in (("lzw", "deflate"), (None, None)):
        options = {"tiled": True, "blockxsize": 32, "blockysize": 16, "compress": compress, "nodata": -1}
        source = write_geotiff(convert.folder / "in.tif", CUBE.astype("f4"), **options)
        convert.in_place(source, "--slice", "all")
        with rasterio.open(source) as file:
            assert (file.block_shapes[0], file.profile.get("compress"), file.nodata) == ((16, 32), expected, -1)
            same(file.read(), CUBE)


def check_points_are_gridded_as_gdal_grids_them(convert: Converter) -> None:
    source = convert.folder / "in.xyz"
    points = [(500_000 + 30 * col, 4_100_000 - 20 * row, value) for (row, col), value in np.ndenumerate(CUBE[0])]
    northwards = sorted(points, key=lambda point: point[1])
    with_gaps = [point for point in points if point[2] != 50 and point[1] != 4_099_900]
    for listed in (points, northwards, sorted(points), with_gaps):
        np.savetxt(source, listed, "%d")
        with rasterio.open(source) as expected, rasterio.open(convert(source, "tif")) as found:
            assert found.transform.almost_equals(expected.transform)
            same(found.read(masked=True), expected.read(masked=True))
