#!/usr/bin/env python3
"""Time the Python package from array to array, beside each peer that is installed.

    benches/arrays.py cpu    # SciPy, OpenCV and astropy
    benches/arrays.py gpu    # CuPy, from and to the host

Each side makes a new result. Times are medians after a warm-up, so a GPU is already open.
The exit status is 1 if a peer disagreed.
"""

import argparse
import importlib.util
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from peers import TOLERANCE_AROUND_LAND, Field, largest_difference, median_seconds, print_row, with_land

import smooth_tui

Filter = Callable[[Field, float], Field]


def with_scipy(field: Field, sigma: float) -> Field:
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(field, sigma))


def with_opencv(field: Field, sigma: float) -> Field:
    import cv2

    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigma, borderType=cv2.BORDER_REFLECT), np.float32)


def with_astropy(name: str, field: Field, sigma: float) -> Field:
    """Both functions take what lies beyond the edges to be 0."""
    from astropy import convolution

    return np.asarray(getattr(convolution, name)(field, convolution.Gaussian2DKernel(sigma), preserve_nan=True))


def with_cupy(field: Field, sigma: float) -> Field:
    import cupy
    from cupyx.scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(cupy.asarray(field), sigma).get())


PEERS: dict[str, tuple[str, Filter]] = {
    "SciPy gaussian_filter": ("scipy", with_scipy),
    "OpenCV GaussianBlur": ("cv2", with_opencv),
    "astropy convolve_fft": ("astropy", partial(with_astropy, "convolve_fft")),
    "astropy convolve": ("astropy", partial(with_astropy, "convolve")),
    "CuPy gaussian_filter": ("cupy", with_cupy),
}


def race(device: str, side: int, sigma: float, peers: list[str], *, has_land: bool = False, calls: int = 1) -> bool:
    """A time is that of one of `calls` in a row."""

    def seconds_for(call: Callable[[], object]) -> float:
        return median_seconds(lambda: [call() for _ in range(calls)]) / calls

    field = np.random.default_rng(0).random((side, side), dtype=np.float32)
    field = with_land(field) if has_land else field
    print(f"\n{side} x {side}, sigma {sigma}{', with land' * has_land}", flush=True)
    ours = partial(smooth_tui.smooth, field, sigma, device=device, boundary="zero" if has_land else None)
    our_seconds, passed = seconds_for(ours), True
    print_row("smooth_tui.smooth", our_seconds)
    for name in peers:
        module, apply = PEERS[name]
        if importlib.util.find_spec(module) is None:
            print(f"  {name:<38}not installed")
            continue
        seconds, difference = seconds_for(partial(apply, field, sigma)), largest_difference(ours(), apply(field, sigma))
        agrees = difference <= TOLERANCE_AROUND_LAND
        passed &= agrees
        verdict = "agrees" if agrees else "DISAGREES"
        print_row(name, seconds, f"{seconds / our_seconds:>6.2f} x ours  {verdict} ({difference:.1e})")
    return passed


def race_bilateral(side: int, sigma: float, height: float) -> bool:
    """OpenCV gets our radius, but leaves out the corners of the window, and so sums a third fewer weights."""
    if importlib.util.find_spec("cv2") is None:
        return True
    import cv2

    field = np.random.default_rng(0).random((side, side), dtype=np.float32)
    print(f"\n{side} x {side}, sigma {sigma}, preserve {height}", flush=True)
    ours = partial(smooth_tui.smooth, field, sigma, preserve=height, device="cpu")
    diameter = 2 * int(4 * sigma + 0.5) + 1
    peer: Callable[[], Any] = partial(
        cv2.bilateralFilter, field, diameter, height, sigma, borderType=cv2.BORDER_REFLECT
    )
    our_seconds, seconds, difference = median_seconds(ours), median_seconds(peer), largest_difference(ours(), peer())
    print_row("smooth_tui.smooth", our_seconds)
    print_row("OpenCV bilateralFilter", seconds, f"{seconds / our_seconds:>6.2f} x ours  differs by {difference:.1e}")
    return difference <= TOLERANCE_AROUND_LAND


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["cpu", "gpu"])
    if parser.parse_args().device == "gpu":
        return 0 if race("gpu", 16384, 8, ["CuPy gaussian_filter"]) else 1
    outcomes = [
        race("cpu", 4096, 8, ["SciPy gaussian_filter", "OpenCV GaussianBlur"]),
        race("cpu", 64, 2, ["SciPy gaussian_filter"], calls=500),
        race("cpu", 2048, 8, ["astropy convolve_fft", "astropy convolve"], has_land=True),
        race_bilateral(1024, 2, 0.2),
    ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
