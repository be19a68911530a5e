"""Times whole jobs, from file to file, beside the tools that people use for them.

Usage: jobs.py BINARY [JOB...], where a job is slope, voids or beam. It needs GDAL's programs, rasterio, SciPy and
spectral-cube. Each time is the least of three runs of a whole command, or of those that start within ten seconds.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from astropy.io import fits
from numpy.typing import NDArray
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter

RUNS, PATIENCE = 3, 10.0
CONVOLVE_TO = """
from spectral_cube import SpectralCube
cube = SpectralCube.read("in.fits")
cube.allow_huge_operations = True
cube.convolve_to(cube.beams.common_beam()).write("theirs.fits", overwrite=True)
"""


class Row(NamedTuple):
    job: str
    ours: float
    other: str
    theirs: float
    target: float
    """The least that their time over ours should be."""
    agreement: str


def timed(folder: Path, *command: str) -> float:
    seconds: list[float] = []
    while len(seconds) < RUNS and sum(seconds) < PATIENCE:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
        seconds.append(time.perf_counter() - start)
        if done.returncode:
            sys.exit(f"{command[0]} failed: {done.stderr}")
    return min(seconds)


def ours(folder: Path, arguments: str) -> float:
    return timed(folder, str(Path(sys.argv[1]).resolve()), "run", "--device", "cpu", *arguments.split())


def ground(side: int) -> NDArray[np.float32]:
    rough = gaussian_filter(np.random.default_rng(0).standard_normal((side, side), np.float32), 6)
    waves = np.sin(np.arange(side) / 300)
    return np.asarray(900 + 60 * np.outer(waves, waves) + 3 * rough / rough.std(), np.float32)


def write(path: Path, values: NDArray[np.float32]) -> None:
    place = from_origin(500_000, 4_100_000, 2, 2)
    with rasterio.open(path, "w", "GTiff", *values.shape, 1, "EPSG:32611", place, "float32", -9999) as file:
        file.write(np.nan_to_num(values, nan=-9999), 1)


def read(path: Path) -> Any:
    with rasterio.open(path) as file:
        return file.read(1, masked=True).filled(np.nan)


def slope(folder: Path) -> Iterator[Row]:
    """gdaldem is given the same central differences, which are also the quicker of its two methods."""
    write(folder / "in.tif", ground(8192))
    own = ours(folder, "in.tif -n 0 --result slope -o ours.tif")
    theirs = timed(folder, "gdaldem", "slope", "-q", "-alg", "ZevenbergenThorne", "in.tif", "theirs.tif")
    agreement = f"within {np.nanmax(np.abs(read(folder / 'ours.tif') - read(folder / 'theirs.tif'))):.0e}°"
    yield Row("slope, 8192²", own, "gdaldem slope", theirs, 2, agreement)
    own = ours(folder, "in.tif --sigma 2 --result slope -o ours.tif")
    yield Row("the same, smoothed at σ = 2 first", own, "gdaldem slope, unsmoothed", theirs, 0, "")


def voids(folder: Path) -> Iterator[Row]:
    """GDAL weighs the rim by inverse distance, so the two fills differ."""
    whole = ground(2048)

    def inpaint(side: int, width: int) -> float:
        values, first = whole[:side, :side].copy(), (side - width) // 2
        values[first : first + width, first : first + width] = np.nan
        write(folder / "in.tif", values)
        return ours(folder, "in.tif -n 0 --inpaint all -o ours.tif")

    # The rasters are little but void, so that reading and writing hide nothing.
    small, large = inpaint(640, 600), inpaint(2024, 1898)
    yield Row("a void of 3.6 million cells", large, "ours, a tenth of the cells", small, 1 / 20, "")
    own = inpaint(2048, 1000)
    theirs = timed(folder, "gdal_fillnodata.py", "-q", "-md", "1000", "in.tif", "theirs.tif")
    left = [np.isnan(read(folder / name)).sum() for name in ("ours.tif", "theirs.tif")]
    agreement = f"cells left empty: {left[0]}, theirs {left[1]}"
    yield Row("a void 1,000 cells wide in 2048²", own, "gdal_fillnodata", theirs, 1, agreement)


def beam_spectrum(side: int, major: float, minor: float, angle: float) -> Any:
    """The logarithm of a beam's Fourier transform, but for a constant. Its widths are in cells."""
    north, west = np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side), indexing="ij")
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    squares = (major * (north * cos - west * sin)) ** 2 + (minor * (north * sin + west * cos)) ** 2
    return np.log(major * minor) - np.pi**2 / np.log(16) * squares


def beam(folder: Path) -> Iterator[Row]:
    planes, side = 100, 1024
    majors = np.linspace(8, 6, planes)
    beams = {"BMAJ": majors, "BMIN": 0.7 * majors, "BPA": np.linspace(20, 35, planes)}
    columns = [fits.Column(name, "1E", "deg" if name == "BPA" else "arcsec", array=own) for name, own in beams.items()]
    columns += [fits.Column("CHAN", "1J", array=np.arange(planes)), fits.Column("POL", "1J", array=np.zeros(planes))]
    header = fits.Header({"BUNIT": "Jy/beam", "CASAMBM": True, "RESTFRQ": 1.42e9, "SPECSYS": "LSRK"})
    axes = [("RA---SIN", "deg", 150, -1 / 3600), ("DEC--SIN", "deg", 2, 1 / 3600), ("FREQ", "Hz", 1.42e9, 1e4)]
    for number, axis in enumerate(axes, 1):
        keys = ("CTYPE", "CUNIT", "CRVAL", "CDELT", "CRPIX")
        header.update({f"{key}{number}": value for key, value in zip(keys, (*axis, 1), strict=True)})
    sky = gaussian_filter(np.random.default_rng(0).standard_normal((side, side), np.float32), 2.5, mode="wrap")
    cube = np.array([np.roll(sky, 7 * plane, 0) for plane in range(planes)])
    table = fits.BinTableHDU.from_columns(columns, name="BEAMS")
    fits.HDUList([fits.PrimaryHDU(cube, header), table]).writeto(folder / "in.fits")

    own = ours(folder, "in.fits --slice all --beam common -o ours.fits")
    theirs = timed(folder, sys.executable, "-c", CONVOLVE_TO)

    def error(name: str) -> str:
        """In every tenth plane and away from the edges, beside the product of the Fourier transforms."""
        values, cards = fits.getdata(folder / name, header=True)
        target, worst = beam_spectrum(side, cards["BMAJ"] * 3600, cards["BMIN"] * 3600, cards["BPA"]), 0.0
        for plane in range(0, planes, 10):
            gain = np.exp(target - beam_spectrum(side, *(column[plane] for column in beams.values())))
            want = np.fft.ifft2(np.fft.fft2(cube[plane]) * gain).real
            worst = max(worst, np.abs(values[plane] - want)[30:-30, 30:-30].max() / np.abs(want).max())
        return f"{worst:.0e}"

    agreement = f"from the exact answer, of the peak: {error('ours.fits')}, theirs {error('theirs.fits')}"
    yield Row("a common beam, 100 × 1024²", own, "spectral-cube", theirs, 10, agreement)


def main() -> None:
    jobs = {job.__name__: job for job in (slope, voids, beam)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(jobs):
        sys.exit(__doc__)
    print("| job | ours | beside | theirs | theirs ÷ ours | target | agreement |", "| --- " * 7 + "|", sep="\n")
    for name in sys.argv[2:] or jobs:
        with tempfile.TemporaryDirectory() as scratch:
            for row in jobs[name](Path(scratch)):
                ratio = row.theirs / row.ours
                target = f"{row.target:g}, {'met' if ratio >= row.target else 'missed'}" if row.target else ""
                cells = [row.job, f"{row.ours:.2f} s", row.other, f"{row.theirs:.2f} s", f"{ratio:.3g}", target]
                print("|", " | ".join([*cells, row.agreement]), "|", flush=True)


if __name__ == "__main__":
    main()
