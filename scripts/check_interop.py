#!/usr/bin/env python3
"""Checks smooth-tui against rasterio, netCDF4, astropy and NumPy.

Usage: scripts/check_interop.py PATH_TO_SMOOTH_TUI

Each check writes a file with one of those libraries, converts it with `run -n 0`, and reads the
result back with the library. The files in ../shared/data are converted too, where that exists.
"""

import gzip
import itertools
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import rasterio
from astropy.io import fits
from astropy.wcs import WCS
from rasterio.transform import Affine
from rasterio.windows import Window

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data"
UTM = Affine(30, 0, 500_000, 0, -30, 4_100_000)
CUBE = np.random.default_rng(1).integers(1, 100, (3, 37, 45))
WINDOW = ("--window", "3,5,20,17")


class Converter:
    """Runs the program in a scratch folder."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def __call__(self, source: Path, extension: str, *options: str) -> Path:
        output = self.folder / f"out.{extension}"
        command = [str(self.binary), "run", str(source), "-n", "0", "--device", "cpu", "-o", str(output)]
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return output


def same(found: Any, expected: Any, atol: float = 0) -> None:
    """The same shape, the same missing cells, and the same values after rounding to f32."""
    found, expected = (np.ma.filled(np.ma.asarray(side).astype("f8"), np.nan) for side in (found, expected))
    assert found.shape == expected.shape, (found.shape, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=3e-7, atol=atol)


def check_npy(convert: Converter) -> None:
    source = convert.folder / "in.npy"
    types = ["?", "u1", "i1", ">u2", "i2", "u4", ">i4", "u8", "i8", "f2", ">f4", "f4", "f8", np.longdouble]
    for dtype, order in itertools.product(types, (np.ascontiguousarray, np.asfortranarray)):
        np.save(source, order(CUBE.astype(dtype)))
        same(np.load(convert(source, "npy", "--slice", "all", *WINDOW)), CUBE.astype(dtype)[:, 3:23, 5:22])
    for save in (np.savez, np.savez_compressed):
        save(convert.folder / "in.npz", a=CUBE, x=np.arange(45), label="text")
        same(np.load(convert(convert.folder / "in.npz", "npy", "--slice", "2")), CUBE[2])


def check_tables(convert: Converter) -> None:
    source, values = convert.folder / "in.npy", np.where(CUBE[0] > 90, np.nan, CUBE[0] / 7e5)
    np.save(source, values)
    for extension, delimiter in (("csv", ","), ("tsv", "\t"), ("txt", None)):
        same(np.loadtxt(convert(source, extension), delimiter=delimiter), values)


def check_geotiff(convert: Converter, source: Path) -> None:
    with rasterio.open(source) as before, rasterio.open(convert(source, "tif", "--slice", "all")) as after:
        assert (after.transform, after.crs, after.units) == (before.transform, before.crs, before.units)
        assert after.descriptions == before.descriptions
        assert (after.rpcs and after.rpcs.to_dict()) == (before.rpcs and before.rpcs.to_dict())
        assert before.nodata is None or np.float32(after.nodata) == np.float32(before.nodata)
        assert " run " in after.tags()["history"]
        scales, offsets = (np.reshape(values, (-1, 1, 1)) for values in (before.scales, before.offsets))
        same(after.read(masked=True), before.read(masked=True) * scales + offsets)


def write_geotiff(path: Path, values: Any, **options: Any) -> Path:
    profile = {"crs": "EPSG:32633", "transform": UTM, "photometric": "minisblack", **options}
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=values.dtype, **profile) as file:
        file.write(values)
        file.units = ["°C"] * count
        file.descriptions = [f"band <{i}>" for i in range(count)]
    return path


def check_tiff_layouts(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    layouts: list[dict[str, Any]] = [{"blockysize": 5}, {**tiles, "interleave": "band", "endianness": "big"}]
    packings = [("none", 1), ("packbits", 1), ("lzw", 2), ("deflate", 2), ("zstd", 2), ("deflate", 3)]
    for layout, (compress, predictor), dtype in itertools.product(layouts, packings, ("i2", "f4", "f8")):
        if (predictor, dtype) != (3, "i2"):
            options = {"compress": compress, "predictor": predictor, "nodata": 7, **layout}
            check_geotiff(convert, write_geotiff(source, CUBE.astype(dtype), **options))
    for bits, dtype in ((1, "u1"), (4, "u1"), (12, "u2"), (16, "f4")):
        check_geotiff(convert, write_geotiff(source, (CUBE % 2**bits).astype(dtype), nbits=bits, **tiles))
    sparse = np.where(np.arange(45) < 32, -1, CUBE).astype("i2")
    check_geotiff(convert, write_geotiff(source, sparse, nodata=-1, sparse_ok=True, bigtiff="yes", **tiles))
    check_geotiff(convert, write_geotiff(source, CUBE[:1].astype("u1"), photometric="miniswhite"))
    check_geotiff(convert, write_geotiff(source, CUBE[:1].astype("u1"), photometric="palette"))
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(write_geotiff(source, CUBE.astype("u1")), "r+") as file,
    ):
        file.write_mask(CUBE[0] > 20)
    check_geotiff(convert, source)
    ramp = np.indices((3, 37, 45)).sum(axis=0).astype("u1") + np.array([0, 40, 90], "u1")[:, None, None]
    for photometric in ("ycbcr", "rgb"):
        with rasterio.open(write_geotiff(source, ramp, compress="jpeg", photometric=photometric)) as file:
            same(np.load(convert(source, "npy", "--slice", "all")), file.read(), atol=4)


def check_places(convert: Converter) -> None:
    for transform, meaning in itertools.product((UTM * Affine.rotation(20), UTM), ("Point", "Area")):
        source = write_geotiff(convert.folder / "in.tif", CUBE[:1].astype("i2"), transform=transform, nodata=7)
        with rasterio.open(source, "r+") as file:
            file.update_tags(AREA_OR_POINT=meaning)
        for extension in ("tif", "asc") if transform == UTM else ("tif",):
            with rasterio.open(source) as before, rasterio.open(convert(source, extension, *WINDOW)) as after:
                assert after.transform.almost_equals(before.window_transform(Window(5, 3, 17, 20))), extension
                same(after.read(masked=True), before.read(masked=True)[:, 3:23, 5:22])
    grid = convert(source, "asc").rename(convert.folder / "in.asc")
    grid.with_suffix(".prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt())
    for extension in ("tif", "asc"):
        with rasterio.open(convert(grid, extension)) as after:
            assert (after.transform, after.crs.to_epsg(), after.nodata) == (UTM, 32633, 7), extension
    with netCDF4.Dataset(convert(source, "nc")) as after:
        same(after["x"][:], 500_015 + 30 * np.arange(45))
        same(after["field"][:], np.ma.masked_equal(CUBE[0], 7))


def check_units(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for (unit, metres), epsg in itertools.product((("km", 1000), ("ft", 0.3048), ("mm", 0.001)), (None, 32633)):
        with netCDF4.Dataset(source, "w") as file:
            for name, length, step in (("y", 37, -2), ("x", 45, 2)):
                file.createDimension(name, length)
                file.createVariable(name, "f8", (name,)).units = unit
                file[name][:] = step * np.arange(length)
            file.createVariable("heat", "f4", ("y", "x"))[:] = CUBE[0]
            if epsg:
                file.createVariable("crs", "i4").crs_wkt = rasterio.CRS.from_epsg(epsg).to_wkt()
                file["heat"].grid_mapping = "crs"
        for extension in ("tif", "asc"):
            with rasterio.open(convert(source, extension)) as after:
                same(after.res[0] * after.crs.units_factor[1], 2 * metres)
                assert not epsg or after.crs.to_epsg() == epsg, (unit, extension)


def check_netcdf(convert: Converter, source: Path, name: str) -> None:
    output = convert(source, "nc", "--field", name, "--slice", "all")
    with netCDF4.Dataset(source) as before, netCDF4.Dataset(output) as after:
        old, new = before[name], after[name.split("/")[-1]]
        assert new.dimensions == old.dimensions
        same(new[:], old[:], atol=1e-7 * np.nanmax(np.abs(old[:])))
        for key in {"units", "long_name", "grid_mapping"} & set(old.ncattrs()):
            assert new.getncattr(key) == old.getncattr(key)
        for companion in {*old.dimensions, getattr(old, "grid_mapping", "")} & set(before.variables):
            np.testing.assert_array_equal(after[companion][:], before[companion][:])
            np.testing.assert_equal(after[companion].__dict__, before[companion].__dict__)
        assert " run " in after.history
        assert after.history.startswith(getattr(before, "history", ""))


def check_netcdf_kinds(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for kind in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"):
        with netCDF4.Dataset(source, "w", format=kind) as file:
            file.history = "made"
            for name, length, units in (("time", 3, "days"), ("lat", 37, "degrees_north"), ("lon", 45, "degrees_east")):
                file.createDimension(name, None if name == "time" else length)
                file.createVariable(name, "f8", (name,)).units = units
                file[name][:] = np.arange(length) / 2
            file.createVariable("crs", "i4").grid_mapping_name = "latitude_longitude"
            group = file.createGroup("model") if kind == "NETCDF4" else file
            wind = group.createVariable("wind", "i1", ("time", "lat", "lon"), zlib=True, fill_value=-1)
            wind.set_auto_maskandscale(False)
            wind[:] = np.where(CUBE == 50, 255, CUBE + 100).astype("u1").view("i1")
            wind.setncatts({"_Unsigned": "true", "scale_factor": 0.5, "units": "m/s", "grid_mapping": "crs"})
            rain = file.createVariable("rain", "f4", ("time", "lat", "lon"))
            rain[:2] = CUBE[:2]
            rain.valid_range = np.array([5, 90], "f4")
        check_netcdf(convert, source, "model/wind" if kind == "NETCDF4" else "wind")
        check_netcdf(convert, source, "rain")
        with netCDF4.Dataset(convert(source, "nc", "--field", "rain", "--slice", "1", *WINDOW)) as after:
            assert (list(after["time"][:]), after["lat"][0], after["lon"][0]) == ([0.5], 1.5, 2.5)
            same(after["rain"][:], np.ma.masked_outside(CUBE[1:2, 3:23, 5:22], 5, 90))
    with rasterio.open(convert(source, "tif", "--field", "rain", "--slice", "0")) as after:
        assert (after.xy(2, 4), after.crs.is_geographic) == ((2, 1), True)


def check_fits(convert: Converter, source: Path, hdu: int) -> None:
    with (
        fits.open(source) as before,
        fits.open(convert(source, "fits", "--field", str(hdu), "--slice", "all")) as after,
    ):
        after.verify("exception")
        same(after[0].data, before[hdu].data)
        assert WCS(after[0].header).to_header() == WCS(before[hdu].header).to_header()
        assert after[0].header.get("BUNIT") == before[hdu].header.get("BUNIT")
        assert " run " in "".join(f"{line:<72}" for line in after[0].header["HISTORY"])


def check_fits_kinds(convert: Converter) -> None:
    source, wcs = convert.folder / "in.fits", WCS(naxis=3)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN", "FREQ"], [150, 2, 1e9]
    wcs.wcs.cdelt, wcs.wcs.crpix = [-1e-3, 1e-3, 1e6], [20, 18, 1]
    header = wcs.to_header()
    header.update(BUNIT="Jy/beam", OBJECT="a name that runs on " * 6)
    images = [fits.ImageHDU(CUBE.astype(dtype), header) for dtype in ("u1", "i1", "u2", "i4", "u8", "f4", "f8")]
    for method, dtype in itertools.product(("RICE_1", "GZIP_1", "GZIP_2"), ("u2", "f4")):
        images.append(fits.CompImageHDU(CUBE.astype(dtype), header, compression_type=method))
    table = fits.BinTableHDU.from_columns([fits.Column("n", "J", array=[1, 2])])
    fits.HDUList([fits.PrimaryHDU(), table, *images]).writeto(source, overwrite=True, checksum=True)
    for hdu in range(2, 2 + len(images)):
        check_fits(convert, source, hdu)
    packed = convert.folder / "in.fits.gz"
    packed.write_bytes(gzip.compress(source.read_bytes()))
    with fits.open(convert(packed, "fits", "--field", "4", "--slice", "2", *WINDOW)) as after:
        same(after[0].data, CUBE[2:, 3:23, 5:22])
        assert after[0].header["OBJECT"] == header["OBJECT"].strip()
        found = WCS(after[0].header).pixel_to_world_values(0, 0, 0)
        np.testing.assert_allclose(found, wcs.pixel_to_world_values(5, 3, 2), rtol=1e-12)


def checks() -> Iterator[tuple[str, Callable[[Converter], None]]]:
    maps = (check_tiff_layouts, check_places, check_units)
    for own in (check_npy, check_tables, *maps, check_netcdf_kinds, check_fits_kinds):
        yield own.__name__, own
    if not SAMPLES.is_dir():
        print("skipped: the sample data, since there is no ../shared")
        return
    for path in sorted(SAMPLES.glob("tiff/*.tif")):
        if path.name != "img3d.tif":  # GDAL reads only the first page of a stack.
            yield path.name, partial(check_geotiff, source=path)
    variables = {"reduced": "sst", "sub": "u", "tmmx_20190121": "air_temperature", "PLANET_SCOPE_3D": "blue"}
    for stem, name in variables.items():
        yield stem, partial(check_netcdf, source=SAMPLES / "netcdf" / f"{stem}.nc", name=name)
    for stem, hdu in {"1904-66_AZP": 0, "m13": 0, "scale": 0, "o4sp040b0_raw": 4, "resampled_hmi": 0}.items():
        yield stem, partial(check_fits, source=SAMPLES / "fits" / f"{stem}.fits", hdu=hdu)


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    failures = 0
    for name, check in checks():
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(Converter(Path(sys.argv[1]).resolve(), Path(folder)))
                print(f"ok     {name}")
            except (AssertionError, OSError, KeyError):
                failures += 1
                print(f"FAILED {name}\n{traceback.format_exc()}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
