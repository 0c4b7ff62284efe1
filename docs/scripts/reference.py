"""Write docs/reference.md from the docstrings: `python -m docs.scripts.reference`."""

import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import knnframe as kf

PAGE = Path(__file__).resolve().parents[1] / "reference.md"

TEACHING = "Charts and teaching tools"
# A name goes under the longest of these that its module's path starts with.
SECTIONS = {
    "datasets": "Data",
    "core.stream": "Random numbers",
    "core.sampling": "Random numbers",
    "resampling": "Splits and resamples",
    "recipes": "Recipes",
    "core.selectors": "Selectors",
    "models": "Models",
    "workflows": "Workflows",
    "tuning": "Tuning",
    "core.placeholders": "Tuning",
    "scoring": "Metrics and curves",
    "plots": TEACHING,
    "workflows.autoplot": TEACHING,
    "workflows.boundary": TEACHING,
    "workflows.explain": TEACHING,
    "workflows.explorer": TEACHING,
    "workflows.importance": TEACHING,
    "workflows.neighbors": TEACHING,
    "workflows.tradeoff": TEACHING,
    "reports": "Reports",
    "core": "Threads and errors",
}

# Members that serve the package's other folders, not its users.
INTERNAL = {
    *("of", "learn", "predictions", "parts", "filled_parts", "tunables", "with_values", "inputs"),
    *("heading", "neighbors_column", "bake_predictors", "training_predictors", "axes", "score"),
    *("estimator_for", "estimators", "event_position", "needs_probabilities", "ranks_only"),
    *("values", "with_options", "count", "index"),
}

INTRODUCTION = """# Reference

<!-- Written by `python -m docs.scripts.reference`. Edit the docstrings, not this page. -->

The examples assume `import knnframe as kf` and `import polars as pl`. A function whose first
argument is `x` is also a method: `kf.prep(x)` is `x.prep()`. Every metric takes the arguments
given under [`Metric`](#class-metric).
"""


def public_names() -> dict[str, Any]:
    """Everything that users import, by its name after `kf.`."""
    found = {name: getattr(kf, name) for name in kf.__all__}
    found |= {f"datasets.{name}": getattr(kf.datasets, name) for name in kf.datasets.__all__}
    return {name: value for name, value in sorted(found.items()) if not inspect.ismodule(value)}


def section(value: Any) -> str:
    """The section for the module that defines `value`."""
    module = inspect.unwrap(value).__module__.removeprefix("knnframe.")
    return SECTIONS[max(filter(module.startswith, SECTIONS), key=len)]


def markdown(docstring: str) -> str:
    """A docstring's paragraphs, with arguments as a list and doctests as code."""
    paragraphs = []
    for paragraph in docstring.split("\n\n"):
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif paragraph.startswith("Args:\n"):
            arguments = textwrap.dedent(paragraph.removeprefix("Args:\n"))
            paragraph = re.sub(r"(?m)^(\S[^:\n]*):", _bullet, arguments).replace("\n    ", "\n  ")
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def _bullet(names: re.Match[str]) -> str:
    return f"- {', '.join(f'`{name}`' for name in names[1].split(', '))}:"


def parameters(function: Any) -> list[str]:
    """The parameters with their defaults, and without their types."""
    signature = inspect.signature(function)
    bare = [item.replace(annotation=item.empty) for item in signature.parameters.values()]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return [part for part in text[1:-1].split(", ") if part != "/"]


def call(name: str, function: Any) -> str:
    """How to call a function, as a block of code."""
    arguments = ", ".join("x" if part == "self" else part for part in parameters(function))
    code = textwrap.fill(f"kf.{name}({arguments})", 88, subsequent_indent="    ")
    return f"```text\n{code}{_subject(function)}\n```"


def _subject(function: Any) -> str:
    """What a verb's first argument is, in the words that `verb` keeps for its error message."""
    while inspect.isfunction(function):
        if takes := inspect.getclosurevars(function).nonlocals.get("takes"):
            return f"\n# x is {takes}"
        function = getattr(function, "__wrapped__", None)
    return ""


def members(kind: type) -> dict[str, Any]:
    """A class's methods and properties, but for internal ones and those that only refuse."""
    return {
        name: member
        for name, member in inspect.getmembers(kind)
        if (inspect.isfunction(member) or isinstance(member, property | cached_property))
        and not name.startswith("_")
        and name not in INTERNAL
        and getattr(member, "__annotations__", {}).get("return") not in (NoReturn, "NoReturn")
    }


def class_parts(kind: type) -> list[str]:
    """Links to the methods that are also functions, then the other members in full."""
    links, described = [], []
    for name, member in members(kind).items():
        docstring = inspect.getdoc(member) or ""
        twin = inspect.getdoc(getattr(kf, name)) if hasattr(kf, name) else None
        if twin and (docstring == twin or docstring.startswith("The same as")):
            links.append(link(name, member))
        else:
            arguments = f"({', '.join(parameters(member)[1:])})" if callable(member) else ""
            described.append(f"**`.{name}{arguments}`**: {markdown(docstring)}")
    if kind is kf.Metric:
        described += [call("<metric>", kf.accuracy), markdown(inspect.getdoc(kind.__call__) or "")]
    return [*([f"Methods: {', '.join(links)}."] if links else []), *described]


def title(name: str, value: Any) -> str:
    """A class is marked as one, so that `Recipe` and `recipe` have different anchors."""
    return f"class `{name}`" if inspect.isclass(value) else f"`{name}`"


def anchor(heading: str) -> str:
    """The anchor that both GitHub and MkDocs give a heading."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def link(name: str, value: Any) -> str:
    """A link to a name's entry."""
    return f"[`{name}`](#{anchor(title(name, value))})"


def entry(name: str, value: Any) -> list[str]:
    """The paragraphs about one name."""
    heading, text = f"### {title(name, value)}", markdown(inspect.getdoc(value) or "")
    if inspect.isclass(value):
        return [heading, text, *class_parts(value)]
    if isinstance(value, kf.Metric):
        return [heading, f"A {value.kind} [metric](#class-metric) to {value.direction}.", text]
    return [heading, call(name, value), text]


def reference() -> str:
    """The whole page."""
    sections: dict[str, dict[str, Any]] = {heading: {} for heading in SECTIONS.values()}
    for name, value in public_names().items():
        sections[section(value)][name] = value
    index, body = ["| Section | Names |", "|---|---|"], []
    for heading, names in sections.items():
        if names:
            index.append(f"| {heading} | {', '.join(link(*item) for item in names.items())} |")
            body += [f"## {heading}", *(p for item in names.items() for p in entry(*item))]
    return "\n".join([INTRODUCTION, *index, "", "\n\n".join(body), ""])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
