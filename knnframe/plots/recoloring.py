"""The `colors` of `restyle`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError, listed, suggestion
from knnframe.core.levels import label
from knnframe.plots.kit import alt
from knnframe.plots.palette import class_colors
from knnframe.plots.views import View, setting, update

COLOR_CHANNELS = ("color", "fill", "stroke")
_COLOR_CODE = re.compile(r"#([\da-f]{3,4}|[\da-f]{6}|[\da-f]{8})|(rgb|hsl)a?\([\d.,% ]+\)")


def recolor(parts: Sequence[View], colors: object) -> None:
    """Give these parts of a chart a colour for each class named, or one for everything."""
    scales = [(view, name) for view in parts for name in COLOR_CHANNELS if view.field(name)]
    ramps = [v.channel(name) for v, name in scales if v.field(name).get("type") == "quantitative"]
    palettes = [(v.channel(name), p) for v, name in scales if (p := _palette(v, name))]
    known = list(dict.fromkeys(label(key) for _, palette in palettes for key in palette))
    if isinstance(colors, str) and len(known) <= 1:
        wanted = dict.fromkeys(known, _checked(colors))
        _paint(parts, ramps, colors)
    else:
        wanted = _by_class(colors, [name for name in known if name])
    replaced: dict[str, Any] = {}
    for channel, palette in palettes:
        new = [wanted.get(label(key), old) for key, old in palette.items()]
        replaced |= dict(zip(map(str, palette.values()), new, strict=True))
        update(channel, "scale", domain=list(palette), range=new, scheme=alt.Undefined)
    for channel in ramps:  # a probability's shades run between its classes' colours
        if isinstance(shades := setting(setting(channel, "scale"), "range"), list):
            update(channel, "scale", range=[replaced.get(str(old), old) for old in shades])


def _by_class(colors: object, known: Sequence[str]) -> dict[str, str]:
    if not known:
        raise KnnframeError(
            'This chart has no classes or lines to colour by name. Give one colour: colors="teal".'
        )
    if not isinstance(colors, Mapping):
        raise KnnframeError(
            f"`colors` must say which of {listed(known)} gets each colour, as in "
            f"{{{known[0]!r}: 'teal'}}; got {described(colors)}."
        )
    wanted = {label(key): _checked(color) for key, color in colors.items()}
    for name in wanted:
        if name not in known:
            raise KnnframeError(f"This chart has no {name!r} to colour. {suggestion(name, known)}")
    return wanted


def _checked(color: object) -> str:
    """Vega would draw an unknown colour, such as R's "grey50", in black."""
    names = [*alt.ColorName.resolve_references()["enum"], "transparent"]
    if isinstance(color, str) and (color.lower() in names or _COLOR_CODE.fullmatch(color.lower())):
        return color
    raise KnnframeError(
        f'A colour is a CSS name, or a code such as "#008080"; not {described(color)}. '
        + suggestion(color, names)
    )


def _palette(view: View, name: str) -> dict[Any, Any]:
    """The colour of each class in a channel. Empty if the channel shows amounts."""
    field, scale = view.field(name), setting(view.channel(name), "scale", {})
    if field.get("type") not in ("nominal", "ordinal") or scale is None:
        return {}
    classes, colors = setting(scale, "domain"), setting(scale, "range")
    if not isinstance(classes, list):
        column = re.sub(r"\\(.)", r"\1", field.get("field", ""))
        if not isinstance(view.data, pl.DataFrame) or column not in view.data.columns:
            return {}
        values = view.data.get_column(column).alias("value").drop_nulls()
        classes = values.unique().sort().to_list()
    if not isinstance(colors, list) or len(colors) < len(classes):
        colors = class_colors(len(classes))
    return dict(zip(classes, colors, strict=False))


def _paint(parts: Sequence[View], ramps: Sequence[Any], color: str) -> None:
    """Colour the marks that show data. Guides, which have a colour in their mark, stay."""
    for channel in ramps:
        update(channel, "scale", range=["#F6F6F6", color], scheme=alt.Undefined, interpolate="rgb")
    for view in parts:
        mark, channel = setting(view.chart, "mark"), view.channel("color")
        is_guide = any(setting(mark, name) for name in ("color", "fill"))
        is_scaled = any(view.field(name) for name in COLOR_CHANNELS)
        if mark and not (is_guide or is_scaled or setting(channel, "condition")):
            view.chart["encoding"] = view.chart.encode(color=alt.value(color))["encoding"]
