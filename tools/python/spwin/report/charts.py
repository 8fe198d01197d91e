"""The three kinds of plot, drawn with Bokeh from plain marks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bokeh.models import (
    ColumnDataSource,
    CustomJSTickFormatter,
    FixedTicker,
    HoverTool,
)
from bokeh.models.annotations.geometry import Span
from bokeh.models.annotations.legends import Legend, LegendItem
from bokeh.plotting import figure

from spwin.results import Case

Unit = Literal["seconds", "share", "ratio", "plain"]

# Okabe and Ito's colours, which stay apart for the colour-blind, and three more.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#4d4d4d", "#7a4fb5", "#8c6d31", "#b5b200"),
)
_STYLES = (("solid", "circle"), ("dashed", "square"), ("dotted", "triangle"))
_INK, _FAINT, _FONT = "#1f2933", "#e4e7eb", "Helvetica, Arial, sans-serif"
_BAR_PIXELS, _DOT_PIXELS, _FRAME_PIXELS, _LINES_PIXELS = 21, 17, 100, 390
_TICK_TEXT = {
    "seconds": """
        const [scale, unit] = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [0, "ns"]]
            .find(([least]) => tick >= 0.999 * least)
        return `${+(tick / (scale || 1e-9)).toPrecision(3)} ${unit}`""",
    "share": "return `${Math.round(100 * tick)}%`",
    "ratio": "return `${+tick.toPrecision(3)}\\u00d7`",
    "plain": "return `${+tick.toPrecision(8)}`",
}


@dataclass(frozen=True)
class Mark:
    """One bar or point. Its series is told by colour, and on lines also by style."""

    case: Case
    place: Any
    series: str
    value: float
    text: str
    low: float | None = None
    high: float | None = None
    style: str = ""
    is_hollow: bool = False
    is_best: bool = False


@dataclass
class Chart:
    kind: Literal["bars", "dots", "lines"]
    title: str
    subtitle: str
    marks: Sequence[Mark]
    value_axis: str
    unit: Unit
    place_axis: str = ""
    reference: float | None = None
    verdict: str = ""
    is_primary: bool = True
    places: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.places = self.places or distinct(mark.place for mark in self.marks)

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", f"{self.title} {self.subtitle}".lower())[:90].strip("-")

    @property
    def series(self) -> list[str]:
        return distinct(mark.series for mark in self.marks)

    @property
    def height(self) -> int:
        if self.kind == "lines":
            return _LINES_PIXELS
        each = _DOT_PIXELS if self.kind == "dots" else _BAR_PIXELS * len(self.series) + 12
        return _FRAME_PIXELS + each * len(self.places)


def distinct(items: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def _value_range(chart: Chart) -> tuple[float, float]:
    values = [v for m in chart.marks for v in (m.value, m.low, m.high, chart.reference) if v]
    least, most = min(values), max(values)
    if chart.unit == "share":
        return 0, most * 1.35
    if chart.kind == "bars":  # room for the labels
        return least / 2.5, most * (2.5 * most / least) ** 0.24
    return least / 1.4, most * 1.4


def _source(marks: Sequence[Mark], places: Sequence[Any], **more: list[Any]) -> ColumnDataSource:
    return ColumnDataSource(
        {
            "place": list(places),
            "value": [mark.value for mark in marks],
            "low": [mark.low or mark.value for mark in marks],
            "high": [mark.high or mark.value for mark in marks],
            "text": [mark.text for mark in marks],
            "name": [mark.case.name for mark in marks],
            "device": [mark.case["device"] or "" for mark in marks],
            "alpha": [0.25 if mark.is_hollow else 1 for mark in marks],
            **more,
        }
    )


def _tag(renderers: Sequence[Any], marks: Sequence[Mark]) -> None:
    """For the page's filters."""
    for renderer in renderers:
        renderer.tags = [{axis: distinct(m.case[axis] for m in marks) for axis in FILTERS}]


FILTERS = {"kernel": "Benchmark", "device": "Device", "backend": "Backend"}


def _draw_bars(plot: Any, chart: Chart, marks: Sequence[Mark], colour: str) -> list[Any]:
    count, rank = len(chart.series), chart.series.index(marks[0].series)
    thickness = _BAR_PIXELS / (_BAR_PIXELS * count + 12)
    places = [chart.places.index(m.place) + (rank - (count - 1) / 2) * thickness for m in marks]
    source = _source(
        marks,
        places,
        label=[f"  {mark.text}{'  ★ fastest' * mark.is_best}" for mark in marks],
        weight=["bold" if mark.is_best else "normal" for mark in marks],
    )
    look = {"height": thickness * 0.88, "color": colour, "fill_alpha": "alpha", "source": source}
    font = {"text_font": {"value": _FONT}, "text_font_size": "12px", "text_font_style": "weight"}
    return [
        plot.hbar(y="place", left=_value_range(chart)[0], right="value", **look),
        plot.segment("low", "place", "high", "place", color=_INK, source=source),
        plot.text(
            "high", "place", "label", text_baseline="middle", color=_INK, source=source, **font
        ),
    ]


def _draw_dots(plot: Any, chart: Chart, marks: Sequence[Mark], colour: str) -> list[Any]:
    source = _source(marks, [chart.places.index(mark.place) for mark in marks])
    return [plot.scatter("value", "place", size=9, color=colour, alpha=0.85, source=source)]


def _draw_lines(plot: Any, chart: Chart, marks: Sequence[Mark], colour: str) -> list[Any]:
    styles = distinct(mark.style for mark in chart.marks)
    dash, marker = _STYLES[styles.index(marks[0].style) % len(_STYLES)]
    named = isinstance(chart.places[0], str)
    marks = sorted(marks, key=lambda mark: chart.places.index(mark.place) if named else mark.place)
    source = _source(marks, [chart.places.index(m.place) if named else m.place for m in marks])
    look = {"color": colour, "source": source}
    return [
        plot.scatter("place", "value", size=7, marker=marker, fill_alpha="alpha", **look),
        plot.line("place", "value", line_width=2, line_dash=dash, **look),
        plot.segment("place", "low", "place", "high", **look),
    ]


def _name_ticks(axis: Any, names: Sequence[str]) -> None:
    """Through a formatter, as Bokeh would read a tick's override as TeX."""
    axis.ticker = FixedTicker(ticks=list(range(len(names))))
    axis.formatter = CustomJSTickFormatter(args={"names": list(names)}, code="return names[tick]")


def _frame(chart: Chart) -> Any:
    values = _value_range(chart)
    scale = "linear" if chart.unit == "share" else "log"
    named, count = isinstance(chart.places[0], str), len(chart.places)
    axes: dict[str, Any]
    if chart.kind == "lines":
        axes = {
            "y_range": values,
            "y_axis_type": scale,
            "x_axis_type": "linear" if named else "log",
        }
    else:
        axes = {"x_range": values, "x_axis_type": scale, "y_range": (count - 0.5, -0.5)}
    plot: Any = figure(height=chart.height, sizing_mode="stretch_width", tools="", **axes)
    value_axis, place_axis = (plot.yaxis, plot.xaxis)[:: 1 if chart.kind == "lines" else -1]
    value_axis.axis_label = chart.value_axis + (" (log scale)" if scale == "log" else "")
    value_axis.formatter = CustomJSTickFormatter(code=_TICK_TEXT[chart.unit])
    place_axis.axis_label = chart.place_axis
    if named:
        _name_ticks(place_axis, chart.places)
    else:
        place_axis.ticker = FixedTicker(ticks=sorted(chart.places))
        place_axis.formatter = CustomJSTickFormatter(code=_TICK_TEXT["plain"])
    if chart.kind == "lines" and count > 5:
        place_axis.major_label_orientation = 0.7
    plot.toolbar_location = plot.outline_line_color = None
    plot.grid.grid_line_color = _FAINT
    plot.ygrid.visible = chart.kind != "bars"
    plot.axis.axis_line_color = plot.axis.major_tick_line_color = _FAINT
    plot.axis.minor_tick_line_color = None
    plot.axis.major_label_text_font = plot.axis.axis_label_text_font = _FONT
    plot.axis.major_label_text_font_size = plot.axis.axis_label_text_font_size = "12px"
    plot.axis.major_label_text_color, plot.axis.axis_label_text_font_style = _INK, "normal"
    return plot


def _legend(plot: Any, chart: Chart, drawn: dict[tuple[str, str], list[Any]]) -> None:
    items = [
        LegendItem(label={"value": ", ".join(filter(None, key))}, renderers=renderers)
        for key, renderers in drawn.items()
    ]
    legend = Legend(items=items, click_policy="hide", border_line_color=None)
    legend.update(
        label_text_font=_FONT, label_text_font_size="11px", location="top_left", padding=2
    )
    if chart.kind == "lines":
        legend.update(spacing=0, glyph_height=16, label_height=16)
        plot.add_layout(legend, "right")
    else:
        long_labels = sum(map(len, chart.series)) > 60
        legend.update(orientation="vertical" if long_labels else "horizontal", spacing=8)
        plot.add_layout(legend, "above")


def draw(chart: Chart) -> Any:
    plot = _frame(chart)
    painter = {"bars": _draw_bars, "dots": _draw_dots, "lines": _draw_lines}[chart.kind]
    drawn = {}
    for series, style in distinct((mark.series, mark.style) for mark in chart.marks):
        marks = [mark for mark in chart.marks if (mark.series, mark.style) == (series, style)]
        colour = _COLOURS[chart.series.index(series) % len(_COLOURS)]
        drawn[series, style] = painter(plot, chart, marks, colour)
        _tag(drawn[series, style], marks)
    if chart.reference:
        across = "width" if chart.kind == "lines" else "height"
        line = Span(location=chart.reference)
        line.update(dimension=across, line_color=_INK, line_dash="dashed", level="underlay")
        plot.add_layout(line)
    _legend(plot, chart, drawn)
    tips = [("case", "@name"), ("device", "@device"), ("value", "@text")]
    plot.add_tools(HoverTool(renderers=[first for first, *_ in drawn.values()], tooltips=tips))
    return plot
