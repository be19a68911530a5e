"""TIFF's layouts, and what GDAL takes for missing."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp

from .common import CUBE, UTM, Converter, same, write_geotiff


def check_geotiff(convert: Converter, source: Path) -> None:
    with rasterio.open(source) as before, rasterio.open(convert(source, "tif", "--slice", "all")) as after:
        assert (after.transform, after.crs, after.units) == (before.transform, before.crs, before.units)
        assert after.descriptions == before.descriptions
        assert (after.rpcs and after.rpcs.to_dict()) == (before.rpcs and before.rpcs.to_dict())
        assert before.nodata is None or np.float32(after.nodata) == np.float32(before.nodata)
        assert " run " in after.tags()["history"]
        scales, offsets = (np.reshape(values, (-1, 1, 1)) for values in (before.scales, before.offsets))
        same(after.read(masked=True), before.read(masked=True) * scales + offsets)


def check_tiff_layouts(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    layouts: list[dict[str, Any]] = [{"blockysize": 5}, {**tiles, "interleave": "band", "endianness": "big"}]
    packings = [("none", 1), ("packbits", 1), ("lzw", 2), ("deflate", 2), ("zstd", 2), ("deflate", 3)]
    for layout, (compress, predictor), dtype in itertools.product(layouts, packings, ("i2", "f4", "f8")):
        if (predictor, dtype) != (3, "i2"):
            options = {"compress": compress, "predictor": predictor, "nodata": 7, **layout}
            check_geotiff(convert, write_geotiff(source, CUBE.astype(dtype), **options))
    for bits, dtype in ((1, "u1"), (4, "u1"), (12, "u2"), (16, "f4")):
        check_geotiff(convert, write_geotiff(source, (CUBE % 2**bits).astype(dtype), nbits=bits, **tiles))
    sparse = np.where(np.arange(45) < 32, -1, CUBE).astype("i2")
    check_geotiff(convert, write_geotiff(source, sparse, nodata=-1, sparse_ok=True, bigtiff="yes", **tiles))
    check_geotiff(convert, write_geotiff(source, CUBE[:1].astype("u1"), photometric="miniswhite"))
    check_geotiff(convert, write_geotiff(source, CUBE[:1].astype("u1"), photometric="palette"))
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(write_geotiff(source, CUBE.astype("u1")), "r+") as file,
    ):
        file.write_mask(CUBE[0] > 20)
    check_geotiff(convert, source)
    ramp = np.indices((3, 37, 45)).sum(axis=0).astype("u1") + np.array([0, 40, 90], "u1")[:, None, None]
    for photometric in ("ycbcr", "rgb"):
        with rasterio.open(write_geotiff(source, ramp, compress="jpeg", photometric=photometric)) as file:
            same(np.load(convert(source, "npy", "--slice", "all")), file.read(), atol=4)


def check_jpeg_bands(convert: Converter) -> None:
    ramp = np.indices((4, 37, 45)).sum(axis=0).astype("u1") + np.array([10, 40, 90, 130], "u1")[:, None, None]
    for count, interleave in itertools.product((1, 2, 3, 4), ("pixel", "band")):
        source = write_geotiff(convert.folder / "in.tif", ramp[:count], compress="jpeg", interleave=interleave)
        with rasterio.open(source) as file:
            same(np.load(convert(source, "npy", "--slice", "all")).reshape(count, 37, 45), file.read(), atol=2)


def check_alpha(convert: Converter) -> None:
    for count, alpha, nodata in ((3, 1, None), (3, 2, None), (5, 4, None), (5, 2, None), (4, 3, None), (4, 3, 7)):
        bands = np.stack([CUBE[0]] * count).astype("u1")
        bands[alpha] = np.where(CUBE[1] > 20, 255, 0)
        source = write_geotiff(convert.folder / "in.tif", bands, nodata=nodata)
        with rasterio.open(source, "r+") as file:
            file.colorinterp = [ColorInterp.alpha if i == alpha else ColorInterp.undefined for i in range(count)]
        with rasterio.open(source) as file:
            # GDAL's own mask follows alpha only as the last of 2 or 4 bands, but gdalwarp follows it anywhere.
            expected = file.read(1, masked=True) if nodata else np.ma.array(bands[0], mask=bands[alpha] == 0)
        same(np.load(convert(source, "npy", "--slice", "0")), expected)
        assert ("alpha" in convert.notices) == (nodata is None)


def check_sidecars(convert: Converter) -> None:
    kinds: list[tuple[str, str, dict[str, Any]]] = [
        ("GTiff", "tif", {"profile": "baseline"}),
        ("PNG", "png", {}),
        ("AAIGrid", "asc", {}),
    ]
    for (driver, extension, options), has_mask in itertools.product(kinds, (False, True)):
        source = convert.folder / f"{driver}{has_mask}.{extension}"
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False),
            rasterio.open(source, "w", driver, 45, 37, 1, "EPSG:2285", UTM, "uint8", **options) as file,
        ):
            file.write(CUBE[:1].astype("u1"))
            file.scales, file.offsets = [0.5], [-3.0]
            if has_mask:
                file.write_mask(CUBE[1] > 20)
            else:
                file.nodata = 7
        with rasterio.open(source) as before, rasterio.open(convert(source, "tif")) as after:
            assert len(before.files) > 1
            assert (after.transform, after.crs.to_epsg()) == (UTM, 2285), source.name
            same(after.read(masked=True), before.read(masked=True) * before.scales[0] + before.offsets[0], atol=1e-5)


def check_heights_in_the_z_tags(convert: Converter) -> None:
    source = convert.folder / "in.tif"
    with rasterio.open(source, "w", "GTiff", 45, 37, 1, "EPSG:32633+5773", UTM, "int16") as file:
        file.scales, file.offsets = [0.01], [500.0]
        file.write(CUBE[:1].astype("i2"))
    with rasterio.open(source) as before, rasterio.open(convert(source, "tif")) as after:
        assert (after.scales, after.offsets, after.crs) == ((1,), (0,), before.crs)
        same(after.read(1), CUBE[0] * 0.01 + 500)


def check_stale_sidecars(convert: Converter) -> None:
    source = write_geotiff(convert.folder / "in.tif", CUBE[:1].astype("f4"))
    output = convert(source, "tif")
    with rasterio.Env(TIFF_USE_OVR=True, GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(output, "r+") as file:
        file.write_mask(CUBE[1] > 20)
        file.build_overviews([2])
    with rasterio.open(output) as file:
        file.stats()
    assert len(list(convert.folder.glob("out.tif*"))) >= 4
    with rasterio.open(convert(source, "tif")) as file:
        assert [Path(name).name for name in convert.folder.glob("out.tif*")] == ["out.tif"]
        assert not file.overviews(1)
