#!/usr/bin/env python3
"""Time lengths on a globe beside GMT and gcm-filters, and compare the answers with theirs and with exact ones.

    benches/globe.py target/release/smooth-tui

It needs NumPy, SciPy and xarray with netCDF4; a peer that is not installed is left out. All runs are on the CPU.
Differences are the largest over the sea, relative to the field's spread. The exit status is 1 if one is too large.
"""

import argparse
import importlib.util
import math
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from peers import execute, median_seconds, print_row
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.sparse.linalg import expm_multiply

Array = NDArray[np.float64]

RADIUS_KM = 6371.0088
STEP = math.radians(0.25)
SIGMA_KM = 100


def ocean() -> xr.DataArray:
    """A quarter-degree globe, 30 % of it land, with a gradient to the poles, eddies and noise."""
    random = np.random.default_rng(0)

    def blobs(cells: float) -> Array:
        smooth: Array = gaussian_filter(random.standard_normal((720, 1440)), cells, mode=("reflect", "wrap"))
        return smooth / float(smooth.std())

    lat, lon = np.arange(-89.875, 90, 0.25), np.arange(0.125, 360, 0.25)
    values = 20 * np.cos(np.radians(lat))[:, None] - 8 + 2 * blobs(4) + blobs(0)
    height = blobs(40) + 0.2 * blobs(5)
    values[height > np.quantile(height, 0.7)] = np.nan
    coordinates = {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}
    return xr.DataArray(values.astype(np.float32), coordinates, ("lat", "lon"), name="sst")


def great_circle_mean(field: xr.DataArray, cut_off: float) -> Array:
    """Every weight within `cut_off` σ. Between two rows the sum is a circular convolution."""
    lat, sigma = np.radians(field.lat.values), SIGMA_KM / RADIUS_KM
    channels = np.stack([field.fillna(0).values, field.notnull().values]).astype(np.float64)
    spectra = np.fft.rfft(channels * np.cos(lat)[:, None])
    half_turns = np.sin(np.arange(field.lon.size) * STEP / 2) ** 2
    result = np.empty(field.shape)
    for row, own in enumerate(lat):
        near = np.abs(lat - own) <= cut_off * sigma
        others = lat[near, None]
        haversine = np.sin((others - own) / 2) ** 2 + np.cos(own) * np.cos(others) * half_turns
        sigmas = 2 * np.arcsin(np.sqrt(haversine)) / sigma
        weights = np.exp(-0.5 * sigmas**2) * (sigmas <= cut_off)
        total, cover = np.fft.irfft((spectra[:, near] * np.fft.rfft(weights)).sum(axis=1))
        result[row] = total / np.where(field[row].notnull(), cover, np.nan)
    return result


def heat_exponential(field: xr.DataArray) -> Array:
    """exp(σ²Δ/2) by SciPy, from the matrix of the faces between sea cells."""
    lat = np.radians(field.lat.values)[:, None]
    index, sea = np.arange(field.size).reshape(field.shape), field.notnull().values
    eastward = (sea & np.roll(sea, -1, 1)) / np.cos(lat)
    northward = (sea[:-1] & sea[1:]) * np.cos(lat[:-1] + STEP / 2)
    pairs = np.r_[index.flat, index[:-1].flat], np.r_[np.roll(index, -1, 1).flat, index[1:].flat]
    faces = sparse.csr_array((np.r_[eastward.flat, northward.flat], pairs), shape=(field.size, field.size))
    faces = faces + faces.T
    area = np.broadcast_to(RADIUS_KM**2 * STEP * 2 * np.sin(STEP / 2) * np.cos(lat), field.shape)
    rate = sparse.diags_array(SIGMA_KM**2 / 2 / area.ravel()) @ (faces - sparse.diags_array(faces.sum(axis=1)))
    return np.where(sea, expm_multiply(rate, field.fillna(0).values.astype(np.float64).ravel())[index], np.nan)


@dataclass
class Race:
    binary: Path
    folder: Path
    passed: bool = True

    def ours(self, field: xr.DataArray, *options: str) -> float:
        field.to_netcdf(self.folder / "in.nc")
        command = (self.binary, "run", self.folder / "in.nc", "--device", "cpu", "-o", self.folder / "ours.nc")
        seconds = median_seconds(lambda: execute(*command, *options))
        print_row("smooth-tui, whole process", seconds, " ".join(options))
        return seconds

    def compare(self, name: str, theirs: Array, tolerance: float) -> None:
        start, ours = (xr.load_dataarray(self.folder / file).values for file in ("in.nc", "ours.nc"))
        spread = min(np.nanmax(np.abs(start)), np.nanmax(start) - np.nanmin(start))
        difference = np.abs(ours - theirs)[~np.isnan(start)] / spread
        agrees = bool(difference.max() <= tolerance)
        self.passed &= agrees
        verdict = "agrees" if agrees else "DISAGREES"
        print(f"  {name:<38}{verdict}: {difference.max():.1e}, and {difference.mean():.1e} on average", flush=True)

    def sphere(self, field: xr.DataArray) -> None:
        seconds = self.ours(field, "--sigma", f"{SIGMA_KM}km")
        self.compare("the great-circle sum", great_circle_mean(field, 8), 1e-3)
        if shutil.which("gmt") is None:
            print("  GMT is not installed")
            return
        theirs = self.folder / "gmt.nc"
        # GMT's width is 6σ, and it cuts the Gaussian off there.
        options = ("-D4", f"-Fg{6 * SIGMA_KM}", "-Nr", "-fg", "--PROJ_ELLIPSOID=Sphere", "--GMT_HISTORY=false")
        peer = median_seconds(lambda: execute("gmt", "grdfilter", self.folder / "in.nc", f"-G{theirs}", *options))
        print_row("GMT grdfilter, whole process", peer, f"{peer / seconds:>6.1f} x ours")
        self.compare("GMT grdfilter", xr.load_dataarray(theirs).values, 5e-2)

    def diffusion(self, globe: xr.DataArray) -> None:
        options = ("--stencil", "diffusion", "--sigma", f"{SIGMA_KM}km")
        field = globe.sel(lat=slice(-80, 80)).copy()
        # Both of gcm-filters' axes wrap, so a row of land must part the north from the south.
        field[0] = np.nan
        seconds = self.ours(field, *options)
        self.compare("the exact exponential", heat_exponential(field), 1e-4)
        if importlib.util.find_spec("gcm_filters") is None:
            print("  gcm-filters is not installed")
        else:
            self.gcm_filters(field, seconds)
        print("\ndiffusion on the whole globe", flush=True)
        print(f"  {self.ours(globe, *options) / seconds:.2f} x the time to 80 degrees")

    def gcm_filters(self, field: xr.DataArray, our_seconds: float) -> None:
        from gcm_filters import Filter, FilterShape, GridType

        lat, ones = np.radians(field.lat), xr.ones_like(field, dtype=np.float64)
        height, width = ones * RADIUS_KM * STEP, ones * RADIUS_KM * STEP * np.cos(lat)
        grid = {"wet_mask": ones * field.notnull(), "area": width * height, "kappa_w": ones, "kappa_s": ones}
        grid |= {"dxw": width, "dyw": height, "dxs": height * np.cos(lat - STEP / 2), "dys": height}

        def make(n_steps: int) -> Filter:
            scale, kind = SIGMA_KM * math.sqrt(12), GridType.IRREGULAR_WITH_LAND
            return Filter(
                scale, float(width.min()), FilterShape.GAUSSIAN, n_steps=n_steps, grid_type=kind, grid_vars=grid
            )

        usual = make(0)
        peer = median_seconds(lambda: usual.apply(field, dims=field.dims))
        print_row("gcm-filters, its apply alone", peer, f"{peer / our_seconds:>6.1f} x ours")
        for steps, tolerance in ((usual.n_steps, 5e-2), (3 * usual.n_steps, 1e-4)):
            self.compare(f"gcm-filters, {steps} steps", make(steps).apply(field, dims=field.dims).values, tolerance)

    def year(self, field: xr.DataArray, days: int) -> None:
        year = field.expand_dims(time=days)
        cells = 300 / RADIUS_KM / STEP
        flat = self.ours(year, "--slice", "all", "--sigma", f"{cells:.2f}", "--boundary", "x=wrap")
        print(f"  {self.ours(year, '--slice', 'all', '--sigma', '300km') / flat:.2f} x the flat filter's time")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of smooth-tui")
    parser.add_argument("--days", type=int, default=365, help="slices in the last job, of 4 MB each")
    args = parser.parse_args()
    if not args.binary.is_file():
        parser.error(f"{args.binary} is not a file")

    field = ocean()
    with tempfile.TemporaryDirectory() as folder:
        race = Race(args.binary.resolve(), Path(folder))
        print("a Gaussian on the sphere, 1440 x 720", flush=True)
        race.sphere(field)
        print("\ndiffusion, to 80 degrees north and south", flush=True)
        race.diffusion(field)
        print(f"\n{args.days} slices", flush=True)
        race.year(field, args.days)
    return 0 if race.passed else 1


if __name__ == "__main__":
    sys.exit(main())
