"""The right answers, from SciPy and from plain sums."""

import numpy as np
from scipy import linalg, ndimage

RADIUS_KM = 6371.0088


def gaussian(values, sigma, mode="reflect", iterations=1, missing="normalize", **options):
    values = np.array(values, dtype=float)
    for _ in range(iterations):
        valid = np.isfinite(values)
        total = ndimage.gaussian_filter(np.where(valid, values, 0), sigma, mode=mode, **options)
        cover = ndimage.gaussian_filter(valid * 1.0, sigma, mode=mode, cval=1, **options)
        with np.errstate(invalid="ignore"):
            mean = total + values * (1 - cover) if missing == "conserve" else total / cover
        values = mean if missing == "fill" else np.where(valid, mean, np.nan)
    return values


def great_circle(field, km):
    """Of one map, with the dimensions (lat, lon)."""
    north, east = (np.radians(axis).ravel() for axis in np.meshgrid(field.lat, field.lon, indexing="ij"))
    points = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1)
    values = field.values.ravel().astype(float)
    valid = np.isfinite(values)
    distances = RADIUS_KM * np.arccos(np.clip(points[valid] @ points[valid].T, -1, 1))
    weights = np.exp(-0.5 * (distances / km) ** 2) * np.cos(north[valid])
    values[valid] = weights @ values[valid] / weights.sum(1)
    return values.reshape(field.shape)


def diffusion(values, x, y, sigma):
    """On a flat map whose cells reach halfway to their neighbours."""
    width, height = np.gradient(x), np.gradient(y)
    index = np.arange(values.size).reshape(values.shape)
    rates = np.zeros((values.size, values.size))
    rates[index[:, :-1], index[:, 1:]] = height[:, None] / np.diff(x)
    rates[index[:-1], index[1:]] = width / np.diff(y)[:, None]
    valid = np.isfinite(values).ravel()
    rates = (rates + rates.T) * np.outer(valid, valid)
    laplacian = (rates - np.diag(rates.sum(1))) / np.outer(height, width).reshape(-1, 1)
    result = linalg.expm(sigma**2 / 2 * laplacian) @ np.nan_to_num(values).ravel()
    return np.where(valid, result, np.nan).reshape(values.shape)


def assert_close(found, expected, start, tolerance=1e-5):
    """To the manual's bound: a share of the input's spread, plus one step of the result's type."""
    found, start = np.asarray(found), np.asarray(start, dtype=float)
    valid = start[np.isfinite(start)]
    largest = np.abs(valid).max(initial=0)
    spread = min(largest, np.ptp(valid)) if valid.size else 0
    step = np.spacing(found.dtype.type(largest))
    # The expected values are float64 sums, which miss even a constant field by a few steps.
    reference_error = 8 * np.spacing(largest)
    assert found.shape == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * spread + step + reference_error)
