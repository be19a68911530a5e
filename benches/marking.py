#!/usr/bin/env python3
"""Times `kernel check` on a class of 30: the starters, sound and faulty, with the driver's shader cache off.

benches/marking.py target/release/smooth-tui
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

STARTERS = ["naive", "tiled", "fused", "naive", "tiled", "short-halo", "no-barrier", "swapped", "no-bounds", "blank"]
CLASS_SIZE = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.wgsl") for number in range(CLASS_SIZE)]
        for file, starter in zip(files, islice(cycle(STARTERS), CLASS_SIZE), strict=True):
            subprocess.run([binary, "kernel", "new", file, "--from", starter], check=True, capture_output=True)
        uncached = {**os.environ, "MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}
        started = time.monotonic()
        marked = subprocess.run(
            [binary, "kernel", "check", *files, "--json"], env=uncached, stdout=subprocess.PIPE, check=False
        )
        seconds = time.monotonic() - started
    verdicts = Counter(json.loads(line)["verdict"] for line in marked.stdout.splitlines())
    print(f"{verdicts.total()} kernels in {seconds:.1f} s:", ", ".join(f"{n} {name}" for name, n in verdicts.items()))


if __name__ == "__main__":
    main()
