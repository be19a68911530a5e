"""The interactive view, on data from Python.

It runs in a process of its own, since it takes over the terminal and the signals.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _core, _dataset, _labelled, _labels
from ._arrays import as_array, as_mask, cells_of, is_instance, result_type, with_nan
from ._plan import PER_AXIS, Call, Given, Options, Plan, make_plan, smoothing_of

_DEFAULTS = {"sigma": None, "boundary": None, "missing": "normalize", "stencil": "gaussian"}
# The screen says nothing of these, unless a strategy is needed to repeat what it showed.
_PASSED_ON = ("mask", "nodata", "strategy", "device")
_DECODING = ("valid_range", "valid_min", "valid_max", "scale_factor", "add_offset")
_SCREEN = ("slice", "check", "colormap", "range", "stretch", "shade", "graphics", "color", "ascii")


def explore(data: Any, **options: Any) -> dict[str, Any]:
    """Opens `data` in the terminal, to choose a smoothing by eye. `?` lists the keys, and `q` returns.

    Parameters
    ----------
    data
        As for `smooth`. It is copied to a temporary file.
    **options
        Those of `smooth` to start from, and these of the command: slice, check, colormap, range, stretch, shade,
        graphics, color and ascii.

    Returns
    -------
    The options of what was on the screen, for ``smooth(data, **options)``.

    Raises
    ------
    RuntimeError
        Where there is no terminal, as in a notebook or a batch job.
    """
    for name in options.keys() - {*_core.OPTIONS, *_PASSED_ON, *_SCREEN}:
        raise TypeError(f"explore() got an unexpected keyword argument {name!r}")
    if not all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        raise RuntimeError("explore needs a terminal, and a notebook or a pipe is none; smooth works without one")
    start = {name: value for name, value in options.items() if name not in _SCREEN}
    with tempfile.TemporaryDirectory(prefix="smooth-tui-") as folder:
        file, request = Path(folder, "data.nc"), Path(folder, "request.json")
        plan, names = _write(file, data, start)
        arguments = [str(file), *_smoothing_flags(plan.call), *_screen_flags(options), f"--request-to={request}"]
        if is_instance(data, "xarray", "DataArray") and data.ndim == 1:
            # A file's series are read only when they are named.
            arguments.append(f"--field={_stored_name(data)}")
        if subprocess.run([sys.executable, "-m", "smooth_tui", *arguments], check=False).returncode != 0:
            raise RuntimeError("the interactive view ended with an error")
        if not request.exists():
            # No field was opened.
            return {**_DEFAULTS, "iterations": 0, **start}
        chosen = _chosen(json.loads(request.read_bytes()), plan, names)
    return {**_DEFAULTS, **{name: start[name] for name in _PASSED_ON if name in start}, **chosen}


def _write(file: Path, data: Any, options: Options) -> tuple[Plan, Sequence[Hashable]]:
    """Writes NetCDF. Returns the first field's plan, and the names of that field's axes."""
    if is_instance(data, "xarray", "Dataset"):
        fields = _dataset.fields_of(data, options, [])
    elif is_instance(data, "xarray", "DataArray"):
        fields = {_stored_name(data): (data, options)}
    else:
        cells = cells_of(data)
        plan = make_plan(cells.shape, range(cells.ndim), options)
        smoothing_of(plan.call)
        dimensions = plan.call.dimensions[-cells.ndim :]
        label = _labels.Label(_labelled.FIELD, dimensions, (), result_type(cells.dtype).name, None)
        _write_cells(file, (label,), [(cells, plan, as_mask(options.get("mask"), cells.shape))])
        return plan, range(cells.ndim)

    plans = {name: _labelled.plan_of(field, own) for name, (field, own) in fields.items()}
    ordered = {str(name): _labelled.in_order(field, plans[name]) for name, (field, _) in fields.items()}
    coordinates = {name: own for field in ordered.values() for name, own in field.coords.variables.items()}
    labels = _labels.encode({name: _as_smoothed(field.variable) for name, field in ordered.items()}, coordinates, True)
    (first, _), plan = next(iter(fields.values())), next(iter(plans.values()))
    smoothing_of(plan.call)
    cells = [(field.data, plans[name], _labelled.mask_of(field, own, [])) for name, (field, own) in fields.items()]
    _write_cells(file, labels, cells)
    return plan, first.dims


def _stored_name(array: Any) -> Hashable:
    name: Hashable = array.name if array.name not in (None, *array.coords) else _labelled.name_of(array)
    return name


def _as_smoothed(variable: Any) -> Any:
    """As it is written: in floats, with NaN in the cells that are not valid."""
    plain = variable.copy(deep=False)
    plain.attrs = {key: value for key, value in variable.attrs.items() if key not in _DECODING}
    plain.encoding = {key: value for key, value in variable.encoding.items() if key not in _labels.STORAGE}
    plain.encoding["dtype"] = result_type(variable.dtype)
    return plain


def _write_cells(file: Path, labels: _labels.Labels, fields: Sequence[tuple[Any, Plan, Any]]) -> None:
    """Each of `fields` is cells, their plan and their mask."""
    with file.open("wb") as stream:
        stream.write(_labels.netcdf_start(labels))
        for field, plan, mask in fields:
            dtype = result_type(field.dtype).newbyteorder(">")
            low, high = np.array(smoothing_of(plan.call).valid_range)
            masks = np.broadcast_to(np.ma.filled(as_array(True if mask is None else mask), 0), field.shape)
            arrays = [array.transpose(plan.order) for array in (field, masks)]
            for piece, own_mask in zip(*arrays, strict=True) if field.ndim > 2 else [arrays]:
                cells = as_array(piece.compute() if hasattr(piece, "compute") else piece)
                values = with_nan(cells, plan.markers, own_mask).astype(dtype)
                np.where((values < low) | (values > high), dtype.type("nan"), values).astype(dtype).tofile(stream)


def _smoothing_flags(call: Call) -> list[str]:
    def text(value: Given) -> str:
        return value if isinstance(value, str) else ",".join(f"{name}={own}" for name, own in value)

    flags = [f"--{name}={text(value)}" for name, value in call.options if value]
    return flags if call.markers == "guessed" else [*flags, "--nodata=none"]


def _screen_flags(options: dict[str, Any]) -> list[str]:
    def flag(name: str, value: Any) -> str:
        text = ",".join(map(str, value)) if isinstance(value, (tuple, list)) else value
        return f"--{name}" if value is True else f"--{name}={text}"

    return [flag(name, value) for name, value in options.items() if name in _SCREEN and value is not False]


def _chosen(entries: list[list[Any]], plan: Plan, names: Sequence[Hashable]) -> dict[str, Any]:
    """The keywords for a request that the screen has written."""
    own = [names[axis] for axis in plan.order]
    stored = [name for name, _ in plan.call.dimensions][-len(own) :]
    called = {**dict(zip("xy", reversed(own), strict=False)), **dict(zip(stored, own, strict=True))}
    # One value would mean an array's last two axes.
    is_map_last = sorted(plan.order[-2:]) == list(range(len(own)))[-2:]

    def keyword(option: str, given: Any) -> Any:
        if not isinstance(given, str):
            return {called[name]: _number_if_bare(value) for name, value in given if name in called}
        if option in PER_AXIS and option != "boundary" and not is_map_last:
            return dict.fromkeys(own[-2:], _number_if_bare(given))
        return int(given) if option == "iterations" else _number_if_bare(given)

    return {option: keyword(option, given) for option, given in entries}


def _number_if_bare(text: str) -> float | str | None:
    try:
        return None if text == "default" else float(text)
    except ValueError:
        return text
