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
from ._arrays import Overlays, as_array, cells_of, is_instance, overlays_of, result_type, weights_in_order, with_nan
from ._plan import PER_AXIS, Call, Given, Options, Plan, make_plan, smoothing_of

_DEFAULTS = {"sigma": None, "boundary": None, "missing": "normalize", "stencil": "gaussian"}
# The screen says nothing of these, unless a strategy is needed to repeat what it showed.
_PASSED_ON = ("mask", "weights", "nodata", "strategy", "device")
_DECODING = ("valid_range", "valid_min", "valid_max", "scale_factor", "add_offset")
_COUNTS = ("iterations", "inpaint", "coarsen")
_WEIGHTS = "cell_weights"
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
        if plan.call.is_weighted:
            arguments.append(f"--weights-field={_WEIGHTS}")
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
        _write_cells(file, (label,), [(cells, plan, overlays_of(options, cells.shape))])
        return plan, range(cells.ndim)

    plans = {name: _labelled.plan_of(field, own) for name, (field, own) in fields.items()}
    ordered = {str(name): _labelled.in_order(field, plans[name]) for name, (field, _) in fields.items()}
    coordinates = {name: own for field in ordered.values() for name, own in field.coords.variables.items()}
    labels = _labels.encode({name: _as_smoothed(field.variable) for name, field in ordered.items()}, coordinates, True)
    (first, _), plan = next(iter(fields.values())), next(iter(plans.values()))
    smoothing_of(plan.call)
    cells = [(field.data, plans[name], _labelled.overlays_of(field, own, [])) for name, (field, own) in fields.items()]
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


def _write_cells(file: Path, labels: _labels.Labels, fields: Sequence[tuple[Any, Plan, Overlays]]) -> None:
    """Each of `fields` is cells, their plan and what lies on them."""
    _, plan, overlays = fields[0]
    weights = np.empty(0)
    if overlays.weights is not None:
        weights, dimensions = weights_in_order(overlays.weights, plan), plan.call.dimensions
        leading = [own for own, length in zip(dimensions[:-2], weights.shape, strict=False) if length > 1]
        weights = np.broadcast_to(weights, (*weights.shape[:-2], dimensions[-2][1], dimensions[-1][1]))
        stored = tuple(own for own in (*leading, *dimensions[-2:]) if own[0])
        labels = (*labels, _labels.Label(_WEIGHTS, stored, (), "float32", None))
    with file.open("wb") as stream:
        stream.write(_labels.netcdf_start(labels))
        for field, plan, overlays in fields:
            dtype = result_type(field.dtype).newbyteorder(">")
            low, high = np.array(smoothing_of(plan.call).valid_range)
            given = (np.ma.filled(as_array(own), 0) for own in (overlays.mask, overlays.sea) if own is not None)
            arrays = [
                own.transpose(plan.order) for own in (field, *(np.broadcast_to(own, field.shape) for own in given))
            ]
            for piece, *masks in zip(*arrays, strict=True) if field.ndim > 2 else [arrays]:
                cells = as_array(piece.compute() if hasattr(piece, "compute") else piece)
                values = with_nan(cells, plan.markers, *masks).astype(dtype)
                np.where((values < low) | (values > high), dtype.type("nan"), values).astype(dtype).tofile(stream)
        weights.astype(">f4").tofile(stream)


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
        def value(text: str) -> Any:
            return int(text) if option in _COUNTS and text.isdigit() else _number_if_bare(text)

        if not isinstance(given, str):
            return {called[name]: value(text) for name, text in given if name in called}
        if option in PER_AXIS and option != "boundary" and not is_map_last:
            return dict.fromkeys(own[-2:], value(given))
        return value(given)

    return {option: keyword(option, given) for option, given in entries}


def _number_if_bare(text: str) -> float | str | None:
    try:
        return None if text == "default" else float(text)
    except ValueError:
        return text
