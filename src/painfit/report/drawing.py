"""What figures share. Margins are fixed, in inches, since layout engines take longer than the drawing."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from painfit.report.style import COLOURS, GREY, PALE, STYLE

WIDTH = 9.6
LETTER = 0.072  # a generous width for one character of a tick label
LEGEND_ROW = 0.24


def as_svg(draw: Callable[[], Figure]) -> bytes:
    """The figure, drawn in the shared style."""
    svg = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the browser's fonts draw the scripts that Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        narrow = all(axes.get_position().x1 < 0.8 for axes in figure.axes)  # cropping is slow, so only these
        crop = "tight" if narrow else None
        figure.savefig(svg, format="svg", bbox_inches=crop, metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def label(text: object, most: int = 24) -> str:
    """A user's text, short enough for a figure and without characters that SVG forbids."""
    clean = "".join(character if character.isprintable() else " " for character in str(text))
    return clean if len(clean) <= most else f"{clean[: most // 2]}…{clean[-(most - most // 2 - 1) :]}"


def room_for(labels: Iterable[object], most: int = 24) -> float:
    """The left margin that these tick labels need."""
    return 0.3 + LETTER * max(len(label(text, most)) for text in labels)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def mark(color: str, marker: str = "o", line: str = "", **style: Any) -> Line2D:
    """A symbol for a legend."""
    style = {"linestyle": line, "markersize": 5, **style}
    return Line2D([], [], color=color, marker=marker, **style)


def colour_key(names: Sequence[object]) -> dict[str, Artist]:
    """A legend of `colour(i)` for each name. One name needs none."""
    return {str(name): mark(colour(i)) for i, name in enumerate(names)} if len(names) > 1 else {}


def panels(
    count: int = 1,
    columns: int = 4,
    height: float = 1.9,
    *,
    left: float = 0.7,
    gap: float = 0.65,
    below: float = 0.55,
    top: float = 0.3,
    widest: float = WIDTH,
    key: Mapping[str, Artist] | None = None,
) -> tuple[Figure, list[Axes]]:
    """`count` panels in even rows, each `height` tall with `below` under it, and a legend on top."""
    rows = -(-count // columns)
    columns = -(-count // rows)
    width = min(widest, (WIDTH - left - 0.2 - gap * (columns - 1)) / columns)
    names = [label(name, 44) for name in key or {}]
    across = max(1, int(WIDTH // (0.6 + LETTER * max(map(len, names), default=0))))
    total = rows * (top + height + below) + LEGEND_ROW * -(-len(names) // across) + 0.05
    figure = Figure(figsize=(WIDTH, total))
    made = []
    for index in range(count):
        row, column = divmod(index, columns)
        x, y = left + column * (width + gap), below + (rows - 1 - row) * (top + height + below)
        axes = figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        made.append(axes)
    if key:
        legend = figure.legend(
            list(key.values()),
            ["-"] * len(key),
            loc="upper left",
            bbox_to_anchor=(min(left, 0.7) / WIDTH, 1),
            ncols=across,
            borderaxespad=0.2,
            borderpad=0,
            handletextpad=0.4,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)  # set afterwards, as a legend skips labels that start with an underscore
    return figure, made


def log_scale(axes: Axes, which: str = "y") -> None:
    """Call after plotting. Ticks are plain numbers, since the report's style turns mathematical text off."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.yaxis if which == "y" else axes.xaxis
    low, high = axis.get_view_interval()
    steps = (1.0,) if high > 300 * low else (1.0, 3.0)
    axis.set_major_locator(LogLocator(subs=steps, numticks=6) if high > 10 * low else MaxNLocator(4))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 100 else f"{value:g}")
    )
    axis.set_minor_locator(NullLocator())


def segments(axes: Axes, x: Sequence[ArrayLike], y: Sequence[ArrayLike], **style: Any) -> None:
    """Many lines as one path, which is quick to draw. `x` and `y` hold an array for each point of a line."""
    points = np.broadcast_arrays(*(np.asarray(values, dtype=float) for values in (*x, np.nan, *y, np.nan)))
    axes.plot(*(np.moveaxis(half, 0, -1).ravel() for half in np.split(np.array(points), 2)), **style)


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, color: str, size: float = 3, **style: Any) -> None:
    style = {"marker": "o", "markeredgewidth": 0, **style}
    axes.plot(x, y, linestyle="", color=color, markersize=size, **style)


def intervals(
    axes: Axes, rows: ArrayLike, centre: ArrayLike, low: ArrayLike, high: ArrayLike, color: str
) -> None:
    """A dot and a horizontal line in each row of a forest plot."""
    segments(axes, [low, high], [rows, rows], color=color, linewidth=1.5, solid_capstyle="butt")
    dots(axes, centre, rows, color, 5.5)


def name_rows(axes: Axes, names: Sequence[object], show: bool = True, most: int = 24) -> None:
    """Rows 0, 1, 2 ... from the top."""
    labels = [label(name, most) for name in names if show]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def name_columns(axes: Axes, names: Sequence[object]) -> None:
    """Columns 0, 1, 2 ..., their names cut to the room that each has."""
    room = axes.get_position().width * WIDTH / len(names)
    axes.set_xticks(range(len(names)), [label(name, max(4, int(room / LETTER))) for name in names])
    axes.set_xlim(-0.5, len(names) - 0.5)


def dodge(index: int, count: int) -> float:
    """The offset of one of several series that share a row or column."""
    return (index - (count - 1) / 2) * 0.7 / count


def diagonal(axes: Axes, low: float, high: float) -> None:
    """Equal axes, with the line on which x and y agree."""
    margin = 0.03 * (high - low) or 0.5
    axes.plot([low, high], [low, high], color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin))


def density(values: ArrayLike, grid: np.ndarray) -> np.ndarray:
    """A Gaussian kernel estimate with Scott's bandwidth."""
    points = np.asarray(values, dtype=float)
    width = max(points.std() * len(points) ** -0.2, np.ptp(grid) / 60, 1e-9)
    return np.exp(-0.5 * ((grid[:, None] - points) / width) ** 2).mean(axis=1) / (width * np.sqrt(2 * np.pi))


class Tiles:
    """A small panel for each name. All are drawn in one set of axes, which is many times faster."""

    def __init__(
        self,
        names: Sequence[object],
        columns: int,
        height: float,
        x_range: tuple[float, float],
        y_range: tuple[float, float],
        key: Mapping[str, Artist] | None = None,
    ) -> None:
        rows = -(-len(names) // columns)
        self.columns, self.x_range, self.y_range = columns, x_range, y_range
        self._width, self._height = 0.92, 1 - 0.22 / height
        self.figure, (self.axes,) = panels(1, 1, rows * height, below=0.5, top=0.05, key=key)
        axes, index = self.axes, np.arange(len(names))
        axes.set(xlim=(-0.02, columns), ylim=(1 - rows - 0.04, 1))
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=7)
        (left, bottom), (right, top) = (
            self.place(index, x, y) for x, y in zip(x_range, y_range, strict=True)
        )
        segments(axes, [left, left, right], [top, bottom, bottom], color=PALE, linewidth=0.8)
        for name, x, y in zip(names, left, top, strict=True):
            axes.text(x + 0.01, y + 0.03, label(name, 104 // columns), fontsize=8)
        x_ends, y_ends = ([f"{end:g}" for end in ends] for ends in (x_range, y_range))
        axes.set_xticks([left[0], right[0]], x_ends)
        axes.set_yticks([bottom[-1], top[-1]], y_ends)

    def place(self, tile: ArrayLike, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Where points belong in `axes`. Those beyond a range are put at its end."""
        row, column = np.divmod(tile, self.columns)
        across, up = (
            np.clip((np.asarray(values, dtype=float) - low) / ((high - low) or 1), 0, 1)
            for values, (low, high) in ((x, self.x_range), (y, self.y_range))
        )
        return column + self._width * across, self._height * up - row

    def name_axes(self, x: str, y: str) -> None:
        """Label the bottom left panel, which has the ticks."""
        rows = round(np.ptp(self.axes.get_ylim()))
        self.axes.set_xlabel(x, x=(0.02 + self._width / 2) / self.columns, labelpad=2)
        self.axes.set_ylabel(y, y=(0.04 + self._height / 2) / rows)
