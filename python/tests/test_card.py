"""Arrays in an NVIDIA GPU's memory. These need the card, with CuPy, PyTorch and JAX."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import smooth_tui

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
cupy, torch, jax = (pytest.importorskip(name) for name in ("cupy", "torch", "jax"))
pytestmark = pytest.mark.filterwarnings("error:the array went through")

TO_CARD = {"cupy": cupy.asarray, "torch": lambda cells: torch.tensor(cells, device="cuda"), "jax": jax.numpy.asarray}
NOISE = np.random.default_rng(0).uniform(0, 100, (5, 67, 130)).astype("f4")


def to_host(array):
    return array.get() if hasattr(array, "get") else np.asarray(array.cpu() if hasattr(array, "cpu") else array)


@pytest.mark.parametrize("library", TO_CARD)
@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f2", "f4"])
def test_the_same_kind_comes_back(library, dtype):
    cells = NOISE.astype(dtype)
    array = TO_CARD[library](cells)
    found = smooth_tui.gaussian_filter(array, 2)
    assert (type(found), found.dtype, found.device) == (type(array), array.dtype, array.device)
    allowed = {"f4": 1e-4, "f2": 0.04}.get(dtype, 0.501)
    np.testing.assert_allclose(to_host(found), ndimage.gaussian_filter(cells.astype("f8"), 2), atol=allowed)
    np.testing.assert_array_equal(to_host(array), cells)


@pytest.mark.parametrize("library", TO_CARD)
@pytest.mark.parametrize(
    "options",
    [
        {"sigma": (2, 0, 1)},
        {"sigma": (2, 1, 0), "boundary": "wrap"},
        {"sigma": 9, "mask": NOISE[0] > 30},
        {"sigma": 1, "iterations": 50, "nodata": NOISE[0, 0, 0]},
        {"sigma": 1, "preserve": 20},
        {"sigma": 0},
        {"sigma": 2, "result": "gradient"},
        {"sigma": 2, "result": "laplacian", "background": 5},
    ],
)
def test_options_mean_what_they_do_on_the_host(library, options):
    found = smooth_tui.smooth(TO_CARD[library](NOISE)[:, ::2, 1:], **options | {"mask": None})
    np.testing.assert_allclose(
        to_host(found), smooth_tui.smooth(NOISE[:, ::2, 1:], **options | {"mask": None}, device="cpu"), atol=0.03
    )
    found = smooth_tui.smooth(TO_CARD[library](NOISE), **options)
    np.testing.assert_allclose(to_host(found), smooth_tui.smooth(NOISE, **options, device="cpu"), atol=0.03)


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
@pytest.mark.parametrize(("shape", "dtype"), [((1000,), "f8"), ((301, 517), "f8"), ((30000, 20001), "f4")])
def test_the_values_are_cupys(shape, dtype, mode):
    from cupyx.scipy.ndimage import gaussian_filter

    array = cupy.random.default_rng(0).random(shape, dtype=dtype)
    found, wanted = (filter(array, 3, mode=mode) for filter in (smooth_tui.gaussian_filter, gaussian_filter))
    assert found.dtype == dtype
    assert abs(found - wanted).max() < 2e-6


@pytest.mark.parametrize("library", TO_CARD)
@pytest.mark.parametrize("name", ["gaussian_laplace", "gaussian_gradient_magnitude"])
@pytest.mark.parametrize("cells", [NOISE, NOISE[0]])
def test_derivatives_are_made_on_the_card(library, name, cells):
    found = getattr(smooth_tui, name)(TO_CARD[library](cells), 2)
    np.testing.assert_allclose(to_host(found), getattr(ndimage, name)(cells, 2), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"coarsen": 4},
        {"inpaint": "all", "mask": NOISE > 9},
        {"weights": NOISE[0]},
        {"sigma": (1, 2, 2), "result": "laplacian"},
    ],
)
def test_blocks_voids_weights_and_a_volumes_differences_go_through_the_host(options):
    options = {"sigma": 1} | options
    there = {name: cupy.asarray(own) if isinstance(own, np.ndarray) else own for name, own in options.items()}
    with pytest.warns(UserWarning, match="went through the host"):
        found = smooth_tui.smooth(cupy.asarray(NOISE), **there)
    np.testing.assert_allclose(found.get(), smooth_tui.smooth(NOISE, **options, device="cpu"), atol=1e-3)


def test_a_result_goes_into_out_and_what_needs_the_host_says_so():
    array = cupy.asarray(NOISE)
    with pytest.warns(UserWarning, match="went through the host") as caught:
        removed = smooth_tui.smooth(array, 2, result="removed")
    assert len(caught) == 1
    assert smooth_tui.smooth(array, 2, out=array) is array
    np.testing.assert_allclose((array + removed).get(), NOISE, atol=1e-4)


def test_a_gradient_is_not_dropped_in_silence():
    with pytest.raises(TypeError, match="detach"):
        smooth_tui.smooth(torch.ones(8, 8, device="cuda", requires_grad=True), 1)


def test_no_stream_races_us():
    """The input is written behind slow work on a stream of the caller's, and the result is read on another."""
    wait = cupy.RawKernel(
        'extern "C" __global__ void k() { for (auto t = clock64(); clock64() - t < 20000000;); }', "k"
    )

    def with_cupy(value):
        with cupy.cuda.Stream(non_blocking=True):
            array = cupy.zeros((2048, 2048), "f4")
            wait((1,), (1,), ())
            array += value
            result = smooth_tui.smooth(array, 2)
        with cupy.cuda.Stream(non_blocking=True):
            return bool((result == value).all())

    def with_torch(value):
        with torch.cuda.stream(torch.cuda.Stream()):
            array = torch.zeros(2048, 2048, device="cuda")
            torch.cuda._sleep(20_000_000)
            array += value
            result = smooth_tui.smooth(array, 2)
        with torch.cuda.stream(torch.cuda.Stream()):
            return bool((result == value).all())

    def with_jax(value):
        slow = jax.numpy.eye(4096)
        for _ in range(20):
            slow = slow @ slow
        return bool((smooth_tui.smooth(slow[:2048, 2048:] + value, 2) == value).all())

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda call: all(map(call, range(1, 21))), [with_cupy, with_torch, with_jax]))


def test_memory_stays_level():
    import psutil

    arrays = [
        to_card(np.ones((side, 512), "f4")) for side, to_card in zip((512, 512, 700), TO_CARD.values(), strict=True)
    ]

    def used_after(calls):
        for call in range(calls):
            smooth_tui.smooth(arrays[call // 10 % 3], 1 + call % 7)
        process = psutil.Process()
        return np.array([-cupy.cuda.Device().mem_info[0], process.memory_info().rss, process.num_fds() << 24])

    before = used_after(210)
    assert (used_after(1050) - before < 16 << 20).all()
