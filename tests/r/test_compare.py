"""The comparison with a live R notices differences. These tests stand in for R's side."""

import pytest

from tests.r import compare
from tests.r.running import differences
from tests.r.translate import to_r

TABLE = {".pred_class": ["a", "b"], ".pred_a": [0.75, 0.25], ".row": [3, 8]}


@pytest.mark.parametrize(
    "changed",
    [
        TABLE | {".pred_a": [0.75, 0.25 + 1e-8]},
        TABLE | {".pred_a": [0.75, None]},
        TABLE | {".pred_class": ["a", "a"]},
        TABLE | {".row": [8, 3]},
        TABLE | {".pred_b": [0.25, 0.75]},
        dict(reversed(TABLE.items())),
        {name: values[:1] for name, values in TABLE.items()},
    ],
)
def test_any_change_is_a_difference(changed):
    assert len(differences({"records": {"t": TABLE}}, {"records": {"t": changed}})) == 1


@pytest.mark.parametrize(
    ("records", "error", "kind"),
    [
        ({"t": TABLE}, "Stopping", compare.NO_BEST),
        ({"t": TABLE}, "object 'x' not found", None),
        ({"t": TABLE}, None, None),
        ({}, "Stopping", None),
        ({"t": TABLE | {".row": [8, 3]}}, "Stopping", None),
    ],
)
def test_a_stop_is_shared_only_at_the_same_place_and_for_the_same_reason(records, error, kind):
    ours = {"records": {"t": TABLE}, "error": "rsq is undefined for every candidate, so none is"}
    assert compare.known_stop(ours, {"records": records, "error": error}) == kind


def test_a_script_is_rendered_call_by_call():
    source = "def f():\n  res = wf.tune_grid(folds, grid={'k': [1, 3]}, save_pred=True)"
    assert to_r(source).splitlines()[1] == (
        "  res <- wf |> tune_grid(folds, grid = expand_grid(k = c(1, 3)), "
        "control = control_grid(save_pred = TRUE))"
    )


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, 1])
def test_only_a_mismatch_fails_and_says_how_to_repeat_it(status, tmp_path, monkeypatch, capsys):
    def stand_in(stems):
        for stem in stems:
            result = compare.run_source(stem.with_suffix(".py").read_text(encoding="utf-8"))
            result["records"]["next uniform"]["value"][0] += status
            yield result

    monkeypatch.setattr(compare.shutil, "which", lambda name: name)
    monkeypatch.setattr(compare, "results_from_r", stand_in)
    assert compare.main(["--scripts", "4", "--seed", "1", "--folder", str(tmp_path)]) == status
    printed = capsys.readouterr().out
    assert printed.endswith("4 MISMATCH\n" if status else "4 match\n")
    assert printed.count("--seed 1 --only") == 4 * status
