"""The derivatives among SciPy's Gaussian filters, beside SciPy itself, and inside scikit-image."""

import warnings

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import feature, filters

import smooth_tui
from smooth_tui import gaussian_filter, gaussian_filter1d, gaussian_gradient_magnitude, gaussian_laplace
from smooth_tui._arrays import smooth_array
from smooth_tui._filters import terms_of

NAMES = ["gaussian_filter", "gaussian_filter1d", "gaussian_laplace", "gaussian_gradient_magnitude"]
MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def assert_near(found, wanted, tolerance=1e-5):
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * np.nanmax(abs(wanted)) + 1e-30)


@pytest.mark.parametrize("seed", range(160))
def test_each_function_gives_what_scipy_does(seed):
    random, name = np.random.default_rng(seed), NAMES[seed % 4]
    rank = seed // 4 % 4 + 1
    values = random.standard_normal(random.integers(1, [700, 90, 16, 8][rank - 1], rank))
    values = values + random.choice([0, 30]) + (1j * values[::-1] if seed % 7 == 0 else 0)
    values = values.astype("c16" if seed % 7 == 0 else random.choice(["f4", "f8", ">f4"]))
    values = [values, np.asfortranarray(values), values[::-1]][random.integers(3)]
    options = {
        "sigma": list(random.choice([0, 0.5, 1, 2.5, 6], rank)),
        "mode": list(random.choice(MODES, rank)) if seed % 3 == 0 else random.choice(MODES),
        "cval": random.choice([0, 0, 30, -2.5]),
        **[{"truncate": 4.01}, {"truncate": 100}, {"radius": int(random.integers(1, 9))}][random.integers(3)],
    }
    if name == "gaussian_filter":
        axes = tuple(map(int, random.permutation(rank)))
        options |= {"order": list(random.integers(0, 4, rank)), "axes": axes}
    if name == "gaussian_filter1d":
        options |= {"sigma": 1.5, "order": seed % 5, "axis": int(random.integers(-rank, rank)), "mode": MODES[seed % 5]}
    wanted = getattr(ndimage, name)(values.astype(np.promote_types(values.dtype, "f8")), **options)
    for given in [values, da.from_array(values, [300, 40, 9, 5][rank - 1])][: 1 + (seed % 5 < 2)]:
        found = getattr(smooth_tui, name)(given, **options)
        assert (type(found), found.dtype) == (type(given), values.dtype.newbyteorder("="))
        # The root of a complex number near the negative axis may have either sign.
        power = 2 if name.endswith("magnitude") and seed % 7 == 0 else 1
        scale = max(abs(wanted).max(), abs(values).max(), abs(options["cval"])) ** power
        np.testing.assert_allclose(np.asarray(found) ** power, wanted**power, rtol=0, atol=1e-5 * scale)


@pytest.mark.parametrize("shape", [(300, 700), (140, 330, 3)])
@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_an_offset_costs_no_digits_and_a_flat_area_has_no_gradient(shape, dtype):
    values = (40000 + 9 * np.random.default_rng(0).random(shape)).astype(dtype)
    values[:60] = 40003
    sigma, exact = (3, 2, 0)[: len(shape)], values.astype("f8")
    across, along = (ndimage.gaussian_filter(exact, sigma, order[: len(shape)]) for order in [(1, 0, 0), (0, 1, 0)])
    found = gaussian_gradient_magnitude(values, (3, 2), "f4", axes=(0, 1))
    assert_near(found, np.hypot(across, along))
    assert not found[:48].any()
    assert_near(
        gaussian_laplace(values, (3, 2), "f8", axes=(0, 1)), ndimage.gaussian_laplace(exact, (3, 2), axes=(0, 1))
    )


@pytest.mark.parametrize("shape", [(60, 70), (12, 20, 30)])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("has_holes", [False, True])
def test_a_missing_cell_counts_as_the_mean_around_it(shape, order, has_holes, device):
    values = 300 + np.random.default_rng(0).standard_normal(shape)
    is_missing = np.zeros(shape, bool)
    is_missing[..., 5:19, 8:25] = is_missing[..., 0, 0] = has_holes
    sums, covers = (ndimage.gaussian_filter(np.where(is_missing, 0, part), 1.5) for part in (values, 1.0))
    filled = np.where(is_missing, sums / np.maximum(covers, 1e-300), values)
    name = NAMES[4 - order]
    wanted = np.where(is_missing, np.nan, getattr(ndimage, name)(filled, 1.5))
    holed = np.where(is_missing, np.nan, values)
    # SciPy's arguments name no device.
    plan = terms_of(shape, 1.5, order, "reflect", 4.0, None, None).together.plan
    plan = plan._replace(call=plan.call._replace(options=(*plan.call.options, ("device", device))))
    assert_near(smooth_array(holed, plan, None, None, []), wanted, 1e-4)
    assert_near(getattr(smooth_tui, name)(da.from_array(holed, 13), 1.5).compute(), wanted, 1e-4)
    masked = getattr(smooth_tui, name)(np.ma.array(values, mask=is_missing), 1.5)
    assert_near(masked.filled(np.nan), wanted, 1e-4)


def test_integers_are_rounded_and_wrap_round_as_scipys_do():
    values = np.random.default_rng(0).integers(0, 255, (20, 30), "u1")
    wanted = ndimage.gaussian_filter(1.0 * values, 1, (0, 1))
    assert abs(gaussian_filter(values, 1, (0, 1), "i2") - wanted).max() <= 0.5001
    assert abs(gaussian_filter(values, 1, (0, 1)).view("i1") - wanted).max() <= 0.5001
    found = gaussian_gradient_magnitude(values, 1)
    assert found.dtype == "u1" and abs(found - ndimage.gaussian_gradient_magnitude(1.0 * values, 1)).max() < 1.71


def test_the_output_may_be_the_input():
    values = np.random.default_rng(0).random((40, 50))
    wanted = ndimage.gaussian_laplace(values, 2)
    assert gaussian_laplace(values, 2, values) is values
    assert_near(values, wanted)


@pytest.mark.parametrize(
    "call",
    [
        lambda it, a: it.gaussian_filter(a, 1, -1),
        lambda it, a: it.gaussian_filter(a, 1, 1.5),
        lambda it, a: it.gaussian_filter(a, 1, radius=1.5),
        lambda it, a: it.gaussian_filter(a, 1, truncate=-3),
        lambda it, a: it.gaussian_filter(a.astype("f2"), 1),
        lambda it, a: it.gaussian_filter(a.astype("O"), 1),
        lambda it, a: it.gaussian_filter(a * 1j, 1, output=float),
        lambda it, a: it.gaussian_filter1d(a, 0),
        lambda it, a: it.gaussian_filter1d(a, -1),
        lambda it, a: it.gaussian_filter1d(a, 1, 2),
        lambda it, a: it.gaussian_filter1d(a, 1, mode="edge"),
        lambda it, a: it.gaussian_laplace(a, [1, 2, 3]),
        lambda it, a: it.gaussian_laplace(a, 1, a[0]),
        lambda it, a: it.gaussian_laplace(a, 1, size=3),
        lambda it, a: it.gaussian_gradient_magnitude(a, 1, axes=(0, -2)),
        lambda it, a: it.gaussian_gradient_magnitude(a, 1, mode=["wrap"]),
    ],
)
def test_a_mistake_raises_what_scipy_does(call):
    with pytest.raises(Exception) as theirs:
        call(ndimage, np.ones((4, 5)))
    with pytest.raises(theirs.type):
        call(smooth_tui, np.ones((4, 5)))


def test_a_real_type_is_promoted_for_a_complex_line():
    with pytest.warns(UserWarning, match="complex"):
        assert gaussian_filter1d(np.ones(5) * 1j, 1, output=np.float32).dtype == np.complex64


def with_ours(monkeypatch, call):
    """`call`'s result with SciPy, and with our functions in its place."""
    wanted, called = call(), []

    def counting(name):
        return lambda *arguments, **keywords: called.append(name) or getattr(smooth_tui, name)(*arguments, **keywords)

    for name in NAMES:
        monkeypatch.setattr(ndimage, name, counting(name))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = call()
    assert called
    return found, wanted


@pytest.mark.parametrize("name", ["sato", "meijering", "frangi", "hessian"])
@pytest.mark.parametrize("shape", [(90, 120), (20, 30, 40)])
def test_scikit_images_ridge_filters_take_ours(name, shape, monkeypatch):
    *_, rows, cols = np.indices(shape)
    image = 0.1 * np.random.default_rng(0).random(shape) - np.exp(-((rows - 14 - 6 * np.sin(cols / 9)) ** 2) / 8)
    found, wanted = with_ours(monkeypatch, lambda: getattr(filters, name)(image, sigmas=[1, 2, 4]))
    # These filters jump where two eigenvalues change places, and `hessian` also where one changes sign.
    assert np.mean(abs(found - wanted) > 1e-4 * wanted.max()) < 1e-3


@pytest.mark.parametrize("shape", [(100, 120), (30, 50, 60)])
def test_blob_log_finds_the_same_blobs(shape, monkeypatch):
    places, image = np.indices(shape), np.full(shape, 0.2)
    for share, sigma in [(0.25, 2), (0.5, 3), (0.8, 4)]:
        squares = sum((place - int(share * length)) ** 2 for place, length in zip(places, shape, strict=True))
        image += np.exp(-squares / (2 * sigma**2))
    found, wanted = with_ours(monkeypatch, lambda: feature.blob_log(image, 1, 5, 5))
    assert len(wanted) == 3
    assert sorted(found.tolist()) == sorted(wanted.tolist())
