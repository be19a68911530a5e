"""Drives smooth-tui through a pseudo-terminal, with the standard library alone."""

from __future__ import annotations

import codecs
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Sequence
from pathlib import Path

END_OF_SCREEN = "\x1b[?2026l"
# Colours, pictures, the saved cursor, and the questions to the terminal, which this one leaves unanswered.
IGNORED = re.compile(r"\x1b\[[0-9;]*m|\x1b\[>0q|\x1b[78]|\x1b[_P][^\x1b]*\x1b\\|\x1b][^\x07]*\x07")
# How a picture in real pixels begins: as sixels, for kitty, or for iTerm2.
PICTURE = re.compile(r"\x1bP|\x1b_G[^;]*a=T|\x1b]1337")
CONTROL = re.compile(r"\x1b\[([0-9;?]*)([A-Za-z])")


class Tui:
    """A running smooth-tui and the text on its screen. Colours are not kept."""

    def __init__(
        self,
        command: Sequence[str],
        cols: int,
        rows: int,
        cwd: Path | None = None,
    ) -> None:
        self.master, slave = os.openpty()
        self.lines: list[list[str]] = []
        self.resize(cols, rows)
        self.cursor = (0, 0)
        self.pending = ""
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.bytes_read = 0
        self.pictures = 0
        self.on_screen: Callable[[], None] = lambda: None
        environment = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        for name in ["NO_COLOR", "TMUX", "TERM_PROGRAM", "LC_TERMINAL"]:
            environment.pop(name, None)
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env=environment,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509
        )
        os.close(slave)

    def resize(self, cols: int, rows: int) -> None:
        self.lines = [[" "] * cols for _ in range(rows)]
        size = struct.pack("HHHH", rows, cols, 0, 0)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, size)

    def send(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def text(self) -> str:
        return "\n".join("".join(line).rstrip() for line in self.lines)

    def header(self) -> str:
        return "".join(self.lines[0])

    def iteration(self) -> int:
        found = re.search(r"iteration (\d+)", self.header())
        return int(found[1]) if found else -1

    def pump(self, timeout: float) -> None:
        """Takes what has been written, after waiting up to `timeout` for it."""
        if not select.select([self.master], [], [], max(timeout, 0))[0]:
            return
        try:
            data = os.read(self.master, 1 << 20)
        except OSError:
            time.sleep(0.001)
            return
        self.bytes_read += len(data)
        written = self.pending + self.decoder.decode(data)
        *screens, self.pending = written.split(END_OF_SCREEN)
        for screen in screens:
            # The heatmap and the plots of one screen count as one.
            self.pictures += PICTURE.search(screen) is not None
            self._apply(IGNORED.sub("", screen))
            self.on_screen()

    def _apply(self, output: str) -> None:
        first, *parts = CONTROL.split(output)
        self._write(first)
        for index in range(0, len(parts), 3):
            arguments, action, text = parts[index : index + 3]
            if action == "H":
                row, col = arguments.split(";")
                self.cursor = (int(row) - 1, int(col) - 1)
            elif action == "J":
                self.lines = [[" "] * len(line) for line in self.lines]
            self._write(text)

    def _write(self, text: str) -> None:
        row, col = self.cursor
        if row < len(self.lines):
            fitting = text[: max(len(self.lines[row]) - col, 0)]
            self.lines[row][col : col + len(fitting)] = fitting
        self.cursor = (row, col + len(text))

    def pump_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.pump(end - time.monotonic())

    def wait(self, done: Callable[[], bool], timeout: float = 120) -> float:
        """Returns the seconds until `done` held."""
        start = time.monotonic()
        while not done():
            has_ended = self.process.poll() is not None and not done()
            if has_ended or time.monotonic() > start + timeout:
                self.pump(0.1)
                message = f"gave up waiting:\n{self.text()}\n{self.pending[-600:]!r}"
                raise RuntimeError(message)
            self.pump(0.002)
        return time.monotonic() - start

    def wait_for(self, text: str) -> float:
        return self.wait(lambda: text in self.text())

    def wait_for_exit(self) -> float:
        return self.wait(lambda: self.process.poll() is not None)

    def cpu_seconds(self) -> float:
        stat = Path(f"/proc/{self.process.pid}/stat").read_text()
        user, system = stat.rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_mib(self) -> float:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)
