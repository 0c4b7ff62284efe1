"""Run the manual's examples, and refresh the output and the pictures that its pages show.

    python -m docs.scripts.pages [PAGE ...]

A page's `python` blocks run in order, in one namespace and an empty folder. A `text` block right
after one is what it prints. A PNG that an example saves becomes `docs/images/<its name>`.
"""

import io
import re
import shutil
import sys
import tempfile
import textwrap
import warnings
from contextlib import chdir, redirect_stdout
from pathlib import Path

import polars as pl

import knnframe as kf

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?", re.MULTILINE | re.DOTALL
)


def run_examples(text: str, folder: Path) -> list[tuple[re.Match[str], str]]:
    """Each example on a page, with what it printed."""
    namespace = {"__name__": "__main__"}
    with chdir(folder), pl.Config(tbl_width_chars=100):
        return [(example, _printed(example, namespace)) for example in EXAMPLE.finditer(text)]


def _printed(example: re.Match[str], namespace: dict[str, object]) -> str:
    """The output, with our warnings in it. An error is output only where the page shows one."""
    # The blank lines make a traceback give the page's own line numbers.
    code = "\n" * example.string.count("\n", 0, example.start("code")) + example["code"]
    with redirect_stdout(io.StringIO()) as output, warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("always", kf.KnnframeWarning)
        warnings.showwarning = _show_ours
        try:
            exec(compile(code, "<page>", "exec"), namespace)
        except kf.KnnframeError as error:
            if "KnnframeError" not in (example["shown"] or ""):
                raise
            _show_ours(error)
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())


def _show_ours(problem: Exception, *_where: object) -> None:
    if isinstance(problem, kf.KnnframeError | kf.KnnframeWarning):
        print(textwrap.fill(f"{type(problem).__name__}: {problem}", 96))


def refresh(page: Path) -> None:
    """Rewrite the page's output blocks and its pictures."""
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        for example, printed in reversed(run_examples(text, Path(folder))):
            shown = f"\n```text\n{printed}```\n" if printed else ""
            text = f"{text[: example.end('code')]}```\n{shown}{text[example.end() :]}"
        for picture in Path(folder).glob("*.png"):
            if f"images/{picture.name})" in text:
                shutil.copy(picture, DOCS / "images")
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or PAGES):
        refresh(path)
