#!/usr/bin/env python3
"""Pictures of the real screen: runs smooth-tui in tmux and draws what tmux holds.

    scripts/screenshots.py target/release/smooth-tui

makes assets/screen.png and assets/demo.gif from a generated terrain. Needs tmux, numpy,
pyte, Pillow and the DejaVu Sans Mono fonts. `Terminal` serves for any other picture.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pyte
from PIL import Image, ImageDraw, ImageFont

ASSETS = Path(__file__).resolve().parent.parent / "assets"
WIDTH, HEIGHT, MARGIN = 8, 16, 10
DARK, LIGHT = ("#d8dade", "#14161b"), ("#1c1e22", "#ffffff")
# The part of a character that a block covers, in eighths from its top.
BLOCKS = {"▀": (0, 4)} | {block: (7 - i, 8) for i, block in enumerate("▁▂▃▄▅▆▇█")}
# The sides of a character that a line reaches: left, right, up, down.
LINES = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu"}


@cache
def font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' if bold else ''}.ttf", 13)


def draw_character(pen: ImageDraw.ImageDraw, x: int, y: int, glyph: str, ink: str, bold: bool) -> None:
    """Blocks and lines are drawn to fill the character, as terminals do."""
    if glyph in BLOCKS:
        top, bottom = (y + HEIGHT * eighths // 8 for eighths in BLOCKS[glyph])
        pen.rectangle((x, top, x + WIDTH - 1, bottom - 1), fill=ink)
    elif glyph in LINES:
        cx, cy = x + WIDTH // 2, y + HEIGHT // 2
        ends = {
            "l": (x, cy),
            "r": (x + WIDTH - 1, cy),
            "u": (cx, y),
            "d": (cx, y + HEIGHT - 1),
        }
        near = {
            "l": (cx - 2, cy),
            "r": (cx + 2, cy),
            "u": (cx, cy - 2),
            "d": (cx, cy + 2),
        }
        first, last = LINES[glyph][0], LINES[glyph][1]
        pen.line([ends[first], near[first], near[last], ends[last]], fill=ink)
    elif glyph.strip():
        pen.text((x, y), glyph, font=font(bold), fill=ink)


def render(capture: str, cols: int, rows: int, theme: tuple[str, str]) -> Image.Image:
    screen = pyte.Screen(cols, rows)
    pyte.Stream(screen).feed(capture.removesuffix("\n").replace("\n", "\r\n"))
    size = (cols * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, theme[1])
    pen = ImageDraw.Draw(image)
    for row in range(rows):
        for col in range(cols):
            cell = screen.buffer[row][col]
            x, y = MARGIN + col * WIDTH, MARGIN + row * HEIGHT
            if cell.bg != "default":
                pen.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), fill=f"#{cell.bg}")
            ink = theme[0] if cell.fg == "default" else f"#{cell.fg}"
            draw_character(pen, x, y, cell.data, ink, cell.bold)
    return image


class Terminal:
    """A command in a tmux server of its own."""

    def __init__(self, command: Sequence[str], cols: int, rows: int, folder: Path) -> None:
        self.socket, self.cols, self.rows = (
            folder / f"tmux-{time.monotonic_ns()}",
            cols,
            rows,
        )
        line = shlex.join(["env", "-u", "NO_COLOR", "COLORTERM=truecolor", *command])
        self.tmux(
            "new-session",
            "-d",
            "-x",
            str(cols),
            "-y",
            str(rows),
            "-c",
            str(folder),
            line,
        )

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self.socket), *arguments]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout

    def press(self, keys: str) -> None:
        self.tmux("send-keys", "-l", "--", keys)

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 60
        while text not in (shown := self.tmux("capture-pane", "-p")) or "working" in shown:
            if time.monotonic() > deadline:
                raise TimeoutError(f"no {text!r} in:\n{shown}")
            time.sleep(0.02)

    def capture(self) -> str:
        return self.tmux("capture-pane", "-p", "-e", "-N")

    def picture(self, theme: tuple[str, str] = DARK) -> Image.Image:
        return render(self.capture(), self.cols, self.rows, theme)

    def close(self) -> None:
        self.tmux("kill-server")


def write_terrain(path: Path, side: int = 384) -> None:
    """Ridges from folded fractal noise, with a survey's speckle on top, as an ESRI grid."""
    dice = np.random.default_rng(11)
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side))) * side
    height = 0.05 * dice.standard_normal((side, side))
    for octave in range(5):
        spectrum = np.fft.fft2(dice.standard_normal((side, side)))
        waves = np.fft.ifft2(spectrum * np.exp(-((frequency / 2.4 / 2**octave) ** 2))).real
        height += 0.62**octave * (1 - np.abs(waves / waves.std())).clip(-0.6) ** 2
    metres = 420 + 1900 * (height - height.min()) / np.ptp(height)
    header = f"ncols {side}\nnrows {side}\nxllcorner 0\nyllcorner 0\ncellsize 30"
    np.savetxt(path, metres, fmt="%.1f", header=header, comments="")


def make_screen(terminal: Terminal) -> None:
    terminal.wait_for(" = ")
    terminal.press("p")
    for iteration in range(1, 17):
        terminal.press("n" + ("s" if iteration % 4 == 0 and iteration < 16 else ""))
        terminal.wait_for(f"iteration {iteration} ")
    terminal.wait_for("parity ok")
    terminal.press(" ")
    time.sleep(1.5)
    terminal.picture().save(ASSETS / "screen.png", optimize=True)


def make_demo(terminal: Terminal) -> None:
    captures: list[tuple[str, int]] = []

    def show(keys: str, text: str, milliseconds: int) -> None:
        terminal.press(keys)
        terminal.wait_for(text)
        captures.append((terminal.capture(), milliseconds))

    show("p", "parity ok", 1200)
    for iteration in range(1, 4):
        show("n", f"iteration {iteration} ", 300)
    terminal.press(" ")
    for _ in range(20):
        time.sleep(0.1)
        captures.append((terminal.capture(), 100))
    show(" ", "‖", 700)
    show("g40", "go to", 700)
    show("\r", "iteration 40 ", 700)
    show("v", "before", 1600)
    show("v", "removed", 1600)
    show("VVc", "magma", 700)
    show("z", "magma", 500)
    show("z", "magma", 700)
    show("e", "exported", 1800)
    frames = [render(capture, terminal.cols, terminal.rows, DARK) for capture, _ in captures]
    first, *others = (frame.quantize(255, dither=Image.Dither.NONE) for frame in frames)
    durations = [milliseconds for _, milliseconds in captures]
    first.save(
        ASSETS / "demo.gif",
        save_all=True,
        append_images=others,
        duration=durations,
        loop=0,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = str(parser.parse_args().binary.resolve())
    with tempfile.TemporaryDirectory() as name:
        write_terrain(Path(name) / "terrain.asc")
        for make, cols, rows, options in [
            (make_screen, 172, 48, ["--strategy", "roundtrip"]),
            (make_demo, 116, 34, []),
        ]:
            terminal = Terminal([binary, "terrain.asc", *options], cols, rows, Path(name))
            try:
                make(terminal)
            finally:
                terminal.close()


if __name__ == "__main__":
    main()
