#!/usr/bin/env python3
"""Sends the TUI seeded random keys, clicks and resizes, and watches its memory (Linux).

    benches/tui_soak.py target/release/smooth-tui --seconds 600 --size 300

Fails if the program ends, stops answering or keeps growing. Options that this script
does not know are passed to the TUI.
"""

from __future__ import annotations

import argparse
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tui_pty import Tui

# Every key but those that quit or suspend, and those that ask for text.
KEYS = [*" nnnbr+-<<>omsdpvVzzx0hjklHJKLca\tf[]ewR?\rZtSPF{}DC()3", "\x1b[A", "\x1b[C", "\x1b[Z"]
ANSWERS = [
    "g7\r",
    "g3000\r",
    "g1e9\r",
    "gx\r",
    "i1\r",
    "i0\r",
    "ix=2,y=0\r",
    "Wa.csv\r",
    "Oterrain\r",
    "Onoise\r",
    "Osmooth\r",
    "G1\r",
]
ESCAPE = "\x1b[27u"


def act(tui: Tui, dice: random.Random) -> None:
    roll = dice.random()
    if roll < 0.05:
        is_tiny = dice.random() < 0.3
        tui.resize(dice.randrange(12 if is_tiny else 260), dice.randrange(80))
    elif roll < 0.25:
        button, end = dice.choice([(0, "M"), (32, "M"), (0, "m"), (64, "M"), (65, "M")])
        tui.send(f"\x1b[<{button};{dice.randint(1, 130)};{dice.randint(1, 50)}{end}")
    elif roll < 0.29:
        tui.send(dice.choice(ANSWERS))
    elif roll < 0.34:
        tui.send(ESCAPE)
    else:
        tui.send(dice.choice(KEYS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    options, extra = parser.parse_known_args()
    dice = random.Random(options.seed)
    command = [str(options.binary.resolve()), *extra]
    memory: list[float] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Tui(command, 120, 40, Path(folder))) as tui,
    ):
        while time.monotonic() < tui.started + options.seconds:
            act(tui, dice)
            tui.pump_for(dice.choice([0, 0.002, 0.02, 0.06]))
            if tui.process.poll() is not None:
                tui.pump_for(0.2)
                sys.exit(f"it ended after {len(memory)} events: {tui.pending[-900:]!r}")
            memory.append(tui.resident_mib())
        tui.resize(121, 81)
        tui.send(f"{ESCAPE}{ESCAPE}r")
        tui.wait_for("iteration 0 ")
        tui.send("q")
        tui.wait_for_exit()
        status = tui.process.returncode
    size = len(memory) // 5
    fifths = [statistics.median(memory[i * size : (i + 1) * size]) for i in range(5)]
    print(f"{len(memory)} events, exit status {status}")
    print("median resident MiB by fifths:", *(f"{mib:.0f}" for mib in fifths))
    # The first two fifths fill the caches of shaders and allocator.
    if status != 0 or fifths[4] > 1.2 * max(fifths[1:3]) + 10:
        sys.exit("failed")


if __name__ == "__main__":
    main()
