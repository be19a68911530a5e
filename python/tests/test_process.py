"""Threads, signals, forks, the command and the terminal."""

import os
import select
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from exact import assert_close
from scipy import ndimage

from smooth_tui import smooth

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs signals, fork or a pseudo-terminal")
COMMAND = Path(sys.executable).with_name("smooth-tui")
PATIENCE = 120


def python(code, *arguments, **variables):
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, env=os.environ | variables
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_threads_get_their_own_answers(device):
    fields = [np.random.default_rng(seed).random((90 + seed % 3, 100)) for seed in range(24)]
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda field: smooth(field, 1.5, device=device), fields))
    for field, found in zip(fields, results, strict=True):
        assert_close(found, ndimage.gaussian_filter(field, 1.5), field)


@posix_only
def test_another_thread_runs_meanwhile_and_its_ctrl_c_cancels(device):
    code = """
        import os, signal, sys, threading, numpy, smooth_tui
        signal.signal(signal.SIGINT, signal.default_int_handler)
        values = numpy.random.default_rng(0).random((1000, 1000))
        values[0, 0] = numpy.nan
        smooth_tui.smooth(values, device=sys.argv[1])
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            smooth_tui.smooth(values, iterations=10**9, boundary="nearest", device=sys.argv[1])
        except KeyboardInterrupt:
            print("cancelled, then", smooth_tui.smooth([[2.0, 2.0]], device=sys.argv[1]))
    """
    assert python(code, device) == "cancelled, then [[2. 2.]]"


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "smooth(holed, 400, missing='fill')",
        "smooth(holed, 3, radius=200, missing='fill')",
        "smooth(holed, 300, iterations=500)",
        "smooth(holed, 1, iterations=10**7)",
        "smooth(full, 400, radius=1500)",
        "smooth(full, 10, preserve=1)",
        "smooth(holed.reshape(4, 500, -1), (1, 300, 300), stencil='diffusion')",
    ],
)
def test_ctrl_c_ends_one_long_iteration(call):
    code = f"""
        import functools, os, signal, threading, time, numpy, smooth_tui
        signal.signal(signal.SIGINT, signal.default_int_handler)
        smooth = functools.partial(smooth_tui.smooth, device="cpu")
        full = numpy.random.default_rng(0).random((2000, 2000), "f4")
        holed = numpy.where(full < 0.3, numpy.nan, full)
        sent = []
        threading.Timer(0.15, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT))).start()
        try:
            while True:
                {call}
        except KeyboardInterrupt:
            print(time.monotonic() - sent[0])
    """
    # Half a second is the promise of an optimised build on an idle machine. Most of these calls take minutes here.
    assert float(python(code)) < 5


@posix_only
@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_hang_up_leaves_no_unfinished_file_and_nohup_still_holds(disposition, tmp_path):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).random((2000, 2000), "f4"))
    arguments = [COMMAND, "run", "in.npy", "--compress", "deflate", "--device", "cpu", "-o", "out.nc"]
    before = signal.signal(signal.SIGHUP, disposition)
    process = subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.DEVNULL)
    signal.signal(signal.SIGHUP, before)
    while process.poll() is None and not any(tmp_path.glob(".smooth-tui-*")):
        time.sleep(0.001)
    process.send_signal(signal.SIGHUP)
    expected = (0, ["in.npy", "out.nc"]) if disposition == signal.SIG_IGN else (-signal.SIGHUP, ["in.npy"])
    assert (process.wait(PATIENCE), sorted(path.name for path in tmp_path.iterdir())) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="it needs ulimit -v")
def test_under_a_small_address_space_a_file_is_written_or_refused(tmp_path):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).random((4, 1000, 1000), "f4"))
    start = int(python("import smooth_tui; print(open('/proc/self/statm').read().split()[0])")) * os.sysconf(
        "SC_PAGESIZE"
    )
    statuses = []
    for spare in [12, 25, 50, 100, 400]:
        script = f'ulimit -v {(start >> 10) + (spare << 10)}; exec "$0" run in.npy --slice all --cog -o {spare}.tif'
        statuses.append(subprocess.run(["sh", "-c", script, COMMAND], cwd=tmp_path, check=False).returncode)
        assert (tmp_path / f"{spare}.tif").exists() == (statuses[-1] == 0)
    assert set(statuses) <= {0, 2} and statuses[-1] == 0


@posix_only
def test_a_forked_child_has_the_cpu_and_is_told_about_the_gpu(device):
    code = """
        import multiprocessing, sys, numpy, smooth_tui
        def work(device):
            try:
                return float(smooth_tui.smooth(numpy.full((1500, 1500), 3.0), 5, device=device).mean())
            except RuntimeError as error:
                return "spawn" in str(error)
        work(sys.argv[1])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, ["auto", "cpu", "gpu"]), work(sys.argv[1]))
    """
    assert python(code, device) == "[3.0, 3.0, True] 3.0"


def test_a_field_that_goes_through_a_small_gpu_in_bands_may_be_its_own_result(device):
    code = """
        import sys, warnings, numpy, scipy.ndimage, smooth_tui
        values = numpy.random.default_rng(0).random((3000, 500), "f4")
        expected = scipy.ndimage.gaussian_filter(values, 2)
        with warnings.catch_warnings(record=True) as caught:
            smooth_tui.smooth(values, 2, out=values, device=sys.argv[1])
        print(abs(values - expected).max() < 1e-5, any("in bands" in str(warning.message) for warning in caught))
    """
    assert python(code, device, SMOOTH_TUI_GPU="memory:8000000") == f"True {device == 'gpu'}"


def test_only_numpy_is_needed_and_the_command_does_without():
    code = """
        import sys, smooth_tui
        before = "numpy" in sys.modules
        smooth_tui.smooth([[1, 2]]), smooth_tui.explore, smooth_tui.gaussian_filter
        print(before, sorted({"scipy", "xarray", "dask"} & set(sys.modules)))
    """
    assert python(code) == "False []"


def test_the_command_is_installed_and_gives_its_status(tmp_path):
    values = np.random.default_rng(0).random((20, 30))
    np.save(tmp_path / "in.npy", values)

    def status(arguments):
        return subprocess.run([COMMAND, *arguments.split()], cwd=tmp_path, check=False).returncode

    assert status("run in.npy --sigma 2 -o out.npy") == 0
    assert_close(np.load(tmp_path / "out.npy"), ndimage.gaussian_filter(values, 2), values)
    assert [status("diff in.npy out.npy"), status("run absent.npy"), status("run in.npy -o out.nc")] == [1, 2, 0]
    assert b"smooth-tui run in.npy -o out.nc" in (tmp_path / "out.nc").read_bytes()


def test_explore_says_that_it_needs_a_terminal():
    code = """
        import smooth_tui
        try:
            smooth_tui.explore([[1, 2], [3, 4]])
        except RuntimeError as error:
            print(error)
    """
    assert "needs a terminal" in python(code)


@contextmanager
def terminal(code):
    """Gives a function that types keys, and waits for a text on the screen."""
    import pty
    import termios

    import pyte

    screen = pyte.Screen(160, 40)
    stream = pyte.ByteStream(screen)
    child, line = pty.fork()
    if child == 0:
        try:
            termios.tcsetwinsize(0, (screen.lines, screen.columns))
            os.execve(sys.executable, [sys.executable, "-c", textwrap.dedent(code)], {**os.environ, "TERM": "xterm"})
        finally:
            os._exit(1)

    def press(keys, wanted):
        os.write(line, keys.encode())
        deadline = time.monotonic() + PATIENCE
        while wanted not in (shown := "\n".join(screen.display)):
            assert time.monotonic() < deadline, shown
            if select.select([line], [], [], 0.1)[0]:
                # pyte has no second screen to return from.
                stream.feed(os.read(line, 1 << 16).replace(b"\x1b[?1049l", b"\x1b[2J\x1b[H"))

    try:
        yield press
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(line)


@posix_only
def test_explore_returns_what_was_chosen_and_leaves_the_prompt_working():
    code = """
        import numpy, smooth_tui
        values = numpy.arange(1200).reshape(2, 20, 30) % 7
        options = smooth_tui.explore(values, device="cpu", graphics="blocks", colormap="grey")
        print("chose", *(options[name] for name in ["sigma", "iterations", "boundary", "missing"]))
        print("read", input(), smooth_tui.smooth(values, **options).shape)
        input()
    """
    with terminal(code) as press:
        press("", "n applies")
        press("i3\rnn", "iteration 2")
        press("q", "chose 3.0 2 reflect normalize")
        press("back\r", "read back (2, 20, 30)")


@posix_only
def test_explore_keeps_coordinates_and_names(sst, tmp_path):
    sst.transpose("lat", "lon", "time").to_netcdf(tmp_path / "sst.nc")
    code = f"""
        import xarray, smooth_tui
        sst = xarray.open_dataarray({str(tmp_path / "sst.nc")!r})
        beyond = dict(sigma=1, weights=sst.lat + 90, inpaint=50, background="900km", result="gradient", coarsen=2)
        for start in [{{"sigma": "400km"}}, {{"sigma": {{"time": "4d", "lon": 1}}, "boundary": {{"lon": "wrap"}}}}, beyond]:
            options = smooth_tui.explore(sst, device="cpu", graphics="blocks", **start)
            print("agrees", smooth_tui.smooth(sst, **options).equals(smooth_tui.smooth(sst, device="cpu", **start)))
            input()
    """
    with terminal(code) as press:
        for keys in ["", "\r", "\r"]:
            press(keys, "2020-01-01")
            press("n", "iteration 1")
            press("q", "agrees True")
