"""FITS, against astropy."""

import gzip
import itertools
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable

from .common import CUBE, WINDOW, Converter, same


def sky(projection: str = "TAN", **cards: Any) -> Any:
    header = fits.Header({"CTYPE1": f"RA---{projection}", "CTYPE2": f"DEC--{projection}"})
    header.update(CRVAL1=150.0, CRVAL2=20.0, CRPIX1=16.0, CRPIX2=12.0, CDELT1=-1 / 3600, CDELT2=1 / 3600)
    header.update(cards)
    return header


def check_fits(convert: Converter, source: Path, hdu: int) -> None:
    with (
        fits.open(source) as before,
        fits.open(convert(source, "fits", "--field", str(hdu), "--slice", "all")) as after,
    ):
        after.verify("exception")
        same(after[0].data, before[hdu].data)
        assert WCS(after[0].header).to_header() == WCS(before[hdu].header).to_header()
        assert after[0].header.get("BUNIT") == before[hdu].header.get("BUNIT")
        assert " run " in "".join(f"{line:<72}" for line in after[0].header["HISTORY"])


def check_fits_kinds(convert: Converter) -> None:
    source, wcs = convert.folder / "in.fits", WCS(naxis=3)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN", "FREQ"], [150, 2, 1e9]
    wcs.wcs.cdelt, wcs.wcs.crpix = [-1e-3, 1e-3, 1e6], [20, 18, 1]
    header = wcs.to_header()
    header.update(BUNIT="Jy/beam", OBJECT="a name that runs on " * 6)
    images = [fits.ImageHDU(CUBE.astype(dtype), header) for dtype in ("u1", "i1", "u2", "i4", "u8", "f4", "f8")]
    for method, dtype in itertools.product(("RICE_1", "GZIP_1", "GZIP_2"), ("u2", "f4")):
        images.append(fits.CompImageHDU(CUBE.astype(dtype), header, compression_type=method))
    table = fits.BinTableHDU.from_columns([fits.Column("n", "J", array=[1, 2])])
    fits.HDUList([fits.PrimaryHDU(), table, *images]).writeto(source, overwrite=True, checksum=True)
    for hdu in range(2, 2 + len(images)):
        check_fits(convert, source, hdu)
    packed = convert.folder / "in.fits.gz"
    packed.write_bytes(gzip.compress(source.read_bytes()))
    with fits.open(convert(packed, "fits", "--field", "4", "--slice", "2", *WINDOW)) as after:
        same(after[0].data, CUBE[2:, 3:23, 5:22])
        assert after[0].header["OBJECT"] == header["OBJECT"].strip()
        found = WCS(after[0].header).pixel_to_world_values(0, 0, 0)
        np.testing.assert_allclose(found, wcs.pixel_to_world_values(5, 3, 2), rtol=1e-12)


def check_compressed_floats(convert: Converter) -> None:
    source, values = convert.folder / "in.fits", np.where(CUBE == 50, np.nan, CUBE / 7)
    values[0, 0] = 1  # A constant row cannot be quantized, and is stored in another column.
    kinds = [*itertools.product(("GZIP_1", "GZIP_2"), (0, 16)), ("RICE_1", 16)]
    for (method, level), dtype, dither in itertools.product(kinds, ("f4", "f8"), (-1, 1)):
        options = {"compression_type": method, "quantize_level": level, "quantize_method": dither}
        fits.CompImageHDU(values.astype(dtype), **options).writeto(source, overwrite=True)
        same(np.load(convert(source, "npy", "--slice", "all")), fits.getdata(source))


def check_projections(convert: Converter) -> None:
    source = convert.folder / "in.fits"
    codes = ["TAN", "SIN", "ARC", "STG", "ZEA", "CAR", "MER", "CEA", "SFL", "MOL", "AIT"]
    for code, latitude in itertools.product(codes, (0.0, 35.0, -60.0)):
        header = sky(code, CRVAL2=latitude, CDELT1=-0.9, CDELT2=0.8, CROTA2=25.0)
        fits.writeto(source, CUBE[0].astype("f4"), header, overwrite=True)
        info = subprocess.run([convert.binary, "info", source, "--json"], capture_output=True, check=True)
        shown = json.loads(info.stdout)["fields"][0]["last_cell"]
        found = [float(angle) for angle in re.findall(r"([-+.\d]+)°", shown)]
        np.testing.assert_allclose(found, WCS(header).pixel_to_world_values(44, 36), atol=2e-5, err_msg=code)


def assert_window_stays(convert: Converter, hdus: Any, number: int = 0, key: str = " ") -> None:
    source = convert.folder / "in.fits"
    hdus.writeto(source, overwrite=True)
    with fits.open(source) as before, fits.open(convert(source, "fits", "--field", str(number), *WINDOW)) as after:
        expected = WCS(before[number].header, before, key=key).all_pix2world([[5 + 9, 3 + 11]], 0)
        np.testing.assert_allclose(WCS(after[0].header, after, key=key).all_pix2world([[9, 11]], 0), expected, 1e-12)


def check_windows(convert: Converter) -> None:
    values = CUBE[0].astype("f4")
    implied = sky(CTYPE1A="X", CTYPE2A="Y", CDELT1A=2.0, CDELT2A=3.0)
    del implied["CRPIX1"], implied["CRPIX2"]
    sip = sky("TAN-SIP", A_ORDER=2, B_ORDER=2, A_2_0=1e-3, B_1_1=2e-3)
    plate = sky(PLTRAH=10, PLTRAM=0, PLTRAS=0.0, PLTDECSN="+", PLTDECD=20, PLTDECM=0, PLTDECS=0.0)
    plate.update(CNPIX1=500, CNPIX2=900, XPIXELSZ=15.0, YPIXELSZ=15.0, PPO3=1e4, PPO6=1e4, AMDX1=67.0, AMDY1=67.0)
    for header, key in ((implied, " "), (implied, "A"), (sip, " "), (plate, " ")):
        assert_window_stays(convert, fits.HDUList([fits.PrimaryHDU(values, header)]), key=key)

    primary = fits.PrimaryHDU(header=sky(CD1_1=1e-3, CD2_2=1e-3, LONPOLE=90.0, BUNIT="adu", OBSERVER="someone"))
    assert_window_stays(convert, fits.HDUList([primary, fits.ImageHDU(values, sky())]), 1)
    header = fits.getheader(convert.folder / "out.fits")
    assert "BUNIT" not in header and header["OBSERVER"] == "someone"

    wcs, table = WCS(sky()), np.random.default_rng(2).random((2, 5, 6), "f4")
    wcs.cpdis1, wcs.cpdis2 = (DistortionLookupTable(own, (1, 1), (2, 3), (10, 9)) for own in table)
    wcs.det2im1, wcs.det2im2 = (DistortionLookupTable(own, (0, 0), (0, 0), (9, 8)) for own in table / 2)
    hdus = wcs.to_fits(relax=True)
    hdus[0].data = values
    assert_window_stays(convert, hdus)


def elliptical_source(header: Any) -> Any:
    """A point source of 1 Jy, as the header's beam shows it."""
    row, col = np.mgrid[-48:49, -48:49]
    east, north = np.tensordot(WCS(header).pixel_scale_matrix, [col, row], 1)
    sin, cos = np.sin(np.radians(header["BPA"])), np.cos(np.radians(header["BPA"]))
    along, across = (east * sin + north * cos) / header["BMAJ"], (east * cos - north * sin) / header["BMIN"]
    return np.exp(-4 * np.log(2) * (along**2 + across**2))


def check_beams(convert: Converter) -> None:
    source = convert.folder / "in.fits"
    widths = [("--fwhm", "5arcsec", "-n", "1"), ("--sigma", "x=3,y=1", "-n", "2"), ("-n", "30")]
    for turn, options in itertools.product((0.0, 25.0), widths):
        header = sky(BUNIT="JY/BEAM", BMAJ=9 / 3600, BMIN=5 / 3600, BPA=35.0, CROTA2=turn)
        fits.writeto(source, elliptical_source(header).astype("f4"), header, overwrite=True)
        values, after = fits.getdata(convert(source, "fits", *options), header=True)
        same(values, elliptical_source(after), atol=2e-3)
        same(np.load(convert(source, "npy", *options)), values)


def check_writing_over_the_input(convert: Converter) -> None:
    source = convert.folder / "in.fits"
    columns = [fits.Column("n", "I4", array=[1, 2])]
    for number in (0, 2, 3):
        images = [fits.ImageHDU(CUBE[1].astype("u2"), name="SCI"), fits.CompImageHDU(CUBE[2].astype("i2"), name="DQ")]
        hdus = [fits.PrimaryHDU(CUBE[0].astype("i2")), fits.TableHDU.from_columns(columns), *images]
        fits.HDUList(hdus).writeto(source, overwrite=True, checksum=True)
        convert.in_place(source, "--field", str(number))
        with fits.open(source, checksum=True) as after:
            after.verify("exception")
            assert [hdu.name for hdu in after] == ["PRIMARY", "", "SCI", "DQ"]
            assert after[number].header["BITPIX"] == -32 and list(after[1].data["n"]) == [1, 2]
            same([after[i].data for i in (0, 2, 3)], CUBE)
