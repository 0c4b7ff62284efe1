"""Charts rendered to SVG, so that tests see what a reader would."""

import re
from collections import Counter
from xml.etree import ElementTree

import vl_convert


class Picture:
    def __init__(self, chart):
        self.root = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict()))

    def layers(self, kind, role="mark"):
        """The elements of each layer of this kind of mark: symbol, line, rule, rect or text."""
        wanted = {f"mark-{kind}", f"role-{role}"}
        return [list(g) for g in self.root.iter() if wanted <= set(g.get("class", "").split())]

    def marks(self, kind, role="mark"):
        return [mark for layer in self.layers(kind, role) for mark in layer]

    def counts(self, kind):
        return [len(layer) for layer in self.layers(kind)]

    def fills(self, kind):
        return Counter(mark.get("fill") for mark in self.marks(kind))

    def texts(self, role="mark"):
        """The texts with this role: mark, axis-title, axis-label, legend-label, title-text..."""
        return [" ".join(mark.itertext()) for mark in self.marks("text", role)]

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
