"""One look for every chart, and charts as SVG to go inside the page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

INK, MUTED, RULE, ALARM = "#1c2430", "#667085", "#e4e7ec", "#d1392b"
COLOURS = ("#2563c9", "#e08a00", "#0f9670", "#b4479b", "#4fb0dd", "#7a5c3e", "#6a51c7", "#8c9a1d")
_STYLE: Any = {
    **dict.fromkeys(["axes.edgecolor", "grid.color"], RULE),
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], MUTED),
    **dict.fromkeys(["axes.spines.right", "axes.spines.top", "legend.frameon", "text.usetex"], False),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 0),
    "axes.formatter.limits": (-3, 5),
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "nac",
    "text.color": INK,
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in its own fonts
        yield


def new_axes(x_name: str, y_name: str, width: float = 4.0, height: float = 2.9) -> Any:
    # Fixed margins line the charts up, and take half the time of fitted ones.
    left, right, bottom, top = 0.7 / width, 0.15 / width, 0.42 / height, 0.25 / height
    axes = Figure((width, height)).add_axes((left, bottom, 1 - left - right, 1 - bottom - top))
    # A dollar sign in a user's name would start a formula.
    axes.set_xlabel(x_name.replace("$", r"\$"))
    axes.set_ylabel(y_name.replace("$", r"\$"))
    return axes


def svg(axes: Any) -> Markup:
    """Matplotlib escapes the text in it."""
    buffer = io.StringIO()
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(buffer, format="svg", metadata=blank, transparent=True)
    text = buffer.getvalue()
    return Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", text[text.index("<svg") :], count=2))
