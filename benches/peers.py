#!/usr/bin/env python3
"""Time smooth-tui beside each peer that is installed, and check that the answers agree.

    benches/peers.py target/release/smooth-tui --device cpu    # OpenCV and SciPy, 4096 x 4096
    benches/peers.py target/release/smooth-tui --device gpu    # CuPy and PyTorch, 16384 x 16384

Times are medians after a warm-up. Except in the whole-process job, the field is already on the
device, and compiling, planning and allocating are left out on both sides.
The exit status is 1 if a peer failed or disagreed.
"""

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
# Reads its first argument and writes its second.
Filter = Callable[[Any, Any], object]

# Relative to max|f| of the input. A peer's single Gaussian is not exactly the iterated stencil.
TOLERANCE = 1e-4
# Around land, the manual's bound for uncut tails applies.
TOLERANCE_AROUND_LAND = 3e-4
LAND_SHARE = 0.3
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Gaussian:
    sigma: float
    radius: int

    @staticmethod
    def whole(sigma: float) -> "Gaussian":
        return Gaussian(sigma, int(4 * sigma + 0.5))

    def offsets(self) -> NDArray[np.int64]:
        return np.arange(-self.radius, self.radius + 1, dtype=np.int64)

    def weights(self) -> NDArray[np.float64]:
        weights: NDArray[np.float64] = np.exp(-0.5 * (self.offsets() / self.sigma) ** 2)
        return weights / float(weights.sum())


STANDARD = Gaussian(math.sqrt(0.5), 2)


@dataclass(frozen=True)
class Job:
    strategy: str
    iterations: int
    boundary: str
    stencil: Gaussian = STANDARD
    has_land: bool = False

    def options(self) -> list[str]:
        width = [] if self.stencil == STANDARD else ["--sigma", f"{self.stencil.sigma:g}"]
        return ["--strategy", self.strategy, "-n", str(self.iterations), "--boundary", self.boundary, *width]

    def passes(self) -> tuple[Gaussian, int]:
        """The filter that a peer applies, and how often: it steps only where smooth-tui does."""
        if self.strategy == "fused" or self.iterations == 1:
            return self.stencil, self.iterations
        variance = float(self.stencil.weights() @ self.stencil.offsets() ** 2)
        return Gaussian.whole(math.sqrt(self.iterations * variance)), 1


@dataclass(frozen=True)
class Contender:
    """`run` does the job from the start and waits for the device; `answer` fetches its result."""

    run: Callable[[], object]
    answer: Callable[[], Field]


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    prepare: Callable[[Job, Field], Contender]


def median_seconds(run: Callable[[], object]) -> float:
    """Of three to fifteen runs, as many as fit a second, after one to warm up."""
    run()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 15):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def opencv_filter(gaussian: Gaussian) -> Filter:
    import cv2

    cv2.setNumThreads(CORES)
    size = (2 * gaussian.radius + 1,) * 2
    return lambda source, target: cv2.GaussianBlur(source, size, gaussian.sigma, target, borderType=cv2.BORDER_REFLECT)


def opencv_around_land(gaussian: Gaussian) -> Filter:
    """Two blurs and a division. The land is set to 0 and the mask made in the warm-up, untimed."""
    blur = opencv_filter(gaussian)
    prepared: dict[int, tuple[Field, Field, Field]] = {}

    def apply(source: Field, target: Field) -> None:
        if id(source) not in prepared:
            prepared[id(source)] = np.nan_to_num(source), np.isfinite(source).astype(np.float32), np.empty_like(source)
        values, mask, cover = prepared[id(source)]
        blur(values, target)
        blur(mask, cover)
        with np.errstate(invalid="ignore"):
            target /= cover

    return apply


def scipy_filter(gaussian: Gaussian) -> Filter:
    from scipy.ndimage import gaussian_filter

    return lambda source, target: gaussian_filter(source, gaussian.sigma, output=target, radius=gaussian.radius)


def on_cpu(make_filter: Callable[[Gaussian], Filter], threads: int, job: Job, field: Field) -> Contender:
    """Filter `threads` bands of rows at once, under `reflect`, and swap their halos between passes.

    Both libraries release the GIL, so this uses every core even where they would use one.
    """
    gaussian, passes = job.passes()
    apply, halo, rows = make_filter(gaussian), gaussian.radius, len(field)
    count = max(1, min(threads, rows // halo))
    edges = [rows * band // count for band in range(count + 1)]
    starts = [field[max(top - halo, 0) : bottom + halo] for top, bottom in pairwise(edges)]
    buffers = [[np.empty_like(start) for start in starts] for _ in range(2)]
    pool = ThreadPoolExecutor(count)

    def run() -> None:
        sources = starts
        for done in range(passes):
            targets = buffers[done % 2]
            list((pool.map if count > 1 else map)(apply, sources, targets))
            for upper, lower in pairwise(targets):
                upper[-halo:], lower[:halo] = lower[halo : 2 * halo], upper[-2 * halo : -halo]
            sources = targets

    def answer() -> Field:
        bands = zip(buffers[(passes - 1) % 2], pairwise(edges), strict=True)
        return np.concatenate([band[min(top, halo) :][: bottom - top] for band, (top, bottom) in bands])

    return Contender(run, answer)


def on_cupy(apply: Filter, passes: int, field: Field) -> Contender:
    import cupy

    start = cupy.asarray(field)
    buffers = [cupy.empty_like(start) for _ in range(2)]

    def run() -> None:
        source = start
        for done in range(passes):
            apply(source, buffers[done % 2])
            source = buffers[done % 2]
        cupy.cuda.Device().synchronize()

    return Contender(run, lambda: cupy.asnumpy(buffers[(passes - 1) % 2]))


def cupy_gaussian_filter(job: Job, field: Field) -> Contender:
    from cupyx.scipy.ndimage import gaussian_filter

    gaussian, passes = job.passes()
    options = {"truncate": gaussian.radius / gaussian.sigma, "mode": job.boundary}
    return on_cupy(
        lambda source, target: gaussian_filter(source, gaussian.sigma, output=target, **options), passes, field
    )


def cupy_correlate(job: Job, field: Field) -> Contender:
    """All 25 taps in one kernel: half the memory traffic of `gaussian_filter`'s two passes."""
    import cupy
    from cupyx.scipy.ndimage import correlate

    gaussian, passes = job.passes()
    weights = cupy.asarray(np.outer(gaussian.weights(), gaussian.weights()).astype(np.float32))
    return on_cupy(lambda source, target: correlate(source, weights, output=target, mode=job.boundary), passes, field)


def cupy_fft(job: Job, field: Field) -> Contender:
    """Real transforms under `wrap`, with the plans cached and the stencil's spectrum made beforehand."""
    import cupy

    def response(frequencies: Any) -> Any:
        once = np.cos(2 * np.pi * np.outer(frequencies, job.stencil.offsets())) @ job.stencil.weights()
        return cupy.asarray((once**job.iterations).astype(np.float32))

    rows, cols = field.shape
    # The 1/N of the inverse transform is folded in here, which saves a pass over the field.
    gain = response(np.fft.fftfreq(rows))[:, None] * response(np.fft.rfftfreq(cols))[None, :]
    gain *= np.float32(1 / field.size)
    channels = [np.nan_to_num(field), np.isfinite(field).astype(np.float32)] if job.has_land else [field]
    starts = [cupy.asarray(channel) for channel in channels]
    result: list[Any] = []

    def run() -> None:
        result.clear()
        for start in starts:
            spectrum = cupy.fft.rfft2(start)
            spectrum *= gain
            result.append(cupy.fft.irfft2(spectrum, s=(rows, cols), norm="forward"))
        if job.has_land:
            result[0] /= result[1]
        cupy.cuda.Device().synchronize()

    return Contender(run, lambda: cupy.asnumpy(result[0]))


def torch_compile(job: Job, field: Field) -> Contender:
    """The 25 shifted terms under `fixed`, which needs no padding, written in place between two buffers."""
    import torch

    weights = np.outer(job.stencil.weights(), job.stencil.weights()).tolist()
    rows, cols = field.shape

    def step(source: Any, target: Any) -> None:
        total = 0.0
        for j in range(5):
            for i in range(5):
                total = total + weights[j][i] * source[j : rows - 4 + j, i : cols - 4 + i]
        target[2:-2, 2:-2] = total

    compiled = torch.compile(step, fullgraph=True, dynamic=False)
    start = torch.from_numpy(field).cuda()
    buffers = [start.clone(), start.clone()]

    def run() -> None:
        source = start
        for done in range(job.iterations):
            compiled(source, buffers[done % 2])
            source = buffers[done % 2]
        torch.cuda.synchronize()

    return Contender(run, lambda: buffers[(job.iterations - 1) % 2].cpu().numpy())


OPENCV = [
    Peer("OpenCV GaussianBlur", "cv2", partial(on_cpu, opencv_filter, 1)),
    Peer("OpenCV GaussianBlur, a band a core", "cv2", partial(on_cpu, opencv_filter, CORES)),
]
OPENCV_AROUND_LAND = [
    Peer("two OpenCV blurs and a division", "cv2", partial(on_cpu, opencv_around_land, 1)),
    Peer("the same, a band a core", "cv2", partial(on_cpu, opencv_around_land, CORES)),
]
SCIPY = Peer("SciPy gaussian_filter, a band a core", "scipy", partial(on_cpu, scipy_filter, CORES))
CUPY = Peer("CuPy gaussian_filter", "cupy", cupy_gaussian_filter)
FFT = Peer("CuPy FFT", "cupy", cupy_fft)
WIDE = Gaussian.whole(8)

JOBS = {
    "cpu": [
        (Job("fused", 100, "reflect"), OPENCV),
        (Job("leap", 100, "reflect"), [*OPENCV, SCIPY]),
        (Job("leap", 1, "reflect", Gaussian.whole(20), has_land=True), OPENCV_AROUND_LAND),
    ],
    "gpu": [
        (Job("leap", 100, "wrap"), [CUPY, FFT]),
        (Job("leap", 1, "wrap", WIDE), [CUPY, FFT]),
        (Job("leap", 1, "wrap", WIDE, has_land=True), [FFT]),
        (Job("fused", 100, "reflect"), [CUPY, Peer("CuPy correlate, 5x5", "cupy", cupy_correlate)]),
        (Job("fused", 100, "fixed"), [Peer("torch.compile, 25 terms", "torch", torch_compile)]),
    ],
}

SCRIPTS = {
    "cv2": "import cv2; out = cv2.GaussianBlur(field, (0, 0), 8, borderType=cv2.BORDER_REFLECT)",
    "scipy": "from scipy.ndimage import gaussian_filter; out = gaussian_filter(field, 8)",
}


def execute(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def largest_difference(ours: Field, theirs: Field) -> float:
    if ours.shape != theirs.shape:
        raise ValueError(f"the answer is {theirs.shape}, not {ours.shape}")
    # NumPy's maximum keeps a NaN, where Python's may not. What a peer leaves on land is no answer.
    blocks = [(ours[row : row + 64], theirs[row : row + 64]) for row in range(0, len(ours), 64)]
    return float(np.max([np.abs(a - b).max(where=np.isfinite(a), initial=0) for a, b in blocks]))


def with_land(field: Field) -> Field:
    """Continents and bays over `LAND_SHARE` of the field."""
    turns = np.linspace(0, 2 * np.pi, len(field), endpoint=False, dtype=np.float32)
    height = sum(np.outer(np.sin(waves * turns + waves), np.cos(waves * turns)) / waves for waves in (2, 7, 29))
    is_land = height > np.quantile(np.asarray(height)[::16, ::16], 1 - LAND_SHARE)
    return np.where(is_land, np.float32("nan"), field)


def print_row(name: str, seconds: float, rest: str = "") -> None:
    print(f"  {name:<38}{seconds * 1e3:>10.3f} ms  {rest}".rstrip(), flush=True)


@dataclass
class Race:
    binary: Path
    device: str
    folder: Path
    field: Field
    passed: bool = True

    def fail(self, name: str, error: Exception) -> None:
        self.passed = False
        print(f"  {name:<38}failed: {type(error).__name__}: {' '.join(str(error).split())[:400]}", flush=True)

    def run_ours(self, *options: str, source: str = "in.npy") -> None:
        files = (self.folder / source, "-o", self.folder / "ours.npy")
        execute(self.binary, "run", *files, "--device", self.device, *options)

    def judge(self, job: Job, peers: list[Peer], our_seconds: float) -> None:
        ours = np.load(self.folder / "ours.npy", mmap_mode="r")
        field = np.load(self.folder / "land.npy") if job.has_land else self.field
        for peer in peers:
            if importlib.util.find_spec(peer.module) is None:
                print(f"  {peer.name:<38}not installed", flush=True)
                continue
            try:
                contender = peer.prepare(job, field)
                seconds = median_seconds(contender.run)
                difference = largest_difference(ours, contender.answer())
            except Exception as error:  # noqa: BLE001 (whatever stops one peer must not stop the rest)
                self.fail(peer.name, error)
                continue
            agrees = difference <= (TOLERANCE_AROUND_LAND if job.has_land else TOLERANCE)
            self.passed &= agrees
            verdict = "agrees" if agrees else "DISAGREES"
            print_row(peer.name, seconds, f"{seconds / our_seconds:>6.2f} x ours  {verdict} ({difference:.1e})")

    def in_memory(self, job: Job, peers: list[Peer]) -> None:
        land = ["--holes", str(LAND_SHARE), "--land"] if job.has_land else []
        print(f"\n{' '.join(job.options() + land)}", flush=True)
        size = ("--size", str(len(self.field)), "--device", self.device, *land)
        try:
            report = json.loads(execute(self.binary, "bench", "--json", "--brief", *size, *job.options()))
            self.run_ours(*job.options(), source="land.npy" if job.has_land else "in.npy")
        except RuntimeError as error:
            self.fail("smooth-tui", error)
            return
        ours = report["strategies"][job.strategy]
        print_row(f"smooth-tui {ours['ran']}", ours["seconds"], f"on {report['device']['name']}")
        self.judge(job, peers, ours["seconds"])

    def script(self, module: str, _job: Job, _field: Field) -> Contender:
        source = f"import sys, numpy; field = numpy.load(sys.argv[1]); {SCRIPTS[module]}; numpy.save(sys.argv[2], out)"
        out = self.folder / "theirs.npy"
        return Contender(
            lambda: execute(sys.executable, "-c", source, self.folder / "in.npy", out), lambda: np.load(out)
        )

    def whole_process(self) -> None:
        print("\nrun in.npy --sigma 8 -o out.npy, as a whole process", flush=True)
        try:
            seconds = median_seconds(lambda: self.run_ours("--sigma", "8"))
        except RuntimeError as error:
            self.fail("smooth-tui", error)
            return
        print_row("smooth-tui", seconds)
        peers = [Peer(f"a Python script with {module}", module, partial(self.script, module)) for module in SCRIPTS]
        self.judge(Job("auto", 1, "reflect", WIDE), peers, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of smooth-tui")
    parser.add_argument("--device", choices=JOBS, default="cpu")
    parser.add_argument("--size", type=int, help="cells a side (default: 4096 on the CPU, 16384 on a GPU)")
    args = parser.parse_args()
    size = args.size or {"cpu": 4096, "gpu": 16384}[args.device]
    if not args.binary.is_file():
        parser.error(f"{args.binary} is not a file")
    if size < 128:
        parser.error("--size must be 128 or more")

    field = np.random.default_rng(0).random((size, size), dtype=np.float32)
    field *= 2
    field -= 1
    print(f"{size} x {size} cells of noise in [-1, 1), {CORES} cores; in brackets, the largest difference from ours")
    with tempfile.TemporaryDirectory() as folder:
        race = Race(args.binary.resolve(), args.device, Path(folder), field)
        np.save(race.folder / "in.npy", field)
        np.save(race.folder / "land.npy", with_land(field))
        for job, peers in JOBS[args.device]:
            race.in_memory(job, peers)
        if args.device == "cpu":
            race.whole_process()
    return 0 if race.passed else 1


if __name__ == "__main__":
    sys.exit(main())
