"""NetCDF, against netCDF-C."""

import shutil
from pathlib import Path
from typing import Any, Literal

import netCDF4
import numpy as np
import rasterio

from .common import CUBE, WINDOW, Converter, same

KINDS: list[Literal["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"]]
KINDS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"]


def check_netcdf(convert: Converter, source: Path, name: str) -> None:
    output = convert(source, "nc", "--field", name, "--slice", "all")
    with netCDF4.Dataset(source) as before, netCDF4.Dataset(output) as after:
        old, new = before[name], after[name.split("/")[-1]]
        assert new.dimensions == old.dimensions
        same(new[:], old[:], atol=1e-7 * np.nanmax(np.abs(old[:])))
        for key in {"units", "long_name", "grid_mapping"} & set(old.ncattrs()):
            assert new.getncattr(key) == old.getncattr(key)
        for companion in {*old.dimensions, getattr(old, "grid_mapping", "")} & set(before.variables):
            np.testing.assert_array_equal(after[companion][:], before[companion][:])
            np.testing.assert_equal(after[companion].__dict__, before[companion].__dict__)
        assert " run " in after.history
        assert after.history.startswith(getattr(before, "history", ""))


def check_netcdf_kinds(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for kind in KINDS:
        with netCDF4.Dataset(source, "w", format=kind) as file:
            file.history = "made"
            for name, length, units in (("time", 3, "days"), ("lat", 37, "degrees_north"), ("lon", 45, "degrees_east")):
                file.createDimension(name, None if name == "time" else length)
                file.createVariable(name, "f8", (name,)).units = units
                file[name][:] = np.arange(length) / 2
            file.createVariable("crs", "i4").grid_mapping_name = "latitude_longitude"
            group = file.createGroup("model") if kind == "NETCDF4" else file
            wind = group.createVariable("wind", "i1", ("time", "lat", "lon"), zlib=True, fill_value=-1)
            wind.set_auto_maskandscale(False)
            wind[:] = np.where(CUBE == 50, 255, CUBE + 100).astype("u1").view("i1")
            wind.setncatts({"_Unsigned": "true", "scale_factor": 0.5, "units": "m/s", "grid_mapping": "crs"})
            rain = file.createVariable("rain", "f4", ("time", "lat", "lon"))
            rain[:2] = CUBE[:2]
            rain.valid_range = np.array([5, 90], "f4")
        check_netcdf(convert, source, "model/wind" if kind == "NETCDF4" else "wind")
        check_netcdf(convert, source, "rain")
        with netCDF4.Dataset(convert(source, "nc", "--field", "wind", "--slice", "2", *WINDOW)) as after:
            assert (after["wind"].dimensions, after["lat"][0], len(after["lon"])) == (("time", "lat", "lon"), 1.5, 17)
        with netCDF4.Dataset(convert(source, "nc", "--field", "rain", "--slice", "1", *WINDOW)) as after:
            assert (list(after["time"][:]), after["lat"][0], after["lon"][0]) == ([0.5], 1.5, 2.5)
            same(after["rain"][:], np.ma.masked_outside(CUBE[1:2, 3:23, 5:22], 5, 90))
    with rasterio.open(convert(source, "tif", "--field", "rain", "--slice", "0")) as after:
        assert (after.xy(2, 4), after.crs.is_geographic) == ((2, 1), True)


def fill_with_a_model_run(file: netCDF4.Dataset) -> None:
    file.setncatts({"history": "a step of processing\n" * 4000, "empty": "", "place": "Tromsø", "levels": [1, 2, 3]})
    for name, length in (("time", None), ("lat", 37), ("lon", 45), ("nv", 2), ("letters", 4), ("unused", 7)):
        file.createDimension(name, length)
    for name, centres in (("time", np.arange(3)), ("lat", np.arange(37)), ("lon", np.arange(45))):
        file.createVariable(name, "f8", (name,))[:] = centres
        file[name].actual_range = [0.0, centres[-1]]
    file["time"].bounds = "time_bnds"
    file.createVariable("time_bnds", "f8", ("time", "nv"))[:] = [[0, 1], [1, 2], [2, 3]]
    file.createVariable("label", "S1", ("time", "letters"))[:] = np.frombuffer(b"ab\0\0\xe9 cdefgh", "S1").reshape(3, 4)
    file.createVariable("area", "f4", ("lat", "lon"))[:] = CUBE[0]
    file.createVariable("count", "i4")[...] = 7
    for name in ("heat", "error"):
        variable = file.createVariable(name, "i2", ("time", "lat", "lon"), zlib=True, fill_value=-1)
        variable.setncatts({"scale_factor": 0.5, "actual_range": [1.0, 99.0], "comment": "long " * 20000})
        variable[:] = np.ma.masked_equal(CUBE, 50)
    file["heat"].setncatts({"ancillary_variables": "error", "cell_measures": "area: area", "coordinates": "label gone"})
    if file.data_model == "NETCDF4":
        group = file.createGroup("model/inner")
        group.setncattr_string("names", ["a", "b"])
        group.createDimension("lat", 2)
        group.createVariable("station", str, ("lat",))[:] = np.array(["Å", "b"], object)
        group.createVariable("big", "u8", ("lat", "lon"))[:] = 2**63 + CUBE[0, :2].astype("u8")


def contents(group: Any) -> dict[str, Any]:
    group.set_auto_maskandscale(False)
    return {
        "attributes": group.__dict__,
        "dimensions": {name: (len(own), own.isunlimited()) for name, own in group.dimensions.items()},
        "order": list(group.variables),
        "variables": {
            name: (own.dtype, own.dimensions, own.__dict__, own[...]) for name, own in group.variables.items()
        },
        "groups": {name: contents(inner) for name, inner in group.groups.items()},
    }


def check_writing_over_the_input(convert: Converter) -> None:
    source, original = convert.folder / "in.nc", convert.folder / "original.nc"
    for kind in KINDS:
        with netCDF4.Dataset(source, "w", format=kind) as file:
            fill_with_a_model_run(file)
        shutil.copy(source, original)
        assert convert.run(source, source, "--force", "--field", "heat", "--slice", "1") == 2
        assert source.read_bytes() == original.read_bytes()
        convert.in_place(source, "--field", "heat", "--slice", "all")
        with netCDF4.Dataset(original) as before, netCDF4.Dataset(source, "a") as after:
            same(after["heat"][:], before["heat"][:])
            old, new = contents(before), contents(after)
            assert new["attributes"].pop("history").startswith(old["attributes"].pop("history"))
            del old["variables"]["heat"], new["variables"]["heat"]
            np.testing.assert_equal(new, old)


def check_a_type_that_cannot_be_copied(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    with netCDF4.Dataset(source, "w") as file:
        fill_with_a_model_run(file)
        file.createVariable("cloud", file.createVLType("u1", "layers"), ("lat",))[0] = np.ones(2, "u1")
    before = source.read_bytes()
    assert convert.run(source, source, "--force", "--field", "heat", "--slice", "all") == 2
    assert "cloud" in convert.notices and source.read_bytes() == before


def check_outputs_stand_alone(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for kind in KINDS:
        with netCDF4.Dataset(source, "w", format=kind) as file:
            fill_with_a_model_run(file)
        output = convert(source, "nc", "--field", "heat", "--slice", "2", *WINDOW)
        with netCDF4.Dataset(output, "a") as after:
            assert set(after["heat"].ncattrs()) == {
                "_FillValue",
                "ancillary_variables",
                "cell_measures",
                "comment",
                "coordinates",
            }
            same(after["area"][:], CUBE[0, 3:23, 5:22])
            same(after["error"][0], np.ma.masked_equal(CUBE[2, 3:23, 5:22], 50))
            assert (after["heat"].coordinates, after["heat"].comment) == ("label", "long " * 20000)
            assert after["label"][:].tobytes() == b"efgh"
            assert "actual_range" not in after["lat"].ncattrs()
            assert " run " in after.history.splitlines()[-1]
            after.comment = "amended"
            after.createVariable("more", "f4", ("lat", "lon"))[:] = 1
            after["heat"][2] = 5
        with netCDF4.Dataset(output) as after:
            same(after["heat"][0], np.ma.masked_equal(CUBE[2, 3:23, 5:22], 50))
            assert after["heat"][1].mask.all() and (after["heat"][2] == 5).all()


def fill_with_hybrid_levels(file: netCDF4.Dataset) -> None:
    file.external_variables = "areacella volcello"
    for name, length in (("lev", 3), ("lat", 37), ("lon", 45), ("nv", 2)):
        file.createDimension(name, length)
    variables = {
        "lev": (("lev",), {"formula_terms": "b: b ps: ps", "bounds": "lev_bnds"}),
        "lev_bnds": (("lev", "nv"), {"formula_terms": "b: b_bnds ps: ps"}),
        "b": (("lev",), {}),
        "b_bnds": (("lev", "nv"), {}),
        "ps": (("lat", "lon"), {"quantization": "rounding", "ancillary_variables": "ps_count gone"}),
        "ps_count": (("lat", "lon"), {}),
        "rounding": ((), {}),
        "grooming": ((), {}),
        "area": (("lat", "lon"), {}),
        "spread": (("lev", "lat", "lon"), {"standard_name": "air_temperature standard_error"}),
        "quality": (("lev", "lat", "lon"), {"standard_name": "status_flag"}),
        "ta": (("lev", "lat", "lon"), {"ancillary_variables": "spread quality", "cell_measures": "area: areacella"}),
    }
    for name, (dimensions, attributes) in variables.items():
        variable = file.createVariable(name, "f4", dimensions)
        variable.setncatts(attributes)
        variable[...] = np.resize(CUBE, variable.shape)
    file["ta"].setncatts({"cell_methods": "area: point time: mean", "quantization": "grooming", "quantization_nsd": 3})


def check_a_field_takes_along_what_it_names(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    for kind in KINDS:
        with netCDF4.Dataset(source, "w", format=kind) as file:
            fill_with_hybrid_levels(file)
        output = convert(source, "nc", "--field", "ta", "--slice", "1", "-n", "1", *WINDOW)
        with netCDF4.Dataset(source) as before, netCDF4.Dataset(output) as after:
            assert set(before.variables) - set(after.variables) == {"grooming", "area"}
            same(after["ps_count"][:], CUBE[0, 3:23, 5:22])
            same(after["b_bnds"][:], before["b_bnds"][1:2])
            assert after["lev_bnds"].formula_terms == "b: b_bnds ps: ps"
            assert after["ps"].__dict__ == {"quantization": "rounding", "ancillary_variables": "ps_count"}
            assert after["spread"].__dict__ == {"long_name": "air_temperature standard_error, before smoothing"}
            assert after.external_variables == "areacella"
            assert {name: text for name, text in after["ta"].__dict__.items() if name != "_FillValue"} == {
                "ancillary_variables": "quality",
                "cell_measures": "area: areacella",
                "cell_methods": "time: mean lat: lon: mean (weighted by a smoothing filter)",
            }
        for options, methods in (
            (("-n", "0"), "area: point time: mean"),
            (("-n", "1", "--sigma", "lev=1"), "area: point time: mean lev: mean (weighted by a smoothing filter)"),
        ):
            with netCDF4.Dataset(convert(source, "nc", "--field", "ta", "--slice", "all", *options)) as after:
                assert after["ta"].cell_methods == methods


def check_a_replaced_file_keeps_its_storage(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    cube = np.ma.masked_equal(np.resize(CUBE, (3, 700, 400)), 50)
    storages: list[dict[str, Any]] = [
        {"contiguous": True},
        {"zlib": True, "complevel": 6, "chunksizes": (2, 3, 3)},
        {"zlib": True, "shuffle": False, "chunksizes": (3, 3, 2)},
    ]
    for order in ((0, 1, 2), (1, 2, 0)):
        for storage in storages:
            if "chunksizes" in storage:
                storage = {**storage, "chunksizes": [storage["chunksizes"][axis] * (1, 90, 50)[axis] for axis in order]}
            with netCDF4.Dataset(source, "w") as file:
                for name, length, units in (("time", 3, "s"), ("lat", 700, "degrees_N"), ("lon", 400, "degrees_E")):
                    file.createDimension(name, length)
                    file.createVariable(name, "f8", (name,))[:] = np.arange(length) / 10
                    file[name].units = units
                dimensions = [list(file.dimensions)[axis] for axis in order]
                heat = file.createVariable("heat", "i2", dimensions, fill_value=-1, **storage)
                heat[:] = cube.transpose(order)
                heat.missing_value = np.int16(-2)
                expected = (heat.chunking(), heat.filters(), -1, -2)
            convert.in_place(source, "--slice", "all", "--dtype", "f32")
            with netCDF4.Dataset(source) as file:
                heat = file["heat"]
                assert (heat.chunking(), heat.filters(), heat._FillValue, heat.missing_value) == expected
                assert heat.missing_value.dtype == heat.dtype == "f4"
                same(heat[:], cube.transpose(order))


def check_compression_plugins(convert: Converter) -> None:
    source = convert.folder / "in.nc"
    methods: list[Any] = ["zstd", "bzip2", "blosc_lz4", "szip"]
    for method in methods:
        with netCDF4.Dataset(source, "w") as file:
            if not getattr(file, f"has_{method.split('_')[0]}_filter")():
                print(f"skipped: {method}, which this netCDF4 cannot write")
                continue
            file.createDimension("y", 37)
            file.createDimension("x", 45)
            file.createVariable("heat", "i4", ("y", "x"), compression=method)[:] = CUBE[0]
        if method == "zstd":
            same(np.load(convert(source, "npy")), CUBE[0])
        else:
            message = convert.refusal(source).lower()
            assert method.split("_")[0] in message and "nccopy" in message, message
