"""The operators beyond a mean, in float64, from their definitions in the manual."""

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter, label
from scipy.sparse.linalg import spsolve

EARTH = 6371008.8
FWHM = np.sqrt(8 * np.log(2))


def mean(values, sigma, weights=1.0, mode="reflect"):
    """The weighted mean of the valid cells."""
    valid = np.isfinite(values)
    weights = valid * np.float64(weights)
    sums, covers = (gaussian_filter(own, sigma, mode=mode) for own in (weights * np.nan_to_num(values), weights))
    return np.where(valid, sums, np.nan) / np.where(valid, covers, 1)


def neighbours(values, axis, wraps=False):
    """The cell before each and the cell after it, NaN where there is none."""
    before, after = (np.roll(values, step, axis).astype("f8") for step in (1, -1))
    if not wraps:
        before.swapaxes(0, axis)[0] = after.swapaxes(0, axis)[-1] = np.nan
    return before, after


def gradient(values, steps, wraps=None):
    """`steps` has the distance between cells along each axis. `wraps` is the axis that does."""
    total = 0
    for axis, step in enumerate(steps):
        before, after = neighbours(values, axis, axis == wraps)
        both = np.array([values - before, after - values])
        with np.errstate(invalid="ignore"):
            total = total + (np.nansum(both, 0) / np.isfinite(both).sum(0) / step) ** 2
    return np.sqrt(total)


def laplacian(values, steps):
    flows = (
        np.nan_to_num(other - values) / step**2 for axis, step in enumerate(steps) for other in neighbours(values, axis)
    )
    return sum(flows) + 0 * values


def inpainted(values, steps=(1, 1), limit=np.inf):
    """Voids of up to `limit` cells are filled by a direct solve."""

    def along(axis):
        difference = sparse.diags([-1.0, 1.0], [0, 1], (values.shape[axis] - 1, values.shape[axis])) / steps[axis]
        return difference.T @ difference

    labels = label(np.isnan(values))[0].ravel()
    void = (labels > 0) & (np.bincount(labels)[labels] <= limit)
    filled, rows = values.astype("f8").ravel(), sparse.kronsum(along(1), along(0)).tocsr()[void]
    filled[void] = spsolve(rows[:, void].tocsc(), -rows[:, labels == 0] @ filled[labels == 0])
    return filled.reshape(values.shape)


def blocks(values, rows, cols, areas=1.0):
    def sums(own):
        own = np.add.reduceat(own, np.arange(0, own.shape[-2], rows), -2)
        return np.add.reduceat(own, np.arange(0, own.shape[-1], cols), -1)

    areas = np.isfinite(values) * np.float64(areas)
    with np.errstate(invalid="ignore"):
        return sums(np.nan_to_num(values) * areas) / sums(areas)


def point(major, minor, angle, shape, at=None):
    """1 Jy under a beam, which is given in cells and degrees from north through east. East is to the left."""
    north, west = (np.indices(shape).T - (at or np.array(shape) // 2)).T
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    along, across = north * cos - west * sin, north * sin + west * cos
    return np.exp(-0.5 * FWHM**2 * ((along / major) ** 2 + (across / minor) ** 2))


def assert_near(got, want, share):
    """To this `share` of the largest magnitude that is wanted, and with the same cells missing."""
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=0, atol=share * np.nanmax(np.abs(want)))
