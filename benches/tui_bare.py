#!/usr/bin/env python3
"""Times a bare launch as it runs, on the device that it picks and on the CPU (Linux).

    benches/tui_bare.py target/release/smooth-tui

A step is the median `kernel` time on the screen. Frames are those with a new iteration that reach the terminal.
"""

from __future__ import annotations

import argparse
import re
from contextlib import closing
from typing import NamedTuple

from tui_pty import Tui

MEDIAN_KERNEL = re.compile(r"kernel +\S+ +([\d.]+)(ns|µs|ms|s) ")
SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}


class Times(NamedTuple):
    step: float
    frames_per_second: float


def measure(command: list[str], cols: int, rows: int, keys: str, seconds: float) -> Times:
    with closing(Tui(command, cols, rows)) as tui:
        tui.wait_for(" = ")
        tui.send("n")
        tui.wait_for("parity ok")
        tui.send(keys)
        tui.pump_for(1)
        seen: set[int] = set()
        tui.on_screen = lambda: seen.add(tui.iteration())
        tui.pump_for(seconds)
        frames = len(seen)
        # A small screen has the last time in a strip, and the median on the first page of panels.
        tui.send(" " if "median" in tui.text() else " \t")
        tui.wait(lambda: MEDIAN_KERNEL.search(tui.text()) is not None)
        value, unit = MEDIAN_KERNEL.findall(tui.text())[0]
        return Times(float(value) * SECONDS[unit], frames / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--terminal", default="200x55", metavar="COLSxROWS")
    parser.add_argument("--graphics", default="blocks")
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    cols, rows = map(int, options.terminal.split("x"))
    command = [options.binary, "--graphics", options.graphics]
    for pace, keys in [("one iteration a frame", " "), ("four iterations a frame", "+ ")]:
        own, cpu = (measure([*command, *more], cols, rows, keys, options.seconds) for more in ([], ["--device", "cpu"]))
        print(pace)
        for name, times in [("its own device", own), ("--device cpu", cpu)]:
            print(f"  {name:<16}{1e3 * times.step:7.3g} ms a step{times.frames_per_second:7.1f} frames/s")
        print(f"  {'ratio':<16}{own.step / cpu.step:7.1f}", flush=True)


if __name__ == "__main__":
    main()
