import doctest
import tracemalloc

import exact
import numpy as np
import pytest
from exact import assert_close
from scipy import ndimage

import smooth_tui
from smooth_tui import gaussian_filter, smooth

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def landscape(random, shape):
    """Smooth or rough, often on an offset."""
    values = ndimage.gaussian_filter(random.standard_normal(shape), random.choice([0, 2]))
    return random.choice([0, 273.15, 101325]) + random.choice([1, 1000]) * values


@pytest.mark.parametrize("seed", range(150))
def test_gaussian_filter_gives_what_scipy_does(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, [200, 50, 16, 8][seed % 4], seed % 4 + 1)
    values = landscape(random, shape).astype(random.choice(["f4", "f8", ">f4", ">f8", "i4", "g"]))
    values = [values, np.asfortranarray(values), values[::-1], values[..., ::2]][random.integers(4)]
    axes = random.permutation(values.ndim)[: random.integers(1, values.ndim + 1)]
    options = {
        "sigma": list(random.choice([0, 0.4, 1, 2.5, 3.9], len(axes))),
        "mode": list(random.choice(MODES, len(axes))),
        "axes": tuple(int(axis) - values.ndim * (seed % 3 == 0) for axis in axes),
        **[{}, {"truncate": 2.0}, {"radius": list(random.integers(0, 9, len(axes)))}][random.integers(3)],
    }
    cval = [0, 100, -2.5][seed % 5 % 3]
    found = gaussian_filter(values, cval=cval, **options)
    assert found.dtype == values.dtype.newbyteorder("=")
    start = np.append(values, cval) if "constant" in options["mode"] else values
    assert_nearest(found, ndimage.gaussian_filter(values.astype(float), cval=cval, **options), start)


def assert_nearest(found, expected, start, tolerance=1e-5):
    if found.dtype.kind == "f":
        assert_close(found.astype(min(found.dtype, np.dtype(float))), expected, start, tolerance)
    else:
        assert np.abs(found - expected).max() <= 0.5 + tolerance * np.ptp(np.asarray(start, float))


@pytest.mark.parametrize("seed", range(48))
def test_one_pass_serves_every_type_layout_and_width(seed):
    """The shapes are cut into several strips, bands or blocks, and the widths take each way of summing."""
    random = np.random.default_rng(seed)
    shape, sigma = [
        ((70, 9000), (1, 3)),
        ((150, 1100, 3), (2, 1, 0)),
        ((2, 160, 170, 4), (0, 9, 14, 0)),
        ((300, 333), (20, 0.6)),
        ((170, 1500), (30, 7)),
        ((40, 100, 110), (2, 1, 3)),
        ((9, 200, 210), (30, 25, 25)),
        ((5, 7, 90, 100), (1, 2, 0.5, 1)),
    ][seed % 8]
    dtype = np.dtype(["u1", "i2", "u2", "i4", "f4", "f8"][(seed + seed // 8) % 6])
    values = (random.choice([0, 30000]) * (dtype.itemsize > 1) + 250 * random.random(shape)).astype(dtype)
    options = {"mode": list(random.choice(MODES, len(shape))), "truncate": random.choice([4.0, 4.0, 3.0])}
    found = gaussian_filter(values, sigma, **options)
    assert found.dtype == dtype
    start = np.append(values, 0) if "constant" in options["mode"] else values
    tolerance = 3e-4 if max(sigma) >= 4 and options["truncate"] == 4 else 1e-5
    assert_nearest(found, ndimage.gaussian_filter(values.astype(float), sigma, **options), start, tolerance)


def test_colours_that_need_care_are_smoothed_each_by_itself():
    values = np.random.default_rng(7).random((30, 40, 3)) + [0, 1e9, 5]
    for hole in [0.5, np.nan, np.inf]:
        values[3, 4, 0] = hole
        found, expected = smooth(values, 2), exact.gaussian(values, (2, 2, 0))
        for channel in range(3):
            assert_close(found[..., channel], expected[..., channel], values[..., channel])


@pytest.mark.parametrize(("sigma", "mode"), [(9, "reflect"), (16, "wrap"), (30, "constant"), ((24, 2), "nearest")])
def test_an_anomaly_on_a_ragged_coast_keeps_the_bound_of_a_wide_filter(sigma, mode):
    random = np.random.default_rng(8)
    values, height = (ndimage.gaussian_filter(random.standard_normal((400, 500)), 14) for _ in range(2))
    values[height > np.quantile(height, 0.55)] = np.nan
    found = smooth(values, sigma, boundary=mode.replace("constant", "zero"))
    assert_close(found, exact.gaussian(values, sigma, mode), values, 3e-4)


@pytest.mark.parametrize("strategy", ["auto", "naive", "tiled", "fused", "leap"])
@pytest.mark.parametrize(("sigma", "iterations"), [(0.7, 1), (1, 120), (2, 1), (2, 20), (6, 1)])
@pytest.mark.parametrize("missing", [None, "normalize", "conserve"])
def test_a_flat_area_comes_out_exactly_so(strategy, sigma, iterations, missing):
    for seed, dtype in enumerate(["f4", "f8", "f4"]):
        random = np.random.default_rng(seed)
        values = np.empty((40, 400), dtype)
        values[:, :200], values[:, 200:] = random.uniform(-1000, 1000, 2)
        values[20, [0, -1]] = -5000, 5000
        if missing:
            values[random.random(values.shape) < 0.2] = np.nan
        options = {"strategy": strategy, "iterations": iterations, "missing": missing or "normalize", "device": "cpu"}
        far = np.s_[:, np.r_[85:115, 285:315]]
        np.testing.assert_array_equal(smooth(values, sigma, **options)[far], values[far])


def test_a_flat_area_of_the_globe_comes_out_exactly_so(sst):
    field = sst.isel(time=0).where(lambda own: own.isnull() | (own.lat > 60), np.float32(271.35))
    for given in [field, field.fillna(271.35)]:
        south = {"lat": slice(-90, 20)}
        np.testing.assert_array_equal(smooth(given, "400km", device="cpu").sel(south), given.sel(south))


def test_beads_on_an_even_background_are_its_only_peaks():
    image = np.full((512, 512), 100, "f4")
    image[[90, 250, 400], [120, 380, 200]] = 60000
    for sigma in [2, 4, 5, 8, 20]:
        found = gaussian_filter(image, sigma)
        assert np.count_nonzero((found == ndimage.maximum_filter(found, 7)) & (found > 100)) == 3
        assert found.min() == 100


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_no_width_changes_no_bit(dtype):
    values = np.random.default_rng(9).standard_normal((16, 20)).astype(dtype)
    values[0, :3] = -0.0, 1e-35, np.nan
    for start in [values, 1000 + values, 5 + values / 2]:
        own = start.copy()
        found = [gaussian_filter(start, 0), smooth(own, 0, out=own), smooth(start, 1, iterations=0)]
        found += [smooth(start, 0, strategy=strategy, device="cpu") for strategy in ["auto", "naive", "fused", "leap"]]
        assert [result.tobytes() == start.tobytes() for result in found] == [True] * 7


def test_gaussian_filter_keeps_any_type():
    import dask.array as da

    values = np.random.default_rng(10).integers(0, 2, (12, 13))
    expected = ndimage.gaussian_filter(values.astype(float), 1)
    for dtype in ["?", "i1", ">u2", "i8", "u8"]:
        for given in [
            values.astype(dtype),
            np.ma.array(values, dtype, fill_value=0),
            da.from_array(values.astype(dtype), 6),
        ]:
            found = gaussian_filter(given, 1)
            assert (type(found), found.dtype) == (type(given), np.dtype(dtype).newbyteorder("="))
            assert np.abs(np.asarray(found) - expected).max() <= 0.5001
    np.testing.assert_allclose(gaussian_filter(values.astype("f2"), 1, output="f4"), expected, atol=1e-6)
    for greatest in [np.int32(2**31 - 1), np.uint32(2**32 - 1), np.uint8(255)]:
        assert gaussian_filter(np.repeat([0 * greatest, greatest], 20), 1)[-10:].tolist() == [greatest] * 10
    masked = np.ma.masked_equal(np.array([[4, 99, 4]], "u1"), 99)
    assert gaussian_filter(masked, 1, mode="constant", cval=4).tolist() == [[4, None, 4]]
    waves, options = values + 1j * values[::-1], {"mode": "constant", "cval": 1 - 2j}
    np.testing.assert_allclose(
        gaussian_filter(waves, 1, **options), ndimage.gaussian_filter(waves, 1, **options), atol=1e-5
    )


@pytest.mark.parametrize("seed", range(18))
def test_missing_cells_follow_each_rule(seed, device):
    random = np.random.default_rng(seed)
    values = landscape(random, (5, 30, 41)).astype(["f4", "f8"][seed % 2])
    values[ndimage.gaussian_filter(random.standard_normal(values.shape), 2) > 0.03] = [np.nan, np.inf][seed % 5 == 0]
    sigma, mode = [(0, 1.5, 1.5), (1, 0.5, 2)][seed // 9], MODES[seed % 4]
    options = {"iterations": int(random.integers(1, 5)), "missing": ["normalize", "conserve", "fill"][seed % 3]}
    found = smooth(values, sigma, boundary=[mode] * 3, device=device, **options)
    assert_close(found, exact.gaussian(values, sigma, mode, **options), values)


def test_one_sigma_smooths_the_last_two_axes_and_a_dict_those_that_it_names():
    values = landscape(np.random.default_rng(1), (9, 20, 30))
    for given, meant in [(2, (0, 2, 2)), ("2", (0, 2, 2)), ({"z": 1}, (1, 0, 0)), ({"x": 2, 0: 1}, (1, 0, 2))]:
        assert_close(smooth(values, given), ndimage.gaussian_filter(values, meant), values)
    assert_close(smooth(values), ndimage.gaussian_filter(values, 0.5**0.5, radius=2, axes=(1, 2)), values)
    assert_close(smooth(values[0, 0], 2), ndimage.gaussian_filter(values[0, 0], 2), values)


def test_a_wide_filter_on_a_large_array_keeps_a_small_signal(device):
    values = 1e9 + ndimage.gaussian_filter(np.random.default_rng(2).standard_normal((300, 500)), 3)
    assert_close(smooth(values, 12, device=device), ndimage.gaussian_filter(values, 12), values, 3e-4)


def test_a_name_means_one_axis_and_one_boundary_means_them_all():
    values = landscape(np.random.default_rng(1), (9, 20, 30))
    expected = ndimage.gaussian_filter(values, (1, 2, 0), mode=["reflect", "wrap", "reflect"])
    assert_close(smooth(values, {"z": 1, "y": 2}, boundary={"y": "wrap"}), expected, values)
    assert_close(
        smooth(values, (1, 2, 2), boundary="wrap"), ndimage.gaussian_filter(values, (1, 2, 2), mode="wrap"), values
    )


def test_other_kinds_of_mask_are_kept():
    from astropy.nddata import CCDData
    from astropy.utils.masked import Masked

    values, mask = np.array([[1.0, 999, 1]]), np.array([[False, True, False]])
    for given in [Masked(values, mask), CCDData(values, unit="adu", mask=mask), list(np.ma.array(values, mask=mask))]:
        assert smooth(given, 1).tolist() == [[1, None, 1]]


@pytest.mark.parametrize(
    ("values", "cause"), [([1, -9999], "-9999"), ([1, 9.96921e36], "missing"), ([0, 1e-60], "too small")]
)
def test_values_that_will_not_smooth_as_meant_get_a_warning(values, cause):
    with pytest.warns(UserWarning, match=cause):
        smooth(values, 1)


def test_laplace_takes_the_mean_of_four_neighbours():
    values = landscape(np.random.default_rng(3), (2, 12, 13))
    cross = np.array([[[0, 1, 0], [1, 0, 1], [0, 1, 0]]]) / 4
    assert_close(smooth(values, stencil="laplace"), ndimage.correlate(values, cross), values)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "u8", "f2"])
def test_any_real_type_comes_back_as_float32(dtype):
    values = np.random.default_rng(4).integers(0, 3, (12, 13)).astype(dtype)
    found = smooth(values, 1)
    assert found.dtype == np.float32
    assert_close(found, ndimage.gaussian_filter(values.astype(float), 1), values)


def test_odd_arrays():
    assert smooth(np.empty((0, 4)), 1).shape == (0, 4)
    assert gaussian_filter(3.0, 1) == 3
    assert np.isnan(smooth(np.full((3, 3), np.nan), 1)).all()
    assert (smooth(np.broadcast_to(np.float32(7), (20, 20)), 2) == 7).all()
    unaligned = np.frombuffer(b"\0" + np.arange(12, dtype="f4").tobytes(), "f4", offset=1)
    assert_close(smooth(unaligned, 1), ndimage.gaussian_filter(np.arange(12.0), 1), unaligned)


def test_masked_cells_stay_masked_unless_they_are_filled():
    values = np.ma.masked_equal([[1, 1, -9999, 1], [1, 1, 1, 1]], -9999)
    found = smooth(values, 1)
    assert (found.mask == values.mask).all() and (found.compressed() == 1).all()
    filled = smooth(values, 1, missing="fill")
    assert not filled.mask.any() and (filled == 1).all()
    assert (smooth(values, 1, out=np.ma.zeros((2, 4))).mask == values.mask).all()
    assert values.data[0, 2] == -9999


@pytest.mark.parametrize("sigma", [(0, 2, 2), (1, 2, 2), (2, 2, 0)])
@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4"])
def test_out_may_be_any_array_and_the_input_itself(sigma, dtype, device):
    values = landscape(np.random.default_rng(5), (7, 20, 30)).astype(dtype)
    expected = ndimage.gaussian_filter(values.astype(float), sigma)
    own = values.copy()
    assert smooth(own, sigma, out=own, device=device) is own
    assert_close(own, expected, values)
    assert_close(smooth(values, sigma, out=np.empty((30, 20, 7)).T, device=device), expected, values)
    shifted = np.concatenate([values, values[:1]], dtype=dtype)
    assert_close(smooth(shifted[:-1], sigma, out=shifted[1:], device=device), expected, values)


def test_a_large_float32_array_on_an_offset_goes_in_pieces(device):
    values = 280 + np.random.default_rng(6).random((4200, 4096), np.float32)
    expected = ndimage.gaussian_filter(values[:, :40].astype(float), 0.5)[:, :30]
    assert_close(smooth(values, 0.5, device=device)[:, :30], expected, [280, 281])


def test_contiguous_float32_is_not_copied():
    values = np.ones((3, 500, 500), np.float32)
    out = smooth(values, 1)
    tracemalloc.start()
    smooth(values, 1, out=out)
    smooth(values, 1, out=values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < values.nbytes / 20


def test_scipys_output_may_be_a_type_or_integers():
    values = np.arange(30, dtype="u1").reshape(5, 6) ** 2 % 7
    expected = ndimage.gaussian_filter(values.astype(float), 1)
    assert gaussian_filter(values, 1, output=np.float64).dtype == np.float64
    assert np.abs(gaussian_filter(values, 1, output="u1") - expected).max() <= 0.5001


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda a: smooth(a, -1), ValueError, "0 or more"),
        (lambda a: smooth(a, (np.nan, 1, 1)), ValueError, "finite"),
        (lambda a: smooth(a, (1, 2)), ValueError, "2 values for 3 axes"),
        (lambda a: smooth(a, {"time": 1}), ValueError, "'time', which is no axis"),
        (lambda a: smooth(a, {"x": 1, 2: 1}), ValueError, "twice"),
        (lambda a: smooth(a, "5km"), ValueError, "no cell size"),
        (lambda a: smooth(a, 1e9), ValueError, "radius"),
        (lambda a: smooth(a, boundary="edge"), ValueError, "choose from fixed, reflect"),
        (lambda a: smooth(a, missing="skip"), ValueError, "normalize"),
        (lambda a: smooth(a, 1, stencil="laplace"), ValueError, "no width"),
        (lambda a: smooth(a, iterations=1.5), TypeError, "integer"),
        (lambda a: smooth(a, iterations=10**30), ValueError, "at most"),
        (lambda a: smooth(a, device="abacus"), RuntimeError, "no such device"),
        (lambda a: smooth(a * 1j), TypeError, "real"),
        (lambda a: smooth(a * 1e300), ValueError, "beyond the range"),
        (lambda a: smooth(a, out=a[0]), ValueError, "shape"),
        (lambda a: smooth(a, out=a.astype(int)), TypeError, "floats"),
        (lambda a: smooth(a, out=np.broadcast_to(1.0, a.shape)), ValueError, "read-only"),
        (lambda a: gaussian_filter(a.astype("u1"), 1, mode="constant", cval=-9), ValueError, "cannot hold"),
        (lambda a: gaussian_filter(a, [1, 2]), RuntimeError, "2 values for 3 axes"),
        (lambda a: gaussian_filter(a, 1, mode="edge"), RuntimeError, "no mode"),
        (lambda a: gaussian_filter(a, 1, axes=3), ValueError, "out of range"),
        (lambda a: gaussian_filter(a * np.nan, 1, output=int), ValueError, "missing"),
    ],
)
def test_a_mistake_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call(np.ones((3, 4, 5)))


def test_devices_end_with_the_cpu_and_can_be_named_by_index():
    last = smooth_tui.devices()[-1]
    assert (last["kind"], last["backend"]) == ("cpu", "cpu")
    assert (smooth(np.ones((3, 3)), device=last["index"]) == 1).all()


def test_the_docstrings_example_holds():
    (example,) = doctest.DocTestFinder(recurse=False).find(smooth)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 1)
