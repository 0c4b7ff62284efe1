"""`autoplot` of each kind of result."""

import polars as pl
import pytest

import knnframe as kf
from tests.plots.svg import Picture, place, rings

FORMULA = "sex ~ bill_len + bill_dep"


@pytest.fixture(scope="module")
def folds(penguins):
    return kf.vfold_cv(penguins, v=3, seed=1)


@pytest.fixture(scope="module")
def tuned(folds):
    return kf.workflow(FORMULA, kf.knn_spec(kf.tune())).tune_grid(folds, {"neighbors": range(1, 5)})


def two_models(formula, data):
    return pl.concat(
        kf.knn_spec(k).fit(formula, data).augment(data).with_columns(model=pl.lit(f"K{k}"))
        for k in (5, 25)
    )


def test_tuning_marks_the_chosen_k_on_each_metric(tuned):
    picture = Picture(tuned.autoplot())
    metrics = ["accuracy", "roc_auc", "brier_class"]
    assert picture.counts("symbol") == [4, 1] * 3
    assert picture.counts("rule") == [4, 1] * 3
    assert picture.texts() == [f"chosen: K = {tuned.show_best('roc_auc', 1)[0, 0]}"] * 3
    assert picture.texts("axis-title")[1::2] == metrics
    assert "positive class is female" in picture.notes


def test_one_metric_has_whole_ticks_and_a_ring_on_the_top_point(tuned):
    picture = Picture(kf.autoplot(tuned, metric=kf.accuracy))
    points, [ring] = picture.layers("symbol")
    assert place(ring) == min(map(place, points), key=lambda xy: xy[1])
    assert picture.texts("axis-label")[:4] == ["1", "2", "3", "4"]


def test_other_parameters_get_a_line_each(folds):
    spec = kf.knn_spec(kf.tune("k.1"), kf.tune(), kf.tune())
    grid = {"k.1": [3, 9, 15], "weight_func": ["cos", "inv"], "dist_power": [4 / 3, 2]}
    picture = Picture(spec.tune_grid(FORMULA, folds, grid).autoplot(metric="roc_auc"))
    assert len(picture.marks("line")) == 4
    assert picture.counts("symbol") == [12, 1]
    assert picture.texts("legend-label") == ["cos, 1.333", "cos, 2", "inv, 1.333", "inv, 2"]
    assert picture.notes.count(" = ") == 3


def test_a_text_parameter_can_be_the_axis(folds):
    results = kf.knn_spec(9, kf.tune()).tune_grid(FORMULA, folds, {"weight_func": ["cos", "inv"]})
    picture = Picture(results.autoplot(metric="accuracy"))
    assert picture.counts("symbol") == [2, 1]
    assert picture.texts("axis-label")[:2] == ["cos", "inv"]


def test_one_split_claims_no_standard_errors(penguins):
    results = kf.knn_spec(kf.tune()).tune_grid(FORMULA, kf.initial_split(penguins, seed=1))
    picture = Picture(results.autoplot(metric="accuracy"))
    assert picture.counts("symbol") == [15, 1]
    assert "standard error" not in picture.notes


def test_resampled_metrics_stand_beside_the_null_model(folds):
    picture = Picture(kf.knn_spec().fit_resamples(FORMULA, folds).autoplot())
    assert picture.counts("symbol") == [2, 2, 2]
    assert "Null model" in picture.texts("axis-label")


def test_a_workflow_set_is_ranked(folds):
    specs = {"null": kf.null_model(), "knn": kf.knn_spec(kf.tune())}
    workflows = kf.workflow_set({"bill": FORMULA}, specs)
    with pytest.raises(kf.KnnframeError, match="workflow_map"):
        workflows.autoplot()
    results = workflows.workflow_map(folds, grid={"neighbors": [1, 9]}, seed=1)
    best = Picture(results.autoplot(metric="accuracy"))
    assert best.texts("axis-label")[-2:] == ["bill_knn (neighbors = 9)", "bill_null"]
    assert best.counts("rule") == [2]
    assert Picture(results.autoplot(select_best=False)).counts("symbol") == [3, 3, 3]


@pytest.mark.parametrize(
    ("options", "axes", "cells"),
    [
        ({}, ["Truth", "Prediction"], "3 2 0 1 TN FN FP TP"),
        ({"truth_in_rows": True}, ["Prediction", "Truth"], "3 0 2 1 TN FP FN TP"),
        ({"positive_first": True}, ["Truth", "Prediction"], "1 0 2 3 TP FP FN TN"),
    ],
)
def test_a_confusion_matrix_keeps_its_orientation(options, axes, cells):
    data = pl.DataFrame({"y": list("nnnyyy"), ".pred_class": list("nnnnny")})
    picture = Picture(kf.conf_mat(data, "y", event="y", **options).autoplot())
    reading_order = [sorted(t, key=lambda m: place(m)[::-1]) for t in picture.layers("text")]
    assert " ".join(mark.text for layer in reading_order for mark in layer) == cells
    assert picture.texts("axis-title") == axes
    assert picture.notes == "The positive class is y."


def test_a_last_fit_shows_its_test_rows(iris):
    split = kf.initial_split(iris, seed=1)
    classes = Picture(kf.knn_spec().last_fit("Species ~ .", split).autoplot())
    assert classes.counts("rect") == [9]
    assert sum(map(int, classes.texts())) == 38
    numbers = Picture(kf.knn_spec().last_fit("Sepal.Length ~ Petal.Length", split).autoplot())
    assert numbers.counts("symbol") == [38]


def test_roc_curves_are_overlaid_and_never_turn_back(penguins):
    curve = kf.roc_curve(two_models(FORMULA, penguins), "sex", by="model")
    picture = Picture(kf.autoplot(curve.sample(fraction=1, shuffle=True, seed=1).sort("model")))
    _, *lines = picture.marks("line")
    assert picture.texts("legend-label") == ["K25", "K5"]
    assert len(lines) == 2
    for line in lines:
        across, down = zip(*rings(line)[0], strict=True)
        assert (list(across), list(down)) == (sorted(across), sorted(down, reverse=True))


@pytest.mark.slow
def test_many_classes_share_a_panel_unless_models_vary_too(iris):
    predictions = two_models("Species ~ Sepal.Length", iris)
    one = Picture(kf.pr_curve(predictions.head(150), "Species").autoplot())
    scatter = Picture(kf.plot_classes(iris, "Species ~ ."))
    assert [line.get("stroke") for line in one.marks("line")] == list(scatter.fills("symbol"))
    several = Picture(kf.pr_curve(predictions, "Species", by="model").autoplot())
    assert len(several.marks("line")) == 6
    assert {"setosa", "virginica"} < set(several.texts("title-text"))


def test_a_long_curve_is_thinned_but_keeps_its_ends():
    chance = kf.runif(20_000, seed=1)
    data = pl.DataFrame({"y": kf.runif(20_000, seed=2) < chance, ".pred_True": chance})
    picture = Picture(kf.roc_curve(data, "y").autoplot())
    [diagonal], [curve] = map(rings, picture.marks("line"))
    assert 500 < len(curve) < 2100
    assert [curve[0], curve[-1]] == diagonal
    assert "left out" in picture.notes


@pytest.mark.slow
def test_error_curves_can_be_filtered_and_stacked(penguins):
    split, knn = kf.initial_split(penguins, seed=1), kf.workflow(FORMULA, kf.knn_spec())
    errors = knn.error_curve(split, range(1, 6))
    whole, part = Picture(errors.autoplot()), Picture(kf.autoplot(errors.filter(set="test")))
    assert (whole.counts("symbol"), part.counts("symbol")) == ([10], [5])
    assert set(part.fills("symbol")) == {whole.legend_colors()["test"]}
    stacked = pl.concat(errors.with_columns(pl.lit(name).alias("a.b")) for name in "pq")
    assert Picture(kf.autoplot(stacked)).counts("symbol") == [10, 10]
    derived = errors.with_columns(accuracy=1 - pl.col(".estimate"))
    assert Picture(kf.autoplot(derived)).counts("symbol") == [10]
    numbered = pl.concat(derived.with_columns(power=power) for power in (1.5, 2.0))
    assert Picture(kf.autoplot(numbered)).texts("title-text")[:2] == ["1.5", "2"]
    parts = Picture(knn.bias_variance(split, [1, 9], times=3, seed=1).autoplot())
    assert parts.texts("legend-label") == ["bias", "variance", "error"]
    assert parts.counts("symbol") == [6]


def test_mistakes_get_a_plain_message(tuned, penguins):
    empty = pl.DataFrame(schema=dict.fromkeys(["neighbors", "bias", "variance"], pl.Float64))
    for call, message in [
        (lambda: tuned.autoplot(metric="acuracy"), "Did you mean 'accuracy'"),
        (lambda: kf.autoplot(tuned, select_best=False), "workflow set"),
        (lambda: kf.autoplot(empty, rank_metric="accuracy"), "tuning results or a workflow set"),
        (lambda: kf.autoplot(penguins), "plot_classes"),
        (lambda: kf.autoplot(kf.knn_spec().fit(FORMULA, penguins)), "plot_boundary"),
        (lambda: kf.autoplot(empty), "no rows"),
    ]:
        with pytest.raises(kf.KnnframeError, match=message):
            call()


@pytest.mark.slow
@pytest.mark.parametrize("curve", [kf.roc_curve, kf.pr_curve])
def test_a_class_keeps_its_colour_when_another_is_filtered_out(iris, curve):
    formula = "Species ~ Sepal.Width + Sepal.Length"
    frame = curve(kf.knn_spec().fit(formula, iris).augment(iris), "Species")
    colors = Picture(frame.autoplot()).legend_colors()
    rest = frame.filter(pl.col(".level") != "setosa").reverse()
    assert Picture(kf.autoplot(rest)).legend_colors() == {
        name: colors[name] for name in ("versicolor", "virginica")
    }
    declared = iris.cast({"Species": pl.Enum(list(colors))})
    points = Picture(kf.plot_classes(declared.filter(pl.col("Species") != "setosa"), formula))
    assert set(points.fills("symbol")) == {colors["versicolor"], colors["virginica"]}


@pytest.mark.parametrize("curve", [kf.roc_curve, kf.pr_curve])
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.filter(pl.col(".threshold").is_not_nan()),
        lambda frame: frame.sort(".threshold"),
        lambda frame: frame.with_columns(pl.col(".threshold") * 100),
    ],
    ids=["filter", "sort", "with_columns"],
)
def test_a_changed_frame_loses_the_method_but_the_function_draws_it(curve, change):
    frame = curve(pl.DataFrame({"y": [1, 0, 1, 0], ".pred_1": [0.9, 0.6, 0.4, 0.1]}), "y", event=1)
    changed = change(frame)
    assert not hasattr(changed, "autoplot")
    assert kf.autoplot(changed).title.to_dict() == frame.autoplot().title.to_dict()
