#!/usr/bin/env python3
"""Writes the files in this folder with the libraries that users write theirs with.

In every file, the cell at slice s, row r and column c holds 100 s + 10 r + c, on 5 rows and 6 columns.
Where the format can say so, row 1, column 2 is missing.
"""

import gzip
from pathlib import Path
from typing import Literal

import netCDF4
import numpy as np
import rasterio
import tifffile
from astropy.io import fits
from PIL import Image

HERE = Path(__file__).parent
CUBE = np.tensordot([100, 10, 1], np.indices((3, 5, 6)), 1)
HOLE = CUBE % 100 == 12
MARKED = np.where(HOLE, -999, CUBE).astype("i2")
FLOATS = np.where(HOLE, np.nan, CUBE)


def geotiff(name: str, dtype: str, **options: object) -> None:
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_100_000)}
    with rasterio.open(
        HERE / name, "w", "GTiff", 6, 5, 3, dtype=np.dtype(dtype), nodata=-999, **place, **options
    ) as file:
        file.write(MARKED.astype(dtype))


def netcdf(name: str, kind: Literal["NETCDF3_CLASSIC", "NETCDF4"]) -> None:
    with netCDF4.Dataset(HERE / name, "w", format=kind) as file:
        for axis, length in (("time", None), ("lat", 5), ("lon", 6)):
            file.createDimension(axis, length)
        file.createVariable("lat", "f4", ("lat",)).units = "degrees_north"
        file.createVariable("lon", "f4", ("lon",)).units = "degrees_east"
        file["lat"][:], file["lon"][:] = np.arange(58, 63), np.arange(0, 360, 60)
        heat = file.createVariable("heat", "i2", ("time", "lat", "lon"), zlib=True, fill_value=-999)
        heat.setncatts({"scale_factor": 0.5, "add_offset": 100.0, "units": "K"})
        heat[:] = np.ma.array(CUBE, mask=HOLE)


np.save(HERE / "fortran.npy", np.asfortranarray(np.where(HOLE, np.inf, CUBE).astype(">f8")))
np.savez_compressed(HERE / "two.npz", heat=FLOATS.astype("f2"), cold=-CUBE[0], x=np.arange(6))
np.savetxt(HERE / "table.csv", FLOATS[0], "%g", ",", header="a,b,c,d,e,f", comments="")
HEADER = "ncols 6\nnrows 5\nxllcorner 500000\nyllcorner 4099850\ncellsize 30\nNODATA_value -999"
np.savetxt(HERE / "grid.asc", MARKED[0], "%d", header=HEADER, comments="")
(HERE / "grid.asc.gz").write_bytes(gzip.compress((HERE / "grid.asc").read_bytes(), mtime=0))

Image.fromarray(np.dstack([*CUBE, np.where(HOLE[0], 0, 200)]).astype("u1")).save(HERE / "rgba.png")
Image.fromarray(CUBE[0].astype("u2")).save(HERE / "grey16.png", transparency=12)
Image.fromarray(CUBE[0].astype("u1")).save(HERE / "grey.jpg", quality=100)

geotiff("strips.tif", "i2", compress="lzw", predictor=2, blockysize=2)
geotiff("tiles.tif", "f4", compress="deflate", predictor=3, tiled=True, blockxsize=16, blockysize=16, interleave="band")
geotiff("lerc.tif", "i2", compress="lerc")
geotiff("big.tif", "f8", compress="zstd", bigtiff="yes", endianness="big")
tifffile.imwrite(
    HERE / "imagej.tif", FLOATS.astype("f4"), imagej=True, resolution=(2, 2), metadata={"axes": "ZYX", "unit": "um"}
)

netcdf("classic.nc", "NETCDF3_CLASSIC")
netcdf("hdf5.nc", "NETCDF4")

SKY = fits.Header({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 60.0, "BLANK": -999})
SKY.update(CRPIX1=40.0, CRPIX2=-20.0, CDELT1=-0.1, CDELT2=0.1, CROTA2=30.0)
fits.PrimaryHDU(MARKED, SKY).writeto(HERE / "cube.fits", overwrite=True)
fits.CompImageHDU(MARKED, SKY).writeto(HERE / "rice.fits", overwrite=True)


def placed(name: str, crs: str, north: float, step: float) -> None:
    transform = rasterio.Affine(step, 0, 0, 0, -step, north)
    with rasterio.open(HERE / name, "w", "GTiff", 6, 5, 1, crs, transform, np.dtype("f4")) as file:
        file.write(FLOATS[:1].astype("f4"))


def ordered(name: str, values: np.ndarray, **units: str) -> None:
    """Each dimension has a coordinate that runs 0, 2, 4, ..., but y runs south."""
    with netCDF4.Dataset(HERE / name, "w", format="NETCDF3_CLASSIC") as file:
        for (axis, unit), length in zip(units.items(), values.shape, strict=True):
            file.createDimension(axis, length)
            file.createVariable(axis, "f8", (axis,)).units = unit
            file[axis][:] = (-2 if axis == "y" else 2) * np.arange(length)
        file.createVariable("heat", "f4", tuple(units))[:] = values


placed("mercator.tif", "EPSG:3857", 8_399_737.89 + 250, 100)  # The centre is at 60°N.
placed("mars.tif", "IAU_2015:49900", 2.5, 1)
ordered("km.nc", FLOATS[0], y="km", x="km")
ordered("lon-lat.nc", FLOATS[0], lon="degrees_east", lat="degrees_north")
ordered("time-last.nc", np.moveaxis(FLOATS, 0, -1), lat="degrees_north", lon="degrees_east", time="days")
tifffile.imwrite(
    HERE / "stack.ome.tif",
    np.stack([CUBE, CUBE + 300]).astype("u2"),
    photometric="minisblack",
    metadata={"axes": "ZCYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2},
)
