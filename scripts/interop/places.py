"""GDAL puts an output where it put the input."""

import itertools
import shutil
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.warp import transform as reproject
from rasterio.windows import Window

from .common import CUBE, UTM, WINDOW, Converter, same, write_geotiff

CODES = [32633, 2285, 2263, 3035, 3413, 3031, 3857, 5070, 27700, 2056, 28992, 6933, 26711, 2193, 2314, 4326, 4267]
DEFINITIONS = [
    "+proj=tmerc +lat_0=20 +lon_0=9 +k=0.9995 +x_0=1000 +y_0=2000 +ellps=intl +towgs84=-87,-98,-121 +units=us-ft",
    "+proj=lcc +lat_1=30 +lat_2=55 +lat_0=40 +lon_0=-95 +R=6370000",
    "+proj=lcc +lat_1=46 +lat_0=46 +lon_0=2 +k_0=0.9998 +x_0=600000 +datum=WGS84",
    "+proj=aea +lat_1=29.5 +lat_2=45.5 +lat_0=23 +lon_0=-97 +datum=NAD27 +units=km",
    "+proj=stere +lat_0=-90 +lat_ts=-70 +lon_0=10 +a=6378273 +b=6356889.449",
    "+proj=stere +lat_0=90 +k=0.99 +lon_0=-40 +datum=WGS84",
    "+proj=stere +lat_0=50 +lon_0=5 +k=0.99 +datum=WGS84",
    "+proj=merc +lat_ts=20 +lon_0=100 +datum=WGS84",
    "+proj=omerc +lat_0=4 +lonc=115 +alpha=53 +gamma=52 +k=0.9998 +x_0=5000 +datum=WGS84",
    "+proj=eqc +lat_ts=30 +lon_0=10 +datum=WGS84",
    "+proj=longlat +ellps=bessel +towgs84=598,73,418 +pm=2.5",
    *(f"+proj={name} +lat_0=40 +lon_0=15 +datum=WGS84" for name in ("laea", "aeqd", "ortho", "cass", "poly", "gnom")),
    *(f"+proj={name} +lon_0=15 +datum=WGS84" for name in ("sinu", "robin", "moll", "cea")),
]
MAPPINGS: list[dict[str, Any]] = [
    {"grid_mapping_name": "lambert_conformal_conic", "standard_parallel": [30.0, 55.0], "earth_radius": 6371229.0}
    | {"longitude_of_central_meridian": -95.0, "latitude_of_projection_origin": 40.0, "false_easting": 1000.0},
    {"grid_mapping_name": "lambert_conformal_conic", "standard_parallel": 25.0}
    | {"longitude_of_central_meridian": 265.0, "latitude_of_projection_origin": 25.0},
    {"grid_mapping_name": "polar_stereographic", "straight_vertical_longitude_from_pole": -45.0}
    | {"standard_parallel": 70.0, "latitude_of_projection_origin": 90.0},
    {"grid_mapping_name": "transverse_mercator", "scale_factor_at_central_meridian": 0.9996}
    | {"longitude_of_central_meridian": -2.0, "latitude_of_projection_origin": 49.0}
    | {"semi_major_axis": 6377563.396, "inverse_flattening": 299.3249646, "false_northing": -100000.0},
    {"grid_mapping_name": "lambert_azimuthal_equal_area"}
    | {"longitude_of_projection_origin": 10.0, "latitude_of_projection_origin": 52.0},
    {"grid_mapping_name": "albers_conical_equal_area", "standard_parallel": [29.5, 45.5]}
    | {"longitude_of_central_meridian": -96.0, "latitude_of_projection_origin": 23.0},
    {"grid_mapping_name": "mercator", "longitude_of_projection_origin": 100.0, "standard_parallel": 20.0},
    {"grid_mapping_name": "rotated_latitude_longitude", "earth_radius": 6371229.0}
    | {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0},
]


def on_earth(path: Path) -> Any:
    """The longitudes and latitudes of two cells."""
    with rasterio.open(path) as file:
        assert file.crs, f"{path.name} has no coordinate system"
        return np.array(reproject(file.crs, "EPSG:4326", *file.xy([0, 36], [0, 44])))


def assert_same_place(source: Path, output: Path, what: object) -> None:
    np.testing.assert_allclose(on_earth(output), on_earth(source), rtol=0, atol=1e-7, err_msg=f"{output.name} {what}")


def check_systems(convert: Converter) -> None:
    """From TIFF to each other format, and from that to each again."""
    for system in [*map(CRS.from_epsg, CODES), *map(CRS.from_proj4, DEFINITIONS)]:
        transform = Affine(0.1, 0, -100, 0, -0.1, 40) if system.is_geographic else Affine(30, 0, 900, 0, -30, 2000)
        source = write_geotiff(convert.folder / "in.tif", CUBE[:1].astype("f4"), crs=system, transform=transform)
        for first in ("nc", "asc"):
            middle = convert.folder / f"middle.{first}"
            assert convert.run(source, middle) == 0 and not convert.notices, (system, convert.notices)
            assert_same_place(source, middle, system)
            for second in {"tif", "nc", "asc"} - {first}:
                assert_same_place(source, convert(middle, second), (first, system))


def check_a_system_that_is_lost(convert: Converter) -> None:
    """A .prj file cannot hold a projection that only the second version of well-known text knows."""
    source = write_geotiff(convert.folder / "in.tif", CUBE[:1].astype("f4"), crs="+proj=eqearth +lon_0=15 +datum=WGS84")
    for extension in ("tif", "nc"):
        assert_same_place(source, convert(source, extension), extension)
    convert(source, "asc")
    assert "not the coordinate system" in convert.notices


def check_dialects(convert: Converter) -> None:
    source = convert.folder / "in.asc"
    header = "ncols 45\nnrows 37\nxllcorner 10\nyllcorner 20\ncellsize 0.25"
    np.savetxt(source, CUBE[0], "%d", header=header, comments="")
    for code, version in itertools.product([*CODES, "26915+6360"], ("WKT1_ESRI", "WKT1_GDAL", "WKT2_2019")):
        system = CRS.from_user_input(f"EPSG:{code}")
        source.with_suffix(".prj").write_text(system.to_wkt(version=version))
        expected = reproject(system, "EPSG:4326", [10.125, 21.125], [29.125, 20.125])
        for extension in ("tif", "nc"):
            found = on_earth(convert(source, extension))
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-7, err_msg=f"{code} {version} {extension}")


def check_definitions_in_every_dialect(convert: Converter) -> None:
    """ESRI leaves out parameters that others spell out, such as the angle of an oblique Mercator's grid."""
    source = convert.folder / "in.asc"
    np.savetxt(source, CUBE[0], "%d", header="ncols 45\nnrows 37\nxllcorner 10\nyllcorner 20\ncellsize 1", comments="")
    oblique = [f"+proj=omerc +lat_0=4 +lonc=115 +alpha=53 +datum=WGS84 {origin}" for origin in ("", "+no_uoff")]
    for definition, version in itertools.product([*DEFINITIONS, *oblique], ("WKT1_ESRI", "WKT1_GDAL")):
        source.with_suffix(".prj").write_text(CRS.from_proj4(definition).to_wkt(version=version))
        for extension in ("tif", "nc"):
            assert_same_place(source, convert(source, extension), (definition, version))


def check_grid_mappings(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for mapping, (unit, step) in itertools.product(MAPPINGS, (("m", 2000), ("km", 2))):
        is_rotated = "grid_north_pole_latitude" in mapping
        with netCDF4.Dataset(source, "w") as file:
            for axis, angle, centres in (("y", "latitude", -np.arange(37)), ("x", "longitude", np.arange(45))):
                name = f"r{angle[:3]}" if is_rotated else axis
                file.createDimension(name, len(centres))
                coordinate = file.createVariable(name, "f8", (name,))
                coordinate.standard_name = f"grid_{angle}" if is_rotated else f"projection_{axis}_coordinate"
                coordinate.units = "degrees" if is_rotated else unit
                coordinate.axis = axis.upper()
                coordinate[:] = centres * (0.5 if is_rotated else step)
            file.createVariable("crs", "i4").setncatts(mapping)
            file.createVariable("heat", "f4", tuple(file.dimensions)).grid_mapping = "crs"
            file["heat"][:] = CUBE[0]
        # GDAL takes a false origin in metres, whatever the unit of the coordinates is.
        for_gdal = shutil.copyfile(source, convert.folder / "for-gdal.nc")
        with netCDF4.Dataset(source, "a") as file:
            file["crs"].setncatts({key: value * step / 2000 for key, value in mapping.items() if "false_" in key})
        middle = convert(source, "tif").rename(convert.folder / "middle.tif")
        assert_same_place(for_gdal, middle, (mapping, unit))
        assert_same_place(for_gdal, convert(middle, "nc"), (mapping, unit))
        if not is_rotated:
            assert_same_place(for_gdal, convert(source, "asc"), (mapping, unit))


def check_cf_parameters_alone(convert: Converter) -> None:
    """For readers that do not look at well-known text."""
    for code in (32633, 3035, 3413, 3031, 5070, 6933, 2154, 3395):
        source = write_geotiff(convert.folder / "in.tif", CUBE[:1].astype("f4"), crs=f"EPSG:{code}")
        output = convert(source, "nc")
        with netCDF4.Dataset(output, "a") as file:
            file["crs"].delncattr("crs_wkt")
            file["crs"].delncattr("spatial_ref")
        assert_same_place(source, output, code)


def check_places(convert: Converter) -> None:
    for transform, meaning in itertools.product((UTM * Affine.rotation(20), UTM), ("Point", "Area")):
        source = write_geotiff(convert.folder / "in.tif", CUBE[:1].astype("i2"), transform=transform, nodata=7)
        with rasterio.open(source, "r+") as file:
            file.update_tags(AREA_OR_POINT=meaning)
        for extension in ("tif", "asc") if transform == UTM else ("tif",):
            with rasterio.open(source) as before, rasterio.open(convert(source, extension, *WINDOW)) as after:
                assert after.transform.almost_equals(before.window_transform(Window(5, 3, 17, 20))), extension
                same(after.read(masked=True), before.read(masked=True)[:, 3:23, 5:22])
    grid = convert(source, "asc").rename(convert.folder / "in.asc")
    grid.with_suffix(".prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt())
    for extension in ("tif", "asc"):
        with rasterio.open(convert(grid, extension)) as after:
            assert (after.transform, after.crs.to_epsg(), after.nodata) == (UTM, 32633, 7), extension
    with netCDF4.Dataset(convert(source, "nc")) as after:
        same(after["x"][:], 500_015 + 30 * np.arange(45))
        same(after["field"][:], np.ma.masked_equal(CUBE[0], 7))


def check_units(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for (unit, metres), epsg in itertools.product((("km", 1000), ("ft", 0.3048), ("mm", 0.001)), (None, 32633)):
        with netCDF4.Dataset(source, "w") as file:
            for name, length, step in (("y", 37, -2), ("x", 45, 2)):
                file.createDimension(name, length)
                file.createVariable(name, "f8", (name,)).units = unit
                file[name][:] = step * np.arange(length)
            file.createVariable("heat", "f4", ("y", "x"))[:] = CUBE[0]
            if epsg:
                file.createVariable("crs", "i4").crs_wkt = rasterio.CRS.from_epsg(epsg).to_wkt()
                file["heat"].grid_mapping = "crs"
        for extension in ("tif", "asc"):
            with rasterio.open(convert(source, extension)) as after:
                same(after.res[0] * after.crs.units_factor[1], 2 * metres)
                assert not epsg or after.crs.to_epsg() == epsg, (unit, extension)
