#!/usr/bin/env python3
"""Writes quirks/: ordinary files that are easy to misread, made with the libraries that users make theirs with.

Unless a function says otherwise, the cell at row r and column c holds 10 r + c, on 5 rows and 6 columns,
and row 1, column 2 is the one that is meant to be missing.
"""

import contextlib
import shutil
from pathlib import Path
from typing import Any, Literal

import netCDF4
import numpy as np
import rasterio
import rasterio.shutil
import tifffile
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable
from PIL import Image
from rasterio.enums import ColorInterp

HERE = Path(__file__).parent / "quirks"
RAMP = np.tensordot([10, 1], np.indices((5, 6)), 1)
HOLE = RAMP == 12
OPACITY = np.where(HOLE, 0, 255).astype("u1")
UTM = rasterio.Affine(30, 0, 500_000, 0, -30, 4_100_000)


def geotiff(
    name: str, values: Any, crs: str = "EPSG:32633", first: dict[str, Any] | None = None, **options: Any
) -> Any:
    """`first` are properties that GDAL stores only if they come before the values. Returns the file, still open."""
    bands = np.reshape(values, (-1, 5, 6))
    file = rasterio.open(HERE / name, "w", "GTiff", 6, 5, len(bands), crs, UTM, bands.dtype, **options)
    for key, value in (first or {}).items():
        setattr(file, key, value)
    file.write(bands)
    return file


def netcdf(
    name: str, values: Any, kind: Literal["NETCDF3_CLASSIC", "NETCDF4"] = "NETCDF3_CLASSIC", **axes: Any
) -> netCDF4.Dataset:
    """Each axis is its coordinates and their attributes. Returns the file, still open, with the variable `heat`."""
    file = netCDF4.Dataset(HERE / name, "w", format=kind)
    for axis, (centres, attributes) in (axes or {"y": (None, {}), "x": (None, {})}).items():
        file.createDimension(axis, values.shape[len(file.dimensions)])
        if centres is not None:
            file.createVariable(axis, centres.dtype, (axis,)).setncatts(attributes)
            file[axis][:] = centres
    compression: Any = "zstd" if "zstd" in name else None
    file.createVariable("heat", values.dtype, tuple(file.dimensions), compression=compression)[:] = values
    return file


def globe(lat: Any, lon: Any) -> dict[str, Any]:
    return {"lat": (lat, {"units": "degrees_north"}), "lon": (lon, {"units": "degrees_east"})}


def sky(**cards: Any) -> Any:
    header = fits.Header({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 20.0})
    header.update({"CRPIX1": 3.0, "CRPIX2": 2.0, "CDELT1": -1 / 3600, "CDELT2": 1 / 3600, **cards})
    return header


def missing() -> None:
    lowest = np.where(HOLE, np.finfo("f4").min, RAMP)
    for name, dtype, tag in (("short", "f4", "-3.4e+38"), ("wide", "f8", "-3.40282e+38"), ("huge", "f4", "-1.797e308")):
        tifffile.imwrite(HERE / f"nodata-{name}.tif", lowest.astype(dtype), extratags=[(42113, "s", 0, tag, False)])
    with netcdf("nodata-was-f32.nc", np.where(HOLE, np.float32(1e20), RAMP).astype("f8")) as file:
        file["heat"].missing_value = 1e20
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), geotiff("masked.tif", RAMP.astype("u1")) as raster:
        raster.write_mask(OPACITY)
    meanings = {"colorinterp": [ColorInterp.gray, ColorInterp.alpha, ColorInterp.undefined]}
    bands = np.stack([RAMP, OPACITY, RAMP]).astype("u1")
    geotiff("alpha-between.tif", bands, first=meanings, photometric="minisblack").close()
    # The fourth band is infrared, and 0 all over.
    geotiff("nodata-over-alpha.tif", np.stack([RAMP, RAMP, RAMP, 0 * RAMP]).astype("u1"), nodata=12).close()
    # Only the hole is black; the first row has no red.
    colour = np.where(HOLE, 0, np.stack([np.where(RAMP < 10, 0, 100), RAMP + 1, RAMP + 1])).astype("u1")
    geotiff("black-is-nodata.tif", colour, nodata=0).close()
    # The second page lacks its first cell instead.
    with tifffile.TiffWriter(HERE / "two-masks.tif") as pages:
        for mask in (~HOLE, RAMP > 0):
            pages.write(RAMP.astype("u1"), metadata=None)
            pages.write(mask, subfiletype=4, photometric="mask", metadata=None)
    geotiff("voids.tif", np.where(HOLE, -32768, RAMP).astype("i2")).close()
    # 200 more than elsewhere.
    with netcdf("unsigned.nc", np.where(HOLE, 255, RAMP + 200).astype("u1").view("i1")) as file:
        file["heat"].setncatts({"valid_range": np.array([0, 254], "i2")})


def values() -> None:
    """None has a hole."""
    for name, dtype, level in (("shuffled", "f4", 0), ("quantized", "f8", -0.001)):
        hdu = fits.CompImageHDU(RAMP.astype(dtype), compression_type="GZIP_2", quantize_level=level)
        hdu.writeto(HERE / f"{name}.fits")
    packing = {"scales": [0.5], "offsets": [500.0]}
    geotiff("heights.tif", (2 * RAMP - 1000).astype("i2"), "EPSG:32633+5773", packing).close()
    for count in (2, 3, 4):
        bands = np.stack([RAMP + 50 * band for band in range(count)]).astype("u1")
        geotiff(f"jpeg-{count}.tif", bands, compress="jpeg", jpeg_quality=100, photometric="minisblack").close()
    netcdf("zstd.nc", RAMP.astype("f4"), "NETCDF4").close()
    with netcdf("wind.nc", RAMP.astype("f4")) as file:
        file["heat"].setncatts({"standard_name": "wind_from_direction", "units": "degree"})
    with geotiff("markup.tif", RAMP.astype("u1")) as raster:
        raster.units = ['ug/m3 (<2.5 µm) & "more"']
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(RAMP.astype("u1")).save(HERE / "turned.jpg", exif=exif)


def places() -> None:
    heat, rows, cols = RAMP.astype("f4"), np.arange(5.0), np.arange(6.0)
    geotiff("feet.tif", heat, "EPSG:2263+6360").close()
    geotiff("own-projection.tif", heat, "+proj=laea +lat_0=40 +lon_0=15 +datum=WGS84 +units=ft").close()
    tifffile.imwrite(HERE / "plain.tif", heat)
    fine = globe((-30 - np.arange(40) / 4000).astype("f4"), (140 + np.arange(40) / 4000).astype("f4"))
    netcdf("fine.nc", np.zeros((40, 40), "i1"), **fine).close()
    netcdf("date-line.nc", heat, **globe(-rows, (175 + 2 * cols + 180) % 360 - 180)).close()
    # The last column is the first again.
    netcdf("meridian-twice.nc", np.c_[heat, heat[:, 0]], **globe(rows, 60 * np.arange(7.0) - 180)).close()
    netcdf("indices.nc", heat, y=(rows, {}), x=(np.arange(1000, 1006, dtype="i4"), {})).close()
    with netcdf("curvilinear.nc", heat) as file:
        for name, units in (("lat", "degrees_north"), ("lon", "degrees_east")):
            file.createVariable(name, "f4", ("y", "x")).units = units
            file[name][:] = RAMP
        file["heat"].coordinates = "lat lon"
    with netcdf("askew.nc", heat) as file:
        # Cells of 0.01 by 0.02 degrees at the equator, turned by half a radian.
        places = (0.01 * cols + 0.02j * rows[:, None]) * np.exp(0.5j)
        for name, units, degrees in (("lat", "degrees_north", places.imag), ("lon", "degrees_east", places.real)):
            file.createVariable(name, "f8", ("y", "x")).units = units
            file[name][:] = degrees
        file["heat"].coordinates = "lat lon"
    netcdf("times.nc", heat, y=(2 * rows, {"units": "ms"}), x=(2 * cols, {"units": "ms"})).close()
    angles: dict[str, Any] = {
        "y": (-rows, {"standard_name": "grid_latitude"}),
        "x": (cols, {"standard_name": "grid_longitude"}),
    }
    with netcdf("rotated.nc", heat, **angles) as file:
        file["x"].units = file["y"].units = "degrees"
        file.createVariable("pole", "i4").grid_mapping_name = "rotated_latitude_longitude"
        file["pole"].setncatts({"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0})
        file["heat"].grid_mapping = "pole"
    with netcdf("lambert.nc", heat, y=(-3 * rows, {"units": "km"}), x=(3 * cols, {"units": "km"})) as file:
        file.createVariable("crs", "i4").grid_mapping_name = "lambert_conformal_conic"
        file["crs"].setncatts({"standard_parallel": [33.0, 45.0], "earth_radius": 6370000.0})
        file["crs"].setncatts({"longitude_of_central_meridian": -97.0, "latitude_of_projection_origin": 40.0})
        file["heat"].grid_mapping = "crs"
    tifffile.imwrite(HERE / "microns.ome.tif", heat, metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5})
    text = str(tifffile.tiffcomment(HERE / "microns.ome.tif"))
    units = "PhysicalSizeXUnit='&#181;m' PhysicalSizeYUnit='&#xB5;m' PhysicalSizeX="
    tifffile.tiffcomment(HERE / "microns.ome.tif", text.replace("PhysicalSizeX=", units))


def surroundings() -> None:
    heat = RAMP.astype("f4")
    kinds: list[Literal["NETCDF3_CLASSIC", "NETCDF4"]] = ["NETCDF3_CLASSIC", "NETCDF4"]
    for name, kind in zip(("model.nc", "model4.nc"), kinds, strict=True):
        with netcdf(name, heat, kind, **globe(np.arange(5.0), np.arange(6.0))) as file:
            file.history = "made"
            file.createVariable("ice", "i2", ("lat", "lon"))[:] = -RAMP
            file["lon"].actual_range = [0.0, 5.0]
            file["heat"].setncatts({"ancillary_variables": "ice", "actual_range": [0.0, 45.0]})
    primary = fits.PrimaryHDU(header=sky(CD1_1=1.0, CD2_2=1.0, BUNIT="adu", OBSERVER="someone"))
    extensions = [fits.ImageHDU(heat, sky(CNPIX1=700, CNPIX2=900), "SCI"), fits.ImageHDU(-RAMP.astype("i2"), name="DQ")]
    fits.HDUList([primary, *extensions]).writeto(HERE / "extensions.fits")
    wcs = WCS(sky())
    wcs.cpdis1 = wcs.cpdis2 = DistortionLookupTable(np.ones((2, 2), "f4"), (1, 1), (1, 1), (4, 4))
    hdus = wcs.to_fits(relax=True)
    hdus[0].data = heat
    hdus.writeto(HERE / "distorted.fits")


def stacks() -> None:
    with tifffile.TiffWriter(HERE / "pages.tif") as file:
        for page, (nodata, scale) in enumerate([(12, 1), (-24, 0.5), (None, None)]):
            item = f'<GDALMetadata><Item name="SCALE" sample="0" role="scale">{scale}</Item></GDALMetadata>'
            tags: Any = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 1000 * page, 0, 0))]
            tags += [(42112, "s", 0, item), (42113, "s", 0, str(nodata))] if nodata else []
            file.write((RAMP * [1, -2, 1][page]).astype("i2"), metadata=None, extratags=tags)
    cube = np.stack([RAMP + 100 * plane for plane in range(4)])
    lut = np.tile(np.arange(256, dtype="u1"), (3, 1))
    imagej = {"axes": "TZYX", "spacing": 0.5, "unit": "micron", "finterval": 2, "min": 3, "max": 300, "LUTs": [lut]}
    hyperstack = cube.reshape(2, 2, 5, 6).astype(">u2")
    tifffile.imwrite(HERE / "z.tif", hyperstack, imagej=True, byteorder=">", resolution=(4, 4), metadata=imagej)
    ome = {"axes": "ZYX", "PhysicalSizeZ": 250, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite(HERE / "z.ome.tif", cube.astype("u2"), photometric="minisblack", metadata=ome)
    fits.writeto(HERE / "spectra.fits", cube.astype("f4"), sky(CTYPE3="FREQ", CDELT3=-2e6, CRVAL3=1.4e9))
    days = np.array([0.0, 6, 12, 24]), {"units": "hours since 2000-01-01"}
    netcdf("hours.nc", cube.astype("f4"), time=days, y=(None, {}), x=(None, {})).close()


def datasets() -> None:
    """Three days of two currents, a packed temperature and a land mask."""
    cube = np.stack([RAMP + 100 * day for day in range(3)])
    axes = {
        "time": (np.arange(3.0), {"units": "days since 2020-01-01"}),
        "lat": (np.arange(5.0), {"units": "degrees_north"}),
        "lon": (np.arange(0.0, 360, 60), {"units": "degrees_east"}),
    }
    kinds: list[tuple[str, Any]] = [("ocean.nc", "NETCDF3_CLASSIC"), ("ocean4.nc", "NETCDF4")]
    for name, kind in kinds:
        with netCDF4.Dataset(HERE / name, "w", format=kind) as file:
            for axis, (centres, attributes) in axes.items():
                file.createDimension(axis, None if axis == "time" else len(centres))
                file.createVariable(axis, "f8", (axis,)).setncatts(attributes)
                file[axis][:] = centres
            file.createVariable("u", "f4", tuple(axes))[:] = cube
            file.createVariable("v", "f8", tuple(axes))[:] = -cube
            sst = file.createVariable("sst", "i2", tuple(axes), fill_value=-32768)
            sst.setncatts({"scale_factor": 0.25, "add_offset": 200.0, "units": "K"})
            sst[:] = np.ma.array(cube, mask=np.broadcast_to(HOLE, cube.shape))
            file.createVariable("sea", "i1", ("lat", "lon"))[:] = ~HOLE
            file.createVariable("cost", "i4", ("time",))[:] = [7, 8, 9]
    for name, days in (("ice.nc", [400.0, 401, 402]), ("ice-reversed.nc", [2.0, 1, 0])):
        with netcdf(
            name, cube.astype("i2"), "NETCDF3_CLASSIC", **axes | {"time": (np.array(days), axes["time"][1])}
        ) as ice:
            ice.createVariable("quality", "i1", ("lat", "lon")).flag_values = [0, 1]
    geotiff("next-zone.tif", RAMP.astype("u1"), "EPSG:32634").close()
    with rasterio.open(HERE / "masked.tif") as masked:
        rasterio.shutil.copy(masked, HERE / "masked.jpg", driver="JPEG")
    (HERE / "masked.jpg.aux.xml").unlink()
    with geotiff("grads.tif", RAMP.astype("f4"), "EPSG:4807") as grads:
        grads.transform = rasterio.Affine(0.01, 0, 0, 0, -0.01, 52)
    # GDAL writes the path into the file's history.
    with contextlib.chdir(HERE):
        rasterio.shutil.copy("grads.tif", "grads.nc", driver="netCDF")
    (HERE / "grads.tif").unlink()
    geotiff("units.tif", cube.astype("f4"), first={"units": ("m", "K", "Pa")}).close()
    cards = sky(BUNIT="JY/B*M/S", CDELT1=-1 / 3600, CDELT2=1 / 3600)
    beam = fits.Header({**cards, "BMAJ": 4 / 3600, "BMIN": 4 / 3600})
    plane = RAMP.astype("f4")
    fits.HDUList([fits.PrimaryHDU(plane, beam), fits.ImageHDU(plane, cards, "Q")]).writeto(HERE / "stokes.fits")
    beams = fits.BinTableHDU.from_columns([fits.Column("BMAJ", "E", array=[4, 5, 6])], name="BEAMS")
    fits.HDUList([fits.PrimaryHDU(cube.astype("f4"), sky(CASAMBM=True)), beams]).writeto(HERE / "beams.fits")


shutil.rmtree(HERE, ignore_errors=True)
HERE.mkdir()
missing()
values()
places()
surroundings()
stacks()
datasets()
