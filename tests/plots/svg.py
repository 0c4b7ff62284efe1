"""Charts rendered to SVG, so that tests see what a reader would."""

import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import vl_convert


class Picture:
    def __init__(self, chart, theme=None):
        self.svg = vl_convert.vegalite_to_svg(chart.to_dict(), theme=theme)
        self.root = ElementTree.fromstring(self.svg)

    def layers(self, kind, role="mark"):
        """The elements of each layer of this kind of mark: symbol, line, rule, rect or text."""
        wanted = {f"mark-{kind}", f"role-{role}"}
        return [list(g) for g in self.root.iter() if wanted <= set(g.get("class", "").split())]

    def marks(self, kind, role="mark"):
        return [mark for layer in self.layers(kind, role) for mark in layer]

    def colors(self):
        """Every colour in which a mark is filled or stroked."""
        layers = [g for g in self.root.iter() if "role-mark" in g.get("class", "").split()]
        return {mark.get(paint) for g in layers for mark in g for paint in ("fill", "stroke")}

    def ticks(self, side):
        """The labels along each "X" or "Y" axis."""
        axes = [g for g in self.root.iter() if g.get("aria-label", "").startswith(f"{side}-axis")]
        groups = [
            g for axis in axes for g in axis.iter() if "role-axis-label" in g.get("class", "")
        ]
        return [[label.text for label in group] for group in groups]

    def counts(self, kind):
        return [len(layer) for layer in self.layers(kind)]

    def fills(self, kind):
        return Counter(mark.get("fill") for mark in self.marks(kind))

    def texts(self, role="mark"):
        """The texts with this role: mark, axis-title, axis-label, legend-label, title-text..."""
        return [
            " ".join(mark.itertext()).removesuffix("\u2060") for mark in self.marks("text", role)
        ]

    @property
    def notes(self):
        return " ".join(self.texts("title-subtitle"))

    def legend_colors(self):
        fills = [s.get("fill") or s.get("stroke") for s in self.marks("symbol", "legend-symbol")]
        return dict(zip(self.texts("legend-label"), fills, strict=True))


def place(mark):
    """A symbol's position in its panel, in pixels."""
    return tuple(map(float, re.findall(r"-?[\d.]+", mark.get("transform"))[:2]))


def rings(mark):
    """A line's separate runs of points, in pixels."""
    runs = mark.get("d").replace("Z", "").split("M")[1:]
    return [[tuple(map(float, point.split(","))) for point in run.split("L")] for run in runs]


def is_inside(region, point):
    """The winding rule by which SVG fills a path."""
    x0, y0, x1, y1 = np.vstack([np.hstack([r[:-1], r[1:]]) for r in rings(region) if r[1:]]).T
    x, y = point
    side = np.sign((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0))
    return ((y0 <= y) & (y < y1) & (side > 0)).sum() != ((y1 <= y) & (y < y0) & (side < 0)).sum()
