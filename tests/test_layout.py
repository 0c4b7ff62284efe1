"""The package's shape: what may import what, and what `import knnframe` costs."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import knnframe as kf

PACKAGE = Path(kf.__file__).parent
LAYERS = [
    *("core", "rcompat", "datasets", "reading", "search", "resampling", "recipes", "models"),
    *("scoring", "plots", "pipeline", "tuning", "workflows", "inspection", "saving"),
    *("reports", "cli"),
]


def hand_overs(tree):
    """The imports inside methods that hand over to a later folder, and of the types they name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            yield from node.body
        elif isinstance(node, ast.ClassDef):
            for method in node.body:
                if isinstance(method, ast.FunctionDef):
                    yield from ast.walk(method)


def imported_by(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        exempt = set() if folder == "core" else set(hand_overs(tree))
        for node in set(ast.walk(tree)) - exempt:
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield node.module
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_from_those_above_it(folder):
    ours = {name for name in imported_by(folder) if name.split(".")[0] == "knnframe"}
    used = {name.removeprefix("knnframe.").split(".")[0] for name in ours}
    assert used <= set(LAYERS[: LAYERS.index(folder) + 1])


def test_every_folder_is_a_layer_and_shadows_no_public_name():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    assert set(kf.__all__) & set(LAYERS) == {"datasets"}


def test_no_two_files_or_classes_share_a_name():
    paths = [path for path in PACKAGE.rglob("*.py") if path.stem != "__init__"]
    classes = [
        node.name
        for path in paths
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef)
    ]
    for names in ([path.name for path in paths], classes):
        assert {name for name in names if names.count(name) > 1} == set()


def nodes_in(paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path, node


def classes_tested_by(node):
    """The words in the class of an `isinstance`, an `issubclass`, a `case` or `type(x) is`."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
        return re.findall(r"\w+", ast.unparse(node.args[1]))
    if isinstance(node, ast.MatchClass):
        return re.findall(r"\w+", ast.unparse(node.cls))
    if isinstance(node, ast.Compare) and ast.unparse(node.left).startswith("type("):
        return re.findall(r"\w+", ast.unparse(node.comparators[0]))
    return []


def test_shared_code_asks_what_a_thing_can_do_and_tests_for_no_knn_class():
    own = nodes_in((PACKAGE / "models" / "knn").rglob("*.py"))
    special = {node.name for _, node in own if isinstance(node, ast.ClassDef)} | {"LeaveOneOut"}
    assert {"KnnSpec", "KnnModel"} <= special
    folders = set(LAYERS) - {"models", "resampling"}
    shared = nodes_in(path for folder in folders for path in (PACKAGE / folder).rglob("*.py"))
    found = [
        f"{path.name}:{node.lineno}"
        for path, node in shared
        if special.intersection(classes_tested_by(node))
    ]
    assert found == []


def test_the_search_knows_nothing_of_polars():
    assert "polars" not in set(imported_by("search"))


def test_importing_loads_no_slow_or_optional_library():
    code = "import sys; from knnframe import *; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"altair", "scipy", "tqdm", "sklearn", "pandas", "pyarrow", "vl_convert", "fastexcel"}
    assert "polars" in loaded.stdout.split()
    assert not slow & set(loaded.stdout.split())
