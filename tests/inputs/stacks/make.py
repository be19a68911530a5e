"""Remakes the stacks beside this file. Needs numpy, netCDF4 and astropy."""

from pathlib import Path

import netCDF4
import numpy as np
from astropy.io import fits

HERE = Path(__file__).resolve().parent
TIME, DEPTH, ROW, COL = np.indices((4, 3, 4, 4))
# Each digit of a value is one of its indices.
VALUES = (1000 * TIME + 100 * DEPTH + 10 * ROW + COL).astype("f4")

with netCDF4.Dataset(HERE / "ocean.nc", "w", format="NETCDF3_CLASSIC") as file:
    for name, length in zip(("time", "depth", "y", "x"), VALUES.shape, strict=True):
        file.createDimension(name, length)
    time = file.createVariable("time", "f8", ("time",))
    time.units, time.calendar = "days since 2001-01-01", "360_day"
    time[:] = [0, 29, 59, 59.25]
    depth = file.createVariable("depth", "f4", ("depth",))
    depth.units = "m"
    depth[:] = [0.5, 10, 250]
    file.createVariable("heat", "f4", ("time", "depth", "y", "x"))[:] = VALUES

header = fits.Header({"CTYPE3": "FREQ", "CRVAL3": 1.42e9, "CRPIX3": 2, "CDELT3": 2.5e5})
fits.writeto(HERE / "radio.fits", VALUES[0], header, overwrite=True)
