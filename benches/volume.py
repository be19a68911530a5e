#!/usr/bin/env python3
"""Time a 256 x 1024 x 1024 volume on a GPU beside CuPy, in copy kernels, and check that the answers agree.

    benches/volume.py target/release/smooth-tui

The volume is already on the device on both sides. CuPy is timed warm; our first iteration allocates, on a GPU
that was idle. The exit status is 1 if they disagree.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import (
    TOLERANCE,
    Gaussian,
    Job,
    cupy_gaussian_filter,
    execute,
    largest_difference,
    median_seconds,
    print_row,
)

SHAPE = (256, 1024, 1024)
STEPS = 100


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of smooth-tui")
    binary = parser.parse_args().binary.resolve()
    ceilings = json.loads(execute(binary, "bench", "--json", "--brief", "--size", "16384", "--strategy", "fused"))
    volume = np.random.default_rng(0).random(SHAPE, dtype=np.float32)
    copy, passed = volume.size / ceilings["copy_gcells_per_s"] / 1e9, True
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.npy"), Path(folder, "out.npy")
        np.save(source, volume)
        for sigma in (2, 8):
            print(f"\nsigma {sigma}", flush=True)
            run = (binary, "run", source, "--sigma", f"x={sigma},y={sigma},z={sigma}", "--device", "gpu", "--json")
            for name, steps, more in [("the first iteration", 1, ("-o", result)), (f"the mean of {STEPS}", STEPS, ())]:
                report = json.loads(execute(*run, "--strategy", "fused", "-n", str(steps), *more))
                ours = report["seconds"]["compute"] / steps
                print_row(f"smooth-tui, {name}", ours, f"{ours / copy:>6.1f} copies")
            peer = cupy_gaussian_filter(Job("auto", 1, "reflect", Gaussian.whole(sigma)), volume)
            seconds, difference = median_seconds(peer.run), largest_difference(np.load(result), peer.answer())
            passed &= difference <= TOLERANCE
            print_row("CuPy gaussian_filter", seconds, f"{seconds / copy:>6.1f} copies, differs by {difference:.1e}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
