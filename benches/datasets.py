#!/usr/bin/env python3
"""Time a year of days from deflated NetCDF to deflated NetCDF, beside xarray with SciPy, and compare the answers.

    benches/datasets.py target/release/smooth-tui year      # 365 days of 1440 x 720, with land
    benches/datasets.py target/release/smooth-tui layers    # each format, at one and at ten times the layers

Times are of whole processes, with the input in the page cache. The exit status is 1 if the answers disagree.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

SIGMA = 2.0
LAND_SHARE = 0.3
# Relative to the range of the input.
TOLERANCE = 1e-5
CORES = len(os.sched_getaffinity(0))


def measure(*command: object) -> tuple[float, float]:
    """Seconds, and the peak resident MiB. GNU time starts it, since a child of this process would count its memory."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *map(str, command)], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def ocean(days: int, rows: int, cols: int) -> Any:
    """Temperatures with eddies and sensor noise, and continents."""
    random = np.random.default_rng(1)
    height = gaussian_filter(random.normal(size=(rows, cols)), cols / 50, mode="wrap")
    eddies = gaussian_filter(random.normal(size=(rows, cols)), 4, mode="wrap") * 10
    climate = 28 * np.sin(np.linspace(0, np.pi, rows))[:, None] ** 2
    cube = np.empty((days, rows, cols), "f4")
    for day in range(days):
        cube[day] = climate + np.roll(eddies, day, 1) + 0.1 * random.standard_normal((rows, cols), "f4")
    cube[:, height > np.quantile(height, 1 - LAND_SHARE)] = np.nan
    return cube


def write_netcdf(path: Path, cube: Any, kind: Any = "NETCDF4", time_last: bool = False, **storage: Any) -> None:
    import netCDF4

    with netCDF4.Dataset(path, "w", format=kind) as file:
        units = {"time": "days since 2020-01-01", "lat": "degrees_north", "lon": "degrees_east"}
        for (name, unit), length, (start, span) in zip(
            units.items(), cube.shape, [(0, len(cube)), (-90, 180), (0, 360)], strict=True
        ):
            file.createDimension(name, length)
            file.createVariable(name, "f8", (name,)).units = unit
            file[name][:] = start + (np.arange(length) + 0.5) * span / length
        names = ("lat", "lon", "time") if time_last else tuple(units)
        file.createVariable("sst", "f4", names, fill_value=np.nan, **storage)[:] = (
            np.moveaxis(cube, 0, -1) if time_last else cube
        )


def peer(source: str, target: str) -> None:
    """As fast as it gets: all in memory, the days shared among the cores, the land filtered once, the lightest deflate."""
    xarray = importlib.import_module("xarray")

    with xarray.open_dataset(source) as dataset:
        sst = dataset["sst"].load()
    sea = np.isfinite(sst.values[0])

    def blur(field: Any) -> Any:
        return gaussian_filter(field, SIGMA, mode=("reflect", "wrap"))

    weight = np.where(sea, blur(sea.astype("f4")), np.nan)

    def smooth(day: Any) -> None:
        day[:] = blur(np.where(sea, day, 0)) / weight

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(smooth, sst.values))
    storage = {"zlib": True, "shuffle": True, "complevel": 1, "chunksizes": (1, *sea.shape)}
    sst.to_netcdf(target, encoding={"sst": storage})


def year(binary: Path, folder: Path, days: int) -> int:
    import netCDF4

    source, ours, theirs = (folder / name for name in ("in.nc", "ours.nc", "theirs.nc"))
    write_netcdf(source, ocean(days, 720, 1440), compression="zlib", chunksizes=(1, 720, 1440))
    options = f"--slice all --sigma {SIGMA} --boundary x=wrap --compress deflate --memory 512M --device cpu"
    runs = {
        "smooth-tui": (measure(binary, "run", source, *options.split(), "-o", ours), ours),
        "xarray with SciPy": (measure(sys.executable, __file__, "peer", source, theirs), theirs),
    }
    print(f"{days} days, {source.stat().st_size / 2**20:.0f} MiB, on {CORES} cores")
    for name, ((seconds, peak), path) in runs.items():
        print(f"{name:18} {seconds:6.1f} s  {peak:5.0f} MiB resident  {path.stat().st_size / 2**20:5.0f} MiB written")
    print(f"ratio {runs['xarray with SciPy'][0][0] / runs['smooth-tui'][0][0]:.1f}")
    with netCDF4.Dataset(ours) as found, netCDF4.Dataset(theirs) as expected:
        for day in range(0, days, 20):
            a, b = (file["sst"][day].filled(np.nan) for file in (found, expected))
            if not np.allclose(a, b, rtol=0, atol=TOLERANCE * 30, equal_nan=True):
                print(f"the answers disagree on day {day}")
                return 1
    return 0


def write_geotiff(path: Path, cube: Any) -> None:
    import rasterio

    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.5, 0, 0, 0, -0.5, 90)}
    with rasterio.open(path, "w", "GTiff", *cube.shape[::-1], dtype="float32", compress="deflate", **place) as file:
        file.write(cube)


def write_fits(path: Path, cube: Any) -> None:
    from astropy.io import fits

    fits.writeto(path, cube, overwrite=True)


def layers(binary: Path, folder: Path, days: int) -> int:
    """Each file is written with its library's defaults, and is smoothed into its own format."""
    import netCDF4

    deflate = ["--compress", "deflate"]
    cases: list[tuple[str, str, Callable[[Path, Any], None], list[str]]] = [
        ("NetCDF-4, deflated", "nc", lambda path, cube: write_netcdf(path, cube, compression="zlib"), []),
        ("the same, to deflated", "nc", lambda path, cube: write_netcdf(path, cube, compression="zlib"), deflate),
        ("classic NetCDF", "nc", lambda path, cube: write_netcdf(path, cube, "NETCDF3_CLASSIC"), []),
        ("the same, time last", "nc", lambda path, cube: write_netcdf(path, cube, "NETCDF3_CLASSIC", True), []),
        ("GeoTIFF, deflated", "tif", write_geotiff, []),
        ("the same, to a deflated COG", "tif", write_geotiff, ["--cog", *deflate]),
        (".npy", "npy", np.save, []),
        (".npy, Fortran order", "npy", lambda path, cube: np.save(path, np.asfortranarray(cube)), []),
        ("FITS", "fits", write_fits, []),
    ]
    cube = ocean(days, 360, 720)
    for name, extension, write, options in cases:
        source, target, line = folder / f"in.{extension}", folder / f"out.{extension}", f"{name:28}"
        for count in (days // 10, days):
            write(source, cube[:count])
            target.unlink(missing_ok=True)
            seconds, peak = measure(
                binary, "run", source, "--slice", "all", "--device", "cpu", "--memory", "256M", *options, "-o", target
            )
            line += f" {count:4} layers {seconds:5.2f} s {peak:4.0f} MiB"
        if name.startswith("NetCDF-4"):
            start = time.perf_counter()
            with netCDF4.Dataset(source) as file:
                file["sst"][:]
            line += f"; netCDF4 reads it in {time.perf_counter() - start:.2f} s"
        print(line, flush=True)
    return 0


def main() -> int:
    if sys.argv[1:2] == ["peer"]:
        peer(*sys.argv[2:])
        return 0
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("job", choices=["year", "layers"])
    parser.add_argument("--days", type=int, help="365 for the year and 300 for the layers, unless given")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job, days = (year, 365) if args.job == "year" else (layers, 300)
        return job(args.binary.resolve(), Path(folder), args.days or days)


if __name__ == "__main__":
    sys.exit(main())
