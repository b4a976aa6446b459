"""The parts of a report, and the one HTML file that they make."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import sscurve
from sscurve.report.wording import number

_MOST_VERTICES = 1500  # a path with more is smaller as pixels
_MOST_OPEN_ROWS = 24
_POINTS_PER_INCH = 72
_FONTS = ["DejaVu Sans", "Helvetica Neue", "Segoe UI", "Arial"]
_METADATA = ("Date", "Creator", "Format", "Type")
_PATH_STEP = re.compile(rb"\nL (\d+\.\d\d)\d* (\d+\.\d\d)\d* ")  # six decimals of a point are four too many


@dataclass
class Plot:
    """`draw` runs when the page is written, so that one figure at a time is in memory."""

    draw: Callable[[], Figure]
    title: str
    caption: str

    def data_url(self) -> str:
        # Text stays text, set in the reader's own fonts, so a glyph that matplotlib lacks does no harm.
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "sscurve", "font.sans-serif": _FONTS}
        defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
        with matplotlib.rc_context(defaults | settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure: Any = self.draw()
            for ax in figure.axes:
                for artist in (*ax.lines, *ax.collections):
                    artist.set_rasterized(artist.get_rasterized() or _vertices(artist) > _MOST_VERTICES)
            # Left to savefig, the layout would cost a whole drawing that is thrown away.
            FigureCanvasSVG(figure).figure.set_dpi(_POINTS_PER_INCH)
            figure.get_layout_engine().execute(figure)
            figure.set_layout_engine(None)
            figure.savefig(svg := io.BytesIO(), format="svg", dpi=144, metadata=dict.fromkeys(_METADATA))
        shorter = _PATH_STEP.sub(rb"L\1 \2", svg.getvalue())
        return f"data:image/svg+xml;base64,{base64.b64encode(shorter).decode()}"


def _vertices(artist: Any) -> int:
    paths = [artist.get_path()] if isinstance(artist, Line2D) else artist.get_paths()
    return sum(map(len, paths))


@dataclass
class Table:
    """`formats` writes the numbers of the columns that it names. A long table starts folded.

    A cell that is a pair is a value with a note beneath it.
    """

    frame: pd.DataFrame
    title: str
    caption: str = ""
    formats: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    default: Callable[[float], str] = number
    fold: bool | None = None

    @property
    def folded(self) -> bool:
        return len(self.frame) > _MOST_OPEN_ROWS if self.fold is None else self.fold

    @property
    def header(self) -> list[str]:
        return [str(self.frame.index.name or ""), *map(str, self.frame.columns)]

    @property
    def textual(self) -> list[bool]:
        return [pd.api.types.infer_dtype(column) == "string" for _, column in self.frame.items()]

    @property
    def rows(self) -> list[tuple[str, list[Any]]]:
        return [
            (str(label), [self._write(name, cell) for name, cell in zip(self.frame, cells, strict=True)])
            for label, *cells in self.frame.itertuples(name=None)
        ]

    def _write(self, column: str, cell: Any) -> Any:
        if isinstance(cell, tuple):
            return cell
        if pd.isna(cell):
            return ""
        if column in self.formats:
            return self.formats[column](cell)
        return (
            self.default(cell) if isinstance(cell, float) else f"{cell:,}" if type(cell) is int else str(cell)
        )


@dataclass
class Section:
    title: str
    blocks: list[Plot | Table | str]


@dataclass
class Page:
    """The headline is the answer; `cautions` say why it might not be trusted."""

    kind: str
    headline: str
    sample: str
    findings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)

    def add(self, title: str, *blocks: Plot | Table | str) -> None:
        self.sections.append(Section(title, list(blocks)))

    def html(self, source: str | None) -> str:
        return _template().render(page=self, source=source, version=sscurve.__version__)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sscurve.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
