#!/usr/bin/env python3
"""Time whole calls on an NVIDIA GPU beside CuPy's `gaussian_filter`, and check that the answers agree.

    benches/card.py [host] [globes] [slider] [card] [gradient]

Each call goes from an array to a new one of the same type, and a time is the median of several. The GPU is opened
first, and the device is then left to `auto`. The exit status is 1 if an answer is wrong.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
import xarray as xr
from cupyx.scipy import ndimage

import smooth_tui

LARGE = (16384, 16384)
TOLERANCE = 3e-4


def seconds(call: Callable[[], Any]) -> float:
    """The result is freed after the clock has stopped."""
    cupy.cuda.Device().synchronize()
    start = time.perf_counter()
    _result = call()
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - start


def warm_seconds(call: Callable[[], Any]) -> float:
    call()
    repeats = min(max(int(0.5 / seconds(call)), 3), 51)
    return statistics.median(seconds(call) for _ in range(repeats))


def noise(shape: tuple[int, ...], dtype: str) -> Any:
    top = 1 if dtype == "float32" else np.iinfo(dtype).max
    return (cupy.random.default_rng(0).random(shape, dtype="float32") * top).astype(dtype)


def through_cupy(array: Any, sigma: float) -> Any:
    return ndimage.gaussian_filter(cupy.asarray(array), sigma).get()


def compare(shape: tuple[int, ...], dtype: str, sigma: float, is_on_host: bool) -> bool:
    there = noise(shape, dtype)
    array = there.get() if is_on_host else there
    ours = warm_seconds(partial(smooth_tui.gaussian_filter, array, sigma))
    theirs = warm_seconds(partial(through_cupy if is_on_host else ndimage.gaussian_filter, array, sigma))
    # CuPy cuts integers off after each axis, so the answer is its result in floats.
    wanted = ndimage.gaussian_filter(there, sigma, output="float32")
    difference = float(abs(cupy.asarray(smooth_tui.gaussian_filter(array, sigma)) - wanted).max())
    name = f"{'host' if is_on_host else 'card'}, {' x '.join(map(str, shape))} {dtype}, sigma {sigma}"
    print(
        f"{name:<46}{ours * 1e3:9.2f} ms, CuPy {theirs * 1e3:7.2f} ms, {theirs / ours:5.1f}x, off by {difference:.1e}"
    )
    return difference <= (TOLERANCE if dtype == "float32" else 0.55)


def host() -> bool:
    jobs = [((2048, 2048), "uint8", 2), ((128, 1024, 1024), "uint16", 2), (LARGE, "float32", 8)]
    agreed = [compare(*job, is_on_host=True) for job in jobs]
    return all(agreed)


def card() -> bool:
    jobs = [((4096, 4096), 2), (LARGE, 2), (LARGE, 8)]
    agreed = [compare(shape, "float32", sigma, is_on_host=False) for shape, sigma in jobs]
    return all(agreed)


def globes() -> bool:
    """Beside the time for each cell of the largest flat job."""
    coast = ndimage.gaussian_filter(noise((720, 1440), "float32"), 24, mode="wrap").get()
    values = np.where(coast > np.quantile(coast, 0.7), np.nan, 285 + 10 * noise((100, 720, 1440), "float32").get())
    coordinates = {"lat": np.arange(-89.875, 90, 0.25), "lon": np.arange(0, 360, 0.25)}
    days = xr.DataArray(values, coordinates, ("day", "lat", "lon"))
    ours = warm_seconds(partial(smooth_tui.smooth, days, "300km"))
    flat = noise(LARGE, "float32").get()
    ratio = ours / days.size / (warm_seconds(partial(smooth_tui.gaussian_filter, flat, 8)) / flat.size)
    difference = abs(smooth_tui.smooth(days, "300km")[-1] - smooth_tui.smooth(days[-1], "300km", device="cpu")).max()
    print(f"{'host, 100 globes with land, 300 km':<46}{ours * 1e3:9.2f} ms, {ratio:.1f}x the flat time a cell")
    return bool(difference <= 10 * TOLERANCE)


def slider() -> bool:
    """The first call at each sigma, which is 5 % more than the last, over a warm one."""
    there = noise((4096, 4096), "float32")
    for place, array in (("host", there.get()), ("card", there)):
        sigmas = np.geomspace(1.01, 50, 81) if place == "host" else np.geomspace(1.02, 51, 81)
        smooth_tui.smooth(array, 1, device="gpu")
        ratios = {}
        for sigma in sigmas:
            call = partial(smooth_tui.smooth, array, float(sigma), device="gpu")
            ratios[sigma] = seconds(call) / statistics.median(seconds(call) for _ in range(3))
        slow = ", ".join(f"{ratio:.1f}x at {sigma:.1f}" for sigma, ratio in ratios.items() if ratio > 2)
        middle = statistics.median(ratios.values())
        print(f"{place}, 4096 x 4096, 81 new sigmas from 1 to 50: median {middle:.2f}x; over 2x: {slow or 'none'}")
    return True


def gradient() -> bool:
    """What a gradient adds to its smoothing, in copies of the array on the card."""
    there, agreed = noise(LARGE, "float32"), True
    copy = warm_seconds(partial(cupy.copyto, cupy.empty_like(there), there))
    for sigma in (2, 8):
        # With a radius, the smoothing is cut where a gradient's is.
        call = partial(smooth_tui.smooth, there, sigma, radius=4 * sigma)
        plain, whole = warm_seconds(call), warm_seconds(partial(call, result="gradient"))
        wanted = cupy.hypot(*cupy.gradient(ndimage.gaussian_filter(there, sigma)))
        agreed &= bool(abs(call(result="gradient") - wanted).max() <= 1e-2 * wanted.max())
        name, added = f"card, 16384 x 16384, gradient at sigma {sigma}", (whole - plain) / copy
        print(f"{name:<46}{whole * 1e3:9.2f} ms, {added:.1f} copies of {copy * 1e3:.2f} ms more than its smoothing")
    return agreed


def main() -> int:
    parts = {part.__name__: part for part in (slider, host, globes, card, gradient)}
    smooth_tui.smooth(np.ones((8, 8), "float32"), 1, device="gpu")
    agreed = [parts[name]() for name in sys.argv[1:] or parts]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
