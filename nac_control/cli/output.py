"""Progress on standard error, and figures on standard output."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nac_control.errors import InputError

_PLAIN_LINE_SECONDS = 2.0


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float, str], None]]:
    """Yields `update(completed, note)`: a bar in a terminal, and a plain line now and then elsewhere."""
    if not sys.stderr.isatty():
        yield _plain_lines(title)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    notes = TextColumn("{task.description}", markup=False)
    columns = TextColumn(title), BarColumn(), TimeElapsedColumn(), notes
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total)
        yield lambda completed, note: bar.update(task, completed=completed, description=note)


def _plain_lines(title: str) -> Callable[[float, str], None]:
    last_line = -math.inf

    def update(completed: float, note: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > _PLAIN_LINE_SECONDS:
            last_line = time.monotonic()
            print(f"{title}: {note}", file=sys.stderr, flush=True)

    return update


def output_file(name: str) -> Path:
    """Where to write an export or a report, with its folder made. A slip must not cost a run its data."""
    path = Path(name).expanduser()
    if path.is_dir():
        raise InputError(f"out: {path} is a folder; name a file")
    if path.suffix in (".npz", ".csv", ".yaml", ".mcap", ".db3"):
        raise InputError(f"out: {path} is named like a run's own data; choose another ending")
    output_folder(path.parent)
    return path


def output_folder(name: str | Path) -> Path:
    path = Path(name).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"out: cannot make {path}: {error.strerror}") from error
    return path


def show(figures: Mapping[str, Any], as_json: bool) -> None:
    """Print figures as JSON, or as indented lines without the long lists."""
    if as_json:
        print(json.dumps(_strict(figures), indent=2))
    else:
        print("\n".join(_lines(figures, "")))


def show_with_warnings(figures: Mapping[str, Any], warnings: list[str], as_json: bool) -> None:
    plain = {name: value for name, value in figures.items() if name != "warnings"}
    show(plain | {"warnings": warnings} if as_json else plain, as_json)
    for warning in warnings:
        print(f"nac: warning: {warning}", file=sys.stderr)


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _lines(figures: Mapping[str, Any], indent: str) -> Iterator[str]:
    for name, value in figures.items():
        if isinstance(value, Mapping):
            yield f"{indent}{name}:"
            yield from _lines(value, indent + "  ")
        elif not isinstance(value, list | tuple):
            yield f"{indent}{name}: {_text(value)}"
        elif len(value) <= 12 or isinstance(value[0], str):
            yield f"{indent}{name}: {', '.join(map(_text, value))}"


def _text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "none" if value is None else str(value)
