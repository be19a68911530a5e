"""Times a mosaic beside the same tiles apart and beside GDAL's mosaic, and many small files beside few.

Usage: tiles.py BINARY. It needs rasterio, GDAL's programs and GNU time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

SIDE = 256
"""The cells along a tile, each of a metre."""
OPTIONS = ["--sigma", "20m", "--result", "removed"]


def timed(folder: Path, *arguments: str) -> str:
    """The least of three runs, and the peak resident memory."""
    runs = []
    for _ in range(3):
        command = ["time", "-f", "%e %M", str(Path(sys.argv[1]).resolve()), "run", "--device", "cpu", *arguments]
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        runs.append([float(word) for word in done.stderr.splitlines()[-1].split()])
    seconds, kibibytes = min(runs)
    return f"{seconds:.2f} s, {kibibytes / 1024:.0f} MiB"


def mosaic(folder: Path, across: int) -> None:
    random, names = np.random.default_rng(0), []
    for row, col in np.ndindex(across, across):
        names.append(f"{row}-{col}.tif")
        y, x = np.mgrid[row * SIDE : (row + 1) * SIDE, col * SIDE : (col + 1) * SIDE]
        ground = 900 + 0.05 * x + 20 * np.sin(y / 90) + random.normal(0, 0.3, x.shape)
        place = from_origin(500_000 + col * SIDE, 4_100_000 - row * SIDE, 1, 1)
        with rasterio.open(
            folder / names[-1], "w", "GTiff", SIDE, SIDE, 1, "EPSG:32611", place, "float32", compress="deflate"
        ) as file:
            file.write(ground.astype("f4"), 1)
    print(f"{len(names)} tiles apart: {timed(folder, *names, *OPTIONS, '--apart', '-o', 'apart/')}")
    print(f"{len(names)} tiles as a mosaic: {timed(folder, *names, *OPTIONS, '-o', 'out/')}")

    subprocess.run(["gdalbuildvrt", "-q", "whole.vrt", *names], cwd=folder, check=True)
    subprocess.run(["gdal_translate", "-q", "whole.vrt", "whole.tif"], cwd=folder, check=True)
    print(f"GDAL's mosaic of them: {timed(folder, 'whole.tif', *OPTIONS, '-o', 'whole.npy')}")
    whole, worst = np.load(folder / "whole.npy", mmap_mode="r"), 0.0
    for name, (row, col) in zip(names, np.ndindex(across, across), strict=True):
        with rasterio.open(folder / "out" / name) as file:
            worst = max(worst, np.abs(file.read(1) - whole[row * SIDE :, col * SIDE :][:SIDE, :SIDE]).max())
    print(f"largest difference from that: {worst:.1e} m")


def small_files(folder: Path, count: int) -> None:
    names = [f"{number}.npy" for number in range(count)]
    for name in names:
        np.save(folder / name, np.eye(16, dtype="f4"))
    print(f"{count} small files: {timed(folder, *names, '--sigma', '1', '-o', 'out/')}")


if __name__ == "__main__":
    for job, size in [(mosaic, 6), (mosaic, 20), (small_files, 600), (small_files, 6000)]:
        with tempfile.TemporaryDirectory() as scratch:
            job(Path(scratch), size)
