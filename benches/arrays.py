#!/usr/bin/env python3
"""Time the Python package from array to array, beside each peer that is installed.

    benches/arrays.py cpu                 # all of the parts below
    benches/arrays.py cpu opencv land     # or some: opencv, scipy, derivatives, volume, land, others
    benches/arrays.py gpu                 # CuPy, from and to the host

Each side makes a new result, of the input's type. The sides take turns, and times are medians after a warm-up, so a
GPU is already open. The exit status is 1 if a peer disagreed.
"""

import argparse
import importlib.util
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from peers import LAND_SHARE, TOLERANCE_AROUND_LAND, Field, largest_difference, median_seconds, print_row, with_land

import smooth_tui

Filter = Callable[[Field, float], Field]


def with_scipy(field: Field, sigma: float) -> Field:
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(field, sigma))


def with_opencv(field: Any, sigma: float) -> Any:
    """With our radius."""
    import cv2

    side = 2 * int(4 * sigma + 0.5) + 1
    return cv2.GaussianBlur(field, (side, side), sigma, borderType=cv2.BORDER_REFLECT)


def with_astropy(name: str, field: Field, sigma: float) -> Field:
    """Both functions take what lies beyond the edges to be 0."""
    from astropy import convolution

    return np.asarray(getattr(convolution, name)(field, convolution.Gaussian2DKernel(sigma), preserve_nan=True))


def with_cupy(field: Field, sigma: float) -> Field:
    import cupy
    from cupyx.scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(cupy.asarray(field), sigma).get())


PEERS: dict[str, tuple[str, Filter]] = {
    "astropy convolve_fft": ("astropy", partial(with_astropy, "convolve_fft")),
    "CuPy gaussian_filter": ("cupy", with_cupy),
}


def race(device: str, side: int, sigma: float, peers: list[str], *, has_land: bool = False) -> bool:
    field = np.random.default_rng(0).random((side, side), dtype=np.float32)
    field = with_land(field) if has_land else field
    print(f"\n{side} x {side}, sigma {sigma}{', with land' * has_land}", flush=True)
    ours = partial(smooth_tui.smooth, field, sigma, device=device, boundary="zero" if has_land else None)
    our_seconds, passed = median_seconds(ours), True
    print_row("smooth_tui.smooth", our_seconds)
    for name in peers:
        module, apply = PEERS[name]
        if importlib.util.find_spec(module) is None:
            print(f"  {name:<38}not installed")
            continue
        seconds, difference = (
            median_seconds(partial(apply, field, sigma)),
            largest_difference(ours(), apply(field, sigma)),
        )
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


def in_turns(*calls: Callable[[], object], seconds: float = 0.2) -> list[float]:
    """The median time of each. A turn is a few calls in a row, since a peer's threads may still spin during the first."""
    times: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < deadline:
        for call, own in zip(calls, times, strict=True):
            turn: list[float] = []
            while sum(turn) < 0.01 or (len(turn) < 3 and sum(turn) < 0.2):
                start = time.perf_counter()
                call()
                turn.append(time.perf_counter() - start)
            own.append(statistics.median(turn))
    return [statistics.median(own) for own in times]


def noise(shape: tuple[int, ...], dtype: str) -> Any:
    """Over all the range of an integer type."""
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind == "u":
        return random.integers(0, np.iinfo(dtype).max, shape, np.dtype(dtype), endpoint=True)
    return random.random(shape, np.dtype(dtype))


def agrees(ours: Any, peers: Any, rounding: float = 0) -> bool:
    """`rounding` is what the peer's integers may be off by."""
    difference = float(np.abs(np.subtract(ours, peers, dtype=np.float32)).max())
    allowed = TOLERANCE_AROUND_LAND * float(peers.max()) + rounding * (ours.dtype.kind == "u")
    does_agree = bool(difference <= allowed and ours.dtype == peers.dtype)
    if not does_agree:
        print(f"DISAGREES by {difference:.1e}, as {ours.dtype} and {peers.dtype}")
    return does_agree


def beside_opencv() -> bool:
    if importlib.util.find_spec("cv2") is None:
        print("\nOpenCV is not installed")
        return True
    types, passed, large = ["uint8", "uint16", "float32", "float64"], True, []
    print("\nOpenCV's time / ours, at sigma 1 and 3; then our times in ms")
    print(f"{'':<14}" + "".join(f"{dtype:<28}" for dtype in types))
    for shape in [(256, 256), (1024, 1024), (4096, 4096), (1080, 1920, 3)]:
        print(f"{'x'.join(map(str, shape)):<14}", end="")
        for dtype in types:
            image, ratios, times = noise(shape, dtype), [], []
            for sigma in [1, 3]:
                ours = partial(smooth_tui.gaussian_filter, image, sigma, axes=(0, 1))
                # OpenCV's weights for integers have as few bits as the cells.
                passed &= agrees(ours(), with_opencv(image, sigma), rounding=3)
                our_seconds, seconds = in_turns(ours, partial(with_opencv, image, sigma))
                ratios.append(seconds / our_seconds)
                times.append(1e3 * our_seconds)
            large += ratios if shape[0] > 256 else []
            print(f"{ratios[0]:.2f} {ratios[1]:.2f}  {times[0]:.3g} {times[1]:.3g}".ljust(28), end="", flush=True)
        print()
    print(f"from 1024x1024 on: the least {min(large):.2f}, the geometric mean {statistics.geometric_mean(large):.2f}")
    return passed


def beside_scipy_on(shape: tuple[int, ...], dtype: str, sigma: float) -> bool:
    field = noise(shape, dtype)
    ours, peer = partial(smooth_tui.gaussian_filter, field, sigma), partial(with_scipy, field, sigma)
    print(f"\n{' x '.join(map(str, shape))} {dtype}, sigma {sigma}", flush=True)
    # SciPy rounds down after each axis.
    passed = agrees(ours(), peer(), rounding=len(shape) + 1)
    our_seconds, general_seconds, seconds = in_turns(
        ours, partial(smooth_tui.smooth, field, [sigma] * len(shape) if len(shape) > 2 else sigma), peer
    )
    print_row("smooth_tui.gaussian_filter", our_seconds)
    print_row("smooth_tui.smooth, to floats", general_seconds)
    print_row("SciPy gaussian_filter", seconds, f"{seconds / our_seconds:>6.2f} x ours")
    return passed


def beside_scipy() -> bool:
    return beside_scipy_on((4096, 4096), "float32", 8) & beside_scipy_on((32, 32), "float32", 1)


def derivatives_beside_scipy() -> bool:
    from scipy import ndimage

    field, passed = noise((4096, 4096), "float32"), True
    print("\n4096 x 4096 float32, sigma 3", flush=True)
    for name in ["gaussian_laplace", "gaussian_gradient_magnitude"]:
        ours, peer = (partial(getattr(module, name), field, 3) for module in (smooth_tui, ndimage))
        passed &= agrees(ours(), peer())
        our_seconds, seconds = in_turns(ours, peer)
        print_row(name, our_seconds)
        print_row(f"SciPy {name}", seconds, f"{seconds / our_seconds:>6.2f} x ours")
    return passed


VOLUME = (64, 512, 512)


def working_bytes(sigma: float) -> int:
    """What a call adds to the peak of a fresh process, beyond its result."""
    volume = noise(VOLUME, "uint16")
    smooth_tui.gaussian_filter(volume[:4, :300], 1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result = smooth_tui.gaussian_filter(volume, sigma)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return added * (1 if sys.platform == "darwin" else 1024) - result.nbytes


def on_a_volume() -> bool:
    passed, volume, sigmas = beside_scipy_on(VOLUME, "uint16", 3), noise(VOLUME, "uint16"), [3, 50]
    times = in_turns(*(partial(smooth_tui.gaussian_filter, volume, sigma) for sigma in sigmas), seconds=0.6)
    for sigma, seconds in zip(sigmas, times, strict=True):
        # A child of the fork server does not start with this process's peak.
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            memory = fresh.submit(working_bytes, sigma).result() / 2**20
        print_row(
            f"sigma {sigma}", seconds, f"{seconds / times[0]:>6.2f} x sigma 3, {memory:.0f} MiB of working memory"
        )
    return passed


def around_land() -> bool:
    """The hardest anomalies are those about as wide as the filter, so there are three."""
    side, sigmas = 2048, [2, 4, 6, 8, 12, 20, 30, 50, 100, 200]
    random = np.random.default_rng(0)

    def smoothed_noise(width: float) -> Field:
        return smooth_tui.gaussian_filter(random.standard_normal((side, side), np.float32), width)

    height = smoothed_noise(side / 30)
    is_land = height > np.quantile(height, 1 - LAND_SHARE)
    print(f"\n{side} x {side}, an anomaly around 0: the time with {LAND_SHARE:.0%} land / that of the full field")
    print(f"{'sigma':<24}" + "".join(f"{sigma:>6}" for sigma in sigmas))
    for width in [0, 10, side // 30]:
        full = smoothed_noise(width)
        fields = [full, np.where(is_land, np.float32("nan"), full)]
        times = [
            in_turns(*(partial(smooth_tui.smooth, field, sigma) for field in fields), seconds=0) for sigma in sigmas
        ]
        print(f"{f'features of {width} cells':<24}" + "".join(f"{holed / whole:>6.1f}" for whole, holed in times))
    print(f"{'the full field, in ms':<24}" + "".join(f"{1e3 * whole:>6.1f}" for whole, _ in times))
    return True


def beside_others() -> bool:
    return race("cpu", 2048, 8, ["astropy convolve_fft"], has_land=True) & race_bilateral(1024, 2, 0.2)


CPU_PARTS = {
    "opencv": beside_opencv,
    "scipy": beside_scipy,
    "derivatives": derivatives_beside_scipy,
    "volume": on_a_volume,
    "land": around_land,
    "others": beside_others,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("parts", nargs="*", metavar="PART")
    arguments = parser.parse_args()
    if arguments.device == "gpu":
        return 0 if race("gpu", 16384, 8, ["CuPy gaussian_filter"]) else 1
    if unknown := set(arguments.parts) - set(CPU_PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(CPU_PARTS)}")
    outcomes = [CPU_PARTS[part]() for part in arguments.parts or CPU_PARTS]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
