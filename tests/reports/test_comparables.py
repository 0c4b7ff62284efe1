"""A regression's examples: test rows, their intervals and their comparables."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.reports.cautions import cautions
from knnframe.reports.comparables import examples_section
from knnframe.reports.study import Study

RNG = np.random.default_rng(1)
AREA = RNG.uniform(1, 3, 400)
DATA = pl.DataFrame({"area": AREA, "price": np.exp(9 + AREA + RNG.normal(0, 0.2, 400))})
SPLIT = kf.initial_split(DATA, seed=1)


def study_of(spec, scale, save_pred):
    workflow = kf.workflow("price ~ area", spec).set_outcome_scale(scale)
    folds = kf.vfold_cv(SPLIT.training(), 3, seed=1)
    results = workflow.fit_resamples(folds, save_pred=save_pred)
    return Study.of(results, None, workflow.last_fit(SPLIT))


def amount(cell):
    return float(cell.value.replace(",", ""))


@pytest.mark.parametrize("scale", ["identity", "log"])
def test_the_examples_are_in_the_outcomes_units(scale):
    study = study_of(kf.knn_spec(3), scale, save_pred=True)
    [section] = examples_section(study)
    predicted = study.final.augment().sort(".pred")
    for table, at in zip(section.tables, (10, 50, 90), strict=True):
        prediction, actual, *comparables = (amount(row.cells[0]) for row in table.rows)
        assert (prediction, actual) == pytest.approx(predicted[".pred", "price"].row(at), abs=0.5)
        mean = np.exp(np.log(comparables).mean()) if scale == "log" else np.mean(comparables)
        assert prediction == pytest.approx(mean, abs=1)
    assert any("run low" in note for note in cautions(study, str)) == (scale == "log")


def test_the_intervals_are_those_of_the_saved_predictions():
    study = study_of(kf.linear_reg(), "log", save_pred=True)
    banded = study.final.fitted.add_intervals(study.runs[""])
    test = SPLIT.testing().sort("area")
    bounds = banded.predict(test, "pred_int", level=0.9)
    [section] = examples_section(study)
    assert f"held {test['price'].is_between(*bounds).sum()}% of the 100 " in section.introduction
    assert section.tables[1].rows[0].cells[0].note == "({:,.0f} to {:,.0f})".format(*bounds.row(50))


def test_with_no_saved_predictions_there_are_no_intervals():
    [section] = examples_section(study_of(kf.knn_spec(3), "log", save_pred=False))
    assert "interval" not in section.introduction
    assert [table.rows[0].cells[0].note for table in section.tables] == [""] * 3
