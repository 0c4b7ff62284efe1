"""`restyle`: a chart's words, colours, axes and size, changed for a slide or a paper."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypeAlias

from knnframe.core.checks import described, instance, number, whole_number
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls
from knnframe.plots.axes import LOG_SCALE
from knnframe.plots.kit import C, alt, note_lines
from knnframe.plots.recoloring import COLOR_CHANNELS, recolor
from knnframe.plots.views import View, setting, update, views

AxisLimits: TypeAlias = Sequence[float | date | None]

# d3's grammar. Vega draws nothing at all if a format breaks it.
_NUMBER_FORMAT = re.compile(r"(.?[<>=^])?[-+( ]?[$#]?0?\d*,?(\.\d+)?~?[efgrs%pbodxXcn]?")


@explains_calls
def restyle(
    chart: C,
    *,
    title: str | None = None,
    subtitle: str | Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
    legend: str | Literal[False] | None = None,
    colors: Mapping[str, str] | Mapping[int, str] | Mapping[bool, str] | str | None = None,
    x_limits: AxisLimits | None = None,
    y_limits: AxisLimits | None = None,
    x_format: str | None = None,
    y_format: str | None = None,
    width: int | None = None,
    height: int | None = None,
) -> C:
    """A copy of a chart with other words, colours, axes or size. What is not given stays.

    Changes reach every layer and panel. In the explorer, the axes, the legend and the size are
    those of the main panel.

    Args:
        chart: Any chart from knnframe, or one of your own.
        title: The heading. Here and in the next four, "" takes the words away.
        subtitle: A line or a list of lines, in place of the chart's notes.
        x: The title of the horizontal axis.
        y: The title of the vertical axis.
        legend: The title of the colours' legend, if there is one. False hides every legend.
        colors: CSS colours for some classes or lines, as in `{"yes": "teal"}`. A chart in one
            colour takes just the colour.
        x_limits: The ends of the axis, as in `(0, 1)`; None leaves one as it is. Marks beyond
            them are cut off.
        y_limits: The same for the vertical axis.
        x_format: A d3 format for the axis's numbers, such as "$,", ".0%" or ".2f".
        y_format: The same for the vertical axis.
        width: Of each panel, in pixels.
        height: Of each panel, in pixels.

    Examples:
        >>> chart = kf.plot_classes(kf.datasets.iris(), "Species ~ .")
        >>> slide = kf.restyle(chart, title="Irises", x="Length (cm)", colors={"setosa": "teal"})
        >>> slide.title.text
        'Irises'
    """
    from knnframe.plots.script_safe import safe  # it imports Altair

    if not isinstance(chart, alt.TopLevelMixin):
        raise KnnframeError(
            f"restyle needs a chart, not {described(chart)}. Draw one first, as in "
            "kf.restyle(results.autoplot(), title=...)."
        )
    copy = safe(chart).copy()
    every = list(views(copy))
    main = [view for view in every if not view.is_aside]
    _retitle(copy, title, subtitle)
    if colors is not None:
        recolor(every, colors)
    if legend is False:
        _hide_legends(every)
    elif legend is not None:
        _name_legends(main, _words(legend, "legend"))
    for axis, words, limits, format in (("x", x, x_limits, x_format), ("y", y, y_limits, y_format)):
        if limits is not None:
            _limit(main, axis, limits)
        if format is not None:
            _format(main, axis, format)
        if words is not None:
            for view in _with_field(main, axis):
                update(view.channel(axis), "axis", title=_words(words, axis))
    for side, pixels in (("width", width), ("height", height)):
        for view in main if pixels is not None else []:
            if view.is_panel or setting(view.chart, side):
                view.chart[side] = whole_number(pixels, side)
    restyled: C = copy
    return restyled


def _words(value: object, argument: str) -> str | None:
    return instance(value, argument, str, "text") or None


def _with_field(parts: Sequence[View], channel: str) -> list[View]:
    return [view for view in parts if view.field(channel)]


def _retitle(chart: Any, title: str | None, subtitle: str | Sequence[str] | None) -> None:
    if title is None and subtitle is None:
        return
    heading = setting(chart, "title", "")
    if isinstance(heading, str | list):
        heading = alt.Title(heading, anchor="start")
    if title is not None:
        heading["text"] = _words(title, "title") or ""
    if subtitle is not None:
        notes = subtitle if isinstance(subtitle, list | tuple) else [subtitle]
        lines = [line for note in notes for line in (_words(note, "subtitle") or "").splitlines()]
        heading["subtitle"] = note_lines(lines) or alt.Undefined
    if not setting(heading, "text") and setting(heading, "subtitle"):
        heading["text"] = " "  # Vega-Lite drops a subtitle that has no title
    chart["title"] = heading


def _hide_legends(parts: Sequence[View]) -> None:
    for name in (*COLOR_CHANNELS, "shape", "size", "opacity", "strokeDash"):
        for view in _with_field(parts, name):
            view.channel(name)["legend"] = None


def _name_legends(parts: Sequence[View], title: str | None) -> None:
    """A probability surface has two legends for colours: that of the points is the one meant."""
    name = next((name for name in COLOR_CHANNELS if _with_field(parts, name)), "color")
    for view in _with_field(parts, name):
        update(view.channel(name), "legend", title=title)
        if view.field("shape").get("field") == view.field(name).get("field", ""):
            update(view.channel("shape"), "legend", title=title)  # or the two would part


def _continuous(parts: Sequence[View], axis: str, argument: str) -> list[View]:
    kinds = ("quantitative", "temporal")
    if found := [view for view in parts if view.field(axis).get("type") in kinds]:
        return found
    raise KnnframeError(
        f"`{argument}` is for an axis of numbers, but this chart has none along {axis}. "
        "Leave it out."
    )


def _format(parts: Sequence[View], axis: str, format: str) -> None:
    argument = f"{axis}_format"
    instance(format, argument, str, 'a format such as "$,"')
    for view in _continuous(parts, axis, argument):
        is_number = view.field(axis)["type"] == "quantitative"
        if is_number and not _NUMBER_FORMAT.fullmatch(format):
            raise KnnframeError(
                f'`{argument}` cannot be {format!r}. Use a d3 format, such as "$,", ".0%" or ".2f".'
            )
        # With no letter for the kind of number, Vega would write 30 as 3e+1.
        needs_letter = is_number and not re.search("[a-zX%]$", format)
        update(view.channel(axis), "axis", format=format + "f" * needs_letter)


def _limit(parts: Sequence[View], axis: str, limits: AxisLimits) -> None:
    argument = f"{axis}_limits"
    if not isinstance(limits, list | tuple) or len(limits) != 2 or limits[0] == limits[1]:
        raise KnnframeError(f"`{argument}` must be two different ends, as in (0, 1) or (0, None).")
    for view in _continuous(parts, axis, argument):
        channel, is_time = view.channel(axis), view.field(axis)["type"] == "temporal"
        low, high = (None if end is None else _end(end, argument, is_time) for end in limits)
        ends = {"domainMin": low, "domainMax": high}
        given = {key: end for key, end in ends.items() if end is not None}
        if len(given) == 2:
            given = {"domain": [low, high]} | dict.fromkeys(ends, alt.Undefined)
        update(channel, "scale", **given, nice=False, zero=False, padding=0)
        if setting(setting(channel, "axis"), "values"):  # the ticks at each K that was tried
            update(channel, "axis", values=alt.Undefined)
        is_log = setting(setting(channel, "scale"), "type") == "log"
        if is_log and any(end is not None and end <= 0 for end in (low, high)):
            _make_linear(channel)
        _cut_off(view, axis, low, high)


def _end(value: object, argument: str, is_time: bool) -> Any:
    if is_time:
        day = instance(value, argument, date, "dates, for this axis")
        parts = ("year", "month", "date", "hours", "minutes", "seconds")
        return dict(zip(parts, day.timetuple(), strict=False))
    return number(value, argument)


def _make_linear(channel: Any) -> None:
    update(channel, "scale", type="linear")
    if title := setting(setting(channel, "axis"), "title"):
        update(channel, "axis", title=title.removesuffix(LOG_SCALE))


def _cut_off(view: View, axis: str, low: Any, high: Any) -> None:
    """Clip marks to the panel. A label that stands above the panel goes if its place is gone."""
    if setting(view.channel("y"), "value") == 0 and axis == "x":
        ends = [low, high] if None in (low, high) else sorted([low, high])
        inside = alt.FieldRangePredicate(field=view.field(axis)["field"], range=ends)
        view.chart["transform"] = view.chart.transform_filter(inside)["transform"]
        return
    for part in views(view.chart):
        if isinstance(mark := setting(part.chart, "mark"), str):
            part.chart["mark"] = {"type": mark, "clip": True}
        elif mark is not None:
            mark["clip"] = True
