#!/usr/bin/env python3
"""Times the TUI as a user meets it: the real binary, through a pseudo-terminal (Linux).

    benches/tui_times.py target/release/smooth-tui --size 16384 --dump

Options that this script does not know are passed to the TUI and to `run`.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from tui_pty import Tui

Start = Callable[..., Tui]
FULL_SPEED = "+++++ "
COLOUR_MAP = re.compile("viridis|magma|cividis|diverging|grey|earth|cyclic")
PROBE_VALUE = re.compile(r"col \d+ = ")


def report(name: str, value: str) -> None:
    print(f"{name:<34}{value}", flush=True)


def ms(seconds: float) -> str:
    return f"{1e3 * seconds:.0f} ms"


def spread(times: list[float]) -> str:
    return f"median {ms(statistics.median(times))}, max {ms(max(times))}"


@contextmanager
def ready(start: Start, *arguments: str) -> Iterator[Tui]:
    with closing(start(*arguments)) as tui:
        tui.wait(lambda: PROBE_VALUE.search(tui.text()) is not None)
        yield tui


def starting_and_idling(start: Start) -> None:
    with closing(start()) as tui:
        tui.wait_for("iteration 0")
        report("first frame", ms(time.monotonic() - tui.started))
        tui.wait(lambda: PROBE_VALUE.search(tui.text()) is not None)
        report("first heatmap", ms(time.monotonic() - tui.started))
        tui.pump_for(1)
        cpu, written = tui.cpu_seconds(), tui.bytes_read
        tui.pump_for(15)
        share = (tui.cpu_seconds() - cpu) / 15
        report("idle", f"{share:.2%} of a core, {tui.bytes_read - written} bytes")


def colour_map(tui: Tui) -> str:
    """As the picture's border names it. The status line may list them all."""
    found = COLOUR_MAP.search("".join(tui.lines[1]))
    return found[0] if found else ""


def has_left(tui: Tui, name: str) -> bool:
    return colour_map(tui) != name


def key_latency(tui: Tui) -> None:
    """`c` is answered by the screen alone; a pause has to reach the engine."""
    colours = []
    for _ in range(20):
        tui.pump_for(0.047)
        before = colour_map(tui)
        tui.send("c")
        colours.append(tui.wait(partial(has_left, tui, before)))
    report("key latency at full speed", spread(colours))
    pauses = []
    for _ in range(5):
        tui.send(" ")
        pauses.append(tui.wait_for("‖") + tui.wait(lambda: "working" not in tui.text()))
        tui.send(" ")
        tui.wait_for("▶")
        tui.pump_for(0.3)
    report("until the device has paused", spread(pauses))


def full_speed(tui: Tui, seconds: float) -> float:
    """Counts the iterations and the distinct frames that reach the terminal."""
    seen: dict[int, float] = {}

    def note() -> None:
        seen.setdefault(tui.iteration(), time.monotonic())

    tui.on_screen = note
    pictures, written = tui.pictures, tui.bytes_read
    tui.pump_for(seconds)
    report("pictures in real pixels", f"{(tui.pictures - pictures) / seconds:.1f} /s")
    report("output", f"{(tui.bytes_read - written) / seconds / 1e6:.1f} MB/s")
    tui.wait(lambda: len(seen) > 2)
    frames = list(seen.items())[1:]
    elapsed = frames[-1][1] - frames[0][1]
    rate = (frames[-1][0] - frames[0][0]) / elapsed
    report("frame rate", f"{(len(frames) - 1) / elapsed:.1f} frames/s")
    report("iteration rate", f"{rate:.1f} /s")
    share = re.search(r"frames take ([\d.]+ %)", tui.text())
    report("device time spent on frames", share[1] if share else "not on screen")
    return rate


def batch_rate(command: list[str], iterations: int) -> float:
    options = ["--strategy", "fused", "--json", "-n", str(iterations)]
    output = subprocess.run([*command, *options], capture_output=True, check=True)
    result = json.loads(output.stdout)
    rate = iterations / float(result["seconds"]["compute"])
    report("run --strategy fused", f"{rate:.1f} /s on {result['device']['name']}")
    return rate


def seeking(start: Start) -> None:
    with ready(start, "--boundary", "reflect") as tui:
        for name, keys, iteration in [
            ("g 100000 on a reflect field", "g100000\r", 100_000),
            ("then b", "b", 99_999),
            ("then g 200000", "g200000\r", 200_000),
        ]:
            tui.send(keys)
            report(name, ms(tui.wait_for(f"iteration {iteration} ")))


def exits(start: Start) -> None:
    def vanish(tui: Tui) -> None:
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), tui.master)

    ways: dict[str, Callable[[Tui], None]] = {
        "q": lambda tui: tui.send("q"),
        "Ctrl-C": lambda tui: tui.send("\x03"),
        "SIGTERM": lambda tui: tui.process.send_signal(signal.SIGTERM),
        "SIGHUP": lambda tui: tui.process.send_signal(signal.SIGHUP),
        "a vanished terminal": vanish,
    }
    for name, end in ways.items():
        with ready(start) as tui:
            tui.send(FULL_SPEED)
            tui.pump_for(0.5)
            end(tui)
            report(f"exit on {name}", ms(tui.wait_for_exit()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("binary")
    parser.add_argument("--terminal", default="120x40", metavar="COLSxROWS")
    parser.add_argument("--graphics", default="auto", help="for the TUI alone")
    parser.add_argument("--seconds", type=float, default=5, help="at full speed")
    parser.add_argument("--parity", action="store_true", help="on at full speed")
    parser.add_argument("--dump", action="store_true", help="print the screen")
    parser.add_argument("--speed-only", action="store_true", help="skip the rest")
    options, extra = parser.parse_known_args()
    cols, rows = map(int, options.terminal.split("x"))

    def launch(command: list[str], *arguments: str) -> Tui:
        is_given = bool(arguments) and arguments[0] in extra
        return Tui([*command, *([] if is_given else arguments)], cols, rows)

    start = partial(launch, [options.binary, "--graphics", options.graphics, *extra])
    with ready(start) as tui:
        tui.send(("p" if options.parity else "") + FULL_SPEED)
        tui.pump_for(2)
        rate = full_speed(tui, options.seconds)
        screen = tui.text()
        key_latency(tui)
    # `run` would take the CPU where the TUI takes a software adapter.
    is_on_gpu = "CPU" not in screen.splitlines()[0]
    device = [] if "--device" in extra else ["--device", "gpu" if is_on_gpu else "cpu"]
    command = [options.binary, "run", *extra, *device]
    report("TUI ÷ run", f"{rate / batch_rate(command, int(3 * rate) + 1):.1%}")
    if not options.speed_only:
        starting_and_idling(start)
        seeking(start)
        exits(start)
    if options.dump:
        print(screen)


if __name__ == "__main__":
    main()
