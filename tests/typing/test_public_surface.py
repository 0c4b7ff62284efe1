"""The public verbs have real signatures, and the script that the type checkers read is whole."""

import ast
import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import knnframe as kf

SCRIPT = Path(__file__).with_name("every_verb.py")
EXPORTS = {name: getattr(kf, name) for name in kf.__all__}
CLASSES = [value for value in EXPORTS.values() if inspect.isclass(value)]
FUNCTIONS = [name for name, value in EXPORTS.items() if callable(value) and name.islower()]


def attributes_in_script():
    """The names that follow `kf.`, and those that follow anything else."""
    nodes = ast.walk(ast.parse(SCRIPT.read_text(encoding="utf-8")))
    pairs = [(ast.unparse(n.value), n.attr) for n in nodes if isinstance(n, ast.Attribute)]
    return (
        {name for owner, name in pairs if owner == "kf"},
        {name for owner, name in pairs if owner != "kf"},
    )


def test_the_script_names_every_export():
    functions, _ = attributes_in_script()
    assert functions == set(EXPORTS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "checker", [["mypy", "tests/typing/every_verb.py", "tests/typing/mistakes.py"], ["pyright"]]
)
def test_a_type_checker_accepts_every_verb_and_sees_each_mistake(checker):
    python = ["--pythonpath" if checker == ["pyright"] else "--python-executable", sys.executable]
    command = [sys.executable, "-m", *checker, *python]
    checked = subprocess.run(command, cwd=SCRIPT.parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_the_script_uses_every_verb_as_a_method_too():
    _, methods = attributes_in_script()
    verbs = {name for name in FUNCTIONS for o in CLASSES if callable(getattr(o, name, None))}
    verbs -= {"sample", "train"}  # namesakes: Polars' own, and the hook that a new spec writes
    assert {"fit", "set_engine", "step_log"} <= verbs <= methods


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
def test_the_script_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kf, "set_threads", lambda count: None)  # it would outlast the test
    assert runpy.run_path(str(SCRIPT))["raced"].rank_results("accuracy").height > 0
    assert {"model.knn", "tuning.html", "final.html"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_signature_shows_neither_self_nor_only_stars(name):
    parameters = inspect.signature(EXPORTS[name]).parameters
    assert "self" not in parameters
    assert list(parameters) != ["args", "kwargs"]


def test_workflows_fits_and_results_offer_only_their_verbs_and_documented_values():
    data = kf.datasets.iris()
    workflow = kf.workflow("Species ~ .", kf.knn_spec())
    split = kf.initial_split(data, seed=1)
    of_results = {"advice", "event", "recipe", "spec"}
    for value, documented in [
        (kf.tailor(), {"threshold"}),
        (workflow, {"event", "outcome_scale", "preprocessor", "spec", "tailor"}),
        (
            workflow.fit(data),
            of_results
            | {"intervals", "levels", "outcome", "outcome_scale", "threshold", "training"},
        ),
        (workflow.fit_resamples(split), of_results),
        (workflow.last_fit(split), of_results | {"fitted"}),
    ]:
        offered = {name for name in dir(value) if not name.startswith("_")}
        verbs = {name for name in FUNCTIONS if inspect.isfunction(getattr(type(value), name, None))}
        assert offered - verbs == documented
