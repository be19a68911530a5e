"""NumPy's files, tables and pictures."""

import itertools

import numpy as np
from PIL import Image, ImageOps

from .common import CUBE, WINDOW, Converter, same


def check_npy(convert: Converter) -> None:
    source = convert.folder / "in.npy"
    types = ["?", "u1", "i1", ">u2", "i2", "u4", ">i4", "u8", "i8", "f2", ">f4", "f4", "f8", np.longdouble]
    for dtype, order in itertools.product(types, (np.ascontiguousarray, np.asfortranarray)):
        np.save(source, order(CUBE.astype(dtype)))
        same(np.load(convert(source, "npy", "--slice", "all", *WINDOW)), CUBE.astype(dtype)[:, 3:23, 5:22])
    for save in (np.savez, np.savez_compressed):
        save(convert.folder / "in.npz", a=CUBE, x=np.arange(45), label="text")
        same(np.load(convert(convert.folder / "in.npz", "npy", "--slice", "2")), CUBE[2])


def check_tables(convert: Converter) -> None:
    source, values = convert.folder / "in.npy", np.where(CUBE[0] > 90, np.nan, CUBE[0] / 7e5)
    np.save(source, values)
    for extension, delimiter in (("csv", ","), ("tsv", "\t"), ("txt", None)):
        same(np.loadtxt(convert(source, extension), delimiter=delimiter), values)


def check_orientation(convert: Converter) -> None:
    for code, kind, extension in itertools.product(range(1, 9), ("jpg", "png", "tif"), ("png", "tif")):
        source, exif = convert.folder / f"in.{kind}", Image.Exif()
        exif[274] = code
        Image.fromarray(CUBE[0].astype("u1")).save(source, exif=exif)
        with open(source, "rb") as before, open(convert(source, extension), "rb") as after:
            shown = [np.asarray(ImageOps.exif_transpose(Image.open(file))) for file in (before, after)]
        same(shown[1], shown[0], atol=2 if kind == "jpg" else 0)
