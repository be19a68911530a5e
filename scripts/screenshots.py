#!/usr/bin/env python3
"""Pictures of the real screen after a bare launch.

    scripts/screenshots.py target/release/smooth-tui

makes assets/screen.png from what tmux holds, and demo.gif and widths.png from an xterm. Needs tmux, xterm,
Xvfb, xdotool, pyte, Pillow and the DejaVu Sans Mono fonts. `Terminal` serves for any other picture.
"""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import pyte
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageGrab

ASSETS = Path(__file__).resolve().parent.parent / "assets"
WIDTH, HEIGHT, MARGIN = 8, 16, 10
# An xterm cannot be asked what it shows, so it is given this long.
START_SECONDS, SETTLE_SECONDS = 3.0, 1.5
DARK, LIGHT = ("#d8dade", "#14161b"), ("#1c1e22", "#ffffff")
INKS = [*DARK, "#0087d7", "#00875f", "#d75f00", "#808080", "#6c6c6c"]
# The part of a character that a block covers, in eighths from its top.
BLOCKS = {"▀": (0, 4)} | {block: (7 - i, 8) for i, block in enumerate("▁▂▃▄▅▆▇█")}
# The sides of a character that a line reaches: left, right, up, down.
LINES = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu"}
# Lines between points of a character, in halves of its width and height.
JOINTS: dict[str, list[tuple[tuple[float, float], ...]]] = {
    "├": [((1, 0.5), (1, 1.5)), ((1, 1), (2, 1))],
    "┤": [((1, 0.5), (1, 1.5)), ((0, 1), (1, 1))],
    "┬": [((0, 1), (2, 1)), ((1, 1), (1, 2))],
}
# The column and the row of the dot that each bit of a Braille character stands for.
DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


@cache
def font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' if bold else ''}.ttf", 13)


def draw_character(pen: ImageDraw.ImageDraw, x: int, y: int, glyph: str, ink: str, bold: bool) -> None:
    """Blocks, lines and dots are drawn to fill the character, as terminals do."""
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
    elif glyph in JOINTS:
        for line in JOINTS[glyph]:
            pen.line([(x + dx * (WIDTH - 1) / 2 + 0.5, y + dy * (HEIGHT - 1) / 2 + 0.5) for dx, dy in line], fill=ink)
    elif "\u2800" <= glyph <= "\u28ff":
        for bit, (col, row) in enumerate(DOTS):
            if ord(glyph) >> bit & 1:
                left, top = x + 1 + col * WIDTH // 2, y + 1 + row * HEIGHT // 4
                pen.rectangle((left, top, left + 1, top + 1), fill=ink)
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
            ink = theme[0] if cell.fg == "default" else f"#{cell.fg}"
            paper = theme[1] if cell.bg == "default" else f"#{cell.bg}"
            if cell.reverse:
                ink, paper = paper, ink
            pen.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), fill=paper)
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


class Xterm:
    """A bare launch in a real xterm with sixels, on a display of its own."""

    def __init__(self, binary: str, cols: int, rows: int, folder: Path) -> None:
        server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
        self.server = subprocess.Popen(server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        assert self.server.stdout is not None
        self.display = f":{self.server.stdout.readline().strip()}"
        self.environment = {"DISPLAY": self.display, "LANG": "C.UTF-8", "PATH": os.environ["PATH"]}
        look = ["-fg", DARK[0], "-bg", DARK[1], "-fa", "DejaVu Sans Mono", "-fs", "10", "-b", str(MARGIN), "-bw", "0"]
        command = ["xterm", "-ti", "vt340", "-geometry", f"{cols}x{rows}+0+0", *look, "-e", binary]
        self.terminal = subprocess.Popen(command, env=self.environment, cwd=folder)
        time.sleep(START_SECONDS)
        window = self.xdotool("search", "--sync", "--class", "xterm").split()[0]
        geometry = dict(line.split("=") for line in self.xdotool("getwindowgeometry", "--shell", window).split())
        self.box = (0, 0, int(geometry["WIDTH"]), int(geometry["HEIGHT"]))
        # Without a window manager, keys go to the window under the pointer.
        self.xdotool("mousemove", "2", "2")

    def xdotool(self, *arguments: str) -> str:
        return subprocess.check_output(["xdotool", *arguments], env=self.environment, text=True)

    def picture_after(self, keys: str) -> Image.Image:
        if keys:
            self.xdotool("type", "--", keys)
        time.sleep(SETTLE_SECONDS)
        return ImageGrab.grab(self.box, xdisplay=self.display)

    def close(self) -> None:
        for process in (self.terminal, self.server):
            process.terminate()
            process.wait()


def make_screen(binary: str, folder: Path) -> None:
    """The half blocks that any terminal shows, with the panels."""
    with closing(Terminal([binary], 200, 55, folder)) as terminal:
        terminal.wait_for(" = ")
        terminal.press("p(")
        for iteration in range(1, 7):
            terminal.press("n")
            terminal.wait_for(f"iteration {iteration} ")
        terminal.wait_for("parity ok")
        terminal.picture().save(ASSETS / "screen.png", optimize=True)


def make_widths(binary: str, folder: Path) -> None:
    """In a terminal that three pictures abreast fill."""
    with closing(Xterm(binary, 140, 31, folder)) as xterm:
        xterm.picture_after("C").save(ASSETS / "widths.png", optimize=True)


def in_few_colours(picture: Image.Image) -> Image.Image:
    """The inks of text and plots cover too few pixels to win colours of their own, so they are given them."""
    own = picture.quantize(255 - len(INKS)).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([*own[: 3 * (255 - len(INKS))], *(part for ink in INKS for part in ImageColor.getrgb(ink))])
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)


def make_demo(binary: str, folder: Path) -> None:
    """Keys, and the milliseconds for which the screen after them shows. The run is sampled by single steps."""
    script = [("", 2000), ("n", 900), ("n", 300), ("n", 200)]
    script += [("n" * count, 200) for count in (2, 3, 5)] + [("n" * 8, 900)]
    script += [("C", 2600), ("3(", 900), ("))", 250), ("))", 700), ("((((", 250), ("((", 1200), ("\t", 2600)]
    with closing(Xterm(binary, 120, 40, folder)) as xterm:
        pictures = [xterm.picture_after(keys) for keys, _ in script]
    first, *others = map(in_few_colours, pictures)
    durations = [milliseconds for _, milliseconds in script]
    first.save(ASSETS / "demo.gif", save_all=True, append_images=others, duration=durations, loop=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = str(parser.parse_args().binary.resolve())
    with tempfile.TemporaryDirectory() as folder:
        make_screen(binary, Path(folder))
        make_widths(binary, Path(folder))
        make_demo(binary, Path(folder))


if __name__ == "__main__":
    main()
