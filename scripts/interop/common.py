"""What the checks share: the program under test, small inputs, and comparing arrays."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.transform import Affine

UTM = Affine(30, 0, 500_000, 0, -30, 4_100_000)
CUBE = np.random.default_rng(1).integers(1, 100, (3, 37, 45))
WINDOW = ("--window", "3,5,20,17")


class Converter:
    """Runs the program in a scratch folder, with `-n 0` unless the options say otherwise."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder
        self.notices = ""

    def run(self, source: Path, output: Path, *options: str) -> int:
        iterations = [] if "-n" in options else ["-n", "0"]
        command = [str(self.binary), "run", str(source), *iterations, "--device", "cpu", "-o", str(output)]
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
        self.notices = done.stderr
        return done.returncode

    def __call__(self, source: Path, extension: str, *options: str) -> Path:
        output = self.folder / f"out.{extension}"
        assert self.run(source, output, *options) == 0, self.notices
        return output

    def in_place(self, source: Path, *options: str) -> None:
        assert self.run(source, source, "--force", *options) == 0, self.notices

    def refusal(self, source: Path, *options: str) -> str:
        assert self.run(source, self.folder / "out.npy", *options) == 2, self.notices
        return self.notices


def same(found: Any, expected: Any, atol: float = 0) -> None:
    """The same shape, the same missing cells, and the same values after rounding to f32."""
    found, expected = (np.ma.filled(np.ma.asarray(side).astype("f8"), np.nan) for side in (found, expected))
    assert found.shape == expected.shape, (found.shape, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=3e-7, atol=atol)


def write_geotiff(path: Path, values: Any, **options: Any) -> Path:
    profile = {"crs": "EPSG:32633", "transform": UTM, "photometric": "minisblack", **options}
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=values.dtype, **profile) as file:
        file.write(values)
        file.units = ["°C"] * count
        file.descriptions = [f"band <{i}>" for i in range(count)]
    return path
