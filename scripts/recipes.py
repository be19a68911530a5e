#!/usr/bin/env python3
"""Made-up inputs for the whole jobs of docs/recipes.md, and their pictures.

    scripts/recipes.py target/release/smooth-tui [FOLDER]

remakes assets/recipe-*.png. With a FOLDER it leaves the inputs and the results there instead, to try the recipes on.
Needs SciPy, rasterio, xarray, netCDF4, astropy, tifffile and Pillow.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile
import xarray as xr
from astropy.io import fits
from PIL import Image
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 1000
"""Of a picture, in pixels."""
TILE = 200
BEAMS = [(5.0, 3.5, 20.0), (6.5, 4.0, 35.0), (8.0, 4.5, 50.0), (9.0, 6.0, 100.0)]
"""Of the cube's channels: FWHM in arcsec, which is a cell, and the angle in degrees."""
VOXEL = (0.3, 0.1, 0.1)
"""Along z, y and x, in µm."""
SPOTS = [(z, 12 + 37 * i % 80, 10 + 23 * i % 110) for i, z in enumerate([0, 0, 0, 0, 0, 3, 5, 6, 8, 9, 11, 12])]


def rough(seed: int, shape: tuple[int, ...], sigma: Any) -> Any:
    """Noise of variance 1 that is smooth over `sigma` cells."""
    values = gaussian_filter(np.random.default_rng(seed).standard_normal(shape), sigma)
    return values / values.std()


def tiles(folder: Path) -> None:
    """Four tiles of lidar at 1 m, with noise, and with voids that cross their seams."""
    shape = (2 * TILE, 2 * TILE)
    ground = 400 + 9 * rough(1, shape, 45) + 3 * abs(rough(2, shape, 16)) + 0.15 * rough(3, shape, 0)
    ground[(rough(4, shape, 5) > 2) | (rough(5, shape, 0) > 2.9)] = -9999
    ground[90:104, 188:215] = -9999
    (folder / "tiles").mkdir(exist_ok=True)
    for row, col in np.ndindex(2, 2):
        place = from_origin(500_000 + col * TILE, 4_100_000 - row * TILE, 1, 1)
        path = folder / "tiles" / f"{'ns'[row]}{'we'[col]}.tif"
        with rasterio.open(path, "w", "GTiff", TILE, TILE, 1, "EPSG:32611", place, "float32", -9999) as file:
            file.write(ground[row * TILE :, col * TILE :][:TILE, :TILE].astype("f4"), 1)


def ocean(folder: Path) -> None:
    """Two days at a quarter of a degree: a meandering jet with its front, eddies, and a coast."""
    lat, lon = np.arange(30.125, 48, 0.25), np.arange(-69.875, -46, 0.25)
    shape, north = (2, lat.size, lon.size), lat[:, None]
    eddies = rough(1, shape, (0, 3, 4)) * np.exp(-(((north - 39) / 6) ** 2))
    stream = np.tanh(north - 39 + 1.5 * np.sin(lon / 2) + eddies) + 0.5 * eddies
    land = north + 0.7 * rough(2, shape[1:], 3) > 43 + 0.6 * (lon + 70)
    fields = {
        "u": (2 * np.gradient(stream, axis=1), "eastward_sea_water_velocity", "m s-1"),
        "v": (-2 * np.gradient(stream, axis=2), "northward_sea_water_velocity", "m s-1"),
        "sst": (290 - 0.4 * (north - 39) - 3 * stream + 0.2 * rough(3, shape, 0), "sea_surface_temperature", "K"),
    }
    variables = {
        name: (("time", "lat", "lon"), np.where(land, np.nan, own).astype("f4"), {"standard_name": kind, "units": unit})
        for name, (own, kind, unit) in fields.items()
    }
    coordinates = {
        "time": np.array(["2020-01-01", "2020-01-02"], "M8[ns]"),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    xr.Dataset(variables, coordinates).to_netcdf(folder / "ocean.nc")


def sky(**cards: Any) -> Any:
    place = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": 150.0, "CRVAL2": 2.0, "CRPIX1": 1.0, "CRPIX2": 1.0}
    return fits.Header(place | {"CDELT1": -1 / 3600, "CDELT2": 1 / 3600} | cards)


def sources_under(major: float, minor: float, angle: float) -> Any:
    """The cube's points in Jy/beam. East is to the left."""
    cos, sin, plane = np.cos(np.radians(angle)), np.sin(np.radians(angle)), 0
    for row, col, flux in [(30, 30, 1.0), (62, 48, 0.6), (58, 57, 0.5), (35, 90, 0.8), (72, 100, 0.3)]:
        north, west = np.mgrid[-row : 96 - row, -col : 128 - col]
        plane += flux * 16 ** -(((north * cos - west * sin) / major) ** 2 + ((north * sin + west * cos) / minor) ** 2)
    return plane


def cube(folder: Path) -> None:
    columns = zip(("BMAJ", "BMIN", "BPA"), ("arcsec", "arcsec", "deg"), np.transpose(BEAMS), strict=True)
    table = [fits.Column(name, "1E", unit, array=values) for name, unit, values in columns]
    header = sky(BUNIT="Jy/beam", CASAMBM=True, CTYPE3="FREQ", CUNIT3="Hz", CRVAL3=1.4e9, CDELT3=-1e8, CRPIX3=1.0)
    primary = fits.PrimaryHDU(np.array([sources_under(*beam) for beam in BEAMS], "f4"), header)
    hdus = fits.HDUList([primary, fits.BinTableHDU.from_columns(table, name="BEAMS")])
    hdus.writeto(folder / "cube.fits", overwrite=True)


def image(folder: Path) -> None:
    """Faint stars on an uneven sky, with photon noise, and hot cells that DQ marks."""
    shape, random = (180, 240), np.random.default_rng(0)
    stars = np.zeros(shape)
    stars[random.integers(0, 180, 40), random.integers(0, 240, 40)] = random.uniform(300, 1200, 40)
    light = 300 + 0.4 * np.arange(240) + 12 * rough(1, shape, 60) + gaussian_filter(stars, 1.5)
    is_hot = random.random(shape) < 0.002
    planes = {"SCI": (random.poisson(light) + 150 * is_hot).astype("f4"), "ERR": np.sqrt(light).astype("f4")}
    hdus = [fits.ImageHDU(values, sky(BUNIT="electron"), name=name) for name, values in planes.items()]
    hdus.append(fits.ImageHDU(16 * is_hot.astype("i2"), sky(), name="DQ"))
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(folder / "image.fits", overwrite=True)


def stack(folder: Path) -> None:
    """Spots in a glowing cell, with photon noise."""
    shape = (16, 96, 128)
    z, y, x = np.indices(shape)
    light = 200 + 400 * np.exp(-(((y - 48) / 40) ** 2) - ((x - 64) / 55) ** 2)
    for level, row, col in SPOTS:
        light += 150 * np.exp(-((z - level) ** 2 + ((y - row) / 2) ** 2 + ((x - col) / 2) ** 2) / 2)
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", VOXEL, strict=True)}
    counts = np.random.default_rng(0).poisson(light).astype("u2")
    tifffile.imwrite(folder / "cells.ome.tif", counts, metadata={"axes": "ZYX", **sizes})


JOBS = {
    "slope": ("A slope map from tiles", tiles),
    "fronts": ("Eddies, their energy and fronts", ocean),
    "beam": ("A cube at a common beam", cube),
    "sources": ("An image less its background, with errors", image),
    "spots": ("Spots in a z-stack", stack),
}
"""By the name of its picture, a recipe's heading and what makes its inputs."""


def code(job: str, language: str) -> str:
    """What the manual prints for it."""
    section = (ROOT / "docs/recipes.md").read_text("utf-8").split(f"## {JOBS[job][0]}\n")[1].split("\n#")[0]
    return "".join(re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL))


def follow(job: str, folder: Path, program: list[str]) -> None:
    """Makes its inputs in `folder`, and runs its commands there. `program` stands for smooth-tui."""
    JOBS[job][1](folder)
    script = code(job, "sh").replace("smooth-tui ", '"$@" ')
    subprocess.run(["sh", "-ec", script, "sh", *program], cwd=folder, check=True)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[2] if sys.argv[2:] else scratch)
        folder.mkdir(exist_ok=True)
        for job in JOBS:
            follow(job, folder, [os.path.abspath(sys.argv[1])])
            if not sys.argv[2:]:
                picture = Image.open(folder / f"{job}.png").convert("RGB")
                picture = picture.resize((WIDTH, WIDTH * picture.height // picture.width), Image.Resampling.LANCZOS)
                picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(ROOT / f"assets/recipe-{job}.png", optimize=True)


if __name__ == "__main__":
    main()
