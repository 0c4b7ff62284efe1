"""The report's HTML. Text is escaped as it enters an element; only `Markup` passes as it is."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from html import escape
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from knnframe.core.errors import KnnframeError
from knnframe.core.files import PathLike, as_path
from knnframe.plots.kit import AnyChart, alt

_ONLINE_NOTE = (
    "The charts on this page need an internet connection. For a report that opens offline, "
    "run pip install vl-convert-python, and write the report again."
)


class Markup(str):
    """HTML that is already safe."""


def element(tag: str, *children: str, style: str = "") -> Markup:
    """An element, with a CSS class if `style` names one."""
    inside = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    attribute = f' class="{style}"' if style else ""
    return Markup(f"<{tag}{attribute}>{inside}</{tag}>")


def bullets(lines: Iterable[str], tag: str = "ul") -> Markup:
    """A list."""
    return element(tag, *(element("li", line) for line in lines))


def table(head: Sequence[str], rows: Iterable[Sequence[str]], styles: Mapping[int, str]) -> Markup:
    """A table that scrolls sideways if it must. `styles` gives some rows a class, by position."""
    body = [
        element("tr", *(element("td", cell) for cell in row), style=styles.get(position, ""))
        for position, row in enumerate(rows)
    ]
    names = element("thead", element("tr", *(element("th", name) for name in head)))
    return element("div", element("table", names, element("tbody", *body)), style="scroll")


def figure(chart: AnyChart, caption: str, wide: bool = False) -> Markup:
    """A chart, as JSON for the page's script to draw."""
    from knnframe.plots.script_safe import ScriptSafeEncoder  # it imports Altair

    spec = json.dumps(chart.to_dict(), cls=ScriptSafeEncoder, separators=(",", ":"))
    holder = element(
        "div", Markup(f'<script type="application/json">{spec}</script>'), style="chart"
    )
    return element("figure", holder, element("figcaption", caption), style="wide" if wide else "")


def document(title: str, body: Sequence[Markup], footnotes: Sequence[str]) -> str:
    """The whole page."""
    bundle = _vega_bundle() if find_spec("vl_convert") else None
    notes = [*footnotes, *([] if bundle else [_ONLINE_NOTE])]
    footer = element("footer", *(element("p", note) for note in notes))
    parts = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<link rel="icon" href="data:,">',
        element("title", title),
        f"<style>\n{_asset('report.css')}</style>\n</head>\n<body>",
        element("main", *body, footer),
        f"<script>{bundle}</script>" if bundle else _online_scripts(),
        f"<script>\n{_asset('report.js')}</script>\n</body>\n</html>\n",
    ]
    return "\n".join(parts)


def page_path(path: PathLike) -> Path:
    """Where to write a page. The ending is checked so that a slip cannot overwrite a data file."""
    file = as_path(path)
    if file.suffix.lower() not in (".html", ".htm"):
        raise KnnframeError(
            f"A report is a web page, so `path` must end in .html, unlike {path!r}."
        )
    if not file.parent.is_dir():
        raise KnnframeError(f"There is no folder {str(file.parent)!r}. Make it, or change `path`.")
    return file


def _asset(name: str) -> str:
    return (files("knnframe.reports") / name).read_text(encoding="utf-8")


@cache
def _vega_bundle() -> str:
    """The JavaScript that draws charts. Making it takes a second or two."""
    version = ".".join(alt.VEGALITE_VERSION.split(".")[:2])
    return str(import_module("vl_convert").javascript_bundle(vl_version=version))


def _online_scripts() -> str:
    versions = {
        "vega": alt.VEGA_VERSION,
        "vega-lite": alt.VEGALITE_VERSION,
        "vega-embed": alt.VEGAEMBED_VERSION,
    }
    return "\n".join(
        f'<script src="https://cdn.jsdelivr.net/npm/{name}@{version}"></script>'
        for name, version in versions.items()
    )
