"""The interactive view, on data from Python.

It runs in a process of its own, since it takes over the terminal and the signals.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from . import _labelled, _labels
from ._arrays import as_array, result_type, with_nan
from ._plan import Options, Plan, Recipe, make_plan, smoothing_of
from ._smooth import cells_of, is_instance

_SMOOTHING = {"sigma": None, "boundary": None, "iterations": 0, "missing": "normalize", "stencil": "gaussian"}
_DECODING = ("valid_range", "valid_min", "valid_max", "scale_factor", "add_offset")
_SCREEN = ("slice", "check", "strategy", "colormap", "range", "stretch", "shade", "graphics", "color", "ascii")


def explore(data: Any, **options: Any) -> dict[str, Any]:
    """Opens `data` in the terminal, to choose a smoothing by eye. `?` lists the keys, and `q` returns.

    Parameters
    ----------
    data
        As for `smooth`. It is copied to a temporary file.
    **options
        Those of `smooth` to start from, and these of the command: slice, check, strategy, colormap, range, stretch,
        shade, graphics, color and ascii.

    Returns
    -------
    The options of what was on the screen, for ``smooth(data, **options)``.

    Raises
    ------
    RuntimeError
        Where there is no terminal, as in a notebook or a batch job.
    """
    for name in options.keys() - {*_SMOOTHING, "device", *_SCREEN}:
        raise TypeError(f"explore() got an unexpected keyword argument {name!r}")
    if not all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        raise RuntimeError("explore needs a terminal, and a notebook or a pipe is none; smooth works without one")
    given: dict[str, Any] = {name: options.get(name, default) for name, default in _SMOOTHING.items()}
    start = Options(radius=None, device=options.get("device", "auto"), **given)
    with tempfile.TemporaryDirectory(prefix="smooth-tui-") as folder:
        file, command = Path(folder, "data.nc"), Path(folder, "command")
        plan, names = _write(file, data, start)
        arguments = [str(file), *_smoothing_flags(plan.recipe), *_screen_flags(options), f"--command-to={command}"]
        if subprocess.run([sys.executable, "-m", "smooth_tui", *arguments], check=False).returncode != 0:
            raise RuntimeError("the interactive view ended with an error")
        if not command.exists():
            # No field was opened.
            return {**given, "device": start.device}
        words = shlex.split(command.read_text("utf-8").partition("\n")[0], posix=os.name == "posix")
    return {**_chosen(words, plan, names), **{name: options[name] for name in ["device"] if name in options}}


def _write(file: Path, data: Any, options: Options) -> tuple[Plan, Sequence[Hashable]]:
    """Writes NetCDF. Returns the first field's plan, and the names of that field's axes."""
    if is_instance(data, "xarray", "Dataset"):
        fields = _labelled.fields_of(data, options, [])
    elif is_instance(data, "xarray", "DataArray"):
        fields = {data.name if data.name not in (None, *data.coords) else _labelled.name_of(data): (data, options)}
    else:
        cells = cells_of(data)
        plan = make_plan(cells.shape, range(cells.ndim), options)
        names = [*(name.replace(" ", "") for name in plan.recipe.names[:-2]), "y", "x"]
        plan = plan._replace(recipe=plan.recipe._replace(names=tuple(names)))
        smoothing_of(plan.recipe)
        dimensions = tuple(zip(names, plan.recipe.shape, strict=True))
        label = _labels.Label(_labelled.FIELD, dimensions, (), result_type(cells.dtype).name, None)
        _write_cells(file, (label,), [(cells.transpose(plan.order), plan)])
        return plan, range(cells.ndim)

    plans = {name: _labelled.plan_of(field, own) for name, (field, own) in fields.items()}
    ordered = {str(name): _labelled.in_order(field, plans[name]) for name, (field, _) in fields.items()}
    coordinates = {name: own for field in ordered.values() for name, own in field.coords.variables.items()}
    labels = _labels.encode({name: _as_smoothed(field.variable) for name, field in ordered.items()}, coordinates, True)
    (first, _), plan = next(iter(fields.values())), next(iter(plans.values()))
    smoothing_of(plan.recipe)
    _write_cells(file, labels, [(field.data, own) for field, own in zip(ordered.values(), plans.values(), strict=True)])
    return plan, first.dims


def _as_smoothed(variable: Any) -> Any:
    """Without the attributes by which a file's reader would change or drop values that `smooth` takes as they are."""
    plain = variable.copy(deep=False)
    plain.attrs = {key: value for key, value in variable.attrs.items() if key not in _DECODING}
    return plain


def _write_cells(file: Path, labels: _labels.Labels, fields: Sequence[tuple[Any, Plan]]) -> None:
    with file.open("wb") as stream:
        stream.write(_labels.netcdf_start(labels))
        for field, plan in fields:
            dtype = result_type(field.dtype).newbyteorder(">")
            for piece in field if field.ndim > 2 else [field]:
                cells = as_array(piece.compute() if hasattr(piece, "compute") else piece)
                with_nan(cells, plan.markers).astype(dtype).tofile(stream)


def _smoothing_flags(recipe: Recipe) -> list[str]:
    def per_axis(values: Sequence[Any], unset: Any) -> str:
        names = [*recipe.names[:-2], "y", "x"]
        kept = [(name, value) for name, value in zip(names, values, strict=True) if value is not None]
        return ",".join(f"{name}={value}" for name, value in kept if value != unset or name in ("x", "y"))

    flags = {
        "sigma": per_axis(recipe.sigma, 0),
        "boundary": per_axis(recipe.boundary, None),
        "iterations": recipe.iterations,
        "missing": recipe.missing,
        "stencil": recipe.stencil,
        "device": recipe.device,
    }
    return [f"--{name}={value}" for name, value in flags.items() if value != ""]


def _screen_flags(options: dict[str, Any]) -> list[str]:
    def flag(name: str, value: Any) -> str:
        text = ",".join(map(str, value)) if isinstance(value, (tuple, list)) else value
        return f"--{name}" if value is True else f"--{name}={text}"

    return [flag(name, value) for name, value in options.items() if name in _SCREEN and value is not False]


def _chosen(words: list[str], plan: Plan, names: Sequence[Hashable]) -> dict[str, Any]:
    """From the `run` command that repeats what was on the screen."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name, default in _SMOOTHING.items():
        parser.add_argument("-n" if name == "iterations" else f"--{name}", dest=name, default=default)
    chosen = vars(parser.parse_known_args(words)[0])
    own = [names[axis] for axis in plan.order]
    called = dict(zip(reversed([*plan.recipe.names[:-2], "y", "x"]), reversed(own), strict=False))

    def per_axis(text: str | None) -> Any:
        if text is not None and "=" in text:
            values = {"y": None, "x": None, **dict(pair.split("=") for pair in text.split(","))}
        else:
            values = {"y": text, "x": text}
        by_name = {called[name]: _number_if_bare(value) for name, value in values.items() if name in called}
        is_plain = len(by_name) == 2 and len(set(by_name.values())) == 1
        # One value would mean an array's last two axes.
        return by_name[own[-1]] if is_plain and sorted(plan.order[-2:]) == [len(own) - 2, len(own) - 1] else by_name

    lists = {name: per_axis(chosen[name]) for name in ("sigma", "boundary")}
    return {**chosen, **lists, "iterations": int(chosen["iterations"])}


def _number_if_bare(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text
