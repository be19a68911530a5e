"""Arrays that travel to a GPU in their own type, and arrays that are on one."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

import smooth_tui
from smooth_tui._arrays import smooth_array
from smooth_tui._plan import make_plan

needs_adapter = pytest.mark.skipif(len(smooth_tui.devices()) == 1 and "CI" not in os.environ, reason="no adapter")


def masked_filter(values, sigma, mode="reflect"):
    valid = np.isfinite(values)
    sums, covers = (gaussian_filter(part, sigma, mode=mode) for part in (np.where(valid, values, 0.0), 1.0 * valid))
    return np.where(valid, sums / np.where(valid, covers, 1), np.nan)


@needs_adapter
@pytest.mark.parametrize("cols", [24, 23])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"])
def test_every_type_is_converted_on_the_device(dtype, cols):
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype[0] != "f" else (-1e6, 1e6)
    values = np.random.default_rng(0).uniform(low, high, (3, 9, cols)).astype(dtype)
    found = smooth_tui.smooth(values, (0, 1.5, 1.5), device="gpu")
    wanted = gaussian_filter(values.astype("f8"), (0, 1.5, 1.5))
    np.testing.assert_allclose(found, wanted, atol=2e-6 * high, rtol=0)
    # `gaussian_filter`, which keeps the type, cannot name a device.
    plan = make_plan(values.shape, range(3), {"sigma": 1.5, "device": "gpu"})
    found = smooth_array(values, plan, None, np.empty_like(values), [])
    np.testing.assert_allclose(found, wanted, atol=0.5 * (dtype[0] != "f") + 2e-6 * high, rtol=0)


@needs_adapter
@pytest.mark.parametrize("boundary", ["reflect", "wrap", "zero"])
@pytest.mark.parametrize(("shape", "sigma"), [((7, 150, 171), (2, 12, 9)), ((3, 2, 4, 120, 130), (1, 0, 1, 12, 12))])
def test_a_volume_leaps_on_two_grids(shape, sigma, boundary):
    values = np.random.default_rng(0).random(shape, "f4")
    found = smooth_tui.smooth(values, sigma, boundary=boundary, strategy="leap", device="gpu")
    wanted = gaussian_filter(values.astype("f8"), sigma, mode=boundary.replace("zero", "constant"))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@needs_adapter
def test_a_marker_that_the_device_finds_is_missing():
    values = np.random.default_rng(0).random((3, 20, 30), "f4")
    values[2, 4, 5] = np.nan
    with pytest.warns(UserWarning, match="-9999"):
        found = smooth_tui.smooth(np.nan_to_num(values, nan=-9999), 2, device="gpu")
    np.testing.assert_allclose(found, masked_filter(values, (0, 2, 2)), atol=1e-6)


@needs_adapter
def test_quotients_need_no_fused_multiply_add(tmp_path):
    values = np.random.default_rng(0).uniform(-1, 1, (30, 40)).astype("f4")
    values[np.random.default_rng(1).random(values.shape) < 0.5] = np.nan
    np.save(tmp_path / "in.npy", values)
    command = [
        sys.executable,
        "-m",
        "smooth_tui",
        "run",
        "in.npy",
        "-o",
        "out.npy",
        "-n",
        "300",
        "--sigma",
        "0.6",
        "--strategy",
        "tiled",
    ]
    environment = {**os.environ, "SMOOTH_TUI_GPU": "no-fma"}
    subprocess.run([*command, "--device", "gpu"], cwd=tmp_path, env=environment, check=True)
    wanted = values.astype("f8")
    for _ in range(300):
        wanted = masked_filter(wanted, 0.6)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), wanted, atol=2e-6)


@needs_adapter
@pytest.mark.parametrize("mode", ["reflect", "nearest", "wrap"])
def test_each_slice_of_a_stack_keeps_its_own_digits(mode):
    noise = np.random.default_rng(0).uniform(-1, 1, (5, 20, 31))
    noise[1, 3:9, 4:20], noise[2, 0, 0], noise[4] = np.nan, np.inf, np.nan
    scales, offsets = (np.array(row)[:, None, None] for row in ([1, 1e-12, 1e30, 1e-3, 1], [0, 0, 0, 1e7, 0]))
    found = smooth_tui.smooth(noise * scales + offsets, 2, boundary=mode, device="gpu")
    np.testing.assert_allclose((found - offsets) / scales, masked_filter(noise, (0, 2, 2), mode), atol=1e-5)


@needs_adapter
def test_values_that_the_device_would_flush_are_left_to_the_host():
    noise = np.random.default_rng(0).uniform(0, 1, (12, 16))
    found = smooth_tui.smooth((noise * 1e-39).astype("f4"), 2, device="gpu")
    np.testing.assert_allclose(found.astype("f8") * 1e39, gaussian_filter(noise, 2), atol=1e-5)
    with pytest.raises(ValueError, match="beyond the range"):
        smooth_tui.smooth(noise * 1e50, 2, device="gpu")


@needs_adapter
def test_a_stack_of_globes_is_smoothed_as_each_alone(sst):
    for stack in (sst, sst.fillna(280).transpose("time", "lon", "lat")):
        found = smooth_tui.smooth(stack, "600km", device="gpu")
        np.testing.assert_allclose(found, smooth_tui.smooth(stack, "600km", device="cpu"), atol=2e-4, rtol=0)


@needs_adapter
def test_flat_areas_of_a_globe_come_out_exactly(sst):
    for flat in (sst * 0 + 3.7, sst.fillna(0) * 0 + 3.7):
        flat[:, 30, [15, 16]] = [-50, 1000]
        found = smooth_tui.smooth(flat, "500km", device="gpu")
        np.testing.assert_array_equal(found[..., 40:110], flat[..., 40:110])


BANDS = """
import numpy as np, scipy.ndimage as ndi, smooth_tui
for shape, sigma, dtype in [((2, 731, 13), (0, 1, 1), "u1"), ((600, 16), 2, "f4"), ((270, 5, 7), 1, "i2"), ((47, 6, 9), (0, 1, 1), "f8")]:
    values = np.random.default_rng(0).uniform(0, 200, shape).astype(dtype)
    for mode in ("mirror", "wrap"):
        found = smooth_tui.smooth(values, np.broadcast_to(sigma, len(shape)), boundary=mode, device="gpu")
        np.testing.assert_allclose(found, ndi.gaussian_filter(values.astype("f8"), sigma, mode=mode), atol=2e-4)
"""


@needs_adapter
def test_an_array_goes_in_several_loads():
    environment = {**os.environ, "SMOOTH_TUI_GPU": "load-bytes:3000,staging"}
    subprocess.run([sys.executable, "-c", BANDS], env=environment, check=True)


@needs_adapter
@pytest.mark.parametrize("has_holes", [False, True])
@pytest.mark.parametrize(
    ("strategy", "sigma", "iterations"),
    [
        ("roundtrip", 1, 3),
        ("naive", 1, 1),
        ("tiled", 1, 3),
        ("fused", 1, 4),
        ("auto", 3, 1),
        ("leap", 6, 1),
        ("leap", 0.7, 40),
    ],
)
def test_flat_areas_come_out_exactly(tmp_path, strategy, sigma, iterations, has_holes):
    image = np.full((96, 400), 100.3, "f4")
    image[:, 200:], image[5, 5], image[90, 390] = 1234.567, 60000, -70
    reach = 2 * round(8 * sigma * iterations**0.5) + 1
    is_flat = maximum_filter(image, reach) == minimum_filter(image, reach)
    if has_holes:
        image[np.random.default_rng(0).random(image.shape) < 0.2] = np.nan
    options = {"sigma": sigma, "iterations": iterations, "strategy": strategy, "device": "gpu"}
    np.testing.assert_array_equal(smooth_tui.smooth(image, **options)[is_flat], image[is_flat])

    np.save(tmp_path / "in.npy", image)
    flags = [f"--{name}={value}" for name, value in options.items()]
    subprocess.run(
        [sys.executable, "-m", "smooth_tui", "run", "in.npy", "-o", "out.npy", *flags], cwd=tmp_path, check=True
    )
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[is_flat], image[is_flat])


class Elsewhere:
    """An array on a GPU that no machine has, as far as DLPack and the array API show."""

    device = "gpu:99"

    def __init__(self, cells):
        self.cells, self.shape, self.dtype = cells, cells.shape, cells.dtype

    def __dlpack_device__(self):
        return 2, 99

    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0), "its cells can only be copied to the host"
        return self.cells.__dlpack__(**options)

    def __array_namespace__(self):
        return self

    def asarray(self, cells, device):
        assert device == self.device
        return Elsewhere(cells)

    def __setitem__(self, index, other):
        self.cells[index] = other.cells


def test_memory_that_cannot_be_shared_goes_through_the_host_with_one_warning():
    values = np.random.default_rng(0).random((2, 20, 30), "f4")
    mask, out = values[0] > 0.2, Elsewhere(np.zeros_like(values))
    with pytest.warns(UserWarning, match="went through the host") as caught:
        found = smooth_tui.smooth(Elsewhere(values), 2, mask=Elsewhere(mask), out=out)
    assert [warning.filename for warning in caught] == [__file__]
    assert found is out
    np.testing.assert_allclose(out.cells, masked_filter(np.where(mask, values, np.nan), (0, 2, 2)), atol=1e-6)


def test_the_stand_in_keeps_the_kind_and_the_type():
    values = np.random.default_rng(0).integers(0, 255, (20, 30), "u1")
    with pytest.warns(UserWarning, match="went through the host"):
        found = smooth_tui.gaussian_filter(Elsewhere(values), 2)
    assert (type(found), found.dtype) == (Elsewhere, np.uint8)
    np.testing.assert_allclose(found.cells, gaussian_filter(1.0 * values, 2), atol=0.501)


def test_weights_blocks_and_derivatives_come_back_as_the_same_kind():
    values, weights = np.random.default_rng(0).random((2, 20, 30), "f4")
    out = Elsewhere(np.zeros((10, 15), "f4"))
    with pytest.warns(UserWarning, match="went through the host"):
        assert smooth_tui.smooth(Elsewhere(values), 2, weights=Elsewhere(weights), coarsen=2, out=out) is out
    with pytest.warns(UserWarning, match="went through the host"):
        found = smooth_tui.gaussian_laplace(Elsewhere(values), 2)
    means = gaussian_filter(values * weights, 2) / gaussian_filter(weights, 2)
    np.testing.assert_allclose(out.cells, means.reshape(10, 2, 15, 2).mean((1, 3)), atol=1e-6)
    wanted = gaussian_filter(values, 2, (2, 0)) + gaussian_filter(values, 2, (0, 2))
    np.testing.assert_allclose(found.cells, wanted, atol=1e-6)


def test_the_output_of_an_array_on_a_gpu_must_be_there_too():
    with pytest.raises(TypeError, match="same GPU"):
        smooth_tui.smooth(Elsewhere(np.ones((4, 4))), 1, out=np.ones((4, 4)))
