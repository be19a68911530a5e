"""Measures the error of the gradient and the Laplacian as σ grows, beside the same filter in float64.

Usage: derivatives.py BINARY. It needs SciPy, and a GPU or lavapipe. Each figure is the worse of the two devices'.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.fft import dctn, idctn

SIDE = 1024
SIGMAS = [10, 30, 60, 100, 200]


def run(folder: Path, arguments: str) -> Any:
    command = [str(Path(sys.argv[1]).resolve()), "run", *arguments.split(), "-o", "out.npy"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return np.load(folder / "out.npy")


def smooth(values: Any, sigma: int) -> Any:
    """With reflecting edges, the filter multiplies each cosine by a gain."""
    offsets = np.arange(-4 * sigma, 4 * sigma + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    gains = np.cos(np.pi * np.outer(np.arange(SIDE), offsets) / SIDE) @ weights
    sums, covers = (idctn(dctn(own) * np.outer(gains, gains)) for own in (np.nan_to_num(values), 1 - np.isnan(values)))
    return np.where(np.isnan(values), np.nan, sums / covers)


def derivative(values: Any, name: str) -> Any:
    """Where the cell's neighbours are all valid."""
    inner = values[1:-1, 1:-1]
    above, below, left, right = values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]
    return np.hypot(below - above, right - left) / 2 if name == "gradient" else above + below + left + right - 4 * inner


def main(folder: Path) -> None:
    print("| field | result |", " | ".join(f"σ = {sigma}" for sigma in SIGMAS), "| at most, × S |")
    for pattern, has_hole in [(pattern, has_hole) for has_hole in (False, True) for pattern in ("terrain", "noise")]:
        values = run(folder, f"--pattern {pattern} --size {SIDE} -n 0")
        if has_hole:
            values[0, 0] = np.nan
        np.save(folder / "in.npy", values)
        spread = min(np.nanmax(np.abs(values)), np.nanmax(values) - np.nanmin(values))
        for name in ("gradient", "laplacian"):
            shares, worst = [], 0.0
            for sigma in SIGMAS:
                want = derivative(smooth(values.astype("f8"), sigma), name)
                results = (run(folder, f"in.npy --sigma {sigma} --result {name} --device {d}") for d in ("cpu", "gpu"))
                error = max(np.nanmax(np.abs(got[1:-1, 1:-1] - want)) for got in results)
                shares.append(f"{error / np.nanmax(np.abs(want)):.0e}")
                worst = max(worst, error / spread)
            cells = [pattern + ", less one cell" * has_hole, name, *shares, f"{worst:.0e}"]
            print("|", " | ".join(cells).replace("e-0", "e-"), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
