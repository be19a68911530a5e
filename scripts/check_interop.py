#!/usr/bin/env python3
"""Checks smooth-tui against GDAL (through rasterio), netCDF4, astropy, Pillow and NumPy.

Usage: scripts/check_interop.py PATH_TO_SMOOTH_TUI [PART_OF_A_NAME]

Each check writes a file with one of those libraries, converts it with `run`, and reads the
result back with the library. The files in ../shared/data are converted too, where that exists.
"""

import inspect
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from interop import arrays, datasets, netcdf, places, rasters, sky
from interop.common import Converter

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data"


def checks() -> Iterator[tuple[str, Callable[[Converter], None]]]:
    for module in (arrays, rasters, places, netcdf, sky, datasets):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            # Those with more parameters check one given file.
            if name.startswith("check_") and len(inspect.signature(function).parameters) == 1:
                yield f"{module.__name__}.{name}", function
    if not SAMPLES.is_dir():
        print("skipped: the sample data, since there is no ../shared")
        return
    for path in sorted(SAMPLES.glob("tiff/*.tif")):
        if path.name != "img3d.tif":  # GDAL reads only the first page of a stack.
            yield path.name, partial(rasters.check_geotiff, source=path)
    variables = {"reduced": "sst", "sub": "u", "tmmx_20190121": "air_temperature", "PLANET_SCOPE_3D": "blue"}
    for stem, name in variables.items():
        yield stem, partial(netcdf.check_netcdf, source=SAMPLES / "netcdf" / f"{stem}.nc", name=name)
    for stem, hdu in {"1904-66_AZP": 0, "m13": 0, "scale": 0, "o4sp040b0_raw": 4, "resampled_hmi": 0}.items():
        yield stem, partial(sky.check_fits, source=SAMPLES / "fits" / f"{stem}.fits", hdu=hdu)


def main() -> int:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    failures = 0
    for name, check in checks():
        if not all(part in name for part in sys.argv[2:]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(Converter(Path(sys.argv[1]).resolve(), Path(folder)))
                print(f"ok     {name}")
            except (AssertionError, OSError, KeyError, ValueError, RuntimeError):
                failures += 1
                print(f"FAILED {name}\n{traceback.format_exc()}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
